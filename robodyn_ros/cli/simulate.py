"""Simulate the robot without contacts or joint stops, and write the motion as CSV and as a plot.

A vector is one number for each coordinate, or NAME=VALUE for some. The exit status is 1 if the
simulation diverges.
"""

import argparse
from collections.abc import Iterable, Sequence

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.cli import CommandResult, arguments, plots
from robodyn_ros.cli.output import print_problems, print_table, write_csv
from robodyn_ros.errors import ArgumentError, listing, unknown
from robodyn_ros.model.assembly import with_floating_base
from robodyn_ros.robot import Robot
from robodyn_ros.simulation.actuators import Actuator, Locked, Passive
from robodyn_ros.simulation.results import Simulation

_MOST_LABELS = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's arguments, the outputs, the start state and what drives each joint."""
    arguments.add_robot_arguments(parser)
    add = parser.add_argument
    add('-o', '--output', metavar='CSV', help='write the motion, in the form of a log')
    arguments.add_plot_argument(parser, 'it')
    add('--duration', type=arguments.positive, default=1.0, metavar='S', help='(default: 1)')
    add('--step', type=arguments.positive, default=1e-3, metavar='S', help='(default: 0.001)')
    add('--every', type=int, default=1, metavar='N', help='keep one step in N')
    for name, meaning in (
        ('position', 'at the start (default: zero, clamped to the limits)'),
        ('velocity', 'at the start (default: zero)'),
        ('torque', 'constant (default: zero)'),
    ):
        add(f'--{name}', nargs='+', type=_entry, default=[], metavar='X', help=meaning)
    add('--gravity-compensation', action='store_true', help='add the gravity torque to --torque')
    add('--lock', nargs='+', default=[], metavar='JOINT', help='keep joints where they start')
    add('--passive', nargs='+', default=[], metavar='JOINT', help='give joints no torque')
    add('--floating-base', action='store_true', help='free the root link')
    add('--tolerance', type=arguments.positive, metavar='ERROR',
        help='divide the step until positions and velocities are this accurate')  # fmt: skip
    arguments.add_joints_argument(parser)


def run(args: argparse.Namespace) -> CommandResult:
    """Simulate, write the outputs, and print the range of motion and the energy balance.

    Returns:
        The last `time` in s, with `position` and `velocity` by coordinate in SI units; the `energy`
        balance in J; the estimated integration `error`; and `problems`.

    Raises:
        ArgumentError: A vector does not suit the robot, or not even the start can be computed.
    """
    arguments.check_output(args.output, [args.urdf, args.calibration])
    arguments.check_plot(args.plot, [args.urdf, args.calibration])
    arguments.check_apart(args.output, args.plot, '--plot')
    robot = arguments.load_robot(args)
    robot = robot.with_joints(args.joints) if args.joints else robot
    if args.floating_base:
        robot = Robot(with_floating_base(robot.model), args.backend)
    print_problems(robot.problems)
    home = robot.neutral() + [joint.home for joint in robot.model.position_joints()]
    torque = _vector('--torque', args.torque, robot.velocity_names, np.zeros(robot.nv))
    actuators: dict[str, Actuator] = dict.fromkeys(args.passive, Passive())
    result = robot.simulate(
        _vector('--position', args.position, robot.position_names, home),
        _vector('--velocity', args.velocity, robot.velocity_names, np.zeros(robot.nv)),
        args.duration,
        args.step,
        torque,
        args.every,
        actuators=actuators | dict.fromkeys(args.lock, Locked()),
        gravity_compensation=args.gravity_compensation,
        energy_balance=True,
        estimate_error=True,
        tolerance=args.tolerance,
    )
    print_problems(result.problems)
    if not len(result.time):
        raise ArgumentError('the start is too far out or too fast to compute with')
    applied = torque if result.torque is None else result.torque
    curves = {
        'position': (robot.position_names, result.position),
        'velocity': (robot.velocity_names, result.velocity),
        'effort': (robot.velocity_names, np.broadcast_to(applied, result.velocity.shape)),
        'energy': (['kinetic', 'potential', 'total'], np.asarray(result.energy)),
    }
    if args.output:
        header = [f'{name}.{quantity}' for quantity, (names, _) in curves.items() for name in names]
        rows = np.column_stack([result.time, *(values for _, values in curves.values())])
        write_csv(args.output, ['time', *header], rows)
    if args.plot:
        _plot(args.plot, result.time, curves.values())
    return _report(robot, result)


def _entry(text: str) -> tuple[str, float]:
    """Parse NAME=VALUE, or a number alone, whose name is then empty."""
    name, _, value = text.rpartition('=')
    return name, arguments.number(value)


def _vector(
    option: str, entries: Sequence[tuple[str, float]], names: list[str], default: Array
) -> Array:
    if entries and not any(name for name, _ in entries):
        if len(entries) != len(names):
            raise ArgumentError(
                f'{option} has {len(entries)} numbers, but needs {len(names)} '
                f'({listing(names)}), or NAME=VALUE for some'
            )
        return np.array([value for _, value in entries])
    vector = default.copy()
    for name, value in entries:
        if not name:
            raise ArgumentError(f'{option} takes either numbers alone, or NAME=VALUE throughout')
        if name not in names:
            raise ArgumentError(f'{option}: {unknown("coordinate", name, names)}')
        vector[names.index(name)] = value
    return vector


def _plot(path: str, time: Array, curves: Iterable[tuple[list[str], Array]]) -> None:
    titles = ('position (rad, m)', 'velocity (rad/s, m/s)', 'torque (N·m, N)', 'energy (J)')
    figure, panels = plots.panels(titles)
    for panel, (names, values) in zip(panels, curves, strict=True):
        for column in values.T:
            plots.draw(panel, time, column)
        if 0 < len(names) <= _MOST_LABELS:
            labels = [f' {plots.literal(name)}' for name in names]  # A leading _ would hide one.
            panel.legend(labels, loc='upper left', bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    figure.set_figheight(9)
    plots.save(figure, path)


def _report(robot: Robot, result: Simulation) -> CommandResult:
    assert result.balance
    positions = result.position
    columns = (positions[0], positions[-1], positions.min(axis=0), positions.max(axis=0))
    header = ('position', 'start', 'end', 'lowest', 'highest')
    print_table(header, zip(robot.position_names, *columns, strict=True))
    energy = {
        'change': result.energy[-1, 2] - result.energy[0, 2],
        'work': result.balance.work[-1],
        'dissipated': result.balance.dissipated[-1],
        'residual': np.abs(result.balance.residual).max(),
    }
    print(f'\n{len(result.time)} rows up to t = {result.time[-1]:g} s')
    print('energy (J):', ', '.join(f'{name} {value:.4g}' for name, value in energy.items()))
    error = result.error._asdict() if result.error else {}
    print('estimated error:', ', '.join(f'{name} {value:.2g}' for name, value in error.items()))
    data = {
        'time': result.time[-1],
        'position': dict(zip(robot.position_names, positions[-1], strict=True)),
        'velocity': dict(zip(robot.velocity_names, result.velocity[-1], strict=True)),
        'energy': energy,
        'error': error,
        'problems': [*robot.problems, *result.problems],
    }
    return CommandResult(data, failed=result.diverged)
