"""Follow a trajectory."""

import math

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.course import Course, SoftLimit, soft_limits
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.mode import Mode, Reference
from robodyn_ros.errors import ArgumentError
from robodyn_ros.motion.trajectory import Spline

# A polynomial through a gap that closes sooner than this would be an impulse, so the gap fades
# from the position alone, over this many seconds.
_FADE = 0.1
_BRAKING = 0.25
# A stamp that is more seconds ahead is on another clock.
_LATEST_START = 60.0


class Follow(Mode):
    """Leads from the current reference onto a course, follows it, and holds its last pose.

    Where the path passes a joint's limit, the reference slows down and stays inside.

    Args:
        start: When the times of the course count from, on the node's clock.
        current: The reference to take over from. Joints that the course leaves out stop there.

    Attributes:
        ends_at: When it reaches its last point, on the node's clock.
        joints: The names of the joints that the course moves.

    Raises:
        ArgumentError: The course lies in the past or far ahead, or starts too far from the arm.
    """

    name = 'trajectory'
    is_engaged = True

    def __init__(
        self, course: Course, start: float, now: float, state: ArmState, current: Reference
    ) -> None:
        assert current.position is not None
        arm = course.arm
        points = course.points
        if (end := start + points.times[-1]) < now:
            raise ArgumentError(f'its stamp makes it end {now - end:.3g} s in the past')
        if start - now > _LATEST_START:
            raise ArgumentError(f"its stamp is {start - now:.3g} s ahead of the node's clock")
        self.ends_at = float(end)
        self.joints = [arm.names[column] for column in points.columns]
        self._spline = course.spline
        self._began = now
        self._delay = start - now
        self._wait = max(float(points.times[0]) + self._delay, 0.0)
        self._shift = _shift(course, current.position)

        first = course.first_point if self._wait else course.spline.sample(-self._delay)
        first = first + self._shift
        _require_near(arm, points.columns, first[0].tolist(), state.position, self._wait)
        least = course.least + self._shift[0]
        most = course.most + self._shift[0]
        self._top_speeds = course.top_speeds
        if self._wait:
            departure = np.zeros_like(first)
            departure[0] = current.position
            rates = np.array([current.velocity, current.acceleration])
            departure[1:, points.columns] = rates[:, points.columns]
            order = points.orders[0]
            self._lead_in = _lead_in(departure, first, order, self._wait, arm.start_tolerance)
            lead_least, lead_most, lead_speeds = self._lead_in.extremes()
            least = np.minimum(least, lead_least)
            most = np.maximum(most, lead_most)
            self._top_speeds = np.maximum(self._top_speeds, lead_speeds)
        self._gap = np.array(arm.difference(current.position, self._sample(0.0)[0].tolist()))
        end_pose = self._sample(math.inf)[0]
        self.soft_limits: list[SoftLimit] = list(
            soft_limits(arm, least, most, self._top_speeds, current.position, end_pose)
        )

    def require_speeds(self, arm: Arm) -> None:
        """Raises ArgumentError if following it would trip `commands.max_speeds` on the way."""
        if excess := arm.excess(self._top_speeds.tolist(), arm.max_speeds):
            raise ArgumentError(f'it is faster than commands.max_speeds: {excess}')

    def _sample(self, elapsed: float) -> Array:
        if elapsed < self._wait:
            return self._lead_in.sample(elapsed)
        sample: Array = self._spline.sample(elapsed - self._delay) + self._shift
        return sample

    def reference(self, now: float) -> Reference:
        """The point of the lead-in or the course that is due."""
        elapsed = max(now - self._began, 0.0)
        sample = self._sample(elapsed)
        if elapsed < _FADE:
            sample = sample.copy()
            sample[0] += self._gap * (1.0 - elapsed / _FADE)
        position, velocity, acceleration = sample.tolist()
        reference = Reference(acceleration, position, velocity)
        for limit in self.soft_limits:
            limit.apply(position, velocity, acceleration)
        return reference


def _shift(course: Course, position: Vector) -> Array:
    """What to add to a sample: whole turns, and the place of joints that the course leaves out."""
    columns = course.points.columns
    first = course.first_point[0]
    nearest = course.arm.unwrap(np.vstack([position, first]))[1]
    shift = np.zeros_like(course.first_point)
    shift[0] = position
    shift[0, columns] = (nearest - first)[columns]
    return shift


def _lead_in(departure: Array, first: Array, order: int, wait: float, tolerance: Vector) -> Spline:
    """From `departure` to `first`, each with rows of position, velocity and acceleration."""

    def through(knots: dict[float, Array]) -> Spline:
        values = np.stack([*knots.values(), first], axis=1)
        return Spline(np.array([*knots, wait]), values, [3] * len(knots) + [order])

    position, velocity, acceleration = first
    if wait < _FADE and order > 1:
        earlier_velocity = velocity - acceleration * wait
        earlier_position = position - 0.5 * (velocity + earlier_velocity) * wait
        return through({0.0: np.array([earlier_position, earlier_velocity, acceleration])})
    direct = through({0.0: departure})
    path = np.array([direct.sample(wait * part / 12)[0] for part in range(1, 12)])
    middle = 0.5 * (departure[0] + position)
    overshoot = np.abs(path - middle) - np.abs(position - middle)
    if wait <= 3 * _BRAKING or (overshoot <= tolerance).all():
        return direct
    # Over a long wait, one polynomial swings wide. So brake, cross over from rest to rest, run up.
    stop, ready = np.zeros((2, *first.shape))
    stop[0] = departure[0] + 0.5 * _BRAKING * departure[1]
    ready[0] = position - 0.5 * _BRAKING * velocity
    return through({0.0: departure, _BRAKING: stop, wait - _BRAKING: ready})


def _require_near(
    arm: Arm, columns: list[int], first: Vector, measured: Vector, wait: float
) -> None:
    allowed = [math.inf] * len(first)
    for column in columns:
        speed = min(arm.approach_speed[column], arm.max_speeds[column])
        allowed[column] = arm.start_tolerance[column] + speed * wait + 1e-12
    if excess := arm.excess(arm.difference(first, measured), allowed):
        raise ArgumentError(
            f'it starts too far from the arm: {excess}; '
            'start at the measured pose, or give the first point more time'
        )
