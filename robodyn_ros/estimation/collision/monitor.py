"""`CollisionMonitor`: the one class that both the node and a replay feed with joint states."""

import math
from collections import deque
from collections.abc import Collection
from enum import IntEnum
from itertools import compress
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError, RobodynError, listing
from robodyn_ros.estimation.collision.bands import Bands
from robodyn_ros.estimation.collision.detector import Detector, Event
from robodyn_ros.estimation.collision.observer import LAG, MomentumObserver
from robodyn_ros.estimation.collision.wrench import WrenchEstimator
from robodyn_ros.model.drive import TORQUE_FIELDS
from robodyn_ros.robot import Robot
from robodyn_ros.robot.terms import TERMS

SETTLING = 0.25
"""Seconds after a start, a gap or a new payload before anything is decided."""
_GAP, _GAP_STEPS = 0.1, 5.0
_HEAVIEST_STEP = 2.5  # In usual steps: two samples around a hiccup are no surer than any others.
_MOST_REPEATS = 100
_STILL_SPEED, _STILL_PEAK = 0.01, 0.1
_KEPT_EVENTS = 1000
_drive_of = attrgetter(*TORQUE_FIELDS, 'position_offset', 'scale', 'offset', 'coupling')


class State(IntEnum):
    """As in robodyn_interfaces/Collision."""

    UNKNOWN = 0
    CLEAR = 1
    CONTACT = 2


class TareError(RobodynError):
    """A tare is refused."""


