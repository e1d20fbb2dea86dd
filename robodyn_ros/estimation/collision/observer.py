"""A generalized-momentum observer of external joint torque.

With momentum p = M v, the balance is dp/dt = τ + τ_ext + Cᵀv - g - losses. Over one step, by the
midpoint rule and with dM/dt = C + Cᵀ, it becomes

    τ_ext Δt = M Δv + (C v + g + losses - τ) Δt,

which is one call of the inverse dynamics. The observer's output r follows τ_ext at the rate K:

    dr/dt = K (τ_ext - r).

So Δv only ever enters as about K M Δv: no acceleration is measured, and a short step amplifies no
noise. The measured torque is τ = (effort - offset) / scale.
"""

import math
from collections.abc import Callable, Collection
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.codegen.gravity import bind_tilt_torque
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.estimation.collision.gears import GearWatch, needs_watching
from robodyn_ros.estimation.collision.load_changes import LoadChanges
from robodyn_ros.kernels.forms import FLOATS
from robodyn_ros.kernels.jointwise import OneRow, jointwise, row_reader, row_slices
from robodyn_ros.kernels.kernel import like
from robodyn_ros.robot import Robot
from robodyn_ros.robot.terms import TERMS, Terms

GAIN = 100.0
"""The observer's gain K, in 1/s."""
PUSH_RATE = 15.0
"""The rate of the slow low-pass filter on the observer's output, in 1/s."""
BUMP_RATE = 50.0
"""The rate of the low-pass filter that gives the published external torque, in 1/s."""
LAG = 1 / GAIN + 1 / BUMP_RATE
"""How far the published external torque lags behind the true one, in s."""


class JointSample(NamedTuple):
    """One joint's measured position, velocity and effort, in SI units and the driver's unit."""

    position: Scalar
    velocity: Scalar
    effort: Scalar


class _Midpoint(NamedTuple):
    position: Scalar
    velocity: Scalar
    acceleration: Scalar
    effort: Scalar


class ObserverState(NamedTuple):
    """One joint's filter states.

    Attributes:
        slow: `fast`, low-passed at `PUSH_RATE`.
        external: `fast`, low-passed at `BUMP_RATE`.
        fast: The observer's output r, in N·m or N.
        acceleration: In rad/s² or m/s², low-passed at `PUSH_RATE`.
        velocity: In rad/s or m/s, low-passed at `PUSH_RATE`.
    """

    slow: Scalar
    external: Scalar
    fast: Scalar
    acceleration: Scalar
    velocity: Scalar


def _midpoint(_: Scalars, shared: Scalars, before: JointSample, after: JointSample) -> _Midpoint:
    (step,) = shared
    velocity = 0.5 * (before.velocity + after.velocity)
    return _Midpoint(
        position=after.position - 0.5 * step * velocity,  # A mean is wrong where an angle wraps.
        velocity=velocity,
        acceleration=(after.velocity - before.velocity) / step,
        effort=0.5 * (before.effort + after.effort),
    )


def _filter(
    sensor: Scalars, shares: Scalars, was: ObserverState, middle: _Midpoint, model: OneRow
) -> ObserverState:
    """Move each filter toward its input, by its share of the way."""
    scale, bias = sensor
    gain, push, bump = shares
    residual = model.value - middle.effort / scale + bias
    fast = was.fast + gain * (residual - was.fast)
    return ObserverState(
        slow=was.slow + push * (fast - was.slow),
        external=was.external + bump * (fast - was.external),
        fast=fast,
        acceleration=was.acceleration + push * (middle.acceleration - was.acceleration),
        velocity=was.velocity + push * (middle.velocity - was.velocity),
    )


def _cancels(step: Array, torque: Array, sizes: Array) -> bool:
    """Whether adding the step takes most of the torque away."""
    return bool(np.linalg.norm((torque + step) / sizes) < 0.5 * np.linalg.norm(torque / sizes))


# Remembered, so that a monitor which was made in advance leaves `set_robot` no model to build.
@lru_cache(maxsize=4)
def _torque_of(robot: Robot, terms: frozenset[str]) -> Callable[[Array, Array, Array], Array]:
    return robot.inverse_dynamics if terms == set(TERMS) else Terms(robot, terms).torque


