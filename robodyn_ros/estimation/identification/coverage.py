"""What motion the logs hold, joint by joint, and what they lack."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robodyn_ros.errors import listing
from robodyn_ros.estimation.identification.samples import Samples
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units, slow_speeds

# In radians and seconds. Less than these shows too little of the term that each excites.
_TRAVEL, _RANGE, _SPEED, _ACCELERATION = 0.05, 0.5, 0.3, 0.5
_SECONDS = 10.0
_CONSEQUENCES = {
    'still': 'never moved, so friction and rotor inertia are unknown',
    'one-way': 'moved in one direction only, so friction looks like an offset',
    'narrow': 'kept to a narrow range, so gravity looks like an offset',
    'slow': 'moved only slowly, so viscous friction is hidden',
    'gentle': 'hardly accelerated, so inertia is hidden',
}


@dataclass(frozen=True)
class Coverage:
    joint: str
    range: float
    speed: float
    """The highest."""
    acceleration: float
    """The RMS."""
    lacks: tuple[str, ...]
    """Any of: still, one-way, narrow, slow, gentle."""

    @property
    def reverses(self) -> bool:
        return not {'still', 'one-way'} & set(self.lacks)


def coverage(robot: Robot, samples: Samples) -> list[Coverage]:
    unit, velocity = joint_units(robot), samples.velocity
    # Noise on the velocity is not travel.
    moving = np.where(np.abs(velocity) > slow_speeds(robot) / 4, velocity, 0.0)
    forward, back = (samples.seconds @ np.maximum(sign * moving, 0.0) for sign in (1, -1))
    span, speed = np.ptp(samples.position, axis=0), np.abs(velocity).max(axis=0)
    acceleration = samples.rms(samples.acceleration)
    tests = {
        'one-way': np.minimum(forward, back) < _TRAVEL * unit,
        'narrow': span < _RANGE * unit,
        'slow': speed < _SPEED * unit,
        'gentle': np.abs(samples.acceleration).max(axis=0) < _ACCELERATION * unit,
    }
    still = span < _TRAVEL * unit / 2
    return [
        Coverage(
            name,
            float(span[i]),
            float(speed[i]),
            float(acceleration[i]),
            ('still',) if still[i] else tuple(lack for lack, fails in tests.items() if fails[i]),
        )
        for i, name in enumerate(robot.joint_names)
    ]


def too_little_motion(joints: Sequence[Coverage]) -> str | None:
    """Why no fit of this motion could be trusted elsewhere, or None."""
    moved = [joint for joint in joints if 'still' not in joint.lacks]
    if not moved:
        return 'no joint moved'
    one_way = [joint.joint for joint in moved if not joint.reverses]
    if 2 * len(one_way) > len(moved):
        return f'motion in both directions is missing for {listing(one_way)}'
    return None


def missing_motion(joints: Sequence[Coverage], seconds: float) -> list[str]:
    """One sentence for each lack, with the joints that have it."""
    brief = f'the logs hold only about {seconds:.2g} s of motion; half a minute shows far more'
    return [brief] * (seconds < _SECONDS) + [
        f'{listing(names)} {consequence}'
        for lack, consequence in _CONSEQUENCES.items()
        if (names := [joint.joint for joint in joints if lack in joint.lacks])
    ]
