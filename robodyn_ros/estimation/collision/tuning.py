"""Set zero offsets and collision thresholds from motion without contact.

For each band of each joint, non-negative least squares fits the band's magnitude m to the features
f = (1, |v|, |a|, stiction), which gives a trend w·f. The threshold's coefficients are

    c = w · max(margin · peak(m / w·f), crest factor · RMS(m / w·f)),

where the ratios include those of five folds, each against the trend of the other four. What a jolt
or a stuck gear explains is taken from m first, and has coefficients of its own. A peak counts only
if it lasts as long as the detector waits.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros._util.optional import require
from robodyn_ros.errors import Problem, listing
from robodyn_ros.estimation.collision import bands
from robodyn_ros.estimation.collision.gears import held_friction
from robodyn_ros.estimation.collision.monitor import CollisionMonitor
from robodyn_ros.estimation.collision.replay import replay
from robodyn_ros.logs.log import Log, LogError
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.model.joints import BANDS, Joint
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units
from robodyn_ros.robot.terms import TERMS

MARGIN = 1.4
"""The default ratio of a threshold to the peak of free motion."""
_FOLDS = 5
_BEFORE_A_LABEL = 0.1  # In seconds. Labels lag.
_AFTER_A_LABEL = 0.4  # A touched arm rings, and the slowest band takes this long to forget.
_FEWEST_SECONDS = 1.0
_ADVISED_SECONDS = 10.0
_MOVING = 0.1  # In rad/s, or as much for a sliding joint.
# A short log does not show the rare peaks of noise: these many times its RMS, they are hours apart.
_CREST_FACTORS = {'push': 5.5, 'bump': 6.0, 'knock': 7.0}
_JOLT_SHARES = {'push': 0.15, 'bump': 0.5, 'knock': 1.0}
_WAIT = 0.018  # In seconds: three samples at 100 Hz. The spikes of an abrupt stop are shorter.
_DRIFT = 0.2  # Friction changes by up to this share as gears warm up, which no single log shows.
_BREAKAWAY = 1.1  # Of the dry friction: what a gear at rest may hold, in either direction.
_LEAST_STICKING = 0.8  # The least coefficient of that friction.
_MOST_ROWS = 30_000  # Means and trends need no more. Peaks are taken from all.
_STRETCHES = 15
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
        at_rest: The smallest steady torque that raises an event at rest, at the median load.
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
    plain = Robot(robot.model.with_joint_values(drift=0.0), robot.backend)
    torques = _read(plain, _thinned(logs), measured_terms, 'external_torque', lambda _: None)
    bias = torques.mean(axis=0, dtype=float)
    offsets = {
        joint.name: {'offset': _rounded(joint.offset - joint.scale * error, 6)}
        for joint, error in zip(used.model.coordinate_joints(), bias, strict=True)
    }
    drifting = {name: {'drift': _DRIFT} for name in offsets}
    zeroed = Robot(
        Calibration(joints=offsets, collision=drifting).apply(robot.model), robot.backend
    )
    signals = _read(zeroed, logs, measured_terms, 'bands.table', progress)
    sizes, features = np.split(signals.reshape(len(signals), -1, used.nv), [len(BANDS)], axis=1)
    moving = features[:, bands.SPEED] > _MOVING * joint_units(used)
    is_driven = any(map(_moves, moving.T))
    wait = _WAIT if is_driven else 0.0
    window = 1 + math.ceil(wait / max(log.step for log in logs))
    friction = _friction_at_rest(used, logs, measured_terms)

    thresholds = {}
    at_rest, in_motion, left_out = np.zeros((3, used.nv))
    for j, joint in enumerate(used.model.coordinate_joints()):
        own = features[:, :, j].astype(np.float64)
        load = max(float(np.abs(log.effort[:, j] - joint.offset).mean()) for log in logs)
        floor = max(_FLOOR, _FLOOR_SHARE * load / abs(joint.scale))
        fitter = _ThresholdFitter(own, moving[:, j], margin, floor, friction[j], is_driven, window)
        fitted, reached = zip(*map(fitter.fit, BANDS, sizes[:, :, j].T), strict=True)
        thresholds[joint.name] = _entry(joint, fitted, wait, bool(is_driven or friction[j]))
        steady = np.array(fitted[:2])  # A steady torque is no knock.
        at_rest[j] = (steady @ [1.0, 0.0, 0.0, 1.0, 0.0, friction[j], 0.0]).min()
        lowest = (own[moving[:, j]] @ steady.T).min(axis=1)
        in_motion[j] = np.median(lowest) if _moves(moving[:, j]) else np.nan
        left_out[j] = max(reached)

    rms = np.sqrt(np.mean(np.square(sizes[:, BANDS.index('bump')]), axis=0, dtype=float))
    seconds = _seconds(logs, len(signals))
    problems = _problems(used, logs, seconds, rms, in_motion, left_out)
    calibration = Calibration(joints=offsets, collision=thresholds)
    return Tuning(calibration, seconds, rms, at_rest, in_motion, left_out, problems)


def _free_rows(log: Log) -> NDArray[np.bool_]:
    """For each row, whether it is away from every `contact` label."""
    labelled = log.time[:0] if log.contact is None else log.time[log.contact]
    first = np.searchsorted(labelled, log.time - _AFTER_A_LABEL)
    return np.asarray(first == np.searchsorted(labelled, log.time + _BEFORE_A_LABEL))


def _thinned(logs: Sequence[Log]) -> Sequence[Log]:
    """The logs, or evenly spread stretches of long ones, as long as those hold free motion."""
    share = _MOST_ROWS / sum(int(_free_rows(log).sum()) + 1 for log in logs)
    thinned = []
    for log in logs:
        length = max(math.ceil(share * len(log) / _STRETCHES), round(2.0 / (log.step or 1.0)))
        if length * _STRETCHES >= len(log):
            thinned.append(log)
        else:
            starts = np.linspace(0, len(log) - length, _STRETCHES).astype(int)
            thinned += [log[start : start + length] for start in starts]
    return thinned


def _seconds(logs: Sequence[Log], rows: int) -> float:
    return rows * sum(len(log) * log.step for log in logs) / sum(map(len, logs))


def _read(
    robot: Robot,
    logs: Sequence[Log],
    terms: Collection[str],
    attribute: str,
    progress: Callable[[float], None],
) -> _Readings:
    """An attribute of a monitor, with a row for each free sample."""
    total = sum(map(len, logs))
    read = attrgetter(attribute)
    readings = np.empty(
        (total, len(read(CollisionMonitor(logs[0].robot(robot), terms)))), np.float32
    )
    count = done = 0
    for log in logs:
        monitor = CollisionMonitor(log.robot(robot), terms)
        is_free = _free_rows(log).tolist()
        for row in replay(monitor, robot, log):
            if is_free[row] and monitor.is_ready:
                readings[count] = read(monitor)
                count += 1
            if not row % 1024:
                progress((done + row) / total)
        done += len(log)
    if (seconds := _seconds(logs, count)) < _FEWEST_SECONDS or count < 4 * _FOLDS:
        raise LogError(
            f'the logs hold {seconds:.2g} s ({count} samples) away from contacts, gaps and their '
            f'start, which is too little to tune on: record {_ADVISED_SECONDS:g} s or more'
        )
    return readings[:count]


def _friction_at_rest(robot: Robot, logs: Sequence[Log], terms: Collection[str]) -> Array:
    """What each joint's gears may hold under the logs' median load, in N·m or N."""
    model = robot.model
    loads = np.zeros(robot.nv)
    if model.tree.has_gear_terms:
        poses = np.concatenate([log.position[:: 1 + len(log) // _MOST_ROWS] for log in logs])
        loads = np.median(np.abs(robot.gravity_torque(poses)), axis=0)
    friction = np.zeros(robot.nv)
    for body, ratios in model.tree.drives if 'friction' in terms else ():
        for coordinate, ratio in ratios:
            held = held_friction(model.joint_of(body), float(loads[ratios[0][0]]))
            friction[coordinate] += abs(ratio) * held
    return friction


def _entry(joint: Joint, fitted: Sequence[Array], wait: float, has_gears: bool) -> dict[str, Any]:
    """A joint's part of the `collision` section. Without motion or friction, format 1 holds it."""
    count = bands.UNLEARNED if has_gears else bands.JOLT
    rounded = ([_rounded(x, 3) for x in coefficients[:count]] for coefficients in fitted)
    entry: dict[str, Any] = dict(zip(BANDS, rounded, strict=True))
    if has_gears or joint.wait or joint.drift:  # Earlier values must not outlive their thresholds.
        entry |= {'wait': wait, 'drift': _DRIFT if has_gears else 0.0}
    return entry


