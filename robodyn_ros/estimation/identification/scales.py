"""Find the sign and the unit of each joint's effort: the `scale` of effort = scale · torque."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import Problem, listing
from robodyn_ros.estimation.identification import conversion, selection
from robodyn_ros.estimation.identification.drives import Drives
from robodyn_ros.estimation.identification.regression import PriorWidths, Regression
from robodyn_ros.estimation.identification.results import Options
from robodyn_ros.estimation.identification.samples import Samples
from robodyn_ros.logs import LogError

_CERTAIN = 4.0  # Standard deviations.
_MASS_ERROR = 2.0  # A description's masses may be off by this factor. More means another unit.
_MASS_ERROR_WITHOUT_LIMITS = 30.0
_SCALE_PRIOR = PriorWidths(bodies=0.3, drives=10.0, scales=1.0)
_WIDE_PRIOR = PriorWidths(bodies=3.0, drives=10.0)
_ANCHORED_WITHIN = 0.005
_KNOWN_WITHIN = 0.25  # The standard deviation of a scale's logarithm.
_FOR_SCALES = 0.6  # The share of the squared error that may remain if scales are to be fitted.


def scaled_regression(samples: Samples, options: Options) -> tuple[Regression, list[Problem]]:
    """Set up the regression with the effort scales that the logs call for.

    Each joint's sign is found first, and then one common size. The sizes are fitted joint by joint
    only if the effort is in another unit, or if that validates clearly better.

    Args:
        samples: The data, and the robot with the scales that it was given.
        options: Their `fit`, `link` and `effort` matter here.

    Returns:
        The regression, and warnings about flipped signs and fitted scales.

    Raises:
        LogError: The effort has another sign or unit, and either `options.fit` fits no scales or
            the description has no masses to find the unit by.
    """

    def build(scale: Array) -> Regression:
        return selection.with_fitted_weights(conversion.regression(samples, scale, options.link))

    given = np.array([joint.scale for joint in samples.joints])
    rigid = samples.evaluate(lambda robot: robot.rigid().inverse_dynamics)
    gravity = samples.gravity_torque()
    terms = np.array([gravity, rigid - gravity]) * given
    sign, sizes = _joint_by_joint(samples, terms)
    # Masses are described better than tensors, so gravity decides wherever it loads the joints.
    term = 0 if np.abs(gravity - samples.mean(gravity)).max() > 1e-3 * np.abs(rigid).max() else 1
    loads = samples.rms(terms[term] / given)
    size = _common_size(sizes[term], loads, samples.rms(samples.effort / given))
    limits = np.array([joint.limits.effort for joint in samples.joints]) * np.abs(given)
    other_unit = options.effort == 'current' or (
        options.effort == 'auto' and size is not None and _is_other_unit(size, samples, limits)
    )
    if options.fit in ('friction', 'payload'):
        if other_unit or (sign[np.isfinite(sizes[term])] < 0.0).any():
            raise LogError(
                f'the effort has another sign or unit than the torque, which --fit {options.fit} '
                'does not fit: identify without it first, and pass that result as --calibration'
            )
        return build(given), []
    if other_unit and size is None:
        raise LogError("the effort's unit cannot be found: the description has no masses to go by")
    known_signs = sign[sign != 0.0]
    usual = -1.0 if len(known_signs) > 1 and (known_signs < 0.0).all() else 1.0
    start = given * np.where(sign == 0.0, usual, sign) * (size if other_unit and size else 1.0)
    problem = _with_checked_signs(build(start), sign != usual, np.sign(given) * usual)
    if other_unit or (options.effort == 'auto' and size is not None):
        scale, error = _refined(problem, rigid, options)
        scaled = build(scale)
        if other_unit or _is_clearly_better(scaled, problem):
            return scaled, list(_findings(scaled, given, error))
    return problem, list(_findings(problem, given, None))


def _joint_by_joint(samples: Samples, terms: Array) -> tuple[Array, Array]:
    """The sign of each scale, or 0, and its size against each term of the torque, or NaN.

    Mass and friction only ever take torque: the sign is the one under which they can.
    """
    drives = Drives.of(samples.robot.model).own_columns(samples)
    sign = np.zeros(samples.robot.nv)
    sizes = np.full((len(terms), samples.robot.nv), np.nan)
    for joint in np.flatnonzero(samples.has_effort).tolist():
        own = drives[:, joint] * np.sign(samples.joints[joint].scale)
        table = np.column_stack([*terms[:, :, joint], own, samples.effort[:, joint]])
        table, norms = samples.standardized(table, 1e-6 * np.abs(terms).max())
        columns = table[:, :-1]
        if samples.count <= table.shape[1]:
            continue
        fits = samples.signed_fits(table)
        (best, residual), (_, other_residual) = sorted(fits, key=lambda fit: fit[1])
        least = _CERTAIN * max(residual, 1e-3) / np.sqrt(samples.count - table.shape[1])
        if other_residual**2 - residual**2 < least**2:
            continue
        sign[joint] = 1.0 if fits[0][1] < fits[1][1] else -1.0
        for term, column in enumerate(columns.T[: len(terms)]):
            rest = np.delete(columns, term, axis=1)
            distinct = column - rest @ np.linalg.lstsq(rest, column, rcond=None)[0]
            if best[term] * np.linalg.norm(distinct) > least:
                sizes[term, joint] = best[term] * norms[-1] / norms[term]
    return sign, sizes


def _common_size(sizes: Array, loads: Array, efforts: Array) -> float | None:
    """The median by load, since a forgotten tool changes the heavy joints' torques the least."""
    if loads.max() < 1e-9:
        return None
    order = np.argsort(sizes)[: np.isfinite(sizes).sum()]
    share = np.cumsum(loads[order])
    if not len(order) or share[-1] < loads.sum() / 4:
        return float(np.linalg.norm(efforts) / np.linalg.norm(loads))
    return float(sizes[order[np.searchsorted(share, share[-1] / 2)]])


