"""Attach the actuators that a caller names to a model's coordinates."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from robodyn_ros._util.arrays import Array, real_array
from robodyn_ros.dynamics.scalars import Scalars
from robodyn_ros.errors import ArgumentError
from robodyn_ros.model.joints import Joint
from robodyn_ros.model.model import Model
from robodyn_ros.simulation.actuators import (
    Acceleration,
    Actuator,
    Command,
    Locked,
    Motor,
    Passive,
    Servo,
    Velocity,
)
from robodyn_ros.simulation.plant import Channel, Mode, Ratings, Setup

_MODES: dict[type[Actuator], Mode] = {
    Passive: 'passive',
    Locked: 'locked',
    Velocity: 'velocity',
    Acceleration: 'acceleration',
    Servo: 'servo',
    Motor: 'motor',
}


class Actuation:
    """`model` is the given one, with the motors' rotors added to its joints."""

    def __init__(
        self,
        model: Model,
        actuators: Mapping[str, Actuator],
        gravity_compensation: bool,
        energy_balance: bool,
    ) -> None:
        if not isinstance(actuators, Mapping):
            raise ArgumentError(f'actuators must be {{joint: actuator}}, not {actuators!r:.60}')
        self.model = model
        self.ratings: list[Ratings] = []
        self.motors: list[str] = []
        self._commands: list[tuple[str, Command]] = []
        channels = []
        for name, actuator in actuators.items():
            span, joint = model.span(name), model.joints[name]
            mode = _mode(joint, actuator)
            for index in range(span.v.start, span.v.stop):
                channels.append(Channel(mode, span.q.start, index))
                self.ratings.append(_ratings(joint, actuator))
                self._commands.append((name, actuator.command))
            if isinstance(actuator, Motor):
                self.motors.append(name)
                rotor = joint.rotor_inertia + actuator.rotor_inertia * actuator.gear_ratio**2
                joints = {**self.model.joints, name: replace(joint, rotor_inertia=rotor)}
                self.model = replace(self.model, joints=joints)
        self.setup = Setup(tuple(channels), bool(gravity_compensation), bool(energy_balance))

    def start(self, q: Scalars, v: Scalars) -> Array:
        """The first state: prescribed velocities hold already, and no current flows yet."""
        state = np.zeros(self.setup.state_size(self.model.tree))
        state[: len(q) + len(v)] = [*q, *v]
        commands = self.samples(np.zeros(1), 0.0)[0, ::3]
        for channel, command in zip(self.setup.channels, commands, strict=True):
            if channel.mode in ('locked', 'velocity'):
                state[len(q) + channel.coordinate] = command
        return state

    def samples(self, starts: Array, step: float, end: float | None = None) -> Array:
        """A row for each step: every channel's command at its start, its middle and its end.

        With `end`, each step ends just where the next starts, so no jump is lost between them.
        """
        samples = np.empty((len(starts), len(self._commands), 3))
        times = starts[:, None] + step * np.array([0.0, 0.5, 1.0])
        if end is not None:
            times[:, 2] = np.append(starts[1:], end)
        for number, (joint, command) in enumerate(self._commands):
            samples[:, number] = _evaluate(joint, command, times)
        return samples.reshape(len(starts), 3 * len(self._commands))


def _evaluate(joint: str, command: Command, times: Array) -> Array | float:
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


def _mode(joint: Joint, actuator: Actuator) -> Mode:
    if type(actuator) not in _MODES:
        kinds = ', '.join(f'{kind.__name__}(…)' for kind in _MODES)
        raise ArgumentError(f'joint {joint.name!r}: {actuator!r:.60} is none of {kinds}')
    if joint.is_compound and not isinstance(actuator, Passive | Locked):
        raise ArgumentError(
            f'joint {joint.name!r} has several coordinates: it takes torques, Passive or Locked'
        )
    if isinstance(actuator, Motor) and actuator.inductance:
        return 'inductive motor'
    return _MODES[type(actuator)]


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
