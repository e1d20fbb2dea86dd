"""Kinetic and potential energy."""

from robodyn_ros.dynamics.friction import unit_spring
from robodyn_ros.dynamics.kinematics import body_velocities, combine, relative_poses
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.regrouping import regrouped_inertias
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.model.tree import ROOT


def energy(mechanism: Mechanism, q: Scalars, v: Scalars) -> list[Scalar]:
    """Kinetic, potential and total. Heights count from the world's origin, for every link."""
    tree = mechanism.tree
    relative, inertias = relative_poses(mechanism, q), regrouped_inertias(mechanism)
    pairs = zip(inertias, body_velocities(tree, relative, v), strict=True)
    kinetic = 0.5 * sum((velocity.dot(inertia @ velocity) for inertia, velocity in pairs), 0.0)

    # Inward: the first moment of all that each body carries.
    carried = list(inertias)
    for body in reversed(tree.bodies):
        carried[body.parent] += carried[body.index].to_parent(relative[body.index])
    potential = -mechanism.gravity.dot(carried[ROOT].to_parent(relative[ROOT]).moment)
    for body in tree.bodies:
        drive = mechanism.drives[body.index]
        for ratios in body.drives:
            speed = combine(ratios, v)
            kinetic += 0.5 * drive.rotor_inertia * speed * speed
        potential += drive.stiffness * unit_spring(mechanism, body, q)[0]
    return [kinetic, potential, kinetic + potential]
