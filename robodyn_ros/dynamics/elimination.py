"""Solve a symmetric system of linear equations over any scalar."""

from collections.abc import Callable
from itertools import product

from robodyn_ros.dynamics.scalars import Scalar


def solve_symmetric(
    matrix: list[list[Scalar]],
    rights: list[list[Scalar]],
    invert_pivot: Callable[[int, Scalar], Scalar],
) -> list[list[Scalar]]:
    """Solve M x = right for each of `rights`, by M = Lᵀ D L. Both arguments are overwritten.

    Going from the last coordinate to the first keeps the zeros between a tree's branches.

    Args:
        matrix: M, by rows. Only its lower triangle is read.
        rights: Vectors as long as M has rows.
        invert_pivot: Gives 1 / pivot from a row's index and its pivot. It decides what a singular
            matrix leads to.
    """
    for k in reversed(range(len(matrix))):
        inverse_pivot = invert_pivot(k, matrix[k][k])
        for i in reversed(range(k)):
            factor = matrix[k][i] * inverse_pivot
            for j in range(i + 1):
                matrix[i][j] -= factor * matrix[k][j]
            for right in rights:
                right[i] = right[i] - factor * right[k]
            matrix[k][i] = factor
        for right in rights:
            right[k] = right[k] * inverse_pivot
    for k in range(len(matrix)):
        for i, right in product(range(k), rights):
            right[k] = right[k] - matrix[k][i] * right[i]
    return rights
