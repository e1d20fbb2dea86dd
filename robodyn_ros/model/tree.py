"""The geometry that the algorithms walk: bodies, each turning about or sliding along its z axis.

A planar or universal joint is a chain of such bodies. A ball or floating joint is one body.
A tree is the key to kernels. No payload changes it, and no drive's value but the first gear term.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import DescriptionError
from robodyn_ros.model.joints import QUATERNION_KINDS, Joint, JointKind
from robodyn_ros.model.poses import pose, rotation_onto
from robodyn_ros.model.topology import follow, walk

ROOT = 0
Ratios = tuple[tuple[int, float], ...]
"""A speed, as the sum of ratio * v[coordinate] over these (coordinate, ratio) pairs."""


@dataclass(frozen=True)
class Body:
    """The links that one moving joint carries rigidly.

    Attributes:
        index: Its number, from 1. It is `Tree.bodies[index - 1]`.
        parent: The index of the body that carries it, or `ROOT`.
        joint: The name of the joint that moves it.
        kind: The type of that joint, or of its part.
        placement: The top three rows of its 4x4 pose in the parent body, with the joint at zero.
        link_placement: The same rows for the pose of the joint's child link in this body.
        ratios: The joint's speed: its own coordinate, a multiple of its leader's, or none if it is
            held. For a ball or floating joint, this and the next two have a pair for each entry.
        drive_ratios: The drive's speed: `ratios`, and those of the joints that it is coupled to.
        position_ratios: As `ratios`, but with indices into q.
        part: Which of the joint's `parts` this is.
    """

    index: int
    parent: int
    joint: str
    kind: JointKind
    placement: tuple[float, ...]
    link_placement: tuple[float, ...]
    ratios: Ratios
    drive_ratios: Ratios
    position_ratios: Ratios
    part: int

    @property
    def has_quaternion(self) -> bool:
        """Whether its joint is a ball or a floating one."""
        return self.kind in QUATERNION_KINDS

    @property
    def drives(self) -> list[Ratios]:
        """The speed of each of its drives: one, or one per axis of a ball or floating joint."""
        return [(pair,) for pair in self.ratios] if self.has_quaternion else [self.drive_ratios]


@dataclass(frozen=True)
class Tree:
    """The moving bodies of a robot.

    Attributes:
        bodies: Parents first, numbered from 1. Number `ROOT` is all that is fixed to the base.
        nq: The length of a position vector.
        nv: The length of a velocity, acceleration or torque vector.
        has_gear_terms: Whether any drive has. If not, kernels leave those terms out.
    """

    bodies: tuple[Body, ...]
    nq: int
    nv: int
    has_gear_terms: bool = False

    @property
    def is_coupled(self) -> bool:
        """Whether two bodies share a coordinate, or a drive spans several."""
        coordinates = [coordinate for body in self.bodies for coordinate, _ in body.ratios]
        return len(coordinates) > self.nv or any(b.drive_ratios != b.ratios for b in self.bodies)

    @property
    def drives(self) -> list[tuple[Body, Ratios]]:
        """Each drive's body and speed, in the order of the bodies."""
        return [(body, ratios) for body in self.bodies for ratios in body.drives]

    @property
    def memory_size(self) -> int:
        """The friction's states: two for each of `drives`, or none without gear terms."""
        return 2 * len(self.drives) if self.has_gear_terms else 0

    @property
    def drive_ratios(self) -> Array:
        """The speed of each body's drive for a unit of each entry of v, shape (bodies, nv)."""
        ratios = np.zeros((len(self.bodies), self.nv))
        for row, body in zip(ratios, self.bodies, strict=True):
            for coordinate, ratio in body.drive_ratios:
                row[coordinate] += ratio
        return ratios

    @property
    def depths(self) -> list[int]:
        """By body index, how many bodies lead from the root to it."""
        depths = [0]
        for body in self.bodies:
            depths.append(depths[body.parent] + 1)
        return depths

    @property
    def by_depth(self) -> list[Body]:
        """The bodies, parents first. The limbs take turns, so that a processor overlaps them."""
        depths = self.depths
        return sorted(self.bodies, key=lambda body: depths[body.index])

    @property
    def quaternion_bodies(self) -> list[Body]:
        """The bodies on ball and floating joints that are not held."""
        return [body for body in self.bodies if body.has_quaternion and body.ratios]

    @property
    def quaternions(self) -> list[slice]:
        """The slice of q that holds the quaternion of each of `quaternion_bodies`."""
        ends = (body.position_ratios[-1][0] + 1 for body in self.quaternion_bodies)
        return [slice(end - 4, end) for end in ends]


