"""Give the drives those gear terms, and only those, that predict left-out samples better.

Trying every combination on the whole model would take long. So each drive is scored alone, by
non-negative least squares on what the rest of the model leaves. The gears of one arm are alike, and
one joint's samples are few, so one form is first chosen for all of them. A drive departs from it
only if that clearly helps. The whole model then has to confirm the result.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros._util.optional import require
from robodyn_ros.estimation.identification import conversion
from robodyn_ros.estimation.identification.drives import Drives
from robodyn_ros.estimation.identification.regression import PriorWidths, Regression, ValidatedFit
from robodyn_ros.estimation.identification.samples import FOLDS, Samples
from robodyn_ros.estimation.identification.selection import is_significant
from robodyn_ros.model.drive import GEAR_COEFFICIENTS, REGRESSOR_FIELDS
from robodyn_ros.robot.axes import joint_unit

# The values that are tried besides the present one. Speeds and travels are for a turning joint.
_SHAPES = {
    'damping_exponent': (1.0, 0.85, 0.7, 0.55),
    'friction_speed': (0.003, 0.01, 0.03, 0.1),
    'presliding_travel': (5e-5, 1e-3),
    'hysteresis_travel': (2e-3, 1e-2),
}
_SHAPED_BY = {
    'damping': ('damping_exponent',),
    'friction': ('friction_speed',),
    'presliding': ('presliding_travel',),
    'hysteresis': ('hysteresis_travel',),
    'load_friction': ('presliding_travel', 'hysteresis_travel'),
}
# What a change must add to twice the log-likelihood of the left-out samples.
_PRICE_FOR_ARM = 2.0
_PRICE_FOR_DRIVE = 4.0
_FOR_GEAR_TERMS = 0.9  # The share of the whole model's squared error that may remain, at most.
_LEAST_LOAD = 0.1  # Of the joint's RMS effort. A smaller gravity torque may be only an error.
_FEWEST_SAMPLES = 16  # Independent ones. The folds of a shorter log are too alike to tell.
_ROUNDS = 2


class _Form(NamedTuple):
    """The gear terms to add, and values of `_SHAPES`. None keeps a drive's present value."""

    terms: frozenset[str] = frozenset()
    damping_exponent: float | None = None
    friction_speed: float | None = None
    presliding_travel: float | None = None
    hysteresis_travel: float | None = None

    def changes_from(self, other: '_Form') -> int:
        """Count the terms and the shapes in which the two differ."""
        shapes = [name for name in _SHAPES if getattr(self, name) != getattr(other, name)]
        return len(self.terms ^ other.terms) + len(shapes)


def with_fitted_load(problem: Regression, fit: ValidatedFit) -> Regression:
    """Take the load on the gears from the masses that `fit` found, and not the description's."""
    samples = problem.samples
    columns = samples.evaluate(
        lambda robot: (
            lambda q, v, a: conversion.body_columns(robot, problem.bodies, q, 0 * v, 0 * a)
        )
    )
    change = problem.values(fit.x).bodies - problem.start.bodies
    load = samples.gravity_torque() + columns @ change.ravel()
    return replace(problem, drives=replace(problem.drives, load=load))


