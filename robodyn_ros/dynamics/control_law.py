"""The law that robodyn_controller runs: feedforward from the model, and a PD term."""

from dataclasses import replace
from typing import NamedTuple

from robodyn_ros.dynamics.friction import drive_torques
from robodyn_ros.dynamics.hysteresis import planned_memory
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import inverse_dynamics
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.model.drive import DRIVE_TERMS


class LawShape(NamedTuple):
    """The choices that change the law's operations, and not only its numbers.

    Attributes:
        terms: What the feedforward holds, of `robot.terms.TERMS`.
        at_target: Whether the model is evaluated at the target, and not at the measured state.
    """

    terms: frozenset[str]
    at_target: bool


class LawGains(NamedTuple):
    """The law's numbers. Each vector has one for each joint.

    Attributes:
        kp: In N·m/rad or N/m.
        kd: In N·m·s/rad or N·s/m.
        float_damping: Takes the place of `kd` while the arm floats.
        friction_scale: The share of Coulomb friction that is fed forward.
    """

    kp: Scalars
    kd: Scalars
    float_damping: Scalars
    friction_scale: Scalar


def control_law(
    mechanism: Mechanism,
    shape: LawShape,
    gains: LawGains,
    measured: tuple[Scalars, Scalars],
    target: tuple[Scalars, Scalars, Scalars],
    floating: Scalar,
    history: Scalars = (),
) -> list[Scalar]:
    """Compute one cycle's torques.

        feedforward = M(q) a* + C(q, v) v + g(q) + spring(q) + losses(v*)
        feedback = kp (q* - q) + kd (v* - v)

    Args:
        mechanism: The robot. Each of its joints has one coordinate.
        shape: Which terms the feedforward holds, and where they are evaluated.
        gains: The gains.
        measured: q and v, in rad or m and seconds.
        target: q*, v* and a*. On a continuous joint, q* is within half a turn of q.
        floating: One while the arm floats, and else zero. A floating arm has no stiffness, and no
            Coriolis term, which would keep it coasting.
        history: For a robot with gear terms, the cycle's length in s, and then the gears' memory
            of the target's motion before it. Without it, they count as settled into that motion.

    Returns:
        The feedforward and the feedback in N·m or N, then the kp and the kd in force: 4 nv values.
        The memory after this cycle follows, if there is a history.
    """
    q, v = measured
    wanted_q, wanted_v, wanted_a = target
    driven = 1.0 - floating
    rest = [0.0] * len(v)
    model_q = wanted_q if shape.at_target else q
    model_v = wanted_v if shape.at_target else [driven * speed for speed in v]

    chosen = mechanism.with_scaled_drives(**{x: 0.0 for x in DRIVE_TERMS if x not in shape.terms})
    # Gravity loads the gears even where it is left out of the feedforward.
    lossy = chosen.with_scaled_drives(friction=gains.friction_scale, spring=0.0)
    if history:
        step, *memory = history
        lossy = replace(lossy, memory=planned_memory(lossy, memory, wanted_v, step))
    if 'gravity' not in shape.terms:
        chosen = replace(chosen, gravity=Vector())
    lossless = inverse_dynamics(
        chosen.with_scaled_drives(damping=0.0, friction=0.0),
        model_q,
        model_v if 'coriolis' in shape.terms else rest,
        wanted_a if 'inertia' in shape.terms else rest,
    )
    # At the measured velocity, damping and friction terms would be positive feedback.
    losses = drive_torques(lossy, model_q, wanted_v, rest)

    joints = range(len(v))
    feedforward = [lossless[i] + losses[i] for i in joints]
    kp = [driven * gains.kp[i] for i in joints]
    kd = [driven * gains.kd[i] + floating * gains.float_damping[i] for i in joints]
    feedback = [kp[i] * (wanted_q[i] - q[i]) + kd[i] * (wanted_v[i] - v[i]) for i in joints]
    return [*feedforward, *feedback, *kp, *kd, *lossy.memory]
