"""Reduce a short run of joint states to one reading: an equation for the payload at each joint.

    measured torque - the model's without the payload = Y(q, v, a, gravity) θ + errors

θ holds the payload's ten inertial parameters in its link's frame: the mass, the mass times the
centre, and the tensor about the origin. Both sides are averaged over the run. As in the momentum
observer, the acceleration then enters only as the change of velocity from the run's start to its
end, so its noise is not amplified.
"""

import functools
import math
from collections.abc import Collection
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics import friction, rnea
from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.kinematics import joint_torques, relative_poses, world_poses
from robodyn_ros.dynamics.mechanism import Mechanism, pack, parameter_count
from robodyn_ros.dynamics.scalars import Scalar, Scalars, magnitude
from robodyn_ros.dynamics.spatial import Force, Transform
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.estimation.collision.gears import held_friction
from robodyn_ros.kernels.kernel import BoundKernel, Kernel, like
from robodyn_ros.kernels.program import trace
from robodyn_ros.model.drive import DRIVE_TERMS
from robodyn_ros.model.tree import Tree
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_unit, joint_units

PARAMETERS = 10
"""The length of θ."""
_TORQUE_ROWS = 6  # The kernel gives these before Yᵀ.
_STUCK_BELOW = 0.02  # In rad/s.
_SLACK = 0.02  # In rad: by so much, a run's velocities and positions may always disagree.
_LOAD_STEP = 1e-3  # In N·m, for the slope of a gear's friction against its load.


class Reading(NamedTuple):
    """Means over one run of samples, or over several with a leading axis.

    Torques are in N·m or N, and have the shape (joints,).

    Attributes:
        stamp: The run's end, in s.
        position: At its end, in rad, or in quarters of a metre on a sliding joint.
        travel: How far each joint moved during it, in the same unit.
        residual: The measured torque less the model's.
        regressor: Y, of shape (joints, 10).
        sideways: The torques of three horizontal forces on the link, each 1 kg times a world
            axis crossed with gravity, of shape (joints, 3).
        rigid: The model's torque without its drives.
        losses: The model's damping and friction.
        dry: The friction that the gears can hold at rest.
        stuck: The part of `dry` that is unknown, because the gears hardly turn.
        inertial: The part of the model's torque that accelerates the arm.
    """

    stamp: Array
    position: Array
    travel: Array
    residual: Array
    regressor: Array
    sideways: Array
    rigid: Array
    losses: Array
    dry: Array
    stuck: Array
    inertial: Array


class ReadingTaker:
    """Takes readings for one link of one robot.

    Args:
        robot: The calibrated model. Its payload on `link` is left out.
        link: The link that carries the payload.
        terms: Those of `TERMS` that the driver's effort includes.
    """

    def __init__(self, robot: Robot, link: str, terms: Collection[str]) -> None:
        model = robot.model.with_payload(link, 0.0, np.zeros(3), None)
        model = model.with_scaled_drives(**dict.fromkeys(set(DRIVE_TERMS) - set(terms), 0.0))
        body, placement = model.frame(link)
        units = [joint_unit(model.joint_of(driven)) for driven, _ in model.tree.drives]
        parameters = [*pack(model), *placement[:3].ravel().tolist(), *units]
        kernel = _kernel(model.tree, body, 'inertia' in terms, 'coriolis' in terms)
        self._torques = BoundKernel(kernel, parameters, like(robot.backend)).fastest_call()
        joints = model.coordinate_joints()
        self._scale = np.array([joint.scale for joint in joints])
        self._offset = np.array([joint.offset for joint in joints])
        self._lag = np.array([1.0 / (math.tau * (j.effort_cutoff or math.inf)) for j in joints])
        self._units = joint_units(robot)
        self._names = robot.joint_names

    def columns(self, q: ArrayLike, v: ArrayLike, a: ArrayLike, gravity: ArrayLike) -> Array:
        """Compute Yᵀ, of shape (10, joints), for one state and gravity in SI units."""
        return self._torques(q, v, a, gravity)[_TORQUE_ROWS : _TORQUE_ROWS + PARAMETERS]

    def read(self, stamps: Array, samples: Array, gravity: Array) -> Reading:
        """Average a run of at least two samples.

        Args:
            stamps: Rising, in s, shape (samples,).
            samples: Position, velocity and effort, shape (samples, 3, joints).
            gravity: In m/s² in the world frame, shape (samples, 3).

        Raises:
            ArgumentError: A joint's velocities do not add up to its change of position, or the
                values are so large that the torque overflows.
        """
        position, velocity, effort = samples.swapaxes(0, 1)
        steps = np.diff(stamps)[:, None]
        seconds = stamps[-1] - stamps[0]
        weights = steps[:, 0] / seconds
        speed = 0.5 * (velocity[1:] + velocity[:-1])
        travel = seconds * (weights @ speed) / self._units
        self._require_agreement(travel, (position[-1] - position[0]) / self._units)
        middle = position[1:] - 0.5 * steps * speed  # A mean is wrong where an angle wraps.
        torques = self._torques(middle, speed, np.diff(velocity, axis=0) / steps, gravity[1:])
        total, rigid, losses, dry, stuck, inertial, *columns = np.tensordot(weights, torques, 1)
        measured = weights @ (0.5 * (effort[1:] + effort[:-1]))
        measured += self._lag * (effort[-1] - effort[0]) / seconds  # Undoes the driver's low-pass.
        return Reading(
            stamp=stamps[-1],
            position=position[-1] / self._units,
            travel=np.abs(travel),
            residual=(measured - self._offset) / self._scale - total,
            regressor=np.transpose(columns[:PARAMETERS]),
            sideways=np.transpose(columns[PARAMETERS:]),
            rigid=rigid,
            losses=losses,
            dry=dry,
            stuck=stuck,
            inertial=inertial,
        )

    def _require_agreement(self, travel: Array, change: Array) -> None:
        """Some drivers send zeros for velocities. Friction would then be weighed as a load."""
        miss = np.abs((change - travel + math.pi) % math.tau - math.pi)  # An angle may wrap.
        is_off = (miss > _SLACK + 0.5 * np.abs(travel)) | (np.abs(travel) > math.pi)
        if is_off.any():
            names = listing(compress(self._names, is_off))
            raise ArgumentError(f'the velocities do not match the positions of {names}')


