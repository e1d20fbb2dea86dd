"""Drop points from a long trajectory, so that a controller's spline still traces the same path."""

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from numpy.typing import NDArray

from robodyn_ros.motion.playback import Trajectory
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units

TOLERANCE = 1e-3
"""How far a thinned path may be from any point that it replaces: in rad, or a quarter in m."""
_FIRST_POINTS = 1000
# From position, velocity and acceleration at s = 0, then at s = 1, to the factors of 1, s ... s⁵.
_QUINTIC = np.array([
    [1, 0, 0, 0, 0, 0],
    [0, 1, 0, 0, 0, 0],
    [0, 0, 0.5, 0, 0, 0],
    [-10, -6, -1.5, 10, -4, 0.5],
    [15, 8, 1.5, -15, 7, -1],
    [-6, -3, -0.5, 6, -3, 0.5],
])  # fmt: skip


def thinned(robot: Robot, trajectory: Trajectory) -> Trajectory:
    """Keep only as many points as the path needs.

    It starts from evenly spread points, and halves every segment whose quintic misses a dropped
    point by more than `TOLERANCE`, or breaks one of the joint's limits at that point's time.

    Args:
        robot: Its joints are the trajectory's.
        trajectory: Within the robot's limits.

    Returns:
        Some of its points, the first and last among them. Their accelerations are taken anew from
        the velocities that remain, because a recording's noise would bend a long segment.
    """
    time, position, velocity, _ = trajectory
    rows = np.unique(np.linspace(0, len(time) - 1, _FIRST_POINTS).round().astype(np.intp))
    while True:
        acceleration = np.gradient(velocity[rows], time[rows], axis=0)
        kept = Trajectory(time[rows], position[rows], velocity[rows], acceleration)
        missed = np.setdiff1d(_missed_rows(robot, kept, trajectory), rows)
        if not len(missed):
            return kept
        ends = np.searchsorted(rows, missed)
        rows = np.union1d(rows, (rows[ends - 1] + rows[ends]) // 2)


def _missed_rows(robot: Robot, kept: Trajectory, whole: Trajectory) -> NDArray[np.intp]:
    """The rows of `whole` at whose times the spline through `kept` is off the path or a limit."""
    lengths = np.diff(kept.time)
    segment = np.searchsorted(kept.time[1:], whole.time)
    s = (whole.time - kept.time[segment]) / lengths[segment]
    scales = lengths ** np.arange(3)[:, None]
    tolerances = TOLERANCE * joint_units(robot)
    is_missed = np.zeros(len(whole.time), dtype=bool)
    for i, joint in enumerate(robot.model.coordinate_joints()):
        points = np.array([values[:, i] for values in kept[1:]])
        factors = _QUINTIC @ np.vstack([points[:, :-1] * scales, points[:, 1:] * scales])
        q, v, a = (
            polyval(s, (polyder(factors, order) / scales[order])[:, segment], tensor=False)
            for order in range(3)
        )
        limits = joint.limits
        is_missed |= np.abs(q - whole.position[:, i]) > tolerances[i]
        # A joint may rest exactly on a limit, where rounding alone would count as breaking it.
        is_missed |= np.abs(q - np.clip(q, limits.lower, limits.upper)) > 1e-9
        is_missed |= (np.abs(v) > limits.velocity) | (np.abs(a) > limits.acceleration)
    return np.flatnonzero(is_missed)
