"""The linear problem behind a fit, and its solution with each fold left out in turn.

    effort = scale · (known + columns · values) + offset

The unknowns x are changes from the description, in units of how far each may plausibly be off:
those of the parts, of the drives, of the offsets, and of the scales' logarithms.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array
from robodyn_ros.estimation.identification.bodies import Part, pseudo_inertia
from robodyn_ros.estimation.identification.drives import Drives
from robodyn_ros.estimation.identification.samples import FOLDS, Samples
from robodyn_ros.estimation.identification.solver import Cones, minimize

_UNIT_INERTIAS = np.array([pseudo_inertia(unit) for unit in np.eye(10)])
_UNSEEN = 1e-4  # A plausible change that alters the chi-square by less is not made.
_OUTLIER = 3.0  # In standard deviations. A larger error counts as no more than this.


class Freedom(NamedTuple):
    """How far each kind of value may stray, in plausible changes. Zero holds it."""

    parts: float
    drives: float
    scales: float = 0.0


class Values(NamedTuple):
    parts: Array
    """A row of `Inertia.parameters` for each part."""
    drives: Array
    """A row of `drives.VALUES` for each joint."""
    offset: Array
    scale: Array


class Fit(NamedTuple):
    freedom: Freedom
    x: Array
    errors: Array
    """By sample and joint: measured effort minus that of a fit which never saw the sample."""


@dataclass(frozen=True, eq=False)
class Regression:
    samples: Samples
    parts: Sequence[Part]
    part_columns: Array
    known: Array
    """The torques of all that is not fitted."""
    drives: Drives
    start: Values
    drive_widths: Array
    """A plausible change of each drive value. Zero holds it."""
    offset_widths: Array
    weights: Array
    """By sample and joint: the worth of the sample, over the variance of its error."""
    torque: Array
    """The best estimate so far. The scales' columns are linearized about it."""
    scale_change: Array
    """The logarithms of the scales in use, over those that the fit started from."""
    anchor: Array | None = None
    """A combination of the unknowns that is expected to be zero, give or take one."""

    @property
    def scale(self) -> Array:
        return self.start.scale * np.exp(self.scale_change)

    @cached_property
    def _part_cones(self) -> Array:
        """For each part, its ten unit inertias, whitened."""
        whitened = [(w := part.whitening()) @ _UNIT_INERTIAS @ w.T for part in self.parts]
        return np.reshape(whitened, (-1, 10, 4, 4))

    @cached_property
    def widths(self) -> Array:
        """The change of each value for one unit of its unknown."""
        parts = 1 / np.linalg.norm(self._part_cones, axis=(2, 3))
        others = self.drive_widths.ravel(), self.offset_widths, np.ones(len(self.scale))
        return np.concatenate([parts.ravel(), *others])

    def columns(self, part_columns: Array, drive_columns: Array, torque: Array) -> Array:
        """By sample and joint, the change in effort for one unit of each unknown."""
        own = np.broadcast_to(np.eye(len(self.scale)), (*torque.shape, len(self.scale)))
        scale = self.scale[:, None]
        blocks = part_columns, drive_columns, own / scale, own * torque[:, :, None]
        columns = np.concatenate(blocks, axis=2)
        columns *= scale * self.widths
        return columns

    @cached_property
    def _drive_columns(self) -> Array:
        return self.drives.columns_at(self.samples)

    @cached_property
    def design(self) -> Array:
        return self.columns(self.part_columns, self._drive_columns, self.torque)

    @cached_property
    def target(self) -> Array:
        """What the unknowns must explain."""
        torque = self.torque_of(self.start) - self.scale_change * self.torque
        return self.samples.effort - self.scale * torque - self.start.offset

    @cached_property
    def normal_equations(self) -> tuple[Array, Array]:
        """The Hessian and the gradient of each fold."""
        hessians, gradients = [], []
        for fold in range(FOLDS):
            own = self.samples.fold == fold
            root = np.sqrt(self.weights[own])
            rows = (self.design[own] * root[:, :, None]).reshape(-1, len(self.widths))
            hessians.append(rows.T @ rows)
            gradients.append(rows.T @ (self.target[own] * root).ravel())
        return np.array(hessians), np.array(gradients)

    @cached_property
    def information(self) -> Array:
        hessian: Array = self.normal_equations[0].sum(axis=0)
        return hessian

    def torque_of(self, values: Values) -> Array:
        return (
            self.known
            + self.part_columns @ values.parts.ravel()
            + self._drive_columns @ values.drives.ravel()
        )

    def values(self, x: Array) -> Values:
        sizes = np.cumsum([values.size for values in self.start])
        parts, drives, offset, scale = np.split(x * self.widths, sizes[:-1])
        return Values(
            self.start.parts + parts.reshape(-1, 10),
            self.start.drives + drives.reshape(-1, 3),
            self.start.offset + offset,
            self.start.scale * np.exp(scale) if scale.any() else self.scale,
        )

    def _prior(self, freedom: Freedom) -> tuple[Array, Array]:
        """The unknowns that are free, as the columns of a selection, and their precision."""
        count, joints = self.start.parts.size, len(self.scale)
        spread = np.repeat(freedom, (count, 4 * joints, joints))
        precision = np.eye(len(spread))
        for index, cone in enumerate(self._part_cones):
            own = slice(10 * index, 10 * index + 10)
            units = cone.reshape(10, 16) * self.widths[own, None]
            precision[own, own] = units @ units.T
        seen = np.diag(self.information) > _UNSEEN
        free = np.flatnonzero(seen & (spread > 0.0))
        precision = precision[np.ix_(free, free)] / np.outer(spread[free], spread[free])
        if self.anchor is not None:
            precision += np.outer(self.anchor[free], self.anchor[free])
        return np.eye(len(spread))[:, free], precision

    def covariance(self, freedom: Freedom, with_samples: bool = True) -> Array:
        """Of the unknowns. It is zero for those that are held."""
        select, precision = self._prior(freedom)
        inverse = np.linalg.inv(with_samples * select.T @ self.information @ select + precision)
        return select @ inverse @ select.T

    def uncertainty(self, freedom: Freedom) -> Array:
        """The standard deviation of each unknown. It is infinite for those that are held."""
        variance = np.diag(self.covariance(freedom))
        return np.where(variance > 0.0, np.sqrt(np.abs(variance)), np.inf)

    def fit(self, freedom: Freedom, physical: bool = True) -> Fit:
        """Without `physical` it is ridge regression: quick, and good enough to rank choices."""
        select, precision = self._prior(freedom)
        cones = self._cones(select) if physical else Cones(np.empty(0), np.empty(0))
        hessians, gradients = self.normal_equations

        def solve(folds: Array) -> Array:
            hessian = select.T @ np.tensordot(folds, hessians, 1) @ select + precision
            return select @ minimize(hessian, folds @ gradients @ select, cones)

        others = np.array([solve(folds) for folds in 1.0 - np.eye(FOLDS)])
        explained = np.einsum('sjx,sx->sj', self.design, others[self.samples.fold])
        return Fit(freedom, solve(np.ones(FOLDS)), self.target - explained)

    def loss(self, errors: Array) -> float:
        """The weighted mean square: about one for the errors that set the weights."""
        return float(np.sum(self.weights * errors**2) / self.samples.worth.sum() / errors.shape[1])

    def reweighted(self, errors: Array) -> Regression:
        """Trust each joint by its errors, less where it may stick, and outliers least."""
        samples = self.samples
        sticking = np.abs(samples.velocity @ self.drives.ratios.T) < samples.slow

        torque = samples.rms(samples.effort / self.scale)
        floor = np.abs(self.scale) * (1e-3 * torque + 1e-5 * torque.max()) + 1e-12
        floor = np.maximum(floor, 0.3 * deviation(errors))
        moving = np.maximum(deviation(errors, ~sticking), floor)
        sigma = np.where(sticking, np.maximum(deviation(errors, sticking), moving), moving)
        variance = np.maximum(sigma, np.abs(errors) / _OUTLIER) ** 2
        return replace(self, weights=np.outer(samples.worth, samples.has_effort) / variance)

    def _cones(self, select: Array) -> Cones:
        """A part's pseudo-inertia, and a drive's value times the identity, must be positive."""
        parts, drives = len(self.parts), self.drive_widths.size
        slopes = np.zeros((len(self.widths), parts + drives, 4, 4))
        start = np.zeros((parts + drives, 4, 4))
        for index, cone in enumerate(self._part_cones):
            own = slice(10 * index, 10 * index + 10)
            slopes[own, index] = cone * self.widths[own, None, None]
            start[index] = np.tensordot(self.start.parts[index], cone, 1)
        for index in np.flatnonzero(self.drive_widths).tolist():
            slopes[10 * parts + index, parts + index] = np.eye(4)
            value = self.start.drives.flat[index] / self.drive_widths.flat[index]
            start[parts + index] = (value + 1e-9) * np.eye(4)
        slopes = np.tensordot(select.T, slopes, 1)
        used = slopes.any(axis=(0, 2, 3))
        return Cones(start[used], np.ascontiguousarray(slopes[:, used]))


def deviation(errors: Array, where: NDArray[np.bool_] | None = None) -> Array:
    """Each joint's RMS error over these samples, unless a few of them, as of a contact, make it."""
    where = np.ones(errors.shape, bool) if where is None else where
    deviations = np.zeros(errors.shape[1])
    for joint in np.flatnonzero(where.any(axis=0)):
        own = np.abs(errors[where[:, joint], joint])
        deviations[joint] = min(np.sqrt(np.mean(own**2)), np.percentile(own, 90))
    return deviations
