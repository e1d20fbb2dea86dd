"""Forward dynamics: the acceleration that torques cause. A singular mass matrix gives NaN."""

from collections.abc import Mapping, Sequence

from robodyn_ros.dynamics.aba import articulated_body, articulated_solutions
from robodyn_ros.dynamics.crba import mass_matrix
from robodyn_ros.dynamics.elimination import solve_symmetric
from robodyn_ros.dynamics.limbs import identity_rows
from robodyn_ros.dynamics.manifold import spoiled_by_zero_quaternions
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.pivots import pivot_floors
from robodyn_ros.dynamics.rnea import inverse_dynamics
from robodyn_ros.dynamics.scalars import Scalar, Scalars, reciprocal


def forward_dynamics(mechanism: Mechanism, q: Scalars, v: Scalars, tau: Scalars) -> list[Scalar]:
    """Compute the accelerations that torques cause.

        a = M(q)⁻¹ (tau - C(q, v) v - g(q) - friction - springs)

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        tau: Joint torques in N·m or N, length nv.

    Returns:
        Accelerations in rad/s² or m/s², length nv.
    """
    return hybrid_dynamics(mechanism, q, v, tau, {})[0]


def hybrid_dynamics(
    mechanism: Mechanism, q: Scalars, v: Scalars, tau: Scalars, given: Mapping[int, Scalar]
) -> tuple[list[Scalar], list[Scalar]]:
    """Complete a and tau, from the accelerations of some joints and the torques of the others.

    A plain tree takes the articulated-body algorithm. Mimic joints and coupled drives need the
    mass matrix to be factorized.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        tau: Joint torques in N·m or N, length nv. Those of `given` coordinates are ignored.
        given: By index into v, accelerations in rad/s² or m/s² that hold whatever the torque.

    Returns:
        All accelerations, and all torques, each of length nv.
    """
    if not mechanism.tree.is_coupled:
        return articulated_body(mechanism, q, v, tau, given)
    a = [given.get(index, 0.0) for index in range(mechanism.tree.nv)]
    free = [index for index in range(mechanism.tree.nv) if index not in given]
    bias = inverse_dynamics(mechanism, q, v, a)
    matrix = mass_matrix(mechanism, q)
    floors = pivot_floors(mechanism)
    (solution,) = _solve(
        [[matrix[row][column] for column in free] for row in free],
        [[tau[row] - bias[row] for row in free]],
        [floors[row] for row in free],
    )
    for index, value in zip(free, solution, strict=True):
        a[index] = value
    needed = inverse_dynamics(mechanism, q, v, a) if given else tau
    return a, [needed[index] if index in given else x for index, x in enumerate(tau)]


def solve_mass_rows(
    mechanism: Mechanism, q: Scalars, torques: Sequence[Scalars]
) -> list[list[Scalar]]:
    """Compute M(q)⁻¹ tau for several torques.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        torques: Each in N·m or N, length nv. With strips for entries, one is a matrix's rows.

    Returns:
        For each, accelerations in rad/s² or m/s², length nv.
    """
    if not mechanism.tree.is_coupled:
        return articulated_solutions(mechanism, q, torques)
    return _solve(mass_matrix(mechanism, q), list(map(list, torques)), pivot_floors(mechanism))


def inverse_mass_rows(mechanism: Mechanism, q: Scalars) -> list[Scalar]:
    """Compute M(q)⁻¹ for positions in rad or m, as a strip for each of its nv rows."""
    (rows,) = solve_mass_rows(mechanism, q, [identity_rows(mechanism)])
    return spoiled_by_zero_quaternions(mechanism.tree, q, rows)


def _solve(
    matrix: list[list[Scalar]], rights: list[list[Scalar]], floors: Scalars
) -> list[list[Scalar]]:
    """A pivot under its floor gives NaN."""
    return solve_symmetric(matrix, rights, lambda row, pivot: reciprocal(pivot, floors[row]))
