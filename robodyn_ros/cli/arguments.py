"""The arguments that several commands share, and what they load."""

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from robodyn_ros._util.text import parse_number
from robodyn_ros.cli import plots
from robodyn_ros.cli.output import print_problems
from robodyn_ros.errors import ArgumentError
from robodyn_ros.logs import Log, LogOptions, read_log
from robodyn_ros.logs.bag import is_bag
from robodyn_ros.logs.log import TIME_UNITS
from robodyn_ros.logs.selection import unused_motion
from robodyn_ros.model.model import EARTH_GRAVITY
from robodyn_ros.model.poses import pose, rotation_from_rpy
from robodyn_ros.model.source import read_description
from robodyn_ros.robot import Robot
from robodyn_ros.robot.terms import TERMS


def number(text: str) -> float:
    """An argparse type: a finite number."""
    value = parse_number(text)
    if value is None:
        raise argparse.ArgumentTypeError(f'{text!r} is not a finite number')
    return value


def positive(text: str) -> float:
    """An argparse type: a finite number above zero."""
    if (value := number(text)) <= 0.0:
        raise argparse.ArgumentTypeError(f'{text} is not above zero')
    return value


def names(text: str) -> list[str]:
    """An argparse type: A,B,..."""
    return [name.strip() for name in text.split(',')]


def assignment(text: str) -> tuple[str, str]:
    """An argparse type: NAME=VALUE, or ROS's NAME:=VALUE."""
    name, equals, value = text.partition('=')
    if not equals:
        raise argparse.ArgumentTypeError(f'{text!r} is not of the form NAME=VALUE')
    return name.removesuffix(':'), value


def add_robot_arguments(parser: argparse.ArgumentParser) -> None:
    """The positional URDF, --calibration, --gravity, --base, --xacro-arg and --backend."""
    parser.add_argument('urdf', metavar='URDF', help='a URDF, SDF or .xacro file')
    add = parser.add_argument_group('robot').add_argument
    add('-c', '--calibration', metavar='FILE', help='a calibration file')
    add('--gravity', nargs=3, type=number, default=EARTH_GRAVITY, metavar=('X', 'Y', 'Z'),
        help='in the world, m/s² (default: 0 0 -9.81)')  # fmt: skip
    add('--base', nargs=6, type=number, metavar=('X', 'Y', 'Z', 'ROLL', 'PITCH', 'YAW'),
        help="the root link's pose in the world, for an arm on a wall or a ceiling")  # fmt: skip
    add('--xacro-arg', type=assignment, action='append', default=[], metavar='NAME=VALUE',
        help='an argument of a .xacro file; may be repeated')  # fmt: skip
    add('--backend', choices=('auto', 'native', 'python'), default='auto',
        help='the kernels (default: native where a C compiler works)')  # fmt: skip


def load_robot(args: argparse.Namespace, calibrated: bool = True) -> Robot:
    """The whole robot, with --calibration applied unless `calibrated` is false."""
    return Robot.from_description(
        read_description(Path(args.urdf), dict(args.xacro_arg)),
        gravity=args.gravity,
        base=None if args.base is None else pose(rotation_from_rpy(*args.base[3:]), args.base[:3]),
        calibration=args.calibration if calibrated else None,
        backend=args.backend,
    )


def add_joints_argument(parser: argparse.ArgumentParser, default: str = 'all') -> None:
    """--joints, which gives a list or None."""
    parser.add_argument(
        '--joints',
        type=names,
        metavar='A,B,...',
        help=f'the joints in use (default: {default})',
    )


def add_terms_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--measured-terms',
        type=names,
        default=TERMS,
        metavar='A,B,...',
        help=f"what the driver's effort includes, as for the node (default: {','.join(TERMS)})",
    )


def add_log_arguments(parser: argparse.ArgumentParser) -> None:
    """--joints and the options for reading logs. The command adds its own positional LOG."""
    add_joints_argument(parser, 'those that the log records')
    add = parser.add_argument_group('logs').add_argument
    add('--topic', help='the JointState topic, where a log has several')
    add('--rename', type=assignment, action='append', default=[], metavar='OLD=NEW',
        help="replace OLD by NEW in the log's joint names; =NEW adds a prefix")  # fmt: skip
    add('--degrees', action='store_true', help='angles are in degrees')
    add('--time-unit', choices=tuple(TIME_UNITS), help="of a CSV file's time (default: s)")
    add('--stamps', choices=('header', 'received'), default='header',
        help="which of a message's times counts (default: header, if it is set)")  # fmt: skip
    add('--start', type=number, metavar='S', help='skip the first S seconds')
    add('--end', type=number, metavar='S', help='stop S seconds after the first sample')


def load_logs(
    args: argparse.Namespace,
    robot: Robot,
    paths: Sequence[str],
    need_effort: bool = True,
    holds_others: bool = True,
) -> list[Log]:
    """Read logs that share their joints, and print what is doubtful in them.

    `log.robot(robot)` then gives the robot whose vectors follow a log's columns. A command
    that uses `with_moving_others` instead turns `holds_others` off.
    """
    logs: list[Log] = []
    for path in paths:
        options = LogOptions(
            joints=logs[0].joints if logs else args.joints,
            topic=args.topic,
            rename=dict(args.rename),
            degrees=args.degrees,
            time_unit=args.time_unit,
            stamps=args.stamps,
            start=args.start,
            end=args.end,
            need_effort=need_effort,
            joints_are_inherited=bool(logs) and not args.joints,
        )
        logs.append(read_log(path, robot, options))
        print_problems(logs[-1].problems)
        if holds_others:
            print_problems(unused_motion(logs[-1], robot))
    return logs


def check_output(path: str | None, inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before long work starts, an output that has no folder or would replace an input."""
    if path is None:
        return
    target = Path(os.path.expanduser(path))
    if target.is_dir():
        raise ArgumentError(f'cannot write {path}: it is a folder')
    if not target.parent.is_dir():
        raise ArgumentError(f'cannot write {path}: there is no folder {target.parent}')
    for other in (Path(os.path.expanduser(name)) for name in inputs if name):
        if target.exists() and other.exists() and target.samefile(other):
            raise ArgumentError(f'{path} is also an input: choose another name for the output')
    if is_bag(target) and target.exists():
        raise ArgumentError(f'{path} is part of a bag: choose another name for the output')


def check_plot(path: str | None, inputs: Iterable[str | None]) -> None:
    check_output(path, inputs)
    if path is not None:
        plots.format_of(path)


def check_apart(output: str | None, other: str | None, option: str) -> None:
    """Refuse a second output, given with `option`, that would replace the first."""
    paths = [os.path.realpath(os.path.expanduser(path)) for path in (output, other) if path]
    if len(set(paths)) < len(paths):
        raise ArgumentError(f'{option} and --output name the same file')
