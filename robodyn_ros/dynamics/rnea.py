"""Inverse dynamics by the recursive Newton-Euler algorithm: tau = M(q) a + C(q, v) v + g(q)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from robodyn_ros.dynamics.friction import drive_torques
from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.kinematics import joint_motion, joint_torques, relative_poses
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.regrouping import regrouped_inertias
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Transform
from robodyn_ros.dynamics.vectors import Matrix, Vector


class BodyMotion(NamedTuple):
    """All that a body's inertia resists, in its frame. Its linear velocity plays no part.

    Attributes:
        spin: Its angular velocity, in rad/s.
        angular: The rate of change of `spin`, in rad/s².
        linear: The acceleration of its origin, less gravity, in m/s².
    """

    spin: Vector
    angular: Vector
    linear: Vector

    def gradient(self) -> Matrix:
        """Return G, in 1/s², for which the body's point r accelerates by linear + G r."""
        return self.angular.skew() + self.spin.skew() @ self.spin.skew()


def inverse_dynamics(
    mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars, applied: Sequence[Force] = ()
) -> list[Scalar]:
    """Compute the joint torques that a motion takes.

        tau = M(q) a + C(q, v) v + g(q) + friction + springs - Σ Jᵀ applied

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        a: Accelerations in rad/s² or m/s², length nv.
        applied: By body index, a force from outside in that body's frame, or none at all.

    Returns:
        Torques in N·m or N, length nv.
    """
    relative = relative_poses(mechanism, q)
    forces = net_forces(mechanism, relative, v, a)
    for index, force in enumerate(applied):
        forces[index] += force * -1.0
    rigid = joint_torques(mechanism.tree, relative, forces)
    return [x + y for x, y in zip(rigid, drive_torques(mechanism, q, v, a), strict=True)]


def gravity_torque(mechanism: Mechanism, q: Scalars) -> list[Scalar]:
    """Compute g(q), the torques that hold the robot against gravity, without springs.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.

    Returns:
        Torques in N·m or N, length nv.
    """
    rest = [0.0] * mechanism.tree.nv
    relative = relative_poses(mechanism, q)
    return joint_torques(mechanism.tree, relative, net_forces(mechanism, relative, rest, rest))


def inertial_torque(mechanism: Mechanism, q: Scalars, a: Scalars) -> list[Scalar]:
    """Compute M(q) a in N·m or N, with rotor inertia, for positions q and accelerations a."""
    weightless = replace(mechanism, gravity=Vector()).with_scaled_drives(spring=0.0)
    return inverse_dynamics(weightless, q, [0.0] * mechanism.tree.nv, a)


def wrench_torque(mechanism: Mechanism, q: Scalars, wrenches: Scalars) -> list[Scalar]:
    """Compute the joint torques that external wrenches cause: the sum of Jᵀ w over the bodies.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        wrenches: Force (N), then moment (N·m), on each body, the root first, in that body's frame
            and about its origin. Length 6 · (bodies + 1).

    Returns:
        Torques in N·m or N, length nv.
    """
    return joint_torques(mechanism.tree, relative_poses(mechanism, q), body_forces(wrenches))


def body_forces(wrenches: Scalars) -> list[Force]:
    """Split a flat vector into one `Force` for every six entries: force, then moment."""
    return [
        Force(Vector(*wrenches[start : start + 3]), Vector(*wrenches[start + 3 : start + 6]))
        for start in range(0, len(wrenches), 6)
    ]


def body_motions(
    mechanism: Mechanism, relative: list[Transform], v: Scalars, a: Scalars
) -> Iterator[BodyMotion]:
    """Run the outward pass: each body's motion, from its parent's and its joint's.

    Args:
        mechanism: The robot's tree and values.
        relative: By body index, its pose in its parent, from `relative_poses`.
        v: Velocities in rad/s or m/s, length nv.
        a: Accelerations in rad/s² or m/s², length nv.

    Yields:
        The motions by body index. They come one by one, so that a kernel uses each while it is
        still in registers.
    """
    motions = [BodyMotion(Vector(), Vector(), mechanism.root_acceleration())]
    yield motions[-1]
    for body in mechanism.tree.bodies:
        pose = relative[body.index]
        parent = motions[body.parent]
        joint_v = joint_motion(body, v)
        joint_a = joint_motion(body, a)
        at_joint = parent.linear + parent.gradient().apply(pose.translation)
        turn = pose.rotation.apply_transposed
        spin = turn(parent.spin) + joint_v.angular
        angular = turn(parent.angular) + joint_a.angular + spin.cross(joint_v.angular)
        linear = turn(at_joint) + joint_a.linear + (turn(parent.spin) + spin).cross(joint_v.linear)
        motions.append(BodyMotion(spin, angular, linear))
        yield motions[-1]


def net_force(inertia: RigidInertia, motion: BodyMotion) -> Force:
    """Apply Newton's and Euler's equations: sum m r̈ and m r × r̈ over a body's points.

    Args:
        inertia: The body's inertia, in its frame.
        motion: Its motion, in that frame.

    Returns:
        The force that this motion takes, in that frame and about its origin.
    """
    gradient = motion.gradient()
    torques = map(Vector.cross, inertia.second_moment(), gradient.transposed())
    return Force(
        motion.linear * inertia.mass + gradient.apply(inertia.moment),
        sum(torques, inertia.moment.cross(motion.linear)),
    )


def net_forces(
    mechanism: Mechanism, relative: list[Transform], v: Scalars, a: Scalars
) -> list[Force]:
    """Compute the force that each body's motion takes, gravity included.

    Args:
        mechanism: The robot's tree and values.
        relative: By body index, its pose in its parent, from `relative_poses`.
        v: Velocities in rad/s or m/s, length nv.
        a: Accelerations in rad/s² or m/s², length nv.

    Returns:
        By body index, a force in that body's frame. They are those of the `regrouped_inertias`:
        only their joint torques and their sum are those of the real bodies.
    """
    motions = body_motions(mechanism, relative, v, a)
    return list(map(net_force, regrouped_inertias(mechanism), motions))