def _is_other_unit(size: float, samples: Samples, effort_limits: Array) -> bool:
    """Large efforts that stay within the joints' limits are torques: the masses are too low."""
    if size < _MASS_ERROR:
        return size < 1 / _MASS_ERROR
    if np.isfinite(effort_limits).any():
        return bool((samples.rms(samples.effort) > effort_limits).any())
    return size > _MASS_ERROR_WITHOUT_LIMITS


def _with_checked_signs(
    problem: Regression, suspect: NDArray[np.bool_], usual: Array
) -> Regression:
    """A joint differs from the usual sign only if the whole model, masses and all, needs it to.

    On its own, a wrist whose centre of mass is described on the wrong side looks flipped.
    """
    for joint in np.flatnonzero(suspect & problem.samples.has_effort):
        trials = []
        for direction in (usual[joint], -usual[joint]):
            scale = problem.scale.copy()
            scale[joint] = direction * abs(scale[joint])
            trials.append(replace(problem, start=problem.start._replace(scale=scale)))
        errors = [trial.fit(_WIDE_PRIOR).errors for trial in trials]
        plain, flipped = (problem.samples.mean(each**2) + 1e-30 for each in errors)
        left = float(max(flipped[joint] / plain[joint], np.prod(flipped / plain)))
        chosen = 1 if selection.is_significant(problem.samples, left, _FOR_SCALES) else 0
        problem = trials[chosen].reweighted(errors[chosen])
    return problem


def _is_clearly_better(scaled: Regression, plain: Regression) -> bool:
    after, before = (plain.loss(each.fit(_WIDE_PRIOR).errors) + 1e-30 for each in (scaled, plain))
    return selection.is_significant(plain.samples, after / before, _FOR_SCALES)


def _refined(problem: Regression, rigid: Array, options: Options) -> tuple[Array, Array]:
    """The scales, fitted with all else by Gauss-Newton steps, and the error of their logarithms.

    Joints share the masses beyond them, which fixes the ratios of their scales. Their common size
    comes from the description's masses, or from a declared payload that only some logs carry.
    """
    joints = len(problem.scale)
    prior = _SCALE_PRIOR._replace(bodies=0.0) if options.fit == 'drives' else _SCALE_PRIOR
    if len({bool(segment.robot.model.payloads) for segment in problem.samples.segments}) == 1:
        # Mass may move between the links, but the rigid-body torques keep their overall size.
        varying = rigid - problem.samples.mean(rigid)
        shares = np.einsum('sjx,sj->sx', problem.design, varying / problem.scale)
        anchor = problem.samples.mean(shares) / (problem.samples.mean(varying**2).sum() + 1e-30)
        anchor[problem.start.bodies.size :] = 0.0
        problem = replace(problem, anchor=anchor / _ANCHORED_WITHIN)
    for _ in range(12):
        fit = problem.fit(prior, physical=False)
        step = np.clip(fit.x[-joints:] - problem.scale_change, -0.5, 0.5)
        torque = problem.torque_of(problem.values(fit.x))
        problem = replace(problem, scale_change=problem.scale_change + step, torque=torque)
        problem = problem.reweighted(fit.errors)
        if np.abs(step).max() < 2e-3:
            break
    return problem.scale, problem.uncertainty(_SCALE_PRIOR)[-joints:]


def _findings(problem: Regression, given: Array, error: Array | None) -> Iterator[Problem]:
    """Warn of changes from the `given` scales. `error` is None if their sizes were not fitted."""
    names = np.array(problem.samples.robot.joint_names)
    if len(flipped := names[problem.scale / given < 0.0]):
        message = f'the effort of {listing(flipped)} has a flipped sign'
        yield Problem('identify.sign', 'warning', message)
    if error is None:
        return
    known = error < _KNOWN_WITHIN
    each = listing(f'{names[i]} {1 / abs(problem.scale[i]):.3g}' for i in np.flatnonzero(known))
    sizes = f' Torque for one unit: {each}.' if known.any() else ''
    yield Problem(
        'identify.scale',
        'warning',
        f'the effort is not in N·m: perhaps it is a current.{sizes} '
        'If it is in N·m, the masses are far off: pass --effort torque',
    )
    if not known.all():
        yield Problem(
            'identify.scale_unknown',
            'warning',
            f'the effort scale of {listing(names[~known])} cannot be known, since too little known '
            'mass loads them. Their effort is predicted, but their torques are a guess: '
            'record with an off-centre --payload of known mass',
        )
