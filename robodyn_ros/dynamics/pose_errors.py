"""How far a link is from a target, and how each joint changes that."""

from typing import NamedTuple

from robodyn_ros.dynamics.kinematics import joint_columns
from robodyn_ros.dynamics.least_squares import dot
from robodyn_ros.dynamics.scalars import Scalar, Scalars, sqrt
from robodyn_ros.dynamics.spatial import Motion, Transform
from robodyn_ros.dynamics.vectors import Matrix, Vector
from robodyn_ros.kernels.control_flow import select
from robodyn_ros.model.tree import ROOT, Body, Tree


class FrameTask(NamedTuple):
    """What is asked of one link.

    Attributes:
        body: The index of the body that the link is part of.
        linear: The axes of the world, from 0 to 2, along which its position counts.
        angular: The axes of the target about which its orientation counts.
        target_size: 3 if its target is a point, or 16 if that is a 4x4 pose.
    """

    body: int
    linear: tuple[int, ...]
    angular: tuple[int, ...]
    target_size: int


class Residual(NamedTuple):
    """One component of an error.

    Attributes:
        error: What is wanted, less what is.
        row: How much a unit step of each entry of v takes off the error. Its length is nv.
    """

    error: Scalar
    row: list[Scalar]


def carrying_bodies(tree: Tree, index: int) -> list[Body]:
    """Return the body with this index and those that carry it, from there toward the root."""
    bodies = []
    while index != ROOT:
        bodies.append(tree.bodies[index - 1])
        index = bodies[-1].parent
    return bodies


def frame_residuals(
    tree: Tree, poses: list[Transform], task: FrameTask, tool: Transform, target: Transform
) -> tuple[list[Residual], list[Residual]]:
    """Compare a tool's pose with its target.

    The orientation's error is twice the vector part of the quaternion that turns the tool onto the
    target. Its length is 2 sin(angle / 2), which rises all the way to half a turn. Its x and y
    components alone vanish exactly if the two z axes coincide.

    Args:
        tree: The robot's bodies and joints.
        poses: By body index, its pose in the world.
        task: The tool's body, and the axes that count.
        tool: The tool's pose on that body.
        target: Where the tool should be, in the world.

    Returns:
        A residual for each linear axis, in m, and one for each angular axis.
    """
    pose = poses[task.body] @ tool
    columns = [Motion() for _ in range(tree.nv)]
    for body in carrying_bodies(tree, task.body):
        joint = poses[body.index]
        from_tool = Transform(joint.rotation, joint.translation - pose.translation)
        for coordinate, motion in joint_columns(body):
            columns[coordinate] += from_tool.motion_to_parent(motion)

    world_axes = list(Matrix.diagonal(1.0))
    shift = target.translation - pose.translation
    linear = [
        Residual(axis.dot(shift), [axis.dot(column.linear) for column in columns])
        for axis in (world_axes[index] for index in task.linear)
    ]
    w, turn = unit_quaternion(target.rotation @ pose.rotation.transposed())
    if len(task.angular) == 3:
        # A turn about the error's own axis leads straight to the target, so this row is enough.
        pairs = [(axis, axis) for axis in world_axes]
    else:
        target_axes = list(target.rotation.transposed())
        axes = [target_axes[index] for index in task.angular]
        pairs = [(axis, axis * w + axis.cross(turn)) for axis in axes]
    angular = [
        Residual(2.0 * axis.dot(turn), [gradient.dot(column.angular) for column in columns])
        for axis, gradient in pairs
    ]
    return linear, angular


def read_target(entries: Scalars) -> tuple[Transform, Scalar]:
    """Turn a point, or the 16 entries of a 4x4 matrix by rows, into a pose.

    Returns:
        The pose, and how far the matrix is from a rigid pose: a sum of squares that is 0 for one.
    """
    if len(entries) == 3:
        return Transform(translation=Vector(*entries)), 0.0
    pose = Transform.from_rows(entries)
    x, y, z = pose.rotation
    defects = [x.dot(x) - 1.0, y.dot(y) - 1.0, x.dot(y), *(x.cross(y) - z)]
    defects += [*entries[12:15], entries[15] - 1.0]
    return pose, dot(defects, defects)


def unit_quaternion(rotation: Matrix) -> tuple[Scalar, Vector]:
    """A rotation's unit quaternion: its scalar part, which is not negative, and its vector part."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation
    # Each row is (w, x, y, z) times four times one of them. The largest of those loses no digits.
    rows = [
        [1.0 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
        [zy - yz, 1.0 + xx - yy - zz, xy + yx, xz + zx],
        [xz - zx, xy + yx, 1.0 - xx + yy - zz, yz + zy],
        [yx - xy, xz + zx, yz + zy, 1.0 - xx - yy + zz],
    ]
    best = [rows[0][0], *rows[0]]
    for index in (1, 2, 3):
        other = [rows[index][index], *rows[index]]
        best = [select(other[0] - best[0], new, old) for new, old in zip(other, best, strict=True)]
    diagonal, w, *vector = best
    scale = select(-w, -0.5, 0.5) / sqrt(diagonal)
    return w * scale, Vector(*vector) * scale
