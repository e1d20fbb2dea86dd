"""From a description and logs to a calibration, thresholds and gains, with a verdict on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from robodyn_ros.errors import Problem, SingularMassError, listing
from robodyn_ros.estimation.collision import CollisionMonitor
from robodyn_ros.estimation.collision.replay import replay
from robodyn_ros.estimation.collision.tuning import Tuning, tune
from robodyn_ros.estimation.gains import Gains, propose_gains
from robodyn_ros.estimation.identification import Identification, Options, identify
from robodyn_ros.estimation.identification.conversion import calibrated
from robodyn_ros.estimation.identification.soundness import DOUBTFUL, soundness
from robodyn_ros.logs import Log, LogError
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units

_FITTED_SHARE = 0.65
_CONVINCING = 0.1  # Of the effort's variation.
_SHORTEST_PART = 1.0  # s
_LARGEST_STICKING = 0.1  # rad: the error at which kp overcomes the friction.
_LABEL_LAG = 0.3  # s
# With any of these problems, the model's torques or its alarms cannot be relied on.
_BLOCKING = (
    'log.delay',
    'log.limits',
    'identify.gravity',
    'identify.unexplained',
    'identify.scale_unknown',
    'tune.model',
    'model.inertia',
    'model.dissipation',
    'check.grams',
    'check.millimetres',
    'check.tensor',
)
_MOTIONS = {
    'still': 'Move {}, which stood still.',
    'one-way': 'Move {} in both directions.',
    'narrow': 'Move {} over a wider range.',
    'slow': 'Move {} faster.',
    'gentle': 'Accelerate {} harder.',
}
_LONGER = 'Record a minute or more of the motion that the arm will do, for its thresholds.'
_RECORDINGS = {
    'log.delay': 'Record with effort and position stamped at the same moment.',
    'log.unsigned': 'Record an effort that has its sign.',
    'log.frozen': 'Find out why the driver repeated its effort, and record again.',
    'identify.unexplained': 'Record again without contact, and with cables and tools fixed.',
    'identify.scale': 'Record with and without a weighed, off-centre payload, for `identify '
    '--payload --unloaded`. That fixes the torque for one unit of effort.',
    'tune.short': _LONGER,
    'tune.uneven': _LONGER,
}


@dataclass(frozen=True, eq=False)
class Commissioning:
    """The result of `commission`.

    Attributes:
        calibration: What to change in the robot that was given: the fit, and the thresholds.
        fit: The identification. Its 'validation' errors are those on `left_out`.
        fitted: The first part of each log.
        left_out: The rest of each.
        is_model_sound: Whether the fit was accepted, or the description needed none.
        tuning: The thresholds, or None if none could be set.
        alarms: How many the thresholds from `left_out` raised in `fitted`. If any, they were set
            again on both.
        gains: For the joints in use, or None if the model is not sound or has a massless joint.
        objections: Why the arm is not ready. Empty if it is.
        record_next: What further logs should hold, as sentences.
        problems: Every warning and note of the logs, the model, the fit and the tuning.
    """

    calibration: Calibration
    fit: Identification
    fitted: list[Log]
    left_out: list[Log]
    is_model_sound: bool
    tuning: Tuning | None
    alarms: int
    gains: Gains | None
    objections: list[str]
    record_next: list[str]
    problems: list[Problem]


def commission(
    robot: Robot,
    logs: Sequence[Log],
    rate: float,
    options: Options | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Commissioning:
    """Fit the first 65% of each log, and judge the fit and tune the thresholds on the rest.

    Args:
        robot: The whole robot, with any calibration to start from.
        logs: Recordings of the same joints in free motion.
        rate: Of the control loop, in Hz.
        options: What to fit, and how. None takes the defaults.
        progress: Called now and then with the fraction that is done, from 0 to 1.

    Raises:
        LogError: A log is too short to be split, or has no usable effort.
    """
    fitted, left_out = (list(parts) for parts in zip(*map(_split, logs), strict=True))
    fit = identify(
        robot, fitted, options, validation=left_out, progress=lambda x: progress(0.6 * x)
    )
    model = calibrated(robot, fit.calibration)
    unexplained = soundness(robot, model, left_out, fit.cutoff).unexplained
    needs_no_fit = 'no better than' in (fit.declined or '') and unexplained < DOUBTFUL
    is_sound = fit.declined is None or needs_no_fit
    objections = [] if is_sound else [f'the fit is declined: {fit.declined}']
    if fit.declined is None and unexplained > DOUBTFUL:
        objections.append(f'on the data left out, {unexplained:.0%} of the effort is unexplained')
    if unmoved := [joint.joint for joint in fit.coverage if not joint.reverses]:
        objections.append(f'the logs do not show {listing(unmoved)} moving in both directions')
    problems = [*(problem for log in logs for problem in log.problems), *model.problems]
    problems += fit.problems

    tuning = None
    alarms = 0
    gains = None
    if is_sound:
        try:
            gains = propose_gains(logs[0].robot(model), rate)
            problems += _soft_gains(logs[0].robot(model), gains)
            if all(problem.code != 'log.delay' for problem in problems):
                tuning, alarms = _tuned(model, fitted, left_out, lambda x: progress(0.6 + 0.4 * x))
                problems += tuning.problems
        except (LogError, SingularMassError) as error:
            objections.append(str(error))
    problems += _rate_problems(logs, rate)
    # A far move is believed if it predicts the unseen data closely: the description was poor.
    blocking = (*_BLOCKING, 'identify.moved') if unexplained > _CONVINCING else _BLOCKING
    objections += [problem.message for problem in problems if problem.code in blocking]
    calibration = fit.calibration.updated(tuning.calibration) if tuning else fit.calibration
    record_next = list(dict.fromkeys(_recordings(fit, problems, rate)))
    return Commissioning(calibration, fit, fitted, left_out, is_sound, tuning, alarms, gains,
                         objections, record_next, problems)  # fmt: skip


def _split(log: Log) -> tuple[Log, Log]:
    """The share is one of the motion, so that a long rest at the end does not fill the rest."""
    speed = np.abs(log.velocity).max(axis=1)
    weights = np.cumsum(np.where(speed > 0.1 * np.percentile(speed, 99), 1.0, 0.1))
    middle = int(np.searchsorted(weights, _FITTED_SHARE * weights[-1]))
    if min(middle, len(log) - middle) * log.step < _SHORTEST_PART:
        raise LogError(f'{log.name} is too short: record half a minute of motion')
    return log[:middle], log[middle:]


def _tuned(
    model: Robot, fitted: list[Log], left_out: list[Log], progress: Callable[[float], None]
) -> tuple[Tuning, int]:
    """The fit flatters the data that it saw, so the thresholds come from the rest."""
    tuning = tune(model, left_out, progress=lambda fraction: progress(0.4 * fraction))
    tuned = calibrated(model, tuning.calibration)
    alarms = sum(_false_alarms(tuned, log) for log in fitted)
    if alarms:
        tuning = tune(model, [*fitted, *left_out], progress=lambda x: progress(0.6 + 0.4 * x))
    return tuning, alarms


def _false_alarms(robot: Robot, log: Log) -> int:
    monitor = CollisionMonitor(log.robot(robot))
    events = [event for _ in replay(monitor, robot, log) for event in monitor.take_events()]
    labels = log.time[:0] if log.contact is None else log.time[log.contact]
    return sum(
        not np.any((labels > event.start - _LABEL_LAG) & (labels < event.end + _LABEL_LAG))
        for event in [*events, *monitor.take_events()]
    )


def _soft_gains(robot: Robot, gains: Gains) -> list[Problem]:
    joints = robot.model.coordinate_joints()
    friction = np.array([joint.friction + joint.presliding + joint.hysteresis for joint in joints])
    is_soft = friction > _LARGEST_STICKING * joint_units(robot) * gains.kp
    message = (
        f'the gains of {listing(np.array(robot.joint_names)[is_soft])} are too soft to hold a '
        'position against friction, as the model shows too little inertia there to allow more. '
        'The motors may add inertia that the logs did not show: raise kd and then kp on the arm'
    )
    return [Problem('commission.gains', 'warning', message)] if is_soft.any() else []


def _rate_problems(logs: Sequence[Log], rate: float) -> list[Problem]:
    recorded = 1 / min(log.step for log in logs)
    if recorded > 0.7 * rate:
        return []
    message = (
        f'the logs have {recorded:.3g} samples a second, and the loop is to run at {rate:g} Hz. '
        'The gains need states at that rate, and the thresholds have not seen their noise. '
        'If the driver is no faster than the logs, give --rate'
    )
    return [Problem('commission.rate', 'warning', message)]


def _recordings(fit: Identification, problems: Sequence[Problem], rate: float) -> Iterator[str]:
    for lack, sentence in _MOTIONS.items():
        if names := [joint.joint for joint in fit.coverage if lack in joint.lacks]:
            yield sentence.format(listing(names))
    for problem in problems:
        if problem.code in _RECORDINGS:
            yield _RECORDINGS[problem.code]
        if problem.code == 'commission.rate':
            yield f'Record the joint states at the control rate, {rate:g} Hz.'