def with_gear_terms(
    problem: Regression, prior: PriorWidths, reverses: list[bool], fits_links: bool
) -> Regression:
    """Choose each drive's gear terms, its damping exponent and its friction speed.

    Args:
        problem: With its couplings. The gear terms that it already has stay.
        prior: For the trial fits.
        reverses: Whether each joint moved both ways. If not, its drive stays as it is.
        fits_links: Whether the masses that load the gears may be other than the description's.

    Returns:
        The problem with the chosen terms, or `problem` itself unless they are clearly better.
    """
    samples = problem.samples
    if samples.count < _FEWEST_SAMPLES:
        return problem
    plain = fit = problem.fit(prior, physical=False)
    drives = Drives.of(samples.robot.model, with_gear_terms=True).with_values(
        **problem.drives.values
    )
    drives = replace(drives, ratios=problem.drives.ratios, load=samples.gravity_torque())
    searched = np.flatnonzero(samples.has_effort & reverses).tolist()
    rich = problem
    for _ in range(_ROUNDS):
        if fits_links:
            drives = replace(drives, load=with_fitted_load(rich, fit).drives.load)
        library = cache(partial(_unit_torques, samples, drives))
        scorers = {index: _DriveScorer(rich, fit, drives, library, index) for index in searched}
        shared = _best_form(list(scorers.values()), _Form(), _PRICE_FOR_ARM)
        forms = {i: _best_form([scorer], shared, _PRICE_FOR_DRIVE) for i, scorer in scorers.items()}
        if not any(form.terms or form.damping_exponent for form in forms.values()):
            return problem
        rich = _with_values(problem, drives, {i: scorers[i].values(x) for i, x in forms.items()})
        rich = _without_unneeded_terms(rich, prior)
        fit = rich.fit(prior, physical=False)
    before, after = (np.sum(problem.weights * x.errors**2, axis=0) + 1e-30 for x in (plain, fit))
    is_large = after.sum() < _FOR_GEAR_TERMS * before.sum()
    if is_large and is_significant(samples, float(np.prod(after / before)), _FOR_GEAR_TERMS):
        return rich.reweighted(fit.errors)
    return problem


def _best_form(scorers: Sequence['_DriveScorer'], start: _Form, price: float) -> _Form:
    """Improve on `start`, one field at a time. Each change from it costs `price`."""

    def cost(form: _Form) -> float:
        return sum(scorer.cost(form) for scorer in scorers) + price * form.changes_from(start)

    sizes = range(len(GEAR_COEFFICIENTS) + 1)
    subsets = [
        frozenset(terms) for size in sizes for terms in combinations(GEAR_COEFFICIENTS, size)
    ]
    options: dict[str, Sequence[Any]] = {'terms': subsets}
    options |= {name: (None, *values) for name, values in _SHAPES.items()}
    form = start
    while True:
        before = form
        for name, values in options.items():
            form = min([form, *(form._replace(**{name: value}) for value in values)], key=cost)
        if form == before:
            return form


def _unit_torques(samples: Samples, drives: Drives, name: str, *shapes: float) -> Array:
    """Of all drives at once, as if each had these values of the shapes of the term `name`."""
    pairs = zip(_SHAPED_BY.get(name, ()), shapes, strict=True)
    values = {key: np.full(len(drives.ratios), value) for key, value in pairs}
    return drives.with_values(**values).unit_torques(name, samples)


def _with_values(
    problem: Regression, drives: Drives, found: Mapping[int, Mapping[str, float]]
) -> Regression:
    """Set each drive's shapes, and free the gear terms that it has or that were found."""
    values = {name: column.copy() for name, column in drives.values.items()}
    for index, own in found.items():
        for name, value in own.items():
            values[name][index] = value
    present = drives.with_values(**values).coefficients() + drives.coefficients()
    drives = drives.with_values(**{name: values[name] for name in _SHAPES})
    is_excited = problem.drive_units.any(axis=1)
    residual = np.where(is_excited, problem.offset_units / np.abs(problem.start.scale), 0.0)
    return replace(
        problem,
        drives=drives,
        start=problem.start._replace(drives=drives.coefficients()),
        drive_units=conversion.drive_units(problem.samples, drives, residual, present),
    )


def _without_unneeded_terms(problem: Regression, prior: PriorWidths) -> Regression:
    """Hold at zero each new gear term that the whole model would like to be negative."""
    fitted = problem.values(problem.fit(prior, physical=False).x).drives
    is_new = (problem.start.drives == 0.0) & np.isin(problem.drives.fields, GEAR_COEFFICIENTS)
    return replace(
        problem, drive_units=np.where(is_new & (fitted <= 0.0), 0.0, problem.drive_units)
    )


