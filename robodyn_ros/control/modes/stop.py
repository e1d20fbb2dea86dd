"""Stop from wherever the arm is, and hold it there."""

from dataclasses import replace

import numpy as np

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.gains import holding_gains
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.brake import slowed_time, stopping_time
from robodyn_ros.control.modes.hold import Hold
from robodyn_ros.control.modes.mode import Gains, Mode, Reference


class FirmHold(Hold):
    """Holds the joints that the user gave no gains too."""

    _arm: Arm | None = None

    def gains(self, arm: Arm, state: ArmState) -> Gains | None:
        """Soft ones in place of any zero, unless another controller holds the arm."""
        if arm.source.has_controller:
            return None
        if arm is not self._arm:
            self._arm = arm
            self._gains = holding_gains(arm, [state.position], arm.settings.rate)[:2]
        return self._gains

    def successor(self, arm: Arm, state: ArmState, now: float) -> Mode:
        """An arm that was knocked or dragged away is held anew. Idle, it might have no gains."""
        return Stop(arm, state, now)


class Stop(FirmHold):
    """Brakes along a straight line in joint space, from the measured state. It needs no reference.

    Args:
        refusal: Why no reference may take over. Once that is empty and the arm rests, it is held.

    Attributes:
        duration: Of the braking, in seconds.
        ends_at: When that is over, on the node's clock.
    """

    name = 'stop'

    def __init__(self, arm: Arm, state: ArmState, now: float, refusal: str = '') -> None:
        super().__init__(state.used_position)
        self.refusal = refusal
        self.is_static = False
        self._start = np.array(state.used_position)
        # A wrong reading must not send the reference far away.
        self._velocity = np.clip(state.velocity, np.negative(arm.max_speeds), arm.max_speeds)
        self.duration = stopping_time(arm, state, self._velocity)
        self.ends_at = now + self.duration
        limits = [joint.limits for joint in arm.joints]
        lower = np.minimum([limit.lower for limit in limits], self._start)
        upper = np.maximum([limit.upper for limit in limits], self._start)
        end = np.clip(self._start + 0.5 * self.duration * self._velocity, lower, upper)
        self._velocity = (end - self._start) / (0.5 * self.duration)
        self._reference = Reference.at_rest(end.tolist())

    def reference(self, now: float) -> Reference:
        """The point of the line that is due."""
        if now >= self.ends_at:
            return self._reference
        time, rate, slowing = slowed_time(now - self.ends_at + self.duration, self.duration)
        return Reference(
            (slowing * self._velocity).tolist(),
            (self._start + time * self._velocity).tolist(),
            (rate * self._velocity).tolist(),
        )

    def observe(self, arm: Arm, state: ArmState, now: float) -> None:
        """A joint that something has stopped short is held there, so that it does not press on."""
        if now >= self.ends_at and not self.is_static:
            self.is_static = True
            planned = 0.5 * self.duration * self._velocity
            travel = arm.difference(state.position, self._start.tolist())
            travel_kept = np.clip(travel, np.minimum(planned, 0.0), np.maximum(planned, 0.0))
            self._reference = Reference.at_rest((self._start + travel_kept).tolist())

    def why_finished(self, arm: Arm, now: float) -> str | None:
        """At rest, unless a collision is latched."""
        if now >= self.ends_at and not self.refusal:
            return 'the arm is at rest'
        return super().why_finished(arm, now)

    def why_unsafe(self, arm: Arm, state: ArmState, reference: Reference | None) -> str | None:
        """An arm that was dragged far away must not spring back. No speed is too high to brake."""
        return super().why_unsafe(arm, replace(state, velocity=arm.rest), reference)

    def successor(self, arm: Arm, state: ArmState, now: float) -> Mode:
        """Holding the same pose keeps the load that the PD term carries."""
        assert self._reference.position is not None
        if self.is_engaged and not self.why_unsafe(arm, state, self.reference(now)):
            return FirmHold(self._reference.position)
        return Stop(arm, state, now, self.refusal)
