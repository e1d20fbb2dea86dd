"""The Coriolis matrix in Christoffel form."""

from collections.abc import Callable

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.model.tree import Tree


def coriolis_matrix(coriolis_torque: Callable[[Array, Array], Array], q: Array, v: Array) -> Array:
    """C(q, v) for rows of q and v, from the torque c(q, v) = C v alone.

    c is a quadratic form in v whose symmetric coefficients are the Christoffel symbols, so
    column j is exactly (c(v + s eⱼ) - c(v - s eⱼ)) / 4s for any s. An s as large as v loses
    the fewest digits.
    """
    rows, size = v.shape
    scale = np.abs(v).max(axis=1, initial=0.0)[:, None, None]
    scale[scale == 0.0] = 1.0
    positions = np.repeat(q, size, axis=0)
    ahead, behind = (
        coriolis_torque(positions, (v[:, None] + step).reshape(rows * size, size))
        for step in (scale * np.eye(size), -scale * np.eye(size))
    )
    columns = (ahead - behind).reshape(rows, size, size) / (4.0 * scale)
    return np.ascontiguousarray(columns.transpose(0, 2, 1))


def velocity_brackets(tree: Tree, v: Array) -> Array:
    """For rows of v, the matrices of v × (·) on the speeds of ball and floating joints.

    Those speeds are not the rates of any coordinates, so their Christoffel symbols have a skew
    part that the torque does not show. It adds M times half of this to C.
    """
    brackets = np.zeros((len(v), tree.nv, tree.nv))
    for body in tree.quaternion_bodies:
        end = body.ratios[-1][0] + 1
        angular, linear = slice(end - 3, end), slice(end - 6, end - 3)
        brackets[:, angular, angular] = np.cross(np.eye(3), v[:, None, angular])
        if body.kind == 'floating':
            brackets[:, linear, linear] = brackets[:, angular, angular]
            brackets[:, linear, angular] = np.cross(np.eye(3), v[:, None, linear])
    return brackets
