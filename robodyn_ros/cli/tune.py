"""Copy a calibration, and set collision thresholds and zero offsets in it.

The logs should hold the motion that the arm will do, without contact. Rows near a `contact` label
are left out.
"""

import argparse

from robodyn_ros.cli import CommandResult, arguments, overwrite
from robodyn_ros.cli.output import one_line, print_line, print_problems, print_table, progress
from robodyn_ros.errors import ArgumentError
from robodyn_ros.estimation.collision.tuning import MARGIN, tune
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.robot import Robot

_SECTIONS = ('collision', 'offset', 'effort_cutoff')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's and the logs' arguments, the output, --margin and --effort-cutoff."""
    arguments.add_robot_arguments(parser)
    add = parser.add_argument
    add('logs', nargs='+', metavar='LOG', help='bags or CSV files')
    add('-o', '--output', required=True, metavar='FILE', help='the calibration file to write')
    add('--margin', type=arguments.positive, default=MARGIN,
        help='thresholds over the peaks of free motion (default: %(default)g)')  # fmt: skip
    add('--effort-cutoff', type=arguments.number, metavar='HZ',
        help="the driver's first-order low-pass on effort; kept in the calibration")  # fmt: skip
    arguments.add_terms_argument(parser)
    arguments.add_log_arguments(parser)


def run(args: argparse.Namespace) -> CommandResult:
    """Tune the thresholds, write the calibration, and print how small a contact they detect.

    Returns:
        By joint: the `rms` residual and the smallest torque felt `at_rest` and `in_motion`, in N·m
        or N, and the peak in `left_out` data as a share of the threshold. Also the `seconds` of
        data used, and `problems`.

    Raises:
        ArgumentError: --margin is not above 1, or the output cannot be written.
    """
    arguments.check_output(args.output, [args.urdf, *args.logs])
    if args.margin <= 1.0:
        raise ArgumentError(f'--margin {args.margin:g} would raise alarms in these very logs')
    given = Calibration.load(args.calibration) if args.calibration else Calibration()
    robot = arguments.load_robot(args, calibrated=False)
    logs = arguments.load_logs(args, robot, args.logs)
    joints = logs[0].joints
    declared = Calibration()
    if args.effort_cutoff is not None:
        declared = Calibration(
            joints={name: {'effort_cutoff': args.effort_cutoff} for name in joints}
        )
    robot = Robot(given.updated(declared).apply(robot.model), args.backend)
    with progress('Tuning') as advance:
        found = tune(robot, logs, args.measured_terms, args.margin, advance)
    origin = one_line(f'from {", ".join(log.name for log in logs)}')
    changes = declared.updated(found.calibration)
    overwrite.save_calibration(args, 'tune', given, changes, _SECTIONS, origin)

    figures = {key: getattr(found, key) for key in ('rms', 'at_rest', 'in_motion', 'left_out')}
    print(f'From {found.seconds:.3g} s without contact, in N·m or N:\n')
    header = ('joint', 'RMS residual', 'feels at rest', 'feels in motion', 'left out / threshold')
    print_table(header, zip(joints, *(x.round(3).tolist() for x in figures.values()), strict=True))
    print_line(f'Wrote {args.output}')
    print_problems(found.problems)
    by_joint = {key: dict(zip(joints, values, strict=True)) for key, values in figures.items()}
    return CommandResult({**by_joint, 'seconds': found.seconds, 'problems': found.problems})
