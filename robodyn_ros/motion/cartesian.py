"""Turn a path of a tool into a trajectory of the joints."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError
from robodyn_ros.model.poses import pose, rotation_from_quaternion
from robodyn_ros.motion.playback import STEP, Trajectory, ramp
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units, require_single_axes

MOST_POINTS = 200_000
# In s. Timed rows that are no farther apart than this are samples of a motion, not waypoints.
_DENSE = 0.1 + 1e-9
_SHORTEST_LEG = 0.5
_CORNER = math.radians(15.0)
# In m. A quaternion moves by half the angle, so a radian counts as much as 0.25 m.
_QUATERNION_LENGTH = 0.5
_RAMP_PEAK_SPEED = float(ramp(np.array([0.5]), 1.0)[1, 0])
# In rad between two points. A joint that moves farther has flipped, or passes a singularity.
_LARGEST_STEP = 0.5
# Differences of the positions magnify any error that is left, so this is tried first.
_FINE_TOLERANCE = 1e-9


class ToolPath(NamedTuple):
    """Where a tool is to go.

    Attributes:
        time: Increasing seconds, shape (rows,), or None if the path has no timing.
        rows: In the world frame: points in m, shape (rows, 3), or points that are each followed
            by a unit xyzw quaternion, shape (rows, 7).
    """

    time: Array | None
    rows: Array


def sample_path(path: ToolPath, speed: float) -> tuple[Array, Array]:
    """Fill in a path, so that it can be solved point by point.

    Timed rows up to 0.1 s apart are taken as they are. Sparser ones are joined by straight lines,
    with a stop at each. A path without times stops at its ends and wherever it bends by over 15°,
    and follows a smooth curve through the other rows.

    Args:
        path: At least two rows.
        speed: The top speed along a path without times, in m/s. A radian counts as 0.25 m.

    Returns:
        Seconds from zero, shape (points,), and the targets: (points, 3) or (points, 4, 4).

    Raises:
        ArgumentError: The path does not move, or takes more than `MOST_POINTS` points.
    """
    rows = path.rows.copy()
    if rows.shape[1] > 3:
        # Of a quaternion's two signs, the one that is nearer to the last takes the short way.
        signs = np.where((rows[1:, 3:] * rows[:-1, 3:]).sum(axis=1) < 0.0, -1.0, 1.0)
        rows[1:, 3:] *= signs.cumprod()[:, None]
        rows[:, 3:] *= _QUATERNION_LENGTH
    if path.time is None:
        legs = _legs(rows)
        lengths = np.array([_distances(leg)[-1] for leg in legs])
        time, rows = _ramped(legs, np.maximum(_RAMP_PEAK_SPEED * lengths / speed, _SHORTEST_LEG))
    elif np.diff(path.time).max() > _DENSE:
        time, rows = _ramped([np.array(pair) for pair in pairwise(rows)], np.diff(path.time))
    else:
        time = path.time - path.time[0]
    if rows.shape[1] == 3:
        return time, rows
    return time, np.array([pose(rotation_from_quaternion(row[3:]), row[:3]) for row in rows])


def follow_path(
    robot: Robot, link: str, time: Array, targets: Array, q: Any, **options: Any
) -> Trajectory:
    """Solve each target from the solution before it, so that the joints move without a flip.

    If the nearest solution of the first target cannot follow the whole path, others are tried.

    Args:
        robot: Its joints have one axis each.
        link: The link that follows the path.
        time: Increasing seconds, shape (points,).
        targets: A pose or a point for each time.
        q: The position to begin nearest to, shape (nq,), or None.
        **options: Those of `Robot.inverse_kinematics_solutions`.

    Returns:
        A point for each target. Velocities and accelerations are differences.

    Raises:
        ArgumentError: No solution follows the whole path. The message says how far one came.
    """
    require_single_axes(robot)
    starts = robot.inverse_kinematics_solutions(targets[0], link, q, 16, **options)
    longest: list[Array] = []
    for start in starts:
        longest = max(longest, _follow(robot, link, targets, start.q, options), key=len)
        if len(longest) == len(targets):
            velocity = np.gradient(longest, time, axis=0)
            return Trajectory(
                time, np.array(longest), velocity, np.gradient(velocity, time, axis=0)
            )
    target = targets[len(longest)]
    point = ', '.join(f'{x:.4g}' for x in (target if target.ndim == 1 else target[:3, 3]))
    cause = why_unsolved(robot, target, link, q, **options) or (
        'the joints would have to jump, because of a limit or a singularity'
    )
    raise ArgumentError(f'the path fails at {time[len(longest)]:.4g} s, at ({point}): {cause}')


def why_unsolved(robot: Robot, target: Array, link: str, q: Any, **options: Any) -> str | None:
    """Say in words why `Robot.inverse_kinematics` fails with these arguments, or None if not."""
    if robot.inverse_kinematics(target, link, q, **options).success:
        return None
    options['within_effort'] = False
    found = robot.inverse_kinematics(target, link, q, **options)
    if found.success:
        return 'it is in reach, but no solution was found that keeps the effort limits'
    errors = f'{found.position_error:.3g} m and {found.orientation_error:.3g} rad'
    return f'it is out of reach: the nearest pose found is off by {errors}'


def _follow(robot: Robot, link: str, targets: Array, q: Array, options: Any) -> list[Array]:
    """The solutions up to the first target that has none nearby."""
    fine = options | {'tolerance': min(options.get('tolerance', 1.0), _FINE_TOLERANCE)}
    largest = _LARGEST_STEP * joint_units(robot)
    positions: list[Array] = []
    for target in targets:
        found = robot.inverse_kinematics(target, link, q, restarts=0, **fine)
        if not found.success:
            found = robot.inverse_kinematics(target, link, found.q, restarts=0, **options)
        if not found.success or (np.abs(found.q - q) > largest).any():
            break
        q = found.q
        positions.append(q)
    return positions


def _distances(rows: Array) -> Array:
    return np.append(0.0, np.linalg.norm(np.diff(rows, axis=0), axis=1).cumsum())


def _legs(rows: Array) -> list[Array]:
    """Split a path at its corners. Each corner ends one leg and starts the next."""
    rows = rows[np.append(True, np.diff(_distances(rows)) > 1e-9)]
    if len(rows) < 2:
        raise ArgumentError('the path does not move: give one target with --target')
    directions = np.diff(rows, axis=0) / np.diff(_distances(rows))[:, None]
    bends = (directions[1:] * directions[:-1]).sum(axis=1) < math.cos(_CORNER)
    stops = [0, *(np.flatnonzero(bends) + 1), len(rows) - 1]
    return [rows[first : last + 1] for first, last in pairwise(stops)]


def _ramped(legs: list[Array], durations: Array) -> tuple[Array, Array]:
    """The times and the rows of a motion that takes each leg from rest to rest."""
    counts = np.maximum(np.ceil(durations / STEP - 1e-6), 2.0)
    if not counts.sum() < MOST_POINTS:
        raise ArgumentError(
            f'the path takes {durations.sum():.4g} s, which is over {MOST_POINTS} points: '
            'are its units metres and seconds?'
        )
    times = [np.zeros(1)]
    rows = [legs[0][:1]]
    for leg, duration, count in zip(legs, durations, counts, strict=True):
        time = np.linspace(0.0, duration, int(count) + 1)[1:]
        times.append(times[-1][-1] + time)
        rows.append(_along(leg, ramp(time, duration)[0]))
    return np.concatenate(times), np.concatenate(rows)


def _along(leg: Array, shares: Array) -> Array:
    """Points at these shares of the length of a cubic Hermite spline through the leg's rows."""
    knots = _distances(leg)
    if knots[-1] == 0.0:  # A pause.
        return leg[:1].repeat(len(shares), axis=0)
    before = np.maximum(np.arange(len(leg)) - 1, 0)
    after = np.minimum(np.arange(len(leg)) + 1, len(leg) - 1)
    # These tangents lean toward the longer chord, so a long straight line stays straight.
    tangents = (leg[after] - leg[before]) / (knots[after] - knots[before])[:, None]
    places = np.interp(shares * knots[-1], knots, np.arange(len(leg)))
    i = np.minimum(places.astype(np.intp), len(leg) - 2)
    s = (places - i)[:, None]
    width = np.diff(knots)[i, None]
    bulge = width * s * (1.0 - s) * ((1.0 - s) * tangents[i] - s * tangents[i + 1])
    points: Array = leg[i] + s * s * (3.0 - 2.0 * s) * (leg[i + 1] - leg[i]) + bulge
    return points
