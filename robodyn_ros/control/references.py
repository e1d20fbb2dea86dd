"""The desired motion: streamed sample by sample, or followed along a trajectory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import LARGEST, Array, why_unusable
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.joint_states import State
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.motion.trajectory import Spline, Waypoint, Waypoints

# A polynomial through a gap that closes sooner than this would be an impulse, so the gap fades
# from the position alone, over this many seconds.
_FADE = 0.1
_BRAKING = 0.25
# A stamp that is more seconds ahead is on another clock.
_LATEST_START = 60.0


class Reference(NamedTuple):
    acceleration: Vector
    position: Vector | None = None
    velocity: Vector | None = None


def acceleration_reference(arm: Arm, values: Sequence[float]) -> Reference:
    """Raises ArgumentError, as does `controller_reference`."""
    if len(values) != len(arm.names):
        raise ArgumentError(f'wrong length: {len(values)} values for {len(arm.names)} joints')
    return Reference(_usable('acceleration', arm.names, values))


def controller_reference(arm: Arm, names: Sequence[str], point: Waypoint) -> Reference:
    """From a trajectory controller's state, which may order its joints otherwise, or have more."""
    if missing := [name for name in arm.names if name not in names]:
        raise ArgumentError(f'it lacks the joints {listing(missing)}')
    columns = [names.index(name) for name in arm.names]

    def picked(kind: str, values: Sequence[float]) -> Vector:
        if kind != 'position' and all(map(math.isnan, values)):
            return [0.0] * len(columns)
        if len(values) != len(names):
            raise ArgumentError(
                f'wrong length: {len(values)} {kind} values for {len(names)} joints'
            )
        return _usable(kind, arm.names, [values[column] for column in columns])

    return Reference(
        picked('acceleration', point.accelerations),
        picked('position', point.positions),
        picked('velocity', point.velocities),
    )


def _usable(kind: str, names: Sequence[str], values: Sequence[float]) -> Vector:
    for name, value in zip(names, values, strict=True):
        if not abs(value) <= LARGEST:
            raise ArgumentError(f'the {kind} of {name!r} is {why_unusable(value)}')
    return list(values)


class Streamed(NamedTuple):
    """One sample of a stream, which is held until the next."""

    reference: Reference
    arrival: float

    def at(self, now: float) -> Reference:
        return self.reference


class Followed:
    """A trajectory that takes over from the `current` reference, and holds its last pose."""

    def __init__(
        self,
        arm: Arm,
        points: Waypoints,
        start: float,
        now: float,
        state: State,
        current: Reference,
    ) -> None:
        """`start` is when the points' times count from. Raises ArgumentError."""
        assert current.position is not None
        self._began = now
        times = points.times + (start - now)
        if times[-1] < 0.0:
            raise ArgumentError(f'its stamp makes it end {-times[-1]:.3g} s in the past')
        if start - now > _LATEST_START:
            raise ArgumentError(f"its stamp is {start - now:.3g} s ahead of the node's clock")
        values, orders = points.widened(current.position), points.orders
        values[0] = arm.unwrap(np.vstack([current.position, values[0]]))[1:]
        wait = max(float(times[0]), 0.0)
        first = values[:, 0] if wait else Spline(times, values, orders).sample(0.0)
        _require_near(arm, points.columns, first[0].tolist(), state.position, wait)

        if wait:
            # Joints that the trajectory leaves out stop where they are.
            departure = np.zeros_like(first)
            departure[0] = current.position
            rates = np.array([current.velocity, current.acceleration])
            departure[1:, points.columns] = rates[:, points.columns]
            knots = _lead_in(departure, first, orders[0], wait, arm.start_tolerance)
            times, orders = np.concatenate([list(knots), times]), [3] * len(knots) + orders
            values = np.concatenate([np.stack(list(knots.values()), axis=1), values], axis=1)
        self._spline = Spline(times, values, orders)
        self._gap = np.array(arm.difference(current.position, self._spline.sample(0.0)[0].tolist()))

    def at(self, now: float) -> Reference:
        elapsed = now - self._began
        sample = self._spline.sample(elapsed)
        position, velocity, acceleration = sample.tolist()
        if elapsed < _FADE:
            position = (sample[0] + self._gap * (1.0 - max(elapsed, 0.0) / _FADE)).tolist()
        return Reference(acceleration, position, velocity)


def _lead_in(
    departure: Array, first: Array, order: int, wait: float, tolerance: Vector
) -> dict[float, Array]:
    """The points, by time, that lead to a trajectory's first one."""
    position, velocity, acceleration = first
    if wait < _FADE and order > 1:
        earlier = velocity - acceleration * wait
        return {
            0.0: np.array([position - 0.5 * (velocity + earlier) * wait, earlier, acceleration])
        }
    direct = Spline(np.array([0.0, wait]), np.stack([departure, first], axis=1), [3, order])
    path = np.array([direct.sample(wait * part / 12)[0] for part in range(1, 12)])
    overshoot = np.abs(path - 0.5 * (departure[0] + position)) - 0.5 * np.abs(
        position - departure[0]
    )
    if wait <= 3 * _BRAKING or (overshoot <= tolerance).all():
        return {0.0: departure}
    # Over a long wait, one polynomial swings wide. So brake, cross over from rest to rest, run up.
    stop, ready = np.zeros((2, *first.shape))
    stop[0] = departure[0] + 0.5 * _BRAKING * departure[1]
    ready[0] = position - 0.5 * _BRAKING * velocity
    return {0.0: departure, _BRAKING: stop, wait - _BRAKING: ready}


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


def at_rest(position: Vector) -> Reference:
    rest = [0.0] * len(position)
    return Reference(rest, position, rest)
