"""Set zero offsets and collision thresholds from motion without contact.

For each band of each joint, non-negative least squares fits the band's magnitude m to the features
f = (1, |v|, |a|, stiction), which gives a trend w·f. The threshold's coefficients are

    c = w · max(margin · peak(m / w·f), crest factor · RMS(m / w·f)),

where the ratios include those of five folds, each against the trend of the other four. Allowances
for friction, which one log cannot show, come on top.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros._util.optional import require
from robodyn_ros.errors import Problem, listing
from robodyn_ros.estimation.collision import bands
from robodyn_ros.estimation.collision.monitor import CollisionMonitor
from robodyn_ros.estimation.collision.replay import replay
from robodyn_ros.logs.log import Log, LogError
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.model.joints import BANDS
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_unit
from robodyn_ros.robot.terms import TERMS

MARGIN = 1.4
"""The default ratio of a threshold to the peak of free motion."""
_FOLDS = 5
_BEFORE_A_LABEL = 0.1  # In seconds. Labels lag.
_AFTER_A_LABEL = 0.3  # A touched arm rings.
_FEWEST_SECONDS = 1.0
_ADVISED_SECONDS = 10.0
_MOVING = 0.1  # In rad/s, or as much for a sliding joint.
# A short log does not show the rare peaks of noise: these many times its RMS, they are hours apart.
_CREST_FACTORS = {'push': 5.5, 'bump': 6.0, 'knock': 7.0}
_FRICTION_DRIFT = 0.2  # Friction changes as gears warm up, which no single log shows.
_BREAKAWAY = 1.5  # Of the Coulomb friction: what a gear at rest may hold, in either direction.
_FLOOR = 0.01  # The lowest threshold, in N·m, for logs without noise.
_FLOOR_SHARE = 0.005  # The same, as a share of the joint's load.
_POOR_MODEL = 0.6  # Of a joint's varying effort: a calibrated model leaves far less unexplained.

_Readings = NDArray[np.float32]


@dataclass(frozen=True)
class Tuning:
    """The result of `tune`. Arrays have the shape (joints,), and torques are in N·m or N.

    Attributes:
        calibration: Only the new offsets and thresholds.
        seconds: How much free motion was used.
        rms: The RMS of the external torque in free motion, with the new offsets.
        at_rest: The smallest steady torque that raises an event at rest.
        in_motion: The same in the logs' median motion, or NaN for a joint that did not move.
        left_out: The largest share of a threshold that a fold reached, when the threshold was set
            without that fold. Above 1, it would have raised an alarm.
        problems: Warnings, with codes `tune.*`.
    """

    calibration: Calibration
    seconds: float
    rms: Array
    at_rest: Array
    in_motion: Array
    left_out: Array
    problems: list[Problem]


def tune(
    robot: Robot,
    logs: Sequence[Log],
    measured_terms: Collection[str] = TERMS,
    margin: float = MARGIN,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Tuning:
    """Move each joint's offset so that its mean residual is zero, and then set its thresholds.

    Args:
        robot: The whole robot, with its calibration.
        logs: Recordings of the same joints. Rows near a `contact` label are left out.
        measured_terms: Those of `TERMS` that the driver's effort includes.
        margin: The ratio of a threshold to the peak of free motion, above 1.
        progress: Called now and then with the fraction that is done, from 0 to 1.

    Returns:
        The offsets and thresholds, and how sensitive they make each joint.

    Raises:
        LogError: The logs hold less than a second, or 20 samples, of usable free motion.
    """
    used = logs[0].robot(robot)
    bias = _read(robot, logs, measured_terms, lambda x: progress(x / 2))[0].mean(0, float)
    offsets = {
        joint.name: {'offset': _rounded(joint.offset - joint.scale * error, 6)}
        for joint, error in zip(used.model.coordinate_joints(), bias, strict=True)
    }
    zeroed = Robot(Calibration(joints=offsets).apply(robot.model), robot.backend)
    torque, sizes, features = _read(zeroed, logs, measured_terms, lambda x: progress(0.5 + x / 2))

    ratios = used.model.tree.drive_ratios
    unmeasured = {term: 0.0 for term in TERMS if term not in measured_terms}
    drives = [used.model.joint_of(body).scaled(**unmeasured) for body in used.model.tree.bodies]
    friction = np.abs([drive.friction for drive in drives]) @ np.abs(ratios)
    damping = np.abs([drive.damping for drive in drives]) @ ratios**2
    thresholds = {}
    at_rest, in_motion, left_out = np.zeros((3, used.nv))
    for j, joint in enumerate(used.model.coordinate_joints()):
        own = features[:, :, j].astype(np.float64)
        moving = own[:, bands.SPEED] > _MOVING * joint_unit(joint)
        load = max(float(np.abs(log.effort[:, j] - joint.offset).mean()) for log in logs)
        floor = max(_FLOOR, _FLOOR_SHARE * load / abs(joint.scale))
        fitter = _ThresholdFitter(own, moving, margin, floor, friction[j], damping[j])
        fitted, reached = zip(*map(fitter.fit, BANDS, sizes[:, :, j].T), strict=True)
        rounded = ([_rounded(x, 3) for x in coefficients] for coefficients in fitted)
        thresholds[joint.name] = dict(zip(BANDS, rounded, strict=True))
        steady = np.array(fitted[:2])  # A steady torque is no knock.
        at_rest[j] = (steady[:, bands.CONSTANT] + steady[:, bands.STICTION]).min()
        lowest = (own[moving] @ steady.T).min(axis=1)
        in_motion[j] = np.median(lowest) if _moves(moving) else np.nan
        left_out[j] = max(reached)

    rms = np.sqrt(np.mean(np.square(torque), axis=0, dtype=float))
    seconds = len(torque) * sum(len(log) * log.step for log in logs) / sum(map(len, logs))
    problems = _problems(used, logs, seconds, rms, in_motion, left_out)
    calibration = Calibration(joints=offsets, collision=thresholds)
    return Tuning(calibration, seconds, rms, at_rest, in_motion, left_out, problems)


def _free_rows(log: Log) -> NDArray[np.bool_]:
    """For each row, whether it is away from every `contact` label."""
    labelled = log.time[:0] if log.contact is None else log.time[log.contact]
    first = np.searchsorted(labelled, log.time - _AFTER_A_LABEL)
    return np.asarray(first == np.searchsorted(labelled, log.time + _BEFORE_A_LABEL))


def _read(
    robot: Robot, logs: Sequence[Log], terms: Collection[str], progress: Callable[[float], None]
) -> tuple[_Readings, _Readings, _Readings]:
    """A monitor's external torque, band magnitudes and features, at each free sample."""
    total = sum(map(len, logs))
    torque = np.empty((total, len(logs[0].joints)), np.float32)
    signals = np.empty((total, len(bands.BandSignals._fields) * len(logs[0].joints)), np.float32)
    count = done = 0
    seconds = 0.0
    for log in logs:
        monitor = CollisionMonitor(log.robot(robot), terms)
        is_free = _free_rows(log)
        before = count
        for row in replay(monitor, robot, log):
            if is_free[row] and monitor.is_ready:
                torque[count] = monitor.external_torque
                signals[count] = monitor.bands.table
                count += 1
            if not row % 1024:
                progress((done + row) / total)
        done += len(log)
        seconds += (count - before) * log.step
    if seconds < _FEWEST_SECONDS or count < 4 * _FOLDS:
        raise LogError(
            f'the logs hold {seconds:.2g} s ({count} samples) away from contacts, gaps and their '
            f'start, which is too little to tune on: record {_ADVISED_SECONDS:g} s or more'
        )
    by_row = signals[:count].reshape(count, len(bands.BandSignals._fields), -1)
    return torque[:count], by_row[:, : len(BANDS)], by_row[:, len(BANDS) :]


