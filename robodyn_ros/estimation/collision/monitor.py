"""`CollisionMonitor`: the one class that both the node and a replay feed with joint states."""

import math
from collections.abc import Collection
from dataclasses import replace
from enum import IntEnum
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, finite_array
from robodyn_ros.errors import ArgumentError, RobodynError, listing
from robodyn_ros.estimation.collision.bands import SPEED, Bands, Margin
from robodyn_ros.estimation.collision.detector import Detector, Event
from robodyn_ros.estimation.collision.observer import LAG, MomentumObserver
from robodyn_ros.estimation.collision.wrench import WrenchEstimator
from robodyn_ros.model.drive import DRIVE_FIELDS
from robodyn_ros.model.model import Model
from robodyn_ros.robot import Robot
from robodyn_ros.robot.terms import TERMS

SETTLING = 0.25
"""Seconds after a start, a gap or a new calibration before anything is decided."""
_GAP = 0.1  # A step is a gap if it is longer than these seconds,
_GAP_STEPS = 5.0  # and than these many usual steps.
_HEAVIEST_STEP = 2.5  # In usual steps: two samples around a hiccup are no surer than any others.
_GRACE = 0.25  # In s: so long after a new load is declared, the real one may still be the old one.
_GRAVITY_JUMP = 0.15  # In m/s² from one value to the next. Less is noise, or a smooth tilt.
_SHAKE_MEMORY = 1.0  # In s. A jump must also be twice the largest change of about this time.
_OUT_OF_STEP = 0.05  # In s: how far an IMU and the joint states may lag each other.
_MOST_REPEATS = 100
_ROUNDER = 1.5 * 2.0**52  # Adding and subtracting it rounds a float, sooner than `round` does.
_GARBAGE = 1e50
_FIELDS = ('position', 'velocity', 'effort')
_STILL_SPEED = 0.01  # For a tare, in rad/s or m/s: the highest smoothed speed,
_STILL_PEAK = 0.1  # and the highest recent one.
_joint_values = attrgetter(*DRIVE_FIELDS, 'mimic', 'drift')


class State(IntEnum):
    """Whether the arm is in contact. The numbers are those of robodyn_interfaces/Collision."""

    UNKNOWN = 0
    CLEAR = 1
    CONTACT = 2


class TareError(RobodynError):
    """A tare is refused, because the arm moves, is in contact, or has no estimate yet."""


