"""Spatial algebra: motions, forces, and the transforms that carry them between frames."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from robodyn_ros.dynamics.scalars import Scalar
from robodyn_ros.dynamics.vectors import Matrix, Vector


@dataclass(slots=True)
class Motion:
    """A velocity or an acceleration: of the point at the frame's origin, and about it."""

    linear: Vector = field(default_factory=Vector)
    angular: Vector = field(default_factory=Vector)

    def __add__(self, other: Motion) -> Motion:
        return Motion(self.linear + other.linear, self.angular + other.angular)

    def __mul__(self, factor: Scalar) -> Motion:
        return Motion(self.linear * factor, self.angular * factor)

    def dot(self, force: Force) -> Scalar:
        """The power of a force on this motion."""
        return self.linear.dot(force.linear) + self.angular.dot(force.angular)

    def cross(self, other: Motion) -> Motion:
        """The rate of change of a motion that is fixed in a frame with this velocity."""
        return Motion(
            self.angular.cross(other.linear) + self.linear.cross(other.angular),
            self.angular.cross(other.angular),
        )


@dataclass(slots=True)
class Force:
    """A force with its moment about the frame's origin, or a momentum."""

    linear: Vector = field(default_factory=Vector)
    angular: Vector = field(default_factory=Vector)

    def __iter__(self) -> Iterator[Scalar]:
        return iter((*self.linear, *self.angular))

    def __add__(self, other: Force) -> Force:
        return Force(self.linear + other.linear, self.angular + other.angular)

    def __mul__(self, factor: Scalar) -> Force:
        return Force(self.linear * factor, self.angular * factor)


@dataclass(slots=True)
class Transform:
    """The pose of a child frame in its parent."""

    rotation: Matrix = field(default_factory=lambda: Matrix.diagonal(1.0))
    translation: Vector = field(default_factory=Vector)

    @classmethod
    def from_rows(cls, entries: Sequence[Scalar]) -> Transform:
        """From the top three rows of a 4x4 pose."""
        rows = (Vector(*entries[start : start + 3]) for start in (0, 4, 8))
        return cls(Matrix(*rows), Vector(*entries[3:12:4]))

    def rows(self) -> list[Scalar]:
        """The inverse of `from_rows`."""
        pairs = zip(self.rotation, self.translation, strict=True)
        return [entry for row, shift in pairs for entry in (*row, shift)]

    def __matmul__(self, other: Transform) -> Transform:
        return Transform(
            self.rotation @ other.rotation,
            self.translation + self.rotation.apply(other.translation),
        )

    def motion_to_child(self, motion: Motion) -> Motion:
        at_child = motion.linear + motion.angular.cross(self.translation)
        return Motion(
            self.rotation.apply_transposed(at_child), self.rotation.apply_transposed(motion.angular)
        )

    def motion_to_parent(self, motion: Motion) -> Motion:
        angular = self.rotation.apply(motion.angular)
        return Motion(self.rotation.apply(motion.linear) + self.translation.cross(angular), angular)

    def force_to_child(self, force: Force) -> Force:
        at_child = force.angular - self.translation.cross(force.linear)
        return Force(
            self.rotation.apply_transposed(force.linear), self.rotation.apply_transposed(at_child)
        )

    def force_to_parent(self, force: Force) -> Force:
        linear = self.rotation.apply(force.linear)
        return Force(linear, self.rotation.apply(force.angular) + self.translation.cross(linear))