@dataclass(frozen=True)
class _ThresholdFitter:
    """For one joint. `features` and `moving` have a row for each free sample."""

    features: Array
    moving: NDArray[np.bool_]
    margin: float
    floor: float
    friction: float
    damping: float

    def fit(self, band: str, sizes: _Readings) -> tuple[Array, float]:
        """The coefficients, and how near any fold comes to a threshold that was set without it."""
        everything = np.arange(len(sizes))
        folds = np.array_split(everything, _FOLDS)
        trends = [self._trend(sizes, np.delete(everything, rows)) for rows in folds]
        ratios = [sizes[k] / (self.features[k] @ w) for k, w in zip(folds, trends, strict=True)]
        reached = 0.0
        for index, rows in enumerate(folds):
            unseen = self._coefficients(band, trends[index], ratios[:index] + ratios[index + 1 :])
            reached = max(reached, float((sizes[rows] / (self.features[rows] @ unseen)).max()))
        trend = self._trend(sizes, everything)
        return self._coefficients(band, trend, [*ratios, sizes / (self.features @ trend)]), reached

    def _coefficients(self, band: str, trend: Array, ratios: list[Array]) -> Array:
        """Raise the trend above the peaks, and add the allowances for friction."""
        joined = np.concatenate(ratios)
        crest = _CREST_FACTORS[band] * np.sqrt(np.mean(joined**2)) * self.margin / MARGIN
        coefficients: Array = trend * max(self.margin * joined.max(), crest)
        least = [self.floor, 0.0, 0.0, self.friction]
        if band != 'knock':
            coefficients[bands.CONSTANT] += _FRICTION_DRIFT * self.friction
            least = [self.floor, _FRICTION_DRIFT * self.damping, 0.0, _BREAKAWAY * self.friction]
        return np.maximum(coefficients, least)

    def _trend(self, sizes: _Readings, rows: Indices) -> Array:
        """How the magnitude in these rows grows with each feature. It is never below their mean."""
        trend = np.zeros(self.features.shape[1])
        if _moves(self.moving[rows]):  # At rest, speed and acceleration are only noise.
            nnls = require('scipy.optimize', 'tuning').nnls
            trend = nnls(self.features[rows], sizes[rows].astype(np.float64))[0]
        trend[bands.CONSTANT] = max(trend[bands.CONSTANT], float(sizes[rows].mean()), 1e-12)
        return trend


