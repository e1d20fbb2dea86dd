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
    """How to read a log. Most fields are the command-line options of the same name.

    Attributes:
        joints: The joints to use, in the order of the columns. None takes the largest group of
            the robot's joints that is recorded together.
        topic: The JointState topic. None takes the only likely one.
        rename: Text to replace in the log's joint names, from old to new.
        degrees: Angles are in degrees, and their velocities in degrees a second.
        time_unit: The unit of a CSV file's time: 's', 'ms', 'us' or 'ns'.
        stamps: Whether samples are timed by their header's stamp or by their arrival.
        start: Where to begin, in s after the first sample.
        end: Where to stop, in s after the first sample.
        need_effort: False also accepts joints without an effort, as in a planned motion.
        joints_are_inherited: `joints` were taken from an earlier log and not named by the user,
            so an effort that looks dead is still refused.
        columns: Where a CSV file has what, by number from 1 or by heading, such as
            'time=1,position=2-7,velocity=8-13,effort=14-19'. They follow `joints`, or else the
            robot's order.
    """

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
    columns: str | None = None


@dataclass(frozen=True, eq=False)
class Log:
    """N samples of n joints, in SI units and with angles unwrapped.

    Every value is finite, except the effort of a log that was read with `need_effort=False` and
    has none. `len(log)` is N, and `log[a:b]` selects samples.

    Attributes:
        joints: The names of the joints in use, in the order of the columns.
        time: In s on the log's own clock, strictly increasing, shape (N,).
        position: In rad or m, shape (N, n).
        velocity: In rad/s or m/s, shape (N, n).
        effort: In the driver's units (usually N·m or N), shape (N, n).
        contact: Whether each sample is labelled as a contact, shape (N,). None without labels.
        others: The last known position of each recorded joint that is not in use, shape (N,).
        name: What messages call this log.
        problems: What was doubtful or mended while it was read.
        without_velocity: The joints for which no velocity was recorded. Theirs is derived from
            the position.
    """

    joints: tuple[str, ...]
    time: Array
    position: Array
    velocity: Array
    effort: Array
    contact: NDArray[np.bool_] | None = None
    others: Mapping[str, Array] = field(default_factory=dict)
    name: str = 'the log'
    problems: tuple[Problem, ...] = ()
    without_velocity: tuple[str, ...] = ()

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
        """The time from the first sample to the last in s, gaps included."""
        return float(self.time[-1] - self.time[0])

    @property
    def step(self) -> float:
        """The mean time from one sample to the next in s, gaps left out."""
        return typical_step(self.time)

    def robot(self, robot: Robot) -> Robot:
        """Make a robot whose vectors follow this log's columns.

        Args:
            robot: The robot for which the log was read.

        Returns:
            That robot with `joints` as its coordinates, and `others` held at their medians.
        """
        held = {name: float(np.median(values)) for name, values in self.others.items()}
        return robot.with_joints(self.joints, held)

    def with_moving_others(self) -> Log:
        """Return a log in which each of `others` that moves has a column, with NaN effort."""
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
        """Split the log at its gaps, without copying the samples."""
        return [self[rows] for rows in stretches(self.time)]


def typical_step(time: Array) -> float:
    """Average the steps of a clock. A median would mislead where samples come in bursts.

    Args:
        time: Sorted times in s, shape (N,).

    Returns:
        The mean step in s, without gaps and repeated times, or 0 if the time never advances.
    """
    steps = np.diff(time)
    steps = steps[steps > 0.0]
    if not len(steps):
        return 0.0
    return float(steps[steps <= longest_step(float(np.median(steps)))].mean())


def longest_step(typical: float) -> float:
    """Say where a gap begins. Nothing is interpolated or differentiated across one.

    Args:
        typical: The log's usual step in s.

    Returns:
        The longest step that is no gap, in s: five usual steps, and at least 50 ms.
    """
    return max(_GAP_STEPS * typical, _SHORTEST_GAP)


def stretches(time: Array) -> list[slice]:
    """Split a clock at its gaps.

    Args:
        time: Sorted times in s, shape (N,).

    Returns:
        The rows of each stretch without a gap, in order. Together they cover every row.
    """
    gaps = np.flatnonzero(np.diff(time) > longest_step(typical_step(time))) + 1
    edges = [0, *gaps.tolist(), len(time)]
    return list(map(slice, edges, edges[1:]))


def differentiate(time: Array, values: Array) -> Array:
    """Take central differences: (x[i+1] − x[i−1]) / (t[i+1] − t[i−1]).

    They stay calm where two stamps lie close. At the ends and beside a gap they are one-sided.

    Args:
        time: Strictly increasing times in s, shape (N,).
        values: The signal x, shape (N,).

    Returns:
        Its rate per second, shape (N,). A lone sample between two gaps gets 0.
    """
    slope = np.zeros(len(time))
    for rows in stretches(time):
        if rows.stop - rows.start > 1:
            slope[rows] = np.gradient(values[rows]) / np.gradient(time[rows])
    return slope
