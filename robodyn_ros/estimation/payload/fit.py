"""Fit a payload to the latest readings by generalized least squares.

Noise is the least of the errors. The others last, so no number of samples averages them away. Each
joint's readings get a covariance with these parts:

    the calibration's error   half of it constant, and half changing as the arm moves
    sliding friction          the model's, times one unknown factor
    static friction           anything that the gear can hold, until it has turned again
    noise                     as measured from one reading to the next, and more in fast motion

The fit starts at the newest reading, and takes in older ones for as long as one payload explains
them all. So it follows a pick or a release, and leaves out whatever came before a push.
"""

import math
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.estimation.payload.readings import PARAMETERS, Reading

_ERROR_REACH = 0.5  # In rad: over this much motion, the calibration's error becomes another.
_FRICTION_ERROR = 0.1  # Friction changes by up to twice this share as gears warm up.
_STUCK_ERROR = 0.8  # Of the dry friction. A gear that has just stopped holds nearly all of it.
_STUCK_REACH = 0.01  # In rad: after this much travel, a gear has forgotten what it held.
_STUCK_NOISE = 0.5  # The share of that error which changes from one reading to the next.
_INERTIAL_ERROR = 0.05
_JOLT_ERROR = 0.3  # Of the change of the inertial torque from one reading to the next.
_LENIENCE = 10.0
_SPANS = (1, 3, 10)  # So many readings are tested together, for sudden and for gradual changes.
_SURPRISE = 6.0  # In standard deviations of χ².
_STEP_SURPRISE = 5.0  # In standard deviations of a step in the mass.
_LEAST_VARIANCE = 0.25  # Of the expected one, however well the readings agree.
_PUSH_SURPRISE = 9.0  # χ² with two degrees of freedom is beyond this once in a hundred times.
_MOST_EXCESS = 4.0  # How many times the expected variance may count as the model's own error.


class Prior(NamedTuple):
    """What is assumed of a payload before any reading.

    Attributes:
        mass: The order of magnitude of its mass, in kg. The fit is not drawn toward it.
        centre: Where its centre is likely to be, in m in the link's frame, shape (3,).
        size: How far the centre may be from there, and how large the payload may be, in m.
    """

    mass: float
    centre: Array
    size: float

    def information(self) -> Array:
        """Return the inverse of the covariance of θ, shape (10, 10). The mean of θ is zero."""
        moment = self.mass * self.size
        spreads = [1e3 * self.mass, *[moment] * 3, *[moment * self.size] * 6]
        offsets = np.eye(len(spreads))
        offsets[1:4, 0] = -self.centre
        rows = offsets / np.array(spreads)[:, None]
        return np.asarray(rows.T @ rows)


class PayloadFit(NamedTuple):
    """The result of `fit_payload`.

    Attributes:
        length: How many of the newest readings one payload explains. It is zero if none does.
        parameters: θ, shape (10,).
        covariance: Of θ, shape (10, 10).
        push: The horizontal force on the link that would explain the most of what is left, as a
            weight in kg. It is zero unless it is well beyond chance.
    """

    length: int
    parameters: Array
    covariance: Array
    push: float


def reading_noise(readings: Reading) -> Array:
    """Measure each joint's noise in N·m or N, from second differences, which a payload hardly has.

    Args:
        readings: At least three, along the first axis.
    """
    bends = np.abs(np.diff(readings.residual, 2, axis=0))
    return np.asarray(np.median(bends, axis=0) * 1.483 / math.sqrt(6.0))


def fit_payload(readings: Reading, model_error: Array, prior: Prior) -> PayloadFit:
    """Find the payload that explains the most of the newest readings.

    Args:
        readings: At least three, along the first axis, the newest first.
        model_error: The calibration's RMS error in N·m or N, above zero, shape (joints,).
        prior: What is assumed where the readings tell nothing.
    """
    columns = [readings.regressor, readings.sideways, readings.residual[..., None]]
    table = np.concatenate([*columns, _mass_steps(readings, prior)], axis=2)
    whitened = _whitened(_covariances(readings, model_error), table.swapaxes(0, 1)).swapaxes(0, 1)
    whitened, steps = np.split(whitened, [-len(table)], axis=2)
    sums = np.cumsum(whitened.swapaxes(1, 2) @ whitened, axis=0)
    normal = sums[:, :PARAMETERS, :PARAMETERS]
    right = sums[:, :PARAMETERS, -1:]
    # A payload that is heavy, or far from where it was expected, is no misfit.
    lenient = prior._replace(mass=_LENIENCE * prior.mass)
    explained = _whitened(normal + lenient.information(), right) ** 2
    misfits = sums[:, -1, -1] - explained.sum(axis=(1, 2))

    joints = len(model_error)
    excess = float(np.median(np.diff(misfits))) / joints
    count = _explained(misfits / min(max(excess, 1.0), _MOST_EXCESS), joints)
    count = _since_step(whitened[:count], steps[:count], lenient)
    last = max(count - 1, 0)
    mass = _inverse(normal[last] + lenient.information())[0] @ right[last, :, 0]
    found = prior._replace(mass=max(abs(mass), 0.1 * prior.mass))
    covariance = _inverse(normal[last] + found.information())
    widening = max(misfits[last] / (joints * (last + 1)), 1.0)
    push = _push(sums[last] / widening, widening * covariance, prior.mass)
    return PayloadFit(count, covariance @ right[last, :, 0], widening * covariance, push)


