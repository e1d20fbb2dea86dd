"""Stop on a trajectory's path."""

import math

import numpy as np

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.mode import Mode, Reference
from robodyn_ros.control.modes.trajectory import Follow

_SHORTEST = 0.1
# Of the effort that gravity leaves, because the path itself needs some.
_EFFORT_SHARE = 0.5


class Brake(Mode):
    """Slows the time of a trajectory to a standstill, and then holds the pose that it reached.

    Over a duration T, with u = t / T, the path's time runs at the rate r = 1 - 3u² + 2u³. So the
    velocity is r v, and the acceleration r² a + r' v, which has no step at either end. Its peak,
    1.5 v / T, stays within `Arm.decelerations`, the effort limits and the torque-rate limits.
    """

    name = 'brake'
    is_engaged = True

    def __init__(self, arm: Arm, follow: Follow, state: ArmState, now: float) -> None:
        self._follow = follow
        self._began = now
        velocity = np.array(follow.reference(now).velocity)
        momentum = np.abs(arm.mass_matrix(state.position) @ velocity)
        limits = np.array(arm.effort_limits)
        spare = np.maximum(limits - np.abs(arm.holding_torque(state.position)), 0.1 * limits)
        self._duration = max(
            _SHORTEST,
            1.5 * float(np.max(np.abs(velocity) / arm.decelerations)),
            1.5 * float(np.max(momentum / (_EFFORT_SHARE * spare))),
            math.sqrt(6.0 * np.max(momentum / arm.torque_rate_limits)),
        )

    def reference(self, now: float) -> Reference:
        """The path's point at the slowed time."""
        u = min(max(now - self._began, 0.0) / self._duration, 1.0)
        rate = 1.0 - 3.0 * u**2 + 2.0 * u**3
        slowing = 6.0 * u * (u - 1.0) / self._duration
        path = self._follow.reference(self._began + self._duration * (u - u**3 + 0.5 * u**4))
        assert path.velocity is not None
        rates = zip(path.acceleration, path.velocity, strict=True)
        acceleration = [rate * rate * a + slowing * v for a, v in rates]
        return Reference(acceleration, path.position, [rate * v for v in path.velocity])
