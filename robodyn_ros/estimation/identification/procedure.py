"""From logs to a calibration: the order of the steps, and the decision to accept the fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError, Problem, listing
from robodyn_ros.estimation.filters import smooth, without_effort_lag
from robodyn_ros.estimation.history import History
from robodyn_ros.estimation.identification import (
    conversion,
    coverage,
    gears,
    mounting,
    scales,
    selection,
)
from robodyn_ros.estimation.identification.regression import PriorWidths, Regression, robust_rms
from robodyn_ros.estimation.identification.results import Errors, Identification, Options, Trial
from robodyn_ros.estimation.identification.samples import MotionSegment, Samples, suitable_cutoff
from robodyn_ros.logs import Log, LogError
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.model.drive import fields_of
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import require_single_axes

_DRIVE_WIDTHS = (0.1, 0.3, 1.0, 10.0)
_BODY_WIDTHS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_WORTHWHILE = 0.9  # The share of the squared error that a fit may leave, at most.
_FRICTION = fields_of('damping', 'friction')


def fit_logs(
    robot: Robot,
    logs: Sequence[Log],
    unloaded: Sequence[Log],
    validation: Sequence[Log],
    options: Options,
    progress: Callable[[float], None],
) -> Identification:
    """Fit the logs as they are, and decline only a fit that does not improve on the description.

    The arguments, the result and the errors are those of `vetting.identify`.
    """
    if not logs:
        raise ArgumentError('identification needs at least one log')
    _check(robot, [*logs, *unloaded, *validation], bool(unloaded), options)
    cutoff = options.cutoff or suitable_cutoff([*logs, *unloaded])
    bare = Robot(replace(robot.model, payloads={}), robot.backend)
    segments = [*_smooth(robot, logs, cutoff), *_smooth(bare, unloaded, cutoff)]
    samples = Samples(logs[0].robot(robot), segments, cutoff)
    del segments  # A long log's are large, and only the chosen samples are needed.
    if not samples.has_effort.any():
        raise LogError('the effort never changes: the driver does not report it')
    joints = coverage.coverage(samples)
    progress(0.1)

    problem, problems = scales.scaled_regression(samples, options)
    problems = [*mounting.gravity_problems(samples), *problems]
    progress(0.3)
    working = selection.working_prior(problem)
    if options.fit == 'payload':
        problem = selection.with_lift_offsets_held(problem)
        if samples.robot.model.tree.has_gear_terms:  # The payload loads the gears too.
            problem = gears.with_fitted_load(problem, problem.fit(working, physical=False))
    else:
        if options.find_coupling and options.fit != 'friction':
            problem = selection.with_couplings(problem, working)
        reverses = [joint.reverses for joint in joints]
        problem = selection.with_friction_speeds(problem, working, reverses)
        problem = gears.with_gear_terms(
            problem, working, reverses, options.fit in ('auto', 'links')
        )
    problem = problem.reweighted(problem.fit(working).errors)
    progress(0.5)

    candidates = []
    priors = _priors(options)
    for candidate in selection.candidates(problem, priors):
        candidates.append(candidate)
        progress(0.5 + 0.5 * len(candidates) / len(priors))
    if options.fit in ('auto', 'links'):
        problem, candidates = selection.with_lift_load_as_mass(problem, candidates)
    best = selection.simplest_good(candidates)
    found = _asked_for(conversion.calibration(problem, best.fit.x, options.link), options)

    before = _errors(samples, Calibration())
    after = {'fitted': _errors(samples, found)}
    if options.fit not in ('friction', 'payload'):  # These fit more than they keep.
        optimism = best.fit.errors - (problem.target - problem.design @ best.fit.x)
        after['left out'] = after['fitted'] + optimism
    errors = {name: Errors(samples.rms(before), samples.rms(x)) for name, x in after.items()}
    # The decision goes by robust errors, so that a brief contact does not make it.
    tests = {name: Errors(robust_rms(before), robust_rms(x)) for name, x in after.items()}
    if validation:
        unseen = list(_smooth(robot, validation, cutoff))
        errors['validation'] = tests['validation'] = _validated(
            unseen, found, samples.robot.nv, cutoff
        )
    base = max(problem.loss(before), 1e-30)
    declined = _objection(problem, best, base, options) or _where_worse(tests)
    calibration = Calibration() if declined else found
    problems += _findings(robot, calibration)
    lacks = coverage.missing_motion(joints, float(samples.seconds.sum()))
    problems += [Problem('identify.motion', 'warning', lack) for lack in lacks]
    trials = [_trial(candidate, base, options, candidate is best) for candidate in candidates]
    seen = conversion.uncertainty_removed(problem)
    return Identification(calibration, declined, cutoff, errors, joints, seen, trials, problems)


def _check(robot: Robot, logs: Sequence[Log], has_unloaded: bool, options: Options) -> None:
    for log in logs:
        if log.joints != logs[0].joints:
            raise LogError(f'{log.name} has other joints than {logs[0].name}')
        if not np.isfinite(log.effort).all():
            raise LogError(f'{log.name} has no effort')
    require_single_axes(logs[0].robot(robot))
    if has_unloaded and (options.fit == 'payload' or not robot.model.payloads):
        raise ArgumentError('--unloaded goes with a known payload: declare it with --payload')
    if options.link is not None and not logs[0].robot(robot).model.last_moved_body(options.link):
        raise ArgumentError(f'no joint of the logs carries link {options.link!r}')


def _smooth(robot: Robot, logs: Sequence[Log], cutoff: float) -> Iterator[MotionSegment]:
    for log in map(Log.with_moving_others, logs):
        own = log.robot(robot)
        motions = [motion for motion in smooth(log, cutoff, thin=True) if len(motion) > 1]
        if not motions:
            raise LogError(f'{log.name} is too short: it has too little motion between gaps')
        yield from (MotionSegment(own, without_effort_lag(motion, own), log) for motion in motions)


def _priors(options: Options) -> list[PriorWidths]:
    """From the strongest pull to the weakest."""
    if options.fit == 'payload':  # A pull toward no payload would only make it lighter.
        return [PriorWidths(10.0, 0.0), PriorWidths(10.0, 1.0)]
    widths = _BODY_WIDTHS if options.pull is None else (1 / options.pull,)
    drives = [PriorWidths(0.0, width) for width in _DRIVE_WIDTHS]
    links = [PriorWidths(width, max(1.0, 10 * width)) for width in widths]
    if options.fit == 'drives':
        return drives
    return links if options.fit == 'links' or options.pull else drives + links


def _trial(candidate: selection.Candidate, base: float, options: Options, chosen: bool) -> Trial:
    """`base` is the description's loss."""
    prior = candidate.fit.prior
    bodies = 'payload' if options.fit == 'payload' else 'links'
    free = [name for name, width in ((bodies, prior.bodies), ('drives', prior.drives)) if width]
    left_out, expected = ((x / base) ** 0.5 for x in (candidate.loss, candidate.expected_loss))
    return Trial(' and '.join(free), 1 / (prior.bodies or prior.drives), left_out, expected, chosen)


