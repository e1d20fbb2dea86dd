"""Tell from an arm's measured positions how far its controller has played a trajectory.

A trajectory topic gives no reply, and the wall clock says little: joint_trajectory_controller
follows a speed slider, which may slow it down or pause it at any time.
"""

import math
from enum import Enum, auto

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.motion.playback import STEP, Trajectory

# Distances are the largest over the joints, in rad. A quarter metre of a slide counts as one.
_ADVANCE = 0.002  # The least motion along the path that counts as progress.
_AT_END = 0.02  # An arm that rests with less than this to go has finished.
_TRACKING_ERROR = 0.1  # Sag or friction may keep an arm this far from its reference.
_QUIETEST = 2e-4  # Any smaller change in a measured position may be noise.
_FOLLOWED = 0.2  # The share of the planned travel that an arm must make to count as following.

_SETTLING = 0.5  # Seconds to allow for delays, and for the arm to settle.
# The slowest and fastest controllers allowed for, in trajectory seconds per real second.
_SLOWEST = 0.02
_FASTEST = 5.0
# The wait after each sending, in multiples of the time by which the arm should have moved.
# So a controller at a tenth of its speed shows its motion before anything is sent again.
_WAITS = (10.0, 10.0, 10.0, 20.0)
_BLOCK = 500  # Rows searched at once, so that a long path costs no more than a short one.
_PRUNED = 1.0  # A match that is this much worse than the best, in rad²·s, is dropped.


class PlaybackStatus(Enum):
    """What the sender of a trajectory should do next.

    Attributes:
        PLAYING: Keep watching.
        RESEND: Send it again now. The arm has not moved at all, so it was probably lost.
        FINISHED: Nothing. The arm rests at the end.
        STALLED: Send a stop, so that a paused controller cannot carry on unwatched.
    """

    PLAYING = auto()
    RESEND = auto()
    FINISHED = auto()
    STALLED = auto()


class PathMatcher:
    """Finds the point of a path that an arm has reached, by dynamic time warping.

    The nearest point will not do, because a path may cross itself, repeat, and end where it began.
    So the cost of a point is the least ∫ |pose − path|² dt over all ways to get there that only go
    forward, at a bounded speed. This needs no tolerance on the tracking error.

    Args:
        path: A row of joint positions for every `STEP` seconds, shape (points, joints).
    """

    def __init__(self, path: Array) -> None:
        self._path = path
        # The costs of the points that are still candidates, from the row `_first` on.
        self._first = 0
        self._costs = np.zeros(1)

    def update(self, pose: Array, seconds: float) -> int:
        """Take a `pose`, measured `seconds` after the last, and return the row that fits best."""
        reach = math.ceil(_FASTEST * seconds / STEP)
        best_before = _least_within(self._costs, reach)
        points = self._path[self._first : self._first + len(best_before)]
        costs = best_before[: len(points)] + seconds * ((points - pose) ** 2).sum(axis=1)
        kept = np.flatnonzero(costs <= costs.min() + _PRUNED)
        self._first += int(kept[0])
        self._costs = costs[kept[0] : kept[-1] + 1]
        return self._first + int(self._costs.argmin())


def _least_within(costs: Array, reach: int) -> Array:
    """For each row, and `reach` more after them, the least cost of it and the `reach` before."""
    padding = np.full(reach, np.inf)
    least = np.concatenate([padding, costs, padding])
    covered = 1
    while covered <= reach:  # Each pass doubles the window.
        shift = min(covered, reach + 1 - covered)
        least = np.minimum(least[shift:], least[:-shift])
        covered += shift
    return least


