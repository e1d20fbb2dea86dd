"""Read a CSV file in blocks, however it was saved."""

import io
import itertools
import math
from array import array
from collections.abc import Sequence
from gzip import GzipFile
from pathlib import Path
from typing import Any

import numpy as np

from robodyn_ros._util.text import find_encoding
from robodyn_ros.logs.channels import Channels, is_a_clock
from robodyn_ros.logs.csv_echo import EchoTable, is_ros1_header, is_ros2_message
from robodyn_ros.logs.csv_header import CsvHeader, count_channels, given_header, read_header
from robodyn_ros.logs.csv_numbers import (
    cell_number,
    decimal_mark,
    iso_seconds,
    pass_midnight,
    plain_numbers,
)
from robodyn_ros.logs.csv_rows import Row, numbered_rows, splits
from robodyn_ros.logs.log import LogError, LogOptions
from robodyn_ros.logs.names import JointNameMap

_BLOCK_ROWS = 1024
_MOST_TITLE_LINES = 200
_NOT_ASCII = bytes(range(0x80, 0x100))
_OTHER_FILES: dict[Any, str] = {
    (b'PK\x03\x04', b'\xd0\xcf\x11\xe0'): 'this is a workbook or an archive: save it as CSV',
    b'\x28\xb5\x2f\xfd': "it is compressed: give the bag's folder, or run `unzstd` on it first",
}
_NO_HEADER = (
    "no header: a CSV log needs columns named 'time', '<joint>.position' and '<joint>.effort', or "
    "'t', 'q1' and 'tau1'. For any other file, say where they are, as in "
    '--columns time=1,position=2-7,velocity=8-13,effort=14-19'
)


def recognises(path: Path) -> bool:
    """Take any file: CSV has no signature, so it comes last among the formats."""
    return True


def read(path: Path, names: JointNameMap, options: LogOptions) -> Channels:
    """Read a CSV file in any layout of docs/logs.md, a block of rows at a time.

    Args:
        path: The file, which may be gzipped.
        names: Translates the log's joint names to the robot's, and chooses the topic.
        options: `columns`, `topic`, `stamps` and `time_unit` apply here.

    Returns:
        One row a line of samples, in the file's own units.

    Raises:
        LogError: It has no header or no samples, or a line is malformed.
        OSError: It cannot be read.
    """
    with path.open('rb') as stored:
        file: Any = GzipFile(fileobj=stored) if stored.peek(2)[:2] == b'\x1f\x8b' else stored
        start = file.peek(4096)[:4096]  # It may give more, by the size of its buffer.
        for signature, advice in _OTHER_FILES.items():
            if start.startswith(signature):
                raise LogError(advice)
        # The start stands for the whole file, less a last character that may be cut in two.
        mark, encoding = find_encoding(start.rstrip(_NOT_ASCII))
        file.read(len(mark))
        text = io.TextIOWrapper(file, encoding, errors='replace', newline='')
        head = list(itertools.islice(text, _MOST_TITLE_LINES))
        skipped, delimiter, table = _find_layout(head, names, options)
        rows = numbered_rows(itertools.chain(head[skipped:], text), delimiter, skipped)
        while block := list(itertools.islice(rows, _BLOCK_ROWS)):
            table.add(block)
    return table.channels(options)


def _find_layout(
    head: Sequence[str], names: JointNameMap, options: LogOptions
) -> tuple[int, str, 'EchoTable | _CsvTable']:
    """The number of lines before the samples, the delimiter, and what collects the samples."""
    if options.columns is not None:
        skipped, delimiter, header = given_header(head, options.columns, names)
        return skipped, delimiter, _CsvTable(header)
    for index, line in enumerate(head):
        ways = splits(line)
        for delimiter, cells in ways.items():
            if is_ros1_header(cells):
                return index + 1, delimiter, EchoTable(cells, names)
            if is_ros2_message(cells):
                return index, delimiter, EchoTable(None, names)
        counts = {delimiter: count_channels(cells) for delimiter, cells in ways.items()}
        if any(counts.values()):
            best = max(counts, key=lambda delimiter: counts[delimiter])
            return index + 1, best, _CsvTable(read_header(ways[best], names, options.topic))
    raise LogError(_NO_HEADER)


