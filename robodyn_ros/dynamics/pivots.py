"""Tell a mass matrix that is singular from one that is merely light."""

import math

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.kinematics import joint_columns
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar

_ROUNDING = 1e-14


def pivot_floors(mechanism: Mechanism) -> list[Scalar]:
    """Estimate, for each entry of v, the inertia below which a pivot is only rounding error.

    That error grows with the mass beyond the joint, and with its spread about the joint.

    Returns:
        In kg·m² or kg, length nv.
    """
    masses = [inertia.mass for inertia in mechanism.inertias]
    spreads = [inertia.tensor.trace() for inertia in mechanism.inertias]
    floors = [0.0] * mechanism.tree.nv
    for body in reversed(mechanism.tree.bodies):
        mass = masses[body.index]
        spread = spreads[body.index]
        for coordinate, motion in joint_columns(body):
            sliding = motion.linear.dot(motion.linear)
            turning = motion.angular.dot(motion.angular)
            floors[coordinate] += (mass * sliding + spread * turning) * _ROUNDING
        masses[body.parent] += mass
        spreads[body.parent] += spread + mass * math.hypot(*body.placement[3::4]) ** 2
    return floors


def massless_coordinates(matrix: Array, floors: Array) -> list[int]:
    """Find the coordinates that take part in a motion for which a mass matrix has no inertia.

    Args:
        matrix: A mass matrix, shape (n, n).
        floors: The `pivot_floors` of its coordinates, shape (n,).

    Returns:
        Indices of the matrix's rows. There are none if it is regular.
    """
    margin = 100.0 * np.abs(floors)
    if alone := np.flatnonzero(np.abs(np.diag(matrix)) <= margin).tolist():
        return list(alone)
    scale = 1.0 / np.sqrt(np.maximum(margin, np.abs(np.diag(matrix)) * _ROUNDING))
    inertias, motions = np.linalg.eigh(matrix * np.outer(scale, scale))
    shares = np.abs(motions[:, np.abs(inertias) <= 1.0]).sum(axis=1)
    return [int(coordinate) for coordinate in np.flatnonzero(shares > 1e-3)]
