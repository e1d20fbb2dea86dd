"""Damped least squares over any scalar."""

from collections.abc import Sequence

from robodyn_ros.dynamics.elimination import solve_symmetric
from robodyn_ros.dynamics.scalars import Scalar, Scalars, maximum


def dot(a: Scalars, b: Scalars) -> Scalar:
    """Return the scalar product of two vectors of the same length."""
    return sum((x * y for x, y in zip(a, b, strict=True)), 0.0)


def damped_least_squares(
    columns: Sequence[Scalars], errors: Scalars, damping: Scalar
) -> list[Scalar]:
    """Find the x that minimizes |J x − e|² + λ |x|².

        x = (Jᵀ J + λ I)⁻¹ Jᵀ e = Jᵀ (J Jᵀ + λ I)⁻¹ e

    Of the two forms, the one with the smaller matrix is used.

    Args:
        columns: The columns of J, each as long as `errors`.
        errors: e.
        damping: λ, above zero.

    Returns:
        x, with an entry for each column.
    """
    if len(columns) < len(errors):
        return _solve_gram(columns, [dot(column, errors) for column in columns], damping)
    multipliers = _solve_gram(list(zip(*columns, strict=True)), list(errors), damping)
    return [dot(column, multipliers) for column in columns]


def _solve_gram(vectors: Sequence[Scalars], right: list[Scalar], damping: Scalar) -> list[Scalar]:
    """Solve (G + λ I) x = right, where G holds the vectors' products."""
    lower = [[dot(a, b) for b in vectors[: i + 1]] for i, a in enumerate(vectors)]
    return solve_positive(lower, [damping] * len(vectors), right)


def solve_positive(matrix: Sequence[Scalars], added: Scalars, right: Scalars) -> list[Scalar]:
    """Solve (A + diag(added)) x = right, by elimination.

    Args:
        matrix: A, symmetric and positive semidefinite, by rows. Only its lower triangle is read.
        added: A number above zero for each row.
        right: As long as a row.
    """

    def invert_pivot(row: int, pivot: Scalar) -> Scalar:
        # At a singularity, rounding could otherwise take the pivot to zero or below.
        return 1.0 / maximum(pivot + added[row], added[row])

    return solve_symmetric([list(row) for row in matrix], [list(right)], invert_pivot)[0]
