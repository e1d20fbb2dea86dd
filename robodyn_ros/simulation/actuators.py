"""What may drive a joint in a simulation, in place of the plain torque."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TypeAlias

from robodyn_ros._util.arrays import finite_number
from robodyn_ros.errors import ArgumentError

Command: TypeAlias = float | Callable[[float], float]
"""A number, or a function of time."""

_COMMANDS = ('position', 'velocity', 'acceleration', 'voltage')
_POSITIVE = ('resistance', 'effort_limit', 'voltage_limit', 'current_limit')
_NOT_NEGATIVE = ('kp', 'kd', 'inductance', 'rotor_inertia')


@dataclass(frozen=True)
class Actuator:
    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            value, label = getattr(self, name), f'{type(self).__name__}.{name}'
            is_unlimited = (
                name.endswith('_limit') and isinstance(value, float) and value == math.inf
            )
            is_default = value is None and name in ('effort_limit', 'back_emf_constant')
            if is_unlimited or is_default or (name in _COMMANDS and callable(value)):
                continue
            number = finite_number(label, value)
            if name in _POSITIVE and number <= 0.0:
                raise ArgumentError(f'{label} is {number:g}: it must be positive')
            if name in _NOT_NEGATIVE and number < 0.0:
                raise ArgumentError(f'{label} is {number:g}: it must not be negative')

    @property
    def command(self) -> Command:
        return next((getattr(self, name) for name in _COMMANDS if hasattr(self, name)), 0.0)


@dataclass(frozen=True)
class Passive(Actuator):
    """No torque reaches the joint. Its damping, friction and spring still act."""


@dataclass(frozen=True)
class Locked(Actuator):
    """The joint stays where it starts, whatever torque that takes."""


@dataclass(frozen=True)
class Velocity(Actuator):
    """The joint has this velocity from the start, whatever torque that takes."""

    velocity: Command


@dataclass(frozen=True)
class Acceleration(Actuator):
    """The joint has this acceleration, whatever torque that takes."""

    acceleration: Command


@dataclass(frozen=True)
class Servo(Actuator):
    """kp (position - q) - kd v on top of the joint's torque, with the sum clipped.

    `effort_limit` is the description's unless it is given.
    """

    position: Command
    kp: float
    kd: float = 0.0
    effort_limit: float | None = None


@dataclass(frozen=True)
class Motor(Actuator):
    """A DC motor that turns `gear_ratio` times as fast as its joint. Values are the motor's own.

    inductance · di/dt = voltage - resistance · i - back_emf_constant · gear_ratio · v, and the
    joint gets gear_ratio · torque_constant · i. In SI units the two constants are equal, which
    is the default. The voltage and the current are clipped to their limits.
    """

    voltage: Command
    torque_constant: float
    resistance: float
    inductance: float = 0.0
    gear_ratio: float = 1.0
    rotor_inertia: float = 0.0
    back_emf_constant: float | None = None
    voltage_limit: float = math.inf
    current_limit: float = math.inf
