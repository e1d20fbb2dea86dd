"""A joint as a description and a calibration state it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from robodyn_ros._util.arrays import Array
from robodyn_ros.model.drive import Drive, coefficients_of
from robodyn_ros.model.poses import rotation_onto

JointKind = Literal[
    'revolute', 'continuous', 'prismatic', 'fixed', 'planar', 'universal', 'ball', 'floating'
]

_QUATERNION = ('qx', 'qy', 'qz', 'qw')
_SPIN = ('wx', 'wy', 'wz')
# What a joint with several coordinates calls its entries of q, and of v.
_ENTRIES = {
    'planar': (('x', 'y', 'angle'),) * 2,
    'universal': (('1', '2'),) * 2,
    'ball': (_QUATERNION, _SPIN),
    'floating': (('x', 'y', 'z', *_QUATERNION), ('vx', 'vy', 'vz', *_SPIN)),
}
QUATERNION_KINDS = ('ball', 'floating')
"""The joints whose position ends in an xyzw quaternion."""
BANDS = ('push', 'bump', 'knock')
"""The frequency bands of the external torque, slowest first. Each has a collision threshold."""
THRESHOLD_COEFFICIENTS = ('base', 'per speed', 'per acceleration', 'at rest')
"""What a collision threshold sums: a constant, and allowances for speed, acceleration and rest."""
GEAR_ALLOWANCES = ('per jolt', 'per sticking')
"""Two more that may follow: shares of an abrupt stop's torque, and of a stuck gear's friction."""


@dataclass(frozen=True)
class Limits:
    """A joint's limits, each infinite where the description sets none.

    Attributes:
        lower: The lowest position, in rad or m.
        upper: The highest position, in rad or m.
        effort: In N·m or N.
        velocity: In rad/s or m/s.
        acceleration: In rad/s² or m/s².
    """

    lower: float = -math.inf
    upper: float = math.inf
    effort: float = math.inf
    velocity: float = math.inf
    acceleration: float = math.inf


@dataclass(frozen=True)
class Mimic:
    """How a joint follows another: position = multiplier · the leader's position + offset.

    Attributes:
        leader: The name of the joint that is followed.
        multiplier: This joint's travel for each unit of the leader's.
        offset: In rad or m.
    """

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Joint(Drive):
    """A joint between two links. It also has every field of its `Drive`.

    A joint with several coordinates has such a drive on each. Change a drive's fields with
    `with_values` or `scaled`, and read them from `parts`: `dataclasses.replace` and the plain
    attributes reach only the first axis of a universal joint.

    Attributes:
        name: As in the description.
        kind: Its type.
        parent: The name of the link that carries it.
        child: The name of the link that it moves.
        origin: The 4x4 pose of the child in the parent's frame, with the joint at zero.
        axis: A unit vector in the child's frame. For a planar joint, it is the plane's normal.
        limits: Of its position, effort, velocity and acceleration.
        mimic: The joint that it follows, if any.
        coupling: Its drive turns at its own speed, plus `coupling[other]` times the speed of each
            other joint.
        thresholds: For any of `BANDS`, the `THRESHOLD_COEFFICIENTS` of collision detection. The
            `GEAR_ALLOWANCES` may follow them.
        wait: How long a threshold must be passed before that counts as a contact, in s.
        drift: By what share of itself the detector lets the friction differ from the drive's.
        second_axis: Of a universal joint: `axis`, and whichever other fields differ from the first
            axis.
    """

    name: str
    kind: JointKind
    parent: str
    child: str
    origin: Array
    axis: tuple[float, ...] = (1.0, 0.0, 0.0)
    limits: Limits = Limits()
    mimic: Mimic | None = None
    coupling: Mapping[str, float] = field(default_factory=dict)
    thresholds: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    second_axis: Mapping[str, Any] = field(default_factory=dict)
    wait: float = 0.0
    drift: float = 0.0

    @property
    def position_names(self) -> list[str]:
        """A name for each of its entries of q: its own, or '<joint>.<entry>' if it has several."""
        return self._names(0)

    @property
    def velocity_names(self) -> list[str]:
        """A name for each of its entries of v, a and tau. A fixed joint has none."""
        return self._names(1)

    def _names(self, which: int) -> list[str]:
        if self.is_compound:
            return [f'{self.name}.{entry}' for entry in _ENTRIES[self.kind][which]]
        return [self.name] if self.moves else []

    @property
    def is_compound(self) -> bool:
        """Whether it has more than one coordinate."""
        return self.kind in _ENTRIES

    def parts(self) -> list[Joint]:
        """Split a planar or universal joint into a chain of one-axis joints. Others stay whole."""
        changes: list[Mapping[str, Any]]
        if self.kind == 'universal':
            changes = [{'kind': 'revolute'}, {'kind': 'revolute', **self.second_axis}]
        elif self.kind == 'planar':
            in_plane = rotation_onto(self.axis).T[:2].tolist()
            changes = [{'kind': 'prismatic', 'axis': tuple(axis)} for axis in in_plane]
            changes.append({'kind': 'continuous'})
        else:
            return [self]
        named = zip(self.velocity_names, changes, strict=True)
        return [replace(self, name=name, **change) for name, change in named]

    def with_values(self, **values: Any) -> Joint:
        """Return a copy with these fields set, on every axis."""
        second_axis = {name: x for name, x in self.second_axis.items() if name not in values}
        return replace(self, **values, second_axis=second_axis)

    def scaled(self, **factors: float) -> Joint:
        """Return a copy as `Drive.scaled` does, scaled on every axis."""
        second_axis = dict(self.second_axis)
        for term, factor in factors.items():
            for name in second_axis.keys() & coefficients_of(term):
                second_axis[name] *= factor
        return replace(super().scaled(**factors), second_axis=second_axis)

    @property
    def moves(self) -> bool:
        """Whether it is not fixed. A mimic joint moves, and so does one that a model holds."""
        return self.kind != 'fixed'

    @property
    def home(self) -> float:
        """Zero, clamped to the limits, in rad or m: its assumed position until it is measured."""
        return min(max(0.0, self.limits.lower), self.limits.upper)
