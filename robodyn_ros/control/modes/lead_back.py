"""Lead a sagging arm back to its pose, once the model has learned of the load."""

import math

import numpy as np

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.hold import Hold
from robodyn_ros.control.modes.mode import Mode, Reference
from robodyn_ros.control.modes.trajectory import Follow
from robodyn_ros.motion.playback import ramp

_DURATION = 0.6  # s
_LEAST_ERROR = 1e-3  # In rad or m. An arm that is nearer to its pose is left alone.


class LeadBack(Hold):
    """A hold whose reference starts at the arm, and glides to `position` with the least jerk.

    The PD term has been carrying the load. If the feedforward only added the same torque, the arm
    would spring up and ring, or friction would keep it short of the pose. This way the PD term lets
    go just as the feedforward takes over, and the way back is a motion whose friction is known.

    Args:
        position: The pose to hold, for the joints in use, in rad or m.
        error: That pose minus the measured one.
        now: In seconds on the node's clock.
    """

    def __init__(self, position: Vector, error: Vector, now: float) -> None:
        super().__init__(position)
        self.is_static = False
        self._error = np.array(error)
        self._start = position - self._error
        self._began = now

    def reference(self, now: float) -> Reference:
        """The point of the glide that is due, and after it the pose."""
        if now - self._began >= _DURATION:
            return super().reference(now)
        way, velocity, acceleration = ramp(np.array([now - self._began]), _DURATION) * self._error
        return Reference(acceleration.tolist(), (self._start + way).tolist(), velocity.tolist())


def after_new_payload(
    old: Arm, new: Arm, mode: Mode, state: ArmState, now: float
) -> LeadBack | None:
    """Return the mode that should take over from `mode` as `new` replaces `old`, if any.

    That is so if the payloads differ while the gains hold the arm off a pose that stands still.
    """
    if new.model is old.model or _payloads(new) == _payloads(old):
        return None
    has_arrived = isinstance(mode, Follow) and now >= mode.ends_at
    is_holding = mode.name == Hold.name and mode.is_engaged
    if not ((has_arrived or is_holding) and all(new.kp) and 'gravity' in new.settings.terms):
        return None
    reference = mode.reference(math.inf if is_holding else now)  # Past any earlier glide.
    assert reference is not None
    assert reference.position is not None
    error = new.difference(reference.position, state.position)
    if max(map(abs, error)) < _LEAST_ERROR:
        return None
    return LeadBack(reference.position, error, now)


def _payloads(arm: Arm) -> dict[str, list[float]]:
    return {link: load.parameters().tolist() for link, load in arm.robot.model.payloads.items()}
