"""Fit a calibration to logs of the robot moving freely: links, friction, rotors and offsets.

How much is fitted, and how far it may leave the URDF, is chosen on data left out of the fit. If
the fit is no better than the URDF, the calibration keeps the URDF's values and this says why.
"""

import argparse
from collections.abc import Callable
from functools import reduce
from pathlib import Path

import numpy as np

from robodyn_ros._util.files import write_atomically
from robodyn_ros.cli import CommandResult, arguments, overwrite, report
from robodyn_ros.cli.output import one_line, print_line, print_problems, print_table, progress, rms
from robodyn_ros.errors import Problem
from robodyn_ros.estimation.identification import Identification, Options, identify
from robodyn_ros.estimation.identification.conversion import calibrated
from robodyn_ros.estimation.identification.results import EFFORTS, FITS
from robodyn_ros.model.calibration import Calibration, inertial_entry
from robodyn_ros.model.drive import fields_of
from robodyn_ros.model.inertia import Inertia

# What each --fit writes afresh, as `overwrite.save_calibration` names it.
_SECTIONS = {'payload': ('payloads',), 'friction': fields_of('damping', 'friction')}
_ALL_SECTIONS = (
    'links',
    'coupling',
    'scale',
    'offset',
    *fields_of('inertia', 'damping', 'friction'),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's and the logs' arguments, the outputs, what to fit and what is known."""
    arguments.add_robot_arguments(parser)
    add = parser.add_argument
    add('logs', nargs='+', metavar='LOG', help='bags or CSV files, recorded without contact')
    add('-o', '--output', required=True, metavar='FILE', help='the calibration file to write')
    add('--validate', action='append', default=[], metavar='LOG',
        help='a log that is only scored; a fit that does worse on it is declined')  # fmt: skip
    add('--report', metavar='FILE.html', help='write a report as one page')
    add = parser.add_argument_group('what is fitted').add_argument
    add('--fit', choices=FITS, default='auto', help='default: what validates best')
    add('--link', help='the link that carries the payload, for --fit payload')
    add('--pull', type=arguments.positive,
        help='of the links toward the URDF: 10 lets them stray by about a tenth')  # fmt: skip
    add('--effort', choices=EFFORTS, default='auto',
        help='torque: it is in N·m; current: fit a scale for each joint')  # fmt: skip
    add('--cutoff', type=arguments.positive, metavar='HZ',
        help="of the low-pass filter (default: by the motion's frequency)")  # fmt: skip
    add('--no-coupling-search', action='store_true', help='do not look for coupled drives')
    add = parser.add_argument_group('what is known').add_argument
    add_payload_argument(add)
    add('--unloaded', action='append', default=[], metavar='LOG',
        help='a further log to fit, recorded without that payload')  # fmt: skip
    add('--couple', type=_coupling, action='append', default=[], metavar='JOINT=OTHER[,RATIO]',
        help="JOINT's drive also turns with OTHER, RATIO times as fast (default: 1)")  # fmt: skip
    arguments.add_log_arguments(parser)


def add_payload_argument(add: Callable[..., object]) -> None:
    """Add --payload, a list of calibrations, through a parser's or a group's `add_argument`."""
    add('--payload', type=_payload, action='append', default=[], metavar='LINK=KG[,X,Y,Z]',
        help="mounted during the logs; X, Y and Z are its centre in the link's frame")  # fmt: skip


def run(args: argparse.Namespace) -> CommandResult:
    """Fit the logs, write the calibration and any report, and print the errors.

    A declined fit is no failure, and never replaces a calibration that is already there.

    Returns:
        Whether the fit was `accepted`, or why it was `declined`; the `rmse` by kind of data, before
        and after, and joint, in the effort's unit; and `cutoff`, `coverage`, `trials` and
        `problems` as in `Identification`, after those of the logs.

    Raises:
        RobodynError: An option or a log does not suit the robot, or an output cannot be written.
    """
    paths = [*args.logs, *args.unloaded, *args.validate]
    arguments.check_output(args.output, [args.urdf, *paths])
    arguments.check_output(args.report, [args.urdf, args.calibration, *paths])
    arguments.check_apart(args.output, args.report, '--report')
    options = Options(
        args.fit, args.link, args.pull, args.effort, not args.no_coupling_search, args.cutoff
    )
    given = Calibration.load(args.calibration) if args.calibration else Calibration()
    declared = reduce(Calibration.updated, (*args.payload, *args.couple), Calibration())
    robot = calibrated(arguments.load_robot(args, calibrated=False), given.updated(declared))
    logs = arguments.load_logs(args, robot, paths, holds_others=False)
    # `logs` holds the loaded ones up to here, then the unloaded, then those for validation.
    loaded = len(args.logs)
    fitted = loaded + len(args.unloaded)
    with progress('Fitting') as advance:
        found = identify(robot, logs[:loaded], options, unloaded=logs[loaded:fitted],
                         validation=logs[fitted:], progress=advance)  # fmt: skip
    verdict = _verdict(found, 'the given calibration' if args.calibration else 'the URDF')
    origin = f'from {", ".join(log.name for log in logs[:fitted])}'
    output = Path(args.output).expanduser()
    # What is there may be a good calibration, and a declined fit has nothing better.
    is_kept = bool(found.declined) and overwrite.holds_something(output)
    if not is_kept:
        sections = _SECTIONS.get(args.fit, _ALL_SECTIONS)
        comment = f'{one_line(origin)}\n{one_line(verdict)}'
        changes = declared.updated(found.calibration)
        overwrite.save_calibration(args, 'identify', given, changes, sections, comment)
    _print(found)
    if not found.declined and given.collision:
        message = 'the collision thresholds were set for the old model: run `tune` again'
        print_problems([Problem('identify.thresholds', 'warning', message)])
    print_line(verdict)
    print_line(f'Left {args.output} as it was' if is_kept else f'Wrote {args.output}')
    if args.report:
        shown = max(logs[fitted:] or logs[:loaded], key=lambda log: log.duration)
        write_atomically(args.report, report.page(robot, found, verdict, logs[:fitted], shown))
        print_line(f'Wrote {args.report}')
    rmse = {
        data: {
            'before': dict(zip(logs[0].joints, before, strict=True)),
            'after': dict(zip(logs[0].joints, after, strict=True)),
        }
        for data, (before, after) in found.errors.items()
    }
    details = {key: getattr(found, key) for key in ('cutoff', 'coverage', 'trials')}
    details['problems'] = [*(problem for log in logs for problem in log.problems), *found.problems]
    is_accepted = found.declined is None
    return CommandResult(
        {'accepted': is_accepted, 'declined': found.declined, 'rmse': rmse, **details}
    )


def _payload(text: str) -> Calibration:
    link, values = arguments.assignment(text)
    mass, *com = map(arguments.number, values.split(','))
    if mass <= 0.0 or len(com) not in (0, 3):
        raise argparse.ArgumentTypeError(f'{text!r} is not LINK=KG or LINK=KG,X,Y,Z with KG > 0')
    return Calibration(payloads={link: inertial_entry(Inertia(mass, np.array(com or [0.0] * 3)))})


def _coupling(text: str) -> Calibration:
    joint, values = arguments.assignment(text)
    other, comma, ratio = values.partition(',')
    if other == joint:
        raise argparse.ArgumentTypeError(f'{text!r} couples a joint to itself')
    return Calibration(coupling={joint: {other: arguments.number(ratio) if comma else 1.0}})


def _verdict(found: Identification, start: str) -> str:
    if found.declined:
        return f"Declined: {found.declined}. The calibration keeps {start}'s values."
    data, errors = list(found.errors.items())[-1]
    before, after = map(rms, errors)
    return f'Accepted: the RMS error on {data} data falls from {before:.3g} to {after:.3g}.'


def _print(found: Identification) -> None:
    print_table(*report.error_table(found))
    for link, payload in found.calibration.payloads.items():
        centre = ', '.join(f'{x:.4f}' for x in payload['com'])
        print_line(f'Payload on {link}: {payload["mass"]:.4g} kg at ({centre}) m')
    print_problems(found.problems)
