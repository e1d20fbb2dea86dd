"""Least squares that keeps matrices positive definite, by a primal-dual interior-point method."""

from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array

# The barrier's final weight, in units of log-likelihood: too weak to bend a fit, and strong enough
# that a body stays physical when its numbers are rounded.
_BARRIER = 1e-3
_MOST_STEPS = 100


class MatrixConstraints(NamedTuple):
    """Linear matrix inequalities: each S[k](x) = start[k] + Σᵢ x[i] slopes[i, k] must be positive.

    Attributes:
        start: Symmetric matrices with entries of order one, shape (constraints, n, n).
        slopes: Symmetric matrices, shape (unknowns, constraints, n, n).
    """

    start: Array
    slopes: Array

    def change(self, x: Array) -> Array:
        """Return S(x) - S(0), shape (constraints, n, n), for `x` of shape (unknowns,)."""
        return np.tensordot(x, self.slopes, 1)

    def adjoint(self, matrices: Array) -> Array:
        """Apply the transpose of `change`: from shape (constraints, n, n) to (unknowns,)."""
        return np.tensordot(self.slopes, matrices, 3)


def minimize(hessian: Array, gradient: Array, constraints: MatrixConstraints) -> Array:
    """Minimize xᵀH x / 2 - gᵀx, subject to every S[k](x) being positive definite.

    The logarithmic barrier is centred on x = 0, so that it moves nothing by itself.

    Args:
        hessian: H, positive definite, shape (unknowns, unknowns).
        gradient: g, shape (unknowns,).
        constraints: They must hold at x = 0. With none, this is one linear solve.

    Returns:
        x, shape (unknowns,). It always satisfies the constraints: if 100 steps do not converge, it
        is the last iterate that did.
    """
    if not constraints.start.size:
        return _solve(hessian, gradient)
    identity = np.broadcast_to(np.eye(constraints.start.shape[-1]), constraints.start.shape)
    # The margin lets a matrix that starts nearly singular grow.
    centre: Array = np.linalg.inv(constraints.start + _BARRIER * identity).astype(np.float64)
    gradient = gradient - _BARRIER * constraints.adjoint(centre)
    x = feasible = np.zeros(len(gradient))
    slack = constraints.start + identity
    dual = identity * max(1.0, np.abs(gradient).max()) ** 0.5
    length = 0.5
    for _ in range(_MOST_STEPS):
        gap = float(np.sum(slack * dual) / identity.sum())
        target = max(_BARRIER, gap * max(0.05, (1.0 - length) ** 2))
        inverse = np.linalg.inv(slack)
        residual = constraints.start + constraints.change(x) - slack
        scaled = (inverse @ constraints.slopes @ dual).reshape(len(x), -1)
        barrier = constraints.adjoint(target * inverse - inverse @ residual @ dual)
        schur = hessian + constraints.slopes.reshape(len(x), -1) @ scaled.T
        step = _solve(schur, gradient - hessian @ x + barrier)
        slack_step = constraints.change(step) + residual
        dual_step = target * inverse - dual - inverse @ slack_step @ dual
        dual_step = (dual_step + dual_step.swapaxes(1, 2)) / 2
        length = min(_step_length(slack, slack_step), _step_length(dual, dual_step))
        x = x + length * step
        slack = slack + length * slack_step
        dual = dual + length * dual_step
        if np.linalg.eigvalsh(constraints.start + constraints.change(x)).min() > 0.0:
            feasible = x
            if target == _BARRIER and length == 1.0 and step @ schur @ step < _BARRIER:
                break
    return feasible


def _solve(matrix: Array, vector: Array) -> Array:
    """Scale the matrix to a unit diagonal first, since its rows differ by orders of magnitude."""
    size = np.sqrt(np.abs(np.diag(matrix)))
    return np.asarray(np.linalg.solve(matrix / np.outer(size, size), vector / size) / size)


def _step_length(matrices: Array, step: Array) -> float:
    """How much of the step, up to all of it, leaves the matrices well inside their cone."""
    values, vectors = np.linalg.eigh(matrices)
    root = vectors / np.sqrt(np.maximum(values, 1e-300))[:, None, :]
    shrinkage = -float(np.linalg.eigvalsh(root.swapaxes(1, 2) @ step @ root).min())
    return 1.0 if shrinkage < 0.95 else 0.95 / shrinkage
