"""What every algorithm is given: a tree, and the values that may change without a new kernel."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Transform
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.model.drive import TORQUE_FIELDS, Drive, in_use
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree


@dataclass(frozen=True)
class Mechanism:
    """A robot as the algorithms see it. Its values are floats, or the symbols of a trace.

    Attributes:
        tree: The bodies and their joints.
        gravity: In m/s², in the world frame.
        base: The root's pose in the world.
        inertias: By body index, the root first, each in its body's frame.
        positions_at_zero: By body index, its joint's position in rad or m while q is zero.
        drives: By body index. Only their `TORQUE_FIELDS` that are in use are set.
        memory: The friction's two states for each of `Tree.drives`, or nothing without a history.
    """

    tree: Tree
    gravity: Vector
    base: Transform
    inertias: list[RigidInertia]
    positions_at_zero: dict[int, Scalar]
    drives: dict[int, Drive]
    memory: Scalars = ()

    @classmethod
    def unpack(cls, tree: Tree, parameters: Scalars) -> Mechanism:
        """Build a mechanism from a model's tree and what `pack` gives, or symbols for that."""
        remaining = iter(parameters)
        gravity = Vector(*islice(remaining, 3))
        base = Transform.from_rows([*islice(remaining, 12)])
        rows = ([*islice(remaining, 10)] for _ in range(len(tree.bodies) + 1))
        inertias = list(map(RigidInertia.from_parameters, rows))
        indices = [body.index for body in tree.bodies]
        positions = {index: next(remaining) for index in indices}
        names = in_use(TORQUE_FIELDS, tree.has_gear_terms)
        drives = {i: Drive(**{name: next(remaining) for name in names}) for i in indices}
        return cls(tree, gravity, base, inertias, positions, drives)

    @property
    def anchor(self) -> Scalar:
        """A scalar that is a symbol if the mechanism is traced, for `kernels.strips.strip`."""
        return self.base.translation.x

    def with_scaled_drives(self, **factors: float) -> Mechanism:
        """Return a copy with `Drive.scaled(**factors)` in place of every drive."""
        drives = {index: drive.scaled(**factors) for index, drive in self.drives.items()}
        return replace(self, drives=drives)

    def root_acceleration(self) -> Vector:
        """Return the upward acceleration that acts like gravity, in m/s² in the root's frame."""
        return self.base.rotation.apply_transposed(self.gravity) * -1.0


def pack(model: Model) -> list[float]:
    """Return a model's run-time values as one flat list, in the order of `Mechanism`'s fields."""
    bodies = model.tree.bodies
    values = [*model.gravity, *model.base[:3].ravel(), *model.body_inertias().ravel()]
    values += [model.position_at_zero(body) for body in bodies]
    names = in_use(TORQUE_FIELDS, model.tree.has_gear_terms)
    values += [getattr(x, name) for x in map(model.joint_of, bodies) for name in names]
    return [float(value) for value in values]


def parameter_count(tree: Tree) -> int:
    """Return the length of what `pack` gives for a model with this tree."""
    return (
        3 + 12 + 10 + (10 + 1 + len(in_use(TORQUE_FIELDS, tree.has_gear_terms))) * len(tree.bodies)
    )
