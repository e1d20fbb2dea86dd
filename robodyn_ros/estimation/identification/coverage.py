"""What motion the logs hold, joint by joint, and what they lack."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robodyn_ros.errors import listing
from robodyn_ros.estimation.identification.samples import Samples
from robodyn_ros.robot.axes import joint_units

# In radians and seconds. Less than these shows too little of the term that each excites.
_TRAVEL = 0.05
_RANGE = 0.5
_SPEED = 0.3
_ACCELERATION = 0.5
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
    """How well the logs excite one joint. On a sliding joint, read m for rad.

    Attributes:
        joint: Its name.
        range: From its lowest position to its highest, in rad.
        speed: Its highest, in rad/s.
        acceleration: Its RMS, in rad/s².
        lacks: 'still' alone, or any of 'one-way', 'narrow', 'slow' and 'gentle'.
    """

    joint: str
    range: float
    speed: float
    acceleration: float
    lacks: tuple[str, ...]

    @property
    def reverses(self) -> bool:
        """Whether it moved both ways, which tells friction from an offset."""
        return not {'still', 'one-way'} & set(self.lacks)


def coverage(samples: Samples) -> list[Coverage]:
    """Describe the motion of each joint in `samples`, in the order of their robot."""
    unit = joint_units(samples.robot)
    # Noise on the velocity is not travel.
    moving = np.where(np.abs(samples.velocity) > samples.slow_speeds / 4, samples.velocity, 0.0)
    forward, back = (samples.seconds @ np.maximum(sign * moving, 0.0) for sign in (1, -1))
    span = np.ptp(samples.position, axis=0)
    speed = np.abs(samples.velocity).max(axis=0)
    acceleration = samples.rms(samples.acceleration)
    tests = {
        'one-way': np.minimum(forward, back) < _TRAVEL * unit,
        'narrow': span < _RANGE * unit,
        'slow': speed < _SPEED * unit,
        'gentle': np.abs(samples.acceleration).max(axis=0) < _ACCELERATION * unit,
    }
    joints = []
    for i, name in enumerate(samples.robot.joint_names):
        is_still = span[i] < _TRAVEL * unit[i] / 2
        lacks = ('still',) if is_still else tuple(lack for lack in tests if tests[lack][i])
        joints.append(Coverage(name, span.item(i), speed.item(i), acceleration.item(i), lacks))
    return joints


def too_little_motion(joints: Sequence[Coverage]) -> str | None:
    """Say why no fit to the motion of these `joints` can be trusted, or return None."""
    moved = [joint for joint in joints if 'still' not in joint.lacks]
    if not moved:
        return 'no joint moved'
    one_way = [joint.joint for joint in moved if not joint.reverses]
    if 2 * len(one_way) > len(moved):
        return f'motion in both directions is missing for {listing(one_way)}'
    return None


def missing_motion(joints: Sequence[Coverage], seconds: float) -> list[str]:
    """Explain what the logs lack, and what that hides from the fit.

    Args:
        joints: From `coverage`.
        seconds: The time in motion.

    Returns:
        One sentence for each lack, with the joints that have it.
    """
    brief = f'the logs hold only about {seconds:.2g} s of motion; half a minute shows far more'
    sentences = [brief] if seconds < _SECONDS else []
    for lack, consequence in _CONSEQUENCES.items():
        if names := [joint.joint for joint in joints if lack in joint.lacks]:
            sentences.append(f'{listing(names)} {consequence}')
    return sentences
