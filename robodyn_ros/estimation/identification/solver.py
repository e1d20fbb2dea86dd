"""Least squares that keeps matrices positive definite, by a primal-dual interior-point method."""

from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array, Indices

# The barrier's final weight, in units of log-likelihood: too weak to bend a fit, and strong enough
# that a body stays physical when its numbers are rounded.
_BARRIER = 1e-3
_MOST_STEPS = 100


class MatrixConstraints(NamedTuple):
    """Linear matrix inequalities that share no unknown. Each S[k](x) must be positive definite:

        S[k](x) = start[k] + Σ x[i] slopes[i], over those i for which owners[i] = k.

    Attributes:
        start: Symmetric matrices with entries of order one, shape (constraints, n, n).
        slopes: Symmetric matrices, shape (unknowns, n, n). That of a free unknown is zero.
        owners: The constraint that each unknown enters, shape (unknowns,).
    """

    start: Array
    slopes: Array
    owners: Indices

    def change(self, x: Array) -> Array:
        """Return S(x) - S(0), shape (..., constraints, n, n), for `x` of shape (..., unknowns)."""
        owned = np.where(self.owners == np.arange(len(self.start))[:, None], x[..., None, :], 0.0)
        return np.tensordot(owned, self.slopes, 1)

    def adjoint(self, matrices: Array) -> Array:
        """Apply the transpose of `change`: from (..., constraints, n, n) to (..., unknowns)."""
        return np.asarray(np.einsum('...xij,xij->...x', self._by_unknown(matrices), self.slopes))

    def curvature(self, left: Array, right: Array) -> Array:
        """Compute the matrix of the linear map x ↦ adjoint(left · change(x) · right).

        Args:
            left: Shape (..., constraints, n, n).
            right: The same shape.

        Returns:
            Shape (..., unknowns, unknowns). It is zero between unknowns of different constraints.
        """
        scaled = self._by_unknown(left) @ self.slopes @ self._by_unknown(right)
        columns = scaled.reshape(*scaled.shape[:-2], -1).swapaxes(-1, -2)
        products = self.slopes.reshape(len(self.slopes), -1) @ columns
        return np.where(self.owners == self.owners[:, None], products, 0.0)

    def _by_unknown(self, matrices: Array) -> Array:
        return matrices[..., self.owners, :, :]


def minimize(hessians: Array, gradients: Array, constraints: MatrixConstraints | None) -> Array:
    """Minimize xᵀH x / 2 - gᵀx for several H and g, subject to the same constraints.

    The problems take their steps side by side, which spares most of NumPy's overhead, but none
    affects another. The logarithmic barrier is centred on x = 0, so it moves nothing by itself.

    Args:
        hessians: Each H, positive definite, shape (problems, unknowns, unknowns).
        gradients: Each g, shape (problems, unknowns).
        constraints: They must hold at x = 0. With none, each problem is one linear solve.

    Returns:
        Each x, shape (problems, unknowns). It always satisfies the constraints: if 100 steps do not
        converge, it is the last iterate that did.
    """
    if constraints is None or not constraints.start.size:
        return _solve(hessians, gradients)
    start = constraints.start
    identity = np.broadcast_to(np.eye(start.shape[-1]), (len(hessians), *start.shape))
    # The margin lets a matrix that starts nearly singular grow.
    centre: Array = np.linalg.inv(start + _BARRIER * identity).astype(np.float64)
    gradients = gradients - _BARRIER * constraints.adjoint(centre)
    solutions = np.zeros(gradients.shape)
    unsolved = np.arange(len(gradients))
    x = np.zeros(gradients.shape)
    slack = start + identity
    dual = _each_times(np.maximum(1.0, np.abs(gradients).max(axis=1)) ** 0.5, identity)
    length = np.full(len(gradients), 0.5)
    for _ in range(_MOST_STEPS):
        hessian = hessians[unsolved]
        gap = np.sum(slack * dual, axis=(1, 2, 3)) / identity[0].sum()
        target = np.maximum(_BARRIER, gap * np.maximum(0.05, (1.0 - length) ** 2))
        inverse: Array = np.asarray(np.linalg.inv(slack), np.float64)
        centred = _each_times(target, inverse)
        residual = start + constraints.change(x) - slack
        barrier = constraints.adjoint(centred - inverse @ residual @ dual)
        schur = hessian + constraints.curvature(inverse, dual)
        step = _solve(schur, gradients[unsolved] - _product(hessian, x) + barrier)
        slack_step = constraints.change(step) + residual
        dual_step = centred - dual - inverse @ slack_step @ dual
        dual_step = (dual_step + dual_step.swapaxes(2, 3)) / 2
        length = np.minimum(_step_length(slack, slack_step), _step_length(dual, dual_step))
        x = x + length[:, None] * step
        slack = slack + _each_times(length, slack_step)
        dual = dual + _each_times(length, dual_step)

        is_feasible = np.linalg.eigvalsh(start + constraints.change(x)).min(axis=(1, 2)) > 0.0
        solutions[unsolved[is_feasible]] = x[is_feasible]
        is_small = np.sum(step * _product(schur, step), axis=1) < _BARRIER
        is_solved = is_feasible & (target == _BARRIER) & (length == 1.0) & is_small
        if is_solved.all():
            break
        unsolved, x, slack, dual, length = (
            each[~is_solved] for each in (unsolved, x, slack, dual, length)
        )
    return solutions


def _each_times(factors: Array, matrices: Array) -> Array:
    """Multiply each problem's matrices by its own factor."""
    return factors[:, None, None, None] * matrices


def _product(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[:, :, None])[:, :, 0]


def _solve(matrices: Array, vectors: Array) -> Array:
    """Scale each matrix to a unit diagonal first, since its rows differ by orders of magnitude."""
    size = np.sqrt(np.abs(np.diagonal(matrices, axis1=1, axis2=2)))
    scaled = matrices / (size[:, :, None] * size[:, None, :])
    return np.asarray(np.linalg.solve(scaled, (vectors / size)[:, :, None])[:, :, 0] / size)


def _step_length(matrices: Array, step: Array) -> Array:
    """How much of its step, up to all of it, leaves a problem's matrices well inside their cone."""
    values, vectors = np.linalg.eigh(matrices)
    root = vectors / np.sqrt(np.maximum(values, 1e-300))[:, :, None, :]
    shrinkage = -np.linalg.eigvalsh(root.swapaxes(2, 3) @ step @ root).min(axis=(1, 2))
    return np.asarray(0.95 / np.maximum(shrinkage, 0.95))
