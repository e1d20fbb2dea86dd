"""The Coriolis matrix in Christoffel form."""

from collections.abc import Callable

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.model.tree import Tree


def coriolis_matrix(coriolis_torque: Callable[[Array, Array], Array], q: Array, v: Array) -> Array:
    """Compute C(q, v) from the Coriolis torque c(q, v) = C v alone.

    c is a quadratic form in v whose symmetric coefficients are the Christoffel symbols, so column j
    is exactly (c(v + s eⱼ) - c(v - s eⱼ)) / 4s for any s. An s as large as v loses the fewest
    digits.

    Args:
        coriolis_torque: Gives c in N·m or N, shape (M, nv), for M rows of q and of v.
        q: Positions in rad or m, shape (N, nq).
        v: Velocities in rad/s or m/s, shape (N, nv).

    Returns:
        Shape (N, nv, nv), in N·m·s/rad between turning joints.
    """
    rows, size = v.shape
    scale = np.abs(v).max(axis=1, initial=0.0)[:, None, None]
    scale[scale == 0.0] = 1.0
    positions = np.repeat(q, size, axis=0)
    steps = scale * np.eye(size)
    ahead = coriolis_torque(positions, (v[:, None] + steps).reshape(rows * size, size))
    behind = coriolis_torque(positions, (v[:, None] - steps).reshape(rows * size, size))
    columns = (ahead - behind).reshape(rows, size, size) / (4.0 * scale)
    return np.ascontiguousarray(columns.transpose(0, 2, 1))


def velocity_brackets(tree: Tree, v: Array) -> Array:
    """Compute the matrices of v × (·) on the speeds of ball and floating joints.

    Those speeds are not the rates of any coordinates, so their Christoffel symbols have a skew part
    that the torque does not show. It adds M times half of this to C.

    Args:
        tree: The robot's bodies and joints.
        v: Velocities in rad/s or m/s, shape (N, nv).

    Returns:
        Shape (N, nv, nv), zero for all other joints.
    """
    brackets = np.zeros((len(v), tree.nv, tree.nv))
    for body in tree.quaternion_bodies:
        end = body.ratios[-1][0] + 1
        linear = slice(end - 6, end - 3)
        angular = slice(end - 3, end)
        brackets[:, angular, angular] = np.cross(np.eye(3), v[:, None, angular])
        if body.kind == 'floating':
            brackets[:, linear, linear] = brackets[:, angular, angular]
            brackets[:, linear, angular] = np.cross(np.eye(3), v[:, None, linear])
    return brackets
