"""The mass properties of a rigid body."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, finite_array, finite_number
from robodyn_ros.errors import ArgumentError
from robodyn_ros.model.poses import checked_pose, unit_vector

TENSOR_ENTRIES = ('ixx', 'ixy', 'ixz', 'iyy', 'iyz', 'izz')
_UPPER = np.triu_indices(3)
# Files round their numbers, so a thin rod or plate may miss the triangle inequality by this much.
_ROUNDING = 1e-5


def tensor_from_entries(entries: Sequence[float] | Array) -> Array:
    """Build a symmetric 3x3 tensor from its six `TENSOR_ENTRIES`."""
    xx, xy, xz, yy, yz, zz = entries
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]], dtype=float)


def entries_of_tensor(tensor: Array) -> Array:
    """Return the six `TENSOR_ENTRIES` of a 3x3 tensor: its upper triangle."""
    return tensor[_UPPER]


def _parallel_axis(mass: float, offset: Array) -> Array:
    shift: Array = mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    return shift


def not_negative(name: str, value: float) -> float:
    """Check a caller's number, and return it as a float.

    Raises:
        ArgumentError: It is negative, or no finite number. The message calls it `name`.
    """
    if (number := finite_number(name, value)) < 0.0:
        raise ArgumentError(f'{name} is {number:g}: it must not be negative')
    return number


@dataclass(frozen=True, eq=False, init=False)
class Inertia:
    """The mass properties of a rigid body, all in one frame: usually that of its link.

    `a + b` joins two bodies rigidly. Values that no real body has are accepted: see `defect`.

    Attributes:
        mass: In kg.
        com: The centre of mass in m, shape (3,).
        tensor: The rotational inertia about the centre of mass in kg·m², shape (3, 3). Zero, for a
            point mass, if none is given.

    Raises:
        ArgumentError: A value has the wrong shape, or is not finite.
    """

    mass: float
    com: Array
    tensor: Array

    def __init__(
        self, mass: float = 0.0, com: ArrayLike = (0, 0, 0), tensor: ArrayLike | None = None
    ) -> None:
        tensor = np.zeros((3, 3)) if tensor is None else tensor
        object.__setattr__(self, 'mass', finite_number('mass', mass))
        object.__setattr__(self, 'com', finite_array('com', com, (3,)))
        object.__setattr__(self, 'tensor', finite_array('the inertia tensor', tensor, (3, 3)))

    @classmethod
    def box(cls, mass: float, size: ArrayLike, com: ArrayLike = (0, 0, 0)) -> Inertia:
        """Build a solid box whose edges lie along the frame's axes.

        Args:
            mass: In kg.
            size: The full edge lengths along x, y and z in m, shape (3,).
            com: The centre of mass in m, shape (3,), in the link's frame.

        Raises:
            ArgumentError: The mass or a length is negative, or a value is not finite.
        """
        squares = np.square([not_negative('size', x) for x in finite_array('size', size, (3,))])
        moments = np.roll(squares, 1) + np.roll(squares, 2)
        return cls(mass, com, not_negative('mass', mass) / 12.0 * np.diag(moments))

    @classmethod
    def cylinder(
        cls,
        mass: float,
        radius: float,
        length: float,
        axis: ArrayLike = (0, 0, 1),
        com: ArrayLike = (0, 0, 0),
    ) -> Inertia:
        """Build a solid cylinder.

        Args:
            mass: In kg.
            radius: In m.
            length: The full length in m.
            axis: The direction of its axis, shape (3,), of any length but zero.
            com: The centre of mass in m, shape (3,), in the link's frame.

        Raises:
            ArgumentError: The mass or a length is negative, the axis is zero, or a value is not
                finite.
        """
        about = not_negative('radius', radius) ** 2 / 2.0
        across = about / 2.0 + not_negative('length', length) ** 2 / 12.0
        axis = unit_vector('axis', axis)
        shape = across * np.eye(3) + (about - across) * np.outer(axis, axis)
        return cls(mass, com, not_negative('mass', mass) * shape)

    @classmethod
    def rod(
        cls, mass: float, length: float, axis: ArrayLike = (0, 0, 1), com: ArrayLike = (0, 0, 0)
    ) -> Inertia:
        """Build a thin rod with its middle at `com`: a `cylinder` of radius zero.

        Args:
            mass: In kg.
            length: The full length in m.
            axis: The direction of its axis, shape (3,), of any length but zero.
            com: The centre of mass in m, shape (3,), in the link's frame.

        Raises:
            ArgumentError: As for `cylinder`.
        """
        return cls.cylinder(mass, 0.0, length, axis, com)

    @classmethod
    def sphere(cls, mass: float, radius: float, com: ArrayLike = (0, 0, 0)) -> Inertia:
        """Build a solid sphere.

        Args:
            mass: In kg.
            radius: In m.
            com: The centre of mass in m, shape (3,), in the link's frame.

        Raises:
            ArgumentError: The mass or the radius is negative, or a value is not finite.
        """
        moment = 0.4 * not_negative('mass', mass) * not_negative('radius', radius) ** 2
        return cls(mass, com, moment * np.eye(3))

    @classmethod
    def from_parameters(cls, parameters: Array) -> Inertia:
        """Build it from the ten values that `parameters` gives."""
        mass = float(parameters[0])
        com = parameters[1:4] / mass if mass else np.zeros(3)
        return cls(mass, com, tensor_from_entries(parameters[4:]) - _parallel_axis(mass, com))

    def parameters(self) -> Array:
        """Return the ten values in which the dynamics is linear.

        Returns:
            Shape (10,): the mass (kg), mass times centre (kg·m), and the `TENSOR_ENTRIES` about the
            frame's origin (kg·m²).
        """
        about_origin = self.tensor + _parallel_axis(self.mass, self.com)
        return np.concatenate([[self.mass], self.mass * self.com, entries_of_tensor(about_origin)])

    def __add__(self, other: Inertia) -> Inertia:
        """Both bodies, joined rigidly."""
        if not isinstance(other, Inertia):
            return NotImplemented
        mass = self.mass + other.mass
        com = (self.mass * self.com + other.mass * other.com) / mass if mass else np.zeros(3)
        return Inertia(mass, com, self.tensor_about(com) + other.tensor_about(com))

    def __radd__(self, zero: int) -> Inertia:
        """Lets `sum` start from 0."""
        return self if zero == 0 else NotImplemented

    def tensor_about(self, point: ArrayLike) -> Array:
        """Compute the tensor about another point, by the parallel-axis theorem.

            tensor + mass · (|d|² I - d dᵀ),  with d = com - point

        Args:
            point: In m, shape (3,), in this inertia's frame.

        Returns:
            In kg·m², shape (3, 3), in the same axes.

        Raises:
            ArgumentError: The point is not three finite numbers.
        """
        offset = self.com - finite_array('point', point, (3,))
        return self.tensor + _parallel_axis(self.mass, offset)

    def principal_axes(self) -> tuple[Array, Array]:
        """Diagonalize the tensor about the centre of mass.

        Returns:
            The principal moments in kg·m², shape (3,), in rising order; and a 3x3 rotation whose
            columns are their axes.
        """
        moments, axes = np.linalg.eigh(self.tensor)
        axes[:, 2] *= np.sign(np.linalg.det(axes))
        return moments, axes

    def transformed(self, pose: ArrayLike) -> Inertia:
        """Express the same body in another frame.

        Args:
            pose: The 4x4 pose of this inertia's frame in the other one, with its translation in m.

        Raises:
            ArgumentError: The pose is not rigid.
        """
        return self.moved(checked_pose('pose', pose))

    def moved(self, pose: Array) -> Inertia:
        """Do as `transformed` does, without the check, for a pose that is known to be rigid."""
        rotation = pose[:3, :3]
        com = rotation @ self.com + pose[:3, 3]
        return Inertia(self.mass, com, rotation @ self.tensor @ rotation.T)

    @property
    def is_valid(self) -> bool:
        """Whether a real body can have these values. If not, `defect` says why."""
        return self.defect() is None

    def defect(self) -> str | None:
        """Return why no real body has these values, or None. A point mass counts as real."""
        if self.mass < 0.0:
            return f'its mass is negative ({self.mass:g} kg)'
        if self.mass == 0.0:
            return 'it has a tensor but no mass' if self.tensor.any() else None
        if np.abs(self.tensor - self.tensor.T).max() > 1e-9 * np.abs(self.tensor).max():
            return 'its tensor is not symmetric'
        least, middle, most = np.linalg.eigvalsh(self.tensor)
        moments = f'{least:.4g}, {middle:.4g}, {most:.4g}'
        if least < -_ROUNDING * abs(most):
            return f'a principal moment is negative ({moments})'
        if least + middle < most * (1.0 - _ROUNDING):
            return f'its principal moments ({moments}) break the triangle inequality'
        return None
