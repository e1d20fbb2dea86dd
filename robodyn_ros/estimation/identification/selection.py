"""Choose among models by their errors on samples that they did not see."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.estimation.identification.conversion import body_columns
from robodyn_ros.estimation.identification.regression import PriorWidths, Regression, ValidatedFit
from robodyn_ros.estimation.identification.samples import FOLDS, Samples
from robodyn_ros.robot.axes import joint_units

_FRICTION_SPEEDS = (0.003, 0.03, 0.1)  # In rad/s.
# The share of the squared error that may remain, at most, for each step to be taken.
_FOR_WIDER_PRIOR = 0.98
_FOR_FRICTION_SPEED = 0.9
_FOR_COUPLING = 0.7
_FOR_LIFT_OFFSET = 0.9
_SIGNIFICANT = 10.0  # Twice the logarithm of a likelihood ratio.
_PROBE_COUNT = 300
# A robot is taken to spend this share of its time far from its logs' poses. The share grows as the
# logs get shorter, to all of it for logs of only so many seconds.
_UNVISITED_SHARE = 0.25
_SHORT_LOG_SECONDS = 4.0


class Candidate(NamedTuple):
    """One fit, and its scores.

    Attributes:
        fit: The solution under one prior.
        loss: The weighted mean square of its cross-validation errors.
        expected_loss: That, plus what the variance of its values costs in poses that no log
            visited.
    """

    fit: ValidatedFit
    loss: float
    expected_loss: float


def is_significant(samples: Samples, remaining: float, most: float) -> bool:
    """Test whether a fall of the squared error is both large and no accident.

    The second is a likelihood-ratio test: -n ln(remaining) > 10, for n independent samples.

    Args:
        samples: The data that the errors are of.
        remaining: The share of the squared error that the richer model leaves.
        most: The share that it must stay below.
    """
    return remaining < most and -np.log(remaining + 1e-30) * samples.count > _SIGNIFICANT


def working_prior(problem: Regression) -> PriorWidths:
    """Pick the prior with which the other choices about `problem` are made.

    It is the narrowest of four whose loss is within a quarter of the best, so it is a moderate
    one unless the description is far off.
    """
    priors = [PriorWidths(*pair) for pair in ((0.3, 1.0), (1.0, 3.0), (3.0, 10.0), (10.0, 10.0))]
    losses = [problem.loss(problem.fit(prior, physical=False).errors) for prior in priors]
    return next(p for p, loss in zip(priors, losses, strict=True) if 0.8 * loss <= min(losses))


def with_fitted_weights(problem: Regression) -> Regression:
    """Reweight `problem` twice by a fit's errors, in place of the description's."""
    for _ in range(2):
        problem = problem.reweighted(problem.fit(working_prior(problem), physical=False).errors)
    return problem


def with_friction_speeds(
    problem: Regression, prior: PriorWidths, reverses: list[bool]
) -> Regression:
    """Choose each drive's `friction_speed` by cross-validation.

    Args:
        problem: With the present speeds, which stay unless another removes a tenth of the joint's
            squared error.
        prior: For the trial fits.
        reverses: Whether each joint moved both ways. If not, it keeps its speed.

    Returns:
        The problem with the chosen speeds.
    """

    def turning_at(speeds: Array) -> Regression:
        return replace(problem, drives=problem.drives.with_values(friction_speed=speeds))

    others = np.outer(_FRICTION_SPEEDS, joint_units(problem.samples.robot))
    options = np.vstack([problem.drives.values['friction_speed'], others])
    fits = (turning_at(speeds).fit(prior, physical=False) for speeds in options)
    errors = np.array([problem.samples.rms(fit.errors) ** 2 for fit in fits])
    errors[0] *= np.where(reverses, _FOR_FRICTION_SPEED, 0.0)  # In favour of the present speed.
    return turning_at(np.choose(errors.argmin(axis=0), options))


def with_couplings(problem: Regression, prior: PriorWidths) -> Regression:
    """Couple drives, a pair at a time, while that clearly helps both joints in most folds.

    Args:
        problem: With the couplings that are known, which stay.
        prior: For the trial fits.

    Returns:
        The problem with the couplings that were found, reweighted after each.
    """
    samples = problem.samples
    by_fold = np.eye(FOLDS)[:, samples.fold] * samples.weights
    is_moving = np.abs(samples.velocity) > samples.slow_speeds
    while True:
        before = by_fold @ problem.fit(prior, physical=False).errors ** 2 + 1e-30
        helpful = []
        for drives in problem.drives.other_couplings(samples.robot.model):
            changed = drives.ratios != problem.drives.ratios
            pair = changed.any(axis=0) | changed.any(axis=1)
            # Unless they move in every combination of directions, one can stand in for the other.
            directions = np.sign(samples.velocity[is_moving[:, pair].all(axis=1)][:, pair])
            if len(np.unique(directions, axis=0)) < 4:
                continue
            errors = replace(problem, drives=drives).fit(prior, physical=False).errors
            total = before[:, pair].sum(axis=0)
            after = (by_fold @ errors**2)[:, pair] / total
            folds = np.count_nonzero(after.sum(axis=1) < (before[:, pair] / total).sum(axis=1))
            left = after.sum(axis=0)  # Of each joint's squared error.
            helps = folds >= FOLDS - 1 and left.max() < 1.0 and left.mean() < _FOR_COUPLING
            if helps and is_significant(samples, left.prod(), _FOR_COUPLING):
                helpful.append((left.mean(), drives, errors))
        if not helpful:
            return problem
        _, drives, errors = min(helpful, key=lambda entry: entry[0])
        problem = replace(problem, drives=drives).reweighted(errors)


def with_lift_offsets_held(problem: Regression) -> Regression:
    """Hold the offset of each lift: a vertical sliding joint whose effort carries its weight.

    On a lift, mass and offset look alike, and only mass reaches a command.

    Returns:
        A copy of `problem` with those offsets held, or `problem` itself if there is no lift.
    """
    samples = problem.samples
    gravity = samples.gravity_torque()
    weight = samples.mean(gravity)
    load = (samples.mean(samples.effort) - problem.start.offset) / problem.scale
    lifts = np.array([j.kind == 'prismatic' for j in samples.joints])
    lifts &= (np.ptp(gravity, axis=0) < 0.01 * np.abs(weight)) & (load * weight > 0.5 * weight**2)
    if not lifts.any():
        return problem
    return replace(problem, offset_units=np.where(lifts, 0.0, problem.offset_units))


def with_lift_load_as_mass(
    problem: Regression, tried: list[Candidate]
) -> tuple[Regression, list[Candidate]]:
    """Count a lift's load as mass, unless an offset is clearly better, as for a counterbalance.

    Args:
        problem: With all offsets free.
        tried: Its candidates.

    Returns:
        The arguments, or else the problem with its lifts' offsets held, and that one's candidates.
    """
    held = with_lift_offsets_held(problem)
    priors = [candidate.fit.prior for candidate in tried if candidate.fit.prior.bodies]
    if held is not problem and priors:
        others = list(candidates(held, priors))
        as_mass, as_offset = (simplest_good(each).expected_loss for each in (others, tried))
        if _FOR_LIFT_OFFSET * as_mass <= as_offset:
            return held, others
    return problem, tried


def candidates(problem: Regression, priors: Sequence[PriorWidths]) -> Iterator[Candidate]:
    """Fit and score the problem under each prior.

    Folds of one short log resemble each other, so their errors alone flatter a rich model. So

        expected loss = loss + unvisited share · tr(cov(x) S),

    where S is the mean of aᵀW a over design rows a at random poses of the whole workspace.

    Args:
        problem: With its final weights, couplings and friction speeds.
        priors: Those to try.

    Yields:
        A candidate for each, in the same order.
    """
    samples = problem.samples
    q, v, a = _probes(samples)
    load = 0.0 if problem.drives.load is None else samples.rms(problem.drives.load)
    bodies = body_columns(samples.robot, problem.bodies, q, v, a)
    columns = problem.columns(bodies, problem.drives.columns(v, a, load), np.zeros_like(v))
    root = np.sqrt(problem.weights.sum(axis=0) / samples.count)
    rows = (columns * root[:, None]).reshape(-1, columns.shape[2])
    sensitivity = rows.T @ rows / len(rows)
    unvisited = float(np.clip(_SHORT_LOG_SECONDS / samples.seconds.sum(), _UNVISITED_SHARE, 1.0))
    for prior in priors:
        fit = problem.fit(prior)
        loss = problem.loss(fit.errors)
        gain = problem.covariance(prior)
        scatter = gain @ problem.information @ gain
        yield Candidate(fit, loss, loss + unvisited * float(np.sum(scatter * sensitivity)))


def simplest_good(tried: Sequence[Candidate]) -> Candidate:
    """Return the first of `tried` whose expected loss is within 2% of the best."""
    least = min(candidate.expected_loss for candidate in tried)
    return next(each for each in tried if _FOR_WIDER_PRIOR * each.expected_loss <= least)


def _probes(samples: Samples) -> tuple[Array, Array, Array]:
    """Poses from the whole workspace, at the pace of the logs."""
    random = np.random.default_rng(0)
    unit = joint_units(samples.robot)
    shape = (_PROBE_COUNT, len(unit))
    centre = samples.mean(samples.position)
    limits = [(j.limits.lower, j.limits.upper) for j in samples.joints]
    lower, upper = (np.clip(centre + way * np.pi * unit, *np.transpose(limits)) for way in (-1, 1))
    v, a = (
        random.normal(size=shape) * unit * np.median(samples.rms(values) / unit)
        for values in (samples.velocity, samples.acceleration)
    )
    return random.uniform(lower, upper, shape), v, a
