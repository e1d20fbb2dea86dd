"""How each type of joint moves. A tree turns the axis of a one-axis joint onto z."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from robodyn_ros.dynamics.scalars import Scalar, Scalars, cos, reciprocal, sin
from robodyn_ros.dynamics.spatial import Motion, Transform
from robodyn_ros.dynamics.vectors import Matrix, Vector
from robodyn_ros.model.joints import JointKind

_AXES = (Vector(x=1.0), Vector(y=1.0), Vector(z=1.0))
# The squared length below which a quaternion names no rotation.
SHORTEST_QUATERNION = 1e-12


class JointType(ABC):
    """How one type of joint moves its child. The defaults suit a joint with one axis.

    Attributes:
        subspace: The columns of S: the child's motion for a unit of each of the joint's speeds, in
            the child's frame.
        neutral: The position at which the joint does not displace its child.
    """

    subspace: Sequence[Motion]
    neutral: Scalars = (0.0,)

    @abstractmethod
    def transform(self, position: Scalars) -> Transform:
        """Return the child's pose at `position` (rad or m), seen from its pose at `neutral`."""

    def position_rate(self, position: Scalars, speed: Scalars) -> Scalars:
        """Return the time derivative of the joint's entries of q, given its entries of v."""
        return speed

    def spring(self, stretch: Scalars) -> tuple[Scalar, Scalars]:
        """Return the energy in a spring of unit stiffness, and the torques that hold it there.

        Args:
            stretch: The joint's position less the spring's rest position, in rad or m.
        """
        return 0.5 * stretch[0] * stretch[0], stretch


class Revolute(JointType):
    """A joint that turns about z. Its position is an angle in rad."""

    subspace = (Motion(angular=Vector(z=1.0)),)

    def transform(self, position: Scalars) -> Transform:
        """Return the rotation about z by `position[0]`."""
        s = sin(position[0])
        c = cos(position[0])
        return Transform(rotation=Matrix(Vector(c, -s, 0.0), Vector(s, c, 0.0), Vector(z=1.0)))


class Prismatic(JointType):
    """A joint that slides along z. Its position is a distance in m."""

    subspace = (Motion(linear=Vector(z=1.0)),)

    def transform(self, position: Scalars) -> Transform:
        """Return the translation along z by `position[0]`."""
        return Transform(translation=Vector(z=position[0]))


class Ball(JointType):
    """A joint that turns freely.

    Its position is an xyzw quaternion (u, w) of any length. Its speeds are the angular velocity ω
    in the child's frame, in rad/s.
    """

    subspace = tuple(Motion(angular=axis) for axis in _AXES)
    neutral = (0.0, 0.0, 0.0, 1.0)

    def transform(self, position: Scalars) -> Transform:
        """Return the quaternion's rotation, which is NaN if its length is zero."""
        vector, w, scale = self._split(position)
        cross = vector.skew()
        return Transform(rotation=Matrix.diagonal(1.0) + (cross * w + cross @ cross) * scale)

    def position_rate(self, position: Scalars, speed: Scalars) -> Scalars:
        """Return the quaternion's time derivative, (w ω + u × ω, -u · ω) / 2."""
        vector = Vector(*position[:3])
        half_spin = Vector(*speed) * 0.5
        return [*(half_spin * position[3] + vector.cross(half_spin)), -vector.dot(half_spin)]

    def spring(self, stretch: Scalars) -> tuple[Scalar, Scalars]:
        """Return the energy 1 - cos(angle) and its torques. Both are smooth at half a turn."""
        vector, w, scale = self._split(stretch)
        return vector.dot(vector) * scale, list(vector * (w * scale))

    @staticmethod
    def _split(quaternion: Scalars) -> tuple[Vector, Scalar, Scalar]:
        """The vector part, the scalar part, and 2 / |quaternion|²."""
        vector = Vector(*quaternion[:3])
        w = quaternion[3]
        return vector, w, 2.0 * reciprocal(vector.dot(vector) + w * w, SHORTEST_QUATERNION)


class Floating(JointType):
    """A joint that moves freely.

    Its position is a translation in the parent's frame, in m, and then a `Ball`'s quaternion. Its
    speeds are the linear (m/s) and the angular (rad/s) velocity, both in the child's frame.
    """

    _ball = Ball()
    subspace = (*(Motion(linear=axis) for axis in _AXES), *Ball.subspace)
    neutral = (0.0, 0.0, 0.0, *Ball.neutral)

    def transform(self, position: Scalars) -> Transform:
        """Return the pose with this translation and quaternion."""
        return Transform(self._ball.transform(position[3:]).rotation, Vector(*position[:3]))

    def position_rate(self, position: Scalars, speed: Scalars) -> Scalars:
        """Return the linear velocity in the parent's axes, then the quaternion's derivative."""
        linear = self.transform(position).rotation.apply(Vector(*speed[:3]))
        return [*linear, *self._ball.position_rate(position[3:], speed[3:])]

    def spring(self, stretch: Scalars) -> tuple[Scalar, Scalars]:
        """Return the energy and the torques of a `Ball`'s spring with a linear one beside it."""
        pose = self.transform(stretch)
        energy, torques = self._ball.spring(stretch[3:])
        shift = pose.rotation.apply_transposed(pose.translation)
        return energy + 0.5 * shift.dot(shift), [*shift, *torques]


JOINT_TYPES: dict[JointKind, JointType] = {
    'revolute': Revolute(),
    'continuous': Revolute(),
    'prismatic': Prismatic(),
    'ball': Ball(),
    'floating': Floating(),
}
