"""A checked list of waypoints, and the polynomials between them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import LARGEST, Array, why_unusable
from robodyn_ros.errors import ArgumentError, listing, unknown

MOST_POINTS = 100_000
"""In one trajectory."""
AT_REST = 1e-3
"""A slower reference stands still, in rad/s or m/s."""
_FIELDS = ('positions', 'velocities', 'accelerations')


class Waypoint(NamedTuple):
    """A trajectory_msgs/JointTrajectoryPoint as plain values. `time` is in s from the start."""

    time: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class Waypoints:
    """A trajectory that has been checked.

    Attributes:
        columns: Where each of its joints stands among the joints in use.
        times: In seconds from the start, increasing.
        values: Shape (3, points, joints): positions, velocities and accelerations, in rad or m
            and seconds; zero where absent.
        orders: How many of those three each point carries.
    """

    columns: list[int]
    times: Array
    values: Array
    orders: list[int]

    @classmethod
    def checked(
        cls, names: Sequence[str], points: Sequence[Waypoint], valid: Sequence[str]
    ) -> Waypoints:
        """From `points` for the joints `names`, which must be among the `valid` ones.

        Raises:
            ArgumentError: With the first fault.
        """
        require_count(len(points))
        if not names or not points:
            raise ArgumentError(f'it has no {"points" if names else "joint names"}')
        for name in names:
            if name not in valid:
                raise ArgumentError(unknown('joint', name, valid))
        if len(set(names)) < len(names):
            raise ArgumentError(f'it names a joint twice: {listing(names)}')
        times = np.array([point.time for point in points])
        if times[0] < 0.0:
            raise ArgumentError(f'the time of point 0 is negative ({times[0]:g} s)')
        for index in np.flatnonzero(np.diff(times) <= 0.0)[:1]:
            raise ArgumentError(
                f'its times are out of order: point {index + 1} is at {times[index + 1]:g} s, '
                f'after one at {times[index]:g} s'
            )
        values = np.zeros((3, len(points), len(names)))
        orders = [_copy_point(point, index, values) for index, point in enumerate(points)]
        for kind, index, column in np.argwhere(~(np.abs(values) <= LARGEST))[:1]:
            cause = why_unusable(values[kind, index, column])
            raise ArgumentError(f'point {index} has among its {_FIELDS[kind]} {cause}')
        return cls([valid.index(name) for name in names], times, values, orders)

    def widened(self, positions: Sequence[float]) -> Array:
        """`values` over as many joints as `positions`, which is where the others stand still."""
        values = np.zeros((3, len(self.times), len(positions)))
        values[0] = positions
        values[:, :, self.columns] = self.values
        return values


def require_count(points: int) -> None:
    """Raises ArgumentError if a trajectory may not have this many points."""
    if points > MOST_POINTS:
        raise ArgumentError(f'its {points} points are past the limit of {MOST_POINTS}')


def _copy_point(point: Waypoint, index: int, values: Array) -> int:
    for kind, given in enumerate(point[1:]):
        if len(given) == values.shape[2]:
            values[kind, index] = given
        elif len(given) or kind == 0:
            raise ArgumentError(
                f'wrong length: point {index} has {len(given)} {_FIELDS[kind]} '
                f'for {values.shape[2]} joints'
            )
    if not len(point.velocities):
        return 1
    return 3 if len(point.accelerations) else 2


def _hermite(order: int) -> Array:
    """Maps `order` derivatives at s = 0, then at s = 1, to the coefficients of 1, s, s²..."""
    size = 2 * order
    powers = [np.polynomial.Polynomial.basis(power) for power in range(size)]
    rows = [[p.deriv(k)(end) for p in powers] for end in (0.0, 1.0) for k in range(order)]
    coefficients = np.zeros((6, size))
    coefficients[:size] = np.round(np.linalg.inv(rows), 9)
    return coefficients


_HERMITE = {order: _hermite(order) for order in (1, 2, 3)}


class Spline:
    """Linear, cubic or quintic between two points, by the least that both of them carry.

    The arguments are as the attributes of `Waypoints`.
    """

    def __init__(self, times: Array, values: Array, orders: Sequence[int]) -> None:
        self._times: list[float] = times.tolist()
        self._values = values
        self._orders = orders
        self._end = values[:, -1] * [[1.0], [0.0], [0.0]]
        self._segment = -1
        self._coefficients = np.empty(0)

    def extremes(self) -> tuple[Array, Array, Array]:
        """Each joint's least position, greatest position and top speed, between the points too."""
        least = self._values[0].min(axis=0)
        most = self._values[0].max(axis=0)
        fastest = np.zeros_like(least)
        orders = np.minimum(self._orders[:-1], self._orders[1:])
        lengths = np.diff(self._times)
        # Dense points leave a polynomial little room, and there are many segments to look at.
        s = np.linspace(0.0, 1.0, 65 if len(lengths) < 1000 else 5)
        powers = np.vander(s, 6, increasing=True)
        slopes = np.hstack([np.zeros((len(s), 1)), powers[:, :5] * np.arange(1, 6)])
        for order in np.unique(orders):
            rows = np.flatnonzero(orders == order)
            length = lengths[rows, None]
            scales = length ** np.arange(order)[:, None, None]
            ends = np.concatenate([self._values[:order, rows + end] * scales for end in (0, 1)])
            positions = np.tensordot(powers @ _HERMITE[order], ends, 1)
            speeds = np.abs(np.tensordot(slopes @ _HERMITE[order], ends, 1)) / length
            least = np.minimum(least, positions.min(axis=(0, 1)))
            most = np.maximum(most, positions.max(axis=(0, 1)))
            fastest = np.maximum(fastest, speeds.max(axis=(0, 1)))
        return least, most, fastest

    def sample(self, time: float) -> Array:
        """Rows of position, velocity and acceleration. After its end, the last pose at rest."""
        segment = max(bisect_right(self._times, time) - 1, 0)
        if segment == len(self._times) - 1:
            return self._end
        start = self._times[segment]
        length = self._times[segment + 1] - start
        if segment != self._segment:
            order = min(self._orders[segment : segment + 2])
            scales = length ** np.arange(order)[:, None]
            ends = [self._values[:order, point] * scales for point in (segment, segment + 1)]
            self._segment = segment
            self._coefficients = _HERMITE[order] @ np.vstack(ends)
        s = max(time - start, 0.0) / length
        rate = 1.0 / length
        powers = [1.0, s, s * s, s**3, s**4, s**5]
        slopes = [0.0] + [k * powers[k - 1] * rate for k in range(1, 6)]
        curvatures = [0.0] + [k * slopes[k - 1] * rate for k in range(1, 6)]
        sample: Array = np.array([powers, slopes, curvatures]) @ self._coefficients
        return sample
