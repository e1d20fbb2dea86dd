"""A trajectory made ready to follow, and what keeps its reference inside the joint limits."""

from collections.abc import Iterator
from typing import NamedTuple

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.motion.trajectory import Spline, Waypoints


class Course:
    """The part of following `points` that grows with their number, so it is done off the loop.

    Arrays are over all joints in use. Those that the trajectory leaves out are at zero.

    Attributes:
        first_point: Rows of position, velocity and acceleration.
        least, most, top_speeds: The extremes along the whole spline.
    """

    def __init__(self, arm: Arm, points: Waypoints) -> None:
        self.arm = arm
        self.points = points
        values = points.widened([0.0] * len(arm.names))
        values[0] = arm.unwrap(values[0])
        self.first_point = values[:, 0]
        self.spline = Spline(points.times, values, points.orders)
        self.least, self.most, self.top_speeds = self.spline.extremes()


class SoftLimit(NamedTuple):
    """Bends one joint's path, so that it comes to rest at `limit` instead of passing it.

    With x the distance beyond the limit, the reference's is x up to -width, then
    -(width - x)² / (4 width), and zero from +width on. Its speed is continuous.

    Attributes:
        side: +1 for an upper limit, and -1 for a lower one.
    """

    joint: int
    side: float
    limit: float
    width: float

    def apply(self, position: Vector, velocity: Vector, acceleration: Vector) -> None:
        """Change this joint's entries in place."""
        i = self.joint
        remaining = self.width - self.side * (position[i] - self.limit)
        if remaining <= 0.0:
            position[i] = self.limit
            velocity[i] = acceleration[i] = 0.0
        elif remaining < 2.0 * self.width:
            slope = remaining / (2.0 * self.width)
            braking = self.side * velocity[i] ** 2 / (2.0 * self.width)
            position[i] = self.limit - self.side * slope * remaining / 2.0
            velocity[i] *= slope
            acceleration[i] = slope * acceleration[i] - braking


def soft_limits(
    arm: Arm, least: Array, most: Array, top_speeds: Array, start: Vector, end: Array
) -> Iterator[SoftLimit]:
    """One for each limit that a path passes. A path that stays inside is left as it is.

    Args:
        least, most, top_speeds: The path's extremes, for each joint in use.
        start, end: Its first and last pose. A joint that starts beyond a limit gets no farther.
    """
    for i, joint in enumerate(arm.joints):
        sides = ((1.0, joint.limits.upper, most[i]), (-1.0, joint.limits.lower, least[i]))
        for side, own_limit, extreme in sides:
            limit = side * max(side * own_limit, side * start[i])
            overshoot = side * (extreme - limit)
            if overshoot <= 1e-9:
                continue
            braking_distance = top_speeds[i] ** 2 / (2.0 * arm.decelerations[i])
            widths = [overshoot, braking_distance, side * (limit - start[i])]
            if (clearance := side * (limit - end[i])) > 0.0:
                widths.append(clearance)
            yield SoftLimit(i, side, limit, float(min(widths)))
