"""From a robot to the regression that fits it, and from fitted values to a calibration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.regressor import COLUMNS
from robodyn_ros.estimation.identification import bodies
from robodyn_ros.estimation.identification.bodies import Part
from robodyn_ros.estimation.identification.coverage import Coverage
from robodyn_ros.estimation.identification.drives import Drives, unit_torque
from robodyn_ros.estimation.identification.regression import Freedom, Regression, Values
from robodyn_ros.estimation.identification.samples import Samples
from robodyn_ros.model.calibration import Calibration, inertial_entry
from robodyn_ros.model.drive import REGRESSOR_FIELDS, Drive
from robodyn_ros.model.inertia import Inertia
from robodyn_ros.model.model import EARTH_GRAVITY
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units

_ORDINARY_SPEED = 1.0  # rad/s
_ORDINARY_ACCELERATION = 3.0  # rad/s²
_DIGITS = 7


def _moving_mass(robot: Robot, samples: Samples, scale: Array) -> float:
    """The description's, unless it is too light to need the torques that were measured."""
    described = float(robot.model.body_inertias()[1:, 0].sum())
    lever = np.where(joint_units(robot) == 1.0, bodies.reach(robot.model) / 2, 1.0)
    needed = samples.rms(samples.effort / scale) / lever / np.linalg.norm(EARTH_GRAVITY)
    return max(described, float(needed.max()), 1e-6)


def calibrated(robot: Robot, changes: Calibration) -> Robot:
    return Robot(changes.apply(robot.model), robot.backend)


def part_columns(robot: Robot, parts: Sequence[Part], q: Array, v: Array, a: Array) -> Array:
    chosen = [len(COLUMNS) * (part.body - 1) + column for part in parts for column in range(10)]
    return robot.torque_regressor(q, v, a)[:, :, chosen]


def regression(
    samples: Samples, scale: Array, joints: Sequence[Coverage], payload_link: str | None
) -> Regression:
    """For the links, or else for the payload on `payload_link`."""
    robot = samples.robot
    mass = _moving_mass(robot, samples, scale)
    if payload_link is None:
        parts = bodies.link_parts(robot.model, mass, samples.has_effort)
    else:
        parts = [bodies.payload_part(robot.model, payload_link, mass)]
    unfitted = _with_inertias(
        Calibration(
            joints={name: dict.fromkeys(REGRESSOR_FIELDS, 0.0) for name in robot.joint_names}
        ),
        {link: Inertia() for part in parts for link in part.pieces},
        payload_link,
    )
    own = robot.model.coordinate_joints()
    start = Values(
        np.reshape([part.start for part in parts], (-1, 10)),
        np.array([[max(getattr(joint, name), 0.0) for name in REGRESSOR_FIELDS] for joint in own]),
        np.array([joint.offset for joint in own]),
        scale,
    )
    torque = samples.evaluate(lambda robot: robot.inverse_dynamics)
    errors = samples.effort - scale * torque - start.offset
    # Any one term of a joint may be off by about as much as the description misses that joint.
    miss = np.maximum(samples.rms(errors / scale), 1e-3 * samples.rms(torque) + 1e-9)
    motion = np.outer((_ORDINARY_SPEED, _ORDINARY_ACCELERATION), joint_units(robot))
    ordinary = np.column_stack([unit_torque(Drive(), name, *motion) for name in REGRESSOR_FIELDS])
    moved = np.array(['still' not in joint.lacks for joint in joints])
    problem = Regression(
        samples,
        parts,
        samples.evaluate(lambda robot: lambda *motion: part_columns(robot, parts, *motion)),
        samples.evaluate(lambda robot: calibrated(robot, unfitted).inverse_dynamics),
        Drives.of(robot.model),
        start,
        drive_widths=(miss * moved * samples.has_effort)[:, None] / ordinary,
        offset_widths=miss * np.abs(scale),
        weights=np.ones_like(errors),
        torque=torque,
        scale_change=np.zeros(robot.nv),
    )
    return problem.reweighted(errors)


def calibration(
    robot: Robot, problem: Regression, x: Array, payload_link: str | None
) -> Calibration:
    """Only what differs from the robot's own values."""
    values, model, names = problem.values(x), robot.model, robot.joint_names
    inertias = {}
    if payload_link is None:
        inertias = {name: bodies.solid(link) for name, link in model.links.items() if link.defect()}
    for part, parameters in zip(problem.parts, values.parts, strict=True):
        if (parameters != part.start).any():
            inertias |= part.shared_out(parameters)
    joints = {}
    for i, joint in enumerate(model.coordinate_joints()):
        fitted = {
            **{name: column[i] for name, column in problem.drives.values.items()},
            **dict(zip(REGRESSOR_FIELDS, np.maximum(values.drives[i], 0.0), strict=True)),
            'scale': values.scale[i],
            'offset': values.offset[i],
        }
        changed = {
            k: float(f'{x:.{_DIGITS}g}') for k, x in fitted.items() if x != getattr(joint, k)
        }
        if changed:
            joints[joint.name] = changed
    added = problem.drives.ratios - Drives.of(model).ratios
    coupling = {
        name: {names[other]: float(row[other]) for other in np.flatnonzero(row)}
        for name, row in zip(names, added, strict=True)
        if row.any()
    }
    return _with_inertias(Calibration(joints=joints, coupling=coupling), inertias, payload_link)


def seen(robot: Robot, problem: Regression) -> dict[str, float]:
    """For each value, the share of its uncertainty that the samples remove."""
    carriers = [robot.model.tree.bodies[part.body - 1].joint for part in problem.parts]
    names = [
        *(f'{joint}.{column}' for joint in carriers for column in COLUMNS[:10]),
        *(f'{joint}.{value}' for joint in robot.joint_names for value in REGRESSOR_FIELDS),
        *(f'{joint}.offset' for joint in robot.joint_names),
    ]
    freedom = Freedom(1.0, 1.0)
    before = np.sqrt(np.diag(problem.covariance(freedom, with_samples=False)))
    left = np.minimum(problem.uncertainty(freedom) / np.where(before > 0.0, before, 1.0), 1.0)
    return dict(zip(names, (1.0 - left).tolist(), strict=False))


def _with_inertias(
    changes: Calibration, inertias: Mapping[str, Inertia], payload_link: str | None
) -> Calibration:
    entries = {name: inertial_entry(inertia, _DIGITS) for name, inertia in inertias.items()}
    return replace(changes, **{'links' if payload_link is None else 'payloads': entries})
