"""Everything that is known about one robot, as plain data that nothing changes in place."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, finite_array, finite_number
from robodyn_ros.errors import ArgumentError, Problem, listing, unknown
from robodyn_ros.model.inertia import Inertia
from robodyn_ros.model.joints import Joint
from robodyn_ros.model.poses import checked_pose
from robodyn_ros.model.topology import follow, walk
from robodyn_ros.model.tree import ROOT, Body, Frame, Span, Tree, build_tree, joint_spans

EARTH_GRAVITY = (0.0, 0.0, -9.81)


@dataclass(frozen=True, eq=False)
class Model:
    """Links and joints in the description's order. Inertias are in their link's frame."""

    name: str
    links: Mapping[str, Inertia]
    joints: Mapping[str, Joint]
    coordinates: tuple[str, ...]
    """The joints that vectors follow."""
    held: Mapping[str, float] = field(default_factory=dict)
    """The positions of the other independent joints."""
    payloads: Mapping[str, Inertia] = field(default_factory=dict)
    gravity: Array = field(default_factory=lambda: np.array(EARTH_GRAVITY))
    base: Array = field(default_factory=lambda: np.eye(4))
    file_problems: tuple[Problem, ...] = ()

    @cached_property
    def _geometry(self) -> tuple[Tree, dict[str, Frame]]:
        return build_tree(self.links, self.joints, self.coordinates)

    @property
    def tree(self) -> Tree:
        return self._geometry[0]

    @property
    def frames(self) -> Mapping[str, Frame]:
        return self._geometry[1]

    def frame(self, link: str) -> Frame:
        if not isinstance(link, str) or link not in self.frames:
            raise ArgumentError(unknown('link', link, self.links))
        return self.frames[link]

    def coordinate_joints(self) -> list[Joint]:
        return [self.joints[name] for name in self.coordinates]

    @cached_property
    def spans(self) -> Mapping[str, Span]:
        return joint_spans(self.coordinate_joints())

    def position_joints(self) -> list[Joint]:
        """For each entry of q, the joint or the part of one that it belongs to."""
        return [part for part in self._coordinate_parts for _ in part.position_names]

    def velocity_joints(self) -> list[Joint]:
        """The same for each entry of v."""
        return [part for part in self._coordinate_parts for _ in part.velocity_names]

    @cached_property
    def _coordinate_parts(self) -> list[Joint]:
        return [part for joint in self.coordinate_joints() for part in joint.parts()]

    def joint_of(self, body: Body) -> Joint:
        """The joint, or the part of one, that moves this body."""
        return self.joints[body.joint].parts()[body.part]

    def last_moved_body(self, link: str) -> Body | None:
        """Of the bodies that carry this link, the outermost whose joint is not held."""
        index = self.frame(link).body
        while index != ROOT and not self.tree.bodies[index - 1].ratios:
            index = self.tree.bodies[index - 1].parent
        return None if index == ROOT else self.tree.bodies[index - 1]

    def span(self, joint: str) -> Span:
        if not isinstance(joint, str) or joint not in self.spans:
            raise ArgumentError(self._why_not_independent(joint, self.coordinates))
        return self.spans[joint]

    def links_from(self, link: str) -> set[str]:
        """This link and all that it carries."""
        found = {link}
        for joint in walk(self.links, self.joints.values())[1]:
            if joint.parent in found:
                found.add(joint.child)
        return found

    def with_mass_only_in(self, links: Collection[str]) -> Model:
        return replace(
            self,
            links={name: x if name in links else Inertia() for name, x in self.links.items()},
            payloads={name: x for name, x in self.payloads.items() if name in links},
        )

    def body_inertias(self) -> Array:
        """One row of `Inertia.parameters` a body, the root first: its links and their payloads."""
        rows = np.zeros((len(self.tree.bodies) + 1, 10))
        for link, inertia in (*self.links.items(), *self.payloads.items()):
            body, pose = self.frames[link]
            rows[body] += inertia.moved(pose).parameters()
        return rows

    def position_at_zero(self, joint: str) -> float:
        """A joint's true position while every coordinate is zero."""
        mimic = follow(self.joints[joint], self.joints)
        return mimic.offset + mimic.multiplier * self.held.get(mimic.leader, 0.0)

    def placed(self, gravity: ArrayLike, base: ArrayLike | None) -> Model:
        return replace(
            self,
            gravity=finite_array('gravity', gravity, (3,)),
            base=np.eye(4) if base is None else checked_pose('base', base),
        )

    def with_joint_values(self, **values: Any) -> Model:
        """Set the same fields on every joint."""
        joints = {name: joint.with_values(**values) for name, joint in self.joints.items()}
        return replace(self, joints=joints)

    def with_scaled_drives(self, **factors: float) -> Model:
        """Return a copy with `Joint.scaled(**factors)` in place of every joint."""
        joints = {name: joint.scaled(**factors) for name, joint in self.joints.items()}
        return replace(self, joints=joints)

    def with_spring(self, joint: str, stiffness: float, rest_position: float) -> Model:
        moving = [name for name, other in self.joints.items() if other.moves]
        if joint not in moving:
            raise ArgumentError(unknown('moving joint', joint, moving))
        if (stiffness := finite_number('stiffness', stiffness)) < 0.0:
            raise ArgumentError(f'stiffness is {stiffness:g}: it must not be negative')
        rest_position = finite_number('rest_position', rest_position)
        sprung = self.joints[joint].with_values(stiffness=stiffness, rest_position=rest_position)
        return replace(self, joints={**self.joints, joint: sprung})

    def with_payload(
        self, link: str, mass: float, com: ArrayLike, tensor: ArrayLike | None
    ) -> Model:
        self.frame(link)
        payload = Inertia(mass, com, tensor)
        payloads = {name: other for name, other in self.payloads.items() if name != link}
        if payload.mass != 0.0:
            if defect := payload.defect():
                raise ArgumentError(f'the payload on {link!r} is not physical: {defect}')
            payloads[link] = payload
        return replace(self, payloads=payloads)

    def with_coordinates(self, names: Sequence[str], positions: Mapping[str, float]) -> Model:
        """Make `names` the coordinates, and hold the other joints at `positions` or at home."""
        if isinstance(names, str):
            raise ArgumentError(f'joints must be a list of names, not the text {names!r}')
        held = {joint.name: joint.home for joint in self.coordinate_joints()} | dict(self.held)
        for name in (*names, *positions):
            if name not in held:
                raise ArgumentError(self._why_not_independent(name, list(held)))
        for name in positions:
            if self.joints[name].is_compound and np.any(positions[name]):
                raise ArgumentError(f'joint {name!r} has several coordinates: it is held at zero')
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ArgumentError(f'joints lists {listing(sorted(repeated))} more than once')
        held |= {name: finite_number(name, position) for name, position in positions.items()}
        held = {name: position for name, position in held.items() if name not in names}
        return replace(self, coordinates=tuple(names), held=held)

    def _why_not_independent(self, name: str, independent: Sequence[str]) -> str:
        joint = self.joints.get(name) if isinstance(name, str) else None
        if joint is None or name in self.held:
            return unknown('joint', name, independent)
        cause = f'mimics {joint.mimic.leader!r}' if joint.mimic else 'is fixed'
        return f'joint {name!r} {cause}, so it has no coordinate; valid: {listing(independent)}'
