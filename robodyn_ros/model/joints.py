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

_QUATERNION, _SPIN = ('qx', 'qy', 'qz', 'qw'), ('wx', 'wy', 'wz')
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
"""Of the external torque, from slow to quick. Each may have a collision threshold."""
THRESHOLD_COEFFICIENTS = ('base', 'per speed', 'per acceleration', 'at rest')
"""The coefficients of one threshold."""
WIDENINGS = THRESHOLD_COEFFICIENTS


@dataclass(frozen=True)
class Limits:
    """Infinite where the description sets none."""

    lower: float = -math.inf
    upper: float = math.inf
    effort: float = math.inf
    velocity: float = math.inf
    acceleration: float = math.inf


@dataclass(frozen=True)
class Mimic:
    """position = multiplier * the leader's position + offset."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Joint(Drive):
    """A joint between two links, with its drive.

    It has every field of `Drive`. The drive turns at the joint's speed plus `coupling[other]`
    times the speed of each other joint.
    A joint with several coordinates has such a drive on each.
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
    """Of a universal joint: `axis`, and whichever other fields differ from the first axis."""

    @property
    def position_names(self) -> list[str]:
        return self._names(0)

    @property
    def velocity_names(self) -> list[str]:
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
        """A planar or universal joint as a chain of one-axis joints; any other as itself."""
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
        """Set these fields, on every axis."""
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
        return self.kind != 'fixed'

    @property
    def home(self) -> float:
        """Zero, clamped to the limits: where the joint is taken to be until it is measured."""
        return min(max(0.0, self.limits.lower), self.limits.upper)
