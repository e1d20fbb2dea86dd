"""Find the joint positions for one target, or turn a tool's path into a trajectory.

Targets are in the world frame, in metres and radians. A path is a CSV file with the columns x, y
and z. It may also have time, and either qx, qy, qz and qw, or roll, pitch and yaw. The result
stays within the joint limits. It knows nothing of obstacles or self-collision.
"""

import argparse
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.cli import CommandResult, arguments
from robodyn_ros.cli.output import print_line, print_problems, print_table, write_csv
from robodyn_ros.cli.path_file import read_path
from robodyn_ros.errors import ArgumentError, Problem, RobodynError
from robodyn_ros.logs import LogOptions, read_log
from robodyn_ros.model.poses import pose, rotation_from_quaternion, rotation_from_rpy
from robodyn_ros.motion import cartesian, playback
from robodyn_ros.robot import Robot
from robodyn_ros.robot.inverse_kinematics import AXES, TOLERANCE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's arguments, the target or the path, and the solver's options."""
    arguments.add_robot_arguments(parser)
    numbers: dict[str, Any] = {'nargs': '+', 'type': arguments.number}
    goal = parser.add_mutually_exclusive_group(required=True).add_argument
    goal('--target', **numbers, metavar='N',
         help='X Y Z, alone or with ROLL PITCH YAW or with QX QY QZ QW')  # fmt: skip
    goal('--path', metavar='FILE.csv', help='a path to follow; needs --output')
    add = parser.add_argument
    add(
        '-o', '--output', metavar='FILE.csv', help="the path's trajectory, for `torques` and `play`"
    )
    add('--link', required=True, help='the link that must reach the target')
    add('--tool', **numbers, metavar='N', help='a frame on that link, written as --target is')
    add('--from', **numbers, dest='start', metavar='Q',
        help='joint positions to start near (default: mid-range)')  # fmt: skip
    add('--posture', **numbers, metavar='Q', help='what a redundant arm should stay near')
    add('--axes', type=arguments.names, metavar='A,B,...',
        help=f"those of {','.join(AXES)} that count (default: all)")  # fmt: skip
    add('--payload', type=arguments.number, metavar='KG',
        help='hold this mass, or 0, at the tool within the effort limits')  # fmt: skip
    add('--solutions', type=int, metavar='N', help='list up to N distinct solutions of --target')
    add('--tolerance', type=arguments.positive, default=TOLERANCE, metavar='X',
        help=f'in m and rad (default: {TOLERANCE:g})')  # fmt: skip
    add('--speed', type=arguments.positive, default=0.1, metavar='M/S',
        help='the top speed along a path without times (default: 0.1)')  # fmt: skip
    add('--degrees', action='store_true', help='roll, pitch and yaw are in degrees')
    arguments.add_joints_argument(parser, "all; name the controller's")


def run(args: argparse.Namespace) -> CommandResult:
    """Solve the target and print the joints, or solve the path and write its trajectory.

    Returns:
        `link`, `joints` and `problems`. For a target, also `solutions`, each with `q`, `success`
        and its errors in m and rad. For a path, its `duration` in s and its number of `points`.

    Raises:
        ArgumentError: An option does not suit the robot, or the path cannot be read or followed.
    """
    if (args.path is None) != (args.output is None):
        raise ArgumentError('--path and --output go together')
    if args.path and args.solutions is not None:
        raise ArgumentError('--solutions takes a --target, not a --path')
    arguments.check_output(args.output, [args.urdf, args.calibration, args.path])
    robot = arguments.load_robot(args)
    robot = robot.with_joints(args.joints or robot.joint_names)
    link = args.link
    for option, values in (('--from', args.start), ('--posture', args.posture)):
        if values and len(values) != robot.nq:
            raise ArgumentError(f'{option} has {len(values)} values, for {robot.nq} joints')
    tool = _point_or_pose('--tool', args.tool or [0.0] * 3, args.degrees)
    if args.payload:
        robot = robot.with_payload(link, args.payload, tool if tool.ndim == 1 else tool[:3, 3])
    options = {
        'axes': args.axes,
        'tool': tool,
        'posture': args.posture,
        'within_effort': args.payload is not None,
        'tolerance': args.tolerance,
    }
    result = (_solve_path if args.path else _solve_target)(robot, link, args, options)
    print_problems(result['problems'])
    failed = any(problem.severity == 'error' for problem in result['problems'])
    return CommandResult({'link': link, 'joints': robot.position_names, **result}, failed)


def _point_or_pose(option: str, values: list[float], degrees: bool) -> Array:
    if len(values) == 3:
        return np.array(values)
    if len(values) == 6:
        angles = np.radians(values[3:]) if degrees else values[3:]
        return pose(rotation_from_rpy(*angles), values[:3])
    if len(values) != 7:
        raise ArgumentError(f'{option} takes 3, 6 or 7 numbers, not {len(values)}')
    if abs(np.hypot.reduce(values[3:]) - 1.0) > 0.02:
        raise ArgumentError(f'{option}: the length of the quaternion is not 1')
    return pose(rotation_from_quaternion(values[3:]), values[:3])


def _solve_target(
    robot: Robot, link: str, args: argparse.Namespace, options: dict[str, Any]
) -> dict[str, Any]:
    target = _point_or_pose('--target', args.target, args.degrees)
    found = []
    if args.solutions is not None:
        found = robot.inverse_kinematics_solutions(
            target, link, args.start, args.solutions, **options
        )
    found = found or [robot.inverse_kinematics(target, link, args.start, **options)]
    problems = []
    headings = [f'solution {number + 1}' for number in range(len(found))]
    if not found[0].success:
        cause = cartesian.why_unsolved(robot, target, link, args.start, **options)
        problems.append(Problem('ik.unsolved', 'error', f'the target has no solution: {cause}'))
        headings = ['nearest']
    # Four digits would miss the target by far more than the tolerance.
    columns = ([f'{x:+.7f}' for x in solution.q] for solution in found)
    print_table(['joint', *headings], zip(robot.position_names, *columns, strict=True))
    position, orientation = np.max([solution[2:] for solution in found], axis=0)
    print_line(f'{link} is within {position:.2g} m and {orientation:.2g} rad of the target')
    return {'solutions': [solution._asdict() for solution in found], 'problems': problems}


def _solve_path(
    robot: Robot, link: str, args: argparse.Namespace, options: dict[str, Any]
) -> dict[str, Any]:
    time, targets = cartesian.sample_path(read_path(args.path, args.degrees), args.speed)
    trajectory = cartesian.follow_path(robot, link, time, targets, args.start, **options)
    names = robot.joint_names
    header = [f'{name}.{quantity}' for quantity in trajectory._fields[1:] for name in names]
    write_csv(args.output, ['time', *header], np.column_stack(trajectory))
    _, q, v, a = trajectory
    span = np.round([q[0], q.min(axis=0), q.max(axis=0)], 6)
    peaks = np.abs([v, a]).max(axis=1).round(6)
    header = ['joint', 'start', 'from', 'to', 'top speed', 'acceleration']
    print_table(header, zip(names, *span, *peaks, strict=True))
    print_line(f'Wrote {args.output}: {len(time)} points of {link} over {time[-1]:.4g} s')
    problems = []
    try:
        log = read_log(args.output, robot, LogOptions(joints=names, need_effort=False))
        playback.at_speed(robot, log, 1.0)
    except RobodynError as error:
        problems.append(Problem('ik.unplayable', 'warning', f'`play` would refuse it: {error}'))
    return {'duration': time[-1], 'points': len(time), 'problems': problems}
