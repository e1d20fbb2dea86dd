"""Attach the actuators that a caller names to a model's coordinates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, finite_array, real_array
from robodyn_ros.dynamics.hysteresis import settled_memory
from robodyn_ros.dynamics.manifold import normalized
from robodyn_ros.dynamics.mechanism import Mechanism, pack
from robodyn_ros.errors import ArgumentError
from robodyn_ros.model.joints import Joint
from robodyn_ros.model.model import Model
from robodyn_ros.simulation import actuators as kinds
from robodyn_ros.simulation.actuators import Actuator, Motor, Servo, Setpoint
from robodyn_ros.simulation.plant import ActuatedAxis, ActuatorMode, Ratings, Setup, memory_place

_KINDS = (kinds.Passive, kinds.Locked, kinds.Velocity, kinds.Acceleration, Servo, Motor)


class Actuation:
    """A simulation's actuators, with one channel for each entry of v that they drive.

    Args:
        model: The robot's model.
        actuators: By joint name. None means no actuators.
        gravity_compensation: Whether the gravity torque is added to the given torque.
        energy_balance: Whether the state also holds the work and the losses.

    Attributes:
        model: The given one, with the motors' rotors added to its joints.
        setup: The channels and the two options, which decide the kernels.
        ratings: Each channel's gains, constants and limits.
        motors: The names of the joints that have a `Motor`, in the channels' order.

    Raises:
        ArgumentError: A joint is unknown, or cannot take its actuator.
    """

    def __init__(
        self,
        model: Model,
        actuators: Mapping[str, Actuator] | None,
        gravity_compensation: bool,
        energy_balance: bool,
    ) -> None:
        if actuators is not None and not isinstance(actuators, Mapping):
            raise ArgumentError(f'actuators must be {{joint: actuator}}, not {actuators!r:.60}')
        self.model = model
        self.ratings: list[Ratings] = []
        self.motors: list[str] = []
        self._commands: list[tuple[str, Setpoint]] = []
        channels = []
        for name, actuator in (actuators or {}).items():
            span = model.span(name)
            joint = model.joints[name]
            for index in range(span.v.start, span.v.stop):
                channels.append(ActuatedAxis(_mode(joint, actuator), span.q.start, index))
                self.ratings.append(_ratings(joint, actuator))
                self._commands.append((name, actuator.command))
            if isinstance(actuator, Motor):
                self.motors.append(name)
                rotor = joint.rotor_inertia + actuator.rotor_inertia * actuator.gear_ratio**2
                joints = {**self.model.joints, name: replace(joint, rotor_inertia=rotor)}
                self.model = replace(self.model, joints=joints)
        self.setup = Setup(tuple(channels), bool(gravity_compensation), bool(energy_balance))

    def start(self, q: Array, v: Array, memory: ArrayLike | None = None) -> Array:
        """Build the first state. Prescribed velocities hold already, and no current flows yet.

        Args:
            q: Joint positions, shape (nq,), in rad or m. Quaternions are normalized.
            v: Joint velocities, shape (nv,), in rad/s or m/s.
            memory: Of the gears, shape (memory_size,). None takes them as settled into the motion.

        Returns:
            The state, laid out as plant.py describes.

        Raises:
            ArgumentError: The memory has the wrong length, or a value outside -1 to 1.
        """
        state = np.zeros(self.setup.state_size(self.model.tree))
        state[: len(q) + len(v)] = normalized(self.model.tree, q.tolist() + v.tolist())
        commands = self.samples(np.zeros(1), 0.0)[0, ::3]
        for channel, command in zip(self.setup.channels, commands, strict=True):
            if channel.mode in ('locked', 'velocity'):
                state[len(q) + channel.v_index] = command
        tree = self.model.tree
        if memory is not None:
            state[memory_place(tree)] = finite_array('memory', memory, (tree.memory_size,))
            if (np.abs(state[memory_place(tree)]) > 1.0).any():
                raise ArgumentError('memory must hold values from -1 to 1')
        elif tree.has_gear_terms:
            state[memory_place(tree)] = starting_memory(self.model, state[tree.nq :][: tree.nv])
        return state

    def samples(self, starts: Array, step: float, end: float | None = None) -> Array:
        """Sample every channel's command at the start, the middle and the end of each step.

        Args:
            starts: When the steps start, shape (N,), in s.
            step: Their length, in s.
            end: When the last step ends, in s. If it is given, every other ends exactly where the
                next starts, so that no jump in a command is lost to rounding between them.

        Returns:
            Shape (N, 3 · channels), each command in its own unit.

        Raises:
            ArgumentError: A command's function does not give one finite number.
        """
        if not self._commands:
            return np.empty((len(starts), 0))
        samples = np.empty((len(starts), len(self._commands), 3))
        times = starts[:, None] + step * np.array([0.0, 0.5, 1.0])
        if end is not None:
            times[:, 2] = np.append(starts[1:], end)
        for number, (joint, command) in enumerate(self._commands):
            samples[:, number] = _evaluate(joint, command, times)
        return samples.reshape(len(starts), 3 * len(self._commands))


def starting_memory(model: Model, v: Array) -> Array:
    """Compute the memory of gears that have settled into their motion.

    Args:
        model: A robot with gear terms.
        v: Velocities in rad/s or m/s, shape (..., nv).

    Returns:
        Shape (..., memory_size).
    """
    memory = settled_memory(Mechanism.unpack(model.tree, pack(model)), list(v.T))
    return np.stack(np.broadcast_arrays(*memory), axis=-1)


def _evaluate(joint: str, command: Setpoint, times: Array) -> Array | float:
    if not callable(command):
        return command
    name = f'the command of joint {joint!r}'
    values = real_array(name, [command(time) for time in times.ravel().tolist()])
    if values.size != times.size:
        raise ArgumentError(f'{name} must give one number for each time')
    if not np.isfinite(values).all():
        time = times.flat[np.argmin(np.isfinite(values))]
        raise ArgumentError(f'{name} is not finite at t = {time:.6g} s')
    return values.reshape(times.shape)


def _mode(joint: Joint, actuator: Actuator) -> ActuatorMode:
    if type(actuator) not in _KINDS:
        valid = ', '.join(f'{kind.__name__}(…)' for kind in _KINDS)
        raise ArgumentError(f'joint {joint.name!r}: {actuator!r:.60} is none of {valid}')
    mode = cast(ActuatorMode, type(actuator).__name__.lower())
    if joint.is_compound and mode not in ('passive', 'locked'):
        raise ArgumentError(
            f'joint {joint.name!r} has several coordinates: it takes torques, Passive or Locked'
        )
    return 'inductive motor' if isinstance(actuator, Motor) and actuator.inductance else mode


def _ratings(joint: Joint, actuator: Actuator) -> Ratings:
    if isinstance(actuator, Servo):
        limit = actuator.effort_limit or joint.limits.effort
        return Ratings(float(actuator.kp), float(actuator.kd), float(limit))
    if not isinstance(actuator, Motor):
        return Ratings()
    back_emf = actuator.back_emf_constant
    back_emf = actuator.torque_constant if back_emf is None else back_emf
    return Ratings(
        torque_constant=float(actuator.gear_ratio * actuator.torque_constant),
        back_emf_constant=float(actuator.gear_ratio * back_emf),
        resistance=float(actuator.resistance),
        inductance=float(actuator.inductance),
        voltage_limit=float(actuator.voltage_limit),
        current_limit=float(actuator.current_limit),
    )
