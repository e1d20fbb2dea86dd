"""Send a trajectory to a controller, after a slow approach from where the robot is.

THIS MOVES THE ROBOT, and knows nothing of obstacles or self-collision, on the approach either.
Ctrl-C asks the controller to stop; it is no substitute for an emergency stop.
"""

from __future__ import annotations

import argparse
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.cli import CommandResult, arguments
from robodyn_ros.cli.output import print_line, print_problems, progress
from robodyn_ros.errors import Problem, RobodynError, listing
from robodyn_ros.logs import Log, LogOptions, read_log
from robodyn_ros.motion import playback, recording
from robodyn_ros.motion.progress import PlaybackMonitor, PlaybackStatus
from robodyn_ros.motion.thinning import TOLERANCE, thinned
from robodyn_ros.motion.trajectory import MOST_POINTS
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units, slow_speeds

if TYPE_CHECKING:
    from robodyn_ros.node.play import ArmConnection

_WATCH = 0.3  # Seconds for which the robot must be seen at rest.
# Longer trajectories are thinned. With 7 joints this is 400 kB, and a best-effort subscriber
# misses larger messages more and more often.
_THIN_ABOVE = 2000
_TICK = 0.1  # Seconds between looks at the moving robot.
# To a best-effort subscriber a stop goes in bursts: this many copies, this many seconds apart.
_COPIES = 5
_COPY_GAP = 0.02
_FEWEST_BURSTS = 2
_MOST_BURSTS = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's arguments, the trajectory, the two topics and the speeds."""
    arguments.add_robot_arguments(parser)
    add = parser.add_argument
    add(
        'trajectory',
        metavar='TRAJECTORY',
        help='a CSV file such as `excite` writes, or a recording',
    )
    add('--topic', required=True, help="the controller's trajectory_msgs/JointTrajectory topic")
    add('--joint-states', default='joint_states', metavar='TOPIC', help='default: joint_states')
    add('--speed', type=arguments.positive, default=0.25,
        help="as a share of the trajectory's own (default: 0.25)")  # fmt: skip
    add('--approach-speed', type=arguments.positive, default=0.2, metavar='RAD/S',
        help='a quarter of it in m/s for a sliding joint (default: 0.2)')  # fmt: skip
    add('--timeout', type=arguments.positive, default=10.0, metavar='S',
        help='longest wait for a controller, states or a paused robot (default: 10)')  # fmt: skip
    add('--smooth', type=arguments.number, metavar='S',
        help=f'average the path over S seconds, or 0 for not at all (default: {recording.WINDOW:g} '
             'for a recording, which is a file with efforts; else 0)')  # fmt: skip
    add('--start', type=arguments.number, metavar='S', help='skip the first S seconds')
    add('--end', type=arguments.number, metavar='S', help='stop S seconds after the first sample')
    arguments.add_joints_argument(parser, 'those of the trajectory')


def run(args: argparse.Namespace) -> CommandResult:
    """Check the trajectory, send it, and watch the robot until it has finished.

    Returns:
        The planned seconds of the `approach`, and the `duration` with the approach included.

    Raises:
        RobodynError: The trajectory is unsafe, ROS or the controller is missing, or the robot is
            not at rest, falls silent, does not follow, stalls or does not stop.
        KeyboardInterrupt: After Ctrl-C, SIGTERM or SIGHUP, once a stop has been sent.
    """
    robot = arguments.load_robot(args)
    options = LogOptions(joints=args.joints, start=args.start, end=args.end, need_effort=False)
    log = read_log(args.trajectory, robot, options)
    print_problems(log.problems)
    robot = log.robot(robot)
    log = _smoothed(robot, log, args.smooth)
    trajectory = _shortened(robot, playback.at_speed(robot, log, args.speed))
    try:
        from robodyn_ros.node.play import ArmConnection
    except ImportError as error:
        raise RobodynError(f'playing needs ROS 2: source its setup file ({error})') from None
    with ArmConnection(log.joints) as arm:
        arm.connect(args.topic, args.joint_states, args.timeout)
        resting = _poses_at_rest(arm, robot)
        whole = playback.approached(robot, trajectory, resting[-1], args.approach_speed)
        total = whole.time[-1]
        playing = trajectory.time[-1]
        approach = total - playing
        print(f'Approaching for {approach:.1f} s, then playing for {playing:.1f} s.', flush=True)
        _play(arm, robot, whole, resting, args.timeout)
    print_line(f'Played {log.name} at speed {args.speed:g}.')
    return CommandResult({'approach': approach, 'duration': total})


def _smoothed(robot: Robot, log: Log, window: float | None) -> Log:
    """Smooth what was measured, and leave a planned trajectory as it is."""
    if window is None:
        window = 0.0 if np.isnan(log.effort).all() else recording.WINDOW
    if not window:
        return log
    smooth = recording.smoothed(robot, log, window)
    path = np.column_stack([np.interp(log.time, smooth.time, q) for q in smooth.position.T])
    change = np.abs(path - log.position).max()
    print(f'Smoothing over {window:g} s, which moves the path by up to {change:.2g} rad or m.')
    return smooth


