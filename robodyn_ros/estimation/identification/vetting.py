"""Run a fit, and accept it only if neither the logs nor the result look wrong."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from robodyn_ros.errors import Problem
from robodyn_ros.estimation.identification.conversion import calibrated
from robodyn_ros.estimation.identification.procedure import fit_logs
from robodyn_ros.estimation.identification.results import Identification, Options
from robodyn_ros.estimation.identification.soundness import (
    massless_gravity,
    soundness,
    unsigned_effort,
)
from robodyn_ros.estimation.identification.suspicions import suspicion
from robodyn_ros.logs import Log, LogError
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.robot import Robot

_CONFIRMING = 0.65  # The share of a joint's RMS error that mending a slip may leave, at most.


def identify(
    robot: Robot,
    logs: Sequence[Log],
    options: Options | None = None,
    *,
    unloaded: Sequence[Log] = (),
    validation: Sequence[Log] = (),
    progress: Callable[[float], None] = lambda fraction: None,
) -> Identification:
    """Fit a robot's inertias, drives and effort scales to logs that were recorded without contact.

    The fit is least squares on effort = scale · Y(q, v, a) π + offset, with a prior that pulls the
    parameters π toward the description, and constraints that keep them physical.

    A delayed effort is allowed for. The fit is declined if a log has swapped joints, a reversed
    axis, another zero or an effort without its sign, or if it fails the tests of `Soundness`.

    Args:
        robot: The whole robot, with any calibration to start from. Its payloads were mounted
            during `logs` and `validation`.
        logs: Recordings of the same joints, with effort.
        options: What to fit, and how. None takes the defaults.
        unloaded: Further logs to fit, recorded without the robot's payloads.
        validation: Logs that are only scored. A fit that does worse on them is declined.
        progress: Called now and then with the fraction that is done, from 0 to 1.

    Returns:
        The calibration and how well it does. A fit that is no good is declined, and not raised.
        A fault of a log itself is among its problems, with a code `log.*`.

    Raises:
        ArgumentError: There is no log, a joint in use has several coordinates, `unloaded` comes
            without a known payload, or no joint of the logs carries `options.link`.
        LogError: A log is too short, has other joints than the first, or has no usable effort.
    """

    def fit(given: Sequence[Log], report: Callable[[float], None]) -> Identification:
        loaded = len(logs)
        fitted = loaded + len(unloaded)
        parts = given[:loaded], given[loaded:fitted], given[fitted:]
        return fit_logs(robot, *parts, options or Options(), report)

    every = [*logs, *unloaded, *validation]
    found = fit(every, lambda fraction: progress(0.9 * fraction))
    faults = [fault for log in every if (fault := unsigned_effort(robot, log, found.cutoff))]
    guesses = [None if faults else suspicion(robot, log, found.cutoff) for log in every]
    if any(guesses):
        mended = [x.mended if x else log for x, log in zip(guesses, every, strict=True)]
        try:
            other = fit(mended, lambda fraction: progress(0.9 + 0.1 * fraction))
        except LogError:
            other = found
        if _is_far_better(other, found):
            faults = [guess.problem for guess in guesses if guess]
            if all(fault.code == 'log.delay' for fault in faults):
                found = other
                every = mended
    faults = list(dict.fromkeys(faults))  # Two parts of one log may be given.
    found = replace(found, problems=[*faults, *found.problems])
    if fatal := [fault for fault in faults if fault.code != 'log.delay']:
        # The fit's other findings only describe how it bent to the fault. But a turned joint and
        # a turned gravity look alike.
        reason = fatal[0].message.partition(';')[0]
        gravity = [problem for problem in found.problems if problem.code == 'identify.gravity']
        if gravity and fatal[0].code == 'log.zero':
            return _declined(found, f'{reason}, or gravity is another', [*gravity, *faults])
        return _declined(found, reason, faults)
    if found.declined or (options and options.fit in ('friction', 'payload')):
        return found  # These keep only a part of their fit, so they leave much unexplained.
    return _judged(robot, every[: len(logs)], found)


def _is_far_better(mended: Identification, plain: Identification) -> bool:
    """On the fitted data or on the validation logs. Sorting undoes a swap of two joints."""
    for data in mended.errors.keys() & {'fitted', 'validation'}:
        floor = 0.003 * plain.errors[data].before.max() + 1e-30
        after, before = (np.sort(each.errors[data].after) + floor for each in (mended, plain))
        if max(np.prod(after / before), np.min(after / before)) < _CONFIRMING:
            return True
    return False


def _judged(robot: Robot, logs: Sequence[Log], found: Identification) -> Identification:
    figures = soundness(robot, calibrated(robot, found.calibration), logs, found.cutoff)
    problems = [*found.problems, *figures.problems()]
    doubts_gravity = any(problem.code == 'identify.gravity' for problem in problems)
    objection = figures.objection(doubts_gravity)
    if not robot.model.body_inertias()[1:, 0].any():
        longest = max(logs, key=lambda log: log.duration)
        if problem := massless_gravity(robot, longest, found.cutoff):
            problems.append(problem)
            objection = problem.message if problem.code == 'identify.gravity' else objection
    return _declined(found, objection, problems) if objection else replace(found, problems=problems)


def _declined(found: Identification, reason: str, problems: list[Problem]) -> Identification:
    return replace(found, calibration=Calibration(), declined=reason, problems=problems)