class _CsvTable:
    """Collects the columns that matter, as packed numbers."""

    def __init__(self, header: CsvHeader) -> None:
        self._header = header
        self._titles = header.titles
        self._first_line: int | None = None
        self._columns = {index: array('d') for index in header.used}
        self._width = max(self._columns) + 1
        self._lines = array('I')
        self._mark: str | None = None
        self._has_dates = False
        self._cut_short: tuple[int, str] | None = None  # A line, and what is wrong with it.
        self._text_lines: list[int] = []

    def add(self, block: list[Row]) -> None:
        """Append the samples among these rows."""
        self._first_line = self._first_line or block[0][0]
        block = [(line, cells) for line, cells in block if self._is_sample(line, cells)]
        if not block:
            return
        lines, rows = zip(*block, strict=True)
        columns = list(zip(*rows, strict=False))
        if not self._lines:
            self._has_dates = iso_seconds(columns[self._header.time][0]) is not None
        plain = [i for i in self._columns if not (self._has_dates and i == self._header.time)]
        self._mark = self._mark or decimal_mark(cell for i in plain for cell in columns[i])
        mark = self._mark or '.'
        for index, numbers in self._columns.items():
            cells = columns[index]
            numbers.extend(
                plain_numbers(cells, mark)
                or [self._number(*place, index) for place in zip(lines, cells, strict=True)]
            )
        self._lines.extend(lines)

    def channels(self, options: LogOptions) -> Channels:
        """Hand over the columns without a copy, timed as `options` say. Raise if empty."""
        header = self._header
        lines = self._lines
        if not lines:
            raise LogError(
                self._cut_short[1] if self._cut_short else 'it has a header but no samples'
            )
        columns = {index: np.frombuffer(numbers) for index, numbers in self._columns.items()}
        if self._has_dates:
            pass_midnight(columns[header.time])
        channels = Channels(
            columns[header.time],
            {key: columns[index] for key, index in header.channels.items()},
            lambda row: f'line {lines[row]}',
            None if header.contact is None else columns[header.contact],
            {key: header.units[i] for key, i in header.channels.items() if i in header.units},
            's' if self._has_dates else options.time_unit or header.units.get(header.time, ''),
            header.problems,
        )
        if header.stamp and options.stamps == 'header':
            parts = (columns[i] / (1e9 if k == 'nanosec' else 1) for k, i in header.stamp.items())
            stamps = np.asarray(sum(parts))
            if is_a_clock(stamps):
                channels.time = stamps
        channels.note_left_out(self._cut_short[0] if self._cut_short else None, self._text_lines)
        return channels

    def _is_sample(self, line: int, cells: list[str]) -> bool:
        time = cells[self._header.time] if self._header.time < len(cells) else ''
        if not time[:1].isdigit() and self._is_text(line, cells):
            return False
        if self._cut_short:  # Only the last line may be cut short, as by a logger that was stopped.
            raise LogError(self._cut_short[1])
        if len(cells) < self._width or any(map(str.strip, cells[len(self._titles) :])):
            cause = f'line {line} has {len(cells)} cells, but the header has {len(self._titles)}'
            if len(cells) > len(self._titles):
                raise LogError(f'{cause} (decimal commas need another delimiter, or quotes)')
            lacks_only_its_label = len(cells) == self._header.contact == self._width - 1
            if not lacks_only_its_label:
                self._cut_short = line, cause
                return False
            cells.append('')
        return True

    def _is_text(self, line: int, cells: list[str]) -> bool:
        """Tell a row of units, a note, a total or a repeated header, and keep what it says."""
        filled = {i: cell.strip() for i, cell in enumerate(cells) if cell.strip()}
        numbers = (cell_number(filled.get(i, ''), m) for i in self._columns for m in '.,')
        is_total = filled.get(self._header.time, '').lower().startswith(('total', 'sum', 'mean'))
        if not is_total and any(n is not None and not math.isnan(n) for n in numbers):
            return False
        if count_channels(cells):
            if [cell.lstrip('\ufeff') for cell in cells] != self._titles:
                cause = 'a second header, unlike the first: split the file there'
                raise LogError(f'line {line}: {cause}')
        elif line == self._first_line and len(filled) > 2:
            units = {i: cell.strip('()[]') for i, cell in filled.items()}
            self._header.units |= {i: unit for i, unit in units.items() if unit not in ('', '-')}
        elif filled:
            self._text_lines.append(line)
        return True

    def _number(self, line: int, cell: str, index: int) -> float:
        if self._has_dates and index == self._header.time and cell.strip():
            if (seconds := iso_seconds(cell)) is None:
                raise LogError(f'line {line}: the time is {cell!r:.40}, which is no ISO 8601 time')
            return seconds
        mark = self._mark or '.'
        number = cell_number(cell, mark, index == self._header.contact)
        if number is None:
            other = ',' if mark == '.' else '.'
            hint = f" (this file's decimal mark is {mark!r})" if other in cell else ''
            title = self._titles[index].strip()
            raise LogError(f'line {line}: {title} is {cell!r:.40}, not a finite number{hint}')
        return number
