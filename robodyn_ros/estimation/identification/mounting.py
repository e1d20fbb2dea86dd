"""Notice logs that were recorded under another gravity than the robot was given.

A fit bends masses, friction and offsets until it explains them anyway, and its torques are wrong.
"""

from collections.abc import Iterator

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.optional import require
from robodyn_ros.errors import Problem
from robodyn_ros.estimation.identification.drives import VALUES, Drives
from robodyn_ros.estimation.identification.samples import Samples
from robodyn_ros.estimation.identification.selection import is_clear
from robodyn_ros.model.model import EARTH_GRAVITY
from robodyn_ros.robot import Robot

_FOR_OTHER_GRAVITY = 0.8  # The share of the squared error that it may leave, at most.


def gravity_problems(samples: Samples) -> Iterator[Problem]:
    """Try none, and Earth's along each axis."""
    axes = np.linalg.norm(EARTH_GRAVITY) * np.eye(3)
    others = np.vstack([np.zeros(3), axes, 0.0 - axes])
    drives = Drives.of(samples.robot.model).columns_at(samples)
    given, *misses = (_miss(samples, drives, g) for g in (samples.robot.model.gravity, *others))
    if not is_clear(samples, min(misses) / given, _FOR_OTHER_GRAVITY):
        return
    best = others[np.argmin(misses)]
    option = '--gravity ' + ' '.join(f'{x:g}' for x in best)
    cause = (
        f'the arm seems to be mounted another way up: give --base, or {option}'
        if best.any()
        else f"the driver's effort seems to leave gravity out: give {option}"
    )
    yield Problem(
        'identify.gravity', 'warning', f'{cause}. If so, the torques of this fit are wrong'
    )


def _undriven(robot: Robot) -> Robot:
    """Its springs stay: left out, a balancer would look like another gravity."""
    return Robot(robot.model.with_joint_values(**dict.fromkeys(VALUES, 0.0)), robot.backend)


def _miss(samples: Samples, drives: Array, gravity: Array) -> float:
    """The squared error if each joint has any drive and offset, and effort of any sign and unit."""
    nnls = require('scipy.optimize', 'identification').nnls
    rigid = samples.evaluate(lambda robot: _undriven(robot).with_gravity(gravity).inverse_dynamics)
    effort = samples.effort / [joint.scale for joint in samples.robot.model.coordinate_joints()]
    total = 1e-30
    for joint in np.flatnonzero(samples.has_effort):
        own = drives[:, joint, 3 * joint : 3 * joint + 3]
        table = np.column_stack([rigid[:, joint], own, effort[:, joint]])
        table = (table - samples.mean(table)) * np.sqrt(samples.worth)[:, None]
        norms = np.linalg.norm(table[:, :-1], axis=0)
        norms[norms <= 1e-6 * np.abs(rigid).max()] = np.inf  # Only rounding errors.
        fits = (nnls(table[:, :-1] / norms, way * table[:, -1], maxiter=100) for way in (1, -1))
        total += min(miss for _, miss in fits) ** 2
    return total
