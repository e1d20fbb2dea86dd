"""From a robot to the regression that fits it, and from fitted values to a calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.regressor import INERTIAL_COLUMNS, column_names
from robodyn_ros.estimation.identification import bodies
from robodyn_ros.estimation.identification.coverage import coverage
from robodyn_ros.estimation.identification.drives import Drives, unit_torque
from robodyn_ros.estimation.identification.regression import (
    ModelParameters,
    PriorWidths,
    Regression,
)
from robodyn_ros.estimation.identification.samples import Samples
from robodyn_ros.model.calibration import Calibration, inertial_entry
from robodyn_ros.model.drive import GEAR_COEFFICIENTS, REGRESSOR_FIELDS, Drive
from robodyn_ros.model.inertia import Inertia
from robodyn_ros.model.model import EARTH_GRAVITY
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units

_ORDINARY_SPEED = 1.0  # rad/s
_ORDINARY_ACCELERATION = 3.0  # rad/s²
_ORDINARY_LOAD_FRICTION = 0.05
_DIGITS = 7


def _moving_mass(samples: Samples, scale: Array) -> float:
    """The description's, unless it is too light to need the torques that were measured."""
    robot = samples.robot
    described = float(robot.model.body_inertias()[1:, 0].sum())
    lever = np.where(joint_units(robot) == 1.0, bodies.reach(robot.model) / 2, 1.0)
    needed = samples.rms(samples.effort / scale) / lever / np.linalg.norm(EARTH_GRAVITY)
    return max(described, float(needed.max()), 1e-6)


def calibrated(robot: Robot, changes: Calibration) -> Robot:
    """Return `robot` with the values of `changes` applied, on the same backend."""
    return Robot(changes.apply(robot.model), robot.backend)


def body_columns(robot: Robot, fitted: Sequence[bodies.FittedBody], *motion: Array) -> Array:
    """Compute the torque regressor's columns for the inertial parameters of some bodies.

    Args:
        robot: The model.
        fitted: The bodies.
        *motion: Position, velocity and acceleration in SI units, each of shape (states, joints).

    Returns:
        The torque for one unit of each parameter, shape (states, joints, 10 · bodies).
    """
    robot = robot.rigid() if robot.model.tree.has_gear_terms else robot  # It spares a kernel.
    width = len(column_names(robot.model.tree))
    chosen = [width * (body.index - 1) + column for body in fitted for column in range(10)]
    return robot.torque_regressor(*motion)[:, :, chosen]


def regression(samples: Samples, scale: Array, payload_link: str | None) -> Regression:
    """Set up the regression for the drives, and for either the links or one payload.

    Args:
        samples: The data, and the robot that the fit starts from.
        scale: The effort for one N·m or N, shape (joints,).
        payload_link: Fit a payload on this link. None fits the links.

    Returns:
        The problem, weighted by the errors of the description. The drive of a joint that never
        moved is held.
    """
    robot = samples.robot
    mass = _moving_mass(samples, scale)
    if payload_link is None:
        fitted = bodies.link_bodies(robot.model, mass, samples.has_effort)
    else:
        fitted = [bodies.payload_body(robot.model, payload_link, mass)]
    no_drives = {name: dict.fromkeys(REGRESSOR_FIELDS, 0.0) for name in robot.joint_names}
    no_mass = {link: Inertia() for body in fitted for link in body.links}
    unfitted = _with_inertias(Calibration(joints=no_drives), no_mass, payload_link)
    drives = Drives.of(robot.model)
    drives = (
        replace(drives, load=samples.gravity_torque())
        if robot.model.tree.has_gear_terms
        else drives
    )
    start = ModelParameters(
        np.reshape([body.start for body in fitted], (-1, 10)),
        drives.coefficients(),
        np.array([joint.offset for joint in samples.joints]),
        scale,
    )
    torque = samples.evaluate(lambda robot: robot.inverse_dynamics)
    errors = samples.effort - scale * torque - start.offset
    # Any one term of a joint may be off by about as much as the description misses that joint.
    residual = np.maximum(samples.rms(errors / scale), 1e-3 * samples.rms(torque) + 1e-9)
    is_excited = samples.has_effort & ['still' not in joint.lacks for joint in coverage(samples)]
    problem = Regression(
        samples,
        fitted,
        samples.evaluate(lambda robot: partial(body_columns, robot, fitted)),
        samples.evaluate(lambda robot: calibrated(robot, unfitted).inverse_dynamics),
        drives,
        start,
        drive_units=drive_units(samples, drives, np.where(is_excited, residual, 0.0), start.drives),
        offset_units=residual * np.abs(scale),
        weights=np.ones_like(errors),
        torque=torque,
        scale_change=np.zeros(robot.nv),
    )
    return problem.reweighted(errors)


