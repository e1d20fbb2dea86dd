"""Notice logs that were recorded under another gravity than the robot was given.

A fit bends masses, friction and offsets until it explains them anyway, and its torques are wrong.
"""

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import Problem
from robodyn_ros.estimation.identification.drives import Drives
from robodyn_ros.estimation.identification.samples import Samples
from robodyn_ros.estimation.identification.selection import is_significant
from robodyn_ros.model.model import EARTH_GRAVITY
from robodyn_ros.robot import Robot

_FOR_OTHER_GRAVITY = 0.8  # The share of the squared error that it may leave, at most.


def gravity_problems(samples: Samples) -> list[Problem]:
    """Test whether no gravity, or Earth's along another axis, explains the effort much better.

    Args:
        samples: Their robot has the gravity that the user declared.

    Returns:
        The warning `identify.gravity` with the option to give, or nothing.
    """
    axes = np.linalg.norm(EARTH_GRAVITY) * np.eye(3)
    others = np.vstack([np.zeros(3), axes, 0.0 - axes])
    drives = Drives.of(samples.robot.model).own_columns(samples)
    given = _squared_error(samples, drives, samples.robot.model.gravity)
    errors = [_squared_error(samples, drives, gravity) for gravity in others]
    if not is_significant(samples, min(errors) / given, _FOR_OTHER_GRAVITY):
        return []
    best = others[np.argmin(errors)]
    option = '--gravity ' + ' '.join(f'{x:g}' for x in best)
    cause = (
        f'the arm seems to be mounted another way up: give --base, or {option}'
        if best.any()
        else f"the driver's effort seems to leave gravity out: give {option}"
    )
    message = f'{cause}. If so, the torques of this fit are wrong'
    return [Problem('identify.gravity', 'warning', message)]


def _undriven(robot: Robot) -> Robot:
    """Its springs stay: left out, a balancer would look like another gravity."""
    return Robot(robot.model.with_scaled_drives(inertia=0, damping=0, friction=0), robot.backend)


def _squared_error(samples: Samples, drives: Array, gravity: Array) -> float:
    """The squared error if each joint has any drive and offset, and effort of any sign and unit."""
    rigid = samples.evaluate(lambda robot: _undriven(robot).with_gravity(gravity).inverse_dynamics)
    effort = samples.effort / [joint.scale for joint in samples.joints]
    total = 1e-30
    for joint in np.flatnonzero(samples.has_effort).tolist():
        columns = [rigid[:, joint], drives[:, joint], effort[:, joint]]
        table, norms = samples.standardized(np.column_stack(columns), 1e-6 * np.abs(rigid).max())
        residual = min(residual for _, residual in samples.signed_fits(table))
        total += (residual * norms[-1]) ** 2
    return total