@dataclass(frozen=True)
class _ThresholdFitter:
    """For one joint. `features` and `moving` have a row for each free sample.

    `is_driven` says whether any joint moves, and `window` is the samples that a peak must last.
    """

    features: Array
    moving: NDArray[np.bool_]
    margin: float
    floor: float
    friction: float
    is_driven: bool
    window: int

    def fit(self, band: str, sizes: _Readings) -> tuple[Array, float]:
        """The coefficients, and how near any fold comes to a threshold that was set without it."""
        least = np.zeros(self.features.shape[1])
        least[bands.JOLT] = _JOLT_SHARES[band] if self.is_driven else 0.0
        least[bands.STICKING] = _LEAST_STICKING
        # No allowance takes away the ordinary noise, which the crest factor must see.
        left = np.maximum(sizes - self.features @ least, np.minimum(sizes, sizes.mean()))
        least[bands.CONSTANT] = self.floor
        least[bands.UNLEARNED] = 0.0 if band == 'knock' else 1.0

        thinned = np.arange(0, len(sizes), 1 + len(sizes) // _MOST_ROWS)
        edges = np.linspace(0, len(sizes), _FOLDS + 1).astype(int)
        folds = list(map(slice, edges[:-1], edges[1:]))
        trends = [
            self._trend(left, thinned[(thinned < k.start) | (thinned >= k.stop)]) for k in folds
        ]
        spreads = [
            self._spread(left[k] / (self.features[k] @ w))
            for k, w in zip(folds, trends, strict=True)
        ]
        reached = 0.0
        for index, rows in enumerate(folds):
            unseen = self._coefficients(
                band, trends[index], spreads[:index] + spreads[index + 1 :], least
            )
            reached = max(reached, self._spread(sizes[rows] / (self.features[rows] @ unseen))[0])
        trend = self._trend(left, thinned)
        whole = self._spread(left / (self.features @ trend))
        return self._coefficients(band, trend, [*spreads, *[whole] * _FOLDS], least), reached

    def _spread(self, ratios: Array) -> tuple[float, float]:
        """Their highest peak that lasts, and their mean square."""
        lasting = require('scipy.ndimage', 'tuning').minimum_filter1d(ratios, self.window)
        return float(lasting.max()), float(np.mean(ratios**2))

    def _coefficients(
        self, band: str, trend: Array, spreads: list[tuple[float, float]], least: Array
    ) -> Array:
        """Raise the trend above the peaks, and add the allowances."""
        peaks, squares = np.transpose(spreads)
        crest = _CREST_FACTORS[band] * np.sqrt(squares.mean()) * self.margin / MARGIN
        coefficients: Array = np.maximum(trend * max(self.margin * peaks.max(), crest), least)
        if self.friction:
            # The model's error and what a gear holds are independent, so their squares add.
            base = coefficients[bands.CONSTANT]
            needed = (
                math.hypot(base, _BREAKAWAY * self.friction) - base - coefficients[bands.STICTION]
            )
            coefficients[bands.STICKING] = max(needed / self.friction, _LEAST_STICKING)
        return coefficients

    def _trend(self, sizes: Array, rows: Indices) -> Array:
        """How the magnitude in these rows grows with each feature. It is never below their mean."""
        trend = np.zeros(self.features.shape[1])
        if _moves(self.moving[rows]):  # At rest, speed and acceleration are only noise.
            nnls = require('scipy.optimize', 'tuning').nnls
            trend[: bands.JOLT] = nnls(self.features[rows, : bands.JOLT], sizes[rows])[0]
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
