"""The pose and the Jacobian of a link, and the wrench on it.

The link is a run-time value: a weight for each body, one for its own and zero for the others,
then its pose on that body. One kernel thus serves every link of a robot.
"""

from collections.abc import Callable

from robodyn_ros.dynamics.kinematics import (
    body_velocities,
    joint_columns,
    relative_poses,
    world_poses,
)
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import body_forces, net_forces
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Motion, Transform
from robodyn_ros.dynamics.vectors import Matrix
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree


def pack_link(model: Model, link: str) -> list[float]:
    """Return the run-time values that select a link: the bodies' weights, then 12 of its pose.

    Raises:
        ArgumentError: The model has no link of this name.
    """
    body, pose = model.frame(link)
    weights = [float(index == body) for index in range(len(model.tree.bodies) + 1)]
    return [*weights, *pose[:3].ravel().tolist()]


def link_parameter_count(tree: Tree) -> int:
    """Return the length of what `pack_link` gives for a model with this tree."""
    return len(tree.bodies) + 1 + 12


def pose(mechanism: Mechanism, link: Scalars, q: Scalars) -> list[Scalar]:
    """Compute a link's pose in the world.

    Args:
        mechanism: The robot's tree and values.
        link: The link, from `pack_link`.
        q: Positions in rad or m, length nq.

    Returns:
        The 16 entries of a 4x4 matrix, row after row, with its translation in m.
    """
    poses = world_poses(mechanism.tree, relative_poses(mechanism, q))
    return [*_select(poses, link).rows(), 0.0, 0.0, 0.0, 1.0]


def jacobian(mechanism: Mechanism, link: Scalars, q: Scalars, *, local: bool) -> list[Scalar]:
    """Compute the Jacobian J(q), for which J v is the velocity at a link's origin.

    Args:
        mechanism: The robot's tree and values.
        link: The link, from `pack_link`.
        q: Positions in rad or m, length nq.
        local: Whether to use the link's axes, and not the world's.

    Returns:
        A 6 x nv matrix, row after row: three rows of linear velocity, then three of angular.
    """
    poses = world_poses(mechanism.tree, relative_poses(mechanism, q))
    return _columns(mechanism.tree, poses, link, local, lambda _, motion: motion)


def jacobian_derivative(
    mechanism: Mechanism, link: Scalars, q: Scalars, v: Scalars, *, local: bool
) -> list[Scalar]:
    """Compute dJ/dt, the time derivative of `jacobian`.

    Each column moves with its joint's body, and is seen from the link.

    Args:
        mechanism: The robot's tree and values.
        link: The link, from `pack_link`.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        local: Whether to use the link's axes, and not the world's.

    Returns:
        A 6 x nv matrix, laid out as `jacobian` is.
    """
    tree = mechanism.tree
    relative = relative_poses(mechanism, q)
    poses = world_poses(tree, relative)
    velocities = list(map(Transform.motion_to_parent, poses, body_velocities(tree, relative, v)))
    observer = sum(map(Motion.__mul__, velocities, link), Motion())
    if not local:
        origin = _select(poses, link).translation
        observer = Motion(observer.linear + observer.angular.cross(origin))

    def rate(body: int, motion: Motion) -> Motion:
        return (velocities[body] + observer * -1.0).cross(motion)

    return _columns(tree, poses, link, local, rate)


def supporting_wrench(
    mechanism: Mechanism, link: Scalars, q: Scalars, v: Scalars, a: Scalars, wrenches: Scalars
) -> list[Scalar]:
    """Compute the wrench that all the mechanism's mass needs for a motion, besides `wrenches`.

    If only the links beyond a joint have mass, this is the load that the joint carries.

    Args:
        mechanism: The robot's tree and values.
        link: The link, from `pack_link`.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        a: Accelerations in rad/s² or m/s², length nv.
        wrenches: Force (N), then moment (N·m), on each body, the root first, in that body's frame
            and about its origin. Length 6 · (bodies + 1).

    Returns:
        Force (N), then moment (N·m), in the link's frame and about its origin.
    """
    relative = relative_poses(mechanism, q)
    poses = world_poses(mechanism.tree, relative)
    pairs = zip(net_forces(mechanism, relative, v, a), body_forces(wrenches), strict=True)
    unsupported = (needed + applied * -1.0 for needed, applied in pairs)
    total = sum(map(Transform.force_to_parent, poses, unsupported), Force())
    return list(_select(poses, link).force_to_child(total))


def _columns(
    tree: Tree,
    poses: list[Transform],
    link: Scalars,
    local: bool,
    change: Callable[[int, Motion], Motion],
) -> list[Scalar]:
    """By rows: `change` of each joint motion that carries the link, given in the world's frame."""
    target = _select(poses, link)
    if not local:
        target = Transform(translation=target.translation)

    carries_link = list(link)
    columns = [Motion() for _ in range(tree.nv)]
    for body in reversed(tree.bodies):
        carries_link[body.parent] += carries_link[body.index]
        for coordinate, motion in joint_columns(body):
            in_world = poses[body.index].motion_to_parent(motion * carries_link[body.index])
            columns[coordinate] += target.motion_to_child(change(body.index, in_world))
    return [entry for row in zip(*columns, strict=True) for entry in row]


def _select(poses: list[Transform], link: Scalars) -> Transform:
    """The link's pose in the world. A weighted sum picks its body, as a trace cannot branch."""
    chosen = Transform(rotation=Matrix.diagonal(0.0))
    for body_pose, weight in zip(poses, link[: len(poses)], strict=True):
        chosen.rotation += body_pose.rotation * weight
        chosen.translation += body_pose.translation * weight
    return chosen @ Transform.from_rows(link[len(poses) :])
