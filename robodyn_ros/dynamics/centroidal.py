"""The centre of mass and the momentum of the whole robot, in the world's axes."""

from robodyn_ros.dynamics.kinematics import body_velocities, relative_poses, world_poses
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars, reciprocal
from robodyn_ros.dynamics.spatial import Force, Transform
from robodyn_ros.dynamics.vectors import Vector


def center_of_mass(mechanism: Mechanism, q: Scalars) -> list[Scalar]:
    """Of every link, those that are fixed to the world included."""
    poses = world_poses(mechanism.tree, relative_poses(mechanism, q))
    mass, moment = 0.0, Vector()
    for inertia, pose in zip(mechanism.inertias, poses, strict=True):
        mass += inertia.mass
        moment += inertia.to_parent(pose).moment
    return list(moment * reciprocal(mass, 0.0))


def momentum(mechanism: Mechanism, q: Scalars, v: Scalars) -> list[Scalar]:
    """Linear, then angular about the centre of mass."""
    tree, relative = mechanism.tree, relative_poses(mechanism, q)
    poses, velocities = world_poses(tree, relative), body_velocities(tree, relative, v)
    total = Force()
    for inertia, pose, velocity in zip(mechanism.inertias, poses, velocities, strict=True):
        total += pose.force_to_parent(inertia @ velocity)
    return list(Transform(translation=Vector(*center_of_mass(mechanism, q))).force_to_child(total))
