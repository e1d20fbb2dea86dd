"""Spatial algebra: motions, forces, and the transforms that carry them between frames."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.vectors import Matrix, Vector

_Self = TypeVar('_Self', bound='_SixVector')


@dataclass(slots=True)
class _SixVector:
    linear: Vector = field(default_factory=Vector)
    angular: Vector = field(default_factory=Vector)

    def __iter__(self) -> Iterator[Scalar]:
        return iter((*self.linear, *self.angular))

    def __add__(self: _Self, other: _Self) -> _Self:
        return type(self)(self.linear + other.linear, self.angular + other.angular)

    def __mul__(self: _Self, factor: Scalar) -> _Self:
        return type(self)(self.linear * factor, self.angular * factor)


class Motion(_SixVector):
    """A spatial velocity (a twist) or acceleration, in the axes of one frame.

    Attributes:
        linear: Of the body's point at the frame's origin, in m/s or m/s².
        angular: In rad/s or rad/s².
    """

    def dot(self, force: Force) -> Scalar:
        """Return the power, in W, of a force in the same frame on this velocity."""
        return self.linear.dot(force.linear) + self.angular.dot(force.angular)

    def cross(self, other: Motion) -> Motion:
        """Return the rate of change of a motion that is fixed in a frame with this velocity."""
        return Motion(
            self.angular.cross(other.linear) + self.linear.cross(other.angular),
            self.angular.cross(other.angular),
        )

    def cross_force(self, force: Force) -> Force:
        """Return the rate of change of a force that is fixed in a frame with this velocity."""
        return Force(
            self.angular.cross(force.linear),
            self.angular.cross(force.angular) + self.linear.cross(force.linear),
        )


class Force(_SixVector):
    """A spatial force (a wrench) or momentum, in the axes of one frame.

    Attributes:
        linear: In N, or N·s.
        angular: The moment about the frame's origin, in N·m, or N·m·s.
    """


@dataclass(slots=True)
class Transform:
    """The pose of a child frame in its parent. `a_from_b @ b_from_c` chains two poses.

    Attributes:
        rotation: R, whose columns are the child's axes in the parent's.
        translation: p, the child's origin in the parent's frame, in m.
    """

    rotation: Matrix = field(default_factory=lambda: Matrix.diagonal(1.0))
    translation: Vector = field(default_factory=Vector)

    @classmethod
    def from_rows(cls, entries: Scalars) -> Transform:
        """Build it from the top three rows of a 4x4 pose: 12 entries, row after row."""
        rows = (Vector(*entries[start : start + 3]) for start in (0, 4, 8))
        return cls(Matrix(*rows), Vector(*entries[3:12:4]))

    def rows(self) -> list[Scalar]:
        """Return the 12 entries that `from_rows` takes."""
        pairs = zip(self.rotation, self.translation, strict=True)
        return [entry for row, shift in pairs for entry in (*row, shift)]

    def __matmul__(self, other: Transform) -> Transform:
        return Transform(
            self.rotation @ other.rotation,
            self.translation + self.rotation.apply(other.translation),
        )

    def motion_to_child(self, motion: Motion) -> Motion:
        """Express a motion (v, ω) of the parent's frame in the child's: (Rᵀ (v + ω × p), Rᵀ ω)."""
        at_child = motion.linear + motion.angular.cross(self.translation)
        turn = self.rotation.apply_transposed
        return Motion(turn(at_child), turn(motion.angular))

    def motion_to_parent(self, motion: Motion) -> Motion:
        """Express a motion (v, ω) of the child's frame in the parent's: (R v + p × R ω, R ω)."""
        angular = self.rotation.apply(motion.angular)
        return Motion(self.rotation.apply(motion.linear) + self.translation.cross(angular), angular)

    def force_to_child(self, force: Force) -> Force:
        """Express a force (f, n) of the parent's frame in the child's: (Rᵀ f, Rᵀ (n - p × f))."""
        at_child = force.angular - self.translation.cross(force.linear)
        turn = self.rotation.apply_transposed
        return Force(turn(force.linear), turn(at_child))

    def force_to_parent(self, force: Force) -> Force:
        """Express a force (f, n) of the child's frame in the parent's: (R f, R n + p × R f)."""
        linear = self.rotation.apply(force.linear)
        return Force(linear, self.rotation.apply(force.angular) + self.translation.cross(linear))
