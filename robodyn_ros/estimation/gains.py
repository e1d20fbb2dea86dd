"""Propose gains for the joint PD term from a robot's inertia and its control rate."""

from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import SingularMassError
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units

_POSES = 300
_DELAY_PERIODS = 2.0  # One until a state is read, and one until the command is applied.
_TRANSPORT = 0.002  # s, to the node and back.
# A delayed damper is unstable from π/2 on, so this leaves a gain margin of about four.
_DELAY_PHASE = 0.35
_DAMPING_RATIO = 0.7
_FASTEST = 30.0  # rad/s. The model knows nothing of the gears' elasticity, which rings above this.
_SATURATING_ERROR = 0.1  # rad: no smaller error may ask for the whole effort limit.


class Gains(NamedTuple):
    """Gains of torque = kp · position error + kd · velocity error. Arrays have the shape (nv,).

    Attributes:
        kp: In N·m/rad or N/m.
        kd: In N·m·s/rad or N·s/m.
        inertia: Each joint's median diagonal entry of the mass matrix, in kg·m² or kg.
        delay: The delay around the loop that they allow for, in s.
    """

    kp: Array
    kd: Array
    inertia: Array
    delay: float


def propose_gains(robot: Robot, rate: float) -> Gains:
    """Find gains that stay stable in any pose, and are well damped in a usual one.

    A delay T limits the damping. Each kd is in proportion to the least inertia that its joint can
    show, 1 / max (M⁻¹)ᵢᵢ, and all are scaled until the largest eigenvalue of M⁻¹ Kd is 0.35 / T.
    Then kp = (kd + b/2)² / (4 ζ² Mᵢᵢ), with the drive's damping b, and ζ = 0.7 at the median Mᵢᵢ.
    The extremes are taken over seeded random poses within the limits. kp is lowered if it exceeds
    kd / 4T, makes the joint faster than 30 rad/s, or reaches the effort limit within 0.1 rad. kd
    is lowered to critical damping.

    Args:
        robot: With joints of one coordinate, and with its rotor inertias and payloads.
        rate: Of the control loop, in Hz.

    Raises:
        SingularMassError: A joint moves no mass.
    """
    joints = robot.model.coordinate_joints()
    unit = joint_units(robot)
    home = np.array([joint.home for joint in joints])
    lower = np.maximum([joint.limits.lower for joint in joints], home - np.pi * unit)
    upper = np.minimum([joint.limits.upper for joint in joints], home + np.pi * unit)
    mass = robot.mass_matrix(np.random.default_rng(0).uniform(lower, upper, (_POSES, robot.nv)))
    inertia = np.median(np.diagonal(mass, axis1=1, axis2=2), axis=0)
    if np.linalg.eigvalsh(mass).min() <= 1e-12 * inertia.max():
        light = robot.joint_names[int(inertia.argmin())]
        raise SingularMassError(f'no gains follow from a singular mass matrix: look at {light}')
    inverse = np.linalg.inv(mass)
    least = 1 / np.diagonal(inverse, axis1=1, axis2=2).max(axis=0)
    fastest_mode = np.linalg.eigvalsh(inverse * np.sqrt(np.outer(least, least))).max()
    delay = _DELAY_PERIODS / rate + _TRANSPORT
    most_kd = least * _DELAY_PHASE / (delay * fastest_mode)
    # An arm that compensates its own friction may leave only a part of the drives' damping.
    damping = most_kd + np.maximum([joint.damping for joint in joints], 0.0) / 2
    kp = np.minimum.reduce([
        damping**2 / (4 * _DAMPING_RATIO**2 * inertia),
        most_kd / (4 * delay),  # A delayed spring takes kp · T of the damping away.
        inertia * _FASTEST**2,
        np.array([joint.limits.effort for joint in joints]) / (_SATURATING_ERROR * unit),
    ])  # fmt: skip
    return Gains(kp, np.minimum(most_kd, 2 * np.sqrt(kp * inertia)), inertia, delay)
