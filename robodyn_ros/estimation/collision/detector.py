"""Turn the bands of the external torque into events."""

from dataclasses import dataclass
from functools import reduce
from operator import mul

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.mechanism import Values
from robodyn_ros.dynamics.scalars import maximum, minimum
from robodyn_ros.estimation.collision.bands import Banded, Bands
from robodyn_ros.estimation.collision.jointwise import Single, jointwise
from robodyn_ros.model.joints import BANDS, WIDENINGS
from robodyn_ros.robot import Robot

_RELEASE = 0.7  # Of the threshold: below this for _QUIET seconds, an event is over.
_QUIET = 0.05
_HIGHEST = 1e300  # Of a level, which must not overflow however small a threshold is.
_LINGER = 0.3  # It also ends after so long under the threshold, as when friction leaves an offset.
_FELT = 0.8  # Of a threshold: beyond what free motion gives, so the link is at least this far out.
_NEGLIGIBLE = 0.05  # Of the strongest joint's level: a hard hit shakes the joints beyond it too.


@dataclass(frozen=True)
class Event:
    """A contact. While it lasts, `end` is the latest time at which it was felt."""

    start: float
    end: float
    link: str
    """The likely one: a contact loads the joints between it and the base, and none beyond."""
    joints: tuple[str, ...]
    """Those that passed a threshold."""
    peak: float
    """The largest external torque among them, in N·m or N."""


def _level(coefficients: Values, _: Values, bands: Banded) -> Single:
    """A joint's highest, among its bands."""
    sizes, doubt = bands[: len(BANDS)], bands[len(BANDS) :]
    levels = (
        size / sum(map(mul, coefficients[band * len(doubt) :], doubt))
        for band, size in enumerate(sizes)
    )
    return Single(minimum(reduce(maximum, levels), _HIGHEST))


class Detector:
    """Thresholds with hysteresis. A level is a band's size over its threshold."""

    def __init__(self, robot: Robot) -> None:
        self._top_levels, self._peaks = np.zeros((2, robot.nv))
        self.in_contact = False
        self._start = self._felt = self._exceeded = 0.0
        self.set_robot(robot)

    def set_robot(self, robot: Robot) -> None:
        self._joints = joints = robot.model.coordinate_joints()
        self.untuned = [joint.name for joint in joints if not joint.thresholds]
        never = (np.inf,) + (0.0,) * (len(WIDENINGS) - 1)
        table = [[joint.thresholds.get(band, never) for joint in joints] for band in BANDS]
        self._coefficients = (
            np.reshape(table, (len(BANDS), -1, len(WIDENINGS))).swapaxes(1, 2).copy()
        )
        self._levels = jointwise(
            robot, _level, self._coefficients, shared=0, tables=(Banded,), result=Single
        )
        depths = robot.model.tree.depths
        self._depths = [depths[robot.model.frames[joint.child].body] for joint in joints]

    def thresholds(self, bands: Bands) -> Array:
        """A row for each band."""
        limits: Array = np.add.reduce(self._coefficients * bands.doubt, axis=1)
        return limits

    def advance(self, stamp: float, bands: Bands, external_torque: Array) -> Event | None:
        """Return an event if it has just ended."""
        levels = self._levels([], bands.table)
        level = max(levels.tolist())
        if level > 1.0:
            self._exceeded = stamp
            if not self.in_contact:
                self.in_contact, self._start = True, stamp
                self._top_levels[:] = self._peaks[:] = 0.0
        if not self.in_contact:
            return None
        if level > _RELEASE:
            self._felt = stamp
            np.maximum(self._top_levels, levels, out=self._top_levels)
            np.maximum(self._peaks, np.abs(external_torque), out=self._peaks)
        is_over = stamp - self._felt >= _QUIET or stamp - self._exceeded >= _LINGER
        return self.close() if is_over else None

    def close(self) -> Event | None:
        """End the present event, if there is one."""
        event, self.in_contact = self.event(), False
        return event

    def event(self) -> Event | None:
        if not self.in_contact:
            return None
        levels = self._top_levels
        felt = np.flatnonzero(levels > max(_FELT, _NEGLIGIBLE * levels.max()))
        outermost = max(felt.tolist(), key=lambda index: (self._depths[index], levels[index]))
        passed = np.flatnonzero(levels > 1.0)
        names = tuple(self._joints[index].name for index in passed)
        link = self._joints[outermost].child
        return Event(self._start, self._felt, link, names, float(self._peaks[passed].max()))
