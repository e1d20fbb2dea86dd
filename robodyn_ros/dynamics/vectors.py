"""Three-dimensional vectors and matrices over any scalar."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from robodyn_ros.dynamics.scalars import Scalar


@dataclass(slots=True)
class Vector:
    """A 3-vector. `+` and `-` take another one, and `*` takes a scalar."""

    x: Scalar = 0.0
    y: Scalar = 0.0
    z: Scalar = 0.0

    def __iter__(self) -> Iterator[Scalar]:
        return iter((self.x, self.y, self.z))

    def __add__(self, other: Vector) -> Vector:
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vector) -> Vector:
        return Vector(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: Scalar) -> Vector:
        return Vector(self.x * factor, self.y * factor, self.z * factor)

    def dot(self, other: Vector) -> Scalar:
        """Return the scalar product with a vector in the same frame."""
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: Vector) -> Vector:
        """Return self × other, for a vector in the same frame."""
        return Vector(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def outer(self, other: Vector) -> Matrix:
        """Return the matrix self · otherᵀ."""
        return Matrix(other * self.x, other * self.y, other * self.z)

    def skew(self) -> Matrix:
        """Return the skew-symmetric matrix S for which S u = self × u."""
        x, y, z = self
        return Matrix(Vector(0.0, -z, y), Vector(z, 0.0, -x), Vector(-y, x, 0.0))


@dataclass(slots=True)
class Matrix:
    """A 3x3 matrix whose rows are `x`, `y` and `z`. `@` takes a matrix, and `*` a scalar."""

    x: Vector
    y: Vector
    z: Vector

    @classmethod
    def diagonal(cls, value: Scalar) -> Matrix:
        """Build `value` times the identity."""
        return cls(Vector(x=value), Vector(y=value), Vector(z=value))

    @classmethod
    def symmetric(
        cls, xx: Scalar, xy: Scalar, xz: Scalar, yy: Scalar, yz: Scalar, zz: Scalar
    ) -> Matrix:
        """Build a symmetric matrix from its upper triangle, in the order of a URDF's <inertia>."""
        return cls(Vector(xx, xy, xz), Vector(xy, yy, yz), Vector(xz, yz, zz))

    def __iter__(self) -> Iterator[Vector]:
        return iter((self.x, self.y, self.z))

    def __add__(self, other: Matrix) -> Matrix:
        return Matrix(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Matrix) -> Matrix:
        return Matrix(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: Scalar) -> Matrix:
        return Matrix(self.x * factor, self.y * factor, self.z * factor)

    def __matmul__(self, other: Matrix) -> Matrix:
        return Matrix(*(other.apply_transposed(row) for row in self))

    def apply(self, vector: Vector) -> Vector:
        """Return A u. With a frame's rotation, this takes u from its own axes to its parent's."""
        return Vector(self.x.dot(vector), self.y.dot(vector), self.z.dot(vector))

    def apply_transposed(self, vector: Vector) -> Vector:
        """Return Aᵀ u. With a frame's rotation, this takes u from its parent's axes to its own."""
        return self.x * vector.x + self.y * vector.y + self.z * vector.z

    def transposed(self) -> Matrix:
        """Return Aᵀ, which for a rotation is its inverse."""
        return Matrix(*(Vector(*column) for column in zip(*self, strict=True)))

    def rotated(self, rotation: Matrix) -> Matrix:
        """Return R A Rᵀ: this tensor in the parent's axes, if R is its frame's rotation there."""
        return rotation @ self @ rotation.transposed()

    def mirrored(self) -> Matrix:
        """Return the upper triangle, mirrored, so that a kernel never computes the lower one."""
        return Matrix.symmetric(self.x.x, self.x.y, self.x.z, self.y.y, self.y.z, self.z.z)

    def trace(self) -> Scalar:
        """Return the sum of the diagonal."""
        return self.x.x + self.y.y + self.z.z
