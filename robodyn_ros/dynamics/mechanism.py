"""What every algorithm is given: a tree, and the values that may change without a new kernel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.scalars import Scalar
from robodyn_ros.dynamics.spatial import Transform
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree

Values = Sequence[Scalar]


class JointValues(NamedTuple):
    """As in `model.joints.Joint`, whose fields have the same names."""

    position_at_zero: Scalar
    damping: Scalar
    friction: Scalar
    friction_speed: Scalar
    rotor_inertia: Scalar
    stiffness: Scalar
    rest_position: Scalar


@dataclass(frozen=True)
class Mechanism:
    tree: Tree
    gravity: Vector
    """In the world frame."""
    base: Transform
    inertias: list[RigidInertia]
    """By body index, the root first."""
    joints: dict[int, JointValues]
    """By body index."""

    @classmethod
    def unpack(cls, tree: Tree, parameters: Values) -> Mechanism:
        """The inverse of `pack`, for any scalar."""
        remaining = iter(parameters)

        def take(count: int) -> list[Scalar]:
            return list(islice(remaining, count))

        return cls(
            tree,
            Vector(*take(3)),
            Transform.from_rows(take(12)),
            [RigidInertia.from_parameters(take(10)) for _ in range(len(tree.bodies) + 1)],
            {body.index: JointValues(*take(len(JointValues._fields))) for body in tree.bodies},
        )

    def with_joint_values(self, **values: Scalar) -> Mechanism:
        """Set the same values on every joint."""
        joints = {index: joint._replace(**values) for index, joint in self.joints.items()}
        return replace(self, joints=joints)

    def root_acceleration(self) -> Vector:
        """Gravity acts like an upward acceleration of the root."""
        return self.base.rotation.apply_transposed(self.gravity) * -1.0


def pack(model: Model) -> list[float]:
    """A model's run-time values, as one flat list."""
    values = [*model.gravity, *model.base[:3].ravel(), *model.body_inertias().ravel()]
    for body in model.tree.bodies:
        values.append(model.position_at_zero(body.joint))
        joint = model.joint_of(body)
        values += [getattr(joint, name) for name in JointValues._fields[1:]]
    return [float(value) for value in values]


def parameter_count(tree: Tree) -> int:
    """The length of what `pack` gives."""
    return 3 + 12 + 10 + (10 + len(JointValues._fields)) * len(tree.bodies)