class Span(NamedTuple):
    """Where a joint's entries lie in a robot's vectors.

    Attributes:
        q: Its slice of positions.
        v: Its slice of velocities, accelerations and torques.
    """

    q: slice
    v: slice


def joint_spans(joints: Iterable[Joint]) -> dict[str, Span]:
    """Lay these joints' entries end to end, and return each joint's `Span` by name."""
    spans = {}
    q = v = slice(0, 0)
    for joint in joints:
        q = slice(q.stop, q.stop + len(joint.position_names))
        v = slice(v.stop, v.stop + len(joint.velocity_names))
        spans[joint.name] = Span(q, v)
    return spans


class Frame(NamedTuple):
    """Where a link sits.

    Attributes:
        body: The index of the body that it is part of, or `ROOT`.
        pose: Its 4x4 pose in that body's frame.
    """

    body: int
    pose: Array


def build_tree(
    links: Collection[str], joints: Mapping[str, Joint], coordinates: Sequence[str]
) -> tuple[Tree, dict[str, Frame]]:
    """Merge the links that fixed joints connect into bodies, and turn each joint's axis onto z.

    Args:
        links: The names of all links.
        joints: All joints by name.
        coordinates: The joints that vectors follow. Joints that follow none of them are held.

    Returns:
        The tree, and each link's place in it by name.

    Raises:
        DescriptionError: The joints form no tree, a joint with several coordinates is coupled or
            part of a mimic pair, or a ball or floating joint has an offset or a rest position.
    """
    root, ordered = walk(links, joints.values())
    spans = joint_spans(joints[name] for name in coordinates)
    in_q = {name: range(span.q.start, span.q.stop) for name, span in spans.items()}
    in_v = {name: range(span.v.start, span.v.stop) for name, span in spans.items()}

    def ratios(weights: Mapping[str, float], places: Mapping[str, range], entries: slice) -> Ratios:
        mimics = [(follow(joints[name], joints), weight) for name, weight in weights.items()]
        return tuple(
            (index, mimic.multiplier * weight)
            for mimic, weight in mimics
            for index in places.get(mimic.leader, ())[entries]
        )

    bodies: list[Body] = []
    frames = {root: Frame(ROOT, np.eye(4))}
    for joint in ordered:
        _require_computable(joint, joints)
        above, parent_pose = frames[joint.parent]
        placement = parent_pose @ joint.origin
        for number, part in enumerate(joint.parts() if joint.moves else []):
            is_whole = part.kind in QUATERNION_KINDS
            axis_to_z = np.eye(4) if is_whole else pose(rotation_onto(part.axis))
            entries = slice(None) if is_whole else slice(number, number + 1)
            own = {joint.name: 1.0}
            body = Body(
                index=len(bodies) + 1,
                parent=above,
                joint=joint.name,
                kind=part.kind,
                placement=_without_rounding_noise(placement @ axis_to_z),
                link_placement=_without_rounding_noise(axis_to_z.T),
                ratios=ratios(own, in_v, entries),
                drive_ratios=ratios({**own, **joint.coupling}, in_v, entries),
                position_ratios=ratios(own, in_q, entries),
                part=number,
            )
            bodies.append(body)
            above = body.index
            placement = axis_to_z.T
        frames[joint.child] = Frame(above, placement)
    nq = sum(map(len, in_q.values()))
    nv = sum(map(len, in_v.values()))
    has_gear_terms = any(joint.moves and joint.has_gear_terms for joint in ordered)
    return Tree(tuple(bodies), nq, nv, has_gear_terms), frames


def _require_computable(joint: Joint, joints: Mapping[str, Joint]) -> None:
    others = [*joint.coupling, *([joint.mimic.leader] if joint.mimic else [])]
    for other in others:
        if joint.is_compound or (other in joints and joints[other].is_compound):
            raise DescriptionError(
                f'joint {joint.name!r} cannot mimic or be coupled to {other!r}: '
                'that takes two joints with one coordinate each'
            )
    if joint.kind in QUATERNION_KINDS and (joint.position_offset or joint.rest_position):
        raise DescriptionError(
            f'joint {joint.name!r} is a {joint.kind} joint: one number cannot be its '
            'position_offset or rest_position; turn its origin instead'
        )


def _without_rounding_noise(placement: Array) -> tuple[float, ...]:
    """Make cos(pi / 2) an exact zero, so that tracing can drop what it multiplies."""
    entries = placement[:3].ravel()
    whole = np.round(entries)
    return tuple(np.where(np.abs(entries - whole) < 4e-16, whole, entries).tolist())
