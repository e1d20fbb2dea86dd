"""The linear problem behind a fit, and its solution with each fold left out in turn.

    effort = scale · (fixed torque + Y_bodies π_bodies + Y_drives π_drives) + offset

The Y are the regressor's columns, and the π are the inertial and the drives' parameters. The
unknowns x are changes from the description, in units of how far each may plausibly be off. In
order, they are those of the bodies, of the drives, of the offsets, and of the scales' logarithms.
With the design matrix A, the target b, the weights W and the prior's precision P, a fit is

    minimize (A x - b)ᵀ W (A x - b) + xᵀ P x,

subject to each body's pseudo-inertia being positive definite, and each drive parameter positive.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros.estimation.identification.bodies import FittedBody, pseudo_inertia
from robodyn_ros.estimation.identification.drives import Drives
from robodyn_ros.estimation.identification.samples import FOLDS, Samples
from robodyn_ros.estimation.identification.solver import MatrixConstraints, minimize

_UNIT_INERTIAS = np.array([pseudo_inertia(unit) for unit in np.eye(10)])
_UNOBSERVABLE = 1e-4  # A plausible change that alters the chi-square by less is not made.
_OUTLIER = 3.0  # In standard deviations. A larger error counts as no more than this.
_UNWEIGHTED = {'_whitened', 'units', '_drive_columns', 'design', 'target'}


class PriorWidths(NamedTuple):
    """The standard deviations of the Gaussian prior, in plausible changes. Zero holds a group.

    The `pull` of the command line is the inverse of `bodies`.

    Attributes:
        bodies: For the inertial parameters.
        drives: For the drives' parameters and the effort offsets.
        scales: For the logarithms of the effort scales.
    """

    bodies: float
    drives: float
    scales: float = 0.0


class ModelParameters(NamedTuple):
    """All that a regression fits, in SI units.

    Attributes:
        bodies: `Inertia.parameters` in each body's frame, shape (bodies, 10).
        drives: The parameters that a drive's torque is linear in, with a row for each joint.
        offset: In the effort's unit, shape (joints,).
        scale: The effort for one N·m or N, shape (joints,).
    """

    bodies: Array
    drives: Array
    offset: Array
    scale: Array


class ValidatedFit(NamedTuple):
    """A solution of the regression, with its cross-validation errors.

    Attributes:
        prior: What it was solved with.
        x: The unknowns, fitted to all samples.
        errors: The measured effort minus that of a fit without the sample's fold, shape
            (samples, joints).
    """

    prior: PriorWidths
    x: Array
    errors: Array


@dataclass(frozen=True, eq=False)
class Regression:
    """The problem that the module describes. Each change makes a new one.

    Attributes:
        samples: The data.
        bodies: Those whose inertia is fitted.
        body_columns: Y_bodies, shape (samples, joints, 10 · bodies).
        fixed_torque: Of all that is not fitted, in N·m or N, shape (samples, joints).
        drives: The couplings, the shapes of friction and the load, which give Y_drives.
        start: The parameters at x = 0.
        drive_units: A plausible change of each of `start.drives`. Zero holds it.
        offset_units: The same for each offset.
        weights: W, a sample's effective count over its error's variance, shape (samples, joints).
        torque: The best estimate so far, the same shape. The scales are linearized about it.
        scale_change: The logarithm of each scale in use over the starting one, shape (joints,).
        anchor: Adds (anchor · x)² to the cost, which fixes the common size of masses and scales.
    """

    samples: Samples
    bodies: Sequence[FittedBody]
    body_columns: Array
    fixed_torque: Array
    drives: Drives
    start: ModelParameters
    drive_units: Array
    offset_units: Array
    weights: Array
    torque: Array
    scale_change: Array
    anchor: Array | None = None

    @property
    def scale(self) -> Array:
        """The effort scales that the problem is linearized about, shape (joints,)."""
        return self.start.scale * np.exp(self.scale_change)

    @cached_property
    def _whitened(self) -> Array:
        """For each body, its ten unit inertias, whitened."""
        whitenings = [body.whitening for body in self.bodies]
        return np.reshape([w @ _UNIT_INERTIAS @ w.T for w in whitenings], (-1, 10, 4, 4))

    @cached_property
    def units(self) -> Array:
        """The change of each parameter for one unit of its unknown, shape (unknowns,)."""
        bodies = 1 / np.linalg.norm(self._whitened, axis=(2, 3))
        scales = np.ones(len(self.scale))
        return np.concatenate([bodies, self.drive_units, self.offset_units, scales], axis=None)

    def columns(self, body_columns: Array, drive_columns: Array, torque: Array) -> Array:
        """Build a design matrix for any states.

        Args:
            body_columns: Y_bodies at these states, shape (states, joints, 10 · bodies).
            drive_columns: Y_drives at these states, shape (states, joints, drive parameters).
            torque: About which to linearize the scales, in N·m or N, shape (states, joints).

        Returns:
            The change in effort for one unit of each unknown, shape (states, joints, unknowns).
        """
        own = np.broadcast_to(np.eye(len(self.scale)), (*torque.shape, len(self.scale)))
        scale = self.scale[:, None]
        blocks = body_columns, drive_columns, own / scale, own * torque[:, :, None]
        columns = np.concatenate(blocks, axis=2)
        columns *= scale * self.units
        return columns

    @cached_property
    def _drive_columns(self) -> Array:
        return self.drives.columns_at(self.samples)

    @cached_property
    def design(self) -> Array:
        """The design matrix A at the samples, shape (samples, joints, unknowns)."""
        return self.columns(self.body_columns, self._drive_columns, self.torque)

    @cached_property
    def target(self) -> Array:
        """The effort b that is left for the unknowns to explain, shape (samples, joints)."""
        torque = self.torque_of(self.start) - self.scale_change * self.torque
        return self.samples.effort - self.scale * torque - self.start.offset

    @cached_property
    def normal_equations(self) -> tuple[Array, Array]:
        """AᵀW A and AᵀW b of each fold, with the folds along the first axis."""
        hessians = []
        gradients = []
        for fold in range(FOLDS):
            own = self.samples.fold == fold
            root = np.sqrt(self.weights[own])
            rows = self.design[own].reshape(-1, len(self.units))
            rows *= root.reshape(-1, 1)
            hessians.append(rows.T @ rows)
            gradients.append(rows.T @ (self.target[own] * root).ravel())
        return np.array(hessians), np.array(gradients)

    @cached_property
    def information(self) -> Array:
        """The Fisher information AᵀW A of all samples, shape (unknowns, unknowns)."""
        return np.asarray(self.normal_equations[0].sum(axis=0))

    def torque_of(self, values: ModelParameters) -> Array:
        """Compute the torque for these `values`, in N·m or N, shape (samples, joints)."""
        without_drives = self.fixed_torque + self.body_columns @ values.bodies.ravel()
        return without_drives + self._drive_columns @ values.drives.ravel()

    def own_drive_torque(self, x: Array, joint: int) -> Array:
        """Compute what one joint's drive takes at `x`, in N·m or N, shape (samples,)."""
        values = self.values(x).drives
        columns = self._drive_columns[:, joint].reshape(-1, *values.shape)
        return np.asarray(columns[:, joint] @ values[joint])

    def values(self, x: Array) -> ModelParameters:
        """Turn the unknowns `x`, shape (unknowns,), into physical parameters."""
        sizes = np.cumsum([values.size for values in self.start])
        bodies, drives, offset, scale = np.split(x * self.units, sizes[:-1])
        return ModelParameters(
            self.start.bodies + bodies.reshape(-1, 10),
            self.start.drives + drives.reshape(self.start.drives.shape),
            self.start.offset + offset,
            self.start.scale * np.exp(scale) if scale.any() else self.scale,
        )

    def _precision(self, prior: PriorWidths) -> tuple[Indices, Array]:
        """The indices of the free unknowns, and the precision P of those."""
        sizes = [values.size for values in self.start]
        spread = np.repeat([prior.bodies, prior.drives, prior.drives, prior.scales], sizes)
        precision = np.eye(len(spread))
        may_move = np.diag(self.information) > _UNOBSERVABLE
        for index, whitened in enumerate(self._whitened):
            own = slice(10 * index, 10 * index + 10)
            basis = whitened.reshape(10, 16) * self.units[own, None]
            precision[own, own] = basis @ basis.T
            # No real body has only the mass and the moments that a planar arm shows.
            if self.bodies[index].starts_empty and may_move[own].any():
                may_move[own] = True
        free = np.flatnonzero(may_move & (spread > 0.0))
        precision = precision[np.ix_(free, free)] / np.outer(spread[free], spread[free])
        if self.anchor is not None:
            precision += np.outer(self.anchor[free], self.anchor[free])
        return free, precision

    def covariance(self, prior: PriorWidths, with_samples: bool = True) -> Array:
        """Compute the covariance of the unknowns, (AᵀW A + P)⁻¹, without the constraints.

        Args:
            prior: Gives P.
            with_samples: If False, it is the prior's own covariance, P⁻¹.

        Returns:
            Shape (unknowns, unknowns). It is zero for unknowns that are held.
        """
        free, precision = self._precision(prior)
        if with_samples:
            precision += self.information[np.ix_(free, free)]
        covariance = np.zeros_like(self.information)
        covariance[np.ix_(free, free)] = np.linalg.inv(precision)
        return covariance

    def uncertainty(self, prior: PriorWidths) -> Array:
        """Compute each unknown's standard deviation under `prior`, shape (unknowns,).

        It is infinite for those that are held, since the fit says nothing of them.
        """
        variance = np.diag(self.covariance(prior))
        return np.where(variance > 0.0, np.sqrt(np.abs(variance)), np.inf)

    def fit(self, prior: PriorWidths, physical: bool = True) -> ValidatedFit:
        """Solve the problem on all samples, and once more without each fold.

        Args:
            prior: How far each group of parameters may stray from the description.
            physical: If False, the constraints are dropped. That is ridge regression: quick, and
                good enough to rank choices.

        Returns:
            The solution and its cross-validation errors.
        """
        free, precision = self._precision(prior)
        hessians, gradients = self.normal_equations
        folds = 1.0 - np.eye(FOLDS + 1, FOLDS)  # A row without each fold, and one with them all.
        x = np.zeros((len(folds), len(self.units)))
        x[:, free] = minimize(
            np.tensordot(folds, hessians[:, free][:, :, free], 1) + precision,
            folds @ gradients[:, free],
            self._constraints(free) if physical else None,
        )
        explained = np.einsum('sjx,sx->sj', self.design, x[self.samples.fold])
        return ValidatedFit(prior, x[-1], self.target - explained)

    def loss(self, errors: Array) -> float:
        """Take the weighted mean square of effort `errors`, shape (samples, joints).

        It is about one for the errors that set the weights.
        """
        return float(np.sum(self.weights * errors**2) / self.samples.count / errors.shape[1])

    def reweighted(self, errors: Array) -> Regression:
        """Make one step of iteratively reweighted least squares.

        Each joint gets one variance in motion, and one at least as large where its gear may stick.
        An outlier counts as no more than three standard deviations.

        Args:
            errors: Of the latest fit, in the effort's unit, shape (samples, joints).

        Returns:
            The same problem with new weights.
        """
        samples = self.samples
        sticking = np.abs(samples.velocity @ self.drives.ratios.T) < samples.slow_speeds

        torque = samples.rms(samples.effort / self.scale)
        floor = np.abs(self.scale) * (1e-3 * torque + 1e-5 * torque.max()) + 1e-12
        floor = np.maximum(floor, 0.3 * robust_rms(errors))
        moving = np.maximum(robust_rms(errors, ~sticking), floor)
        sigma = np.where(sticking, np.maximum(robust_rms(errors, sticking), moving), moving)
        variance = np.maximum(sigma, np.abs(errors) / _OUTLIER) ** 2
        counts = np.where(samples.has_effort, samples.weights[:, None], 0.0)
        changed = replace(self, weights=counts / variance)
        # What was computed without the weights still holds.
        vars(changed).update({name: x for name, x in vars(self).items() if name in _UNWEIGHTED})
        return changed

    def _constraints(self, free: Indices) -> MatrixConstraints:
        """A body's pseudo-inertia, and a drive's value times the identity, must be positive."""
        bodies = len(self.bodies)
        start = np.zeros((bodies + self.drive_units.size, 4, 4))
        slopes = np.zeros((len(self.units), 4, 4))
        owners = np.zeros(len(self.units), np.intp)
        for index, whitened in enumerate(self._whitened):
            own = slice(10 * index, 10 * index + 10)
            slopes[own] = whitened * self.units[own, None, None]
            owners[own] = index
            start[index] = np.tensordot(self.start.bodies[index], whitened, 1)
        for index in np.flatnonzero(self.drive_units).tolist():
            slopes[10 * bodies + index] = np.eye(4)
            owners[10 * bodies + index] = bodies + index
            value = self.start.drives.flat[index] / self.drive_units.flat[index]
            start[bodies + index] = (value + 1e-9) * np.eye(4)
        slopes = slopes[free]
        is_bound = slopes.any(axis=(1, 2))
        used = np.unique(owners[free][is_bound])
        # An unknown that is not bound has no slope, so any owner will do.
        owners = np.where(is_bound, np.searchsorted(used, owners[free]), 0)
        return MatrixConstraints(start[used], slopes, owners)


def robust_rms(errors: Array, where: NDArray[np.bool_] | None = None) -> Array:
    """Measure each joint's typical error, so that a brief contact does not decide it.

    Args:
        errors: Shape (samples, joints).
        where: Which of them count, the same shape. By default all do.

    Returns:
        The smaller of the RMS and the 90th percentile of the magnitudes, shape (joints,). It is
        zero for a joint with no sample.
    """
    where = np.ones(errors.shape, bool) if where is None else where
    deviations = np.zeros(errors.shape[1])
    for joint in np.flatnonzero(where.any(axis=0)):
        own = np.abs(errors[where[:, joint], joint])
        deviations[joint] = min(np.sqrt(np.mean(own**2)), np.percentile(own, 90))
    return deviations
