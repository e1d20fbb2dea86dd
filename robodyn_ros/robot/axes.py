"""One scale for revolute and prismatic joints, so that one threshold can serve both."""

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.model.joints import Joint
from robodyn_ros.robot import Robot


def joint_unit(joint: Joint) -> float:
    """Give the travel that counts as much as a radian.

    Args:
        joint: A joint with one coordinate.

    Returns:
        0.25 m if it slides, or else 1 rad.
    """
    return 0.25 if joint.kind == 'prismatic' else 1.0


def joint_units(robot: Robot) -> Array:
    """Give each joint's `joint_unit`.

    Args:
        robot: A robot whose joints have one coordinate each.

    Returns:
        Shape (nv,), in rad or m.
    """
    return np.array([joint_unit(joint) for joint in robot.model.coordinate_joints()])


def slow_speeds(robot: Robot) -> Array:
    """Give the speed below which each joint counts as at rest.

    A gear that turns more slowly may be sticking, so its friction has no known value.

    Args:
        robot: A robot whose joints have one coordinate each.

    Returns:
        Shape (nv,): 0.04 rad/s, or 0.01 m/s for a joint that slides.
    """
    return 0.04 * joint_units(robot)


def require_single_axes(robot: Robot) -> None:
    """Refuse a robot whose vectors do not have exactly one entry for each joint.

    Args:
        robot: As it will be used, after any `with_joints`.

    Raises:
        ArgumentError: The robot has a planar, universal, ball or floating joint.
    """
    if compound := robot.compound_joints:
        raise ArgumentError(
            f'{listing(compound)} has more than one coordinate: name the others with --joints'
        )