class PlaybackMonitor:
    """Judges one playing of a trajectory. Times are real seconds since it was first sent.

    Args:
        trajectory: What was sent. It starts where the arm rests.
        units: For each joint, the travel that counts as a radian, shape (joints,).
        resting: Positions measured at rest just before, in rad or m, shape (samples, joints).
            Their spread shows the sensors' noise.
        timeout: For how many seconds the arm may stand still when it should be moving.
    """

    def __init__(
        self, trajectory: Trajectory, units: Array, resting: Array, timeout: float
    ) -> None:
        self._duration = float(trajectory.time[-1])
        times = STEP * np.arange(math.ceil(self._duration / STEP) + 1)
        columns = [np.interp(times, trajectory.time, joint) for joint in trajectory.position.T]
        # Each joint's column is contiguous, which makes sums over the joints much quicker.
        self._path = np.transpose(columns) / units
        self._matcher = PathMatcher(self._path)
        self._units = units
        self._timeout = timeout
        self._origin = resting[-1] / units
        self._resting_pose = self._origin
        self._resting_since = 0.0
        self._noise = 3.0 * np.ptp(resting / units, axis=0) + _QUIETEST
        self._travel = np.zeros(len(units))
        self._sendings = [0.0]
        self._now = 0.0
        self._advance_to(0)
        self._first_motion = self._seconds_to_leave(self._noise + 2 * _ADVANCE)

    @property
    def fraction(self) -> float:
        """The share of the trajectory's time that the arm has covered, from 0 to 1."""
        return self._row / (len(self._path) - 1)

    @property
    def has_followed(self) -> bool:
        """Whether the arm has made a fair part of the planned travel, or none was planned."""
        planned = np.abs(self._path - self._origin).max()
        return self._first_motion is None or bool(self._travel.max() >= _FOLLOWED * planned)

    @property
    def is_near_end(self) -> bool:
        """Whether the rest of the path stays within 0.1 rad of the point reached."""
        return self._seconds_to_leave(_TRACKING_ERROR) is None

    def update(self, now: float, pose: Array) -> PlaybackStatus:
        """Take in a measurement, and say what to do.

        Args:
            now: In s. It must increase.
            pose: In rad or m, shape (joints,), without jumps where an angle wraps.

        Returns:
            The status. RESEND never comes once the arm has moved by more than its noise, since
            the controller would start again from the first point.
        """
        pose = pose / self._units
        row = self._matcher.update(pose, now - self._now)
        self._now = now
        self._travel = np.maximum(self._travel, np.abs(pose - self._origin))
        if self._first_motion is not None and (self._travel <= self._noise).all():
            return self._await_start(self._first_motion)
        passed = self._path[self._row : max(row, self._row) + 1]
        if np.abs(passed - passed[0]).max() > _ADVANCE:
            self._advance_to(row)
        if (np.abs(pose - self._resting_pose) > self._noise + _ADVANCE).any():
            self._resting_pose = pose
            self._resting_since = now
        idle = now - self._advanced_at
        if self._is_at_end and now - self._sendings[-1] < self._duration:
            return PlaybackStatus.PLAYING  # The trajectory may end with a rest.
        rest = min(idle, now - self._resting_since)
        if self._is_at_end and rest > _SETTLING + self._next_advance:
            return PlaybackStatus.FINISHED
        is_stalled = idle > self._timeout + self._next_clear_motion
        return PlaybackStatus.STALLED if is_stalled else PlaybackStatus.PLAYING

    def _await_start(self, first_motion: float) -> PlaybackStatus:
        wait = _SETTLING + _WAITS[len(self._sendings) - 1] * first_motion
        if self._now - self._sendings[-1] < wait:
            return PlaybackStatus.PLAYING
        if len(self._sendings) == len(_WAITS):
            return PlaybackStatus.STALLED
        self._sendings.append(self._now)
        return PlaybackStatus.RESEND

    def _advance_to(self, row: int) -> None:
        """Note the progress, and for how long the arm may now seem to rest."""
        self._row = row
        self._advanced_at = self._now
        self._is_at_end = self._seconds_to_leave(_AT_END) is None
        # The arm may be anywhere on the stretch that lies within its tracking error, and that
        # stretch may hold a long rest. So the pace counts only up to where the stretch begins.
        reached = row * STEP
        behind = self._seconds_to_leave(_TRACKING_ERROR, direction=-1)
        pace = np.clip((reached - (behind or 0.0)) / max(self._now, STEP), _SLOWEST, 1.0)
        ahead = self._seconds_to_leave(_TRACKING_ERROR) or self._seconds_to_leave(_AT_END) or 0.0
        # Allow twice what each would take at that pace.
        self._next_clear_motion = 2.0 * ((behind or reached) + ahead) / pace
        self._next_advance = 2.0 * (self._seconds_to_leave(2 * _ADVANCE) or 0.0) / pace

    def _seconds_to_leave(self, distance: float | Array, direction: int = 1) -> float | None:
        """How long the path stays within `distance` of the point reached; None for ever."""
        points = self._path[self._row :: direction]
        for start in range(0, len(points), _BLOCK):
            has_left = (np.abs(points[start : start + _BLOCK] - points[0]) > distance).any(axis=1)
            if has_left.any():
                return (start + int(has_left.argmax())) * STEP
        return None
