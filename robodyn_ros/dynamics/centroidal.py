"""The centre of mass and the momentum of the whole robot, in the world's axes."""

from operator import matmul

from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.kinematics import (
    body_velocities,
    carried_forces,
    joint_columns,
    relative_poses,
    world_poses,
)
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.regrouping import regrouped_inertias
from robodyn_ros.dynamics.scalars import Scalar, Scalars, reciprocal
from robodyn_ros.dynamics.spatial import Transform
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.model.tree import ROOT


def total_inertia(mechanism: Mechanism, relative: list[Transform]) -> RigidInertia:
    """Compute the inertia of all links as one rigid body, in the world frame.

    Args:
        mechanism: The robot's tree and values.
        relative: By body index, its pose in its parent, from `relative_poses`.
    """
    return _carried_inertias(mechanism, relative)[ROOT].to_parent(relative[ROOT])


def _carried_inertias(mechanism: Mechanism, relative: list[Transform]) -> list[RigidInertia]:
    """By body index, the regrouped inertia of the body and all beyond it, in its frame."""
    carried = regrouped_inertias(mechanism)
    for body in reversed(mechanism.tree.bodies):
        carried[body.parent] += carried[body.index].to_parent(relative[body.index])
    return carried


def center_of_mass(mechanism: Mechanism, q: Scalars) -> list[Scalar]:
    """Compute the centre of mass of all links, those that are fixed to the world included.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.

    Returns:
        x, y and z in m, in the world frame. They are NaN if the robot has no mass.
    """
    total = total_inertia(mechanism, relative_poses(mechanism, q))
    return list(total.moment * reciprocal(total.mass, 0.0))


def center_of_mass_jacobian(mechanism: Mechanism, q: Scalars) -> list[Scalar]:
    """Compute the matrix that gives the velocity of `center_of_mass` from v.

    A column is the linear momentum of all that its joint carries, over the whole mass.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.

    Returns:
        A 3 x nv matrix, row after row, in the world's axes. It is NaN if the robot has no mass.
    """
    tree = mechanism.tree
    relative = relative_poses(mechanism, q)
    poses = world_poses(tree, relative)
    carried = _carried_inertias(mechanism, relative)
    inverse_mass = reciprocal(carried[ROOT].mass, 0.0)
    columns = [Vector()] * tree.nv
    for body in tree.bodies:
        for coordinate, motion in joint_columns(body):
            velocity = (carried[body.index] @ motion).linear * inverse_mass
            columns[coordinate] += poses[body.index].rotation.apply(velocity)
    return [entry for row in zip(*columns, strict=True) for entry in row]


def momentum(mechanism: Mechanism, q: Scalars, v: Scalars) -> list[Scalar]:
    """Compute the centroidal momentum of the links, without the rotors'.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.

    Returns:
        Linear momentum (N·s), then angular momentum about the centre of mass (N·m·s), in the
        world's axes.
    """
    relative = relative_poses(mechanism, q)
    velocities = body_velocities(mechanism.tree, relative, v)
    momenta = map(matmul, regrouped_inertias(mechanism), velocities)
    total = carried_forces(mechanism.tree, relative, momenta)[ROOT]
    at_center = Transform(translation=Vector(*center_of_mass(mechanism, q)))
    return list(at_center.force_to_child(relative[ROOT].force_to_parent(total)))
