"""Compare the effort that the model predicts with the effort in a log, joint by joint.

The log is resampled evenly, filtered without delay and differentiated first.
"""

import argparse
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.cli import Result, arguments, plots
from robodyn_ros.cli.output import print_problems, print_table
from robodyn_ros.errors import Problem, listing
from robodyn_ros.estimation.filters import CUTOFF, smooth, without_effort_lag
from robodyn_ros.logs import Log
from robodyn_ros.robot import Robot

_ALIKE = 0.9  # The correlation from which two curves count as the same shape.
_OTHER_SCALE = 3.0


class _Stretch(NamedTuple):
    time: Array
    measured: Array
    predicted: Array


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_robot_arguments(parser)
    parser.add_argument('log', metavar='LOG', help='a bag or a CSV file')
    parser.add_argument('--plot', metavar='FILE', help='draw both efforts: .png, .svg or .pdf')
    parser.add_argument(
        '--cutoff',
        type=arguments.positive,
        default=CUTOFF,
        metavar='HZ',
        help='of the low-pass filter (default: %(default)g)',
    )
    arguments.add_log_arguments(parser)


def run(args: argparse.Namespace) -> Result:
    arguments.check_plot(args.plot, [args.urdf, args.calibration, args.log])
    robot = arguments.load_robot(args)
    [log] = arguments.load_logs(args, robot, [args.log], holds_others=False)
    stretches = _predict(robot, log, args.cutoff)

    rows, shapes = [], {}
    for index, joint in enumerate(log.joints):
        measured = np.concatenate([stretch.measured[:, index] for stretch in stretches])
        predicted = np.concatenate([stretch.predicted[:, index] for stretch in stretches])
        error = predicted - measured
        rows.append(
            (joint, _rms(error), float(error.mean()), float(np.abs(error).max()), _rms(measured))
        )
        shapes[joint] = _slope(predicted, measured)
    rmse = {joint: value for joint, value, *_ in rows}
    overall = _rms(np.array(list(rmse.values())))
    rate = f'{len(log)} samples, {log.duration:.4g} s at {1 / log.step:.4g} Hz'
    print(f'{rate}; an error is predicted minus measured\n')
    header = ('joint', 'RMSE', 'mean error', 'peak error', 'measured RMS')
    print_table(header, [*rows, ('all', overall, '', '', '')])
    problems = list(_unit_problems(shapes))
    print_problems(problems)
    if args.plot:
        _plot(args.plot, rmse, stretches)
    return Result({'rmse': rmse, 'overall': overall, 'problems': [*log.problems, *problems]})


def _predict(robot: Robot, log: Log, cutoff: float) -> list[_Stretch]:
    used, whole = slice(len(log.joints)), log.with_moving_others()
    own = whole.robot(robot)
    effort = own.predicted_effort
    motions = [without_effort_lag(motion, own) for motion in smooth(whole, cutoff)]
    return [
        _Stretch(m.time, m.effort[:, used], effort(m.position, m.velocity, m.acceleration)[:, used])
        for m in motions
    ]


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _slope(predicted: Array, measured: Array) -> float:
    """Measured over predicted where both have one shape, and otherwise 1."""
    x, y = predicted - predicted.mean(), measured - measured.mean()
    alike = (x @ y) ** 2 > _ALIKE**2 * (x @ x) * (y @ y)
    return float(x @ y / (x @ x)) if alike and x.std() > 1e-3 else 1.0


def _unit_problems(slopes: dict[str, float]) -> Iterator[Problem]:
    if flipped := [joint for joint, slope in slopes.items() if slope < 0.0]:
        message = f'the effort of {listing(flipped)} has the opposite sign; `identify` finds that'
        yield Problem('compare.sign', 'warning', message)
    if small := [joint for joint, slope in slopes.items() if abs(slope) < 1 / _OTHER_SCALE]:
        message = f'the effort of {listing(small)} is far smaller than predicted, as if in amperes'
        yield Problem('compare.scale', 'warning', f'{message}; `identify` finds the scale')


def _plot(path: str, rmse: dict[str, float], stretches: Sequence[_Stretch]) -> None:
    figure, axes = plots.panels([f'{joint}: RMSE {value:.3g}' for joint, value in rmse.items()])
    start = plots.time_origin(axes, stretches[0].time[0])
    for index, panel in enumerate(axes):
        for time, measured, predicted in stretches:
            plots.draw(panel, time - start, measured[:, index], color=plots.GREY)
            plots.draw(panel, time - start, predicted[:, index], color=plots.ORANGE)
        panel.set_ylabel('effort')
    for line, label in zip(axes[0].lines, ('measured', 'predicted'), strict=False):
        line.set_label(label)
    plots.add_legend(axes[0])
    plots.save(figure, path)
