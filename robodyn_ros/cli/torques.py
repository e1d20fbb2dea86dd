"""Size motors for a trajectory: each joint's torque, speed and power, and the largest payload.

The trajectory is read like a log, and needs only times and positions. Accelerations come from
its velocities, unfiltered unless --cutoff is given.
"""

import argparse

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.cli import CommandResult, arguments, plots
from robodyn_ros.cli.output import percent_of_limit, print_line, print_problems, print_table
from robodyn_ros.errors import Problem, listing
from robodyn_ros.estimation.filters import smooth
from robodyn_ros.logs import Log, LogError
from robodyn_ros.robot import sizing

# From sample to sample, noise changes by about its own size; a sampled motion hardly does.
_NOISE_RATIO = 0.5
_NEGLIGIBLE_ACCELERATION = 1e-2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's and the trajectory's arguments, and the place of the payload."""
    arguments.add_robot_arguments(parser)
    add = parser.add_argument
    add('trajectory', metavar='TRAJECTORY', help='a CSV file or a bag')
    add('--cutoff', type=arguments.positive, metavar='HZ', help='filter a measured motion')
    add('--link', help='where the payload is (default: the tip of the longest chain)')
    add('--com', nargs=3, type=arguments.number, default=(0.0, 0.0, 0.0), metavar=('X', 'Y', 'Z'),
        help="the payload's centre in that link's frame (default: its origin)")  # fmt: skip
    arguments.add_plot_argument(parser, 'the torques')
    arguments.add_log_arguments(parser)


def run(args: argparse.Namespace) -> CommandResult:
    """Print what the trajectory demands of each joint, and the largest payload.

    Returns:
        `joints`, each with its peak and RMS torque, speed and power in SI units; the largest
        `payload` in kg, with the joint that limits it; and `problems`.

    Raises:
        LogError: The trajectory cannot be read, or has no three samples without a gap.
    """
    arguments.check_plot(args.plot, [args.urdf, args.calibration, args.trajectory])
    whole = arguments.load_robot(args)
    [log] = arguments.load_logs(args, whole, [args.trajectory], need_effort=False)
    robot = log.robot(whole)
    time, durations, q, v, a = map(np.concatenate, zip(*_stretches(log, args.cutoff), strict=True))
    torque = robot.inverse_dynamics(q, v, a)
    demands = sizing.demands(robot, v, torque, durations)
    link = args.link or sizing.tip_link(robot, q[0])
    payload = sizing.largest_payload(robot, (q, v, a), link, args.com)
    problems = [*robot.problems, *sizing.overloads(demands)]
    if not args.cutoff:
        problems += _roughness(log, a)
    print_problems(problems)
    _print(demands, payload)
    if args.plot:
        _plot(args.plot, time, torque, demands)
    return CommandResult(
        {'joints': demands, 'payload': payload, 'problems': [*log.problems, *problems]}
    )


def _stretches(log: Log, cutoff: float | None) -> list[tuple[Array, ...]]:
    """For each stretch without a gap: times, the time that each stands for, q, v and a."""
    if cutoff:
        parts = [(m.time, m.position, m.velocity, m.acceleration) for m in smooth(log, cutoff)]
    else:
        parts = [
            (s.time, s.position, s.velocity, np.gradient(s.velocity, s.time - s.time[0], axis=0))
            for s in log.segments()
            if len(s) > 2
        ]
    if not parts:
        raise LogError(f'{log.name} is too short: it needs three samples without a gap')
    return [(time, np.convolve(np.diff(time), [0.5, 0.5]), *rest) for time, *rest in parts]


def _roughness(log: Log, a: Array) -> list[Problem]:
    jitter = np.diff(a, axis=0).std(axis=0)
    is_rough = jitter > np.maximum(_NOISE_RATIO * a.std(axis=0), _NEGLIGIBLE_ACCELERATION)
    rough = [repr(joint) for joint, flag in zip(log.joints, is_rough, strict=True) if flag]
    message = (
        f'the accelerations of {listing(rough)} jump from sample to sample, so the torques are '
        'unreliable: give --cutoff for a measured motion, or more samples for a planned one'
    )
    return [Problem('torques.rough', 'warning', message)] if rough else []


def _print(demands: dict[str, sizing.Demand], payload: sizing.PayloadCapacity) -> None:
    header = ('peak torque', 'RMS', '% of limit', 'peak speed', 'RMS', '% of limit', 'peak power')
    rows = (
        (name, d.peak_torque, d.rms_torque, percent_of_limit(d.peak_torque, d.effort_limit),
         d.peak_speed, d.rms_speed, percent_of_limit(d.peak_speed, d.velocity_limit),
         d.peak_power, d.rms_power)
        for name, d in demands.items()
    )  # fmt: skip
    print_table(('joint', *header, 'RMS'), rows)
    limit = f'{payload.mass:.4g} kg, limited by {payload.joint}'
    verdict = limit if payload.joint else 'no effort limit bounds it'
    print('\nin N·m, rad/s and W; for sliding joints in N and m/s')
    print_line(f'largest payload on {payload.link}: {verdict}')


def _plot(path: str, time: Array, torque: Array, demands: dict[str, sizing.Demand]) -> None:
    titles = [
        f'{name}: peak {d.peak_torque:.4g}, RMS {d.rms_torque:.4g}' for name, d in demands.items()
    ]
    figure, panels = plots.panels(titles)
    for panel, values, demand in zip(panels, torque.T, demands.values(), strict=True):
        plots.draw(panel, time - time[0], values, color=plots.BLUE)
        if demand.effort_limit < 3 * demand.peak_torque:
            for limit in (-demand.effort_limit, demand.effort_limit):
                panel.axhline(limit, color=plots.RED, linestyle='--', linewidth=0.8)
    plots.save(figure, path)
