"""From logs to a calibration: the order of the steps, and the decision to accept the fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError, Problem, listing
from robodyn_ros.estimation.filters import smooth, without_effort_lag
from robodyn_ros.estimation.identification import conversion, mounting, scales, selection
from robodyn_ros.estimation.identification.coverage import (
    Coverage,
    coverage,
    missing_motion,
    too_little_motion,
)
from robodyn_ros.estimation.identification.regression import Freedom, Regression, deviation
from robodyn_ros.estimation.identification.results import Errors, Identification, Options, Trial
from robodyn_ros.estimation.identification.samples import Samples, Stretch, suitable_cutoff
from robodyn_ros.logs import Log, LogError
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.model.drive import fields_of
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import require_single_axes

_DRIVE_FREEDOMS = (0.1, 0.3, 1.0, 10.0)
_PART_FREEDOMS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_WORTHWHILE = 0.9  # The share of the squared error that a fit may leave, at most.
_FRICTION = fields_of('damping', 'friction')


def identify(
    robot: Robot,
    logs: Sequence[Log],
    options: Options | None = None,
    *,
    unloaded: Sequence[Log] = (),
    validation: Sequence[Log] = (),
    progress: Callable[[float], None] = lambda fraction: None,
) -> Identification:
    """Fit `robot` to logs of the same joints, recorded without contact.

    The robot's payloads were mounted during `logs` and `validation`, and not during `unloaded`.
    `validation` takes no part in the fit, but a fit that does worse there is declined.
    """
    options = options or Options()
    _check(robot, logs, unloaded, validation, options)
    cutoff = options.cutoff or suitable_cutoff([*logs, *unloaded])
    bare = Robot(replace(robot.model, payloads={}), robot.backend)
    stretches = [*_smooth(robot, logs, cutoff), *_smooth(bare, unloaded, cutoff)]
    samples = Samples.choose(logs[0].robot(robot), stretches, cutoff)
    del stretches  # A long log's are large, and only the chosen samples are needed.
    if not samples.has_effort.any():
        raise LogError('the effort never changes: the driver does not report it')
    given, robot = robot, samples.robot
    joints = coverage(robot, samples)
    progress(0.1)

    problem, problems = scales.scaled_regression(samples, joints, options)
    problems = [*mounting.gravity_problems(samples), *problems]
    progress(0.3)
    working = selection.working_freedom(problem)
    if options.fit == 'payload':
        problem = selection.with_lift_offsets_held(problem, robot)
    else:
        turns = np.array([joint.reverses for joint in joints])
        if options.find_coupling and options.fit != 'friction':
            problem = selection.with_couplings(problem, robot, working)
        problem = selection.with_friction_speeds(problem, robot, working, turns)
    problem = problem.reweighted(problem.fit(working).errors)
    progress(0.5)

    candidates = []
    freedoms = _freedoms(options)
    for candidate in selection.candidates(problem, robot, freedoms):
        candidates.append(candidate)
        progress(0.5 + 0.5 * len(candidates) / len(freedoms))
    if options.fit in ('auto', 'links'):
        problem, candidates = selection.with_lift_weights(problem, robot, candidates)
    best = selection.simplest_good(candidates)
    found = _asked_for(conversion.calibration(robot, problem, best.fit.x, options.link), options)

    before, after = _errors(samples, Calibration()), _errors(samples, found)
    errors = {'fitted': Errors(samples.rms(before), samples.rms(after))}
    tests = {'fitted': Errors(deviation(before), deviation(after))}
    if options.fit not in ('friction', 'payload'):  # These fit more than they keep.
        optimism = best.fit.errors - (problem.target - problem.design @ best.fit.x)
        errors['left out'] = Errors(samples.rms(before), samples.rms(after + optimism))
        tests['left out'] = Errors(deviation(before), deviation(after + optimism))
    if validation:
        errors['validation'] = tests['validation'] = _validated(
            _smooth(given, validation, cutoff), found, robot.nv
        )
    base = max(problem.loss(before), 1e-30)
    declined = next(_objections(problem, best, base, tests, joints, options), None)
    problems += _findings(robot, found) if not declined else []
    lacks = missing_motion(joints, float(samples.seconds.sum()))
    problems += [Problem('identify.motion', 'warning', lack) for lack in lacks]
    trials = [
        Trial(
            'drives' if not c.fit.freedom.parts else _rich_name(options, c.fit.freedom),
            1 / (c.fit.freedom.parts or c.fit.freedom.drives),
            (c.loss / base) ** 0.5,
            (c.risk / base) ** 0.5,
            c is best,
        )
        for c in candidates
    ]
    seen = conversion.seen(robot, problem)
    calibration = Calibration() if declined else found
    return Identification(calibration, declined, cutoff, errors, joints, seen, trials, problems)


def _check(
    robot: Robot,
    logs: Sequence[Log],
    unloaded: Sequence[Log],
    validation: Sequence[Log],
    options: Options,
) -> None:
    if not logs:
        raise ArgumentError('identification needs at least one log')
    for log in (*logs, *unloaded, *validation):
        if log.joints != logs[0].joints:
            raise LogError(f'{log.name} has other joints than {logs[0].name}')
        if not np.isfinite(log.effort).all():
            raise LogError(f'{log.name} has no effort')
    require_single_axes(logs[0].robot(robot))
    if unloaded and (options.fit == 'payload' or not robot.model.payloads):
        raise ArgumentError('--unloaded goes with a known payload: declare it with --payload')
    if options.link is not None and not logs[0].robot(robot).model.last_moved_body(options.link):
        raise ArgumentError(f'no joint of the logs carries link {options.link!r}')


def _smooth(robot: Robot, logs: Sequence[Log], cutoff: float) -> list[Stretch]:
    stretches = []
    for log in map(Log.with_moving_others, logs):
        own = log.robot(robot)
        motions = [motion for motion in smooth(log, cutoff, thin=True) if len(motion) > 1]
        if not motions:
            raise LogError(f'{log.name} is too short: it has too little motion between gaps')
        stretches += [Stretch(own, without_effort_lag(motion, own)) for motion in motions]
    return stretches


def _freedoms(options: Options) -> list[Freedom]:
    """From the strongest pull to the weakest."""
    if options.fit == 'payload':  # A pull toward no payload would only make it lighter.
        return [Freedom(10.0, 0.0), Freedom(10.0, 1.0)]
    widths = _PART_FREEDOMS if options.pull is None else (1 / options.pull,)
    drives = [Freedom(0.0, width) for width in _DRIVE_FREEDOMS]
    links = [Freedom(width, max(1.0, 10 * width)) for width in widths]
    if options.fit == 'drives':
        return drives
    return links if options.fit == 'links' or options.pull else drives + links


def _rich_name(options: Options, freedom: Freedom) -> str:
    parts = 'payload' if options.fit == 'payload' else 'links'
    return f'{parts} and drives' if freedom.drives else parts


def _asked_for(found: Calibration, options: Options) -> Calibration:
    """The rest was fitted only so that its errors would not leak into what was asked for."""
    if options.fit == 'payload':
        return Calibration(payloads=found.payloads)
    if options.fit == 'friction':
        joints = {
            name: kept
            for name, values in found.joints.items()
            if (kept := {key: values[key] for key in _FRICTION if key in values})
        }
        return Calibration(joints=joints)
    return found


def _errors(samples: Samples, calibration: Calibration) -> Array:
    return samples.effort - samples.evaluate(
        lambda robot: conversion.calibrated(robot, calibration).predicted_effort
    )


def _validated(stretches: Sequence[Stretch], found: Calibration, joints: int) -> Errors:
    """Every sample counts alike here, as it does for `compare`."""
    squares = np.zeros((2, joints))
    for robot, m in stretches:
        for total, own in zip(squares, (robot, conversion.calibrated(robot, found)), strict=True):
            predicted = own.predicted_effort(m.position, m.velocity, m.acceleration)
            total += np.sum((m.effort - predicted) ** 2, axis=0)[:joints]
    return Errors(*np.sqrt(squares / sum(len(motion) for _, motion in stretches)))


def _objections(
    problem: Regression,
    best: selection.Candidate,
    base: float,
    errors: dict[str, Errors],
    joints: Sequence[Coverage],
    options: Options,
) -> Iterator[str]:
    if options.fit == 'payload':
        # Drives that are calibrated already only get worse by being fitted again.
        without = min(base, problem.loss(problem.fit(Freedom(0.0, 1.0)).errors))
        had_one = options.link in problem.samples.robot.model.payloads
        if best.loss > _WORTHWHILE * without and not had_one:
            yield 'the logs show no payload that friction and offsets would not explain as well'
    elif reason := too_little_motion(joints):
        yield reason
    elif best.risk > _WORTHWHILE * base:
        yield 'the fit is no better than the description on data that it did not see'
    for name, (before, after) in errors.items():
        if np.linalg.norm(after) > np.linalg.norm(before):
            yield f'the fit is no better than the description on the {name} data'


def _findings(robot: Robot, found: Calibration) -> list[Problem]:
    problems = [
        Problem(
            'identify.coupling',
            'info',
            f'the drive of {name} also turns with '
            + listing(f'{other} (ratio {ratio:g})' for other, ratio in ratios.items()),
        )
        for name, ratios in found.coupling.items()
    ]
    if mended := [name for name in found.links if robot.model.links[name].defect()]:
        message = f'not physical in the description, and physical now: {listing(mended)}'
        problems.append(Problem('identify.mended', 'info', message))
    return problems
