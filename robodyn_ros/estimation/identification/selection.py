"""Choose among models by their errors on samples that they did not see."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array
from robodyn_ros.estimation.identification.conversion import part_columns
from robodyn_ros.estimation.identification.regression import Fit, Freedom, Regression
from robodyn_ros.estimation.identification.samples import FOLDS, Samples
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units

_FRICTION_SPEEDS = (0.003, 0.03, 0.1)
# The share of the squared error that may remain, at most, for each step to be taken.
_FOR_MORE_FREEDOM, _FOR_FRICTION_SPEED, _FOR_COUPLING = 0.98, 0.9, 0.7
_FOR_LIFT_OFFSET = 0.9
_CLEAR = 10.0  # Twice the logarithm of a likelihood ratio.
_PROBES = 300
# A robot is taken to spend this share of its time far from its logs' poses. The share grows as the
# logs get shorter, to all of it for logs of only so many seconds.
_ELSEWHERE, _GLIMPSE = 0.25, 4.0


class Candidate(NamedTuple):
    fit: Fit
    loss: float
    """On samples that were left out."""
    risk: float
    """The loss, plus what the uncertainty of its values costs in poses that no log visited."""


def is_clear(samples: Samples, remaining: float, most: float) -> bool:
    """Whether a fall of the squared error to this share is both large and no accident."""
    return remaining < most and -np.log(remaining + 1e-30) * samples.worth.sum() > _CLEAR


def working_freedom(problem: Regression) -> Freedom:
    """A moderate one, unless the description is far off. The other choices are made with it."""
    freedoms = [Freedom(0.3, 1.0), Freedom(1.0, 3.0), Freedom(3.0, 10.0), Freedom(10.0, 10.0)]
    losses = [problem.loss(problem.fit(freedom, physical=False).errors) for freedom in freedoms]
    return next(f for f, loss in zip(freedoms, losses, strict=True) if 0.8 * loss <= min(losses))


def settled(problem: Regression) -> Regression:
    """With weights from a fit's errors, in place of the description's."""
    for _ in range(2):
        problem = problem.reweighted(problem.fit(working_freedom(problem), physical=False).errors)
    return problem


def with_friction_speeds(
    problem: Regression, robot: Robot, freedom: Freedom, reverses: NDArray[np.bool_]
) -> Regression:
    """Give each drive that reverses the speed over which its friction is seen to turn."""

    def turning_at(speeds: Array) -> Regression:
        return replace(problem, drives=problem.drives.with_values(friction_speed=speeds))

    options = np.array(
        [problem.drives.values['friction_speed'], *np.outer(_FRICTION_SPEEDS, joint_units(robot))]
    )
    errors = np.array([
        problem.samples.rms(turning_at(speeds).fit(freedom, physical=False).errors) ** 2
        for speeds in options
    ])  # fmt: skip
    errors[0] *= _FOR_FRICTION_SPEED * reverses
    return turning_at(options[errors.argmin(axis=0), np.arange(robot.nv)])


def with_couplings(problem: Regression, robot: Robot, freedom: Freedom) -> Regression:
    """Couple drives, a pair at a time, while that clearly helps both joints, in most folds."""
    samples = problem.samples
    by_fold = np.equal.outer(np.arange(FOLDS), samples.fold) * samples.worth
    directions = np.sign(samples.velocity) * (np.abs(samples.velocity) > samples.slow)
    while True:
        before = by_fold @ problem.fit(freedom, physical=False).errors ** 2 + 1e-30
        best, least = None, _FOR_COUPLING
        for drives in problem.drives.other_couplings(robot.model):
            changed = drives.ratios != problem.drives.ratios
            pair = changed.any(axis=0) | changed.any(axis=1)
            # Unless they move in every combination of directions, one can stand in for the other.
            if len(np.unique(directions[directions[:, pair].all(axis=1)][:, pair], axis=0)) < 4:
                continue
            errors = replace(problem, drives=drives).fit(freedom, physical=False).errors
            total = before[:, pair].sum(axis=0)
            after = (by_fold @ errors**2)[:, pair] / total
            helped = (after.sum(axis=1) < (before[:, pair] / total).sum(axis=1)).sum()
            remaining = after.sum(axis=0)
            if (
                helped >= FOLDS - 1
                and remaining.max() < 1.0
                and remaining.mean() < least
                and is_clear(samples, remaining.prod(), _FOR_COUPLING)
            ):
                best, least = (drives, errors), remaining.mean()
        if best is None:
            return problem
        problem = replace(problem, drives=best[0]).reweighted(best[1])


def with_lift_offsets_held(problem: Regression, robot: Robot) -> Regression:
    """On a vertical sliding joint, mass and offset look alike, and only mass reaches a command.

    Returns `problem` itself unless there is such a joint whose effort carries most of its weight.
    """
    samples = problem.samples
    gravity = samples.evaluate(lambda robot: lambda q, v, a: robot.gravity_torque(q))
    weight = samples.mean(gravity)
    load = (samples.mean(samples.effort) - problem.start.offset) / problem.scale
    lifts = np.array([joint.kind == 'prismatic' for joint in robot.model.coordinate_joints()])
    lifts &= (np.ptp(gravity, axis=0) < 0.01 * np.abs(weight)) & (load * weight > 0.5 * weight**2)
    return (
        replace(problem, offset_widths=problem.offset_widths * ~lifts) if lifts.any() else problem
    )


def with_lift_weights(
    problem: Regression, robot: Robot, tried: list[Candidate]
) -> tuple[Regression, list[Candidate]]:
    """Count a lift's load as mass, unless an offset is clearly better, as for a counterbalance."""
    held = with_lift_offsets_held(problem, robot)
    freedoms = [candidate.fit.freedom for candidate in tried if candidate.fit.freedom.parts]
    if held is not problem and freedoms:
        others = list(candidates(held, robot, freedoms))
        if _FOR_LIFT_OFFSET * simplest_good(others).risk <= simplest_good(tried).risk:
            return held, others
    return problem, tried


