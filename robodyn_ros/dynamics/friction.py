"""The law of a drive, and the joint torques of all drives and springs.

`friction_torque` is the only place that says how a drive loses torque. Inverse and forward
dynamics, their derivatives, the regressor, the simulator, identification and exported C call it.
Units are those of a turning joint. On a sliding one, read m for rad and N for N·m.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

from robodyn_ros.dynamics.joints import JOINT_TYPES
from robodyn_ros.dynamics.kinematics import combine, joint_position
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars, magnitude, maximum, minimum, tanh
from robodyn_ros.model.drive import DRIVE_TERMS, Drive, coefficients_of
from robodyn_ros.model.tree import Body, Tree

_CREEP = 1e-12  # rad/s; stands in for rest where a torque is divided by the speed.


class DriveState(NamedTuple):
    """All that the law knows about a drive at one instant.

    A law that needs more, such as the load or a memory of past motion, adds a field here. Its
    default is what callers get that have no such value: a single state has no history.

    Attributes:
        speed: In rad/s, on the joint's side of the gear.
        acceleration: In rad/s², likewise.
    """

    speed: Scalar
    acceleration: Scalar = 0.0


def friction_torque(drive: Drive, state: DriveState) -> Scalar:
    """Compute the torque that a drive loses, in N·m. It has the sign of the speed w.

        damping · w + friction · tanh(w / friction_speed)

    The law must be linear in each coefficient of `Drive`, and must not branch: it runs on floats,
    on a kernel's symbols, and entry by entry on arrays.

    Args:
        drive: The drive's values.
        state: Its motion.
    """
    # This is 1 / friction_speed, but zero without friction, which lets a kernel skip the tanh.
    # No friction above 1e-90 is affected.
    sharpness = minimum(1.0 / drive.friction_speed, drive.friction * drive.friction * 1e200)
    viscous = drive.damping * state.speed
    coulomb = drive.friction * tanh(state.speed * sharpness)
    return viscous + coulomb


def drive_torque(drive: Drive, state: DriveState) -> Scalar:
    """Compute what a drive takes, in N·m: rotor_inertia · acceleration + `friction_torque`."""
    return drive.rotor_inertia * state.acceleration + friction_torque(drive, state)


def equivalent_damping(drive: Drive, speed: Scalar) -> Scalar:
    """Compute the viscous damping that would lose as much as the drive does at one speed.

    Args:
        drive: The drive's values.
        speed: In rad/s. At zero, the result is the slope of the law.

    Returns:
        friction_torque(|speed|) / |speed|, in N·m·s/rad.
    """
    speed = maximum(magnitude(speed), _CREEP)
    return friction_torque(drive, DriveState(speed)) / speed


def unit_drive(drive: Drive, coefficient: str) -> Drive:
    """Return the drive with one coefficient at one and the others at zero.

    Its torque is that coefficient's column of a regressor.
    """
    zeros = dict.fromkeys(coefficients_of(*DRIVE_TERMS), 0.0)
    return replace(drive, **zeros | {coefficient: 1.0})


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
    for body in mechanism.tree.bodies:
        drive = mechanism.drives[body.index]
        for ratios in body.drives:
            taken = drive_torque(drive, DriveState(combine(ratios, v), combine(ratios, a)))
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
