"""Gains for the joints that the user gave none, so that an arm can always be stopped and held."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robodyn_ros.control.arm import Arm, Vector

# The natural frequency in rad/s, and at a low rate at most this many rad for each tick.
_BANDWIDTH = 15.0
_BANDWIDTH_PER_TICK = 0.05
# How fast a floating joint loses its speed, in 1/s.
_FLOAT_DECAY = 10.0


class HoldingGains(NamedTuple):
    """The user's gains, with each zero replaced. Each vector has one for each joint in use.

    Attributes:
        kp: In N·m/rad or N/m.
        kd: In N·m·s/rad or N·s/m. A derived one damps critically.
        float_damping: `collision.damping`, or else `commands.kd`, or else one by the inertia.
    """

    kp: Vector
    kd: Vector
    float_damping: Vector


def holding_gains(arm: Arm, poses: Sequence[Vector], rate: float = np.inf) -> HoldingGains:
    """Derive what is missing from the least inertia that a joint feels while the others are free.

    A gain that suits that inertia is stable at the larger ones too.

    Args:
        arm: Gives the model and the user's gains.
        poses: Where the gains must work, each with all the joints of `arm.robot`.
        rate: Of the loop that will use them, in Hz, if that may be low.
    """
    kp = np.array(arm.kp)
    kd = np.array(arm.kd)
    inertia = np.zeros_like(kp)
    if not (kp.all() and kd.all()):
        inverses = np.linalg.pinv([arm.mass_matrix(q) for q in poses])
        mobility = np.abs(np.diagonal(inverses, axis1=1, axis2=2)).max(axis=0)
        np.divide(1.0, mobility, out=inertia, where=mobility > 0)
    damping = np.where(arm.float_damping, arm.float_damping, kd)
    damping = np.where(damping, damping, _FLOAT_DECAY * inertia)
    kp = np.where(kp, kp, min(_BANDWIDTH, _BANDWIDTH_PER_TICK * rate) ** 2 * inertia)
    kd = np.where(kd, kd, 2.0 * np.sqrt(kp * inertia))
    return HoldingGains(kp.tolist(), kd.tolist(), damping.tolist())
