"""The one declaration of a drive: the motor, gear and sensors between a command and a link.

The calibration file's keys, the kernels' run-time values, the regressor's columns, the torque
terms and what `identify` fits and reports all come from the fields of `Drive`. The law that turns
them into a torque is `dynamics.friction.friction_torque`.
"""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, TypeVar

_Self = TypeVar('_Self', bound='Drive')
DRIVE_TERMS = ('inertia', 'damping', 'friction', 'spring')
"""The parts of the joint torque that a drive adds to."""


class DriveField(NamedTuple):
    """What the rest of the package needs to know about one field of `Drive`.

    Attributes:
        unit: On a turning joint. On a sliding one, read m for rad and N for N·m.
        description: What the value means.
        bound: The values that a calibration file may give it.
        term: The one of `DRIVE_TERMS` that it shapes, or None if it describes a sensor.
        linear: Whether it is a coefficient: the torque is linear in it, and zero switches its
            part of the torque off.
        of_gear: Whether it is one of the gear terms. A robot that has none gets kernels without
            them, and a calibration file needs format 2 to hold one.
    """

    unit: str
    description: str
    bound: Literal['any', 'not negative', 'not zero', 'positive'] = 'any'
    term: str | None = None
    linear: bool = False
    of_gear: bool = False


def _declare(default: float, unit: str, description: str, **traits: Any) -> Any:
    return field(default=default, metadata={'drive': DriveField(unit, description, **traits)})


def _coefficient(unit: str, description: str, term: str, **traits: Any) -> Any:
    return _declare(0.0, unit, description, bound='not negative', term=term, linear=True, **traits)


def _gear_shape(default: float, unit: str, description: str, term: str) -> Any:
    return _declare(default, unit, description, bound='positive', term=term, of_gear=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class Drive:
    """The values of one joint's drive, as the joint sees them: with the gear ratio included.

    In a model they are floats. A kernel's trace fills them with symbols, and identification with
    arrays that have an entry for each joint. `DRIVE_FIELDS` gives each one's unit and meaning.
    """

    rotor_inertia: float = _coefficient('kg·m²', 'inertia of the rotor', 'inertia')
    damping: float = _coefficient('N·m·s/rad', 'viscous friction', 'damping')
    friction: float = _coefficient('N·m', 'Coulomb friction', 'friction')
    friction_speed: float = _declare(
        0.01, 'rad/s', 'speed over which friction reverses', bound='positive', term='friction'
    )
    damping_exponent: float = _gear_shape(1.0, '1', 'power of the speed in damping', 'damping')
    presliding: float = _coefficient(
        'N·m', 'friction with a short memory', 'friction', of_gear=True
    )
    presliding_travel: float = _gear_shape(2e-4, 'rad', 'travel that builds it up', 'friction')
    hysteresis: float = _coefficient('N·m', 'friction with a long memory', 'friction', of_gear=True)
    hysteresis_travel: float = _gear_shape(5e-3, 'rad', 'travel that builds it up', 'friction')
    load_friction: float = _coefficient('1', 'friction per gravity load', 'friction', of_gear=True)
    stiffness: float = _coefficient('N·m/rad', 'stiffness of a spring on the joint', 'spring')
    rest_position: float = _declare(0.0, 'rad', 'where the spring is relaxed', term='spring')
    position_offset: float = _declare(0.0, 'rad', 'true position less the reported one')
    scale: float = _declare(1.0, 'effort/(N·m)', 'reported effort per torque', bound='not zero')
    offset: float = _declare(0.0, 'effort', 'reported effort at zero torque')
    effort_cutoff: float = _declare(
        0.0, 'Hz', "the driver's low-pass on effort; zero for none", bound='not negative'
    )

    @property
    def has_gear_terms(self) -> bool:
        """Whether any of the gear terms changes its torque. The values must be floats."""
        is_curved = self.damping != 0.0 and self.damping_exponent != 1.0
        return is_curved or any(getattr(self, name) for name in GEAR_COEFFICIENTS)

    def scaled(self: _Self, **factors: float) -> _Self:
        """Return a copy in which some terms of the torque are multiplied by a factor.

        Args:
            **factors: A plain number for any of `DRIVE_TERMS`. Zero switches that term off.
        """
        products = {
            name: getattr(self, name) * factor
            for term, factor in factors.items()
            for name in coefficients_of(term)
        }
        return replace(self, **products)


DRIVE_FIELDS: dict[str, DriveField] = {each.name: each.metadata['drive'] for each in fields(Drive)}
"""Each field of `Drive` by name. These are the keys of a joint in a calibration file."""


def fields_of(*terms: str) -> tuple[str, ...]:
    """Return the names of the fields that shape any of these `DRIVE_TERMS`, in declared order."""
    return tuple(name for name, declared in DRIVE_FIELDS.items() if declared.term in terms)


def coefficients_of(*terms: str) -> tuple[str, ...]:
    """Return those of `fields_of(*terms)` in which the torque is linear."""
    return tuple(name for name in fields_of(*terms) if DRIVE_FIELDS[name].linear)


def in_use(names: tuple[str, ...], has_gear_terms: bool) -> tuple[str, ...]:
    """Return these field names, without those of the gear terms unless a robot has any."""
    return tuple(name for name in names if has_gear_terms or not DRIVE_FIELDS[name].of_gear)


TORQUE_FIELDS = fields_of(*DRIVE_TERMS)
"""The fields that the torque depends on. Kernels take those `in_use` as run-time values."""
REGRESSOR_FIELDS = coefficients_of('inertia', 'damping', 'friction')
"""The fields that `identify` fits linearly. Those `in_use` have a column in the regressor."""
GEAR_COEFFICIENTS = tuple(name for name in REGRESSOR_FIELDS if DRIVE_FIELDS[name].of_gear)
"""Those of them that are gear terms."""
