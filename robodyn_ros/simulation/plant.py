"""The plant: the differential equations of a mechanism with its actuators, over any scalar type.

The state is q, then v, then the gears' memory if they have one, then a current for each motor with
inductance. For an energy balance it ends with the work done by the actuators and the energy taken
by friction. Units are those of a turning joint. On a sliding one, read m for rad and N for N·m.

The implicit method evaluates stiff terms a time h ahead, at the velocity v + h a and the position
q + h (v + h a). That is linear in a, so it needs no iteration: a damper d acts like h d more
inertia, and a spring k like h k more damping and h² k more inertia. RK4 has h = 0.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

from robodyn_ros.dynamics.forward import hybrid_dynamics
from robodyn_ros.dynamics.friction import (
    drive_states,
    drive_torques,
    equivalent_damping,
    memory_stiffness,
)
from robodyn_ros.dynamics.hysteresis import memory_change, moved_memory
from robodyn_ros.dynamics.manifold import normalized, position_rates
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import gravity_torque
from robodyn_ros.dynamics.scalars import Scalar, Scalars, clip, maximum
from robodyn_ros.model.tree import Tree
from robodyn_ros.simulation.integrators import add_scaled, implicit_step, rk4_step

ActuatorMode = Literal[
    'passive', 'locked', 'velocity', 'acceleration', 'servo', 'motor', 'inductive motor'
]
PRESCRIBED = ('locked', 'velocity', 'acceleration')
"""The modes in which the motion is given, and the torque follows from it."""


class ActuatedAxis(NamedTuple):
    """One entry of v that an actuator drives: a channel of the simulation.

    Attributes:
        mode: What kind of actuator it is.
        q_index: Where its joint starts in q.
        v_index: Its place in v.
    """

    mode: ActuatorMode
    q_index: int
    v_index: int


class Ratings(NamedTuple):
    """An actuator's numbers, as seen at the joint. Changing them needs no new kernel.

    Attributes:
        kp: A servo's proportional gain, in N·m/rad.
        kd: A servo's derivative gain, in N·m·s/rad.
        effort_limit: A servo's largest torque, in N·m.
        torque_constant: A motor's, times its gear ratio, in N·m/A.
        back_emf_constant: A motor's, times its gear ratio, in V·s/rad.
        resistance: Of a motor's winding, in Ω.
        inductance: Of a motor's winding, in H.
        voltage_limit: A motor's largest voltage, in V.
        current_limit: A motor's largest current, in A.
    """

    kp: Scalar = 0.0
    kd: Scalar = 0.0
    effort_limit: Scalar = 0.0
    torque_constant: Scalar = 0.0
    back_emf_constant: Scalar = 0.0
    resistance: Scalar = 1.0
    inductance: Scalar = 0.0
    voltage_limit: Scalar = 0.0
    current_limit: Scalar = 0.0


class Setup(NamedTuple):
    """What decides a simulation's kernels, besides the tree.

    Attributes:
        channels: The entries of v that have an actuator.
        gravity_compensation: Whether the gravity torque is added to the given torque.
        energy_balance: Whether the state ends with the work and the losses.
        implicit: Whether steps are taken by the implicit method, in place of RK4.
    """

    channels: tuple[ActuatedAxis, ...] = ()
    gravity_compensation: bool = False
    energy_balance: bool = False
    implicit: bool = False

    def current_indices(self, tree: Tree) -> dict[int, int]:
        """Find where the state holds the currents of the motors with inductance.

        Args:
            tree: Gives the lengths of q, v and the memory, which come first in the state.

        Returns:
            Each current's index in the state, by channel number.
        """
        inductive = [n for n, axis in enumerate(self.channels) if axis.mode == 'inductive motor']
        first = memory_place(tree).stop
        return {number: index for index, number in enumerate(inductive, first)}

    def state_size(self, tree: Tree) -> int:
        """Count the entries of the state.

        Args:
            tree: Gives the lengths of q, v and the memory.

        Returns:
            Those three, plus one for each motor with inductance, plus two for an energy balance.
        """
        energies = 2 if self.energy_balance else 0
        return tree.nq + tree.nv + tree.memory_size + len(self.current_indices(tree)) + energies


def memory_place(tree: Tree) -> slice:
    """Return where the state holds the gears' memory. It is empty without gear terms."""
    return slice(tree.nq + tree.nv, tree.nq + tree.nv + tree.memory_size)


