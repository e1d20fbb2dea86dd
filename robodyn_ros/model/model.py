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
from robodyn_ros.model.inertia import Inertia, not_negative
from robodyn_ros.model.joints import Joint
from robodyn_ros.model.poses import checked_pose
from robodyn_ros.model.topology import follow, walk
from robodyn_ros.model.tree import ROOT, Body, Frame, Span, Tree, build_tree, joint_spans

EARTH_GRAVITY = (0.0, 0.0, -9.81)


@dataclass(frozen=True, eq=False)
class Model:
    """A robot's links and joints, and how it is mounted. Each `with_` method returns a copy.

    Attributes:
        name: The robot's name.
        links: Each link's inertia in its own frame, by name, in the description's order.
        joints: The joints by name, in the description's order.
        coordinates: The names of the joints that vectors follow.
        held: The positions of the other independent joints, in rad or m.
        payloads: By link name, an inertia that the link carries, in its frame.
        gravity: In m/s², shape (3,), in the world frame.
        base: The root link's 4x4 pose in the world.
        file_problems: What the reader of the description found doubtful.
        is_calibrated: Whether a calibration has given masses or friction. Thresholds, a payload
            or the effort's unit alone do not count.
    """

    name: str
    links: Mapping[str, Inertia]
    joints: Mapping[str, Joint]
    coordinates: tuple[str, ...]
    held: Mapping[str, float] = field(default_factory=dict)
    payloads: Mapping[str, Inertia] = field(default_factory=dict)
    gravity: Array = field(default_factory=lambda: np.array(EARTH_GRAVITY))
    base: Array = field(default_factory=lambda: np.eye(4))
    file_problems: tuple[Problem, ...] = ()
    is_calibrated: bool = False

    @cached_property
    def _geometry(self) -> tuple[Tree, dict[str, Frame]]:
        return build_tree(self.links, self.joints, self.coordinates)

    @property
    def tree(self) -> Tree:
        """The bodies that the algorithms walk. Models with equal trees share their kernels."""
        return self._geometry[0]

    @property
    def frames(self) -> Mapping[str, Frame]:
        """By link name, the body that the link is part of, and its pose there."""
        return self._geometry[1]

    @property
    def root_link(self) -> str:
        """The name of the link that carries all others, and that TF's tree starts from."""
        return next(iter(self.frames))

    @cached_property
    def mass(self) -> float:
        """Of all links and payloads, in kg."""
        return sum(x.mass for x in (*self.links.values(), *self.payloads.values()))

    def frame(self, link: str) -> Frame:
        """Look a caller's link name up in `frames`.

        Raises:
            ArgumentError: There is no such link.
        """
        if not isinstance(link, str) or link not in self.frames:
            raise ArgumentError(unknown('link', link, self.links))
        return self.frames[link]

    def coordinate_joints(self) -> list[Joint]:
        """Return the joints that `coordinates` names, in that order."""
        return [self.joints[name] for name in self.coordinates]

    @cached_property
    def spans(self) -> Mapping[str, Span]:
        """For each of `coordinates`, where its entries lie in q and in v."""
        return joint_spans(self.coordinate_joints())

    def position_joints(self) -> list[Joint]:
        """Return, for each entry of q, the joint or the part of one that it belongs to."""
        return [part for part in self._coordinate_parts for _ in part.position_names]

    def velocity_joints(self) -> list[Joint]:
        """Return, for each entry of v, the joint or the part of one that it belongs to."""
        return [part for part in self._coordinate_parts for _ in part.velocity_names]

    @cached_property
    def _coordinate_parts(self) -> list[Joint]:
        return [part for joint in self.coordinate_joints() for part in joint.parts()]

    def joint_of(self, body: Body) -> Joint:
        """Return the joint, or the part of one, that moves this body."""
        return self.joints[body.joint].parts()[body.part]

    def last_moved_body(self, link: str) -> Body | None:
        """Return the outermost body that carries this link and whose joint is not held, if any.

        Raises:
            ArgumentError: There is no such link.
        """
        index = self.frame(link).body
        while index != ROOT and not self.tree.bodies[index - 1].ratios:
            index = self.tree.bodies[index - 1].parent
        return None if index == ROOT else self.tree.bodies[index - 1]

    def span(self, joint: str) -> Span:
        """Look a caller's joint name up in `spans`.

        Raises:
            ArgumentError: The joint is unknown, fixed, held or a mimic joint.
        """
        if not isinstance(joint, str) or joint not in self.spans:
            raise ArgumentError(self._why_not_independent(joint, self.coordinates))
        return self.spans[joint]

    def links_from(self, link: str) -> set[str]:
        """Return the names of this link and of all that it carries."""
        found = {link}
        for joint in walk(self.links, self.joints.values())[1]:
            if joint.parent in found:
                found.add(joint.child)
        return found

    def with_mass_only_in(self, links: Collection[str]) -> Model:
        """Return a copy in which only the named links keep their inertia and their payload."""
        inertias = {name: x if name in links else Inertia() for name, x in self.links.items()}
        payloads = {name: x for name, x in self.payloads.items() if name in links}
        return replace(self, links=inertias, payloads=payloads)

    def body_inertias(self) -> Array:
        """Sum the links and payloads of each body.

        Returns:
            Shape (bodies + 1, 10), the root first: `Inertia.parameters` in each body's frame.
        """
        rows = np.zeros((len(self.tree.bodies) + 1, 10))
        for link, inertia in (*self.links.items(), *self.payloads.items()):
            body, pose = self.frames[link]
            rows[body] += inertia.moved(pose).parameters()
        return rows

    def position_at_zero(self, body: Body) -> float:
        """Return the true position of a body's joint, in rad or m, while q is zero.

        It comes from position offsets, mimic offsets and held joints.
        """
        joint = self.joints[body.joint]
        mimic = follow(joint, self.joints)
        held = self.held.get(mimic.leader, 0.0)
        if joint.is_compound and self.held.get(joint.name) == joint.home:
            held = self.joint_of(body).home  # Each axis has limits of its own.
        return mimic.offset + mimic.multiplier * held

    def placed(self, gravity: ArrayLike, base: ArrayLike | None) -> Model:
        """Return a copy that is mounted another way.

        Args:
            gravity: In m/s², shape (3,), in the world frame.
            base: The root link's 4x4 pose in the world, or None for the identity.

        Raises:
            ArgumentError: Gravity is not three finite numbers, or the pose is not rigid.
        """
        gravity = finite_array('gravity', gravity, (3,))
        base = np.eye(4) if base is None else checked_pose('base', base)
        return replace(self, gravity=gravity, base=base)

    def with_joint_values(self, **values: Any) -> Model:
        """Return a copy with the same fields of `Joint` set on every joint. Nothing is checked."""
        joints = {name: joint.with_values(**values) for name, joint in self.joints.items()}
        return replace(self, joints=joints)

    def with_scaled_drives(self, **factors: float) -> Model:
        """Return a copy with `Joint.scaled(**factors)` in place of every joint."""
        joints = {name: joint.scaled(**factors) for name, joint in self.joints.items()}
        return replace(self, joints=joints)

    def with_spring(self, joint: str, stiffness: float, rest_position: float) -> Model:
        """Return a copy with a joint's spring replaced. It takes stiffness · (q - rest_position).

        Args:
            joint: The name of a moving joint.
            stiffness: In N·m/rad or N/m. Zero removes the spring.
            rest_position: In rad or m.

        Raises:
            ArgumentError: The joint is unknown or fixed, the stiffness is negative, or a value is
                not finite.
        """
        moving = [name for name, other in self.joints.items() if other.moves]
        if joint not in moving:
            raise ArgumentError(unknown('moving joint', joint, moving))
        stiffness = not_negative('stiffness', stiffness)
        rest_position = finite_number('rest_position', rest_position)
        sprung = self.joints[joint].with_values(stiffness=stiffness, rest_position=rest_position)
        return replace(self, joints={**self.joints, joint: sprung})

    def with_payload(
        self, link: str, mass: float, com: ArrayLike, tensor: ArrayLike | None
    ) -> Model:
        """Return a copy with a link's payload replaced.

        Args:
            link: The name of the link that carries it.
            mass: In kg. Zero removes the payload.
            com: The centre of mass in m, shape (3,), in the link's frame.
            tensor: About the centre of mass in kg·m², shape (3, 3), or None for a point mass.

        Raises:
            ArgumentError: The link is unknown, or no real body has these values.
        """
        self.frame(link)
        payload = Inertia(mass, com, tensor)
        payloads = {name: other for name, other in self.payloads.items() if name != link}
        if payload.mass != 0.0:
            if defect := payload.defect():
                raise ArgumentError(f'the payload on {link!r} is not physical: {defect}')
            payloads[link] = payload
        return replace(self, payloads=payloads)

    def with_coordinates(self, names: Sequence[str], positions: Mapping[str, float]) -> Model:
        """Return a copy whose vectors follow other joints.

        Args:
            names: The independent joints to use, in the order of the vectors.
            positions: Where to hold others, in rad or m. A joint that is left out stays where it
                was held before, or else at its `home`.

        Raises:
            ArgumentError: A name is repeated or is no independent joint, or a position is not
                finite, or is not zero for a joint with several coordinates.
        """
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
