"""Where a joint can be, and how fast it can get there, however wrong its URDF's limits are."""

import math
from typing import NamedTuple

from robodyn_ros._util.arrays import LARGEST
from robodyn_ros.model.joints import Joint

# Drivers stamp a sample up to this many seconds before or after it was measured.
_JITTER = 0.005


class JointBounds(NamedTuple):
    """Far wider than the joint's limits: what lies beyond these is no measurement.

    Attributes:
        limits: The joint's own lower and upper limit.
        lower, upper: The positions that it can be believed to have, in rad or m.
        top_speed: In rad/s or m/s.
        noise: A step that noise or a coarse encoder can make in no time, in rad or m.
        defaults: What a publisher sends that knows nothing: zero, or the middle of the limits.
    """

    name: str
    slides: bool
    limits: tuple[float, float]
    lower: float
    upper: float
    top_speed: float
    noise: float
    defaults: tuple[float, ...]

    @classmethod
    def of(cls, joint: Joint) -> 'JointBounds':
        """For a joint with one coordinate."""
        limits = joint.limits
        slides = joint.kind == 'prismatic'
        if slides:
            margin = max(limits.upper - limits.lower, 0.5)
            top_speed = min(max(2.0 * limits.velocity, 2.0), 20.0)
            noise = 0.005
        else:
            # A driver may count from 0 to 2π where the limits lie around zero.
            margin = max(math.pi, math.tau - limits.upper)
            top_speed = min(max(2.0 * limits.velocity, 10.0), 100.0)
            noise = 0.02
        margin += abs(joint.position_offset)
        lower = max(limits.lower - margin, -LARGEST)
        upper = min(limits.upper + margin, LARGEST)
        defaults = (0.0, 0.5 * (limits.lower + limits.upper)) if joint.home else (0.0,)
        own = (limits.lower, limits.upper)
        return cls(joint.name, slides, own, lower, upper, top_speed, noise, defaults)

    def step(self, before: float, after: float) -> float:
        """From one position to another. A whole turn is a wrap, and no motion."""
        step = after - before
        return step if self.slides else math.remainder(step, math.tau)

    def reach(self, seconds: float) -> float:
        """The longest step between two samples that lie this far apart."""
        return self.noise + self.top_speed * (seconds + _JITTER)

    def why_beyond(self, position: float) -> str | None:
        """Name the joint and the likely cause, if it cannot be at this position."""
        if self.lower <= position <= self.upper:
            return None
        unit = 'millimetres' if self.slides else 'degrees'
        return (
            f'the position of {self.name!r} is {position:.5g}, far beyond its limits '
            f'[{self.limits[0]:.4g}, {self.limits[1]:.4g}]: is it in {unit} or encoder counts?'
        )
