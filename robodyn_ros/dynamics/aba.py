"""Forward dynamics by the articulated-body algorithm, for trees without coupled joints."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from robodyn_ros.dynamics.friction import drive_torques
from robodyn_ros.dynamics.kinematics import joint_columns, relative_poses
from robodyn_ros.dynamics.limbs import Limbs
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.pivots import pivot_floors
from robodyn_ros.dynamics.regrouping import regrouped_inertias
from robodyn_ros.dynamics.rnea import net_forces
from robodyn_ros.dynamics.scalars import Scalar, Scalars, reciprocal
from robodyn_ros.dynamics.spatial import Force, Motion, Transform
from robodyn_ros.model.tree import ROOT


class _JointResponse(NamedTuple):
    """A joint accelerates by `free` - `reaction` · (the body's acceleration with it locked).

    Each further unit of torque on the joint adds `mobility` to `free`. If the joint's acceleration
    is given, the same formula tells by how much its torque is too large.
    """

    free: Scalar
    reaction: Force
    mobility: Scalar


def articulated_body(
    mechanism: Mechanism, q: Scalars, v: Scalars, tau: Scalars, given: Mapping[int, Scalar]
) -> tuple[list[Scalar], list[Scalar]]:
    """Compute the accelerations that torques cause, in time linear in the number of bodies.

    Bodies' accelerations count from those of coasting, in which only the `given` joints accelerate.

    Args:
        mechanism: The robot. Its tree must not be coupled.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        tau: Joint torques in N·m or N, length nv. Those of `given` coordinates are ignored.
        given: By index into v, accelerations in rad/s² or m/s² that hold whatever the torque.

    Returns:
        All accelerations, and all torques, each of length nv. They hold NaN if a joint that is
        free to accelerate moves no mass.
    """
    a = [given.get(index, 0.0) for index in range(mechanism.tree.nv)]
    torques = [0.0 if index in given else applied for index, applied in enumerate(tau)]
    relative = relative_poses(mechanism, q)
    losses = drive_torques(mechanism, q, v, a)
    net = [applied - lost for applied, lost in zip(torques, losses, strict=True)]
    responses = _responses(mechanism, relative, net_forces(mechanism, relative, v, a), net, given)

    # Outward: with its parent's acceleration known, each joint's follows.
    accelerations = {ROOT: Motion()}
    for body in mechanism.tree.by_depth:
        acceleration = relative[body.index].motion_to_child(accelerations[body.parent])
        for coordinate, motion in joint_columns(body):
            free, reaction, _ = responses[coordinate]
            if coordinate in given:
                torques[coordinate] = acceleration.dot(reaction) - free
            else:
                a[coordinate] = free - acceleration.dot(reaction)
                acceleration += motion * a[coordinate]
        accelerations[body.index] = acceleration
    return a, torques


def articulated_solutions(
    mechanism: Mechanism, q: Scalars, torques: Sequence[Scalars]
) -> list[list[Scalar]]:
    """Compute M(q)⁻¹ tau for several torques, in time linear in the number of bodies.

    These are the two passes of `articulated_body` for a weightless robot at rest. They run in the
    limbs' frames, where nothing is transformed from body to body.

    Args:
        mechanism: The robot. Its tree must not be coupled.
        q: Positions in rad or m, length nq.
        torques: Each in N·m or N, length nv. Their entries may be strips.

    Returns:
        For each, accelerations in rad/s² or m/s², length nv. They are NaN if a joint moves no mass.
    """
    tree = mechanism.tree
    relative = relative_poses(mechanism, q)
    limbs = Limbs(mechanism, relative)
    responses = _responses(mechanism, relative, [Force()] * len(relative), [0.0] * tree.nv, ())
    reactions = {
        coordinate: limbs.poses[body].force_to_parent(responses[coordinate].reaction)
        for body, coordinate, _ in chain(*limbs.axes)
    }
    # The torques take turns at each body, so that a processor overlaps them.
    solutions = [[0.0] * tree.nv for _ in torques]
    biases = [[Force()] * len(relative) for _ in torques]
    for body in reversed(tree.bodies):
        for tau, bias, a in zip(torques, biases, solutions, strict=True):
            for _, coordinate, motion in reversed(limbs.axes[body.index]):
                surplus = tau[coordinate] - motion.dot(bias[body.index])
                a[coordinate] = surplus * responses[coordinate].mobility
                bias[body.index] += reactions[coordinate] * surplus
            bias[body.parent] += bias[body.index]

    accelerations = [[Motion()] * len(relative) for _ in torques]
    for body in tree.bodies:
        for acceleration, a in zip(accelerations, solutions, strict=True):
            acceleration[body.index] = acceleration[body.parent]
            for _, coordinate, motion in limbs.axes[body.index]:
                a[coordinate] -= acceleration[body.index].dot(reactions[coordinate])
                acceleration[body.index] += motion * a[coordinate]
    return solutions


def _responses(
    mechanism: Mechanism,
    relative: list[Transform],
    biases: list[Force],
    torques: Scalars,
    given: Collection[int],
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
            if coordinate in given:
                surplus = torques[coordinate] - motion.dot(bias)
                responses[coordinate] = _JointResponse(surplus, force, 1.0)
                continue
            pivot = motion.dot(force) + mechanism.drives[body.index].rotor_inertia
            inverse_pivot = reciprocal(pivot, floors[coordinate])
            surplus = torques[coordinate] - motion.dot(bias)
            reaction = force * inverse_pivot
            responses[coordinate] = _JointResponse(surplus * inverse_pivot, reaction, inverse_pivot)
            inertia = inertia.minus_outer(force, reaction)
            bias += reaction * surplus
        pose = relative[body.index]
        inertias[body.parent] += inertia.to_parent(pose)
        biases[body.parent] += pose.force_to_parent(bias)
    return responses
