"""Judge a fit by what it leaves unexplained, and by how far it had to move the description.

That a fit improves on the description proves little: on a faulty log, almost any change does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import Problem, listing
from robodyn_ros.estimation.filters import SmoothMotion
from robodyn_ros.estimation.history import History
from robodyn_ros.estimation.identification.regression import robust_rms
from robodyn_ros.estimation.identification.suspicions import busiest_motion, thinned
from robodyn_ros.logs import Log
from robodyn_ros.model.model import EARTH_GRAVITY
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import slow_speeds

DOUBTFUL = 0.3
"""The share of the effort's variation that a fit may leave. On real arms it is 0.01 to 0.25."""
_UNSOUND = 0.5
_DOUBTFUL_JOINT = 0.6
_UNSOUND_JOINT = 0.9
_SIZEABLE = 0.15  # Of the largest joint's variation. A small wrist's effort may be mostly noise.
_LEAST_VARIATION = 0.1  # Of the effort's size. An arm that hardly moves shows little but noise.
# Shares of the description's gravity torque. A right description moves by up to 0.2.
_MOVED = 0.35
_MOVED_FAR = 0.5
_FEWEST_MOVING = 50  # Samples.
_MASS_FACTOR = 1.5
_WELL_EXPLAINED = 0.2  # Then even a far move is believed: the description was poor.
_FOR_OTHER_GRAVITY = 0.6  # The share of the squared error that it may leave, at most.


class Soundness(NamedTuple):
    """The absolute figures of a fit.

    Attributes:
        unexplained: The RMS error over the RMS variation of the effort, for all joints together.
        by_joint: The same for each joint whose effort varies enough to matter.
        gravity_moved: The RMS change of the gravity torque in the logs' poses, as a share of the
            description's. Zero if that has none.
        mass_ratio: The moving mass after the fit over that before. One if there was none.
    """

    unexplained: float
    by_joint: dict[str, float]
    gravity_moved: float
    mass_ratio: float

    def objection(self, doubts_gravity: bool) -> str | None:
        """Say why the fit must be declined, or return None.

        Args:
            doubts_gravity: Another gravity explains the logs clearly better.
        """
        if doubts_gravity and (self.gravity_moved > _MOVED or self.unexplained > _WELL_EXPLAINED):
            return 'the logs were recorded under another gravity than the robot was given'
        if self.unexplained > _UNSOUND:
            return f"the fit leaves {self.unexplained:.0%} of the effort's variation unexplained"
        if joints := [name for name, share in self.by_joint.items() if share > _UNSOUND_JOINT]:
            return f'the fit explains next to nothing of the effort of {listing(joints)}'
        if self.gravity_moved > _MOVED_FAR and self.unexplained > _WELL_EXPLAINED:
            return (
                f'the fit moves the gravity torque by {self.gravity_moved:.0%}, and still leaves '
                f"{self.unexplained:.0%} of the effort's variation unexplained"
            )
        return None

    def problems(self) -> list[Problem]:
        """Warn of figures that are doubtful, though they need not decline the fit."""
        problems = []
        poor = [f'{name} ({x:.0%})' for name, x in self.by_joint.items() if x > _DOUBTFUL_JOINT]
        if poor or self.unexplained > DOUBTFUL:
            where = f', most of all on {listing(poor)}' if poor else ''
            message = (
                f"{self.unexplained:.0%} of the effort's variation is left unexplained{where}: "
                'look for contacts, cables, a loose tool, or a log of another robot'
            )
            problems.append(Problem('identify.unexplained', 'warning', message))
        if self.gravity_moved > _MOVED or not 1 / _MASS_FACTOR < self.mass_ratio < _MASS_FACTOR:
            message = (
                f'the fit moves the gravity torque by {self.gravity_moved:.0%}, and the moving '
                f'mass by {self.mass_ratio - 1:+.0%}: unless the description is that poor, look '
                'for a tool that is not declared, or another mounting'
            )
            problems.append(Problem('identify.moved', 'warning', message))
        return problems


