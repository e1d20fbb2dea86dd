"""Tie the tool to a target pose by a spring and a damper."""

import math
from collections.abc import Sequence

import numpy as np

from robodyn_ros._util.arrays import LARGEST
from robodyn_ros.control.arm import Arm
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.compliant import Compliant
from robodyn_ros.dynamics.impedance import REQUEST_SIZE
from robodyn_ros.dynamics.joints import JOINT_TYPES
from robodyn_ros.dynamics.pose_errors import unit_quaternion
from robodyn_ros.dynamics.spatial import Transform
from robodyn_ros.errors import ArgumentError, listing

_AXES = ('along x', 'along y', 'along z', 'about x', 'about y', 'about z')
# A quaternion whose length is farther from one was not meant as a rotation.
_LENGTH_TOLERANCE = 0.1


class Impedance(Compliant):
    """Until it is given a target, the tool's pose at the start is that."""

    name = 'impedance'

    def __init__(self, arm: Arm) -> None:
        super().__init__(arm)
        self.request = [0.0] * REQUEST_SIZE
        self._wrench_arrival: float | None = None

    def take_target(
        self, arm: Arm, frame: str, position: Sequence[float], quaternion: Sequence[float]
    ) -> None:
        """Set the target. It stays until the next.

        Args:
            frame: The root link's name, or empty for that.
            position: In m.
            quaternion: x, y, z and w.

        Raises:
            ArgumentError: The frame is another, or a value is unusable.
        """
        _require_usable(frame, [arm.robot.model.root_link], [*position, *quaternion])
        length = math.hypot(*quaternion)
        if abs(length - 1.0) > _LENGTH_TOLERANCE:
            raise ArgumentError(f'its quaternion has the length {length:.3g}, not 1')
        base = Transform.from_rows(arm.robot.model.base[:3].ravel().tolist())
        target = base @ JOINT_TYPES['floating'].transform([*position, *quaternion])
        w, vector = unit_quaternion(target.rotation)
        self.request = [1.0, *target.translation, *vector, w, *self.request[8:]]

    def take_wrench(self, arm: Arm, frame: str, wrench: Sequence[float], now: float) -> None:
        """Set what the tool applies besides the spring's force, until `reference_timeout`.

        Args:
            frame: The tool's or the root link's name. Empty is the root.
            wrench: The force in N, and then the moment about the tool's origin in N·m.

        Raises:
            ArgumentError: The frame is another, or a value is unusable.
        """
        _require_usable(frame, [arm.robot.model.root_link, arm.tool], wrench)
        is_local = frame == arm.tool
        rotation = np.eye(3) if is_local else arm.robot.model.base[:3, :3]
        turned = (np.reshape(wrench, (2, 3)) @ rotation.T).ravel().tolist()
        self.request = [*self.request[:8], *turned, float(is_local)]
        self._wrench_arrival = now

    def observe(self, arm: Arm, state: ArmState, now: float) -> None:
        """Drop a wrench that nobody repeats, so that no force outlasts whoever asked for it."""
        super().observe(arm, state, now)
        arrival = self._wrench_arrival
        if arrival is not None and now - arrival > arm.settings.reference_timeout:
            self._wrench_arrival = None
            self.request = self.request[:8] + [0.0] * 7

    def warning(self, arm: Arm) -> str:
        """Names each axis whose stiffness the loop cannot keep stable at this pose."""
        axes = zip(_AXES, self.memory[-6:], arm.settings.compliance_stiffness, strict=False)
        lowered = [f'{found:.3g} {axis}' for axis, found, given in axes if found < 0.99 * given]
        if not lowered:
            return ''
        return f'the tool is too light for this stiffness at this rate, so it is {listing(lowered)}'


def _require_usable(frame: str, known: list[str], values: Sequence[float]) -> None:
    if frame and frame not in known:
        raise ArgumentError(f'its frame is {frame!r:.60}, not {" or ".join(map(repr, known))}')
    if not all(abs(value) <= LARGEST for value in values):
        raise ArgumentError('a value is not finite, or too large')
