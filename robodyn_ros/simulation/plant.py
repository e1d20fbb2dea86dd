"""The equations that a simulation integrates: a mechanism with its actuators.

The state is q, v, a current for each motor with inductance and, for an energy balance, the work
done by the actuators and the energy lost in the drives.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from robodyn_ros.dynamics.forward import hybrid_dynamics
from robodyn_ros.dynamics.friction import drive_torques, equivalent_damping
from robodyn_ros.dynamics.kinematics import combine
from robodyn_ros.dynamics.manifold import normalized, position_rates
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import gravity_torque
from robodyn_ros.dynamics.scalars import Scalar, Scalars, clip, maximum
from robodyn_ros.model.tree import Tree
from robodyn_ros.simulation.integrators import implicit_step, rk4_step

Mode = Literal['passive', 'locked', 'velocity', 'acceleration', 'servo', 'motor', 'inductive motor']
PRESCRIBED = ('locked', 'velocity', 'acceleration')


class Channel(NamedTuple):
    """One actuator, with its joint's place in q and in v."""

    mode: Mode
    position: int
    coordinate: int


class Ratings(NamedTuple):
    """An actuator's run-time values. A motor's constants include its gearing."""

    kp: Scalar = 0.0
    kd: Scalar = 0.0
    effort_limit: Scalar = 0.0
    torque_constant: Scalar = 0.0
    back_emf_constant: Scalar = 0.0
    resistance: Scalar = 1.0
    inductance: Scalar = 0.0
    voltage_limit: Scalar = 0.0
    current_limit: Scalar = 0.0


@dataclass(frozen=True)
class Setup:
    """What decides a simulation's kernels, besides the tree."""

    channels: tuple[Channel, ...] = ()
    gravity_compensation: bool = False
    energy_balance: bool = False
    implicit: bool = False

    def current_places(self, tree: Tree) -> dict[int, int]:
        """By channel number, where the state holds a current."""
        numbers = [
            n for n, channel in enumerate(self.channels) if channel.mode == 'inductive motor'
        ]
        return {number: place for place, number in enumerate(numbers, tree.nq + tree.nv)}

    def state_size(self, tree: Tree) -> int:
        return tree.nq + tree.nv + len(self.current_places(tree)) + 2 * self.energy_balance


class Response(NamedTuple):
    rates: list[Scalar]
    torques: list[Scalar]
    """What the actuators apply, for each entry of v."""
    currents: list[Scalar]
    """One for each motor."""


def respond(
    mechanism: Mechanism,
    setup: Setup,
    ratings: Sequence[Ratings],
    state: Scalars,
    tau: Scalars,
    commands: Scalars,
    lag: Scalar,
) -> Response:
    """The state's rates. The command of a joint whose motion is prescribed is its acceleration.

    With a lag h, a damping d acts on v + h a, which is as if the joint had h d more inertia.
    """
    tree = mechanism.tree
    q, v = state[: tree.nq], state[tree.nq : tree.nq + tree.nv]
    lag = lag if setup.implicit else 0.0
    held = gravity_torque(mechanism, q) if setup.gravity_compensation else [0.0] * tree.nv
    torques = [x + y for x, y in zip(tau, held, strict=True)]
    places, given, yielding, currents = setup.current_places(tree), {}, [0.0] * tree.nv, {}
    for number, (mode, position, index) in enumerate(setup.channels):
        rating, command = ratings[number], commands[number]
        if mode in PRESCRIBED:
            given[index] = command
        elif mode == 'passive':
            torques[index] = 0.0
        elif mode == 'servo':
            kd = rating.kd + lag * rating.kp
            feedback = rating.kp * (command - q[position]) - kd * v[index]
            torques[index] = clip(torques[index] + feedback, rating.effort_limit)
            yielding[index] = lag * kd
        else:
            flowing = state[places[number]] if number in places else None
            currents[number], droop = _current(rating, command, v[index], flowing, lag)
            torques[index] = rating.torque_constant * currents[number]
            yielding[index] = lag * rating.torque_constant * droop

    lossy = _with_lagging_losses(mechanism, v, lag) if setup.implicit else mechanism
    loaded = _with_lagging_springs(lossy, yielding, lag) if setup.implicit else mechanism
    a, torques = hybrid_dynamics(loaded, q, v, torques, given)

    rates = [*position_rates(tree, q, [x + lag * dx for x, dx in zip(v, a, strict=True)]), *a]
    for number, place in places.items():
        rating, index = ratings[number], setup.channels[number].coordinate
        drop = _winding_voltage(rating, commands[number], v[index] + lag * a[index])
        drop -= rating.resistance * clip(state[place], rating.current_limit)
        rates.append(drop / (rating.inductance + lag * rating.resistance))
    if setup.energy_balance:
        applied = [x - give * dx for x, give, dx in zip(torques, yielding, a, strict=True)]
        rates += _powers(mechanism, lossy, applied, q, v, a, lag)
    return Response(rates, torques, list(currents.values()))


