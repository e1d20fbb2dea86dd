"""What is compared with the thresholds, and what the thresholds are a linear function of.

The observer's output r is judged in three frequency bands:

    push  = |r low-passed at 15/s|    the slowest and the least noisy
    bump  = |r low-passed at 50/s|    the published external torque
    knock = min(|r|, |r - slow r|)    without the slow part, where the model's own error lies

The model errs more in fast motion, and where a gear may stick. So a band's threshold is the dot
product of its coefficients with the features

    (1, |v|, |a|, stiction, jolt, sticking, unlearned),    stiction = 1 / (1 + (v / REST_SPEED)⁴).

The last three are the `Allowances` of gears.py, and are zero for a robot that does not need them.
Each feature rises at once, and decays only as fast as the error that it caused leaves the filters.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.scalars import Scalar, Scalars, magnitude, maximum, minimum
from robodyn_ros.estimation.collision.gears import Allowances, held_friction
from robodyn_ros.estimation.collision.observer import (
    PUSH_RATE,
    JointSample,
    MomentumObserver,
    ObserverState,
)
from robodyn_ros.kernels.jointwise import OneRow, jointwise
from robodyn_ros.model.joints import BANDS
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_unit, joint_units

REST_SPEED = 0.06
"""Below about this speed, in rad/s, a gear's friction may be anything up to its Coulomb value."""
CONSTANT, SPEED, ACCELERATION, STICTION, JOLT, STICKING, UNLEARNED = range(7)
"""The order of the features, and of a threshold's coefficients."""
Margin = Callable[[Any, Any, Any], Array]
"""Given q, v and a in SI units, how far the model's torque may be off, in N·m or N."""
_NEGLIGIBLE_MARGIN = 1e-6


class BandSignals(NamedTuple):
    """One joint's magnitude in each of `BANDS`, in N·m or N, and then its features."""

    push: Scalar
    bump: Scalar
    knock: Scalar
    constant: Scalar
    speed: Scalar
    acceleration: Scalar
    stiction: Scalar
    jolt: Scalar
    sticking: Scalar
    unlearned: Scalar


class Bands:
    """Follows the band magnitudes and the threshold features of all joints.

    Args:
        robot: The calibrated model, with the joints in use only.

    Attributes:
        table: The table of `BandSignals`.
        margin: As last given to `CollisionMonitor.set_margin`. It adds to the feature 'unlearned'.
    """

    def __init__(self, robot: Robot) -> None:
        self.table: Array = np.zeros(len(BandSignals._fields) * robot.nv)
        self.margin: Margin | None = None
        self._peak_margin: Array | None = None
        self._zeros = np.zeros(robot.nv)
        self._no_allowances = np.zeros(len(Allowances._fields) * robot.nv)
        self.features[CONSTANT] = 1.0
        self.set_robot(robot)

    @property
    def sizes(self) -> Array:
        """The magnitude of the external torque in N·m or N, shape (3 bands, joints)."""
        return self.table.reshape(-1, len(self._zeros))[: len(BANDS)]

    @property
    def features(self) -> Array:
        """A view of the features in SI units, shape (7 features, joints)."""
        return self.table.reshape(-1, len(self._zeros))[len(BANDS) :]

    def set_robot(self, robot: Robot) -> None:
        """Go on with `robot`, another model of the same joints, and keep the signals."""
        self._coupling = None
        if robot.model.tree.is_coupled:
            # A joint's stiction is then the mean of its drives', weighted by their friction.
            ratios = robot.model.tree.drive_ratios
            drives = [robot.model.joint_of(body) for body in robot.model.tree.bodies]
            shares = np.abs(ratios) * [[held_friction(drive, 0.0) + 1e-12] for drive in drives]
            units = [[joint_unit(drive)] for drive in drives]
            self._coupling = ratios / units, (shares / shares.sum(axis=0)).T
        own_share = np.full(robot.nv, 0.0 if self._coupling else 1.0)
        constants = (own_share, joint_units(robot) ** -2)
        self._advance = jointwise(_advance, robot.nv, robot.backend, constants, shared=1)

    def advance(
        self, observer: MomentumObserver, before: Scalars, after: Scalars, step: float
    ) -> None:
        """Take in the step between two samples.

        Args:
            observer: Already advanced by this step.
            before: The table of `JointSample` at the step's start.
            after: The same at its end.
            step: The seconds that the step counts for.
        """
        stiction = self._zeros
        if self._coupling is not None:
            ratios, shares = self._coupling
            first, last = (ratios @ np.reshape(sample, (3, -1))[1] for sample in (before, after))
            stiction = shares @ _stiction(np.maximum(first * last, 0.0))
        decay = [math.exp(-PUSH_RATE * step)]
        gears = observer.gears.row('allowances') if observer.gears else self._no_allowances
        if self.margin or self._peak_margin is not None:
            gears = gears.copy()
            gears[-len(self._zeros) :] += self._advance_margin(observer, after, *decay)
        self.table = self._advance(
            decay, self.table, observer.filters, before, after, stiction, gears
        )

    def _advance_margin(self, observer: MomentumObserver, sample: Scalars, decay: float) -> Array:
        """Like a feature, the margin rises at once and decays, even after it is taken away."""
        joints = len(self._zeros)
        peak = self._zeros if self._peak_margin is None else decay * self._peak_margin
        if self.margin:
            position = sample[:joints]
            velocity = sample[joints : 2 * joints]
            peak = np.maximum(peak, self.margin(position, velocity, observer.row('acceleration')))
        self._peak_margin = peak if self.margin or peak.max() > _NEGLIGIBLE_MARGIN else None
        return peak


def _advance(
    constants: Scalars,
    shared: Scalars,
    was: BandSignals,
    observed: ObserverState,
    before: JointSample,
    after: JointSample,
    coupled_stiction: OneRow,
    gears: Allowances,
) -> BandSignals:
    own_share, per_square_unit = constants
    (decay,) = shared
    own_stiction = _stiction(maximum(before.velocity * after.velocity * per_square_unit, 0.0))
    return BandSignals(
        push=magnitude(observed.slow),
        bump=magnitude(observed.external),
        # When a contact ends, the slow part lags behind: that is no knock.
        knock=minimum(magnitude(observed.fast), magnitude(observed.fast - observed.slow)),
        constant=1.0,
        speed=maximum(magnitude(after.velocity), was.speed * decay),
        acceleration=maximum(magnitude(observed.acceleration), was.acceleration * decay),
        stiction=maximum(own_share * own_stiction + coupled_stiction.value, was.stiction * decay),
        **gears._asdict(),
    )


def _stiction(product: Any) -> Any:
    """From the product of the speeds at a step's ends, which is zero for a reversal within it."""
    return REST_SPEED**4 / (REST_SPEED**4 + product * product)
