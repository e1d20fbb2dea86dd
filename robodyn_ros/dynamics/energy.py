"""Kinetic and potential energy."""

from robodyn_ros.dynamics.drives import unit_spring
from robodyn_ros.dynamics.kinematics import (
    body_velocities,
    combine,
    relative_poses,
    world_poses,
)
from robodyn_ros.dynamics.mechanism import Mechanism, Values
from robodyn_ros.dynamics.scalars import Scalar


def energy(mechanism: Mechanism, q: Values, v: Values) -> list[Scalar]:
    """Kinetic, potential and total. Heights count from the world's origin, for every link."""
    tree = mechanism.tree
    relative = relative_poses(mechanism, q)
    velocities, poses = body_velocities(tree, relative, v), world_poses(tree, relative)
    kinetic = potential = 0.0
    for inertia, velocity, pose in zip(mechanism.inertias, velocities, poses, strict=True):
        kinetic += 0.5 * velocity.dot(inertia @ velocity)
        moment = pose.translation * inertia.mass + pose.rotation.apply(inertia.moment)
        potential -= mechanism.gravity.dot(moment)
    for body in tree.bodies:
        joint = mechanism.joints[body.index]
        for drive in body.drives:
            speed = combine(drive, v)
            kinetic += 0.5 * joint.rotor_inertia * speed * speed
        potential += joint.stiffness * unit_spring(mechanism, body, q)[0]
    return [kinetic, potential, kinetic + potential]
