"""Rigid poses as 4x4 matrices."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, finite_array
from robodyn_ros.errors import ArgumentError


def pose(rotation: ArrayLike, translation: ArrayLike = (0.0, 0.0, 0.0)) -> Array:
    """Build a 4x4 pose from a 3x3 rotation, and a translation of shape (3,) in m."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation
    matrix[:3, 3] = translation
    return matrix


def rotation_from_rpy(roll: float, pitch: float, yaw: float) -> Array:
    """Return the 3x3 rotation Rz(yaw) Ry(pitch) Rx(roll), for angles in rad as in a URDF."""
    sr, sp, sy = map(math.sin, (roll, pitch, yaw))
    cr, cp, cy = map(math.cos, (roll, pitch, yaw))
    return np.array([
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ])  # fmt: skip


def rotation_from_quaternion(xyzw: Sequence[float]) -> Array:
    """Return the 3x3 rotation of a quaternion (x, y, z, w) of any length but zero."""
    x, y, z, w = np.array(xyzw) / math.hypot(*xyzw)
    cross = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    rotation: Array = np.eye(3) + 2.0 * w * cross + 2.0 * cross @ cross
    return rotation


def rotation_onto(axis: ArrayLike) -> Array:
    """Return a 3x3 rotation whose z column is the unit vector `axis`.

    For a coordinate axis it is a signed permutation, which costs a kernel no arithmetic.
    """
    z = np.asarray(axis, dtype=float)
    x = np.eye(3)[np.argmin(np.abs(z))]
    x = x - z * (x @ z)
    x /= np.linalg.norm(x)
    return np.column_stack([x, np.cross(z, x), z])


def inverse(matrix: Array) -> Array:
    """Invert a rigid 4x4 pose (R, p), which gives (Rᵀ, -Rᵀ p)."""
    return pose(matrix[:3, :3].T, -matrix[:3, 3] @ matrix[:3, :3])


def unit_vector(name: str, value: ArrayLike) -> Array:
    """Check a caller's direction of shape (3,), and return it with length one.

    Raises:
        ArgumentError: It is zero, or not three finite numbers. The message calls it `name`.
    """
    vector = finite_array(name, value, (3,))
    if not vector.any():
        raise ArgumentError(f'{name} is zero, which is no direction')
    return vector / math.hypot(*vector)


def checked_pose(name: str, value: ArrayLike) -> Array:
    """Check a caller's 4x4 pose, and return a copy as an array.

    Raises:
        ArgumentError: It is not a finite, rigid pose. The message calls it `name`.
    """
    matrix = finite_array(name, value, (4, 4))
    rotation = matrix[:3, :3]
    is_orthogonal = np.abs(rotation.T @ rotation - np.eye(3)).max() <= 1e-6
    is_affine = np.abs(matrix[3] - (0.0, 0.0, 0.0, 1.0)).max() <= 1e-12
    if not (is_orthogonal and is_affine and np.linalg.det(rotation) > 0.0):
        needs = 'a rotation in its upper left 3x3 block and 0 0 0 1 in its last row'
        raise ArgumentError(f'{name} is not a rigid pose: it needs {needs}')
    return matrix
