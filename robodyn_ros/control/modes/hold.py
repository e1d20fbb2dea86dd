"""Keep the arm at one pose."""

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.modes.mode import Mode, Reference


class Hold(Mode):
    """The holding torque, and a PD term toward `position` (the joints in use, rad or m).

    It is static, so that nothing helps a moving arm to go on.
    """

    name = 'hold'
    is_static = True
    is_engaged = True

    def __init__(self, position: Vector) -> None:
        self._reference = Reference.at_rest(position)

    def reference(self, now: float) -> Reference:
        """The pose, at rest."""
        return self._reference

    def why_finished(self, arm: Arm, now: float) -> str | None:
        """After a jump, or a joint's first gain, the arm may be anywhere."""
        return None if self.is_engaged else 'its pose must be taken anew'
