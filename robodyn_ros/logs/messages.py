"""Collect JointState messages into columns, whether they come from a bag or from `topic echo`."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros.errors import Problem
from robodyn_ros.logs.channels import Channels, JointColumns, is_a_clock
from robodyn_ros.logs.log import LogError
from robodyn_ros.logs.names import JointNameMap


class MessageTable:
    """Has a row for each message. Messages may name different joints, in any order.

    Args:
        names: Translates the log's joint names to the robot's.
    """

    def __init__(self, names: JointNameMap) -> None:
        self._names = names
        self._received = array('d')
        self._stamps = array('d')
        self._columns: dict[tuple[str, str], array[float]] = defaultdict(lambda: array('d'))

    def add(
        self, received: Sequence[float], groups: Iterable[tuple[Indices, Array, JointColumns]]
    ) -> None:
        """Append a block of messages.

        Args:
            received: The time at which each arrived, in s.
            groups: The same messages, grouped as `joint_state.decode_block` yields them.

        Raises:
            LogError: Two joints of one message get the same name.
        """
        start = len(self._received)
        self._received.extend(received)
        for rows, stamps, columns in groups:
            self._padded(self._stamps)[start + rows] = stamps
            sources: dict[tuple[str, str], str] = {}
            for (joint, quantity), values in columns.items():
                key = self._names(joint), quantity
                if (first := sources.setdefault(key, joint)) != joint:
                    raise LogError(f'joints {first!r} and {joint!r} are both read as {key[0]!r}')
                values[np.isinf(values)] = np.nan
                self._padded(self._columns[key])[start + rows] = values

    def channels(
        self, by_header: bool, place: Callable[[int], str], problems: list[Problem]
    ) -> Channels:
        """Hand over the columns without a copy.

        Args:
            by_header: Time the rows by their headers' stamps, if those advance, and not by arrival.
            place: Words a row's index as its place in the file.
            problems: What was doubtful so far.
        """
        time = np.frombuffer(self._stamps if by_header else self._received)
        columns = {key: self._padded(column) for key, column in self._columns.items()}
        channels = Channels(time, columns, place, time_unit='s', problems=problems)
        if by_header and not is_a_clock(time):
            channels.time = np.frombuffer(self._received)
            cause = "the headers' stamps stand still"
            if np.isnan(channels.time).all():
                raise LogError(f'{cause}, and there are no times of arrival: record a bag instead')
            channels.note('log.stamps', f'{cause}: the times of arrival are used')
        return channels

    def _padded(self, column: 'array[float]') -> Array:
        """Grow a column in place to the last row, with NaN, and return a writable view of it."""
        column.extend(array('d', [np.nan]) * (len(self._received) - len(column)))
        return np.frombuffer(column)
