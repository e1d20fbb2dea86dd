"""Give way after a collision."""

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.gains import holding_gains
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.mode import Gains, Mode


class Float(Mode):
    """The holding torque with damping, so that the arm can be pushed away and comes to rest."""

    name = 'float'

    def __init__(self, refusal: str) -> None:
        self.refusal = refusal
        self._arm: Arm | None = None
        self._damping: Vector = []

    def gains(self, arm: Arm, state: ArmState) -> Gains:
        """No stiffness, and `HoldingGains.float_damping`."""
        if arm is not self._arm:
            self._arm = arm
            self._damping = holding_gains(arm, [state.position]).float_damping
        return arm.rest, self._damping
