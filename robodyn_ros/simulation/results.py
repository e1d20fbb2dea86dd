"""A simulation's time grid and its result."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array, finite_number
from robodyn_ros.errors import ArgumentError, Problem


# NumPy 1.21 cannot subscript its classes.
class EnergyRows(np.ndarray):  # type: ignore[type-arg, unused-ignore]
    """An (N, 3) array in J, whose columns also have the names that `Robot.energy` gives.

    Indexing it gives a plain array.

    Attributes:
        kinetic: Column 0, of the links and rotors.
        potential: Column 1, of gravity and springs, and of gears that are wound up.
        total: Column 2, their sum.
    """

    kinetic = property(lambda self: self[..., 0])
    potential = property(lambda self: self[..., 1])
    total = property(lambda self: self[..., 2])

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]


class ErrorEstimate(NamedTuple):
    """The largest integration error in any kept row. It is infinite if a run diverged.

    Attributes:
        position: In rad or m.
        velocity: In rad/s or m/s.
    """

    position: float
    velocity: float


class EnergyBalance(NamedTuple):
    """Where the energy went since the start. Each array has shape (N,), in J.

    Attributes:
        work: Done by the torques and actuators.
        dissipated: Lost to damping and friction.
        residual: The change of total energy − work + dissipated. It is an error of integration.
    """

    work: Array
    dissipated: Array
    residual: Array


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated motion, with a row for each of the N kept steps, the start and last included.

    Attributes:
        time: Shape (N,), in s from the start.
        position: Shape (N, nq), in rad or m.
        velocity: Shape (N, nv), in rad/s or m/s.
        energy: Shape (N, 3), in J: kinetic, potential and total.
        problems: Any of `sim.limit`, `sim.diverged`, `sim.stiff` and `sim.tolerance`.
        substeps: The most parts that a step was taken in.
        error: The integration error, if `estimate_error` or `tolerance` was given.
        balance: The work and the losses, if `energy_balance` was asked for.
        torque: What drove the joints, shape (N, nv), in N·m or N. None unless there were
            actuators or gravity compensation.
        current: Shape (N,), in A, by the name of each joint that has a `Motor`.
        memory: The states of the gears' friction, with a row for each step. Pass the last as the
            next run's `memory` to go on from there. None without gear terms.
    """

    time: Array
    position: Array
    velocity: Array
    energy: EnergyRows
    problems: list[Problem]
    substeps: int = 1
    error: ErrorEstimate | None = None
    balance: EnergyBalance | None = None
    torque: Array | None = None
    current: dict[str, Array] = field(default_factory=dict)
    memory: Array | None = None

    @property
    def diverged(self) -> bool:
        """Whether the state stopped being finite. The rows then end before that step."""
        return any(problem.code == 'sim.diverged' for problem in self.problems)


@dataclass(frozen=True)
class Schedule:
    """The steps of a simulation. Step n ends at n · step, a product, so no rounding builds up.

    Attributes:
        step: The length of each, in s.
        count: How many are taken.
        every: One in this many is kept, and always the last.
    """

    step: float
    count: int
    every: int

    @classmethod
    def plan(cls, duration: float, step: float, every: int) -> 'Schedule':
        """Plan the fewest whole steps that cover a duration.

        Args:
            duration: In s. Not negative.
            step: In s. Positive.
            every: Keep one step in this many. At least 1.

        Returns:
            The schedule, whose last step may end after the duration.

        Raises:
            ArgumentError: An argument is out of range, or the steps are too many to count.
        """
        duration = finite_number('duration', duration)
        if duration < 0.0:
            raise ArgumentError(f'duration is {duration:g} s: it must not be negative')
        step = checked_step(step)
        if not finite_number('every', every).is_integer() or every < 1:
            raise ArgumentError(f'every is {every}: it must be a whole number, at least 1')
        if duration / step > 2.0**53:
            raise ArgumentError(f'{duration:g} s at a step of {step:g} s are too many steps')
        # The factor keeps rounding, as in 0.07 / 0.01 = 7.000000000000001, from adding a step.
        count = math.ceil(duration / step * (1.0 - 1e-12))
        return cls(step, count, min(int(every), max(count, 1)))

    @property
    def rows(self) -> int:
        """How many states are kept, the start and the last included."""
        return 1 + (self.count + self.every - 1) // self.every


def checked_step(step: float) -> float:
    """Check the length of a step.

    Args:
        step: In s, as the caller gave it.

    Returns:
        The same as a float.

    Raises:
        ArgumentError: It is not a finite, positive number.
    """
    step = finite_number('step', step)
    if step <= 0.0:
        raise ArgumentError(f'step is {step:g} s: it must be positive')
    return step
