"""Matrices of deep trees, computed a column at a time.

A kernel for a whole matrix grows with the square of a chain's length, and so does its compile
time. A kernel for one column stays linear, and a batch runs it for each column.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, batch_shape, require_finite, vector_or_rows
from robodyn_ros.kernels.kernel import BoundKernel
from robodyn_ros.model.tree import ROOT, Tree

# The pairs of a joint and one that carries it, up to which a whole kernel compiles in seconds.
_MOST_PAIRS = {'mass_matrix': 1200, 'derivatives': 260}


def is_too_deep(tree: Tree, name: str) -> bool:
    """Tell whether the kernel of this name is a matrix that this tree must compute by columns."""
    depths = {ROOT: 0}
    for body in tree.bodies:
        depths[body.index] = depths[body.parent] + len(body.ratios)
    pairs = sum(depths[body.index] * len(body.ratios) for body in tree.bodies)
    return name in _MOST_PAIRS and pairs > _MOST_PAIRS[name]


def by_columns(kernel: BoundKernel, size: int, checked: bool = True) -> Callable[..., Array]:
    """Make a function that returns whole matrices, from a kernel that returns one column.

    Args:
        kernel: Its last argument is a direction, with `size` entries for each matrix.
        size: The number of rows and of columns in a matrix.
        checked: Whether to raise ArgumentError for arguments and results that are not finite.

    Returns:
        A function of the kernel's other arguments. Its result has the shape (size, size), or
        (matrices, size, size) for several, with a leading N for a batch. The last matrix must be
        a mass matrix, and is made exactly symmetric.
    """
    *inputs, (_, width) = kernel.program.inputs.items()
    directions = np.eye(width)
    evaluate = kernel if checked else kernel.unchecked
    shape = (size, size) if width == size else (width // size, size, size)

    def call(*arguments: ArrayLike) -> Array:
        pairs = zip(inputs, arguments, strict=True)
        arrays = {name: vector_or_rows(name, value, length) for (name, length), value in pairs}
        if checked:
            for name, array in arrays.items():
                require_finite(name, array)
        batch = batch_shape(arrays)
        result = np.empty((*batch, width // size, size, size))
        for row in np.ndindex(batch):
            state = (array[row] if array.ndim == 2 else array for array in arrays.values())
            result[row] = evaluate(*state, directions).reshape(-1, size, size).swapaxes(1, 2)
        mass = result[..., -1, :, :]
        mass[...] = 0.5 * (mass + mass.swapaxes(-1, -2))
        return result.reshape(*batch, *shape)

    return call
