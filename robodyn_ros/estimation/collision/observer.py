"""A generalized-momentum observer of external joint torque.

With momentum p = M v, the balance is dp/dt = τ + τ_ext + Cᵀv - g - losses. Over one step, by the
midpoint rule and with dM/dt = C + Cᵀ, it becomes

    τ_ext Δt = M Δv + (C v + g + losses - τ) Δt,

which is one call of the inverse dynamics. The estimate moves toward τ_ext at a rate K, so Δv only
ever enters as about K M Δv: no acceleration is measured, and a short step amplifies no noise.
"""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.mechanism import Values
from robodyn_ros.dynamics.scalars import Scalar
from robodyn_ros.estimation.collision.jointwise import Single, jointwise, rows_of
from robodyn_ros.robot import Robot
from robodyn_ros.robot.terms import TERMS, Terms

GAIN = 100.0
"""K, in 1/s."""
PUSH_RATE, BUMP_RATE = 15.0, 50.0
"""Of the two further low-pass filters that follow, in 1/s."""
LAG = 1 / GAIN + 1 / BUMP_RATE
"""Of `external_torque`, in seconds."""


class Sample(NamedTuple):
    """Of one joint. Like those below, it also names the rows of a flat table of all joints."""

    position: Scalar
    velocity: Scalar
    effort: Scalar


class _Midpoint(NamedTuple):
    position: Scalar
    velocity: Scalar
    acceleration: Scalar
    effort: Scalar


class Filtered(NamedTuple):
    """`external` and `slow` both follow `fast`."""

    slow: Scalar
    external: Scalar
    fast: Scalar
    acceleration: Scalar
    velocity: Scalar


def _midpoint(_: Values, shared: Values, before: Sample, after: Sample) -> _Midpoint:
    (step,), velocity = shared, 0.5 * (before.velocity + after.velocity)
    return _Midpoint(
        position=after.position - 0.5 * step * velocity,  # A mean is wrong where an angle wraps.
        velocity=velocity,
        acceleration=(after.velocity - before.velocity) / step,
        effort=0.5 * (before.effort + after.effort),
    )


def _filter(
    reading: Values, shares: Values, was: Filtered, middle: _Midpoint, model: Single
) -> Filtered:
    (scale, bias), (gain, push, bump) = reading, shares
    residual = model.value - middle.effort / scale + bias
    fast = was.fast + gain * (residual - was.fast)
    return Filtered(
        slow=was.slow + push * (fast - was.slow),
        external=was.external + bump * (fast - was.external),
        fast=fast,
        acceleration=was.acceleration + push * (middle.acceleration - was.acceleration),
        velocity=was.velocity + push * (middle.velocity - was.velocity),
    )


class MomentumObserver:
    def __init__(self, robot: Robot, terms: Collection[str], effort_cutoff: float | None) -> None:
        self._effort_cutoff = effort_cutoff
        self.filters: Array = np.zeros(len(Filtered._fields) * robot.nv)
        """A flat table, with a row for each field of `Filtered`."""
        self._rows = rows_of(Filtered, robot)
        self._middle_rows = rows_of(_Midpoint, robot)
        self._driver_torque: Array = np.zeros(robot.nv)
        self._tare: Array = np.zeros(robot.nv)
        self.age = 0.0
        """The seconds observed since the start or the last restart."""
        self.set_robot(robot, terms)

    def row(self, name: str) -> Array:
        """One field of `Filtered`, for all joints."""
        return self.filters[self._rows[name]]

    def set_robot(self, robot: Robot, terms: Collection[str]) -> None:
        self._model_torque: Callable[[Array, Array, Array], Array] = (
            robot.inverse_dynamics if set(terms) == set(TERMS) else Terms(robot, terms).torque
        )
        self.terms = frozenset(terms)
        self._model_torque(*np.zeros((3, robot.nv)))  # Builds the kernel now, not in the loop.
        joints = robot.model.coordinate_joints()
        self._scale = np.array([joint.scale for joint in joints])
        self._offset = np.array([joint.offset for joint in joints])
        self._robot = robot
        self._midpoint = jointwise(
            robot, _midpoint, (), shared=1, tables=(Sample, Sample), result=_Midpoint
        )
        self.set_tare(self._tare)
        cutoffs = [
            j.effort_cutoff if self._effort_cutoff is None else self._effort_cutoff for j in joints
        ]
        rates = np.array([math.tau * cutoff or math.inf for cutoff in cutoffs])
        self._driver_rates = -rates if any(cutoffs) else None

    def restart(self) -> None:
        self.age = 0.0

    @property
    def tare(self) -> Array:
        return self._tare.copy()

    def set_tare(self, tare: Array) -> None:
        """Subtract `tare` from the external torque, as if it always had been."""
        for name in ('slow', 'external', 'fast'):
            self.row(name)[:] -= tare - self._tare
        self._tare = tare
        reading = self._scale, self._offset / self._scale - tare
        self._filter = jointwise(
            self._robot,
            _filter,
            reading,
            shared=3,
            tables=(Filtered, _Midpoint, Single),
            result=Filtered,
        )

    def advance(self, before: Array, after: Array, step: float, weight: float) -> None:
        """Take in a step between two samples, each a flat table of `Sample`.

        It counts as `weight` seconds in the filters.
        """
        middle, rows = self._midpoint([step], before, after), self._middle_rows
        torque = self._model_torque(
            middle[rows['position']], middle[rows['velocity']], middle[rows['acceleration']]
        )
        if self._driver_rates is not None:
            torque = self._as_the_driver_filters(torque, step)
        self.age += weight
        shares = [-math.expm1(-rate * weight) for rate in (GAIN, PUSH_RATE, BUMP_RATE)]
        if self.age < 2 / PUSH_RATE:
            # At first each filter is a running mean, which forgets its starting value at once.
            shares = [max(share, weight / self.age) for share in shares]
        self.filters = self._filter(shares, self.filters, middle, torque)

    def predicted_effort(self, position: Array, velocity: Array) -> Array:
        """What the driver should report, at the smoothed acceleration."""
        torque = self._driver_torque
        if self._driver_rates is None:
            torque = self._model_torque(position, velocity, self.row('acceleration'))
        effort: Array = self._scale * (torque - self._tare) + self._offset
        return effort

    def _as_the_driver_filters(self, torque: Array, step: float) -> Array:
        """A first-order low-pass, averaged over the step as the measured effort is."""
        assert self._driver_rates is not None
        exponents = self._driver_rates * step
        share = -np.expm1(exponents)
        before = self._driver_torque if self.age else torque
        self._driver_torque = before + np.maximum(share, step / (self.age + step)) * (
            torque - before
        )
        mean: Array = torque + (torque - before) * share / exponents
        return mean