def candidates(
    problem: Regression, robot: Robot, freedoms: Sequence[Freedom]
) -> Iterator[Candidate]:
    """Folds of one short log resemble each other, so their errors alone flatter a rich model."""
    q, v, a = _probes(robot, problem.samples)
    drives = problem.drives.columns(v, a)
    columns = problem.columns(part_columns(robot, problem.parts, q, v, a), drives, np.zeros_like(v))
    root = np.sqrt(problem.weights.sum(axis=0) / problem.samples.worth.sum())
    rows = (columns * root[:, None]).reshape(-1, columns.shape[2])
    sensitivity = rows.T @ rows / len(rows)
    elsewhere = float(np.clip(_GLIMPSE / problem.samples.seconds.sum(), _ELSEWHERE, 1.0))
    for freedom in freedoms:
        fit = problem.fit(freedom)
        loss = problem.loss(fit.errors)
        gain = problem.covariance(freedom)
        scatter = gain @ problem.information @ gain
        yield Candidate(fit, loss, loss + elsewhere * float(np.sum(scatter * sensitivity)))


def simplest_good(tried: Sequence[Candidate]) -> Candidate:
    """The first that is about as good as the best."""
    least = min(candidate.risk for candidate in tried)
    return next(candidate for candidate in tried if _FOR_MORE_FREEDOM * candidate.risk <= least)


def _probes(robot: Robot, samples: Samples) -> tuple[Array, Array, Array]:
    """Poses from the whole workspace, at the pace of the logs."""
    random, unit = np.random.default_rng(0), joint_units(robot)
    centre = samples.mean(samples.position)
    limits = np.array([(j.limits.lower, j.limits.upper) for j in robot.model.coordinate_joints()])
    lower, upper = (np.clip(centre + way * np.pi * unit, *limits.T) for way in (-1, 1))
    v, a = (
        random.normal(size=(_PROBES, robot.nv)) * unit * np.median(samples.rms(values) / unit)
        for values in (samples.velocity, samples.acceleration)
    )
    return random.uniform(lower, upper, (_PROBES, robot.nv)), v, a
