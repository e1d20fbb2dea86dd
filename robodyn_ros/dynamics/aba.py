"""Forward dynamics by the articulated-body algorithm, for trees without coupled joints."""

from typing import NamedTuple

from robodyn_ros.dynamics.friction import drive_torques
from robodyn_ros.dynamics.kinematics import joint_columns, relative_poses
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.pivots import pivot_floors
from robodyn_ros.dynamics.regrouping import regrouped_inertias
from robodyn_ros.dynamics.rnea import net_forces
from robodyn_ros.dynamics.scalars import Scalar, Scalars, reciprocal
from robodyn_ros.dynamics.spatial import Force, Motion, Transform
from robodyn_ros.model.tree import ROOT


class _JointResponse(NamedTuple):
    """A joint accelerates by `free` - `reaction` · (the body's acceleration with it locked)."""

    free: Scalar
    reaction: Force


def articulated_body(mechanism: Mechanism, q: Scalars, v: Scalars, tau: Scalars) -> list[Scalar]:
    """Compute the accelerations that torques cause, in time linear in the number of bodies.

    Bodies' accelerations count from those of coasting, in which no joint accelerates.

    Args:
        mechanism: The robot. Its tree must not be coupled.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        tau: Joint torques in N·m or N, length nv.

    Returns:
        Accelerations in rad/s² or m/s², length nv. They hold NaN if a joint moves no mass.
    """
    coasting = [0.0] * mechanism.tree.nv
    relative = relative_poses(mechanism, q)
    losses = drive_torques(mechanism, q, v, coasting)
    net = [applied - lost for applied, lost in zip(tau, losses, strict=True)]
    responses = _responses(mechanism, relative, net_forces(mechanism, relative, v, coasting), net)

    # Outward: with its parent's acceleration known, each joint's follows.
    a = [0.0] * mechanism.tree.nv
    accelerations = {ROOT: Motion()}
    for body in mechanism.tree.by_depth:
        acceleration = relative[body.index].motion_to_child(accelerations[body.parent])
        for coordinate, motion in joint_columns(body):
            free, reaction = responses[coordinate]
            a[coordinate] = free - acceleration.dot(reaction)
            acceleration += motion * a[coordinate]
        accelerations[body.index] = acceleration
    return a


def _responses(
    mechanism: Mechanism, relative: list[Transform], biases: list[Force], torques: Scalars
) -> dict[int, _JointResponse]:
    """Inward: each body hands its parent the inertia and the force that its joint does not take."""
    inertias = [inertia.articulated() for inertia in regrouped_inertias(mechanism)]
    floors = pivot_floors(mechanism)
    responses = {}
    for body in reversed(mechanism.tree.by_depth):
        inertia = inertias[body.index]
        bias = biases[body.index]
        for coordinate, motion in reversed(joint_columns(body)):
            force = inertia @ motion
            pivot = motion.dot(force) + mechanism.drives[body.index].rotor_inertia
            inverse_pivot = reciprocal(pivot, floors[coordinate])
            surplus = torques[coordinate] - motion.dot(bias)
            reaction = force * inverse_pivot
            responses[coordinate] = _JointResponse(surplus * inverse_pivot, reaction)
            inertia = inertia.minus_outer(force, reaction)
            bias += reaction * surplus
        pose = relative[body.index]
        inertias[body.parent] += inertia.to_parent(pose)
        biases[body.parent] += pose.force_to_parent(bias)
    return responses