class _DriveScorer:
    """Fits one drive in any form, while the rest of the model stays as `fit` has it."""

    def __init__(
        self,
        problem: Regression,
        fit: ValidatedFit,
        drives: Drives,
        library: Callable[..., Array],
        index: int,
    ) -> None:
        self._samples = samples = problem.samples
        self._library = library
        self._index = index
        self._present = {name: float(column[index]) for name, column in drives.values.items()}
        self._unit = joint_unit(samples.joints[index])
        self._fits: dict[object, tuple[float, dict[str, float]]] = {}
        load = samples.rms(np.asarray(drives.load))[index]
        self._is_loaded = load > _LEAST_LOAD * samples.rms(samples.effort / problem.scale)[index]

        # The drive loads each joint that it turns with, and each of those has an offset.
        joints = np.flatnonzero(drives.ratios[index])
        root = np.sqrt(problem.weights[:, joints])
        self._to_effort = root * (drives.ratios[index] * problem.scale)[joints]
        errors = root * (problem.target - problem.design @ fit.x)[:, joints]
        self._target = errors + self._to_effort * problem.own_drive_torque(fit.x, index)[:, None]
        self._offsets = [sign * root * unit for unit in np.eye(len(joints)) for sign in (1, -1)]

    def cost(self, form: _Form) -> float:
        """Return n ln(the squared error in cross-validation), for n independent samples."""
        return self._fit(form)[0]

    def values(self, form: _Form) -> dict[str, float]:
        """Return the drive's shapes and coefficients. A term that does not help is zero."""
        return self._fit(form)[1]

    def _fit(self, form: _Form) -> tuple[float, dict[str, float]]:
        shapes = {name: self._present[name] for name in _SHAPES}
        for name in _SHAPES:
            if value := getattr(form, name):
                shapes[name] = value if name == 'damping_exponent' else value * self._unit
        added = form.terms if self._is_loaded else form.terms - {'load_friction'}
        # Each term with its own shapes. Many forms come to the same.
        terms: tuple[tuple[Any, ...], ...] = tuple(
            (name, *(shapes[key] for key in _SHAPED_BY.get(name, ())))
            for name in REGRESSOR_FIELDS
            if name not in GEAR_COEFFICIENTS or name in added or self._present[name]
        )
        if terms not in self._fits:
            columns = [self._to_effort * self._library(*x)[:, self._index, None] for x in terms]
            table = np.array([*columns, *self._offsets, self._target])
            error, coefficients = _cross_validated(table, self._samples.fold)
            found = {term[0]: value for term, value in zip(terms, coefficients, strict=False)}
            used = {key for name in found if found[name] for key in _SHAPED_BY.get(name, ())}
            found |= {key: shapes[key] for key in used}
            self._fits[terms] = (self._samples.count * math.log(error + 1e-30), found)
        return self._fits[terms]


def _cross_validated(table: Array, folds: Indices) -> tuple[float, list[float]]:
    """Explain the last of `table`, shape (columns, samples, joints), by a positive sum of the rest.

    Returns:
        The squared error on the left-out folds, as a share of the whole, and the coefficients.
    """
    nnls = require('scipy.optimize', 'identification').nnls
    parts = (table[:, folds == fold].reshape(len(table), -1) for fold in range(FOLDS))
    products = np.array([part @ part.T for part in parts])
    norms = np.sqrt(np.diag(products.sum(axis=0))) + 1e-30
    products /= np.outer(norms, norms)
    whole = products.sum(axis=0) + 1e-9 * np.eye(len(table))
    # A Cholesky factor stands for all the rows of its product.
    factors = np.linalg.cholesky(np.array([whole, *(whole - products)]))
    fits = [np.append(nnls(x[:-1].T, x[-1], maxiter=200)[0], -1.0) for x in factors]
    error = sum(x @ left_out @ x for x, left_out in zip(fits[1:], products, strict=True))
    return float(error), (fits[0] * norms[-1] / norms).tolist()
