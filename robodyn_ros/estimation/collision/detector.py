"""Turn the bands of the external torque into events, by thresholds with hysteresis.

A joint's *level* is the largest ratio of magnitude to threshold among its bands. An event starts
when a level passes 1. It ends after 50 ms with every level under 0.7, or after 0.3 s under 1.

A joint with a `wait` must pass 1 in two samples in a row, and must have been above 1 for that long
without the allowance for a jolt. That gives the jolt of an abrupt stop the time to show. A contact
jolts the arm too, so counting from the widened threshold would delay it twice.
"""

import math
from collections import deque
from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.scalars import Scalars, maximum, minimum
from robodyn_ros.estimation.collision.bands import JOLT, UNLEARNED, Bands, BandSignals
from robodyn_ros.kernels.forms import FLOATS
from robodyn_ros.kernels.jointwise import OneRow, jointwise
from robodyn_ros.model.joints import BANDS, Joint
from robodyn_ros.robot import Robot

_RELEASE_LEVEL = 0.7
_RELEASE_TIME = 0.05
_TIMEOUT = 0.3  # Friction may leave an offset that never falls below the release level.
_HIGHEST_LEVEL = 1e300  # It must not overflow, however small a threshold is.
_LOADED_LEVEL = 0.8  # Beyond what free motion gives, so the touched link is at least this far out.
_NEGLIGIBLE = 0.05  # Of the strongest joint's level: a hard hit shakes the joints beyond it too.
_KEPT_EVENTS = 1000


@dataclass(frozen=True)
class Event:
    """One contact.

    Attributes:
        start: The stamp at which a threshold was first passed, in s.
        end: The latest stamp at which the contact was felt. It grows while the contact lasts.
        link: The link that was probably touched: the child of the outermost joint that felt it.
            A contact loads the joints between it and the base, and none beyond.
        joints: The joints that passed a threshold.
        peak: The largest external torque among those joints, in N·m or N.
        declared: The stamp at which it was reported: `start`, or later by a joint's `wait`.
    """

    start: float
    end: float
    link: str
    joints: tuple[str, ...]
    peak: float
    declared: float = math.nan


def _coefficients(joint: Joint, band: str) -> list[float]:
    """One for each feature. Friction that drifts is too slow an error to pass for a knock."""
    given = joint.thresholds.get(band, (np.inf,))
    return [*given, *[0.0] * (UNLEARNED - len(given)), 0.0 if band == 'knock' else 1.0]


def _level(coefficients: Scalars, _: Scalars, signals: BandSignals) -> OneRow:
    features = signals[len(BANDS) :]
    levels = (
        size / sum(map(mul, coefficients[band * len(features) :], features))
        for band, size in enumerate(signals[: len(BANDS)])
    )
    return OneRow(minimum(reduce(maximum, levels), _HIGHEST_LEVEL))


class Detector:
    """Compares the bands with the thresholds, and records the events.

    Args:
        robot: The model, with the joints in use only. Its calibration holds the thresholds.

    Attributes:
        in_contact: Whether an event is going on.
        last_event: The last event that has ended. The monitor clears it to reset its latch.
        finished: The events that have ended and were not taken yet, at most the last 1000.
        untuned: The names of the joints that have no threshold.
    """

    def __init__(self, robot: Robot) -> None:
        self.in_contact = False
        self.last_event: Event | None = None
        self.finished: deque[Event] = deque(maxlen=_KEPT_EVENTS)
        self._top_levels, self._peaks = np.zeros((2, robot.nv))
        self._start = self._declared = self._felt = self._exceeded = 0.0
        self._waiting: tuple[Any, Any] | None = None  # Since when, and which levels were over 1.
        self.set_robot(robot)

    def set_robot(self, robot: Robot) -> None:
        """Take the thresholds of `robot`, another model of the same joints. An event goes on."""
        self._joints = joints = robot.model.coordinate_joints()
        self.untuned = [joint.name for joint in joints if not joint.thresholds]
        table = [[_coefficients(joint, band) for joint in joints] for band in BANDS]
        self._coefficients = np.swapaxes(table, 1, 2).copy()  # By band, feature and joint.
        self._levels = jointwise(_level, robot.nv, robot.backend, self._coefficients, form=FLOATS)
        self._waits = np.array([joint.wait for joint in joints])
        self._has_wait = bool(self._waits.any())
        if not self._has_wait:
            self._waiting = None
        calm = self._coefficients.copy()
        calm[:, JOLT] = 0.0
        self._calm_levels = self._levels
        if self._has_wait:
            self._calm_levels = jointwise(_level, robot.nv, robot.backend, calm, form=FLOATS)
        depths = robot.model.tree.depths
        self._depths = [depths[robot.model.frames[joint.child].body] for joint in joints]

    def thresholds(self, bands: Bands) -> Array:
        """Return the thresholds at the features of `bands`, in N·m or N, shape (3, joints)."""
        return np.asarray(np.add.reduce(self._coefficients * bands.features, axis=1))

    def advance(self, stamp: float, bands: Bands) -> bool:
        """Judge one sample. Return whether it may have started or ended an event.

        Args:
            stamp: The sample's time, in s.
            bands: Already advanced to this sample.
        """
        levels = self._levels((), bands.table)
        level = max(levels)
        may_start = not self._has_wait or self.in_contact or self._have_waited(stamp, bands, levels)
        if level > 1.0:
            self._exceeded = stamp
            if may_start and not self.in_contact:
                self.in_contact = True
                self._declared = stamp
                self._start = float(self._waiting[0].min()) if self._waiting else stamp
                self._top_levels[:] = self._peaks[:] = 0.0
        if not self.in_contact:
            return False
        if level > _RELEASE_LEVEL:
            self._felt = stamp
            np.maximum(self._top_levels, levels, out=self._top_levels)
            np.maximum(self._peaks, bands.sizes[BANDS.index('bump')], out=self._peaks)
        if stamp - self._felt >= _RELEASE_TIME or stamp - self._exceeded >= _TIMEOUT:
            self.close()
        return True

    def _have_waited(self, stamp: float, bands: Bands, levels: Scalars) -> bool:
        """Note since when each joint is above its threshold, and say if one is for long enough."""
        since, was_above = self._waiting or (stamp, False)
        calm_levels = self._calm_levels([], bands.table)
        if max(calm_levels) <= 1.0:
            self._waiting = None
            return False
        since = np.where(np.greater(calm_levels, 1.0), np.minimum(since, stamp), np.inf)
        is_above = np.greater(levels, 1.0)
        self._waiting = (since, is_above)
        lasts = (stamp - since >= self._waits) & was_above
        return bool((is_above & (lasts | (self._waits == 0.0))).any())

    def close(self) -> None:
        """End the present event, if there is one, and record it."""
        self._waiting = None
        if event := self.event():
            self.in_contact = False
            self.last_event = event
            self.finished.append(event)

    def event(self) -> Event | None:
        """Return the event that is going on, as far as it has come, or None."""
        if not self.in_contact:
            return None
        levels = self._top_levels
        loaded = np.flatnonzero(levels > max(_LOADED_LEVEL, _NEGLIGIBLE * levels.max()))
        outermost = max(loaded.tolist(), key=lambda index: (self._depths[index], levels[index]))
        passed = np.flatnonzero(levels > 1.0)
        names = tuple(self._joints[index].name for index in passed)
        link = self._joints[outermost].child
        peak = float(self._peaks[passed].max())
        return Event(self._start, self._felt, link, names, peak, self._declared)
