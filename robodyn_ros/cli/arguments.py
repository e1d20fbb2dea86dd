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
    """Parse a finite number, as an argparse type."""
    if (value := parse_number(text)) is None:
        raise argparse.ArgumentTypeError(f'{text!r} is not a finite number')
    return value


def positive(text: str) -> float:
    """Parse a finite number above zero, as an argparse type."""
    if (value := number(text)) <= 0.0:
        raise argparse.ArgumentTypeError(f'{text} is not above zero')
    return value


def names(text: str) -> list[str]:
    """Split `A,B,...` into names, as an argparse type."""
    return [name.strip() for name in text.split(',')]


def assignment(text: str) -> tuple[str, str]:
    """Split `NAME=VALUE`, or ROS's `NAME:=VALUE`, in two, as an argparse type."""
    name, equals, value = text.partition('=')
    if not equals:
        raise argparse.ArgumentTypeError(f'{text!r} is not of the form NAME=VALUE')
    return name.removesuffix(':'), value


def add_robot_arguments(parser: argparse.ArgumentParser) -> None:
    """Add what `load_robot` reads: URDF, --calibration, --gravity and the like."""
    parser.add_argument('urdf', metavar='URDF', help='a URDF, SDF or .xacro file')
    add = parser.add_argument_group('robot').add_argument
    add('-c', '--calibration', metavar='FILE', help='a calibration file')
    add('--gravity', nargs=3, type=number, default=EARTH_GRAVITY, metavar=('X', 'Y', 'Z'),
        help='in the world, m/s² (default: 0 0 -9.81)')  # fmt: skip
    add('--base', nargs=6, type=number, metavar=('X', 'Y', 'Z', 'ROLL', 'PITCH', 'YAW'),
        help="the root link's pose in the world, for an arm on a wall or a ceiling")  # fmt: skip
    add('--xacro-arg', type=assignment, action='append', default=[], metavar='NAME=VALUE',
        help='an argument of a .xacro file; may be repeated')  # fmt: skip
    add('--package-path', action='append', default=[], metavar='FOLDER',
        help='holds packages that a .xacro file needs; may be repeated')  # fmt: skip
    add('--backend', choices=('auto', 'native', 'python'), default='auto',
        help='the kernels (default: native where a C compiler works)')  # fmt: skip


def load_robot(args: argparse.Namespace, calibrated: bool = True) -> Robot:
    """Load the robot, with all its joints.

    Args:
        args: Parsed arguments, with those of `add_robot_arguments`.
        calibrated: Whether to apply --calibration.

    Raises:
        DescriptionError: The description cannot be read or used.
        CalibrationError: The calibration cannot be read, or belongs to another robot.
    """
    base = pose(rotation_from_rpy(*args.base[3:]), args.base[:3]) if args.base else None
    return Robot.from_description(
        read_description(Path(args.urdf), dict(args.xacro_arg), args.package_path),
        gravity=args.gravity,
        base=base,
        calibration=args.calibration if calibrated else None,
        backend=args.backend,
    )


def add_joints_argument(parser: argparse.ArgumentParser, default: str = 'all') -> None:
    """Add --joints, which gives a list or None. `default` says in the help what None means."""
    meaning = f'the joints in use (default: {default})'
    parser.add_argument('--joints', type=names, metavar='A,B,...', help=meaning)


def add_terms_argument(parser: argparse.ArgumentParser) -> None:
    """Add --measured-terms, the parts of the torque that a log's effort includes."""
    parser.add_argument(
        '--measured-terms', type=names, default=TERMS, metavar='A,B,...',
        help=f"what the driver's effort includes, as for the node (default: {','.join(TERMS)})",
    )  # fmt: skip


def add_plot_argument(parser: argparse.ArgumentParser, subject: str) -> None:
    """Add --plot, whose help says that it draws `subject`."""
    parser.add_argument('--plot', metavar='FILE', help=f'draw {subject}, as .png, .svg or .pdf')


def add_log_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `load_logs` reads. The command adds its own positional LOG."""
    add_joints_argument(parser, 'those that the log records')
    add = parser.add_argument_group('logs').add_argument
    add('--topic', help='the JointState topic, where a log has several')
    add('--rename', type=assignment, action='append', default=[], metavar='OLD=NEW',
        help="replace OLD by NEW in the log's joint names; =NEW adds a prefix")  # fmt: skip
    add('--columns', metavar='time=1,position=2-7,...',
        help="a CSV file's time, position, velocity, effort and contact columns, by number "
             "or heading; in the order of --joints, or else the robot's")  # fmt: skip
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

    Args:
        args: Parsed arguments, with those of `add_log_arguments`.
        robot: The robot with all its joints.
        paths: Bags or CSV files. Without --joints, the first decides which joints are in use.
        need_effort: Whether to refuse a log without efforts.
        holds_others: Whether the command treats the joints that are not in use as standing
            still, so that their motion deserves a warning.

    Returns:
        A log for each path. `log.robot(robot)` gives the robot whose vectors follow its columns.

    Raises:
        LogError: A log cannot be read, or does not suit the robot.
    """
    logs: list[Log] = []
    for path in paths:
        options = LogOptions(
            joints=logs[0].joints if logs else args.joints,
            topic=args.topic,
            columns=args.columns,
            rename=dict(args.rename),
            degrees=args.degrees,
            time_unit=args.time_unit,
            stamps=args.stamps,
            start=args.start,
            end=args.end,
            need_effort=need_effort,
            joints_are_inherited=bool(logs) and not args.joints,
        )
        log = read_log(path, robot, options)
        print_problems(log.problems)
        if holds_others:
            print_problems(unused_motion(log, robot))
        logs.append(log)
    return logs


def check_output(path: str | None, inputs: Iterable[str | None] = ()) -> None:
    """Refuse a bad output path before long work starts.

    Args:
        path: The file to be written, or None if the option was not given.
        inputs: The files that it must not replace. None is skipped.

    Raises:
        ArgumentError: It is a folder, has no folder, is an input, or is part of a bag.
    """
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
    """Do as `check_output` does, and also refuse a suffix that is no picture format."""
    check_output(path, inputs)
    if path is not None:
        plots.format_of(path)


def check_apart(output: str | None, other: str | None, option: str) -> None:
    """Raise ArgumentError if `other`, the file given with `option`, is also --output."""
    paths = [os.path.realpath(os.path.expanduser(path)) for path in (output, other) if path]
    if len(set(paths)) < len(paths):
        raise ArgumentError(f'{option} and --output name the same file')
