"""What acts inside the joints: damping, friction, springs and rotor inertia."""

from itertools import product

from robodyn_ros.dynamics.joints import JOINT_TYPES
from robodyn_ros.dynamics.kinematics import combine, joint_position
from robodyn_ros.dynamics.mechanism import JointValues, Mechanism, Values
from robodyn_ros.dynamics.scalars import Scalar, minimum, tanh
from robodyn_ros.model.tree import Body


def drive_torques(mechanism: Mechanism, q: Values, v: Values, a: Values) -> list[Scalar]:
    """The torques that the drives and springs take, before any reaches a link."""
    torques = [0.0] * mechanism.tree.nv
    for body in mechanism.tree.bodies:
        joint = mechanism.joints[body.index]
        for drive in body.drives:
            speed = combine(drive, v)
            taken = (
                joint.rotor_inertia * combine(drive, a)
                + joint.damping * speed
                + joint.friction * tanh(speed * _sharpness(joint))
            )
            for coordinate, ratio in drive:
                torques[coordinate] += taken * ratio
        _, pulls = unit_spring(mechanism, body, q)
        for (coordinate, ratio), pull in zip(body.ratios, pulls, strict=False):
            torques[coordinate] += joint.stiffness * pull * ratio
    return torques


def _sharpness(joint: JointValues) -> Scalar:
    """1 / friction_speed, but zero without friction, which lets a kernel skip the tangents.

    An algorithm cannot branch, so a ceiling does that. No friction above 1e-90 is affected.
    """
    return minimum(1.0 / joint.friction_speed, joint.friction * joint.friction * 1e200)


def unit_spring(mechanism: Mechanism, body: Body, q: Values) -> tuple[Scalar, Values]:
    """The energy and the torques of a joint's spring, for each unit of its stiffness."""
    stretch = joint_position(mechanism, body, q)
    if not body.has_quaternion:
        stretch = [stretch[0] - mechanism.joints[body.index].rest_position]
    return JOINT_TYPES[body.kind].spring(stretch)


def rotor_mass_matrix(mechanism: Mechanism) -> list[list[Scalar]]:
    matrix = [[0.0] * mechanism.tree.nv for _ in range(mechanism.tree.nv)]
    for body in mechanism.tree.bodies:
        rotor_inertia = mechanism.joints[body.index].rotor_inertia
        for drive in body.drives:
            for (row, row_ratio), (column, column_ratio) in product(drive, repeat=2):
                matrix[row][column] += rotor_inertia * (row_ratio * column_ratio)
    return matrix