class Response(NamedTuple):
    """What the plant does in one state.

    Attributes:
        rates: The time derivative of each entry of the state.
        torques: What drives each entry of v, in N·m.
        currents: One for each motor, in A.
    """

    rates: list[Scalar]
    torques: list[Scalar]
    currents: list[Scalar]


def respond(
    mechanism: Mechanism,
    setup: Setup,
    ratings: Sequence[Ratings],
    state: Scalars,
    tau: Scalars,
    commands: Scalars,
    h: Scalar,
) -> Response:
    """Evaluate the plant's differential equations.

    Args:
        mechanism: The robot.
        setup: Its actuators and options.
        ratings: One for each channel.
        state: Laid out as this module describes.
        tau: The given torques, length nv, in N·m.
        commands: One for each channel: a servo's target in rad, a motor's voltage in V, or the
            acceleration in rad/s² of a joint whose motion is prescribed.
        h: The implicit method's look-ahead, in s. It is ignored unless `setup.implicit`.

    Returns:
        The state's rates, and the torques and currents that go with them.
    """
    tree = mechanism.tree
    q = state[: tree.nq]
    v = state[tree.nq : tree.nq + tree.nv]
    h = h if setup.implicit else 0.0
    if memory := state[memory_place(tree)]:
        ahead = [h * speed for speed in v]
        mechanism = replace(mechanism, memory=moved_memory(mechanism, memory, ahead))
    gravity = gravity_torque(mechanism, q) if setup.gravity_compensation else [0.0] * tree.nv
    torques = [x + y for x, y in zip(tau, gravity, strict=True)]
    windings = {number: state[index] for number, index in setup.current_indices(tree).items()}
    prescribed = {}
    currents = []
    added_inertia = [0.0] * tree.nv  # What the actuators' damping amounts to, over h.
    for number, (mode, q_index, index) in enumerate(setup.channels):
        rating = ratings[number]
        if mode in PRESCRIBED:
            prescribed[index] = commands[number]
        elif mode == 'passive':
            torques[index] = 0.0
        elif mode == 'servo':
            kd = rating.kd + h * rating.kp
            feedback = rating.kp * (commands[number] - q[q_index]) - kd * v[index]
            torques[index] = clip(torques[index] + feedback, rating.effort_limit)
            added_inertia[index] = h * kd
        else:
            current, droop = _current(rating, commands[number], v[index], windings.get(number), h)
            currents.append(current)
            torques[index] = rating.torque_constant * current
            added_inertia[index] = h * rating.torque_constant * droop

    lossy = _with_implicit_friction(mechanism, q, v, h) if setup.implicit else mechanism
    loaded = _with_implicit_springs(lossy, added_inertia, h) if setup.implicit else mechanism
    a, torques = hybrid_dynamics(loaded, q, v, torques, prescribed)

    v_ahead = add_scaled(v, a, h)
    rates = [*position_rates(tree, q, v_ahead), *a]
    if memory:
        rates += memory_change(mechanism, v_ahead)
    for number, current in windings.items():
        rating = ratings[number]
        voltage = _net_voltage(rating, commands[number], v_ahead[setup.channels[number].v_index])
        voltage -= rating.resistance * clip(current, rating.current_limit)
        rates.append(voltage / (rating.inductance + h * rating.resistance))
    if setup.energy_balance:
        applied = [x - m * dv for x, m, dv in zip(torques, added_inertia, a, strict=True)]
        stored = drive_torques(mechanism.with_scaled_drives(damping=0.0, friction=0.0), q, v, a)
        lost = add_scaled(drive_torques(lossy, q, v, a), stored, -1.0)
        v_mean = add_scaled(v, a, 0.5 * h)
        rates += [sum(map(operator.mul, torque, v_mean), 0.0) for torque in (applied, lost)]
    return Response(rates, torques, currents)


def _net_voltage(rating: Ratings, voltage: Scalar, speed: Scalar) -> Scalar:
    """The supply's voltage within its limit, less the back EMF."""
    return clip(voltage, rating.voltage_limit) - rating.back_emf_constant * speed


