"""Go from a description and logs to a folder from which the node starts.

It checks the description, fits a calibration, tunes collision thresholds on data left out of the
fit, and proposes gains. Its report says whether the arm is ready. It never enables commands.
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

from robodyn_ros._util.files import write_atomically
from robodyn_ros._util.optional import require
from robodyn_ros.cli import CommandResult, arguments, check, identify, report
from robodyn_ros.cli import commission_files as files
from robodyn_ros.cli.output import one_line, print_line, print_problems, print_table, progress
from robodyn_ros.control.settings import RULES
from robodyn_ros.estimation.commissioning import Commissioning, commission
from robodyn_ros.estimation.identification import Options
from robodyn_ros.estimation.identification.conversion import calibrated
from robodyn_ros.estimation.identification.results import EFFORTS
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.model.source import read_description
from robodyn_ros.robot import Robot

_RENAMED = (
    "The logs needed --rename, but the node renames nothing. If the driver's joint names differ "
    "from the description's, run this again with a description that has the driver's names."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's and the logs' arguments, the folder, and what is known of the arm."""
    arguments.add_robot_arguments(parser)
    add = parser.add_argument
    add('logs', nargs='+', metavar='LOG', help='bags or CSV files, recorded without contact')
    add('-o', '--output', required=True, metavar='FOLDER', help='where the files go')
    add('--preset', choices=tuple(files.PRESETS),
        help="what the arm compensates by itself (default: by the joints' names)")  # fmt: skip
    add('--rate', type=arguments.positive, metavar='HZ',
        help="of the control loop (default: the preset's, or 500)")  # fmt: skip
    add('--effort', choices=EFFORTS, default='auto',
        help='torque: it is in N·m; current: fit a scale for each joint')  # fmt: skip
    identify.add_payload_argument(add)
    arguments.add_log_arguments(parser)


def run(args: argparse.Namespace) -> CommandResult:
    """Commission the arm, write the folder, and print the verdict. "Not ready" is no failure.

    Returns:
        Whether it is `ready`, or else the `reasons`; what to `record_next`, and what to do
        `before_enabling`; the `preset` and the `rate` in Hz; `rmse` before and after on the data
        left out, `kp` and `kd`, all by joint; the `files` that were written; and `problems`.

    Raises:
        RobodynError: The description, a log or an option cannot be used, or a file in the folder
            would be lost.
    """
    folder = Path(args.output).expanduser()
    start = [Path(args.calibration).expanduser()] if args.calibration else []
    given = Calibration.load(start[0]) if start else Calibration()
    for declared in args.payload:
        given = given.updated(declared)
    for name in files.NAMES if folder.is_dir() else ():
        arguments.check_output(str(folder / name), [args.urdf, *args.logs])
    files.check_folder(folder, start, args.force)
    for module in ('jinja2', 'matplotlib'):
        require(module, 'the report')

    with progress('Checking the description and the logs'):
        robot = calibrated(arguments.load_robot(args, calibrated=False), given)
        logs = arguments.load_logs(args, robot, args.logs)
    joints = logs[0].joints
    preset = files.load_preset(args.preset or files.guess_preset(joints))
    rate = RULES['rate'].checked('--rate', args.rate or preset.parameters.get('rate', 500.0))
    with progress('Fitting, and tuning the thresholds') as advance:
        found = commission(robot, logs, rate, Options(effort=args.effort), advance)
    if not (found.fit.declined or found.objections):
        preset = preset.with_fitted_drives()
    final = calibrated(robot, found.calibration)
    problems = [*found.problems, *check.further_problems(final)]
    steps = list(_steps_before_enabling(final, joints, preset, args.preset is None))
    if args.rename:
        steps.insert(0, _RENAMED)
    verdict = _verdict(found)

    with progress('Writing'):
        shown = max(found.left_out, key=lambda log: log.duration)
        more = {'result': found, 'preset': preset, 'rate': rate, 'steps': steps, 'notes': problems}
        page = report.page(
            robot, found.fit, verdict, found.fitted, shown, 'commission.html', **more
        )
        texts = {files.REPORT: page}
        folder.mkdir(exist_ok=True)
        # What is there may be a good commissioning, and an unsound model has nothing better.
        is_kept = not found.is_model_sound and (folder / files.CALIBRATION).exists()
        if not is_kept:
            origin = one_line(f'robodyn commission, from {", ".join(log.name for log in logs)}')
            given.updated(found.calibration).save(folder / files.CALIBRATION, origin)
            texts |= _configuration(args, preset, found, rate, folder)
        for name, text in texts.items():
            write_atomically(folder / name, text)
        written = [*([] if is_kept else [files.CALIBRATION]), *texts]
        files.remember(folder, written)

    print_problems(x for x in problems if not any(x in log.problems for log in logs))
    print_table(*report.error_table(found.fit))
    print(f'\n{verdict}')
    for title, lines in (('Why', found.objections), ('Record next', found.record_next)):
        for line in lines:
            print_line(f'{title}: {line}')
    rest = '; the other files are left as they were' if is_kept else ''
    print_line(f'Wrote {", ".join(written)} in {args.output}{rest}')
    print_line(f'Commands are off. Read {folder / files.REPORT} before you enable them.')
    errors = found.fit.errors['validation']._asdict()
    gains = {key: getattr(found.gains, key, None) for key in ('kp', 'kd')}
    return CommandResult({
        'ready': not found.objections,
        'reasons': found.objections,
        'record_next': found.record_next,
        'before_enabling': steps,
        'preset': preset.name,
        'rate': rate,
        'rmse': {key: dict(zip(joints, x, strict=True)) for key, x in errors.items()},
        **{key: x if x is None else dict(zip(joints, x, strict=True)) for key, x in gains.items()},
        'files': [str(folder / name) for name in written],
        'problems': problems,
    })  # fmt: skip


