"""A trajectory made ready to follow, and what keeps its reference inside the joint limits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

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


@dataclass
class SoftLimit:
    """Bends one joint's path, so that it comes to rest at `limit` instead of passing it.

    With x the distance beyond the limit, the reference's is x up to -width, then
    -(width - x)² / (4 width), and zero from +width on. Its speed is continuous.

    A path that starts or ends near the limit must not be bent there. So the width grows only as
    the path gets clear of the limit, and shrinks while the reference rests at it.

    Attributes:
        side: +1 for an upper limit, and -1 for a lower one.
        full_width: What braking at the joint's deceleration needs, in rad or m.
        end_clearance: How far inside the limit the path ends; infinite if it ends beyond.
    """

    joint: int
    side: float
    limit: float
    full_width: float
    end_clearance: float
    width: float = 0.0

    def apply(self, position: Vector, velocity: Vector, acceleration: Vector) -> None:
        """Change this joint's entries in place. Samples must come in the order of their times."""
        i = self.joint
        clearance = self.side * (self.limit - position[i])
        self.width = min(max(self.width, clearance), self.full_width)
        remaining = self.width + clearance
        if remaining <= 0.0:
            self.width = min(self.width, self.end_clearance)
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
            full_width = float(min(overshoot, braking_distance))
            end_clearance = float(side * (limit - end[i]))
            if end_clearance <= 0.0:
                end_clearance = math.inf
            width = min(side * (limit - start[i]), full_width)
            yield SoftLimit(i, side, limit, full_width, end_clearance, width)