def _mass_steps(readings: Reading, prior: Prior) -> Array:
    """Column k holds the torques of 1 kg that only reading k and the older ones carry."""
    weight = readings.regressor[:, :, :4] @ [1.0, *prior.centre]
    return np.asarray(weight[:, :, None] * np.tri(len(weight))[:, None, :])


def _since_step(whitened: Array, steps: Array, prior: Prior) -> int:
    """How many readings have come since the mass changed, or else all of them.

    A light load hardly raises χ², and would be averaged with the time before its pick. So each
    column of `_mass_steps` is tried as one more parameter. A gear that reverses makes a step too,
    but on its joint alone. So a step counts only if it still shows with any one joint left out.
    """
    count = len(whitened)
    if not count:
        return 0
    table = np.concatenate(whitened)
    columns = np.concatenate(steps)[:, :count]
    regressor = table[:, :PARAMETERS]
    solver = _inverse(regressor.T @ regressor + prior.information()) @ regressor.T
    left = table[:, -1] - regressor @ (solver @ table[:, -1])
    unexplained = columns - regressor @ (solver @ columns)
    products = np.stack([left[:, None] * unexplained, unexplained**2])
    by_joint = products.reshape(2, count, -1, count).sum(axis=1)
    scores, sizes = by_joint.sum(axis=1, keepdims=True) - by_joint
    gains = (scores**2 / (sizes + 1e-6)).min(axis=0)
    best = int(gains.argmax())
    variance = max(float(np.mean(left**2)), _LEAST_VARIANCE)
    if not gains[best] > _STEP_SURPRISE**2 * variance:
        return count
    count = max(best - 1, 0)  # The reading next to a change may hold a little of it.
    return _since_step(whitened[:count], steps[:count], prior)


def _push(sums: Array, covariance: Array, largest: float) -> float:
    """Fit the columns of `Reading.sideways` too, by eliminating θ from the normal equations."""
    mixed = sums[:PARAMETERS, PARAMETERS:]
    left = sums[PARAMETERS:, PARAMETERS:] - mixed.T @ covariance @ mixed
    force = _inverse(left[:-1, :-1] + np.eye(3) / largest**2) @ left[:-1, -1]
    return float(np.linalg.norm(force)) if force @ left[:-1, -1] > _PUSH_SURPRISE else 0.0


def _covariances(readings: Reading, model_error: Array) -> Array:
    """Shape (joints, readings, readings)."""
    # On a circle, so that a joint whose angle wraps stays where it is.
    places = np.hstack([np.sin(readings.position), np.cos(readings.position)])
    squares = 2.0 * (len(model_error) - places @ places.T)
    likeness = 0.5 + 0.5 * np.exp(-np.sqrt(np.maximum(squares, 0.0)) / _ERROR_REACH)
    covariances = model_error[:, None, None] ** 2 * likeness

    sliding = _FRICTION_ERROR * readings.losses.T
    covariances += sliding[:, :, None] * sliding[:, None, :]

    stuck = _STUCK_ERROR * _unknown_friction(readings).T
    travelled = np.cumsum(readings.travel, axis=0).T / _STUCK_REACH
    memory = 1.0 / (1.0 + (travelled[:, :, None] - travelled[:, None, :]) ** 2)
    covariances += stuck[:, :, None] * stuck[:, None, :] * memory

    noise = reading_noise(readings) ** 2 + (0.3 * model_error) ** 2
    noise = noise + (_STUCK_NOISE * stuck.T) ** 2 + (_INERTIAL_ERROR * readings.inertial) ** 2
    # At an abrupt stop, effort and velocity arrive out of step; that spoils both neighbours.
    jolts = np.pad(np.diff(readings.inertial, axis=0) ** 2, ((1, 1), (0, 0)))
    noise += _JOLT_ERROR**2 * np.maximum(jolts[1:], jolts[:-1])
    diagonal = np.arange(len(noise))
    covariances[:, diagonal, diagonal] += noise.T
    return np.asarray(covariances)


def _whitened(matrices: Array, tables: Array) -> Array:
    """L⁻¹ table for each of a stack of matrices L Lᵀ, by Cholesky's method.

    L is triangular, so the first k rows of the result depend on the first k of the table alone.
    LAPACK would start threads for this, whose spinning costs ten times the work.
    """
    count = matrices.shape[1]
    rows = np.concatenate([matrices, tables], axis=2)
    for k in range(count):
        row = rows[:, k, k:] - (rows[:, None, :k, k] @ rows[:, :k, k:])[:, 0]
        rows[:, k, k:] = row / np.sqrt(row[:, :1])
    return rows[:, :, count:]


def _inverse(matrix: Array) -> Array:
    (root,) = _whitened(matrix[None], np.eye(len(matrix))[None])
    return np.asarray(root.T @ root)


def _unknown_friction(readings: Reading) -> Array:
    """A gear that has just begun to turn still holds a part of what it held at rest."""
    before = np.vstack([readings.stuck[1:], readings.stuck[-1:]])
    return np.asarray(np.maximum(readings.stuck, before * np.exp(-readings.travel / _STUCK_REACH)))


def _explained(misfits: Array, joints: int) -> int:
    """How many readings come before the first ones that raise χ² by more than chance would."""
    totals = np.concatenate([[0.0], misfits])
    count = len(misfits)
    for span in _SPANS:
        freedom = span * joints
        rises = totals[span : count + 1] - totals[: max(count + 1 - span, 0)]
        surprising = np.flatnonzero(rises > freedom + _SURPRISE * math.sqrt(2.0 * freedom))
        if len(surprising):
            count = int(surprising[0])
    # The reading next to a change may hold a little of it.
    return count if count == len(misfits) else max(count - 1, 0)