def _winding_voltage(rating: Ratings, voltage: Scalar, speed: Scalar) -> Scalar:
    return clip(voltage, rating.voltage_limit) - rating.back_emf_constant * speed


def _current(
    rating: Ratings, voltage: Scalar, speed: Scalar, flowing: Scalar | None, lag: Scalar
) -> tuple[Scalar, Scalar]:
    """A motor's current after the lag, and by how much it drops for each unit of speed."""
    kept, admittance = 0.0, 1.0 / rating.resistance
    if flowing is not None:
        admittance = lag * (1.0 / (rating.inductance + lag * rating.resistance))
        kept = flowing * (1.0 - admittance * rating.resistance)
    current = kept + admittance * _winding_voltage(rating, voltage, speed)
    return clip(current, rating.current_limit), admittance * rating.back_emf_constant


def _with_lagging_losses(mechanism: Mechanism, v: Scalars, lag: Scalar) -> Mechanism:
    """Friction counts as the damping that gives its present torque: it never reverses a joint."""
    drives = {}
    for body in mechanism.tree.bodies:
        drive = mechanism.drives[body.index]
        damping = 0.0
        for ratios in body.drives:
            damping = maximum(equivalent_damping(drive, combine(ratios, v)), damping)
        drives[body.index] = replace(drive, rotor_inertia=drive.rotor_inertia + lag * damping)
    return replace(mechanism, drives=drives)


def _with_lagging_springs(mechanism: Mechanism, yielding: Scalars, lag: Scalar) -> Mechanism:
    """A spring that acts on q + h (v + h a) is also a damper and an inertia."""
    drives = {}
    remaining = dict(enumerate(yielding))
    for body in mechanism.tree.bodies:
        drive = mechanism.drives[body.index]
        added = sum(
            (remaining.pop(index, 0.0) for index, ratio in body.ratios if ratio == 1.0), 0.0
        )
        drives[body.index] = replace(
            drive,
            damping=drive.damping + lag * drive.stiffness,
            rotor_inertia=drive.rotor_inertia + lag * lag * drive.stiffness + added,
        )
    return replace(mechanism, drives=drives)


def _powers(
    mechanism: Mechanism,
    lossy: Mechanism,
    applied: Scalars,
    q: Scalars,
    v: Scalars,
    a: Scalars,
    lag: Scalar,
) -> list[Scalar]:
    """What the actuators put in, and what damping and friction take out."""
    drives = {}
    for index, drive in lossy.drives.items():
        lagging = drive.rotor_inertia - mechanism.drives[index].rotor_inertia
        drives[index] = replace(drive.scaled(spring=0.0), rotor_inertia=lagging)
    lost = drive_torques(replace(mechanism, drives=drives), q, v, a)
    mean = [x + 0.5 * lag * dx for x, dx in zip(v, a, strict=True)]
    return [sum((x * y for x, y in zip(tau, mean, strict=True)), 0.0) for tau in (applied, lost)]


def take_step(
    tree: Tree,
    setup: Setup,
    ratings: Sequence[Ratings],
    rates: Callable[[float, Scalars, Scalars, Scalar], Scalars],
    state: Scalars,
    samples: Scalars,
    step: Scalar,
) -> list[Scalar]:
    """Advance by one step, given rates(fraction of the step, state, commands, lag).

    `samples` holds each channel's command at the step's start, middle and end.
    """

    def slope(fraction: float, at: Scalars, lag: Scalar) -> Scalars:
        return rates(fraction, at, commands_at(setup, samples, fraction, step), lag)

    reached = normalized(tree, (implicit_step if setup.implicit else rk4_step)(slope, state, step))
    for number, place in setup.current_places(tree).items():
        reached[place] = clip(reached[place], ratings[number].current_limit)
    return reached


def commands_at(setup: Setup, samples: Scalars, s: float, step: Scalar) -> list[Scalar]:
    """From the parabola through the samples, which keeps a step fourth-order."""
    commands = []
    for number, channel in enumerate(setup.channels):
        start, middle, end = samples[3 * number : 3 * number + 3]
        bend = 2.0 * ((start - middle) + (end - middle))
        if channel.mode == 'velocity':
            commands.append((end - start + bend * (2.0 * s - 1.0)) * (1.0 / step))
        else:
            commands.append(start + (end - start) * s + bend * (s * (s - 1.0)))
    return commands
