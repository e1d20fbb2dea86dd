"""Stop on a trajectory's path."""

import math

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.arm import Arm
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.mode import Mode, Reference
from robodyn_ros.control.modes.trajectory import Follow

# In seconds.
_SHORTEST = 0.1
_HALF_A_STOP = 0.15
# Of the effort that gravity leaves, because the path itself needs some.
_EFFORT_SHARE = 0.5


class Brake(Mode):
    """Slows the time of a trajectory to a standstill, and then holds the pose that it reached.

    Over a duration T, with u = t / T, the path's time runs at the rate r = 1 - 3u² + 2u³. So the
    velocity is r v, and the acceleration r² a + r' v, which has no step at either end. The path's
    own acceleration fades meanwhile.
    """

    name = 'brake'
    is_engaged = True

    def __init__(self, arm: Arm, follow: Follow, state: ArmState, now: float) -> None:
        self._follow = follow
        self._began = now
        current = follow.reference(now)
        # A path that is speeding up goes on doing so, for a part of the stop.
        speed = np.abs(current.velocity or ())
        gain = np.maximum(np.sign(current.velocity or ()) * current.acceleration, 0.0)
        speed += np.minimum(gain * _HALF_A_STOP, 0.5 * speed)
        self._duration = stopping_time(arm, state, np.copysign(speed, current.velocity or ()))

    def reference(self, now: float) -> Reference:
        """The path's point at the slowed time."""
        time, rate, slowing = slowed_time(now - self._began, self._duration)
        path = self._follow.reference(self._began + time)
        assert path.velocity is not None
        rates = zip(path.acceleration, path.velocity, strict=True)
        acceleration = [rate * rate * a + slowing * v for a, v in rates]
        return Reference(acceleration, path.position, [rate * v for v in path.velocity])


def stopping_time(arm: Arm, state: ArmState, velocity: Array) -> float:
    """The duration T, in seconds, of a stop from `velocity` (rad/s or m/s) by `slowed_time`.

    The deceleration peaks at 1.5 v / T, which T keeps within `Arm.decelerations`, the effort limits
    and the torque-rate limits.
    """
    momentum = np.abs(arm.mass_matrix(state.position) @ velocity)
    limits = np.array(arm.effort_limits)
    spare = np.maximum(limits - np.abs(arm.holding_torque(state.position)), 0.1 * limits)
    return max(
        _SHORTEST,
        1.5 * float(np.max(np.abs(velocity) / arm.decelerations)),
        1.5 * float(np.max(momentum / (_EFFORT_SHARE * spare))),
        math.sqrt(6.0 * np.max(momentum / arm.torque_rate_limits)),
    )


def slowed_time(elapsed: float, duration: float) -> tuple[float, float, float]:
    """A path's time `elapsed` seconds into a stop of that `duration`, its rate r, and dr/dt."""
    u = min(max(elapsed, 0.0) / duration, 1.0)
    rate = 1.0 - 3.0 * u**2 + 2.0 * u**3
    return duration * (u - u**3 + 0.5 * u**4), rate, 6.0 * u * (u - 1.0) / duration
