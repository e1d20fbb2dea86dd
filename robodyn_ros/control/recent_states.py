"""Keep the last seconds of joint states, so that a payload can be weighed off the loop."""

import math
from collections import deque

from robodyn_ros.control.arm import Vector
from robodyn_ros.control.joint_states import ArmState

KEPT_TIME = 10.0
"""At least this many seconds are kept."""
_SPACING = 0.0075  # In s. More samples would only average noise, which is the least of the errors.

RecentState = tuple[float, ArmState, Vector]
"""A time in s, the state then, and gravity then, in m/s² in the world frame."""


class RecentStates:
    """A ring of states. Most samples cost the loop one comparison.

    Attributes:
        ring: The oldest first. Copy it under the loop's lock.
    """

    def __init__(self) -> None:
        self.ring: deque[RecentState] = deque(maxlen=math.ceil(KEPT_TIME / _SPACING))
        self._last = -math.inf

    def take(self, state: ArmState, gravity: Vector) -> None:
        """Keep a complete sample, unless it follows the last one closely."""
        stamp = state.stamp * 1e-9 or state.arrival
        if stamp < self._last:  # The driver or the clock has started anew.
            self.ring.clear()
        elif stamp - self._last < _SPACING:
            return
        self._last = stamp
        self.ring.append((stamp, state, gravity))