def _asked_for(found: Calibration, options: Options) -> Calibration:
    """The rest was fitted only so that its errors would not leak into what was asked for."""
    if options.fit == 'payload':
        return Calibration(payloads=found.payloads)
    if options.fit == 'friction':
        joints = found.joints.items()
        kept = {name: {key: x[key] for key in _FRICTION if key in x} for name, x in joints}
        return Calibration(joints={name: values for name, values in kept.items() if values})
    return found


def _errors(samples: Samples, calibration: Calibration) -> Array:
    return samples.effort - samples.predicted_effort(
        lambda r: conversion.calibrated(r, calibration)
    )


def _validated(
    segments: Sequence[MotionSegment], found: Calibration, joints: int, cutoff: float
) -> Errors:
    """Every sample counts alike here, as it does for `compare`."""
    squares = np.zeros((2, joints))
    for robot, motion, log in segments:
        history = History(log, motion, cutoff)
        for total, own in zip(squares, (robot, conversion.calibrated(robot, found)), strict=True):
            total += np.sum((motion.effort - history.predicted_effort(own)) ** 2, axis=0)[:joints]
    return Errors(*np.sqrt(squares / sum(len(segment.motion) for segment in segments)))


def _objection(
    problem: Regression, best: selection.Candidate, base: float, options: Options
) -> str | None:
    """Why the fit is not worth keeping, if so. `base` is the description's loss."""
    if options.fit == 'payload':
        # Drives that are calibrated already only get worse by being fitted again.
        without = min(base, problem.loss(problem.fit(PriorWidths(0.0, 1.0)).errors))
        had_one = options.link in problem.samples.robot.model.payloads
        if best.loss > _WORTHWHILE * without and not had_one:
            return 'the logs show no payload that friction and offsets would not explain as well'
    elif reason := coverage.too_little_motion(coverage.coverage(problem.samples)):
        return reason
    elif best.expected_loss > _WORTHWHILE * base:
        return 'the fit is no better than the description on data that it did not see'
    return None


def _where_worse(errors: dict[str, Errors]) -> str | None:
    for name, (before, after) in errors.items():
        if np.linalg.norm(after) > np.linalg.norm(before):
            return f'the fit is no better than the description on the {name} data'
    return None


def _findings(robot: Robot, found: Calibration) -> Iterator[Problem]:
    for name, ratios in found.coupling.items():
        others = listing(f'{other} (ratio {ratio:g})' for other, ratio in ratios.items())
        message = f'the drive of {name} also turns with {others}'
        yield Problem('identify.coupling', 'info', message)
    if mended := [name for name in found.links if robot.model.links[name].defect()]:
        message = f'not physical in the description, and physical now: {listing(mended)}'
        yield Problem('identify.mended', 'info', message)