def _shortened(robot: Robot, trajectory: playback.Trajectory) -> playback.Trajectory:
    """Thin a long trajectory, and warn if the node would still refuse it."""
    if len(trajectory.time) <= _THIN_ABOVE:
        return trajectory
    fewer = thinned(robot, trajectory)
    print(f'Keeping {len(fewer.time)} of {len(trajectory.time)} points, within {TOLERANCE:g} rad.')
    if len(fewer.time) + playback.MOST_APPROACH_POINTS > MOST_POINTS:
        message = f'the robodyn node takes {MOST_POINTS} points at most: filter or split the file'
        print_problems([Problem('play.points', 'warning', message)])
    return fewer


def _poses_at_rest(arm: ArmConnection, robot: Robot) -> Array:
    """Measure the pose several times, and raise RobodynError if the robot is moving."""
    odometer = _Odometer(arm, robot, arm.pose())
    poses = [odometer.pose]
    for _ in range(10):
        odometer.measure_after(_WATCH / 10)
        poses.append(odometer.pose)
    if (moving := np.abs(poses[-1] - poses[0]) > slow_speeds(robot) * _WATCH).any():
        raise RobodynError(f'{listing(np.array(robot.joint_names)[moving])} must be at rest first')
    # The approach must start from the angle as it is reported now, even if it has just wrapped.
    return np.array(poses) + (arm.pose() - poses[-1])


class _Odometer:
    """The robot's pose without jumps where an angle wraps, and its velocity, at `time`."""

    def __init__(self, arm: ArmConnection, robot: Robot, pose: Array) -> None:
        self._arm = arm
        self._robot = robot
        self.pose = pose
        self.velocity = np.zeros_like(pose)
        self.time = time.monotonic()

    def measure_after(self, seconds: float) -> None:
        """Wait, then measure. The velocity is the mean since the last measurement."""
        self._arm.wait(seconds)
        now = time.monotonic()
        change = playback.difference(self._robot, self._arm.pose(), self.pose)
        self.pose = self.pose + change
        self.velocity = change / (now - self.time)
        self.time = now


def _play(
    arm: ArmConnection,
    robot: Robot,
    trajectory: playback.Trajectory,
    resting: Array,
    timeout: float,
) -> None:
    """Watch until the end. If anything cuts that short, the robot must not carry on unwatched."""
    monitor = PlaybackMonitor(trajectory, joint_units(robot), resting, timeout)
    send = arm.sender(trajectory)
    arm.wait(0.0)  # After a Ctrl-C during the preparations, nothing is sent.
    odometer = _Odometer(arm, robot, resting[-1])
    start = odometer.time
    status = PlaybackStatus.PLAYING
    try:
        send()
        with progress('Playing') as advance:
            while status not in (PlaybackStatus.FINISHED, PlaybackStatus.STALLED):
                odometer.measure_after(_TICK)
                status = monitor.update(odometer.time - start, odometer.pose)
                if status is PlaybackStatus.RESEND:
                    send()
                advance(monitor.fraction)
    finally:
        if status is not PlaybackStatus.FINISHED:
            _stop(arm, robot, odometer)
    where = f'it stood still at {monitor.fraction:.0%} of the motion'
    if not (monitor.has_followed and monitor.is_near_end):
        raise RobodynError(
            f'the robot did not follow: {where}. Is the controller active and not paused, and are '
            'these exactly its joints? Its log says if it refused the trajectory, as for its speed'
        )
    if status is PlaybackStatus.STALLED:
        message = f'the robot stayed a little short of the end, so a stop was sent: {where}'
        print_problems([Problem('play.short', 'warning', message)])


def _stop(arm: ArmConnection, robot: Robot, odometer: _Odometer) -> None:
    """Send a stop. Where it may be lost, repeat it until the robot is seen at rest."""
    arm.ignore_signals()
    send = arm.sender(playback.braking(robot, odometer.pose, odometer.velocity))
    if arm.is_reliable():
        send()
        arm.wait(playback.BRAKING)
        return
    for burst in range(1, _MOST_BURSTS + 1):
        for _ in range(_COPIES):
            send()
            arm.wait(_COPY_GAP)
        is_moving = False
        with suppress(RobodynError):  # Without joint states, repeating is all that can be done.
            odometer.measure_after(playback.BRAKING)
            odometer.measure_after(_TICK)
            is_moving = bool((np.abs(odometer.velocity) > slow_speeds(robot)).any())
        if is_moving:  # The old stop would now pull the robot back.
            send = arm.sender(playback.braking(robot, odometer.pose, odometer.velocity))
        elif burst >= _FEWEST_BURSTS:  # One is not enough: the robot may be at rest in a pause.
            return
    raise RobodynError('THE ROBOT IS STILL MOVING after a stop was sent: use the emergency stop')
