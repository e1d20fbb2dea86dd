"""Kinetic and potential energy."""

from robodyn_ros.dynamics.centroidal import total_inertia
from robodyn_ros.dynamics.friction import unit_spring
from robodyn_ros.dynamics.kinematics import body_velocities, combine, relative_poses
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.regrouping import regrouped_inertias
from robodyn_ros.dynamics.scalars import Scalar, Scalars


def energy(mechanism: Mechanism, q: Scalars, v: Scalars) -> list[Scalar]:
    """Compute the energy of the links, rotors and springs.

        kinetic = vᵀ M(q) v / 2
        potential = -gravity · Σ mass · centre + the springs' energy

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.

    Returns:
        Kinetic, potential and total energy, in J. Heights count from the world's origin, for every
        link.
    """
    relative = relative_poses(mechanism, q)
    velocities = body_velocities(mechanism.tree, relative, v)
    pairs = zip(regrouped_inertias(mechanism), velocities, strict=True)
    kinetic = 0.5 * sum((velocity.dot(inertia @ velocity) for inertia, velocity in pairs), 0.0)
    potential = -mechanism.gravity.dot(total_inertia(mechanism, relative).moment)
    for body in mechanism.tree.bodies:
        drive = mechanism.drives[body.index]
        for ratios in body.drives:
            speed = combine(ratios, v)
            kinetic += 0.5 * drive.rotor_inertia * speed * speed
        potential += drive.stiffness * unit_spring(mechanism, body, q)[0]
    return [kinetic, potential, kinetic + potential]
