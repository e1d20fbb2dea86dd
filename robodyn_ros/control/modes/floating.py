"""Give way after a collision."""

import numpy as np

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.mode import Mode, Reference

# How fast a floating joint without a damping of its own loses its speed, in 1/s.
_DECAY_RATE = 10.0


class Float(Mode):
    """The holding torque with damping, so that the arm can be pushed away and comes to rest."""

    name = 'float'
    refusal = 'the arm floats after a collision, until ~/reset_collision'

    def __init__(self) -> None:
        self._arm: Arm | None = None
        self._damping: Vector = []

    def feedback(self, arm: Arm, state: ArmState, reference: Reference | None) -> Vector:
        """-d v, where d is `collision.damping`, or else kd, or else follows the inertia."""
        if arm is not self._arm:
            self._arm = arm
            self._damping = _damping(arm, state)
        return [-d * v for d, v in zip(self._damping, state.velocity, strict=True)]


def _damping(arm: Arm, state: ArmState) -> Vector:
    # The inertia that a joint feels while the others are free is the one that stays stable.
    mobility = np.abs(np.diag(np.linalg.pinv(arm.mass_matrix(state.position))))
    derived = np.divide(_DECAY_RATE, mobility, out=np.zeros_like(mobility), where=mobility > 0)
    choices = zip(arm.float_damping, arm.kd, derived.tolist(), strict=True)
    return [given or kd or fallback for given, kd, fallback in choices]
