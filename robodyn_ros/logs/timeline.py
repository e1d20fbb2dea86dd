"""Bring rows into one increasing timeline, on which the joints in use are complete."""

from collections.abc import Sequence

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros.logs.channels import Channels
from robodyn_ros.logs.log import LogError, longest_step, typical_step

_PAUSE_AT_A_RESTART = 1.0


def keep_samples_of(channels: Channels, joints: Sequence[str]) -> None:
    """Drop the rows of other joints, after carrying their last known positions forward.

    Args:
        channels: Changed in place. Other joints keep only their position.
        joints: The joints in use.

    Raises:
        LogError: A row that stays has no time.
    """
    for (joint, quantity), column in list(channels.columns.items()):
        if joint not in joints:
            del channels.columns[joint, quantity]
            if quantity == 'position':
                channels.columns[joint, quantity] = column[_last_known(column)]
    absent = np.array([np.isnan(channels.columns[joint, 'position']) for joint in joints])
    # Labels on rows of their own come from another topic. Otherwise an empty cell means zero.
    if channels.contact is not None and not np.isnan(channels.contact[absent[0]]).all():
        channels.contact = channels.contact[_last_known(channels.contact)]
    channels.keep(np.flatnonzero(~absent.all(axis=0)))
    if len(timeless := np.flatnonzero(np.isnan(channels.time))):
        raise LogError(f'{channels.place(timeless[0])} has no time')


def put_in_order(channels: Channels) -> None:
    """Sort the rows by time. After a clock's restart, let the time run on instead.

    Args:
        channels: Changed in place. A restart becomes a gap, with a warning.
    """
    steps = np.diff(channels.time)
    if not (steps < 0.0).any():
        return
    order = np.argsort(channels.time, kind='stable')
    restarts = np.flatnonzero(steps < -longest_step(float(np.median(np.abs(steps))))) + 1
    if len(restarts) and any(_interleaves(column, order) for column in channels.columns.values()):
        shifts = np.zeros(len(channels.time))
        shifts[restarts] = max(_PAUSE_AT_A_RESTART, 10 * np.median(steps)) - steps[restarts - 1]
        channels.time = channels.time + np.cumsum(shifts)
        channels.note(
            'log.restart',
            f'the clock starts again at {channels.place(restarts[0])} (restarts: {len(restarts)}); '
            f'{shifts[restarts[0]]:.6g} s are added to the times from there',
        )
        order = np.argsort(channels.time, kind='stable')
    channels.keep(order)


def fill_holes(channels: Channels, joints: Sequence[str]) -> None:
    """Interpolate a missing value between near neighbours, and otherwise drop its row.

    Args:
        channels: Sorted by time, in s. Changed in place, with a warning.
        joints: The joints in use. The others may keep their holes.
    """
    time = channels.time
    longest = longest_step(typical_step(time))
    holes = {key: np.isnan(x) for key, x in channels.columns.items() if key[0] in joints}
    holes = {key: rows for key, rows in holes.items() if rows.any()}
    if not holes:
        return
    lost = np.zeros(len(time), dtype=bool)
    for key, rows in holes.items():
        column = channels.columns[key]
        known = np.concatenate([[-np.inf], time[~rows], [np.inf]])
        after = np.searchsorted(known, time[rows])
        lost[rows] |= (known[after] - known[after - 1] > longest) & (known[after] != time[rows])
        if len(known) > 2:
            column[rows] = np.interp(time[rows], known[1:-1], column[~rows])
    key, rows = next(iter(holes.items()))
    first = f'{".".join(key)} at {channels.place(int(rows.argmax()))}'
    filled = np.any(list(holes.values()), axis=0) & ~lost
    counts = f'samples interpolated: {filled.sum()}, left out: {lost.sum()}'
    channels.note('log.missing', f'values are missing, such as {first}; {counts}')
    channels.keep(np.flatnonzero(~lost))


def drop_duplicates(channels: Channels) -> None:
    """Keep the first row of each time.

    Args:
        channels: Sorted by time. Changed in place.

    Raises:
        LogError: Most rows bring new values under an old time, so the time is too coarse.
    """
    repeats = np.flatnonzero(np.diff(channels.time) == 0.0) + 1
    differ = np.zeros(len(repeats), dtype=bool)
    for column in channels.columns.values():
        differ |= np.abs(column[repeats] - column[repeats - 1]) > 0.0
    if differ.any():
        count = np.count_nonzero(differ)
        place = channels.place(repeats[differ.argmax()])
        cause = f'samples with new values under an old time: {count}, from {place}'
        if 2 * count > len(channels.time):
            raise LogError(f'{cause}; save the time with more digits, or try --stamps received')
        channels.note('log.duplicates', f'{cause}; the first of each time is kept', 'info')
    channels.keep(np.delete(np.arange(len(channels.time)), repeats))


def crop(channels: Channels, start: float | None, end: float | None) -> None:
    """Keep the rows of a time span, both ends included.

    Args:
        channels: Sorted by time. Changed in place.
        start: In s after the first sample, or None for the beginning.
        end: In s after the first sample, or None for the end.

    Raises:
        LogError: The span holds fewer than two samples.
    """
    if len(channels.time) and (start, end) != (None, None):
        elapsed = channels.time - channels.time[0]
        inside = (elapsed >= (start or 0.0)) & (elapsed <= (np.inf if end is None else end))
        if np.count_nonzero(inside) < 2:
            raise LogError(f'--start and --end leave nothing of its {elapsed[-1]:.6g} s')
        channels.keep(np.flatnonzero(inside))


def _last_known(column: Array) -> Indices:
    """Rows before the first value point at row 0, which is then missing too."""
    return np.maximum.accumulate(np.where(np.isnan(column), 0, np.arange(len(column))))


def _interleaves(column: Array, order: Indices) -> bool:
    """Sorting smooths shuffled rows of one motion, but makes a zigzag of two motions."""
    return bool(np.nansum(np.abs(np.diff(column[order]))) > 2 * np.nansum(np.abs(np.diff(column))))
