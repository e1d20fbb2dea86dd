"""Compare the effort that the model predicts with the effort in a log, joint by joint.

The log is resampled evenly, filtered without delay and differentiated first.
"""

import argparse
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.cli import CommandResult, arguments, plots
from robodyn_ros.cli.output import print_problems, print_table, rms
from robodyn_ros.estimation.effort_units import effort_problems
from robodyn_ros.estimation.filters import CUTOFF, smooth, without_effort_lag
from robodyn_ros.estimation.history import History
from robodyn_ros.logs import Log
from robodyn_ros.robot import Robot


class _Comparison(NamedTuple):
    """A stretch of the log without gaps. The efforts have shape (samples, joints)."""

    time: Array
    measured: Array
    predicted: Array


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's and the log's arguments, --plot and --cutoff."""
    arguments.add_robot_arguments(parser)
    parser.add_argument('log', metavar='LOG', help='a bag or a CSV file')
    arguments.add_plot_argument(parser, 'both efforts')
    parser.add_argument('--cutoff', type=arguments.positive, default=CUTOFF, metavar='HZ',
                        help='of the low-pass filter (default: %(default)g)')  # fmt: skip
    arguments.add_log_arguments(parser)


def run(args: argparse.Namespace) -> CommandResult:
    """Print each joint's error, and warn of an effort with the wrong sign or unit.

    Returns:
        `rmse` by joint and `overall`, in the unit of the log's effort, and `problems`.
    """
    arguments.check_plot(args.plot, [args.urdf, args.calibration, args.log])
    robot = arguments.load_robot(args)
    [log] = arguments.load_logs(args, robot, [args.log], holds_others=False)
    stretches = list(_predict(robot, log, args.cutoff))
    _, measured, predicted = map(np.concatenate, zip(*stretches, strict=True))
    error = predicted - measured
    rmse = dict(zip(log.joints, rms(error), strict=True))
    overall = rms(error.ravel())
    columns = (rms(error), error.mean(axis=0), np.abs(error).max(axis=0), rms(measured))
    rate = f'{len(log)} samples, {log.duration:.4g} s at {1 / log.step:.4g} Hz'
    print(f'{rate}; an error is predicted minus measured\n')
    header = ('joint', 'RMSE', 'mean error', 'peak error', 'measured RMS')
    print_table(header, [*zip(log.joints, *columns, strict=True), ('all', overall, '', '', '')])
    problems = effort_problems(log.joints, predicted, measured)
    print_problems(problems)
    if args.plot:
        _plot(args.plot, rmse, stretches)
    return CommandResult({'rmse': rmse, 'overall': overall, 'problems': [*log.problems, *problems]})


def _predict(robot: Robot, log: Log, cutoff: float) -> Iterator[_Comparison]:
    # Joints that are not in use still load the others, so they are dropped only at the end.
    used = slice(len(log.joints))
    log = log.with_moving_others()
    robot = log.robot(robot)
    for smoothed in smooth(log, cutoff):
        motion = without_effort_lag(smoothed, robot)
        predicted = History(log, motion, cutoff).predicted_effort(robot)
        yield _Comparison(motion.time, motion.effort[:, used], predicted[:, used])


def _plot(path: str, rmse: dict[str, float], stretches: Sequence[_Comparison]) -> None:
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
