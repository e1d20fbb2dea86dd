"""Send a trajectory to a controller, after a slow approach from where the robot is.

THIS MOVES THE ROBOT, and knows nothing of obstacles or self-collision, on the approach either.
Ctrl-C asks the controller to stop; it is no substitute for an emergency stop.
"""

from __future__ import annotations

import argparse
import time
from typing import TYPE_CHECKING

import numpy as np

from robodyn_ros.cli import CommandResult, arguments
from robodyn_ros.cli.output import print_line, print_problems, progress
from robodyn_ros.errors import RobodynError, listing
from robodyn_ros.logs import LogOptions, read_log
from robodyn_ros.motion import playback
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units, slow_speeds

if TYPE_CHECKING:
    from robodyn_ros.node.play import ArmConnection

_WATCH = 0.3  # Seconds for which the robot must be seen at rest.
_FOLLOWED = 0.2  # The share of its travel that a robot must make to count as following.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's arguments, the trajectory, the two topics and the speeds."""
    arguments.add_robot_arguments(parser)
    add = parser.add_argument
    add('trajectory', metavar='TRAJECTORY', help='a CSV file, such as `excite` writes')
    add('--topic', required=True, help="the controller's trajectory_msgs/JointTrajectory topic")
    add('--joint-states', default='joint_states', metavar='TOPIC', help='default: joint_states')
    add('--speed', type=arguments.positive, default=0.25,
        help="as a share of the trajectory's own (default: 0.25)")  # fmt: skip
    add('--approach-speed', type=arguments.positive, default=0.2, metavar='RAD/S',
        help='a quarter of it in m/s for a sliding joint (default: 0.2)')  # fmt: skip
    add('--timeout', type=arguments.positive, default=10.0, metavar='S',
        help='how long to wait for the controller and joint states (default: 10)')  # fmt: skip
    arguments.add_joints_argument(parser, 'those of the trajectory')


def run(args: argparse.Namespace) -> CommandResult:
    """Check the trajectory, send it, and watch the robot until it has finished.

    Returns:
        The planned seconds of the `approach`, and the `duration` with the approach included.

    Raises:
        RobodynError: The trajectory is unsafe, ROS or the controller is missing, or the robot is
            not at rest, falls silent or does not follow.
        KeyboardInterrupt: After Ctrl-C, SIGTERM or SIGHUP, once a stop has been sent.
    """
    robot = arguments.load_robot(args)
    log = read_log(args.trajectory, robot, LogOptions(joints=args.joints, need_effort=False))
    print_problems(log.problems)
    robot = log.robot(robot)
    trajectory = playback.at_speed(robot, log, args.speed)
    try:
        from robodyn_ros.node.play import ArmConnection
    except ImportError as error:
        raise RobodynError(f'playing needs ROS 2: source its setup file ({error})') from None
    with ArmConnection(log.joints) as arm:
        arm.connect(args.topic, args.joint_states, args.timeout)
        earlier = arm.pose()
        arm.wait(_WATCH)
        if (moving := np.abs(arm.pose() - earlier) > slow_speeds(robot) * _WATCH).any():
            raise RobodynError(f'{listing(np.array(log.joints)[moving])} must be at rest first')
        whole = playback.approached(robot, trajectory, arm.pose(), args.approach_speed)
        total = whole.time[-1]
        playing = trajectory.time[-1]
        approach = total - playing
        print(f'Approaching for {approach:.1f} s, then playing for {playing:.1f} s.', flush=True)
        _play(arm, robot, whole)
    print_line(f'Played {log.name} at speed {args.speed:g}.')
    return CommandResult({'approach': approach, 'duration': total})


def _play(arm: ArmConnection, robot: Robot, trajectory: playback.Trajectory) -> None:
    """Watch until the end. If anything cuts that short, the robot must not carry on unwatched."""
    first = pose = arm.pose()
    velocity = travel = np.zeros_like(pose)
    arm.wait(0.0)  # After a Ctrl-C during the preparations, nothing is sent.
    try:
        arm.send(trajectory)
        start = last = time.monotonic()
        with progress('Playing') as advance:
            while last - start < trajectory.time[-1]:
                arm.wait(0.1)
                now = time.monotonic()
                change = playback.difference(robot, arm.pose(), pose)
                velocity = change / (now - last)
                pose = pose + change
                last = now
                travel = np.maximum(travel, np.abs(pose - first))
                advance((now - start) / trajectory.time[-1])
    except BaseException:
        arm.send(playback.braking(robot, pose, velocity))
        arm.wait(0.5)
        raise
    unit = joint_units(robot)
    if np.max(travel / unit) < _FOLLOWED * np.max(np.abs(trajectory.position - first) / unit):
        raise RobodynError(
            'the robot did not follow: is the controller active, and are these exactly its joints?'
        )
