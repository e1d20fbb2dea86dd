"""The law of a drive, and the joint torques of all drives and springs.

`friction_torque` is the only place that says how a drive loses torque. Inverse and forward
dynamics, their derivatives, the regressor, the simulator, identification and exported C call it.
Units are those of a turning joint. On a sliding one, read m for rad and N for N·m.

A gear remembers how it last turned. Each drive has two states z from -1 to 1, which follow its
travel Δθ and stop at their ends, as a spring does that drags a block:

    z ← clip(z + Δθ / x, -1, 1),    x = presliding_travel for z1, and hysteresis_travel for z2

Where there is no history, both are tanh(w / friction_speed): the gear has settled into its motion.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

from robodyn_ros.dynamics.joints import JOINT_TYPES
from robodyn_ros.dynamics.kinematics import combine, joint_position, joint_torques, relative_poses
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.regrouping import regrouped_inertias
from robodyn_ros.dynamics.scalars import Scalar, Scalars, magnitude, maximum, minimum, power, tanh
from robodyn_ros.dynamics.spatial import Motion
from robodyn_ros.model.drive import DRIVE_TERMS, Drive, coefficients_of
from robodyn_ros.model.tree import Body, Tree

_CREEP = 1e-12  # rad/s; stands in for rest where a torque is divided by the speed.
_LINEAR_BELOW = 0.01  # rad/s; a power under one would have an infinite slope at rest.


class DriveState(NamedTuple):
    """All that the law knows about a drive at one instant.

    A law that needs more adds a field here. Its default is what callers get that have no such
    value: a single state has no history.

    Attributes:
        speed: In rad/s, on the joint's side of the gear.
        acceleration: In rad/s², likewise.
        load: The gravity torque that the gear carries, in N·m, of either sign.
        memory: The states z1 and z2, or nothing where there is no history.
    """

    speed: Scalar
    acceleration: Scalar = 0.0
    load: Scalar = 0.0
    memory: Scalars = ()


def friction_torque(drive: Drive, state: DriveState) -> Scalar:
    """Compute the torque that a drive loses, in N·m. While it slides, that opposes its speed w.

        damping · w · (w² + 0.01²)^((damping_exponent - 1) / 2)
        + friction · tanh(w / friction_speed)
        + presliding · z1 + hysteresis · z2 + load_friction · |load| · (z1 + z2) / 2

    The law must be linear in each coefficient of `Drive`, and must not branch: it runs on floats,
    on a kernel's symbols, and entry by entry on arrays.

    Args:
        drive: The drive's values.
        state: Its motion.
    """
    speed = state.speed
    curve = power(speed * speed + _LINEAR_BELOW**2, 0.5 * (drive.damping_exponent - 1.0))
    viscous = drive.damping * speed * curve
    direction = sliding_direction(drive, speed)
    short, long = state.memory or (direction, direction)
    short_limit, long_limit = memory_limits(drive, state.load)
    coulomb = drive.friction * direction + short_limit * short + long_limit * long
    return viscous + coulomb


def sliding_direction(drive: Drive, speed: Scalar) -> Scalar:
    """Compute tanh(speed / friction_speed), or zero for a drive with no dry friction at all."""
    # A sharpness of zero lets a kernel skip the tanh. No friction above 1e-90 is affected.
    dry = drive.friction + drive.presliding + drive.hysteresis + drive.load_friction
    return tanh(speed * minimum(1.0 / drive.friction_speed, dry * dry * 1e200))


def memory_limits(drive: Drive, load: Scalar) -> tuple[Scalar, Scalar]:
    """Compute the torques that z1 and z2 stand for when they are 1, in N·m, at a load in N·m."""
    shared = 0.5 * drive.load_friction * magnitude(load)
    return drive.presliding + shared, drive.hysteresis + shared


def memory_stiffness(drive: Drive, load: Scalar) -> Scalar:
    """Compute the stiffness of a gear that has not begun to slide, in N·m/rad, at a load in N·m."""
    short_limit, long_limit = memory_limits(drive, load)
    return short_limit / drive.presliding_travel + long_limit / drive.hysteresis_travel


def drive_torque(drive: Drive, state: DriveState) -> Scalar:
    """Compute what a drive takes, in N·m: rotor_inertia · acceleration + `friction_torque`."""
    return drive.rotor_inertia * state.acceleration + friction_torque(drive, state)


def equivalent_damping(drive: Drive, speed: Scalar) -> Scalar:
    """Compute the viscous damping that would lose as much as the drive does at one speed.

    Args:
        drive: The drive's values.
        speed: In rad/s. At zero, the result is the slope of the law.

    Returns:
        friction_torque(|speed|) / |speed|, in N·m·s/rad, without the parts that have a memory.
    """
    speed = maximum(magnitude(speed), _CREEP)
    return friction_torque(drive, DriveState(speed, memory=(0.0, 0.0))) / speed


def unit_drive(drive: Drive, coefficient: str) -> Drive:
    """Return the drive with one coefficient at one and the others at zero.

    Its torque is that coefficient's column of a regressor.
    """
    zeros = dict.fromkeys(coefficients_of(*DRIVE_TERMS), 0.0)
    return replace(drive, **zeros | {coefficient: 1.0})


def drive_states(mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars) -> list[DriveState]:
    """Compute the state of each of `Tree.drives`, with the mechanism's memory if it has one.

    Args:
        mechanism: The robot.
        q: Positions in rad, length nq.
        v: Velocities in rad/s, length nv.
        a: Accelerations in rad/s², length nv.
    """
    tree = mechanism.tree
    loads = _gravity_loads(mechanism, q) if tree.has_gear_terms else [0.0] * tree.nv
    return [
        DriveState(
            speed=combine(ratios, v),
            acceleration=combine(ratios, a),
            load=loads[ratios[0][0]] if ratios else 0.0,
            memory=mechanism.memory[2 * number : 2 * number + 2],
        )
        for number, (_, ratios) in enumerate(tree.drives)
    ]


def _gravity_loads(mechanism: Mechanism, q: Scalars) -> list[Scalar]:
    """g(q). Inertia is no part of the load, so the torque stays linear in the acceleration."""
    relative = relative_poses(mechanism, q)
    upward = [mechanism.root_acceleration()]
    for body in mechanism.tree.bodies:
        upward.append(relative[body.index].rotation.apply_transposed(upward[body.parent]))
    pairs = zip(regrouped_inertias(mechanism), upward, strict=True)
    weights = [inertia @ Motion(linear=up) for inertia, up in pairs]
    return joint_torques(mechanism.tree, relative, weights)


def drive_torques(mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars) -> list[Scalar]:
    """Compute the joint torques that drives and springs take, before any reaches a link.

    With R the map from joint speeds to drive speeds, the drives take Rᵀ · drive_torque(R v, R a).

    Args:
        mechanism: The robot.
        q: Positions in rad, length nq.
        v: Velocities in rad/s, length nv.
        a: Accelerations in rad/s², length nv.

    Returns:
        Torques in N·m, length nv.
    """
    torques = [0.0] * mechanism.tree.nv
    states = iter(drive_states(mechanism, q, v, a))
    for body in mechanism.tree.bodies:
        drive = mechanism.drives[body.index]
        for ratios in body.drives:
            taken = drive_torque(drive, next(states))
            for coordinate, ratio in ratios:
                torques[coordinate] += taken * ratio
        _, pulls = unit_spring(mechanism, body, q)
        for (coordinate, ratio), pull in zip(body.ratios, pulls, strict=False):
            torques[coordinate] += drive.stiffness * pull * ratio
    return torques


def unit_spring(mechanism: Mechanism, body: Body, q: Scalars) -> tuple[Scalar, Scalars]:
    """Compute the state of the spring on a body's joint, for each unit of its stiffness.

    Args:
        mechanism: The robot.
        body: The body that the joint moves.
        q: Positions in rad, length nq.

    Returns:
        The spring's energy, and the torque that holds it on each of the joint's axes.
    """
    stretch = joint_position(mechanism, body, q)
    if not body.has_quaternion:
        stretch = [stretch[0] - mechanism.drives[body.index].rest_position]
    return JOINT_TYPES[body.kind].spring(stretch)


def drive_matrix(tree: Tree, weights: Scalars) -> list[list[Scalar]]:
    """Compute Rᵀ diag(weights) R, an nv x nv matrix, from a weight for each body's drives.

    Rotor inertias give the rotors' share of the mass matrix, and dampings the damping matrix.
    """
    matrix = [[0.0] * tree.nv for _ in range(tree.nv)]
    for body, weight in zip(tree.bodies, weights, strict=True):
        for ratios in body.drives:
            for (row, row_ratio), (column, column_ratio) in product(ratios, repeat=2):
                matrix[row][column] += weight * (row_ratio * column_ratio)
    return matrix
