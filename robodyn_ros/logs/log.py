"""A recorded motion, as arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import Problem, RobodynError
from robodyn_ros.robot import Robot

TIME_UNITS = {'s': 1.0, 'ms': 1e3, 'us': 1e6, 'ns': 1e9}
"""How many of each make a second."""
STILL = 0.01
"""A joint that stays within this many radians or metres counts as standing still."""
_GAP_STEPS = 5.0
_SHORTEST_GAP = 0.05


class LogError(RobodynError):
    """A log cannot be read, or does not suit the robot or the task."""


@dataclass(frozen=True)
class LogOptions:
    """How to read a log. docs/logs.md describes each under its command-line name."""

    joints: Sequence[str] | None = None
    topic: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    degrees: bool = False
    time_unit: str | None = None
    stamps: Literal['header', 'received'] = 'header'
    start: float | None = None
    end: float | None = None
    need_effort: bool = True
    joints_are_inherited: bool = False
    """`joints` are an earlier log's, so nobody has vouched for an effort that looks dead."""


@dataclass(frozen=True, eq=False)
class Log:
    """One row a sample and one column a joint, in SI units, with angles unwrapped.

    `time` increases strictly, in the log's own seconds. Every value is finite, except the effort
    of a log that was read with `need_effort=False` and has none.
    """

    joints: tuple[str, ...]
    time: Array
    position: Array
    velocity: Array
    effort: Array
    contact: NDArray[np.bool_] | None = None
    others: Mapping[str, Array] = field(default_factory=dict)
    """At each sample, the last known position of the recorded joints that are not in use."""
    name: str = 'the log'
    problems: tuple[Problem, ...] = ()
    without_velocity: tuple[str, ...] = ()
    """The joints for which none was recorded. Theirs is derived from the position."""

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> Log:
        """These samples, without a copy."""
        return replace(
            self,
            time=self.time[rows],
            position=self.position[rows],
            velocity=self.velocity[rows],
            effort=self.effort[rows],
            contact=None if self.contact is None else self.contact[rows],
            others={name: values[rows] for name, values in self.others.items()},
        )

    @property
    def duration(self) -> float:
        return float(self.time[-1] - self.time[0])

    @property
    def step(self) -> float:
        """The typical time from one sample to the next."""
        return typical_step(self.time)

    def robot(self, robot: Robot) -> Robot:
        """`robot` with this log's joints, and the others held where they mostly were."""
        held = {name: float(np.median(values)) for name, values in self.others.items()}
        return robot.with_joints(self.joints, held)

    def with_moving_others(self) -> Log:
        """Append a column, with no effort, for each joint that is not in use and yet moves."""
        moving = {name: values for name, values in self.others.items() if np.ptp(values) > STILL}
        if not moving:
            return self
        speeds = [differentiate(self.time, values) for values in moving.values()]
        return replace(
            self,
            joints=(*self.joints, *moving),
            position=np.column_stack([self.position, *moving.values()]),
            velocity=np.column_stack([self.velocity, *speeds]),
            effort=np.column_stack([self.effort, np.full((len(self), len(moving)), np.nan)]),
            others={name: values for name, values in self.others.items() if name not in moving},
        )

    def segments(self) -> list[Log]:
        """The stretches between gaps."""
        return [self[rows] for rows in stretches(self.time)]


def typical_step(time: Array) -> float:
    """The mean step, leaving out gaps. A median would mislead where samples come in bursts."""
    steps = np.diff(time)
    steps = steps[steps > 0.0]
    if not len(steps):
        return 0.0
    return float(steps[steps <= longest_step(float(np.median(steps)))].mean())


def longest_step(typical: float) -> float:
    """Any longer step is a gap: nothing is interpolated or differentiated across it."""
    return max(_GAP_STEPS * typical, _SHORTEST_GAP)


def stretches(time: Array) -> list[slice]:
    gaps = np.flatnonzero(np.diff(time) > longest_step(typical_step(time))) + 1
    edges = [0, *gaps.tolist(), len(time)]
    return list(map(slice, edges, edges[1:]))


def differentiate(time: Array, values: Array) -> Array:
    """Central differences, which stay calm where two stamps lie close. None spans a gap."""
    slope = np.zeros(len(time))
    for rows in stretches(time):
        if rows.stop - rows.start > 1:
            slope[rows] = np.gradient(values[rows]) / np.gradient(time[rows])
    return slope