def _moves(moving: NDArray[np.bool_]) -> bool:
    return bool(np.mean(moving) > 0.05)


def _rounded(value: float, digits: int) -> float:
    return float(f'{value:.{digits}g}') + 0.0  # The sum turns -0.0 into 0.0.


def _problems(
    robot: Robot, logs: Sequence[Log], seconds: float, rms: Array, in_motion: Array, left_out: Array
) -> list[Problem]:
    scales = np.abs([joint.scale for joint in robot.model.coordinate_joints()])
    varying = np.max([log.effort.std(axis=0) for log in logs], axis=0) / scales
    findings = {
        'tune.still': (
            np.isnan(in_motion),
            '{} hardly moved, so the thresholds hold at rest and near this pose only',
        ),
        'tune.uneven': (
            left_out > 1.0,
            'one stretch of {} would raise an alarm under thresholds set on the rest, and is '
            'covered now; if it holds a contact, label it, and otherwise record longer',
        ),
        'tune.model': (
            ~np.isnan(in_motion) & (rms > _POOR_MODEL * varying) & (rms > 1.0),
            'the model explains little of the effort of {}: `identify` would lower the thresholds',
        ),
    }
    problems = [
        Problem(code, 'warning', message.format(listing(np.array(robot.joint_names)[joints])))
        for code, (joints, message) in findings.items()
        if joints.any()
    ]
    if seconds < _ADVISED_SECONDS:
        message = f'{seconds:.2g} s of free motion show little: expect false alarms in other motion'
        problems.append(Problem('tune.short', 'warning', message))
    return problems
