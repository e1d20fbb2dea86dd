"""Where the bodies are and how fast they move. Lists are by body index, the root first."""

from collections.abc import Iterable

from robodyn_ros.dynamics.joints import JOINT_TYPES
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Motion, Transform
from robodyn_ros.model.tree import Body, Ratios, Tree


def combine(ratios: Ratios, values: Scalars) -> Scalar:
    """Return the sum of ratio · values[index]: a joint's or a drive's share of q, v or a."""
    return sum((values[coordinate] * ratio for coordinate, ratio in ratios), 0.0)


def joint_position(mechanism: Mechanism, body: Body, q: Scalars) -> Scalars:
    """Compute a joint's true position, with its offset and any mimic ratio applied.

    Args:
        mechanism: The robot's tree and values.
        body: The body that the joint moves.
        q: Positions in rad or m, length nq.

    Returns:
        One angle or distance, or the 4 or 7 entries of a ball or floating joint.
    """
    if body.has_quaternion:
        return [q[index] for index, _ in body.position_ratios] or JOINT_TYPES[body.kind].neutral
    return [combine(body.position_ratios, q) + mechanism.positions_at_zero[body.index]]


def joint_motion(body: Body, rates: Scalars) -> Motion:
    """Compute S · rates: a body's motion relative to its parent, in the body's frame.

    Args:
        body: The body that the joint moves.
        rates: The robot's v or a, length nv.
    """
    return sum((motion * rates[coordinate] for coordinate, motion in joint_columns(body)), Motion())


def joint_columns(body: Body) -> list[tuple[int, Motion]]:
    """Return the columns of the joint's motion subspace S, in the frame of the body that it moves.

    Returns:
        Pairs of an index into v, and the motion for one unit of that speed. A mimic joint has its
        leader's index, and a joint that is held has no column.
    """
    columns = zip(body.ratios, JOINT_TYPES[body.kind].subspace, strict=False)
    return [(coordinate, motion * ratio) for (coordinate, ratio), motion in columns]


def relative_poses(mechanism: Mechanism, q: Scalars) -> list[Transform]:
    """Compute each body's pose in its parent, and the root's in the world.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
    """
    return [mechanism.base] + [
        Transform.from_rows(body.placement)
        @ JOINT_TYPES[body.kind].transform(joint_position(mechanism, body, q))
        for body in mechanism.tree.bodies
    ]


def world_poses(tree: Tree, relative: list[Transform]) -> list[Transform]:
    """Compute each body's pose in the world, from what `relative_poses` gives."""
    poses = relative[:1]
    for body in tree.bodies:
        poses.append(poses[body.parent] @ relative[body.index])
    return poses


def body_velocities(tree: Tree, relative: list[Transform], v: Scalars) -> list[Motion]:
    """Compute each body's velocity, in its own frame.

    Args:
        tree: The robot's bodies and joints.
        relative: By body index, its pose in its parent, from `relative_poses`.
        v: Velocities in rad/s or m/s, length nv.
    """
    velocities = [Motion()]
    for body in tree.bodies:
        carried = relative[body.index].motion_to_child(velocities[body.parent])
        velocities.append(carried + joint_motion(body, v))
    return velocities


def carried_forces(tree: Tree, relative: list[Transform], forces: Iterable[Force]) -> list[Force]:
    """Run the inward pass: each body carries the forces on all the bodies beyond it.

    Args:
        tree: The robot's bodies and joints.
        relative: By body index, its pose in its parent, from `relative_poses`.
        forces: By body index, a force in that body's frame.

    Returns:
        By body index, the sum of its own force and of those beyond, in its frame.
    """
    carried = list(forces)
    for body in reversed(tree.bodies):
        carried[body.parent] += relative[body.index].force_to_parent(carried[body.index])
    return carried


def joint_torques(tree: Tree, relative: list[Transform], forces: list[Force]) -> list[Scalar]:
    """Compute the torques with which the joints carry the forces on all the bodies beyond them.

    Args:
        tree: The robot's bodies and joints.
        relative: By body index, its pose in its parent, from `relative_poses`.
        forces: By body index, a force in that body's frame.

    Returns:
        Torques in N·m or N, length nv.
    """
    carried = carried_forces(tree, relative, forces)
    torques = [0.0] * tree.nv
    for body in reversed(tree.bodies):
        for coordinate, motion in joint_columns(body):
            torques[coordinate] += motion.dot(carried[body.index])
    return torques
