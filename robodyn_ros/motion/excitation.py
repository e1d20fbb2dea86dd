"""Design a motion from which a robot's parameters can be told apart.

Each joint follows a sum of sines, faded in and out, and scaled to its tightest limit. A random
search chooses the sines so that a model fitted to the motion would, on average, predict best
across the allowed positions, speeds and accelerations.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.motion.playback import STEP, Trajectory, ramp
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units

SHARE_OF_LIMITS = 0.8
"""Of the description's velocity, acceleration and effort limits."""
_STOP_MARGIN = 0.02  # Radians kept clear of a joint's stops.
_SINES, _TRIALS, _SCORED, _REFERENCE_STATES = 8, 1200, 200, 1500
_SHORTEST, _LONGEST = 4.0, 600.0


class Bounds(NamedTuple):
    """For each joint. One whose `range` is zero stays at the pose."""

    range: Array
    """To either side of the pose."""
    velocity: Array
    acceleration: Array


class Excitation(NamedTuple):
    trajectory: Trajectory
    condition: float
    """Of its regressor, relative to states spread evenly within the bounds: one is ideal."""
    unoptimized_condition: float


def excite(
    robot: Robot,
    pose: Array,
    bounds: Bounds,
    duration: float,
    seed: int = 0,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Excitation:
    """It starts and ends at rest at `pose`. It knows nothing of obstacles or self-collision."""
    if not _SHORTEST <= duration <= _LONGEST:
        raise ArgumentError(f'the duration must be from {_SHORTEST:g} to {_LONGEST:g} s')
    random = np.random.default_rng(seed)
    family = _Family.within(robot, pose, bounds, duration)
    whitening = _whitening(robot, family, random)
    scored = np.sort(random.permutation(len(family.time))[: max(_SCORED, 2 * len(whitening.T))])

    def information(trajectory: Trajectory) -> Array:
        regressor = robot.torque_regressor(*(values[scored] for values in trajectory[1:]))
        rows = regressor.reshape(-1, len(whitening)) @ whitening
        strengths: Array = np.maximum(np.linalg.eigvalsh(rows.T @ rows / len(scored)), 1e-12)
        return strengths

    best = random.normal(size=(2 * _SINES, robot.nv))
    first = values = information(family.trajectory(best))
    for trial in range(_TRIALS):
        changed = best.copy()
        joint = random.choice(np.flatnonzero(family.moves))
        size = np.sqrt(np.mean(best[:, joint] ** 2)) * random.choice([0.1, 0.3, 1.0])
        changed[:, joint] += size * random.normal(size=len(best))
        if np.sum(1 / (new := information(family.trajectory(changed)))) < np.sum(1 / values):
            best, values = changed, new
        progress(trial / _TRIALS)
    trajectory = _within_effort(robot, family.trajectory(best), pose)
    condition, unoptimized = (
        float(np.sqrt(x[-1] / x[0])) for x in (information(trajectory), first)
    )
    return Excitation(trajectory, condition, unoptimized)


@dataclass(frozen=True, eq=False)
class _Family:
    """All motions of the form pose + fade(t) · (shift + sines(t) · weights), within bounds."""

    time: Array
    pose: Array
    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    sines: Array
    basis: Array
    """The fade, then each faded sine, with two derivatives: shape (3, samples, 1 + sines)."""

    @classmethod
    def within(cls, robot: Robot, pose: Array, bounds: Bounds, duration: float) -> _Family:
        limits = [joint.limits for joint in robot.model.coordinate_joints()]
        stops = np.array([(limit.lower, limit.upper) for limit in limits]).T
        if (outside := (pose < stops[0]) | (pose > stops[1])).any():
            names = listing(np.array(robot.joint_names)[outside])
            raise ArgumentError(f'the pose is outside the limits of {names}')
        margin = _STOP_MARGIN * joint_units(robot)
        lower = np.minimum(pose, np.maximum(pose - bounds.range, stops[0] + margin))
        upper = np.maximum(pose, np.minimum(pose + bounds.range, stops[1] - margin))
        if not (moves := upper > lower).any():
            raise ArgumentError('no joint has room to move')
        rated = SHARE_OF_LIMITS * np.array([(x.velocity, x.acceleration) for x in limits]).T
        velocity, acceleration = np.minimum(bounds[1:], rated)
        # From a swing that fills the range well below top speed, to one that only accelerates.
        half = (upper - lower)[moves] / 2
        swing = np.median(np.minimum(velocity[moves] / half, np.sqrt(acceleration[moves] / half)))
        slowest = max(swing / 4, 2 * np.pi / duration)
        fastest = np.clip(1.5 * np.median((acceleration / velocity)[moves]), 2 * swing, 4 * np.pi)
        omega = np.geomspace(min(slowest, np.pi), max(fastest, min(3 * slowest, 4 * np.pi)), _SINES)
        time = np.linspace(0.0, duration, round(duration / STEP) + 1)
        phase = np.outer(time, omega.repeat(2)) + np.tile([0.0, np.pi / 2], _SINES)
        # Equal weights give every sine the same speed.
        waves = [omega.repeat(2) ** (k - 1) * np.sin(phase + k * np.pi / 2) for k in range(3)]
        s, ds, dds = (np.column_stack([np.full(len(time), k == 0), waves[k]]) for k in range(3))
        fading = min(duration / 3, max(2.0, 4 / swing))
        f, df, ddf = ramp(np.minimum(time, duration - time), fading)[:, :, None]
        df = df * np.sign(duration / 2 - time)[:, None]
        basis = np.array([f * s, df * s + f * ds, ddf * s + 2 * df * ds + f * dds])
        return cls(time, pose, lower, upper, velocity, acceleration, waves[0], basis)

    @property
    def moves(self) -> Array:
        return np.asarray(self.upper > self.lower)

    def trajectory(self, weights: Array) -> Trajectory:
        """The sines fill the range, and then shrink toward the pose until they are slow enough."""
        swing = self.sines @ weights
        gain = (self.upper - self.lower) / np.ptp(swing, axis=0)
        shift = self.lower - self.pose - gain * swing.min(axis=0)
        away = self.basis @ np.vstack([shift, gain * weights])
        excess = np.abs(away[1:]).max(axis=1) / [self.velocity, self.acceleration]
        away /= np.maximum(excess.max(axis=0), 1.0)
        return Trajectory(self.time, self.pose + away[0], away[1], away[2])


def _whitening(robot: Robot, family: _Family, random: np.random.Generator) -> Array:
    """Onto the combinations of parameters that any allowed motion shows, each at unit strength."""
    shape = (_REFERENCE_STATES, robot.nv)
    q = random.uniform(family.lower, family.upper, shape)
    v, a = (
        random.uniform(-x, x, shape) * family.moves for x in (family.velocity, family.acceleration)
    )
    rows = np.concatenate(robot.torque_regressor(q, v, a))
    size = np.linalg.norm(rows, axis=0)
    size = np.where(size > 1e-6 * size.max(), size, np.inf)
    values, vectors = np.linalg.eigh((rows / size).T @ (rows / size))
    shown = values > 1e-8 * values[-1]
    whitening: Array = vectors[:, shown] / np.sqrt(values[shown] / len(q)) / size[:, None]
    return whitening


def _within_effort(robot: Robot, trajectory: Trajectory, pose: Array) -> Trajectory:
    limits = SHARE_OF_LIMITS * np.array([j.limits.effort for j in robot.model.coordinate_joints()])
    time, q, v, a = trajectory
    for share in 0.9 ** np.arange(22):
        smaller = Trajectory(time, pose + share * (q - pose), share * v, share * a)
        excessive = np.abs(robot.inverse_dynamics(*smaller[1:])).max(axis=0) > limits
        if not excessive.any():
            return smaller
    raise ArgumentError(
        f'even a small motion about this pose takes over {SHARE_OF_LIMITS:.0%} of the effort limit '
        f'of {listing(np.array(robot.joint_names)[excessive])}: choose another pose'
    )
