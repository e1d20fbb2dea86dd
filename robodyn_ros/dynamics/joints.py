"""How each type of joint moves. A tree turns the axis of a one-axis joint onto z."""

from collections.abc import Sequence
from typing import Protocol

from robodyn_ros.dynamics.scalars import Scalar, Scalars, cos, reciprocal, sin
from robodyn_ros.dynamics.spatial import Motion, Transform
from robodyn_ros.dynamics.vectors import Matrix, Vector
from robodyn_ros.model.joints import JointKind

_AXES = (Vector(x=1.0), Vector(y=1.0), Vector(z=1.0))
# The squared length below which a quaternion names no rotation.
SHORTEST_QUATERNION = 1e-12


class JointType(Protocol):
    subspace: Sequence[Motion]
    """The child's motion for a unit of each of the joint's speeds, in the child's frame."""
    neutral: Scalars

    def transform(self, position: Scalars) -> Transform:
        """The child's pose, from where it is at the neutral position."""

    def position_rate(self, position: Scalars, speed: Scalars) -> Scalars:
        """The time derivative of the position."""

    def spring(self, stretch: Scalars) -> tuple[Scalar, Scalars]:
        """The energy in a spring of unit stiffness, and the torques that hold it there."""


class _OneAxis:
    neutral: Scalars = (0.0,)

    def position_rate(self, position: Scalars, speed: Scalars) -> Scalars:
        return speed

    def spring(self, stretch: Scalars) -> tuple[Scalar, Scalars]:
        return 0.5 * stretch[0] * stretch[0], stretch


class Revolute(_OneAxis):
    subspace: Sequence[Motion] = (Motion(angular=Vector(z=1.0)),)

    def transform(self, position: Scalars) -> Transform:
        s, c = sin(position[0]), cos(position[0])
        return Transform(rotation=Matrix(Vector(c, -s, 0.0), Vector(s, c, 0.0), Vector(z=1.0)))


class Prismatic(_OneAxis):
    subspace: Sequence[Motion] = (Motion(linear=Vector(z=1.0)),)

    def transform(self, position: Scalars) -> Transform:
        return Transform(translation=Vector(z=position[0]))


class Ball:
    """An xyzw quaternion of any length, and the angular velocity in the child's frame."""

    subspace: Sequence[Motion] = tuple(Motion(angular=axis) for axis in _AXES)
    neutral: Scalars = (0.0, 0.0, 0.0, 1.0)

    def transform(self, position: Scalars) -> Transform:
        vector, w, scale = self._split(position)
        cross = vector.skew()
        return Transform(rotation=Matrix.diagonal(1.0) + (cross * w + cross @ cross) * scale)

    def position_rate(self, position: Scalars, speed: Scalars) -> Scalars:
        vector, half_spin = Vector(*position[:3]), Vector(*speed) * 0.5
        return [*(half_spin * position[3] + vector.cross(half_spin)), -vector.dot(half_spin)]

    def spring(self, stretch: Scalars) -> tuple[Scalar, Scalars]:
        """1 - cos(angle), which unlike angle² / 2 is smooth at half a turn."""
        vector, w, scale = self._split(stretch)
        return vector.dot(vector) * scale, list(vector * (w * scale))

    @staticmethod
    def _split(quaternion: Scalars) -> tuple[Vector, Scalar, Scalar]:
        vector, w = Vector(*quaternion[:3]), quaternion[3]
        return vector, w, 2.0 * reciprocal(vector.dot(vector) + w * w, SHORTEST_QUATERNION)


class Floating:
    """A position in the parent's frame, then a ball. Both velocities are in the child's frame."""

    _ball = Ball()
    subspace: Sequence[Motion] = (*(Motion(linear=axis) for axis in _AXES), *Ball.subspace)
    neutral: Scalars = (0.0, 0.0, 0.0, *Ball.neutral)

    def transform(self, position: Scalars) -> Transform:
        return Transform(self._ball.transform(position[3:]).rotation, Vector(*position[:3]))

    def position_rate(self, position: Scalars, speed: Scalars) -> Scalars:
        linear = self.transform(position).rotation.apply(Vector(*speed[:3]))
        return [*linear, *self._ball.position_rate(position[3:], speed[3:])]

    def spring(self, stretch: Scalars) -> tuple[Scalar, Scalars]:
        pose, (energy, torques) = self.transform(stretch), self._ball.spring(stretch[3:])
        shift = pose.rotation.apply_transposed(pose.translation)
        return energy + 0.5 * shift.dot(shift), [*shift, *torques]


JOINT_TYPES: dict[JointKind, JointType] = {
    'revolute': Revolute(),
    'continuous': Revolute(),
    'prismatic': Prismatic(),
    'ball': Ball(),
    'floating': Floating(),
}
