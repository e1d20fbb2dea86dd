"""A simulation's plan and its result."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array, Indices, finite_number
from robodyn_ros.errors import ArgumentError, Problem

if TYPE_CHECKING:
    _FloatArray = np.ndarray[Any, np.dtype[np.float64]]
else:  # NumPy 1.21 cannot subscript its classes.
    _FloatArray = np.ndarray


class EnergyRows(_FloatArray):
    """An (N, 3) array in joules, whose columns also have the names that `Robot.energy` gives."""

    kinetic = property(lambda self: np.asarray(self)[..., 0])
    potential = property(lambda self: np.asarray(self)[..., 1])
    total = property(lambda self: np.asarray(self)[..., 2])

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]


class ErrorEstimate(NamedTuple):
    """The largest integration error in any kept position, and in any kept velocity."""

    position: float
    velocity: float


class EnergyBalance(NamedTuple):
    """In joules since the start, for each kept step."""

    work: Array
    """Done by the torques and actuators."""
    dissipated: Array
    """By damping and friction."""
    residual: Array
    """The change of total energy, less `work`, plus `dissipated`: an error of integration."""


@dataclass(frozen=True, eq=False)
class Simulation:
    """One row for each step that was kept, the start and the last included."""

    time: Array
    position: Array
    velocity: Array
    energy: EnergyRows
    problems: list[Problem]
    substeps: int = 1
    """The most parts that a step was taken in."""
    error: ErrorEstimate | None = None
    balance: EnergyBalance | None = None
    torque: Array | None = None
    """What acted on the joints, if there were actuators or gravity compensation."""
    current: dict[str, Array] = field(default_factory=dict)
    """In amperes, by the name of each joint that has a motor."""

    @property
    def diverged(self) -> bool:
        return any(problem.code == 'sim.diverged' for problem in self.problems)


@dataclass(frozen=True)
class Schedule:
    step: float
    count: int
    every: int

    @classmethod
    def plan(cls, duration: float, step: float, every: int) -> 'Schedule':
        """Take the fewest whole steps that cover `duration`."""
        duration, step = finite_number('duration', duration), finite_number('step', step)
        if duration < 0.0:
            raise ArgumentError(f'duration is {duration:g} s: it must not be negative')
        if step <= 0.0:
            raise ArgumentError(f'step is {step:g} s: it must be positive')
        if not finite_number('every', every).is_integer() or every < 1:
            raise ArgumentError(f'every is {every}: it must be a whole number, at least 1')
        if duration / step > 2.0**53:
            raise ArgumentError(f'{duration:g} s at a step of {step:g} s are too many steps')
        # The factor keeps rounding, as in 0.07 / 0.01 = 7.000000000000001, from adding a step.
        count = math.ceil(duration / step * (1.0 - 1e-12))
        return cls(step, count, min(int(every), max(count, 1)))

    def time(self, indices: Indices) -> Array:
        """A product, not a running sum, so that no rounding builds up."""
        return indices.astype(np.float64) * self.step

    @property
    def rows(self) -> int:
        return 1 + (self.count + self.every - 1) // self.every
