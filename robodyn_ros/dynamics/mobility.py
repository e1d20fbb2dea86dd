"""How freely a link can move."""

from collections.abc import Sequence

from robodyn_ros.dynamics.frames import jacobian
from robodyn_ros.dynamics.least_squares import dot
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars, sqrt
from robodyn_ros.dynamics.wrenches import solve_mass

JACOBIAN_ROWS = {'all': slice(6), 'linear': slice(3), 'angular': slice(3, 6)}
"""For each kind of motion, its rows of a Jacobian."""
# Lets a vector of zeros be divided by its squared length.
_TINY = 1e-300


def singular_value_product(rows: Sequence[Scalars]) -> Scalar:
    """Compute √det(J Jᵀ), or √det(Jᵀ J) for a tall J: the volume that its rows or columns span.

    The Gram-Schmidt process stays exact near a singularity, where a determinant loses half its
    digits. A matrix without columns gives zero.
    """
    vectors: list[Scalars] = list(rows if len(rows) <= len(rows[0]) else zip(*rows, strict=True))
    volume = 1.0 if vectors else 0.0
    while vectors:
        edge = vectors.pop()
        square = dot(edge, edge)
        volume = volume * sqrt(square)
        inverse_square = 1.0 / (square + _TINY)
        for index, vector in enumerate(vectors):
            share = dot(edge, vector) * inverse_square
            vectors[index] = [x - y * share for x, y in zip(vector, edge, strict=True)]
    return volume


def manipulability(mechanism: Mechanism, link: Scalars, q: Scalars, *, motion: str) -> list[Scalar]:
    """Compute Yoshikawa's manipulability of a link.

    Args:
        mechanism: The robot's tree and values.
        link: The link, from `pack_link`.
        q: Positions in rad or m, length nq.
        motion: A key of `JACOBIAN_ROWS`.

    Returns:
        One value, in SI units.
    """
    return [singular_value_product(_jacobian_rows(mechanism, link, q)[JACOBIAN_ROWS[motion]])]


def inverse_effective_mass(
    mechanism: Mechanism, link: Scalars, q: Scalars, direction: Scalars
) -> list[Scalar]:
    """Compute uᵀ J M⁻¹ Jᵀ u: how a link's origin accelerates along a unit force u on it.

    Args:
        mechanism: The robot's tree and values.
        link: The link, from `pack_link`.
        q: Positions in rad or m, length nq.
        direction: u, of length one, in the world's axes.

    Returns:
        One value, in 1/kg.
    """
    columns = zip(*_jacobian_rows(mechanism, link, q)[:3], strict=True)
    torques = [dot(column, direction) for column in columns]
    return [dot(torques, solve_mass(mechanism, q, torques))]


def _jacobian_rows(mechanism: Mechanism, link: Scalars, q: Scalars) -> list[Scalars]:
    entries = jacobian(mechanism, link, q, local=False)
    nv = mechanism.tree.nv
    return [entries[row * nv : (row + 1) * nv] for row in range(6)]
