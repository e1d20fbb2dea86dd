"""The samples that a fit works on: a bounded number, however long the logs are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros._util.optional import require
from robodyn_ros.estimation.filters import Motion, low_pass
from robodyn_ros.logs import Log
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import slow_speeds

FOLDS = 5
_MOST_SAMPLES = 4000
_WORTH_OF_REST = 0.1
# A model's errors are not white noise: they last about a quarter of the motion's period, which is
# this many periods of the cutoff.
_INDEPENDENT_AFTER = 2.5
_SHORTEST_BLOCK, _MOST_BLOCKS = 2.0, 4 * FOLDS
_PADDING = 16
_LOWEST_CUTOFF, _HIGHEST_CUTOFF = 5.0, 25.0


class Stretch(NamedTuple):
    """Smooth motion, and the robot as it was then: its payload and the joints that it held.

    Joints that moved, but whose effort is not in use, follow the others in both.
    """

    robot: Robot
    motion: Motion


@dataclass(frozen=True, eq=False)
class Samples:
    """One row a sample and one column a joint."""

    robot: Robot
    """With only the joints in use."""
    stretches: Sequence[Stretch]
    position: Array
    velocity: Array
    acceleration: Array
    effort: Array
    seconds: Array
    """The time that each sample stands for."""
    fold: Indices
    """Samples of one fold are left out together. They come in blocks, since neighbours agree."""
    cutoff: float
    _speeds: Sequence[tuple[Array, float, Indices]]
    """For each stretch: all its velocities, their time step, and the rows that were chosen."""

    @classmethod
    def choose(cls, robot: Robot, stretches: Sequence[Stretch], cutoff: float) -> Samples:
        """Spread the samples evenly over the time in motion. Rest counts for less."""
        slow, used = slow_speeds(robot), np.s_[:, : robot.nv]
        seconds = np.concatenate([
            np.gradient(m.time)
            * np.where((np.abs(m.velocity[used]) > slow).any(axis=1), 1.0, _WORTH_OF_REST)
            for _, m in stretches
        ])  # fmt: skip
        elapsed = np.cumsum(seconds)
        total = float(elapsed[-1])
        rows = np.arange(len(seconds))
        if len(rows) > _MOST_SAMPLES:
            rows = np.unique(np.searchsorted(elapsed, np.linspace(0.0, total, _MOST_SAMPLES)))
        starts = np.cumsum([0, *(len(motion) for _, motion in stretches)])
        kept, speeds = [], []
        for (then, motion), start, end in zip(stretches, starts, starts[1:], strict=False):
            if len(own := rows[(start <= rows) & (rows < end)] - start):
                kept.append(Stretch(then, motion[own]))
                speeds.append((motion.velocity[used], float(motion.time[1] - motion.time[0]), own))
        position, velocity, acceleration, effort = (
            np.concatenate([getattr(motion, name)[used] for _, motion in kept])
            for name in ('position', 'velocity', 'acceleration', 'effort')
        )
        blocks = min(FOLDS * max(1, int(total / (FOLDS * _SHORTEST_BLOCK))), _MOST_BLOCKS)
        block = np.minimum(elapsed[rows] / total * blocks, blocks - 1).astype(np.intp)
        seconds = np.diff(elapsed[rows], prepend=0.0)
        return cls(
            robot,
            kept,
            position,
            velocity,
            acceleration,
            effort,
            seconds,
            block % FOLDS,
            cutoff,
            speeds,
        )

    @property
    def worth(self) -> Array:
        """How many independent measurements each sample counts for."""
        return self.seconds * min(self.cutoff, _HIGHEST_CUTOFF) / _INDEPENDENT_AFTER

    @property
    def slow(self) -> Array:
        return slow_speeds(self.robot)

    @property
    def has_effort(self) -> NDArray[np.bool_]:
        """A channel that never changes measures nothing."""
        return np.asarray(np.ptp(self.effort, axis=0) > 1e-9 * np.abs(self.effort).max(axis=0))

    def evaluate(
        self, function: Callable[[Robot], Callable[[Array, Array, Array], Array]]
    ) -> Array:
        """Stack `function(robot)(q, v, a)` over the stretches."""
        return np.concatenate([
            function(robot)(m.position, m.velocity, m.acceleration)[:, : self.robot.nv]
            for robot, m in self.stretches
        ])  # fmt: skip

    def filtered(self, of_velocity: Callable[[Array], Array]) -> Array:
        """A function of the velocity, smoothed as the effort was.

        Friction turns in an instant. Compared raw with a filtered effort, it would seem to turn
        slowly, and would take from the damping.
        """
        pieces = []
        for velocity, step, rows in self._speeds:
            padded = np.pad(of_velocity(velocity), ((_PADDING, _PADDING), (0, 0)), 'edge')
            pieces.append(low_pass(padded, step, self.cutoff)[rows + _PADDING])
        return np.concatenate(pieces)

    def mean(self, values: Array) -> Array:
        """Over the samples, each by its worth."""
        return np.tensordot(self.worth / self.worth.sum(), values, 1)

    def rms(self, values: Array) -> Array:
        return np.sqrt(self.mean(values**2))


def suitable_cutoff(logs: Sequence[Log]) -> float:
    """Ten times the frequency of the motion, in Hz: torques hold its harmonics."""
    signal = require('scipy.signal', 'filtering a log')
    log = max((part for log in logs for part in log.segments()), key=lambda part: part.duration)
    if len(log) < 16:
        return _LOWEST_CUTOFF
    window = min(len(log), max(16, int(10.0 / log.step)))
    spectra = [signal.welch(speed, 1 / log.step, nperseg=window) for speed in log.velocity.T]
    frequencies = spectra[0][0]
    power = np.cumsum(
        np.sum([density for _, density in spectra], axis=0)[frequencies < _LOWEST_CUTOFF]
    )
    fastest = frequencies[np.searchsorted(power, 0.95 * power[-1])]
    return float(np.clip(round(10 * fastest), _LOWEST_CUTOFF, _HIGHEST_CUTOFF))
