"""What may drive a joint in a simulation, in place of the plain torque.

Units are given for a revolute joint. For a prismatic one, read m for rad and N for N·m.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from robodyn_ros._util.arrays import finite_number
from robodyn_ros.errors import ArgumentError

Setpoint = float | Callable[[float], float]
"""A number, or a function of the time in seconds since the simulation's start."""

_COMMANDS = ('position', 'velocity', 'acceleration', 'voltage')
_LIMITS = ('effort_limit', 'voltage_limit', 'current_limit')


@dataclass(frozen=True)
class Actuator:
    """The base of all actuators, which checks their fields.

    Raises:
        ArgumentError: A field is not a finite number, or has the wrong sign. A limit may be
            infinite, and a command may be a function.
    """

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_unlimited = name in _LIMITS and isinstance(value, float) and value == math.inf
            is_default = value is None and name in ('effort_limit', 'back_emf_constant')
            if is_unlimited or is_default or (name in _COMMANDS and callable(value)):
                continue
            label = f'{type(self).__name__}.{name}'
            number = finite_number(label, value)
            if name in ('resistance', *_LIMITS) and number <= 0.0:
                raise ArgumentError(f'{label} is {number:g}: it must be positive')
            if name in ('kp', 'kd', 'inductance', 'rotor_inertia') and number < 0.0:
                raise ArgumentError(f'{label} is {number:g}: it must not be negative')

    @property
    def command(self) -> Setpoint:
        """The position, velocity, acceleration or voltage that is asked for; zero if none is."""
        return next((getattr(self, name) for name in _COMMANDS if hasattr(self, name)), 0.0)


@dataclass(frozen=True)
class Passive(Actuator):
    """No torque reaches the joint. Its damping, friction and spring still act."""


@dataclass(frozen=True)
class Locked(Actuator):
    """The joint stays where it starts, whatever torque that takes."""


@dataclass(frozen=True)
class Velocity(Actuator):
    """The joint has a prescribed velocity, whatever torque that takes.

    Attributes:
        velocity: In rad/s: a number, or a function of time. It replaces the starting velocity.
    """

    velocity: Setpoint


@dataclass(frozen=True)
class Acceleration(Actuator):
    """The joint has a prescribed acceleration, whatever torque that takes.

    Attributes:
        acceleration: In rad/s²: a number, or a function of time.
    """

    acceleration: Setpoint


@dataclass(frozen=True)
class Servo(Actuator):
    """A PD position controller, on top of the torque that the joint is given.

        tau = clip(torque + kp (position − q) − kd v, ±effort_limit)

    Attributes:
        position: The target, in rad: a number, or a function of time.
        kp: The proportional gain, in N·m/rad. Not negative.
        kd: The derivative gain, in N·m·s/rad. Not negative.
        effort_limit: In N·m; positive, or infinite. None takes the description's limit.
    """

    position: Setpoint
    kp: float
    kd: float = 0.0
    effort_limit: float | None = None


@dataclass(frozen=True)
class Motor(Actuator):
    """A geared DC motor, in place of the joint's torque. Values are at the motor's shaft.

        inductance · di/dt = voltage − resistance · i − back_emf_constant · gear_ratio · v
        tau = gear_ratio · torque_constant · i

    Attributes:
        voltage: In V: a number, or a function of time.
        torque_constant: In N·m/A.
        resistance: Of the winding, in Ω. Positive.
        inductance: Of the winding, in H. With zero, the current follows the voltage at once.
            Otherwise it starts at zero.
        gear_ratio: The motor's speed over the joint's.
        rotor_inertia: In kg·m². The joint's own rotor inertia grows by gear_ratio² times this.
        back_emf_constant: In V·s/rad. None takes `torque_constant`, its equal in SI units.
        voltage_limit: The voltage is clipped to ± this, in V.
        current_limit: The current is clipped to ± this, in A.
    """

    voltage: Setpoint
    torque_constant: float
    resistance: float
    inductance: float = 0.0
    gear_ratio: float = 1.0
    rotor_inertia: float = 0.0
    back_emf_constant: float | None = None
    voltage_limit: float = math.inf
    current_limit: float = math.inf
