"""Find in a log what the node would not trust: impossible positions, and a second publisher."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.logs.channels import Channels
from robodyn_ros.logs.log import LogError
from robodyn_ros.model.joints import Joint
from robodyn_ros.trust.bounds import JointBounds
from robodyn_ros.trust.jumps import JumpCheck, Reading, Verdict

# A pose that is jumped to this often, to the last digit, is no coincidence.
_REPEATS = 3
# Nearer to its limits than this, in rad or m, a log may be shifted by whole turns, or in degrees.
_COUNTS = 500.0


def refuse_counts(channels: Channels, joints: Sequence[Joint]) -> None:
    """Raise LogError if one of the joints in use is mostly where no unit of angle can put it."""
    for joint in joints:
        usual = float(np.nanmedian(channels.columns[joint.name, 'position']))
        if abs(usual) > _COUNTS and (cause := JointBounds.of(joint).why_beyond(usual)):
            raise LogError(f'{cause} Positions must be radians or metres')


def drop_second_publisher(channels: Channels, joints: Sequence[Joint]) -> None:
    """Leave out, with a warning, the rows of one fixed pose that alternate with the arm's.

    Args:
        channels: Sorted by time, in SI units. Changed in place.
        joints: The joints in use.
    """
    bounds = {joint.name: JointBounds.of(joint) for joint in joints}
    columns = [channels.columns[name, 'position'] for name in bounds]
    has_leapt = np.zeros(len(channels.time), dtype=bool)
    for joint, column in zip(bounds.values(), columns, strict=True):
        has_leapt[1:] |= np.abs(np.diff(column)) > joint.noise
    landings = np.column_stack([column[has_leapt] for column in columns])
    if np.unique(landings, axis=0, return_counts=True)[1].max(initial=0) < _REPEATS:
        return  # As for nearly every log, which is then not walked row by row.
    poses = np.column_stack(columns)
    is_stray = np.zeros(len(poses), dtype=bool)
    for pose, count in _stray_poses(bounds, channels.time, poses).items():
        if count >= _REPEATS:
            is_stray |= (poses == pose).all(axis=1)
    if is_stray.any():
        first = int(is_stray.argmax())
        channels.note(
            'log.second_publisher',
            f'{is_stray.sum()} rows, the first at {channels.place(first)}, jump to a fixed pose '
            'and back, and are left out: was joint_state_publisher running beside the driver?',
        )
        channels.keep(np.flatnonzero(~is_stray))


def _stray_poses(
    bounds: dict[str, JointBounds], times: Array, poses: Array
) -> Counter[tuple[float, ...]]:
    check = JumpCheck(bounds, report=lambda cause: None)
    strays: Counter[tuple[float, ...]] = Counter()
    verdict = None
    for time, pose in zip(times.tolist(), poses, strict=True):
        named = zip(bounds, pose.tolist(), strict=True)
        sample = {name: Reading(q, np.nan, time, time) for name, q in named if not np.isnan(q)}
        before = verdict
        verdict = check.judge(sample, time)
        # Only a return from the arm's track counts: a slow driver repeats each of its own poses.
        if verdict is Verdict.STRAY and before is Verdict.REACHABLE:
            strays[tuple(pose)] += 1
    return strays
