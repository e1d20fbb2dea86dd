"""The samples that a fit works on: a bounded number, however long the logs are."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros._util.optional import require
from robodyn_ros.estimation.filters import SmoothMotion, low_pass
from robodyn_ros.estimation.history import History
from robodyn_ros.logs import Log
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import slow_speeds

FOLDS = 5
"""The number of folds in the cross-validation."""
_MOST_SAMPLES = 4000
_WEIGHT_AT_REST = 0.1
# A model's errors are not white noise: they last about a quarter of the motion's period, which is
# this many periods of the cutoff.
_CORRELATION_PERIODS = 2.5
_SHORTEST_BLOCK = 2.0  # In seconds.
_MOST_BLOCKS = 4 * FOLDS
_PADDING = 16
_LOWEST_CUTOFF = 5.0  # In Hz.
_HIGHEST_CUTOFF = 25.0


class MotionSegment(NamedTuple):
    """A part of a log without gaps.

    Attributes:
        robot: As it was then, with its payload and the joints that it held.
        motion: The filtered samples. In both, joints that moved but whose effort is not in use
            come after those in use.
        log: The recording that it is a part of.
    """

    robot: Robot
    motion: SmoothMotion
    log: Log


class Samples:
    """At most 4000 samples, spread evenly over the time in motion. Rest counts for a tenth.

    Args:
        robot: The model, with the joints in use only.
        segments: All the filtered motion.
        cutoff: The frequency at which it was filtered, in Hz.

    Attributes:
        joints: The robot's joints in use, in the order of the columns.
        slow_speeds: Below these, in rad/s or m/s, a gear may be sticking, shape (joints,).
        segments: The same segments, with the chosen samples only.
        position: In rad or m, shape (samples, joints).
        velocity: In rad/s or m/s, the same shape.
        acceleration: In rad/s² or m/s², the same shape.
        effort: In the driver's unit, the same shape.
        seconds: The time that each sample stands for, shape (samples,).
        weights: How many independent measurements each sample counts for, the same shape.
        count: The sum of the weights: the effective sample size.
        fold: Each sample's fold, shape (samples,). Folds come in blocks, as neighbours agree.
        has_effort: Whether each joint's effort ever changes, shape (joints,). If not, it measures
            nothing.
    """

    def __init__(self, robot: Robot, segments: Sequence[MotionSegment], cutoff: float) -> None:
        self.robot = robot
        self.joints = robot.model.coordinate_joints()
        self.slow_speeds = slow_speeds(robot)
        self._cutoff = cutoff
        used = np.s_[:, : robot.nv]
        elapsed = np.cumsum(np.concatenate([self._seconds(motion) for _, motion, _ in segments]))
        total = float(elapsed[-1])
        rows = np.arange(len(elapsed))
        if len(rows) > _MOST_SAMPLES:
            rows = np.unique(np.searchsorted(elapsed, np.linspace(0.0, total, _MOST_SAMPLES)))

        self.segments: list[MotionSegment] = []
        # For each segment: all its velocities, their time step, and the rows that were chosen.
        self._velocities: list[tuple[Array, float, Indices]] = []
        start = 0
        for model, motion, log in segments:
            own = rows[(start <= rows) & (rows < start + len(motion))] - start
            start += len(motion)
            if len(own):
                step = float(motion.time[1] - motion.time[0])
                self.segments.append(MotionSegment(model, motion[own], log))
                self._velocities.append((motion.velocity[used], step, own))
        self._histories = [History(log, motion, cutoff) for _, motion, log in self.segments]
        motions = [segment.motion for segment in self.segments]
        self.position: Array = np.concatenate([motion.position[used] for motion in motions])
        self.velocity: Array = np.concatenate([motion.velocity[used] for motion in motions])
        self.acceleration: Array = np.concatenate([motion.acceleration[used] for motion in motions])
        self.effort: Array = np.concatenate([motion.effort[used] for motion in motions])
        self.has_effort = np.ptp(self.effort, axis=0) > 1e-9 * np.abs(self.effort).max(axis=0)

        self.seconds: Array = np.diff(elapsed[rows], prepend=0.0)
        self.weights = self.seconds * min(cutoff, _HIGHEST_CUTOFF) / _CORRELATION_PERIODS
        self.count = self.weights.sum()
        blocks = min(FOLDS * max(1, int(total / (FOLDS * _SHORTEST_BLOCK))), _MOST_BLOCKS)
        self.fold = np.minimum(elapsed[rows] / total * blocks, blocks - 1).astype(np.intp) % FOLDS

    def _seconds(self, motion: SmoothMotion) -> Array:
        moves = np.abs(motion.velocity[:, : self.robot.nv]) > self.slow_speeds
        return np.where(moves.any(axis=1), 1.0, _WEIGHT_AT_REST) * np.gradient(motion.time)

    def evaluate(self, function: Callable[[Robot], Callable[..., Array]]) -> Array:
        """Evaluate a model at every sample, each with the robot of its own segment.

        Args:
            function: Called as function(robot)(q, v, a), with a row for each sample. That gives
                an array of shape (samples, joints, ...).

        Returns:
            Its results for the joints in use, shape (samples, joints, ...).
        """
        results = (function(r)(m.position, m.velocity, m.acceleration) for r, m, _ in self.segments)
        return np.concatenate([result[:, : self.robot.nv] for result in results])

    def predicted_effort(self, changed: Callable[[Robot], Robot]) -> Array:
        """Predict the effort, shape (samples, joints), by `changed` of each segment's robot."""
        pairs = zip(self.segments, self._histories, strict=True)
        efforts = (history.predicted_effort(changed(segment.robot)) for segment, history in pairs)
        return np.concatenate([effort[:, : self.robot.nv] for effort in efforts])

    def memory(self, ratios: Array, travels: Array) -> Array:
        """Follow one state of each drive's memory, filtered as the effort was.

        Args:
            ratios: Row i gives the position of drive i from those of the joints.
            travels: For each drive, the distance that takes its state from 0 to 1, in rad or m.

        Returns:
            Shape (samples, drives).
        """
        columns = []
        for row, travel in zip(ratios.tolist(), travels.tolist(), strict=True):
            pairs = tuple((column, ratio) for column, ratio in enumerate(row) if ratio)
            columns.append(np.concatenate([x.state(pairs, travel) for x in self._histories]))
        return np.column_stack(columns)

    def gravity_torque(self) -> Array:
        """Compute the model's gravity torque in N·m or N, shape (samples, joints)."""
        return self.evaluate(lambda robot: lambda q, v, a: robot.gravity_torque(q))

    def filtered(self, of_velocity: Callable[[Array], Array]) -> Array:
        """Evaluate a function of the velocity, and low-pass it as the effort was.

        Friction reverses in an instant. Compared raw with a filtered effort, it would seem to
        reverse slowly, and would take from the damping.

        Args:
            of_velocity: Maps evenly spaced velocities, shape (rows, joints), to (rows, columns).

        Returns:
            The filtered values at the chosen samples, shape (samples, columns).
        """
        pieces = []
        for velocity, step, rows in self._velocities:
            padded = np.pad(of_velocity(velocity), ((_PADDING, _PADDING), (0, 0)), 'edge')
            pieces.append(low_pass(padded, step, self._cutoff)[rows + _PADDING])
        return np.concatenate(pieces)

    def mean(self, values: Array) -> Array:
        """Average `values` over their first axis, the samples, with their `weights`."""
        return np.tensordot(self.weights / self.count, values, 1)

    def rms(self, values: Array) -> Array:
        """Take the root mean square of `values` over the samples, weighted as in `mean`."""
        return np.sqrt(self.mean(values**2))

    def signed_fits(self, table: Array) -> list[tuple[Array, float]]:
        """Explain the last column of `table`, and then its negative, by the others.

        Returns:
            For each sign, the coefficients, of which none is negative, and the residual's norm.
        """
        nnls = require('scipy.optimize', 'identification').nnls
        return [nnls(table[:, :-1], sign * table[:, -1], maxiter=100) for sign in (1.0, -1.0)]

    def standardized(self, table: Array, negligible: float) -> tuple[Array, Array]:
        """Centre, weight and normalize the columns of a regression for one joint.

        Args:
            table: Shape (samples, columns). The last column is the effort to be explained.
            negligible: Any other column with at most this norm is rounding noise, and becomes zero.

        Returns:
            The table with columns of unit length, and the norm that each was divided by.
        """
        table = (table - self.mean(table)) * np.sqrt(self.weights)[:, None]
        norms = np.linalg.norm(table, axis=0)
        norms[:-1][norms[:-1] <= negligible] = np.inf
        return table / norms, norms


def suitable_cutoff(logs: Sequence[Log]) -> float:
    """Choose a low-pass cutoff of ten times the motion's frequency: torques hold its harmonics.

    Args:
        logs: The longest segment among them decides. Its frequency is the one below which lies
            95% of its velocities' power up to 5 Hz.

    Returns:
        The cutoff in Hz, from 5 to 25.
    """
    signal = require('scipy.signal', 'filtering a log')
    log = max((part for log in logs for part in log.segments()), key=lambda part: part.duration)
    if len(log) < 16:
        return _LOWEST_CUTOFF
    window = min(len(log), max(16, int(10.0 / log.step)))
    density = np.zeros(window // 2 + 1)
    for speed in log.velocity.T:
        frequencies, own = signal.welch(speed, 1 / log.step, nperseg=window)
        density += own
    power = np.cumsum(density[frequencies < _LOWEST_CUTOFF])
    fastest = frequencies[np.searchsorted(power, 0.95 * power[-1])]
    return float(np.clip(round(10 * fastest), _LOWEST_CUTOFF, _HIGHEST_CUTOFF))
