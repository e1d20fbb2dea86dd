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
    body, pose = model.frame(link)
    weights = [float(index == body) for index in range(len(model.tree.bodies) + 1)]
    return [*weights, *pose[:3].ravel().tolist()]


def link_parameter_count(tree: Tree) -> int:
    return len(tree.bodies) + 1 + 12


def pose(mechanism: Mechanism, link: Scalars, q: Scalars) -> list[Scalar]:
    """The link's 4x4 pose in the world, by rows."""
    poses = world_poses(mechanism.tree, relative_poses(mechanism, q))
    return [*_select(poses, link).rows(), 0.0, 0.0, 0.0, 1.0]


def jacobian(mechanism: Mechanism, link: Scalars, q: Scalars, *, local: bool) -> list[Scalar]:
    """The 6 x nv map from v to the velocity at the link's origin, in its axes or the world's."""
    poses = world_poses(mechanism.tree, relative_poses(mechanism, q))
    return _columns(mechanism.tree, poses, link, local, lambda _, motion: motion)


def jacobian_derivative(
    mechanism: Mechanism, link: Scalars, q: Scalars, v: Scalars, *, local: bool
) -> list[Scalar]:
    """The time derivative of `jacobian`: each column moves with its body, seen from the link."""
    tree, relative = mechanism.tree, relative_poses(mechanism, q)
    poses = world_poses(tree, relative)
    velocities = list(map(Transform.motion_to_parent, poses, body_velocities(tree, relative, v)))
    observer = sum(map(Motion.__mul__, velocities, link), Motion())
    if not local:
        observer = Motion(
            observer.linear + observer.angular.cross(_select(poses, link).translation)
        )

    def rate(body: int, motion: Motion) -> Motion:
        return (velocities[body] + observer * -1.0).cross(motion)

    return _columns(tree, poses, link, local, rate)


def supporting_wrench(
    mechanism: Mechanism, link: Scalars, q: Scalars, v: Scalars, a: Scalars, wrenches: Scalars
) -> list[Scalar]:
    """What the whole mechanism needs for this motion besides `wrenches`, in the link's frame."""
    relative = relative_poses(mechanism, q)
    poses = world_poses(mechanism.tree, relative)
    total = Force()
    for body_pose, needed, applied in zip(
        poses, net_forces(mechanism, relative, v, a), body_forces(wrenches), strict=True
    ):
        total += body_pose.force_to_parent(needed + applied * -1.0)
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
    entries = [(*column.linear, *column.angular) for column in columns]
    return [column[row] for row in range(6) for column in entries]


def _select(poses: list[Transform], link: Scalars) -> Transform:
    chosen = Transform(rotation=Matrix.diagonal(0.0))
    for body_pose, weight in zip(poses, link[: len(poses)], strict=True):
        chosen.rotation += body_pose.rotation * weight
        chosen.translation += body_pose.translation * weight
    return chosen @ Transform.from_rows(link[len(poses) :])
