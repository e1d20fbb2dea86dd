"""The part of the feedforward that depends on how the reference has moved."""

from operator import add

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.mode import Reference


class GearMemory:
    """Follows the gears' friction along the reference, through every change of mode.

    No measured motion enters it. So it cannot chatter, and it gives nothing to a joint that moves
    while its reference stands still, has no velocity, or is absent.
    """

    def __init__(self) -> None:
        self._memory: Array = np.zeros(0)
        self._added: Vector = []

    def advance(self, arm: Arm, state: ArmState, reference: Reference | None, step: float) -> None:
        """Take in one tick, `step` seconds after the last."""
        size = arm.feedforward.memory_size
        if reference is None or not size:
            self._added = []
            return
        if not self._added or len(self._memory) != size:
            self._memory = np.zeros(size)
        planned = arm.padded(reference.velocity or [])
        # As in `Mode.feedforward`, whose guess at the memory is taken back.
        used = arm.padded(reference.velocity or state.velocity)
        self._memory, added = arm.feedforward.follow(
            self._memory, step, state.position, planned, used
        )
        self._added = arm.used(added)

    def added_to(self, feedforward: Vector) -> Vector:
        """Return a mode's feedforward with the memory's torque, in N·m or N."""
        return list(map(add, feedforward, self._added)) if self._added else feedforward
