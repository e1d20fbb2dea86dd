"""The feedforward along a whole trajectory, and where that trajectory passes a limit."""

from collections.abc import Iterator, Mapping

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.arm import Arm
from robodyn_ros.errors import Problem
from robodyn_ros.motion.trajectory import AT_REST, Waypoints


def trajectory_effort(
    arm: Arm, points: Waypoints, positions: Mapping[str, float]
) -> tuple[Array, list[Problem]]:
    """The torque of `terms` at each point, with the other joints still at `positions`.

    Returns:
        The efforts, shape (points, joints) in the trajectory's own order, and the problems.
    """
    q, v, a = points.widened([positions[name] for name in arm.robot.joint_names])
    # The controller repeats the last effort for ever, while a plan may end at full deceleration.
    if (np.abs(v[-1]) < AT_REST).all():
        a[-1] = 0.0
    effort = arm.feedforward.torque(q, v, a)[:, points.columns]
    problems = list(limit_problems(arm, points, effort))
    if min(points.orders) < 3:
        missing = 'accelerations' if min(points.orders) == 2 else 'velocities or accelerations'
        message = f'some points carry no {missing}, which are taken as zero there'
        problems.append(Problem('trajectory.incomplete', 'warning', message))
    if arm.scale_warning() or set(arm.command_scale) != {1.0}:
        message = (
            'CHECK THE UNIT: these efforts are in N·m, without commands.scale, but that or the '
            'calibration says that the driver has another unit or sign. Scale them before sending'
        )
        problems.append(Problem('trajectory.unscaled', 'warning', message))
    return effort, problems


def limit_problems(arm: Arm, points: Waypoints, effort: Array | None = None) -> Iterator[Problem]:
    """For each joint and limit, the first point that passes it, and the worst value."""
    for own, column in enumerate(points.columns):
        limits = arm.joints[column].limits
        position, velocity, acceleration = points.values[:, :, own]
        ranges = {
            'position': (position, limits.lower, limits.upper),
            'velocity': (velocity, -limits.velocity, limits.velocity),
            'acceleration': (acceleration, -limits.acceleration, limits.acceleration),
        }
        if effort is not None:
            most = arm.effort_limits[column]
            ranges['effort'] = (effort[:, own], -most, most)
        for kind, (values, lower, upper) in ranges.items():
            beyond = np.maximum(lower - values, values - upper)
            for first in np.flatnonzero(beyond > 0.0)[:1]:
                yield Problem(
                    f'limit.{kind}',
                    'warning',
                    f'joint {arm.names[column]!r} passes its {kind} limit [{lower:g}, {upper:g}] '
                    f'at point {first} (t = {points.times[first]:g} s), '
                    f'and reaches {values[beyond.argmax()]:.4g}',
                )
