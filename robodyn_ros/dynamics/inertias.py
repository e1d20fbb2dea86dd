"""Spatial inertias, which map a motion to a force."""

from __future__ import annotations

from dataclasses import dataclass

from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Motion, Transform
from robodyn_ros.dynamics.vectors import Matrix, Vector


@dataclass(slots=True)
class RigidInertia:
    """The spatial inertia of a rigid body in one frame. `inertia @ velocity` is its momentum.

    Attributes:
        mass: In kg.
        moment: The first moment, mass times centre of mass, in kg·m.
        tensor: The rotational inertia about the frame's origin, in kg·m².
    """

    mass: Scalar
    moment: Vector
    tensor: Matrix

    @classmethod
    def from_parameters(cls, parameters: Scalars) -> RigidInertia:
        """Build it from the ten values of `model.inertia.Inertia.parameters`."""
        return cls(parameters[0], Vector(*parameters[1:4]), Matrix.symmetric(*parameters[4:]))

    def parameters(self) -> list[Scalar]:
        """Return the ten values that `from_parameters` takes."""
        tensor = self.tensor
        return [self.mass, *self.moment, *tensor.x, tensor.y.y, tensor.y.z, tensor.z.z]

    def second_moment(self) -> Matrix:
        """Return the sum of m r rᵀ over the body's points, in kg·m²."""
        return Matrix.diagonal(0.5 * self.tensor.trace()) - self.tensor

    def __add__(self, other: RigidInertia) -> RigidInertia:
        return RigidInertia(
            self.mass + other.mass, self.moment + other.moment, self.tensor + other.tensor
        )

    def __matmul__(self, motion: Motion) -> Force:
        return Force(
            motion.linear * self.mass + motion.angular.cross(self.moment),
            self.tensor.apply(motion.angular) + self.moment.cross(motion.linear),
        )

    def to_parent(self, transform: Transform) -> RigidInertia:
        """Express it in the frame in which its own has the pose `transform`."""
        turned = transform.rotation.apply(self.moment)
        moment = turned + transform.translation * self.mass
        shift = transform.translation.skew()
        tensor = self.tensor.rotated(transform.rotation)
        tensor = tensor - shift @ moment.skew() - turned.skew() @ shift
        return RigidInertia(self.mass, moment, tensor.mirrored())

    def articulated(self) -> ArticulatedInertia:
        """Return the same inertia as a 6x6 matrix, to which jointed bodies can be added."""
        coupling = self.moment.skew().transposed()
        return ArticulatedInertia(Matrix.diagonal(self.mass), coupling, self.tensor)


@dataclass(slots=True)
class ArticulatedInertia:
    """The apparent inertia of a body with jointed bodies beyond it, in that body's frame.

        force = [[linear, coupling], [couplingᵀ, angular]] · acceleration

    Attributes:
        linear: In kg.
        coupling: In kg·m.
        angular: In kg·m².
    """

    linear: Matrix
    coupling: Matrix
    angular: Matrix

    def __add__(self, other: ArticulatedInertia) -> ArticulatedInertia:
        return ArticulatedInertia(
            self.linear + other.linear, self.coupling + other.coupling, self.angular + other.angular
        )

    def __matmul__(self, motion: Motion) -> Force:
        return Force(
            self.linear.apply(motion.linear) + self.coupling.apply(motion.angular),
            self.coupling.apply_transposed(motion.linear) + self.angular.apply(motion.angular),
        )

    def minus_outer(self, left: Force, right: Force) -> ArticulatedInertia:
        """Return it less left · rightᵀ. The forces must be parallel, which keeps it symmetric."""
        return ArticulatedInertia(
            (self.linear - left.linear.outer(right.linear)).mirrored(),
            self.coupling - left.linear.outer(right.angular),
            (self.angular - left.angular.outer(right.angular)).mirrored(),
        )

    def to_parent(self, transform: Transform) -> ArticulatedInertia:
        """Express it in the frame in which its own has the pose `transform`."""
        shift = transform.translation.skew()
        linear = self.linear.rotated(transform.rotation).mirrored()
        turned = self.coupling.rotated(transform.rotation)
        coupling = turned - linear @ shift
        angular = self.angular.rotated(transform.rotation)
        angular = angular + shift @ coupling - turned.transposed() @ shift
        return ArticulatedInertia(linear, coupling, angular.mirrored())
