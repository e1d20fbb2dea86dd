"""Inverse dynamics by the recursive Newton-Euler algorithm: tau = M(q) a + C(q, v) v + g(q)."""

from robodyn_ros.dynamics.drives import drive_torques
from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.kinematics import (
    body_velocities,
    joint_columns,
    joint_motion,
    relative_poses,
)
from robodyn_ros.dynamics.mechanism import Mechanism, Values
from robodyn_ros.dynamics.scalars import Scalar
from robodyn_ros.dynamics.spatial import Force, Motion, Transform
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.model.tree import Tree


def inverse_dynamics(mechanism: Mechanism, q: Values, v: Values, a: Values) -> list[Scalar]:
    relative = relative_poses(mechanism, q)
    rigid = joint_torques(mechanism.tree, relative, net_forces(mechanism, relative, v, a))
    return [x + y for x, y in zip(rigid, drive_torques(mechanism, q, v, a), strict=True)]


def gravity_torque(mechanism: Mechanism, q: Values) -> list[Scalar]:
    rest = [0.0] * mechanism.tree.nv
    relative = relative_poses(mechanism, q)
    return joint_torques(mechanism.tree, relative, net_forces(mechanism, relative, rest, rest))


def wrench_torque(mechanism: Mechanism, q: Values, wrenches: Values) -> list[Scalar]:
    """The sum of Jᵀ w, for six values on each body (the root first), in that body's frame."""
    return joint_torques(mechanism.tree, relative_poses(mechanism, q), body_forces(wrenches))


def body_forces(wrenches: Values) -> list[Force]:
    return [
        Force(Vector(*wrenches[start : start + 3]), Vector(*wrenches[start + 3 : start + 6]))
        for start in range(0, len(wrenches), 6)
    ]


def body_motions(
    mechanism: Mechanism, relative: list[Transform], v: Values, a: Values
) -> tuple[list[Motion], list[Motion]]:
    """Outward: each body's velocity, and its acceleration less gravity, from its parent's."""
    velocities = body_velocities(mechanism.tree, relative, v)
    accelerations = [mechanism.root_acceleration()]
    for body in mechanism.tree.bodies:
        accelerations.append(
            relative[body.index].motion_to_child(accelerations[body.parent])
            + joint_motion(body, a)
            + velocities[body.index].cross(joint_motion(body, v))
        )
    return velocities, accelerations


def net_force(inertia: RigidInertia, velocity: Motion, acceleration: Motion) -> Force:
    """Newton's and Euler's equations."""
    return inertia @ acceleration + velocity.cross_force(inertia @ velocity)


def net_forces(
    mechanism: Mechanism, relative: list[Transform], v: Values, a: Values
) -> list[Force]:
    return list(map(net_force, mechanism.inertias, *body_motions(mechanism, relative, v, a)))


def joint_torques(tree: Tree, relative: list[Transform], forces: list[Force]) -> list[Scalar]:
    """Inward: each joint carries the forces on all the bodies beyond it."""
    carried = list(forces)
    torques = [0.0] * tree.nv
    for body in reversed(tree.bodies):
        for coordinate, motion in joint_columns(body):
            torques[coordinate] += motion.dot(carried[body.index])
        carried[body.parent] += relative[body.index].force_to_parent(carried[body.index])
    return torques
