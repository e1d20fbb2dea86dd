"""The last thing that a command passes before it leaves."""

import math
from collections.abc import Sequence

from robodyn_ros.control.arm import Vector


class CommandGuard:
    """Whatever it is asked for, its output has one finite value for each joint, within that
    joint's effort limit, and no farther from the last output than the rate limit allows.
    """

    def __init__(self, effort_limits: Vector, rate_limits: Vector, start: Sequence[float]) -> None:
        """`start` is what the controller is taken to hold before the first command."""
        self.last: Vector = [0.0] * len(effort_limits)
        self.is_saturated = False
        """Whether the last target was beyond an effort limit."""
        self.is_settled = False
        """Whether the last output was all that the effort limits allow of its target."""
        self.set_limits(effort_limits, rate_limits)
        self.step(start, math.inf)

    def set_limits(self, effort_limits: Vector, rate_limits: Vector) -> None:
        """In N·m and N·m/s, or N and N/s. Raises ValueError unless all are finite and positive."""
        limits = (*effort_limits, *rate_limits)
        if len(limits) != 2 * len(self.last) or not all(0.0 < x < math.inf for x in limits):
            raise ValueError('each joint needs a finite, positive effort limit and rate limit')
        self._effort_limits = effort_limits
        self._rate_limits = rate_limits

    def step(self, target: Sequence[float], elapsed: float) -> Vector:
        """Move toward `target` for `elapsed` seconds. An unusable target is not approached."""
        if len(target) != len(self.last) or not all(map(math.isfinite, target)):
            target = self.last
        if not elapsed > 0.0:
            elapsed = 0.0
        self.is_saturated = False
        self.is_settled = True
        command = []
        for wanted, last, limit, rate in zip(
            target, self.last, self._effort_limits, self._rate_limits, strict=True
        ):
            if abs(wanted) > limit:
                wanted = math.copysign(limit, wanted)
                self.is_saturated = True
            if abs(wanted - last) > rate * elapsed:
                self.is_settled = False
                wanted = last + math.copysign(rate * elapsed, wanted - last)
                # Only a limit that was lowered below the last command can be passed here.
                wanted = min(max(wanted, -limit), limit)
            command.append(wanted)
        self.last = command
        return command