class CollisionMonitor:
    """Estimates external torque and detects contacts. Not safe to share between threads.

    Thresholds come from the robot's calibration. `measured_terms` are those that the driver's
    effort includes. `effort_cutoff` is the driver's first-order low-pass on effort in Hz: by
    default the calibration's, and zero for none.
    """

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
        self._sample, self._next = np.zeros((2, 3, robot.nv))
        self._stamp: float | None = None
        self._usual_step, self._repeats = 0.0, 0
        self._fault: str | None = 'no joint state has arrived'
        self._effort_fault: str | None = None
        self._last_event: Event | None = None
        self._finished: deque[Event] = deque(maxlen=_KEPT_EVENTS)
        self.bands = Bands(robot)

    def update(
        self, stamp: float, position: ArrayLike, velocity: ArrayLike, effort: ArrayLike | None
    ) -> bool:
        """Take in one sample, with its own stamp in seconds.

        Returns False if it told nothing new: a duplicate, a straggler, or one with missing values.
        """
        if not self._load(stamp, position, velocity, effort):
            return False
        # Whole microseconds are all that an epoch stamp holds.
        step = math.inf if self._stamp is None else round((stamp - self._stamp) * 1e6) / 1e6
        gap = max(_GAP, _GAP_STEPS * self._usual_step)
        if -gap <= step <= 0.0:
            self._repeats += 1
            if self._repeats >= _MOST_REPEATS:
                self._restart("the joint states' stamps do not advance")
            return False
        before, after = self._sample, self._next
        self._sample, self._next, self._stamp, self._repeats = after, before, float(stamp), 0
        if abs(step) > gap:
            self._restart(self._effort_fault)
            if 0.0 < step < 1.0:  # So that a slow driver's steps come to count as usual.
                self._usual_step += 0.1 * (gap - self._usual_step)
            return self._effort_fault is None

        observer, self._fault = self._observer, self._effort_fault
        weight = min(step, _HEAVIEST_STEP * self._usual_step) if observer.age >= SETTLING else step
        self._usual_step += max(0.02, weight / (observer.age + weight)) * (step - self._usual_step)
        before, after = before.ravel(), after.ravel()
        observer.advance(before, after, step, weight)
        if self._fault:
            return False
        self.bands.advance(observer.filters, before, after, weight)
        if observer.age >= SETTLING:
            self._keep(self._detector.advance(self._stamp, self.bands, observer.row('external')))
        return True

    def interrupt(self, reason: str) -> None:
        """Say that the data is stale or has ended. The state is UNKNOWN until more arrives."""
        self._restart(reason)

    @property
    def state(self) -> State:
        if self._detector.in_contact:
            return State.CONTACT
        return State.CLEAR if self.is_ready and not self._detector.untuned else State.UNKNOWN

    @property
    def reason(self) -> str:
        """Why the state is UNKNOWN, and otherwise empty."""
        if self.state is not State.UNKNOWN:
            return ''
        if self._fault is None and (untuned := self._detector.untuned):
            return f'no collision thresholds for {listing(untuned)}: `robodyn tune` sets them'
        return self._fault or 'the observer is settling'

    @property
    def is_ready(self) -> bool:
        """Whether the estimates below hold, which needs no thresholds."""
        return self.can_predict and self._effort_fault is None

    @property
    def can_predict(self) -> bool:
        """Whether `predicted_effort` holds, which needs no measured effort either."""
        return self._observer.age >= SETTLING

    @property
    def external_torque(self) -> Array:
        """Model torque minus measured torque, which is Jᵀw."""
        return np.array(self._observer.row('external'))

    @property
    def predicted_effort(self) -> Array:
        """In the driver's units."""
        return self._observer.predicted_effort(self._sample[0], self._sample[1])

    def wrench(self, link: str) -> Array:
        """The external torque as a wrench on `link`, in its frame. Bounded near a singularity."""
        if link not in self._wrenches:
            self._wrenches[link] = WrenchEstimator(self._robot, link)
        # The torque is filtered, so it belongs to where the arm was a moment ago.
        position = self._sample[0] - LAG * self._sample[1]
        return self._wrenches[link](position, self._observer.row('external'))

    @property
    def thresholds(self) -> Array:
        """For `bands.sizes` at this sample; infinite where there is none."""
        return self._detector.thresholds(self.bands)

    @property
    def event(self) -> Event | None:
        """The present contact, or else the last one since `reset`."""
        return self._detector.event() or self._last_event

    @property
    def latched(self) -> bool:
        """Whether there has been a contact since `reset`."""
        return self._detector.in_contact or self._last_event is not None

    def take_events(self) -> list[Event]:
        """The events that have ended since the last call."""
        return [self._finished.popleft() for _ in range(len(self._finished))]

    def reset(self) -> None:
        """Clear the latch. A contact that goes on keeps it set."""
        self._last_event = None

    def tare(self) -> Array:
        """Take the present external torque as zero, and return all that is now subtracted."""
        observer = self._observer
        if self._detector.in_contact:
            raise TareError('no tare during a contact')
        if not self.is_ready:
            raise TareError(f'no tare while {self._fault or "the observer is settling"}')
        speed, peak = np.abs(observer.row('velocity')), self.bands.doubt[1]
        is_moving = (speed > _STILL_SPEED) | (peak > _STILL_PEAK)
        if is_moving.any():
            names = listing(np.array(self._robot.joint_names)[is_moving])
            raise TareError(f'no tare while the arm moves: {names}')
        observer.set_tare(observer.tare + observer.row('slow'))
        return observer.tare

    def set_robot(self, robot: Robot, measured_terms: Collection[str] | None = None) -> None:
        """Go on with another model of the same joints, as when a gripper has moved.

        A new payload, calibration or `measured_terms` also clears the tare, and lets the observer
        settle again. The latch stays.
        """
        if robot.joint_names != self._robot.joint_names:
            raise ArgumentError('the new robot has other joints: it needs a monitor of its own')
        old_terms = self._observer.terms
        self._observer.set_robot(robot, old_terms if measured_terms is None else measured_terms)
        self.bands.set_robot(robot)
        self._detector.set_robot(robot)
        if self._observer.terms != old_terms or not _predicts_the_same(robot, self._robot):
            self._observer.set_tare(np.zeros(robot.nv))
            self._restart(self._fault)
            self._stamp = None
        self._robot = robot
        self._wrenches.clear()

    def _load(
        self, stamp: float, position: ArrayLike, velocity: ArrayLike, effort: ArrayLike | None
    ) -> bool:
        sample, names = self._next, ('position', 'velocity', 'effort')
        for row, values in enumerate((position, velocity, effort)):
            count = 0 if values is None else len(values)  # type: ignore[arg-type]
            if count not in (0, sample.shape[1]):
                raise ArgumentError(f'{names[row]} has {count} values, not {sample.shape[1]}')
            sample[row] = values if count else math.nan
        # Squares overflow for garbage that is finite, but would overflow in the dynamics.
        if np.vdot(sample, sample) < 1e100 and abs(stamp) < 1e100:
            self._note_effort(None)
            return True
        missing = ~(np.abs(sample) < 1e40)
        row = int(missing.any(axis=1).argmax())
        cause = f'{names[row]} for {listing(compress(self._robot.joint_names, missing[row]))}'
        fault = f'the joint states have no {cause if abs(stamp) < 1e100 else "stamp"}'
        if names[row] != 'effort' or not abs(stamp) < 1e100:
            self._restart(fault)
            return False
        # The motion is still followed, for `predicted_effort`.
        sample[row] = 0.0
        self._note_effort(fault)
        return True

    def _note_effort(self, fault: str | None) -> None:
        if fault != self._effort_fault:
            self._effort_fault, self._stamp = fault, None
            self._restart(fault)

    def _restart(self, fault: str | None) -> None:
        self._fault = fault
        self._observer.restart()
        self.bands.restart()
        self._keep(self._detector.close())

    def _keep(self, event: Event | None) -> None:
        if event is not None:
            self._last_event = event
            self._finished.append(event)


def _predicts_the_same(one: Robot, other: Robot) -> bool:
    a, b = one.model, other.model
    is_shared = a.links is b.links and a.payloads is b.payloads
    drives, others = (list(map(_drive_of, model.coordinate_joints())) for model in (a, b))
    return (
        (is_shared or np.array_equal(a.body_inertias(), b.body_inertias()))
        and np.array_equal(a.base, b.base)
        and np.array_equal(a.gravity, b.gravity)
        and drives == others
    )