def drive_units(samples: Samples, drives: Drives, residual: Array, present: Array) -> Array:
    """Say how far each coefficient of each drive may plausibly be off.

    Args:
        samples: The data.
        drives: Whose `fields` are meant.
        residual: The torque that any one term may account for, in N·m or N, shape (joints,).
        present: Where it is zero, a gear term is held at its start. Shape (joints, fields).

    Returns:
        Shape (joints, fields), each in its coefficient's unit.
    """
    motion = np.outer((_ORDINARY_SPEED, _ORDINARY_ACCELERATION), joint_units(samples.robot))
    load = residual / _ORDINARY_LOAD_FRICTION + 1e-9
    if drives.load is not None:
        load = np.maximum(load, samples.rms(drives.load))
    ordinary = np.column_stack([unit_torque(Drive(), x, *motion, load) for x in drives.fields])
    is_held = (present == 0.0) & [name in GEAR_COEFFICIENTS for name in drives.fields]
    return np.where(is_held, 0.0, residual[:, None] / ordinary)


def calibration(problem: Regression, x: Array, payload_link: str | None) -> Calibration:
    """Turn a solution into a calibration, rounded to seven digits.

    Args:
        problem: The regression that was solved.
        x: Its unknowns.
        payload_link: As it was given to `regression`.

    Returns:
        Only what differs from the robot's own values. Unless a payload was fitted, links that
        were not physical are mended too.
    """
    values = problem.values(x)
    model = problem.samples.robot.model
    names = model.coordinates
    inertias = {}
    if payload_link is None:
        inertias = {name: bodies.solid(link) for name, link in model.links.items() if link.defect()}
    for body, parameters in zip(problem.bodies, values.bodies, strict=True):
        if (parameters != body.start).any():
            inertias |= body.split_among_links(parameters)
    linear = dict(zip(problem.drives.fields, np.maximum(values.drives.T, 0.0), strict=True))
    fitted = {**problem.drives.values, **linear, 'scale': values.scale, 'offset': values.offset}
    joints = {}
    for i, joint in enumerate(model.coordinate_joints()):
        if changed := [key for key in fitted if fitted[key][i] != getattr(joint, key)]:
            joints[joint.name] = {key: float(f'{fitted[key][i]:.{_DIGITS}g}') for key in changed}
    added = problem.drives.ratios - Drives.of(model).ratios
    coupling = {
        name: {names[other]: float(row[other]) for other in np.flatnonzero(row)}
        for name, row in zip(names, added, strict=True)
        if row.any()
    }
    return _with_inertias(Calibration(joints=joints, coupling=coupling), inertias, payload_link)


def uncertainty_removed(problem: Regression) -> dict[str, float]:
    """Give 1 - σ_posterior / σ_prior for each '<joint>.<parameter>' of `problem`."""
    robot = problem.samples.robot
    carriers = [robot.model.tree.bodies[body.index - 1].joint for body in problem.bodies]
    names = [
        *(f'{joint}.{column}' for joint in carriers for column in INERTIAL_COLUMNS),
        *(f'{joint}.{value}' for joint in robot.joint_names for value in problem.drives.fields),
        *(f'{joint}.offset' for joint in robot.joint_names),
    ]
    prior = PriorWidths(1.0, 1.0)
    before = np.sqrt(np.diag(problem.covariance(prior, with_samples=False)))
    left = np.minimum(problem.uncertainty(prior) / np.where(before > 0.0, before, 1.0), 1.0)
    return dict(zip(names, (1.0 - left).tolist(), strict=False))


def _with_inertias(
    changes: Calibration, inertias: Mapping[str, Inertia], payload_link: str | None
) -> Calibration:
    entries = {name: inertial_entry(inertia, _DIGITS) for name, inertia in inertias.items()}
    return replace(changes, **{'links' if payload_link is None else 'payloads': entries})