def _configuration(
    args: argparse.Namespace, preset: files.Preset, found: Commissioning, rate: float, folder: Path
) -> dict[str, str]:
    joints = list(found.fitted[0].joints)
    settings = {
        'joints': joints,
        'rate': rate,
        'gravity': list(args.gravity),
        'base': args.base or [0.0] * 6,
        'calibration': str(folder.resolve() / files.CALIBRATION),
    }
    description = read_description(Path(args.urdf), dict(args.xacro_arg), args.package_path)
    return {
        files.PARAMETERS: files.node_parameters(preset, settings, found.gains, description),
        files.CONTROLLERS: files.controller_parameters(preset, joints, rate),
        files.LAUNCH: files.LAUNCH_TEXT,
    }


def _verdict(found: Commissioning) -> str:
    if found.objections:
        return 'Not ready. Do not command the arm with this model.'
    before, after = (math.hypot(*x) / len(x) ** 0.5 for x in found.fit.errors['validation'])
    if found.fit.declined:
        return f'Ready. The description needs no fit: its RMS error is {before:.3g}.'
    return f'Ready. On data left out, the RMS error falls from {before:.3g} to {after:.3g}.'


def _steps_before_enabling(
    robot: Robot, joints: tuple[str, ...], preset: files.Preset, is_guessed: bool
) -> Iterator[str]:
    if preset.name is None:
        yield (
            'Find out what the arm compensates by itself, and run this again with --preset, or set '
            'the parameter terms. Until then the node refuses to send commands. Gravity, sent '
            'to an arm that compensates it, throws the arm upward.'
        )
    else:
        source = ", chosen by the joints' names," if is_guessed else ''
        terms = ', '.join(preset.parameters['terms'])
        yield f'Make sure that the preset {preset.name}{source} suits the arm. It sends: {terms}.'
    if unlimited := [name for name in joints if robot.model.joints[name].limits.effort == math.inf]:
        yield f'Set commands.effort_limits: the description has none for {", ".join(unlimited)}.'
    yield 'Give controllers.yaml to your controller_manager, and load its controllers.'
    if preset.has_feedback:
        yield (
            'If the hardware also takes positions, set commands.fallback_controller to '
            'hold_controller, so that the arm is held when the node stops.'
        )
    yield (
        'Start the node by launching robot.launch.xml. Move the arm, and see that '
        '~/predicted_effort follows the measured effort, and that ~/collision stays clear.'
    )
    yield 'Call ~/enable as the effort controller takes over, with a hand on the emergency stop.'