def soundness(before: Robot, after: Robot, logs: Sequence[Log], cutoff: float) -> Soundness:
    """Measure a fit on each log's `busiest_motion`. A brief contact hardly counts.

    Args:
        before: The whole robot, as it was given.
        after: The same with the fitted calibration.
        logs: Those that were fitted, with the robots' payloads.
        cutoff: Of the low-pass filter, in Hz.
    """
    used = slice(len(logs[0].joints))
    pieces = []
    for log in logs:
        own, motion = busiest_motion(after, log, cutoff)
        # At rest, a gear holds any torque up to its friction, which no model predicts.
        moving = np.flatnonzero((np.abs(motion.velocity) > slow_speeds(own)).any(axis=1))
        motion = thinned(motion[moving] if len(moving) >= _FEWEST_MOVING else motion)
        described = before.with_joints(own.joint_names, own.model.held)
        predicted = History(log.with_moving_others(), motion, cutoff).predicted_effort(own)
        gravity = [robot.gravity_torque(motion.position) for robot in (described, own)]
        pieces.append(np.array([motion.effort, predicted, *gravity])[:, :, used])
    effort, predicted, old_gravity, new_gravity = np.concatenate(pieces, axis=1)
    scale = np.abs([after.model.joints[name].scale for name in logs[0].joints])
    errors = robust_rms(effort - predicted) / scale
    variation = np.maximum(effort.std(axis=0), _LEAST_VARIATION * _rms(effort)) / scale + 1e-30
    # A light joint's scale is a guess, so it must be sizeable in the effort's unit too.
    sizes = np.minimum(*(x / x.max() for x in (variation, variation * scale)))
    shares = zip(logs[0].joints, errors / variation, sizes, strict=True)
    weight = float(np.linalg.norm(_rms(old_gravity)))
    moved = float(np.linalg.norm(_rms(new_gravity - old_gravity)))
    old_mass, new_mass = (robot.model.body_inertias()[1:, 0].sum() for robot in (before, after))
    return Soundness(
        float(np.linalg.norm(errors) / np.linalg.norm(variation)),
        {name: float(share) for name, share, size in shares if size > _SIZEABLE},
        moved / weight if weight > 0.01 * np.linalg.norm(variation) else 0.0,
        float(new_mass / old_mass) if old_mass > 0.0 else 1.0,
    )


def _rms(values: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(values**2, axis=0)))


def unsigned_effort(robot: Robot, log: Log, cutoff: float) -> Problem | None:
    """Notice a driver that reports only the size of each effort, as some do for a current.

    Such an effort touches zero and never passes it, although the joint moves both ways and its
    torque must change sign. One joint alone may look so by chance, unless no effort is negative.

    Args:
        robot: The whole robot.
        log: A recording of it.
        cutoff: Of the low-pass filter, in Hz.

    Returns:
        The warning `log.unsigned`, or None.
    """
    lowest = log.effort.min(axis=0)
    touches = (lowest >= 0.0) & (lowest < 0.03 * np.percentile(log.effort, 90, axis=0))
    if not touches.any():
        return None
    own, motion = busiest_motion(robot, log, cutoff)
    torque = own.inverse_dynamics(motion.position, motion.velocity, motion.acceleration)
    reverses = _has_both_signs(motion.velocity, slow_speeds(own)) & _has_both_signs(torque, 0.0)
    names = np.array(log.joints)[touches & reverses[: len(touches)]]
    if len(names) < (1 if (lowest >= 0.0).all() else 2):
        return None
    message = f'the effort of {listing(names)} is never negative: it seems to have lost its sign'
    return Problem('log.unsigned', 'warning', f'{log.name}: {message}')


def _has_both_signs(values: Array, least: Array | float) -> NDArray[np.bool_]:
    shares = np.minimum(np.mean(values > least, axis=0), np.mean(values < -least, axis=0))
    return np.asarray(shares > 0.1)


def massless_gravity(robot: Robot, log: Log, cutoff: float) -> Problem | None:
    """Check the gravity of a description without inertials, which has no torques to compare with.

    Each candidate gravity gets its own unconstrained fit of all inertial parameters.

    Args:
        robot: The whole robot.
        log: A recording of it.
        cutoff: Of the low-pass filter, in Hz.

    Returns:
        The warning `identify.gravity` with the option to give, `identify.gravity_unknown` if
        another gravity fits as well, or None.
    """
    own, motion = busiest_motion(robot, log, cutoff)
    motion = thinned(motion)
    axes = np.linalg.norm(EARTH_GRAVITY) * np.eye(3)
    others = [x for x in (*(0.0 - axes[::-1]), *axes, np.zeros(3)) if any(x != own.model.gravity)]
    count = len(log.joints)
    given = _squared_error(own, motion, count)
    shares = np.array([_squared_error(own.with_gravity(x), motion, count) for x in others]) / given
    if shares.min() > 1 / _FOR_OTHER_GRAVITY**2:
        return None
    if shares.min() > _FOR_OTHER_GRAVITY:
        message = (
            'without masses in the description, the logs cannot confirm the gravity: make sure '
            "of --base and --gravity, and that the driver's effort includes gravity"
        )
        return Problem('identify.gravity_unknown', 'warning', message)
    # A tie goes to no gravity, and then to the usual one.
    is_good = shares < 1.2 * shares.min()
    best = others[-1] if is_good[-1] else others[int(is_good.argmax())]
    option = '--gravity ' + ' '.join(f'{x:g}' for x in best)
    message = f'another gravity explains the logs far better: give --base, or {option}'
    return Problem('identify.gravity', 'warning', message)


def _squared_error(robot: Robot, motion: SmoothMotion, count: int) -> float:
    columns = robot.torque_regressor(motion.position, motion.velocity, motion.acceleration)
    offsets = np.broadcast_to(np.eye(count), (len(motion), count, count))
    design = np.concatenate([columns[:, :count], offsets], axis=2).reshape(len(motion) * count, -1)
    scale = [joint.scale for joint in robot.model.coordinate_joints()[:count]]
    torque = (motion.effort[:, :count] / scale).ravel()
    errors = torque - design @ np.linalg.lstsq(design, torque, rcond=1e-8)[0]
    return float(errors @ errors + 1e-6 * torque @ torque)
