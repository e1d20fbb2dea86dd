"""Inverse dynamics by the recursive Newton-Euler algorithm: tau = M(q) a + C(q, v) v + g(q)."""

from collections.abc import Iterator
from typing import NamedTuple

from robodyn_ros.dynamics.friction import drive_torques
from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.kinematics import joint_columns, joint_motion, relative_poses
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.regrouping import regrouped_inertias
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Transform
from robodyn_ros.dynamics.vectors import Matrix, Vector
from robodyn_ros.model.tree import Tree


class BodyMotion(NamedTuple):
    """All that a body's inertia resists, in its frame. Its linear velocity plays no part."""

    spin: Vector
    angular: Vector
    """The rate of change of `spin`."""
    linear: Vector
    """The acceleration of its origin, less gravity."""

    def gradient(self) -> Matrix:
        """The body's point r accelerates by `linear` plus this times r."""
        return self.angular.skew() + self.spin.skew() @ self.spin.skew()


def inverse_dynamics(mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars) -> list[Scalar]:
    relative = relative_poses(mechanism, q)
    rigid = joint_torques(mechanism.tree, relative, net_forces(mechanism, relative, v, a))
    return [x + y for x, y in zip(rigid, drive_torques(mechanism, q, v, a), strict=True)]


def gravity_torque(mechanism: Mechanism, q: Scalars) -> list[Scalar]:
    rest = [0.0] * mechanism.tree.nv
    relative = relative_poses(mechanism, q)
    return joint_torques(mechanism.tree, relative, net_forces(mechanism, relative, rest, rest))


def wrench_torque(mechanism: Mechanism, q: Scalars, wrenches: Scalars) -> list[Scalar]:
    """The sum of Jᵀ w, for six values on each body (the root first), in that body's frame."""
    return joint_torques(mechanism.tree, relative_poses(mechanism, q), body_forces(wrenches))


def body_forces(wrenches: Scalars) -> list[Force]:
    return [
        Force(Vector(*wrenches[start : start + 3]), Vector(*wrenches[start + 3 : start + 6]))
        for start in range(0, len(wrenches), 6)
    ]


def body_motions(
    mechanism: Mechanism, relative: list[Transform], v: Scalars, a: Scalars
) -> Iterator[BodyMotion]:
    """Outward: each body's motion, from its parent's and its joint's.

    They come one by one, so that a kernel uses each while it is still in registers.
    """
    motions = [BodyMotion(Vector(), Vector(), mechanism.root_acceleration())]
    yield motions[-1]
    for body in mechanism.tree.bodies:
        pose, parent = relative[body.index], motions[body.parent]
        speed, gain = joint_motion(body, v), joint_motion(body, a)
        at_joint = parent.linear + parent.gradient().apply(pose.translation)
        turn = pose.rotation.apply_transposed
        spin = turn(parent.spin) + speed.angular
        angular = turn(parent.angular) + gain.angular + spin.cross(speed.angular)
        linear = turn(at_joint) + gain.linear + (turn(parent.spin) + spin).cross(speed.linear)
        motions.append(BodyMotion(spin, angular, linear))
        yield motions[-1]


def net_force(inertia: RigidInertia, motion: BodyMotion) -> Force:
    """Newton's and Euler's equations: the sums of m r̈ and of m r × r̈ over the body's points."""
    gradient = motion.gradient()
    torques = map(Vector.cross, inertia.second_moment(), gradient.transposed())
    return Force(
        motion.linear * inertia.mass + gradient.apply(inertia.moment),
        sum(torques, inertia.moment.cross(motion.linear)),
    )


def net_forces(
    mechanism: Mechanism, relative: list[Transform], v: Scalars, a: Scalars
) -> list[Force]:
    """On the regrouped bodies: their joint torques and their sum are those of the real ones."""
    motions = body_motions(mechanism, relative, v, a)
    return list(map(net_force, regrouped_inertias(mechanism), motions))


def joint_torques(tree: Tree, relative: list[Transform], forces: list[Force]) -> list[Scalar]:
    """Inward: each joint carries the forces on all the bodies beyond it."""
    carried = list(forces)
    torques = [0.0] * tree.nv
    for body in reversed(tree.bodies):
        for coordinate, motion in joint_columns(body):
            torques[coordinate] += motion.dot(carried[body.index])
        carried[body.parent] += relative[body.index].force_to_parent(carried[body.index])
    return torques
