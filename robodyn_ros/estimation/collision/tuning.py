"""Set zero offsets and collision thresholds from motion without contact."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.optional import require
from robodyn_ros.errors import Problem, listing
from robodyn_ros.estimation.collision.bands import drives
from robodyn_ros.estimation.collision.monitor import CollisionMonitor
from robodyn_ros.estimation.collision.replay import replay
from robodyn_ros.logs.log import Log, LogError
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.model.joints import BANDS, WIDENINGS
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_unit
from robodyn_ros.robot.terms import TERMS

MARGIN = 1.4
_FOLDS = 5
_BEFORE_A_LABEL, _AFTER_A_LABEL = 0.1, 0.3  # Labels lag, and a touched arm rings.
_SHORTEST, _SHORT = 1.0, 10.0
_MOVING = 0.1  # In rad/s, or as much for a sliding joint.
# A short log does not show the rare peaks of noise: these many times its RMS, they are hours apart.
_CREST = {'push': 5.5, 'bump': 6.0, 'knock': 7.0}
_FRICTION_DRIFT = 0.2  # Friction changes as gears warm up, which no single log shows.
_STICTION = 1.5  # Of the Coulomb friction: what a gear at rest may hold, in either direction.
_FINEST, _FINEST_SHARE = 0.01, 0.005  # For logs without noise: N·m, and a share of the load.
_POOR_MODEL = 0.6  # Of a joint's varying effort: a calibrated model leaves far less unexplained.


@dataclass(frozen=True)
class Tuning:
    """Arrays have an entry a joint. Torques are in N·m or N."""

    calibration: Calibration
    """Only the offsets and thresholds."""
    seconds: float
    rms: Array
    at_rest: Array
    """The smallest steady torque that is felt."""
    in_motion: Array
    """The same in the logs' median motion; NaN for a joint that did not move."""
    left_out: Array
    """The largest share of a threshold reached in a stretch that was left out of its tuning."""
    problems: list[Problem]


@dataclass(frozen=True)
class _Trace:
    """The monitor's readings at each free sample."""

    torque: NDArray[np.float32]
    sizes: NDArray[np.float32]
    doubt: NDArray[np.float32]


