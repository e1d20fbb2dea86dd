"""The law that follows a reference: feedforward from the model, and a PD term.

The node and robodyn_controller both run its trace.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from robodyn_ros.dynamics.friction import drive_torques
from robodyn_ros.dynamics.hysteresis import planned_memory
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import inverse_dynamics
from robodyn_ros.dynamics.scalars import Scalar, Scalars


class TermWeights(NamedTuple):
    """The factor on each term of the inverse dynamics. A plain zero drops it from a trace."""

    inertia: Scalar
    coriolis: Scalar
    gravity: Scalar
    damping: Scalar
    friction: Scalar
    spring: Scalar

    @classmethod
    def of(cls, terms: Collection[str], friction_scale: Scalar) -> 'TermWeights':
        """One for each term that is named, or `friction_scale` for friction, and else zero."""
        weights = cls(*(float(name in terms) for name in cls._fields))
        return weights._replace(friction=weights.friction * friction_scale)


def model_torque(
    mechanism: Mechanism, weights: TermWeights, q: Scalars, v: Scalars, a: Scalars
) -> list[Scalar]:
    """Compute M(q) a + C(q, v) v + g(q) + spring(q) in N·m or N, each term with its weight.

    The weights of inertia and Coriolis must be zero or one.
    """
    lossless = mechanism.with_scaled_drives(damping=0.0, friction=0.0, spring=weights.spring)
    return inverse_dynamics(
        replace(lossless, gravity=mechanism.gravity * weights.gravity),
        q,
        [weights.coriolis * speed for speed in v],
        [weights.inertia * acceleration for acceleration in a],
    )


def loss_torque(mechanism: Mechanism, weights: TermWeights, q: Scalars, v: Scalars) -> list[Scalar]:
    """Compute what damping and friction take at velocities v, in N·m or N, with their weights.

    Gravity loads the gears whatever its own weight is.
    """
    lossy = mechanism.with_scaled_drives(
        damping=weights.damping, friction=weights.friction, spring=0.0
    )
    return drive_torques(lossy, q, v, [0.0] * len(v))


def tracking_law(
    mechanism: Mechanism,
    weights: TermWeights,
    model_state: tuple[Scalars, Scalars],
    target_rates: tuple[Scalars, Scalars],
    errors: tuple[Scalars, Scalars],
    gains: tuple[Scalars, Scalars],
    history: tuple[Scalar, Scalars, Scalars],
) -> tuple[list[Scalar], list[Scalar], Scalars]:
    """Compute one cycle's torques. Units are rad and N·m, or m and N, and seconds.

        feedforward = M(q) a* + C(q, v) v + g(q) + spring(q) + losses(v*)
        feedback = kp (q* - q) + kd (v* - v)

    Args:
        mechanism: The robot. Each of its joints has one coordinate.
        weights: Which terms the feedforward holds.
        model_state: The q and v at which the model is evaluated: measured, or the target's.
        target_rates: v* and a*.
        errors: q* - q and v* - v, of the joints that have gains.
        gains: kp and kd.
        history: The cycle's length, the planned velocities, and the gears' memory of the planned
            motion before it. That is empty for a robot without gear terms.

    Returns:
        The feedforward, the feedback, and the memory after this cycle.
    """
    q, v = model_state
    wanted_v, wanted_a = target_rates
    step, planned, memory = history
    if memory:
        memory = planned_memory(mechanism, memory, planned, step)
    lossless = model_torque(mechanism, weights, q, v, wanted_a)
    # At the measured velocity, damping and friction terms would be positive feedback.
    losses = loss_torque(replace(mechanism, memory=memory), weights, q, wanted_v)
    feedforward = [rigid + lost for rigid, lost in zip(lossless, losses, strict=True)]
    feedback = [kp * error + kd * rate for kp, kd, error, rate in zip(*gains, *errors, strict=True)]
    return feedforward, feedback, memory
