"""Leave out the stretches in which a driver went on repeating its last effort."""

from collections.abc import Iterator, Sequence

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import listing
from robodyn_ros.logs.channels import Channels
from robodyn_ros.logs.log import STILL, LogError, differentiate, typical_step

_SHORTEST = 0.3  # s
_TIMES_THE_USUAL = 20  # A coarse or slow sensor repeats its values all the time.
_REPEATS = 20
_LEAST_TRAVEL = 5 * STILL


def drop_frozen(channels: Channels, joints: Sequence[str]) -> None:
    """Drop the rows in which a joint's effort keeps one value, to the last digit, while it moves.

    Args:
        channels: Complete samples in SI units. Changed in place, with a warning.
        joints: The joints in use. An effort that never changes at all is not judged here.

    Raises:
        LogError: Next to nothing is left.
    """
    is_frozen = np.zeros(len(channels.time), dtype=bool)
    names = []
    for joint in joints:
        if stretches := list(_frozen_stretches(channels, joint)):
            names.append(joint)
        for rows in stretches:
            is_frozen[rows] = True
    if not names:
        return
    first = int(is_frozen.argmax())
    seconds = np.count_nonzero(is_frozen) * typical_step(channels.time)
    start = f'{channels.time[first] - channels.time[0]:.4g} s ({channels.place(first)})'
    cause = f'the effort of {listing(names)} is frozen for {seconds:.3g} s of motion, from {start}'
    if np.count_nonzero(~is_frozen) < 2:
        raise LogError(f'{cause}, which leaves nothing')
    channels.note('log.frozen', f'{cause}; those samples are left out')
    channels.keep(np.flatnonzero(~is_frozen))


def _frozen_stretches(channels: Channels, joint: str) -> Iterator[slice]:
    time = channels.time
    effort = channels.columns[joint, 'effort']
    position = channels.columns[joint, 'position']
    starts = np.flatnonzero(np.diff(effort, prepend=np.nan))
    lengths = np.diff(starts, append=len(time))
    if len(starts) < 2:
        return
    # The longest run is no measure of the usual, even if it is one of few.
    usual = np.percentile(np.sort(lengths)[:-1], 90)
    is_long = lengths > max(_TIMES_THE_USUAL * usual, _SHORTEST / typical_step(time))
    if not is_long.any():
        return
    changes = np.diff(effort[starts])
    is_noisy = np.count_nonzero(changes[1:] * changes[:-1] < 0.0) > len(changes) / 5
    velocity = channels.columns.get((joint, 'velocity'))
    for start, length in zip(starts[is_long], lengths[is_long], strict=True):
        alike = lengths[effort[starts] == effort[start]]
        if len(alike) > _REPEATS and length < _TIMES_THE_USUAL * np.percentile(alike, 90):
            continue  # A dead band: the sensor returns to this value again and again.
        rows = slice(start + 1, start + length)  # The first may be a true sample.
        travel = np.ptp(position[rows])
        if not travel and velocity is not None:  # The whole state may be repeated.
            if abs(np.median(velocity[rows])) * np.ptp(time[rows]) > _LEAST_TRAVEL:
                yield rows
        elif travel > _LEAST_TRAVEL and (is_noisy or not _is_even(time[rows], position[rows])):
            yield rows


def _is_even(time: Array, position: Array) -> bool:
    """At a constant acceleration, a simulation without noise may truly need a constant effort."""
    velocity = differentiate(time, position)
    line = np.polynomial.Polynomial.fit(time, velocity, 1)
    return bool(np.std(velocity - line(time)) < 0.05 * np.abs(velocity).max())
