"""The memory of a robot's gears: how it starts, how it moves, and what it adds to the torque.

A memory is a flat vector with z1 and z2 for each of `Tree.drives`. friction.py has their law.
"""

from dataclasses import replace

from robodyn_ros.dynamics.friction import (
    drive_states,
    friction_torque,
    memory_limits,
    sliding_direction,
)
from robodyn_ros.dynamics.kinematics import combine
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars, clip, magnitude, maximum

# A feedforward forgets a drive's memory at this rate, in 1/s, while its reference stands still,
_FADE_RATE = 10.0
_FADE_BELOW = 1e-3  # and not at all above this speed, in rad/s.


def settled_memory(mechanism: Mechanism, v: Scalars) -> list[Scalar]:
    """Compute the memory that stands in for an unknown history, at velocities v in rad/s."""
    return [
        sliding_direction(mechanism.drives[body.index], combine(ratios, v))
        for body, ratios in mechanism.tree.drives
        for _ in range(2)
    ]


def memory_change(mechanism: Mechanism, travel: Scalars) -> list[Scalar]:
    """Compute Δθ / x for each state, before it stops at ±1.

    Args:
        mechanism: The robot.
        travel: How far the joints move, in rad, length nv. Velocities give the states' rates.
    """
    changes = []
    for body, ratios in mechanism.tree.drives:
        drive = mechanism.drives[body.index]
        for distance in (drive.presliding_travel, drive.hysteresis_travel):
            changes.append(combine(ratios, travel) * (1.0 / distance))
    return changes


def moved_memory(mechanism: Mechanism, memory: Scalars, travel: Scalars) -> list[Scalar]:
    """Compute the memory after the joints have moved by `travel`, in rad, length nv."""
    changes = memory_change(mechanism, travel)
    return [clip(state + change, 1.0) for state, change in zip(memory, changes, strict=True)]


def planned_memory(mechanism: Mechanism, memory: Scalars, v: Scalars, step: Scalar) -> list[Scalar]:
    """Advance the memory of a feedforward, which follows the reference and never the joint.

    Noise on a joint then cannot make it chatter, nor act as a negative spring. It fades while the
    reference stands still, because a torque that is held for ever could push a joint along.

    Args:
        mechanism: The robot.
        memory: Before the step.
        v: The reference's velocities in rad/s, length nv.
        step: In s.
    """
    faded = []
    for number, (_, ratios) in enumerate(mechanism.tree.drives):
        stillness = maximum(1.0 - magnitude(combine(ratios, v)) * (1.0 / _FADE_BELOW), 0.0)
        kept = 1.0 / (1.0 + _FADE_RATE * step * stillness)
        faded += [state * kept for state in memory[2 * number : 2 * number + 2]]
    return moved_memory(mechanism, faded, [speed * step for speed in v])


def memory_torque(mechanism: Mechanism, memory: Scalars, q: Scalars, v: Scalars) -> list[Scalar]:
    """Compute what a known history adds to the torque that is computed without one.

    Args:
        mechanism: The robot.
        memory: The states of its gears.
        q: Positions in rad, length nq.
        v: Velocities in rad/s, length nv.

    Returns:
        Torques in N·m, length nv. They are zero once every gear slides.
    """
    torques = [0.0] * mechanism.tree.nv
    states = drive_states(replace(mechanism, memory=memory), q, v, torques)
    for (body, ratios), state in zip(mechanism.tree.drives, states, strict=True):
        # The law is linear in its terms, so those without a memory need not be computed.
        drive = replace(mechanism.drives[body.index], damping=0.0, friction=0.0)
        added = friction_torque(drive, state) - friction_torque(drive, state._replace(memory=()))
        for coordinate, ratio in ratios:
            torques[coordinate] += added * ratio
    return torques


def memory_energy(mechanism: Mechanism, memory: Scalars, q: Scalars) -> list[Scalar]:
    """Compute the gears' elastic energy at positions q, Σ limit · x · z² / 2: one value in J."""
    rest = [0.0] * mechanism.tree.nv
    states = drive_states(replace(mechanism, memory=memory), q, rest, rest)
    energy = 0.0
    for (body, _), state in zip(mechanism.tree.drives, states, strict=True):
        drive = mechanism.drives[body.index]
        distances = (drive.presliding_travel, drive.hysteresis_travel)
        for limit, x, z in zip(
            memory_limits(drive, state.load), distances, state.memory, strict=True
        ):
            energy += 0.5 * limit * x * z * z
    return [energy]
