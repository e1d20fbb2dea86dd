"""The pose, the motion and the Jacobian of a link, and the wrench on it.

The link is a run-time value: a weight for each body, one for its own and zero for the others,
then its pose on that body. One kernel thus serves every link of a robot. If the weights off one
limb are plain zeros, the kernel serves that limb's links, and computes nothing of the others.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

from robodyn_ros.dynamics.kinematics import (
    body_velocities,
    joint_columns,
    relative_poses,
    world_poses,
)
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import BodyMotion, body_forces, body_motions, net_force
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Motion, Transform
from robodyn_ros.dynamics.vectors import Matrix, Vector
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import ROOT, Tree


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


def limb_of(tree: Tree, index: int) -> frozenset[int]:
    """Return the indices of the bodies from the root, through the one with this index, to a tip.

    At a fork it takes the longest way, so that few limbs cover a robot. Ball and floating joints
    always count, so that a quaternion of zeros shows in any result.
    """
    limbs = [{ROOT}]
    for body in tree.bodies:
        limbs.append(limbs[body.parent] | {body.index})
    longest = max((limb for limb in limbs if index in limb), key=len)
    return frozenset(longest.union(body.index for body in tree.quaternion_bodies))


def on_limb(link: Scalars, limb: Collection[int]) -> list[Scalar]:
    """Return what `pack_link` gave, with a plain zero as the weight of each body off a limb."""
    weights = [weight if index in limb else 0.0 for index, weight in enumerate(link[:-12])]
    return [*weights, *link[-12:]]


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


def velocity(
    mechanism: Mechanism, link: Scalars, q: Scalars, v: Scalars, *, local: bool
) -> list[Scalar]:
    """Compute a link's velocity, J(q) v.

    Args:
        mechanism: The robot's tree and values.
        link: The link, from `pack_link`.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        local: Whether to use the link's axes, and not the world's.

    Returns:
        Its origin's velocity in m/s, then its angular velocity in rad/s.
    """
    relative = relative_poses(mechanism, q)
    body = sum(map(Motion.__mul__, body_velocities(mechanism.tree, relative, v), link), Motion())
    at_link = Transform(translation=_offset(link).translation).motion_to_child(body)
    return _in_axes(mechanism.tree, relative, link, local, at_link)


def acceleration(
    mechanism: Mechanism, link: Scalars, q: Scalars, v: Scalars, a: Scalars, *, local: bool
) -> list[Scalar]:
    """Compute a link's classical acceleration, without gravity.

    Args:
        mechanism: The robot's tree and values.
        link: The link, from `pack_link`.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        a: Accelerations in rad/s² or m/s², length nv.
        local: Whether to use the link's axes, and not the world's.

    Returns:
        Its origin's acceleration in m/s², then its angular acceleration in rad/s².
    """
    relative = relative_poses(mechanism, q)
    motions = body_motions(replace(mechanism, gravity=Vector()), relative, v, a)
    body = BodyMotion(Vector(), Vector(), Vector())
    for motion, weight in zip(motions, link, strict=False):
        body = BodyMotion(*(x + y * weight for x, y in zip(body, motion, strict=True)))
    linear = body.linear + body.gradient().apply(_offset(link).translation)
    return _in_axes(mechanism.tree, relative, link, local, Motion(linear, body.angular))


def supporting_wrench(
    mechanism: Mechanism, link: Scalars, q: Scalars, v: Scalars, a: Scalars, wrenches: Scalars
) -> list[Scalar]:
    """Compute the wrench that a link's body and all beyond need for a motion, besides `wrenches`.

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
    needed = map(net_force, mechanism.inertias, body_motions(mechanism, relative, v, a))
    carried = [x + y * -1.0 for x, y in zip(needed, body_forces(wrenches), strict=True)]
    for body in reversed(mechanism.tree.bodies):
        carried[body.parent] += relative[body.index].force_to_parent(carried[body.index])
    return list(_offset(link).force_to_child(sum(map(Force.__mul__, carried, link), Force())))


def _in_axes(
    tree: Tree, relative: list[Transform], link: Scalars, local: bool, motion: Motion
) -> list[Scalar]:
    """Turn a motion from the axes of the link's body to the link's own, or to the world's."""
    if local:
        turn = _offset(link).rotation.apply_transposed
    else:
        turn = _body_pose(world_poses(tree, relative), link).rotation.apply
    return [*turn(motion.linear), *turn(motion.angular)]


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
    """The link's pose in the world."""
    return _body_pose(poses, link) @ _offset(link)


def _body_pose(poses: list[Transform], link: Scalars) -> Transform:
    """The pose of the link's body. A weighted sum picks it, as a trace cannot branch."""
    chosen = Transform(rotation=Matrix.diagonal(0.0))
    for body_pose, weight in zip(poses, link[: len(poses)], strict=True):
        chosen.rotation += body_pose.rotation * weight
        chosen.translation += body_pose.translation * weight
    return chosen


def _offset(link: Scalars) -> Transform:
    """The link's pose on its body."""
    return Transform.from_rows(link[-12:])