def tune(
    robot: Robot,
    logs: Sequence[Log],
    measured_terms: Collection[str] = TERMS,
    margin: float = MARGIN,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Tuning:
    """`robot` is the whole robot, with its calibration. The logs share their joints."""
    used = logs[0].robot(robot)
    bias = _trace(robot, logs, measured_terms, lambda x: progress(x / 2)).torque.mean(0, float)
    offsets = {
        joint.name: {'offset': _rounded(joint.offset - joint.scale * error, 6)}
        for joint, error in zip(used.model.coordinate_joints(), bias, strict=True)
    }
    zeroed = Robot(Calibration(joints=offsets).apply(robot.model), robot.backend)
    trace = _trace(zeroed, logs, measured_terms, lambda x: progress(0.5 + x / 2))

    ratios, friction, damping = drives(used)
    friction = friction @ np.abs(ratios) * ('friction' in measured_terms)
    damping = damping @ ratios**2 * ('damping' in measured_terms)
    thresholds, figures = {}, []
    for j, joint in enumerate(used.model.coordinate_joints()):
        doubt = trace.doubt[:, :, j].astype(np.float64)
        load = max(float(np.abs(log.effort[:, j] - joint.offset).mean()) for log in logs)
        finest = max(_FINEST, _FINEST_SHARE * load / abs(joint.scale))
        slow = _MOVING * joint_unit(joint)
        drive = margin, finest, friction[j], damping[j], slow
        fits = [
            _Fit(band, *drive).checked(trace.sizes[:, b, j], doubt) for b, band in enumerate(BANDS)
        ]
        thresholds[joint.name] = {
            band: [_rounded(x, 3) for x in fit[0]] for band, fit in zip(BANDS, fits, strict=True)
        }
        steady, moving = np.array([fits[0][0], fits[1][0]]), doubt[doubt[:, 1] > slow]
        typical = np.median((moving @ steady.T).min(axis=1)) if _moves(doubt, slow) else np.nan
        figures.append(((steady[:, 0] + steady[:, 3]).min(), typical, max(f[1] for f in fits)))

    at_rest, in_motion, left_out = np.transpose(figures)
    rms = np.sqrt(np.mean(np.square(trace.torque), axis=0, dtype=float))
    seconds = len(trace.torque) * sum(len(x) * x.step for x in logs) / sum(map(len, logs))
    problems = _problems(used, logs, seconds, rms, in_motion, left_out)
    calibration = Calibration(joints=offsets, collision=thresholds)
    return Tuning(calibration, seconds, rms, at_rest, in_motion, left_out, problems)


def free_rows(log: Log) -> NDArray[np.bool_]:
    """Those that are not near a `contact` label."""
    labelled = log.time[:0] if log.contact is None else log.time[log.contact]
    first = np.searchsorted(labelled, log.time - _AFTER_A_LABEL)
    is_free: NDArray[np.bool_] = first == np.searchsorted(labelled, log.time + _BEFORE_A_LABEL)
    return is_free


def _trace(
    robot: Robot, logs: Sequence[Log], terms: Collection[str], progress: Callable[[float], None]
) -> _Trace:
    total, count, done, seconds = sum(map(len, logs)), 0, 0, 0.0
    shapes = ((), (len(BANDS),), (len(WIDENINGS),))
    arrays = [np.empty((total, *shape, len(logs[0].joints)), np.float32) for shape in shapes]
    torque, sizes, doubt = arrays
    for log in logs:
        monitor, free, before = CollisionMonitor(log.robot(robot), terms), free_rows(log), count
        for row in replay(monitor, robot, log):
            if free[row] and monitor.is_ready:
                torque[count] = monitor.external_torque
                sizes[count], doubt[count] = monitor.bands.sizes, monitor.bands.doubt
                count += 1
            if not row % 1024:
                progress((done + row) / total)
        done += len(log)
        seconds += (count - before) * log.step
    if seconds < _SHORTEST or count < 4 * _FOLDS:
        raise LogError(
            f'the logs hold {seconds:.2g} s ({count} samples) away from contacts, gaps and their '
            f'start, which is too little to tune on: record {_SHORT:g} s or more'
        )
    return _Trace(*(values[:count] for values in arrays))


@dataclass(frozen=True)
class _Fit:
    """The threshold of one band of one joint, as a coefficient for each of `WIDENINGS`."""

    band: str
    margin: float
    finest: float
    friction: float
    damping: float
    slow: float

    def checked(self, sizes: NDArray[np.float32], doubt: Array) -> tuple[Array, float]:
        """The coefficients, and how near each stretch comes to a threshold set without it."""
        folds = np.array_split(np.arange(len(sizes)), _FOLDS)
        shapes = [self._shape(np.delete(sizes, rows), np.delete(doubt, rows, 0)) for rows in folds]
        scores = [sizes[rows] / (doubt[rows] @ s) for rows, s in zip(folds, shapes, strict=True)]
        reached = 0.0
        for index, rows in enumerate(folds):
            unseen = self._scaled(shapes[index], scores[:index] + scores[index + 1 :])
            reached = max(reached, float((sizes[rows] / (doubt[rows] @ unseen)).max()))
        shape = self._shape(sizes, doubt)
        return self._scaled(shape, [*scores, sizes / (doubt @ shape)]), reached

    def _scaled(self, shape: Array, scores: list[Array]) -> Array:
        joined = np.concatenate(scores)
        crest = _CREST[self.band] * np.sqrt(np.mean(joined**2)) * self.margin / MARGIN
        base, by_speed, by_acceleration, at_rest = shape * max(self.margin * joined.max(), crest)
        if self.band == 'knock':
            at_rest = max(at_rest, self.friction)
        else:
            at_rest = max(at_rest, _STICTION * self.friction)
            base += _FRICTION_DRIFT * self.friction
            by_speed = max(by_speed, _FRICTION_DRIFT * self.damping)
        return np.array([max(base, self.finest), by_speed, by_acceleration, at_rest])

    def _shape(self, sizes: NDArray[np.float32], doubt: Array) -> Array:
        """How the typical size grows with each doubt. It never falls below the mean size."""
        shape = np.zeros(len(WIDENINGS))
        if _moves(doubt, self.slow):  # In a joint at rest, speed and acceleration are only noise.
            shape = require('scipy.optimize', 'tuning').nnls(doubt, sizes.astype(np.float64))[0]
        shape[0] = max(shape[0], float(sizes.mean()), 1e-12)
        return shape


def _moves(doubt: Array, slow: float) -> bool:
    return bool(np.mean(doubt[:, 1] > slow) > 0.05)


def _rounded(value: float, digits: int) -> float:
    return float(f'{value:.{digits}g}') + 0.0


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
    if seconds < _SHORT:
        message = f'{seconds:.2g} s of free motion show little: expect false alarms in other motion'
        problems.append(Problem('tune.short', 'warning', message))
    return problems
