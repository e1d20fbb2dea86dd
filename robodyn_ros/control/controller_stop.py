"""Stop a trajectory controller that drives the arm, for as long as a collision is latched."""

import math
from collections.abc import Sequence

from robodyn_ros.control.modes.mode import Mode
from robodyn_ros.control.modes.stop import Stop
from robodyn_ros.motion.trajectory import Waypoint

# Seconds that the controller may take to begin its stop.
_PATIENCE = 0.1


class ControllerStop:
    """Asks again whenever the controller still moves: a message can be lost, or a new goal come.

    Attributes:
        wanted: All the controller's joints, and the point at which they are to rest. Whoever sends
            that trajectory sets this to None.
    """

    def __init__(self) -> None:
        self.wanted: tuple[Sequence[str], Waypoint] | None = None
        self._mode: Stop | None = None
        self._stopping = (math.inf, -math.inf)
        self._positions: Sequence[float] = ()

    def take(self, names: Sequence[str], point: Waypoint, mode: Mode, now: float) -> None:
        """Take the controller's reference `point` while `mode` runs, at `now` in seconds."""
        positions = list(point.positions)
        has_moved = positions != self._positions
        self._positions = positions
        if not isinstance(mode, Stop) or len(positions) != len(names):
            return
        began, ends = self._stopping
        if (mode is self._mode and not has_moved) or began <= now < ends:
            return
        velocities = list(point.velocities)
        if len(velocities) != len(names) or not all(map(math.isfinite, velocities)):
            velocities = [0.0] * len(names)
        end = [q + 0.5 * mode.duration * v for q, v in zip(positions, velocities, strict=True)]
        if all(map(math.isfinite, end)):
            self._mode = mode
            self._stopping = (now, now + mode.duration + _PATIENCE)
            self.wanted = (names, Waypoint(mode.duration, end, [0.0] * len(names), ()))
