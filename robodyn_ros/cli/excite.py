"""Design a smooth trajectory about a pose, from which `identify` can fit the robot well.

It stays within the URDF's limits and rests at both ends. It knows nothing of obstacles or
self-collision. Values are in radians; for a sliding joint the defaults are a quarter, in metres.
"""

import argparse
import sys

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.cli import CommandResult, arguments
from robodyn_ros.cli.output import print_line, print_table, progress, write_csv
from robodyn_ros.errors import ArgumentError, unknown
from robodyn_ros.motion.excitation import Bounds, excite
from robodyn_ros.motion.playback import Trajectory
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units, require_single_axes

_DEFAULTS = {'range': 0.6, 'velocity': 1.0, 'acceleration': 2.0}
_WARNING = (
    'This trajectory knows nothing of obstacles or self-collision. Check it in a simulator, '
    'and play it slowly first, with a hand on the emergency stop.'
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's arguments, the output, and the pose and bounds of the motion."""
    arguments.add_robot_arguments(parser)
    add = parser.add_argument
    add('-o', '--output', required=True, metavar='FILE.csv', help='the trajectory to write')
    arguments.add_joints_argument(parser, "all; name the controller's")
    add('--move', type=arguments.names, metavar='A,B,...',
        help='those of them that move; the others hold the pose (default: all)')  # fmt: skip
    add('--pose', nargs='+', type=arguments.number, metavar='Q',
        help='for each joint (default: zero, or mid-range if zero is near a stop)')  # fmt: skip
    for name, default in _DEFAULTS.items():
        meaning = 'to either side of the pose' if name == 'range' else 'at most'
        add(f'--{name}', nargs='+', type=arguments.positive, metavar='X',
            help=f'{meaning}: one value, or one for each joint (default: {default:g})')  # fmt: skip
    add('--duration', type=arguments.positive, default=30.0, metavar='S', help='default: 30')
    add('--seed', type=int, default=0, help='another gives another trajectory, to validate with')


def run(args: argparse.Namespace) -> CommandResult:
    """Design the trajectory, write it as CSV, and print what it demands of each joint.

    Returns:
        `joints`, the `condition` number of the design, and the safety `warning`.

    Raises:
        ArgumentError: An option does not suit the robot, or the output cannot be written.
    """
    arguments.check_output(args.output, [args.urdf, args.calibration])
    robot = arguments.load_robot(args)
    robot = robot.with_joints(args.joints or robot.joint_names)
    require_single_axes(robot)
    if not robot.nv:
        raise ArgumentError('the robot has no moving joint')
    names = robot.joint_names
    for name in args.move or ():
        if name not in names:
            raise ArgumentError(f'--move: {unknown("joint", name, names)}')
    reach, velocity, acceleration = (
        _for_each_joint(robot, name, getattr(args, name), default * joint_units(robot))
        for name, default in _DEFAULTS.items()
    )
    moves = np.isin(names, args.move or names)
    bounds = Bounds(np.where(moves, reach, 0.0), velocity, acceleration)
    pose = _for_each_joint(robot, 'pose', args.pose, _default_pose(robot))
    with progress('Designing') as advance:
        design = excite(robot, pose, bounds, args.duration, abs(args.seed), advance)
    header = [f'{name}.{quantity}' for quantity in Trajectory._fields[1:] for name in names]
    write_csv(args.output, ['time', *header], np.column_stack(design.trajectory).round(12))
    _, q, v, a = design.trajectory
    span = np.round([q.min(axis=0), q.max(axis=0)], 6)
    peaks = np.abs([v, a, robot.inverse_dynamics(q, v, a)]).max(axis=1)
    header = ['joint', 'from', 'to', 'top speed', 'acceleration', 'torque']
    print_table(header, zip(names, *span, *peaks, strict=True))
    print(f'Condition number {design.condition:.3g}, from {design.unoptimized_condition:.3g}.')
    print_line(f'Wrote {args.output}')
    print(_WARNING, file=sys.stderr)
    return CommandResult({'joints': names, 'condition': design.condition, 'warning': _WARNING})


def _for_each_joint(robot: Robot, option: str, values: list[float] | None, default: Array) -> Array:
    if values is None:
        return default
    if len(values) != robot.nv and (len(values) != 1 or option == 'pose'):
        raise ArgumentError(f'--{option} has {len(values)} values, for {robot.nv} joints')
    return np.resize(np.array(values), robot.nv)


def _default_pose(robot: Robot) -> Array:
    """Zero where that lies in the middle half of a joint's range, and otherwise mid-range."""
    limits = [joint.limits for joint in robot.model.coordinate_joints()]
    lower, upper = np.clip([(limit.lower, limit.upper) for limit in limits], -1e3, 1e3).T
    return np.where(np.abs(lower + upper) < (upper - lower) / 2, 0.0, (lower + upper) / 2)
