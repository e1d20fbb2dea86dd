"""Where the bodies are and how fast they move. Lists are by body index, the root first."""

from robodyn_ros.dynamics.joints import JOINT_TYPES
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Motion, Transform
from robodyn_ros.model.tree import Body, Ratios, Tree


def combine(ratios: Ratios, values: Scalars) -> Scalar:
    """A joint's or a drive's share of a vector of coordinates."""
    return sum((values[coordinate] * ratio for coordinate, ratio in ratios), 0.0)


def joint_position(mechanism: Mechanism, body: Body, q: Scalars) -> Scalars:
    if body.has_quaternion:
        return [q[index] for index, _ in body.position_ratios] or JOINT_TYPES[body.kind].neutral
    return [combine(body.position_ratios, q) + mechanism.positions_at_zero[body.index]]


def joint_motion(body: Body, rates: Scalars) -> Motion:
    """S v: the body's motion relative to its parent."""
    return sum((motion * rates[coordinate] for coordinate, motion in joint_columns(body)), Motion())


def joint_columns(body: Body) -> list[tuple[int, Motion]]:
    """The columns of S, each with its coordinate.

    A mimic joint has its leader's, and a joint that is held has none.
    """
    columns = zip(body.ratios, JOINT_TYPES[body.kind].subspace, strict=False)
    return [(coordinate, motion * ratio) for (coordinate, ratio), motion in columns]


def relative_poses(mechanism: Mechanism, q: Scalars) -> list[Transform]:
    """Each body's pose in its parent, and the root's in the world."""
    return [mechanism.base] + [
        Transform.from_rows(body.placement)
        @ JOINT_TYPES[body.kind].transform(joint_position(mechanism, body, q))
        for body in mechanism.tree.bodies
    ]


def world_poses(tree: Tree, relative: list[Transform]) -> list[Transform]:
    poses = relative[:1]
    for body in tree.bodies:
        poses.append(poses[body.parent] @ relative[body.index])
    return poses


def body_velocities(tree: Tree, relative: list[Transform], v: Scalars) -> list[Motion]:
    """Each body's velocity, in its own frame."""
    velocities = [Motion()]
    for body in tree.bodies:
        carried = relative[body.index].motion_to_child(velocities[body.parent])
        velocities.append(carried + joint_motion(body, v))
    return velocities
