"""Read what `rostopic echo -p` and `ros2 topic echo --csv` print for a JointState topic.

Each line is one message: its times, a frame, the joints' names, and then its arrays one after the
other. So lines may differ in their joints and in their length.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros.logs.channels import QUANTITIES, Channels, JointColumns
from robodyn_ros.logs.csv_numbers import cell_number, decimal_mark, plain_numbers
from robodyn_ros.logs.csv_rows import Row
from robodyn_ros.logs.log import LogError, LogOptions
from robodyn_ros.logs.messages import MessageTable
from robodyn_ros.logs.names import JointNameMap

_ROS1_HEADER = ['%time', 'field.header.seq', 'field.header.stamp', 'field.header.frame_id']
_ROS2_START = 3  # The stamp's seconds and nanoseconds, and the frame.
_Layout = tuple[tuple[str, ...], tuple[str, ...]]  # A line's joints, and its filled arrays.


def is_ros1_header(cells: Sequence[str]) -> bool:
    """Tell whether these cells are the header that `rostopic echo -p` gives a JointState."""
    return {cell.strip().lower() for cell in cells} >= {*_ROS1_HEADER, 'field.name0'}


def is_ros2_message(cells: Sequence[str]) -> bool:
    """Tell whether these cells are a JointState as `ros2 topic echo --csv` prints it."""
    cells = [cell.strip() for cell in cells]
    if len(cells) < _ROS2_START + 4 or not (cells[0].isdecimal() and cells[1].isdecimal()):
        return False
    kinds = ''.join('n' if _is_number(cell) else 'w' for cell in cells[_ROS2_START:])
    found = re.fullmatch('(w+)(n+)', kinds)
    return found is not None and len(found[2]) >= len(found[1]) + 2


def _is_number(cell: str) -> bool:
    """An empty cell counts: that is how ROS 2 prints an empty array."""
    is_infinite = cell.lower().lstrip('-') == 'inf'
    return is_infinite or any(cell_number(cell, mark) is not None for mark in '.,')


def _printed_order(titles: list[str]) -> list[int]:
    """The columns as ROS 1 prints them, or nothing if no spreadsheet has moved or added any."""
    fields = [f'field.{key}{i}' for key in ('name', *QUANTITIES) for i in range(len(titles))]
    order = [titles.index(title) for title in (*_ROS1_HEADER, *fields) if title in titles]
    return [] if order == list(range(sum(map(bool, titles)))) else order


class EchoTable:
    """Collects the printed messages.

    Args:
        header: The cells of ROS 1's header line, or None for ROS 2's form.
        names: Translates the log's joint names to the robot's.
    """

    def __init__(self, header: Sequence[str] | None, names: JointNameMap) -> None:
        self._is_ros1 = header is not None
        self._start = len(_ROS1_HEADER) if self._is_ros1 else _ROS2_START
        titles = [cell.strip().lower() for cell in header or ()]
        self._in_header = tuple(q for q in QUANTITIES if f'field.{q}0' in titles)
        self._width = len(titles)
        self._order = _printed_order(titles) if titles else []
        self._joints = set(names.joints)
        self._messages = MessageTable(names)
        self._lines = array('I')
        self._mark: str | None = None
        self._malformed: int | None = None
        self._text_lines: list[int] = []

    def add(self, block: list[Row]) -> None:
        """Append the messages among these rows.

        Raises:
            LogError: A number is malformed, or a line other than the last has the wrong length.
        """
        layouts: dict[_Layout, list[int]] = defaultdict(list)
        rows: list[Row] = []
        for line, cells in block:
            cells = [cell.strip() for cell in cells]
            if self._order and len(cells) == self._width:
                cells = [cells[index] for index in self._order]
            if not cells[0][:1].isdigit():  # Such as "A message was lost!!!"
                self._text_lines += [line] if any(cells) else []
                continue
            if self._malformed:
                raise LogError(f'line {self._malformed} is no whole JointState message')
            if layout := self._layout(cells):
                layouts[layout].append(len(rows))
                rows.append((line, cells))
            else:
                self._malformed = line
        if rows:
            self._lines.extend(line for line, _ in rows)
            received = self._column(rows, 0) / 1e9 if self._is_ros1 else np.full(len(rows), np.nan)
            self._messages.add(received.tolist(), self._groups(rows, layouts))

    def channels(self, options: LogOptions) -> Channels:
        """Hand over the columns, timed as `options` say. Raise LogError if there are none."""
        lines = self._lines
        if not lines:
            raise LogError('it has no whole JointState message')
        by_header = options.stamps == 'header' or not self._is_ros1
        channels = self._messages.channels(by_header, lambda row: f'line {lines[row]}', [])
        channels.note_left_out(self._malformed, self._text_lines)
        return channels

    def _layout(self, cells: list[str]) -> _Layout | None:
        """None if the line's length fits no message. Empty arrays are removed from `cells`."""
        end = self._start
        while end < len(cells) and (cells[end] in self._joints or not _is_number(cells[end])):
            end += 1
        joints = tuple(cells[self._start : end])
        self._joints.update(joints)  # Known names need no test.
        if not joints:
            return None
        if self._is_ros1:  # It prints nothing for an empty array, so only the header tells which.
            while not cells[-1]:
                cells.pop()
            count, rest = divmod(len(cells) - end, len(joints))
            filled = self._in_header if count == len(self._in_header) else QUANTITIES[:count]
            if count == 2 != len(self._in_header):
                filled = ('position',)
            return None if rest or not 0 < count <= len(QUANTITIES) else (joints, filled)
        quantities = []
        for quantity in QUANTITIES:
            if cells[end : end + 1] == ['']:
                del cells[end]
            else:
                quantities.append(quantity)
                end += len(joints)
        return None if end > len(cells) or any(cells[end:]) else (joints, tuple(quantities))

    def _groups(
        self, rows: list[Row], layouts: dict[_Layout, list[int]]
    ) -> Iterator[tuple[Indices, Array, JointColumns]]:
        for (joints, quantities), indices in layouts.items():
            own = [rows[index] for index in indices]
            first = self._start + len(joints)
            self._mark = self._mark or decimal_mark(x for _, cells in own for x in cells[first:])
            keys = [(joint, quantity) for quantity in quantities for joint in joints]
            columns = {key: self._column(own, index) for index, key in enumerate(keys, first)}
            if self._is_ros1:
                stamps = self._column(own, 2) / 1e9
            else:
                stamps = self._column(own, 0) + self._column(own, 1) / 1e9
            yield np.array(indices), stamps, columns

    def _column(self, rows: list[Row], index: int) -> Array:
        mark = self._mark or '.'
        if numbers := plain_numbers([cells[index] for _, cells in rows], mark):
            return np.array(numbers)
        values = [cell_number(cells[index], mark) for _, cells in rows]
        for (line, cells), value in zip(rows, values, strict=True):
            if value is None and cells[index].lower().lstrip('-') != 'inf':
                cause = f'cell {index + 1} is {cells[index]!r:.40}'
                raise LogError(f'line {line}: {cause}, no number with the decimal mark {mark!r}')
        return np.array(values, dtype=float)
