"""Find the collisions in a log, with the code that the node runs. Labels are only plotted."""

import argparse
from collections.abc import Sequence

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.cli import CommandResult, arguments, plots
from robodyn_ros.cli.output import print_problems, print_table, progress
from robodyn_ros.errors import CalibrationError, Problem, listing
from robodyn_ros.estimation.collision import CollisionMonitor, Event
from robodyn_ros.estimation.collision.replay import replay
from robodyn_ros.logs import Log, LogError

_MIN_JUDGED = 0.9  # A warning is due if a smaller share of the samples could be judged.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's and the log's arguments, --plot and --measured-terms."""
    arguments.add_robot_arguments(parser)
    parser.add_argument('log', metavar='LOG', help='a bag or a CSV file')
    arguments.add_plot_argument(parser, 'residuals, thresholds and events')
    arguments.add_terms_argument(parser)
    arguments.add_log_arguments(parser)


def run(args: argparse.Namespace) -> CommandResult:
    """Replay the log through a `CollisionMonitor`, and print its events.

    Returns:
        `events`, with times in the log's own seconds, and `problems`.

    Raises:
        CalibrationError: A joint in use has no collision thresholds.
        LogError: No stretch of the log is long enough to judge.
    """
    arguments.check_plot(args.plot, [args.urdf, args.log, args.calibration])
    robot = arguments.load_robot(args)
    [log] = arguments.load_logs(args, robot, [args.log])
    if untuned := [joint for joint in log.joints if not robot.model.joints[joint].thresholds]:
        raise CalibrationError(
            f'no collision thresholds for {listing(untuned)}: give a --calibration from '
            '`robodyn tune`, or leave those joints out with --joints'
        )
    monitor = CollisionMonitor(log.robot(robot), args.measured_terms)
    events: list[Event] = []
    # For the plot, by sample and joint: external torque, threshold, and share of any threshold.
    curves = np.full((len(log) if args.plot else 0, 3, len(log.joints)), np.nan)
    judged = 0
    with progress('Replaying') as advance:
        for row in replay(monitor, robot, log, advance):
            events += monitor.take_events()
            if not monitor.is_ready:
                continue
            judged += 1
            if args.plot:
                limits = monitor.thresholds
                level = (monitor.bands.sizes / limits).max(axis=0)
                curves[row] = monitor.external_torque, limits[:2].min(axis=0), level
    events += monitor.take_events()
    if not judged:
        raise LogError(f'{args.log} has no stretch long enough for the observer to settle')

    problems = []
    if judged < _MIN_JUDGED * len(log):
        unjudged = 1 - judged / len(log)
        message = f'the state is unknown in {unjudged:.0%} of the log, after its start and gaps'
        problems.append(Problem('detect.unknown', 'warning', message))
    if events:
        rows = [
            (f'{e.start:.3f}', round(e.end - e.start, 3), e.link, e.peak, ', '.join(e.joints))
            for e in events
        ]
        print_table(('start (s)', 'length (s)', 'link', 'peak', 'joints'), rows)
    print(f'Events in {log.duration:.4g} s: {len(events)}')
    print_problems(problems)
    if args.plot:
        _plot(args.plot, log, curves, events)
    return CommandResult({'events': events, 'problems': [*log.problems, *problems]})


def _plot(path: str, log: Log, curves: Array, events: Sequence[Event]) -> None:
    figure, axes = plots.panels([*log.joints, 'largest share of any threshold, knocks included'])
    origin = plots.time_origin(axes, log.time[0])
    time = log.time - origin
    for index, panel in enumerate(axes[:-1]):
        torque, limit, _ = curves[:, :, index].T
        plots.draw(panel, time, limit, color=plots.ORANGE, label='threshold')
        plots.draw(panel, time, -limit, color=plots.ORANGE)
        plots.draw(panel, time, torque, color=plots.GREY, label='external torque')
    plots.draw(axes[-1], time, curves[:, 2].max(axis=1), color=plots.GREY)
    axes[-1].axhline(1.0, color=plots.ORANGE, linewidth=1.0)
    axes[-1].set_ylim(0.0, 2.5)
    spans = [(event.start - origin, max(event.end - event.start, log.step)) for event in events]
    for panel in axes:
        over = {'transform': panel.get_xaxis_transform(), 'linewidth': 0}
        panel.broken_barh(spans, (0, 1), color=plots.RED, alpha=0.2, label='event', **over)
        if log.contact is not None:
            panel.fill_between(time, 0, 0.05, log.contact, color=plots.BLUE, label='label', **over)
    plots.add_legend(axes[0])
    plots.save(figure, path)
