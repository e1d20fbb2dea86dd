"""The pose, the motion and the Jacobian of a link, and the wrench on it.

The link is a run-time value: a weight for each body, one for its own and zero for the others,
then its pose on that body. One kernel thus serves every link of a robot. If the weights off one
limb are plain zeros, the kernel serves that limb's links, and computes nothing of the others.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain

from robodyn_ros.dynamics.kinematics import (
    body_velocities,
    carried_forces,
    joint_columns,
    joint_motion,
    relative_poses,
    world_poses,
)
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import BodyMotion, body_forces, body_motions, net_force
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Motion, Transform
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import ROOT, Tree

# By body index, pairs of an index into v and a motion for one unit of that speed.
_Axes = list[list[tuple[int, Motion]]]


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

    At a fork it takes the longest way, so that few limbs cover a robot.
    """
    limbs = [{ROOT}]
    for body in tree.bodies:
        limbs.append(limbs[body.parent] | {body.index})
    longest = max((limb for limb in limbs if index in limb), key=len)
    return frozenset(longest)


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
    return [*_Chain(mechanism, link, q).in_world.rows(), 0.0, 0.0, 0.0, 1.0]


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
    return _matrix(mechanism.tree, _Chain(mechanism, link, q).axes(local))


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
    axes = _Chain(mechanism, link, q).axes(local)
    velocities = [Motion()]
    for body in tree.bodies:
        added = (motion * v[coordinate] for coordinate, motion in axes[body.index])
        velocities.append(sum(added, velocities[body.parent]))
    # Only the joints that carry the link have axes, so the sum over all is the link's velocity.
    observer = sum((motion * v[coordinate] for coordinate, motion in chain(*axes)), Motion())
    if not local:
        observer = Motion(observer.linear)
    rates = [
        [(coordinate, (velocity + observer * -1.0).cross(motion)) for coordinate, motion in own]
        for velocity, own in zip(velocities, axes, strict=True)
    ]
    return _matrix(tree, rates)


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
    carriers = _Chain(mechanism, link, q)
    if not local:
        return carriers.in_world_axes(carriers.joint_velocities(v))
    velocities = body_velocities(mechanism.tree, carriers.relative, v)
    return list(_offset(link).motion_to_child(sum(map(Motion.__mul__, velocities, link), Motion())))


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
    carriers = _Chain(mechanism, link, q)
    motions = body_motions(replace(mechanism, gravity=Vector()), carriers.relative, v, a)
    body = BodyMotion(Vector(), Vector(), Vector())
    for motion, weight in zip(motions, link, strict=False):
        body = BodyMotion(*(x + y * weight for x, y in zip(body, motion, strict=True)))
    linear = body.linear + body.gradient().apply(_offset(link).translation)
    at_link = Motion(linear, body.angular)
    if local:
        return list(Transform(_offset(link).rotation).motion_to_child(at_link))
    return carriers.in_world_axes([at_link * weight for weight in link[:-12]])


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
    net = (x + y * -1.0 for x, y in zip(needed, body_forces(wrenches), strict=True))
    carried = carried_forces(mechanism.tree, relative, net)
    return list(_offset(link).force_to_child(sum(map(Force.__mul__, carried, link), Force())))


class _Chain:
    """The link's pose in each body that carries it, found from the link toward the root.

    A trace cannot branch. So the pass starts at every body, with the link's pose times that body's
    weight, and leaves zeros in the bodies that do not carry the link. Those products are
    constants, and cost a call next to nothing.

    Attributes:
        relative: By body index, its pose in its parent.
        in_world: The link's pose in the world.
    """

    def __init__(self, mechanism: Mechanism, link: Scalars, q: Scalars) -> None:
        self._tree = mechanism.tree
        self.relative = relative_poses(mechanism, q)
        self._carries = list(link[:-12])  # In the end, one for each body that carries the link.
        offset = _offset(link)
        self._seen = [Transform(offset.rotation * x, offset.translation * x) for x in self._carries]
        for body in reversed(self._tree.bodies):
            step = self.relative[body.index]
            carries = self._carries[body.index]
            seen = Transform(step.rotation, step.translation * carries) @ self._seen[body.index]
            self._seen[body.parent].rotation += seen.rotation
            self._seen[body.parent].translation += seen.translation
            self._carries[body.parent] += carries
        self.in_world = self.relative[ROOT] @ self._seen[ROOT]

    def axes(self, local: bool) -> _Axes:
        """Each joint's motions at the link's origin, in the link's axes or in the world's."""
        poses = world_poses(self._tree, self.relative)
        axes: _Axes = [[]]
        for body in self._tree.bodies:
            seen = self._seen[body.index]
            motions = joint_columns(body)
            if not local:  # The world's axes take the place of the link's.
                seen = Transform(poses[body.index].rotation.transposed(), seen.translation)
                motions = [(index, motion * self._carries[body.index]) for index, motion in motions]
            axes.append([(index, seen.motion_to_child(motion)) for index, motion in motions])
        return axes

    def joint_velocities(self, v: Scalars) -> list[Motion]:
        """By body index, what its joint adds to the velocity at the link's origin, in its axes."""
        shares = [Motion()]
        for body in self._tree.bodies:
            to_link = Transform(translation=self._seen[body.index].translation)
            moved = joint_motion(body, v) * self._carries[body.index]
            shares.append(to_link.motion_to_child(moved))
        return shares

    def in_world_axes(self, shares: list[Motion]) -> list[Scalar]:
        """Sum motions at the link's origin that are given by body index, in that body's axes."""
        carried = list(shares)
        for body in reversed(self._tree.bodies):
            turn = Transform(self.relative[body.index].rotation)
            carried[body.parent] += turn.motion_to_parent(carried[body.index])
        return list(Transform(self.relative[ROOT].rotation).motion_to_parent(carried[ROOT]))


def _matrix(tree: Tree, axes: _Axes) -> list[Scalar]:
    """Sum the motions into a column for each entry of v, and list that matrix by rows."""
    columns = [Motion() for _ in range(tree.nv)]
    for coordinate, motion in chain(*axes):
        columns[coordinate] += motion
    return [entry for row in zip(*columns, strict=True) for entry in row]


def _offset(link: Scalars) -> Transform:
    """The link's pose on its body."""
    return Transform.from_rows(link[-12:])