@lru_cache(maxsize=4)
def _tilt_torque_of(robot: Robot) -> Callable[[Array, Array], Array]:
    return bind_tilt_torque(robot.model, like(robot.backend))


class MomentumObserver:
    """Estimates the external torque on each joint, one step at a time.

    Args:
        robot: The calibrated model, with the joints in use only.
        terms: Those of `TERMS` that the driver's effort includes.
        effort_cutoff: Of the driver's first-order low-pass on effort, in Hz. Zero means no filter,
            and None takes each joint's from the calibration.

    Attributes:
        filters: The table of `ObserverState`.
        tare: What is subtracted from the external torque, in N·m or N, shape (joints,).
        age: The seconds observed so far. Set it to zero to restart: the next step then overwrites
            every filter.
        terms: As last given.
        gears: What follows the gears' memory and drift, or None if the robot needs neither.
        learns: Whether the friction's drift may be learned. Clear it during a contact.
    """

    def __init__(self, robot: Robot, terms: Collection[str], effort_cutoff: float | None) -> None:
        self._effort_cutoff = effort_cutoff
        self.filters: Array = np.zeros(len(ObserverState._fields) * robot.nv)
        self._rows = row_slices(ObserverState._fields, robot.nv)
        self._external_of = row_reader(self._rows['external'])
        middle = row_slices(_Midpoint._fields, robot.nv)
        self._motion_of = itemgetter(middle['position'], middle['velocity'], middle['acceleration'])
        self._driver_torque: Array = np.zeros(robot.nv)
        self.tare: Array = np.zeros(robot.nv)
        self.age = 0.0
        self.gears: GearWatch | None = None
        self.learns = True
        self._load_changes = LoadChanges(PUSH_RATE)
        self._excused: Array | None = None
        self._gravity: Array | None = None
        self.set_robot(robot, terms)

    def row(self, name: str) -> Array:
        """Return a view of the field `name` of `ObserverState`, shape (joints,)."""
        return self.filters[self._rows[name]]

    def external_floats(self) -> tuple[float, ...]:
        """Return the row 'external' without NumPy."""
        return self._external_of(self.filters)

    def set_robot(self, robot: Robot, terms: Collection[str]) -> None:
        """Go on with another model, and keep the filters and the tare.

        If the new model predicts another effort, the caller must restart the observer, or tell
        it with `change_load`.

        Args:
            robot: A model of the same joints.
            terms: Those of `TERMS` that the driver's effort includes.

        Raises:
            ArgumentError: A term is unknown. Nothing has changed then.
        """
        self.terms = frozenset(terms)
        self._model_torque = _torque_of(robot, self.terms)
        self._model_torque(*np.zeros((3, robot.nv)))  # Builds the kernel now, not in the loop.
        joints = robot.model.coordinate_joints()
        self._scale = np.array([joint.scale for joint in joints])
        self._offset = np.array([joint.offset for joint in joints])
        self._robot = robot
        if self._gravity is not None:
            self.set_gravity(self._gravity)
        self.gears = (
            GearWatch(robot, self.terms, self.gears) if needs_watching(robot.model) else None
        )
        self._midpoint = jointwise(_midpoint, robot.nv, robot.backend, shared=1, form=FLOATS)
        self.set_tare(self.tare)
        given = self._effort_cutoff
        cutoffs = [joint.effort_cutoff if given is None else given for joint in joints]
        self._is_filtered = any(cutoffs)
        self._driver_poles = np.array([-math.tau * (cutoff or math.inf) for cutoff in cutoffs])

    def set_tare(self, tare: Array) -> None:
        """Subtract a constant from the external torque, as if it always had been.

        Args:
            tare: In N·m or N, shape (joints,). It replaces the previous one.
        """
        self._outputs()[:] -= tare - self.tare
        self.tare = tare
        bias = self._offset / self._scale - tare
        robot = self._robot
        self._filter = jointwise(_filter, robot.nv, robot.backend, (self._scale, bias), shared=3)

    def advance(self, before: Scalars, after: Scalars, step: float, weight: float) -> None:
        """Take in the step between two samples.

        Args:
            before: The table of `JointSample` at the step's start.
            after: The same at its end.
            step: The time between them, in s, above zero.
            weight: The seconds that the step counts for in the filters.
        """
        middle = self._midpoint([step], before, after)
        torque = self._model_torque(*self._motion_of(middle))
        shares = [
            -math.expm1(-GAIN * weight),
            -math.expm1(-PUSH_RATE * weight),
            -math.expm1(-BUMP_RATE * weight),
        ]
        if self.age + weight < 2 / PUSH_RATE:
            # At first each filter is a running mean, which forgets its starting value at once.
            shares = [max(share, weight / (self.age + weight)) for share in shares]
        if self.gears:
            timing = [weight, shares[0], shares[1], float(self.age > 0.0), float(self.learns)]
            torque = self.gears.advance(timing, before, after, middle, torque, self.row('fast'))
        if self._is_filtered:
            torque = self._advance_driver_filter(torque, step)
        self.age += weight
        if self._excused is not None:
            self._restore_outputs()
        self.filters = self._filter(shares, self.filters, middle, torque)
        if self._load_changes.is_active:
            self._excuse_outputs(step)

    def predicted_effort(self, position: Array, velocity: Array) -> Array:
        """Predict what the driver reports without contact: scale · (torque - tare) + offset.

        The torque is the model's at the smoothed acceleration. If the driver filters its effort,
        it is the model's torque so far, filtered in the same way.

        Args:
            position: The latest, in rad or m, shape (joints,).
            velocity: The latest, in rad/s or m/s, shape (joints,).

        Returns:
            The effort in the driver's unit, shape (joints,).
        """
        torque = self._driver_torque
        if not self._is_filtered:
            torque = self.model_torque(position, velocity)
            if self.gears:
                torque += self.gears.row('added')
        return np.asarray(self._scale * (torque - self.tare) + self._offset)

    @property
    def gravity(self) -> Array:
        """As last set, or else the robot's, in m/s² in the world frame."""
        return self._robot.model.gravity if self._gravity is None else self._gravity

    def set_gravity(self, gravity: Array) -> None:
        """Use this gravity, in m/s² in the world frame, in place of any robot's from now on."""
        self._gravity = gravity
        if 'gravity' in self.terms:
            level = _torque_of(self._robot, self.terms)
            tilt = _tilt_torque_of(self._robot)
            self._model_torque = lambda q, v, a: level(q, v, a) + tilt(q, gravity)

    def model_torque(self, position: Array, velocity: Array) -> Array:
        """Compute the measured terms in N·m or N at the smoothed acceleration, shape (joints,)."""
        return self._model_torque(position, velocity, self.row('acceleration'))

    def change_load(self, step: Array, sizes: Array, grace: float) -> None:
        """Go on as if the present payloads and gravity had always held. See load_changes.py.

        Args:
            step: By how much they raise the model's torque, in N·m or N, shape (joints,).
            sizes: For each joint, a torque that counts as much as the others', likewise.
            grace: For how many seconds the real load may still be the old one.
        """
        self._restore_outputs()
        if _cancels(step, self.row('external'), sizes):
            # The load came first. In motion, each filter lags behind it by an amount of its own.
            self._outputs()[:] = 0.0
        else:
            self._outputs()[:] += step
        self._driver_torque = self._driver_torque + step
        self._load_changes.add(step, sizes, grace)
        self._excuse_outputs(0.0)

    def _outputs(self) -> Array:
        """A view of the rows 'slow', 'external' and 'fast'."""
        return self.filters[: self._rows['fast'].stop].reshape(3, -1)

    def _excuse_outputs(self, seconds: float) -> None:
        self._excused = self._load_changes.advance(self._outputs(), seconds)
        self._outputs()[:] -= self._excused

    def _restore_outputs(self) -> None:
        """The filters run on the whole residual: what is excused is only hidden from readers."""
        if self._excused is not None:
            self._outputs()[:] += self._excused
            self._excused = None

    def _advance_driver_filter(self, torque: Array, step: float) -> Array:
        """Low-pass the torque as the driver does, and return its mean over the step."""
        exponents = self._driver_poles * step
        share = -np.expm1(exponents)
        before = self._driver_torque if self.age else torque
        change = torque - before
        self._driver_torque = before + np.maximum(share, step / (self.age + step)) * change
        return np.asarray(torque + change * share / exponents)
