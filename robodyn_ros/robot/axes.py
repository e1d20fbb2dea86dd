"""Common measures for turning and sliding joints, in fitting, exciting, playing and tuning."""

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.model.joints import Joint
from robodyn_ros.robot import Robot

SLOW = 0.04
"""Below this speed, in rad/s, a gear may be sticking, and its friction has no known value."""


def joint_unit(joint: Joint) -> float:
    """The travel that counts as much as a radian: a quarter metre if it slides."""
    return 0.25 if joint.kind == 'prismatic' else 1.0


def joint_units(robot: Robot) -> Array:
    return np.array([joint_unit(joint) for joint in robot.model.coordinate_joints()])


def require_single_axes(robot: Robot) -> None:
    if compound := robot.compound_joints:
        raise ArgumentError(
            f'{listing(compound)} has more than one coordinate: name the others with --joints'
        )


def slow_speeds(robot: Robot) -> Array:
    return SLOW * joint_units(robot)
