"""A joint as a description and a calibration state it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from robodyn_ros._util.arrays import Array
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
WIDENINGS = ('base', 'per speed', 'per acceleration', 'at rest')
"""The coefficients of one threshold."""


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
class Joint:
    """A joint between two links, with its drive.

    The true position is the reported one plus `position_offset`. The drive turns at the joint's
    speed plus `coupling[other]` times the speed of each other joint. At speed w it loses
    damping * w + friction * tanh(w / friction_speed), and it carries `rotor_inertia`.
    The driver reports effort = scale * torque + offset.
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
    position_offset: float = 0.0
    damping: float = 0.0
    friction: float = 0.0
    friction_speed: float = 0.01
    rotor_inertia: float = 0.0
    stiffness: float = 0.0
    rest_position: float = 0.0
    coupling: Mapping[str, float] = field(default_factory=dict)
    scale: float = 1.0
    offset: float = 0.0
    effort_cutoff: float = 0.0
    """Of the driver's own low-pass on effort, in Hz; zero for none."""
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

    @property
    def moves(self) -> bool:
        return self.kind != 'fixed'

    @property
    def home(self) -> float:
        """Zero, clamped to the limits: where the joint is taken to be until it is measured."""
        return min(max(0.0, self.limits.lower), self.limits.upper)