class CollisionMonitor:
    """Estimates the external torque on an arm and detects contacts, one joint state at a time.

    Vectors have the shape (joints,), in the order of `robot.joint_names`. Torques are in N·m, or
    in N on a sliding joint. A monitor is not safe to share between threads.

    Args:
        robot: The model, with the joints in use only. Its calibration holds the thresholds.
        measured_terms: Those of `TERMS` that the driver's effort includes.
        effort_cutoff: Of the driver's first-order low-pass on effort, in Hz. Zero means no filter,
            and None takes each joint's from the calibration.

    Attributes:
        state: CONTACT during an event; CLEAR if `is_ready` and every joint is tuned; else UNKNOWN.
        latched: Whether there has been a contact since `reset`.
        is_ready: Whether `external_torque` and `wrench` are valid. That needs no thresholds.
        bands: The signals that are compared with `thresholds`.

    Raises:
        ArgumentError: The robot has no joint or one with several coordinates, a term is unknown,
            or `effort_cutoff` is negative or not finite.
    """

    state = State.UNKNOWN
    latched = False
    is_ready = False

    def __init__(
        self,
        robot: Robot,
        measured_terms: Collection[str] = TERMS,
        effort_cutoff: float | None = None,
    ) -> None:
        if effort_cutoff is not None and not 0.0 <= effort_cutoff < math.inf:
            raise ArgumentError(f'effort_cutoff is {effort_cutoff}: it must be zero or above')
        if not robot.nv:
            raise ArgumentError('a robot without joints feels no collision')
        if compound := robot.compound_joints:
            raise ArgumentError(
                f'collision detection needs joints of one coordinate, unlike {listing(compound)}'
            )
        self._robot = robot
        self._observer = MomentumObserver(robot, measured_terms, effort_cutoff)
        self._detector = Detector(robot)
        self._wrenches: dict[str, WrenchEstimator] = {}
        self._absent = [math.nan] * robot.nv
        self._sample = [0.0] * (len(_FIELDS) * robot.nv)
        self._stamp = -math.inf
        self._usual_step = 0.0
        self._shake = 0.0
        self._shaken_at = 0.0
        self._repeats = 0
        self._fault: str | None = 'no joint state has arrived'
        self._effort_fault: str | None = None
        self.bands = Bands(robot)

    def update(
        self, stamp: float, position: ArrayLike, velocity: ArrayLike, effort: ArrayLike | None
    ) -> bool:
        """Take in one joint state.

        A value that is absent or not finite makes the state UNKNOWN, as does a gap in time.

        Args:
            stamp: When it was measured, in s, on any one clock.
            position: In rad or m.
            velocity: In rad/s or m/s.
            effort: In the driver's unit. Without it, only `predicted_effort` is followed.

        Returns:
            False if it told nothing new: it is a duplicate, is out of order, or lacks values.

        Raises:
            ArgumentError: A vector is neither empty nor as long as the robot has joints.
        """
        after = self._load(position, velocity, effort)
        # Garbage may be finite, and still overflow in the dynamics.
        is_sound = math.hypot(stamp, *after) < _GARBAGE
        if (not is_sound or self._effort_fault) and not self._can_follow(stamp, after):
            return False
        stamp = float(stamp)
        # Whole microseconds are all that an epoch stamp holds.
        step = ((stamp - self._stamp) * 1e6 + _ROUNDER - _ROUNDER) / 1e6
        usual = self._usual_step
        if step <= 0.0 or (step > _GAP and step > _GAP_STEPS * usual):
            return self._take_out_of_step(stamp, after, step)
        before = self._sample
        self._sample = after
        self._stamp = stamp
        self._repeats = 0

        self._fault = self._effort_fault
        observer = self._observer
        weight = step
        if step > _HEAVIEST_STEP * usual and observer.age >= SETTLING:
            weight = _HEAVIEST_STEP * usual
        share = weight / (observer.age + weight)  # At first, the usual step is the mean of all.
        self._usual_step += (share if share > 0.02 else 0.02) * (step - usual)
        observer.advance(before, after, step, weight)
        if self._fault:
            return False
        self.bands.advance(observer, before, after, weight)
        if observer.age >= SETTLING:
            has_changed = self._detector.advance(stamp, self.bands)
            observer.learns = not self._detector.in_contact
            if has_changed or not self.is_ready:
                self.is_ready = True
                self._conclude()
        return True

    def _take_out_of_step(self, stamp: float, sample: list[float], step: float) -> bool:
        """Ignore a repeat, or start anew after a gap. Returns what `update` does."""
        gap = max(_GAP, _GAP_STEPS * self._usual_step)
        if -gap <= step <= 0.0:
            self._repeats += 1
            if self._repeats >= _MOST_REPEATS:
                self.interrupt("the joint states' stamps do not advance")
            return False
        self._sample = sample
        self._stamp = stamp
        self._repeats = 0
        self.interrupt(self._effort_fault)
        if 0.0 < step < 1.0:  # So that a slow driver's steps come to count as usual.
            self._usual_step += 0.1 * (gap - self._usual_step)
        return self._effort_fault is None

    def interrupt(self, reason: str | None) -> None:
        """Declare the data stale. Any event ends, and the state is UNKNOWN until more arrives.

        Args:
            reason: What the property `reason` says meanwhile. None only lets the observer settle.
        """
        self._fault = reason
        self.is_ready = False
        self._observer.age = 0.0
        self._observer.learns = self._effort_fault is None
        self.bands.features[SPEED:] = 0.0  # The past peaks are forgotten.
        self._detector.close()
        self._conclude()

    def _conclude(self) -> None:
        """`state` and `latched` are read far more often than they change."""
        detector = self._detector
        self.latched = detector.in_contact or detector.last_event is not None
        if detector.in_contact:
            self.state = State.CONTACT
        else:
            self.state = State.CLEAR if self.is_ready and not detector.untuned else State.UNKNOWN

    @property
    def reason(self) -> str:
        """Why the state is UNKNOWN, and otherwise empty."""
        if self.state is not State.UNKNOWN:
            return ''
        if self._fault is None and (untuned := self._detector.untuned):
            return f'no collision thresholds for {listing(untuned)}: `robodyn tune` sets them'
        return self._fault or 'the observer is settling'

    @property
    def can_predict(self) -> bool:
        """Whether `predicted_effort` is valid. That needs no measured effort either."""
        return self._observer.age >= SETTLING

    @property
    def external_torque(self) -> Array:
        """The joint torque Jᵀw of a contact: the model's minus the measured one, 30 ms late."""
        return self._observer.row('external').copy()

    def external_floats(self) -> tuple[float, ...]:
        """Return `external_torque` as a tuple, which costs a fast loop less than an array."""
        return self._observer.external_floats()

    @property
    def predicted_effort(self) -> Array:
        """What the driver should report without contact, in the driver's unit."""
        position, velocity, _ = np.reshape(self._sample, (len(_FIELDS), -1))
        return self._observer.predicted_effort(position, velocity)

    @property
    def friction_drift(self) -> Array:
        """The share by which each joint's friction is found to exceed the calibration's."""
        gears = self._observer.gears
        return np.array(gears.row('drift')) if gears else np.zeros(self._robot.nv)

    def wrench(self, link: str) -> Array:
        """Express the external torque as a wrench on one link, by solving Jᵀw = τ.

        Near a singularity, the direction that the joints cannot feel fades to zero.

        Args:
            link: The link on which the contact is taken to be.

        Returns:
            The force in N and then the torque in N·m that the world applies, shape (6,), in the
            link's frame and at its origin.

        Raises:
            ArgumentError: The robot has no such link.
        """
        if link not in self._wrenches:
            self._wrenches[link] = WrenchEstimator(self._robot, link)
        # The torque is filtered, so it belongs to where the arm was a moment ago.
        position, velocity, _ = np.reshape(self._sample, (len(_FIELDS), -1))
        return self._wrenches[link](position - LAG * velocity, self._observer.row('external'))

    @property
    def thresholds(self) -> Array:
        """The present limits on `bands.sizes`, shape (3, joints); infinite where none is set."""
        return self._detector.thresholds(self.bands)

    @property
    def event(self) -> Event | None:
        """The present contact, or else the last one since `reset`."""
        return self._detector.event() or self._detector.last_event

    def take_events(self) -> list[Event]:
        """Remove and return the events that have ended, oldest first: at most the last 1000."""
        finished = self._detector.finished
        return [finished.popleft() for _ in range(len(finished))]

    def reset(self) -> None:
        """Clear the latch. A contact that goes on keeps it set."""
        self._detector.last_event = None
        self._conclude()

    def tare(self, *, in_contact: bool = False) -> Array:
        """Take the present external torque as zero.

        Args:
            in_contact: Whether to do so during a contact too, which then ends.

        Returns:
            The whole torque that is now subtracted, earlier tares included.

        Raises:
            TareError: The arm is in contact or moves, or `is_ready` is false.
        """
        observer = self._observer
        if self._detector.in_contact and not in_contact:
            raise TareError('no tare during a contact')
        if not self.is_ready:
            raise TareError(f'no tare while {self._fault or "the observer is settling"}')
        speed = np.abs(observer.row('velocity'))
        is_moving = (speed > _STILL_SPEED) | (self.bands.features[SPEED] > _STILL_PEAK)
        if is_moving.any():
            names = listing(np.array(self._robot.joint_names)[is_moving])
            raise TareError(f'no tare while the arm moves: {names}')
        observer.set_tare(observer.tare + observer.row('slow'))
        return observer.tare.copy()

    def set_gravity(self, gravity: ArrayLike) -> None:
        """Follow a base that tilts. This builds no model, so it may be called for every sample.

        Args:
            gravity: In m/s², shape (3,), in the world frame. It replaces the robot's, and that of
                any later robot.

        Raises:
            ArgumentError: It is not three finite numbers.
        """
        gravity = finite_array('gravity', gravity, (3,))
        change = math.dist(gravity, self._observer.gravity)
        now = self._observer.age
        shake = self._shake * math.exp(-abs(now - self._shaken_at) / _SHAKE_MEMORY)
        self._shake = max(shake, change)
        self._shaken_at = now
        # Vibration is left to the filters. Excused again and again, it would hide a push for good.
        if change < max(_GRAVITY_JUMP, 2.0 * shake):
            self._observer.set_gravity(gravity)
            return
        # The sensor and the joint states are never quite in step.
        old_torque = self._model_torque()
        self._observer.set_gravity(gravity)
        step = self._model_torque() - old_torque
        self._observer.change_load(step, self._joint_sizes(), _OUT_OF_STEP)

    def set_margin(self, margin: Margin | None) -> None:
        """Widen the thresholds of the bands 'push' and 'bump' by a known doubt about the model.

        Args:
            margin: Called with q, v and a for each sample, such as a `PayloadMargin`. It returns
                torques in N·m or N, shape (joints,). None takes it away.
        """
        self.bands.margin = margin

    def set_robot(self, robot: Robot, measured_terms: Collection[str] | None = None) -> None:
        """Go on with another model of the same joints. The latch stays.

        If only the thresholds, the limits or the positions of held joints differ, as when a
        gripper has moved, nothing else changes. Detection also goes on through a change of the
        payloads or of gravity, and a contact that the change explains ends. The real load may
        follow up to 0.25 s later. A new payload clears the tare, and new gravity keeps it. Any
        other change to the predicted effort could pass for a contact. It ends any event, clears
        the tare, and lets the observer settle again.

        Args:
            robot: The new model, with its calibration.
            measured_terms: As for the constructor. None keeps the present ones.

        Raises:
            ArgumentError: The joint names differ, or a term is unknown. Nothing has changed then.
        """
        if robot.joint_names != self._robot.joint_names:
            raise ArgumentError('the new robot has other joints: it needs a monitor of its own')
        observer = self._observer
        old_terms = observer.terms
        old_torque = self._model_torque()
        observer.set_robot(robot, old_terms if measured_terms is None else measured_terms)
        self.bands.set_robot(robot)
        self._detector.set_robot(robot)
        self._conclude()
        if observer.terms != old_terms or not _same_arm(robot.model, self._robot.model):
            observer.set_tare(np.zeros(robot.nv))
            self.interrupt(self._fault)
            self._stamp = -math.inf
        elif not _same_load(robot.model, self._robot.model):
            if _payload_values(robot.model) != _payload_values(self._robot.model):
                observer.set_tare(np.zeros(robot.nv))  # It may hold the old load, or the new one.
            observer.change_load(self._model_torque() - old_torque, self._joint_sizes(), _GRACE)
        self._robot = robot
        self._wrenches.clear()

    def _model_torque(self) -> Array:
        position, velocity, _ = np.reshape(self._sample, (len(_FIELDS), -1))
        return self._observer.model_torque(position, velocity)

    def _joint_sizes(self) -> Array:
        """For each joint, a torque that counts as much as the others'."""
        lowest = self.thresholds.min(axis=0)
        return np.where(np.isfinite(lowest), lowest, 1.0)

    def _load(self, position: Any, velocity: Any, effort: Any) -> list[float]:
        """Return the table of `JointSample`, with NaN for a vector that is absent."""
        joints = len(self._absent)
        is_given = position is not None and velocity is not None and effort is not None
        if not (is_given and len(position) == len(velocity) == len(effort) == joints):
            position, velocity, effort = map(self._filled, _FIELDS, (position, velocity, effort))
        return list(map(float, (*position, *velocity, *effort)))

    def _filled(self, field: str, values: Any) -> Any:
        if values is None or not len(values):
            return self._absent
        if len(values) != len(self._absent):
            raise ArgumentError(f'{field} has {len(values)} values, not {len(self._absent)}')
        return values

    def _can_follow(self, stamp: float, sample: list[float]) -> bool:
        """Note what a sample lacks, and zero bad efforts. Return whether its motion is usable."""
        joints = len(self._absent)
        if not abs(stamp) < 1e100:
            self.interrupt('the joint states have no stamp')
            return False
        fault = None
        if not math.hypot(*sample) < _GARBAGE:
            missing = ~(np.abs(sample) < 1e40).reshape(-1, joints)
            row = int(missing.any(axis=1).argmax())
            names = listing(compress(self._robot.joint_names, missing[row]))
            fault = f'the joint states have no {_FIELDS[row]} for {names}'
            if _FIELDS[row] != 'effort':
                self.interrupt(fault)
                return False
            # The motion is still followed, for `predicted_effort`.
            sample[-joints:] = [0.0] * joints
        if fault != self._effort_fault:
            self._effort_fault = fault
            self._stamp = -math.inf
            self.interrupt(fault)
        return True


def _same_load(a: Model, b: Model) -> bool:
    """Whether two models have the same gravity and the very same payloads."""
    is_placed_alike = np.array_equal(a.base, b.base) and np.array_equal(a.gravity, b.gravity)
    return is_placed_alike and a.payloads is b.payloads


def _payload_values(model: Model) -> dict[str, list[float]]:
    return {link: load.parameters().tolist() for link, load in model.payloads.items()}


def _same_arm(a: Model, b: Model) -> bool:
    """Whether two models predict the same effort, apart from their loads and their held joints."""
    if a.links is b.links and a.joints is b.joints:
        return True  # The quick answer, for a gripper that moves at every sample.
    ours, theirs = ([_joint_values(m.joint_of(body)) for body in m.tree.bodies] for m in (a, b))
    if a.tree != b.tree or ours != theirs:
        return False
    first, second = (replace(model, payloads={}).body_inertias() for model in (a, b))
    return np.array_equal(first, second)
