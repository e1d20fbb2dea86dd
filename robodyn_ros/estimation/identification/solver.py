"""Least squares that keeps matrices positive definite, by a primal-dual interior-point method."""

from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array

# The barrier's final weight, in units of log-likelihood: too weak to bend a fit, and strong enough
# that a body stays physical when its numbers are rounded.
_BARRIER = 1e-3
_MOST_STEPS = 100


class Cones(NamedTuple):
    """Symmetric matrices, start[k] + sum of x[i] * slopes[i, k], with entries of order one."""

    start: Array
    slopes: Array

    def change(self, x: Array) -> Array:
        return np.tensordot(x, self.slopes, 1)

    def adjoint(self, matrices: Array) -> Array:
        return np.tensordot(self.slopes, matrices, 3)


def minimize(hessian: Array, gradient: Array, cones: Cones) -> Array:
    """The x with the least x·H·x / 2 - g·x whose matrices are all positive definite.

    They must be so at x = 0. The barrier is centred there, so that it moves nothing by itself.
    """
    if not cones.start.size:
        return _solve(hessian, gradient)
    identity = np.broadcast_to(np.eye(cones.start.shape[-1]), cones.start.shape)
    # The margin lets a matrix that starts nearly singular grow.
    centre: Array = np.linalg.inv(cones.start + _BARRIER * identity).astype(np.float64)
    gradient = gradient - _BARRIER * cones.adjoint(centre)
    x = feasible = np.zeros(len(gradient))
    slack, dual = cones.start + identity, identity * max(1.0, np.abs(gradient).max()) ** 0.5
    length = 0.5
    for _ in range(_MOST_STEPS):
        gap = float(np.sum(slack * dual) / identity.sum())
        target = max(_BARRIER, gap * max(0.05, (1.0 - length) ** 2))
        inverse, mismatch = np.linalg.inv(slack), cones.start + cones.change(x) - slack
        bent = (inverse @ cones.slopes @ dual).reshape(len(x), -1)
        pressure = cones.adjoint(target * inverse - inverse @ mismatch @ dual)
        curvature = hessian + cones.slopes.reshape(len(x), -1) @ bent.T
        step = _solve(curvature, gradient - hessian @ x + pressure)
        slack_step = cones.change(step) + mismatch
        dual_step = target * inverse - dual - inverse @ slack_step @ dual
        dual_step = (dual_step + dual_step.swapaxes(1, 2)) / 2
        length = min(_room(slack, slack_step), _room(dual, dual_step))
        x = x + length * step
        slack, dual = slack + length * slack_step, dual + length * dual_step
        if np.linalg.eigvalsh(cones.start + cones.change(x)).min() > 0.0:
            feasible = x
            if target == _BARRIER and length == 1.0 and step @ curvature @ step < _BARRIER:
                break
    return feasible


def _solve(matrix: Array, vector: Array) -> Array:
    size = np.sqrt(np.abs(np.diag(matrix)))
    solution: Array = np.linalg.solve(matrix / np.outer(size, size), vector / size) / size
    return solution


def _room(matrices: Array, step: Array) -> float:
    """How much of the step, up to all of it, leaves the matrices well inside their cone."""
    values, vectors = np.linalg.eigh(matrices)
    root = vectors / np.sqrt(np.maximum(values, 1e-300))[:, None, :]
    shrinkage = -float(np.linalg.eigvalsh(root.swapaxes(1, 2) @ step @ root).min())
    return 1.0 if shrinkage < 0.95 else 0.95 / shrinkage
