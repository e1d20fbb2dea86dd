"""The law of an arm that is guided by hand."""

from robodyn_ros.dynamics.compliance import FREQUENCY_PER_CYCLE, Cycle
from robodyn_ros.dynamics.scalars import Scalar, Scalars, clip, minimum

# How fast an arm that is let go loses its speed, in 1/s.
_DECAY_RATE = 5.0
# A calibration can be this far off as the gears warm, and the arm still cannot run away.
_FRICTION_SHARE = 0.5
# The anchor's natural frequency in rad/s, its stretch in rad, and its share of the effort limit.
_ANCHOR_FREQUENCY = 30.0
_ANCHOR_STRETCH = 0.003
_ANCHOR_EFFORT = 0.01


def guiding_feedback(cycle: Cycle, _request: Scalars) -> list[Scalar]:
    """Compute what a guided arm gets besides its holding torque and its limits, in N·m or N.

        -5/s · M(q) v + losses(v) / 2 + anchor

    Damping through M(q) makes every motion die away at one rate, in every pose.
    """
    damping = cycle.inertial_torque([-_DECAY_RATE * speed for speed in cycle.v])
    parts = zip(damping, cycle.friction_torque(_FRICTION_SHARE), _anchors(cycle), strict=True)
    return [damped + friction + anchor for damped, friction, anchor in parts]


def _anchors(cycle: Cycle) -> list[Scalar]:
    """A short, weak spring to a point that the joint drags along. It acts as dry friction does.

    So the model's last error cannot make the arm drift, even if its gears have no friction.
    """
    frequency = minimum(FREQUENCY_PER_CYCLE / cycle.period, _ANCHOR_FREQUENCY)
    torques = []
    for i in cycle.joints:
        (anchor,) = cycle.recall([cycle.q[i]])
        stiffness = cycle.inertias[i] * frequency * frequency
        strength = minimum(
            stiffness * _ANCHOR_STRETCH, _ANCHOR_EFFORT * cycle.settings.effort_limits[i]
        )
        stretch = clip(anchor - cycle.q[i], strength / stiffness)
        cycle.keep([cycle.q[i] + stretch])
        torques.append(clip(stiffness * (stretch - 1.4 * cycle.v[i] / frequency), strength))
    return torques
