"""The geometry that the algorithms walk: bodies, each turning about or sliding along its z axis.

A planar or universal joint is a chain of such bodies. A ball or floating joint is one body.
A tree holds nothing that a payload or a new friction value changes, so it is the key to kernels.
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
    """The links that one moving joint carries rigidly."""

    index: int
    parent: int
    joint: str
    kind: JointKind
    placement: tuple[float, ...]
    """The top three rows of its pose in the parent body, with the joint at zero."""
    link_placement: tuple[float, ...]
    """The same rows for the pose of the joint's child link in this body."""
    ratios: Ratios
    """The joint's speed: its own coordinate, a multiple of its leader's, or none if it is held."""
    drive_ratios: Ratios
    position_ratios: Ratios
    """As `ratios`, but into q. For a ball or floating joint, all three have a pair an entry."""
    part: int
    """Which of the joint's `parts` this is."""

    @property
    def has_quaternion(self) -> bool:
        return self.kind in QUATERNION_KINDS

    @property
    def drives(self) -> list[Ratios]:
        """The speed of each of its drives."""
        return [(pair,) for pair in self.ratios] if self.has_quaternion else [self.drive_ratios]


@dataclass(frozen=True)
class Tree:
    """The moving bodies, parents first, numbered from 1: `ROOT` is what is fixed to the base."""

    bodies: tuple[Body, ...]
    nq: int
    nv: int

    @property
    def is_coupled(self) -> bool:
        """Whether two bodies share a coordinate, or a drive spans several."""
        coordinates = [coordinate for body in self.bodies for coordinate, _ in body.ratios]
        return len(coordinates) > self.nv or any(b.drive_ratios != b.ratios for b in self.bodies)

    @property
    def depths(self) -> list[int]:
        """By body index, how many bodies lead from the root to it."""
        depths = [0]
        for body in self.bodies:
            depths.append(depths[body.parent] + 1)
        return depths

    @property
    def by_depth(self) -> list[Body]:
        """Parents first too, but the limbs take turns, so that a processor can overlap them."""
        depths = self.depths
        return sorted(self.bodies, key=lambda body: depths[body.index])

    @property
    def quaternion_bodies(self) -> list[Body]:
        """The bodies on ball and floating joints that are not held."""
        return [body for body in self.bodies if body.has_quaternion and body.ratios]

    @property
    def quaternions(self) -> list[slice]:
        """Where q holds quaternions."""
        ends = (body.position_ratios[-1][0] + 1 for body in self.quaternion_bodies)
        return [slice(end - 4, end) for end in ends]


class Span(NamedTuple):
    """Where a joint's entries lie in positions, and in velocities, accelerations and torques."""

    q: slice
    v: slice


def joint_spans(joints: Iterable[Joint]) -> dict[str, Span]:
    spans, nq, nv = {}, 0, 0
    for joint in joints:
        q, v = slice(nq, nq + len(joint.position_names)), slice(nv, nv + len(joint.velocity_names))
        spans[joint.name], nq, nv = Span(q, v), q.stop, v.stop
    return spans


class Frame(NamedTuple):
    """Where a link sits on its body."""

    body: int
    pose: Array


def build_tree(
    links: Collection[str], joints: Mapping[str, Joint], coordinates: Sequence[str]
) -> tuple[Tree, dict[str, Frame]]:
    """Merge fixed links into bodies. Joints that follow none of `coordinates` are held."""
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
        above, placement = frames[joint.parent].body, frames[joint.parent].pose @ joint.origin
        for number, part in enumerate(joint.parts() if joint.moves else []):
            is_whole = part.kind in QUATERNION_KINDS
            axis_to_z = np.eye(4) if is_whole else pose(rotation_onto(part.axis))
            entries, own = slice(None) if is_whole else slice(number, number + 1), {joint.name: 1.0}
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
            above, placement = body.index, axis_to_z.T
        frames[joint.child] = Frame(above, placement)
    nq, nv = (sum(map(len, places.values())) for places in (in_q, in_v))
    return Tree(tuple(bodies), nq, nv), frames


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