def _current(
    rating: Ratings, voltage: Scalar, speed: Scalar, present: Scalar | None, h: Scalar
) -> tuple[Scalar, Scalar]:
    """A motor's current h ahead, and its droop: how far it drops for each unit of speed.

    `present` is the current now, or None for a motor without inductance.
    """
    remaining = 0.0
    admittance = 1.0 / rating.resistance
    if present is not None:
        admittance = h * (1.0 / (rating.inductance + h * rating.resistance))
        remaining = present * (1.0 - admittance * rating.resistance)
    current = remaining + admittance * _net_voltage(rating, voltage, speed)
    return clip(current, rating.current_limit), admittance * rating.back_emf_constant


def _with_implicit_friction(mechanism: Mechanism, q: Scalars, v: Scalars, h: Scalar) -> Mechanism:
    """Friction counts as the damping that gives its present torque: it never reverses a joint.

    A gear's memory counts as a spring.
    """
    drives = {}
    states = iter(drive_states(mechanism, q, v, [0.0] * len(v)))
    for body in mechanism.tree.bodies:
        drive = mechanism.drives[body.index]
        damping = 0.0
        for state in islice(states, len(body.drives)):
            elastic = h * memory_stiffness(drive, state.load)
            damping = maximum(equivalent_damping(drive, state.speed) + elastic, damping)
        drives[body.index] = replace(drive, rotor_inertia=drive.rotor_inertia + h * damping)
    return replace(mechanism, drives=drives)


def _with_implicit_springs(mechanism: Mechanism, added_inertia: Scalars, h: Scalar) -> Mechanism:
    """Add what the springs amount to over h, and the actuators' inertia for each entry of v."""
    drives = {}
    unplaced = dict(enumerate(added_inertia))  # Mimic joints share an entry, which counts once.
    for body in mechanism.tree.bodies:
        drive = mechanism.drives[body.index]
        added = sum((unplaced.pop(index, 0.0) for index, ratio in body.ratios if ratio == 1.0), 0.0)
        damping = drive.damping + h * drive.stiffness
        inertia = drive.rotor_inertia + h * h * drive.stiffness + added
        drives[body.index] = replace(drive, damping=damping, rotor_inertia=inertia)
    return replace(mechanism, drives=drives)


def take_step(
    tree: Tree,
    setup: Setup,
    ratings: Sequence[Ratings],
    rates: Callable[[float, Scalars, Scalars, Scalar], Scalars],
    state: Scalars,
    samples: Scalars,
    step: Scalar,
) -> list[Scalar]:
    """Advance the plant by one step of the method that `setup` names.

    Args:
        tree: The robot's tree.
        setup: Its actuators and options.
        ratings: One for each channel.
        rates: Gives `respond`'s rates, from the fraction of the step that has passed, a state,
            the commands and the look-ahead h.
        state: At the step's start.
        samples: Each channel's command at the step's start, middle and end.
        step: In s.

    Returns:
        The state at the step's end, with unit quaternions, and memory and currents within limits.
    """

    def derivative(fraction: float, at: Scalars, h: Scalar) -> Scalars:
        return rates(fraction, at, commands_at(setup, samples, fraction, step), h)

    integrator = implicit_step if setup.implicit else rk4_step
    reached = normalized(tree, integrator(derivative, state, step))
    if tree.has_gear_terms:
        place = memory_place(tree)
        reached[place] = [clip(z, 1.0) for z in reached[place]]
    for number, index in setup.current_indices(tree).items():
        reached[index] = clip(reached[index], ratings[number].current_limit)
    return reached


def commands_at(setup: Setup, samples: Scalars, s: float, step: Scalar) -> list[Scalar]:
    """Interpolate the commands within a step by a parabola, which keeps the step fourth-order.

    Args:
        setup: Names the channels.
        samples: Each channel's command at the step's start, middle and end.
        s: The fraction of the step that has passed, from 0 to 1.
        step: In s.

    Returns:
        The commands that `respond` takes. For a prescribed velocity, that is the parabola's slope.
    """
    commands = []
    for number, channel in enumerate(setup.channels):
        start, middle, end = samples[3 * number : 3 * number + 3]
        bend = 2.0 * ((start - middle) + (end - middle))
        if channel.mode == 'velocity':
            commands.append((end - start + bend * (2.0 * s - 1.0)) * (1.0 / step))
        else:
            commands.append(start + (end - start) * s + bend * (s * (s - 1.0)))
    return commands
