"""Decide whether the readings tell the payload, and put what they tell into words and numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.estimation.payload.fit import PayloadFit, Prior, fit_payload, reading_noise
from robodyn_ros.estimation.payload.readings import PARAMETERS, Reading
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import ROOT

_FEWEST_READINGS = 3
_GOOD_SHARE = 0.1  # A deviation of this share of the mass is always good enough.
# So is this share of the arm's own mass, at rest and once the joints that bear the load have slid.
_GOOD_AT_REST = 0.0025
_GOOD_IN_MOTION = 0.015
_PUSH_SHARE = 0.2  # Of the load's weight: a smaller sideways force may be the model's error.
_SLIDING_READINGS = 2.5
_SLIDING_TRAVEL = 0.02  # In rad.
# Without a calibration: how far the arm must move, in rad, and what share of its torque may be left
# unexplained.
_PROVING_TRAVEL = 1.0
_PROVING_ERROR = 0.002
_THRESHOLD_PER_ERROR = 5.5  # `tune` sets a threshold at so many times the RMS error that it saw.
# A calibration cannot tell heavier links from an effort that reads high, and no motion shows that.
_SCALE_ERROR = 0.04
_NO_CALIBRATION = (
    "the robot has no calibration, so the description's errors would pass for a payload: "
    'run `robodyn identify`'
)


@dataclass(frozen=True, eq=False)
class PayloadEstimate:
    """What a link is found to carry, besides the description's own mass.

    Attributes:
        reason: Why the payload cannot be told, or empty if it can. The numbers then mean nothing.
        mass: In kg, never negative.
        mass_deviation: Its standard deviation, in kg.
        centre: The centre of mass in m, in the link's frame, shape (3,).
        centre_deviation: Its standard deviations in m, shape (3,). Along an axis that has stayed
            vertical, the centre is a guess, and its deviation says so.
        covariance: Of the ten `Inertia.parameters`, as far as it shows in the joint torques, shape
            (10, 10). `PayloadMargin` takes it.
    """

    reason: str
    mass: float = 0.0
    mass_deviation: float = 0.0
    centre: Array = field(default_factory=lambda: np.zeros(3))
    centre_deviation: Array = field(default_factory=lambda: np.zeros(3))
    covariance: Array = field(default_factory=lambda: np.zeros((PARAMETERS, PARAMETERS)))

    @property
    def is_empty(self) -> bool:
        """Whether the mass is within two standard deviations of zero."""
        return self.mass < 2.0 * self.mass_deviation


class PayloadJudge:
    """Turns readings into an estimate, for one link of one robot.

    Args:
        model: The robot, with the joints in use only.
        link: The link that carries the payload.
    """

    def __init__(self, model: Model, link: str) -> None:
        joints = model.coordinate_joints()
        # `tune` leaves these, and its thresholds tell how large the description's errors are.
        is_tuned = any(joint.offset or joint.thresholds for joint in joints)
        self._is_calibrated = model.is_calibrated or is_tuned
        lowest = [min((x[0] for x in j.thresholds.values()), default=0.0) for j in joints]
        self._tuned_error = np.array(lowest) / _THRESHOLD_PER_ERROR
        moving = [name for name, frame in model.frames.items() if frame.body != ROOT]
        self._arm_mass = max(sum(model.links[name].mass for name in moving), 1e-3)
        offsets = [model.joints[body.joint].origin[:3, 3] for body in model.tree.bodies]
        length = max(float(np.linalg.norm(offsets, axis=1).sum()), 0.3)
        centre = model.payloads[link].com if link in model.payloads else np.zeros(3)
        self._prior = Prior(0.2 * self._arm_mass, centre, 0.1 * length)

    def judge(self, newest_first: Sequence[Reading]) -> PayloadEstimate:
        """Fit the readings, and say whether the result can be believed."""
        if len(newest_first) < _FEWEST_READINGS:
            return PayloadEstimate('too few joint states have arrived')
        readings = Reading(*map(np.array, zip(*newest_first, strict=True)))
        fit = fit_payload(readings, self._model_error(readings), self._prior)
        used = Reading(*(values[: fit.length] for values in readings))
        if not (self._is_calibrated or _proves_model(used, fit)):
            return PayloadEstimate(_NO_CALIBRATION)
        if fit.length < _FEWEST_READINGS:
            return PayloadEstimate(
                'no steady load explains the torques: '
                'something touches the arm, or the load has just changed'
            )
        found = self._estimate(fit)
        mass = fit.parameters[0]
        slight = _GOOD_IN_MOTION * self._arm_mass
        if fit.push > max(_PUSH_SHARE * mass, slight):
            return PayloadEstimate(
                'something touches the arm: the torques show a sideways force, which no load has'
            )
        if mass < -max(3.0 * found.mass_deviation, slight):
            return PayloadEstimate(
                f'the link is {-mass:.3g} kg lighter than its model: '
                'something supports it, or the calibration is for a heavier tool'
            )
        floor = _GOOD_IN_MOTION if _has_slid(used) else _GOOD_AT_REST
        deviation = math.hypot(found.mass_deviation, _SCALE_ERROR * mass)
        if not deviation <= max(_GOOD_SHARE * mass, floor * self._arm_mass):
            return PayloadEstimate(
                f'too little motion to tell the load from friction and model errors ({mass:.2f} ± '
                f'{deviation:.2f} kg so far): raise or lower it'
            )
        return replace(found, mass_deviation=deviation)

    def _model_error(self, readings: Reading) -> Array:
        """A fair calibration's, in motion that it was not fitted on, unless `tune` saw more."""
        load = np.sqrt(np.mean(readings.rigid**2, axis=0))
        fair = 0.01 * load + 0.002 * load.max() + 0.1 * readings.dry.mean(axis=0)
        return np.asarray(np.maximum(fair, self._tuned_error) + 1e-4 * self._arm_mass)

    def _estimate(self, fit: PayloadFit) -> PayloadEstimate:
        mass = float(fit.parameters[0])
        deviation = math.sqrt(fit.covariance[0, 0])
        guess = np.full(3, self._prior.size)
        centre = self._prior.centre
        found = PayloadEstimate('', max(mass, 0.0), deviation, centre, guess, fit.covariance)
        if found.is_empty:
            return found
        centre = fit.parameters[1:4] / mass
        slopes = np.column_stack([-centre, np.eye(3)]) / mass
        variances = np.diag(slopes @ fit.covariance[:4, :4] @ slopes.T)
        return replace(found, centre=centre, centre_deviation=np.sqrt(variances))


def _has_slid(readings: Reading) -> bool:
    """Whether the joints that bear the load have turned, so that their friction is known."""
    bearing = np.abs(readings.regressor[:, :, 0])
    bearing = bearing / (bearing.sum(axis=1, keepdims=True) + 1e-12)
    sliding = 1.0 - readings.stuck / (readings.dry + 1e-12)
    has_travelled = (bearing * readings.travel).sum() >= _SLIDING_TRAVEL
    return bool(has_travelled and (bearing * sliding).sum() >= _SLIDING_READINGS)


def _proves_model(readings: Reading, fit: PayloadFit) -> bool:
    """Whether a wide motion leaves next to nothing unexplained, as on a simulated arm."""
    if fit.length < _FEWEST_READINGS or readings.travel.sum() < _PROVING_TRAVEL:
        return False
    left = readings.residual - readings.regressor @ fit.parameters
    noise = reading_noise(readings._replace(residual=left))
    allowed = _PROVING_ERROR**2 * np.mean(readings.rigid**2) + 4.0 * noise**2
    return bool(np.all(np.mean(left**2, axis=0) <= allowed))
