"""Forward dynamics by the articulated-body algorithm, for trees without coupled joints."""

from typing import NamedTuple

from robodyn_ros.dynamics.drives import drive_torques
from robodyn_ros.dynamics.kinematics import (
    body_velocities,
    joint_columns,
    joint_motion,
    relative_poses,
)
from robodyn_ros.dynamics.mechanism import Mechanism, Values
from robodyn_ros.dynamics.pivots import pivot_floors
from robodyn_ros.dynamics.scalars import Scalar, reciprocal
from robodyn_ros.dynamics.spatial import Force, Motion, Transform


class _Response(NamedTuple):
    """A joint accelerates by `free` - `reaction` · (the body's acceleration with it locked)."""

    free: Scalar
    reaction: Force


def articulated_body(mechanism: Mechanism, q: Values, v: Values, tau: Values) -> list[Scalar]:
    tree = mechanism.tree
    relative = relative_poses(mechanism, q)
    velocities = body_velocities(tree, relative, v)
    drifts = [Motion()] + [velocities[b.index].cross(joint_motion(b, v)) for b in tree.bodies]
    losses = drive_torques(mechanism, q, v, [0.0] * tree.nv)
    net = [applied - lost for applied, lost in zip(tau, losses, strict=True)]
    responses = _responses(mechanism, relative, velocities, drifts, net)

    # Outward: with its parent's acceleration known, each joint's follows.
    a = [0.0] * tree.nv
    accelerations = [mechanism.root_acceleration()]
    for body in tree.bodies:
        acceleration = relative[body.index].motion_to_child(accelerations[body.parent])
        acceleration += drifts[body.index]
        for coordinate, motion in joint_columns(body):
            free, reaction = responses[coordinate]
            a[coordinate] = free - acceleration.dot(reaction)
            acceleration += motion * a[coordinate]
        accelerations.append(acceleration)
    return a


def _responses(
    mechanism: Mechanism,
    relative: list[Transform],
    velocities: list[Motion],
    drifts: list[Motion],
    torques: Values,
) -> dict[int, _Response]:
    """Inward: each body hands its parent the inertia and the force that its joint does not take."""
    inertias = [inertia.articulated() for inertia in mechanism.inertias]
    biases = [
        velocity.cross_force(inertia @ velocity)
        for inertia, velocity in zip(mechanism.inertias, velocities, strict=True)
    ]
    floors = pivot_floors(mechanism)
    responses = {}
    for body in reversed(mechanism.tree.bodies):
        inertia, bias = inertias[body.index], biases[body.index]
        for coordinate, motion in reversed(joint_columns(body)):
            force = inertia @ motion
            pivot = motion.dot(force) + mechanism.joints[body.index].rotor_inertia
            mobility = reciprocal(pivot, floors[coordinate])
            free = (torques[coordinate] - motion.dot(bias)) * mobility
            responses[coordinate] = _Response(free, force * mobility)
            inertia = inertia.minus_outer(force, force * mobility)
            bias += force * free
        pose = relative[body.index]
        inertias[body.parent] += inertia.to_parent(pose)
        biases[body.parent] += pose.force_to_parent(bias + inertia @ drifts[body.index])
    return responses
