"""Design an excitation trajectory: a motion from which a robot's parameters can be identified.

Each joint follows a sum of sines, faded in and out, and scaled to its tightest limit. A random
search chooses the sines so that a model fitted to the motion would, on average, predict best
across the allowed positions, speeds and accelerations (an I-optimal design).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.motion.playback import STEP, Trajectory, ramp
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units

_SHARE_OF_LIMITS = 0.8  # Of the description's velocity, acceleration and effort limits.
_STOP_MARGIN = 0.02  # Radians kept clear of a joint's stops.
_FREQUENCIES = 8
_TRIALS = 1200
_SCORED_POINTS = 200
_REFERENCE_STATES = 1500
_SHORTEST = 4.0
_LONGEST = 600.0


class Bounds(NamedTuple):
    """How far and how fast each joint may move. The description's limits apply as well.

    Attributes:
        range: Travel to either side of the pose, shape (nv,), in rad or m. Zero holds the joint.
        velocity: Top speed, shape (nv,), in rad/s or m/s.
        acceleration: Top acceleration, shape (nv,), in rad/s² or m/s².
    """

    range: Array
    velocity: Array
    acceleration: Array


class Excitation(NamedTuple):
    """A designed motion, and how well it tells the parameters apart.

    Attributes:
        trajectory: The motion, with a point every `STEP` seconds.
        condition: The condition number of its regressor, relative to that of states spread
            evenly within the bounds. One is ideal.
        unoptimized_condition: The same for the random motion that the search started from.
    """

    trajectory: Trajectory
    condition: float
    unoptimized_condition: float


def excite(
    robot: Robot,
    pose: Array,
    bounds: Bounds,
    duration: float,
    seed: int = 0,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Excitation:
    """Design a motion that starts and ends at rest. It knows nothing of obstacles or collisions.

    The search minimizes trace((YᵀY)⁻¹), the mean variance of a predicted torque, where Y is the
    motion's regressor, scaled so that YᵀY is the identity for states spread within the bounds.
    The motion keeps to 80% of the description's velocity, acceleration and effort limits.

    Args:
        robot: A robot whose joints have one coordinate each.
        pose: Where the motion starts and ends, shape (nv,), in rad or m.
        bounds: How far and how fast each joint may move.
        duration: From 4 to 600 s.
        seed: The same seed gives the same motion. Another gives a motion to validate with.
        progress: Called after each trial with the share of the search that is done, 0 to 1.

    Returns:
        The motion and its condition number.

    Raises:
        ArgumentError: The duration is out of range, the pose is outside the joint limits, no
            joint has room to move, or even a small motion about the pose takes too much effort.
    """
    if not _SHORTEST <= duration <= _LONGEST:
        raise ArgumentError(f'the duration must be from {_SHORTEST:g} to {_LONGEST:g} s')
    random = np.random.default_rng(seed)
    series = _SineSeries(robot, pose, bounds, duration)
    whitening = _whitening(robot, series, random)
    count = max(_SCORED_POINTS, 2 * whitening.shape[1])
    scored = np.sort(random.permutation(len(series.time))[:count])

    def eigenvalues(trajectory: Trajectory) -> Array:
        """Those of the information matrix YᵀY, in rising order."""
        regressor = robot.torque_regressor(*(values[scored] for values in trajectory[1:]))
        rows = regressor.reshape(-1, len(whitening)) @ whitening
        return np.asarray(np.maximum(np.linalg.eigvalsh(rows.T @ rows / len(scored)), 1e-12))

    best = random.normal(size=(2 * _FREQUENCIES, robot.nv))
    first = eigenvalues(series.trajectory(best))
    best_variance = np.sum(1 / first)
    for trial in range(_TRIALS):
        weights = best.copy()
        joint = random.choice(np.flatnonzero(series.moves))
        size = np.sqrt(np.mean(best[:, joint] ** 2)) * random.choice([0.1, 0.3, 1.0])
        weights[:, joint] += size * random.normal(size=len(best))
        variance = np.sum(1 / eigenvalues(series.trajectory(weights)))
        if variance < best_variance:
            best = weights
            best_variance = variance
        progress(trial / _TRIALS)
    trajectory = _within_effort(robot, series.trajectory(best), pose)
    last = eigenvalues(trajectory)
    return Excitation(trajectory, math.sqrt(last[-1] / last[0]), math.sqrt(first[-1] / first[0]))


class _SineSeries:
    """All motions of the form pose + fade(t) · (shift + sines(t) · weights), within bounds."""

    def __init__(self, robot: Robot, pose: Array, bounds: Bounds, duration: float) -> None:
        limits = [joint.limits for joint in robot.model.coordinate_joints()]
        lowest, highest = np.array([(limit.lower, limit.upper) for limit in limits]).T
        if (outside := (pose < lowest) | (pose > highest)).any():
            names = listing(np.array(robot.joint_names)[outside])
            raise ArgumentError(f'the pose is outside the limits of {names}')
        margin = _STOP_MARGIN * joint_units(robot)
        self.pose = pose
        self.lower = np.minimum(pose, np.maximum(pose - bounds.range, lowest + margin))
        self.upper = np.maximum(pose, np.minimum(pose + bounds.range, highest - margin))
        self.moves = self.upper > self.lower
        if not self.moves.any():
            raise ArgumentError('no joint has room to move')
        rated = _SHARE_OF_LIMITS * np.array([(x.velocity, x.acceleration) for x in limits]).T
        self.peaks = np.minimum([bounds.velocity, bounds.acceleration], rated)
        self.time = np.linspace(0.0, duration, round(duration / STEP) + 1)
        amplitude = (self.upper - self.lower)[self.moves] / 2
        self._sines, self._basis = _faded_sines(self.time, amplitude, *self.peaks[:, self.moves])

    def trajectory(self, weights: Array) -> Trajectory:
        """Scale the sines to fill the range, then toward the pose until they are slow enough."""
        swing = self._sines @ weights
        gain = (self.upper - self.lower) / np.ptp(swing, axis=0)
        shift = self.lower - self.pose - gain * swing.min(axis=0)
        motion = self._basis @ np.vstack([shift, gain * weights])
        excess = np.abs(motion[1:]).max(axis=1) / self.peaks
        offset, v, a = motion / np.maximum(excess.max(axis=0), 1.0)
        return Trajectory(self.time, self.pose + offset, v, a)


def _faded_sines(time: Array, amplitude: Array, speed: Array, accel: Array) -> tuple[Array, Array]:
    """Choose sines and cosines that suit the moving joints' bounds, and fade them in and out.

    Returns:
        The sines, shape (points, sines). Then the fade and each faded sine, with their first two
        derivatives, shape (3, points, 1 + sines).
    """
    duration = float(time[-1])
    # From a swing that fills the range well below top speed, to one that only accelerates.
    full_swing = float(np.median(np.minimum(speed / amplitude, np.sqrt(accel / amplitude))))
    slowest = max(full_swing / 4, 2 * np.pi / duration)
    fastest = float(np.clip(1.5 * np.median(accel / speed), 2 * full_swing, 4 * np.pi))
    fastest = max(fastest, min(3 * slowest, 4 * np.pi))
    omega = np.geomspace(min(slowest, np.pi), fastest, _FREQUENCIES).repeat(2)
    phase = np.outer(time, omega) + np.tile([0.0, np.pi / 2], _FREQUENCIES)
    # Derivative k of sin(phase) / omega, so that equal weights give every sine the same speed.
    waves = [omega ** (k - 1) * np.sin(phase + k * np.pi / 2) for k in range(3)]
    s, ds, dds = np.insert(waves, 0, [[1.0], [0.0], [0.0]], axis=2)  # A constant, for the shift.
    fade_time = min(duration / 3, max(2.0, 4 / full_swing))
    f, df, ddf = ramp(np.minimum(time, duration - time), fade_time)[:, :, None]
    df = df * np.sign(duration / 2 - time)[:, None]
    return waves[0], np.array([f * s, df * s + f * ds, ddf * s + 2 * df * ds + f * dds])


def _whitening(robot: Robot, series: _SineSeries, random: np.random.Generator) -> Array:
    """W, shape (parameters, identifiable combinations): Y W is white over the allowed states."""
    shape = (_REFERENCE_STATES, robot.nv)
    q = random.uniform(series.lower, series.upper, shape)
    v, a = (np.where(series.moves, random.uniform(-x, x, shape), 0.0) for x in series.peaks)
    rows = np.concatenate(robot.torque_regressor(q, v, a))
    norms = np.linalg.norm(rows, axis=0)
    norms[norms <= 1e-6 * norms.max()] = np.inf  # Such a column holds only rounding errors.
    values, vectors = np.linalg.eigh((rows / norms).T @ (rows / norms))
    identifiable = values > 1e-8 * values[-1]
    scales = np.sqrt(values[identifiable] / len(q))
    return np.asarray(vectors[:, identifiable] / scales / norms[:, None])


def _within_effort(robot: Robot, trajectory: Trajectory, pose: Array) -> Trajectory:
    """Shrink the motion toward the pose, 10% at a time, until the effort limits allow it."""
    limits = _SHARE_OF_LIMITS * np.array([j.limits.effort for j in robot.model.coordinate_joints()])
    time, q, v, a = trajectory
    for share in 0.9 ** np.arange(22):
        smaller = Trajectory(time, pose + share * (q - pose), share * v, share * a)
        excessive = np.abs(robot.inverse_dynamics(*smaller[1:])).max(axis=0) > limits
        if not excessive.any():
            return smaller
    raise ArgumentError(
        f'even a small motion about this pose takes over {_SHARE_OF_LIMITS:.0%} of the effort '
        f'limit of {listing(np.array(robot.joint_names)[excessive])}: choose another pose'
    )
