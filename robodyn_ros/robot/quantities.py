"""Quantities that follow from the kernels' results by a few array operations."""

from typing import Any, NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array, require_finite


class Energy(NamedTuple):
    """A robot's energy in J. Each field is a float, or has shape (N,) for a batch.

    Attributes:
        kinetic: Of the links, payloads and rotors.
        potential: Of gravity and springs.
        total: Their sum.
    """

    kinetic: Any
    potential: Any
    total: Any


def link_acceleration(jacobian: Array, rate: Array, v: Array, a: Array, is_local: bool) -> Array:
    """Compute a link's classical acceleration, J a + dJ/dt v.

    Args:
        jacobian: J, shape (N, 6, nv).
        rate: dJ/dt, shape (N, 6, nv).
        v: Joint velocities, shape (N, nv), in rad/s or m/s.
        a: Joint accelerations, shape (N, nv), in rad/s² or m/s².
        is_local: Whether J is in the link's axes. They turn with it, which adds ω × velocity.

    Returns:
        Shape (N, 6), in the axes of J: linear in m/s², then angular in rad/s².

    Raises:
        ArgumentError: The result overflows.
    """
    acceleration = (jacobian @ a[..., None] + rate @ v[..., None])[..., 0]
    if is_local:
        velocity = (jacobian @ v[..., None])[..., 0]
        acceleration[:, :3] += np.cross(velocity[:, 3:], velocity[:, :3])
    require_finite('the acceleration', acceleration)
    return acceleration