@functools.lru_cache(maxsize=8)
def _kernel(tree: Tree, body: int, has_inertia: bool, has_coriolis: bool) -> Kernel:
    count = parameter_count(tree)
    rest = [0.0] * tree.nv

    def function(parameters: Scalars, q: Scalars, v: Scalars, a: Scalars, g: Scalars) -> Scalars:
        mechanism = replace(Mechanism.unpack(tree, parameters), gravity=Vector(*g))
        placement = Transform.from_rows(parameters[count : count + 12])
        motion = (v if has_coriolis else rest, a if has_inertia else rest)
        relative = relative_poses(mechanism, q)
        rigid = joint_torques(tree, relative, rnea.net_forces(mechanism, relative, *motion))
        drives = friction.drive_torques(mechanism, q, v, a)
        losses = friction.drive_torques(mechanism.with_scaled_drives(spring=0.0), q, v, rest)
        dry, stuck, per_load = _gears(mechanism, parameters[count + 12 :], q, v)
        total = [x + y for x, y in zip(rigid, drives, strict=True)]
        rows = [total, rigid, losses, dry, stuck, rnea.inertial_torque(mechanism, q, motion[1])]
        carrier = list(rnea.body_motions(mechanism, relative, *motion))[body]

        def torques_of(force: Force) -> list[Scalar]:
            forces = [force if index == body else Force() for index in range(len(relative))]
            return joint_torques(tree, relative, forces)

        for unit in np.eye(PARAMETERS).tolist():
            inertia = RigidInertia.from_parameters(unit).to_parent(placement)
            column = torques_of(rnea.net_force(inertia, carrier))
            # The payload loads the gears too, and so adds to their friction.
            rows.append([x * (1.0 + share) for x, share in zip(column, per_load, strict=True)])
        to_body = world_poses(tree, relative)[body].rotation.apply_transposed
        for axis in np.eye(3).tolist():
            force = to_body(Vector(*axis).cross(mechanism.gravity))
            rows.append(torques_of(Force(force, placement.translation.cross(force))))
        return [value for row in rows for value in row]

    inputs = {'q': tree.nv, 'v': tree.nv, 'a': tree.nv, 'gravity': 3}
    shape = (_TORQUE_ROWS + PARAMETERS + 3, tree.nv)
    return Kernel(trace(function, count + 12 + len(tree.drives), inputs, shape))


def _gears(
    mechanism: Mechanism, units: Scalars, q: Scalars, v: Scalars
) -> tuple[list[Scalar], list[Scalar], list[Scalar]]:
    """For each joint: `Reading.dry`, `Reading.stuck`, and the friction that a unit of load adds."""
    tree = mechanism.tree
    dry, stuck, per_load = ([0.0] * tree.nv for _ in range(3))
    states = friction.drive_states(mechanism, q, v, [0.0] * tree.nv)
    for (body, ratios), state, unit in zip(tree.drives, states, units, strict=True):
        drive = mechanism.drives[body.index]
        held = held_friction(drive, state.load)
        pace = magnitude(state.speed) / (_STUCK_BELOW * unit)
        heavier = state._replace(load=state.load + _LOAD_STEP)
        added = friction.friction_torque(drive, heavier) - friction.friction_torque(drive, state)
        for coordinate, ratio in ratios:
            dry[coordinate] += abs(ratio) * held
            stuck[coordinate] += abs(ratio) * held / (1.0 + pace * pace * pace * pace)
        for coordinate, ratio in ratios[:1]:
            per_load[coordinate] += added * (ratio / _LOAD_STEP)
    return dry, stuck, per_load
