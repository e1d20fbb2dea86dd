"""Read a CSV file in blocks, however it was saved."""

import csv
import io
import itertools
import math
from array import array
from collections.abc import Iterator
from contextlib import suppress
from gzip import GzipFile
from pathlib import Path
from typing import Any

import numpy as np

from robodyn_ros._util.text import find_encoding
from robodyn_ros.logs.channels import Channels, is_a_clock
from robodyn_ros.logs.csv_header import CsvHeader, count_channels, read_header
from robodyn_ros.logs.csv_numbers import cell_number, decimal_mark, plain_numbers
from robodyn_ros.logs.log import LogError, LogOptions
from robodyn_ros.logs.names import JointNameMap

_BLOCK_ROWS = 1024
_MOST_TITLE_LINES = 200
_DELIMITERS = ',;\t| '
_NOT_ASCII = bytes(range(0x80, 0x100))
_OTHER_FILES: dict[Any, str] = {
    (b'PK\x03\x04', b'\xd0\xcf\x11\xe0'): 'this is a workbook or an archive: save it as CSV',
    b'#ROSBAG': 'this is a ROS 1 bag: `rosbags-convert` makes a ROS 2 bag of it',
    b'\x28\xb5\x2f\xfd': "it is compressed: give the bag's folder, or run `unzstd` on it first",
}
_Row = tuple[int, list[str]]  # A line's number, and its cells.
_NO_HEADER = (
    "no header: a CSV log needs columns named 'time', '<joint>.position' and '<joint>.effort', "
    "or PlotJuggler's '__time' and '/joint_states/<joint>/position'"
)


def recognises(path: Path) -> bool:
    """Take any file: CSV has no signature, so it comes last among the formats."""
    return True


def read(path: Path, names: JointNameMap, options: LogOptions) -> Channels:
    """Read a CSV file with our headings or PlotJuggler's, a block of rows at a time.

    Args:
        path: The file, which may be gzipped.
        names: Translates the log's joint names to the robot's, and chooses the topic.
        options: `topic`, `stamps` and `time_unit` apply here.

    Returns:
        One row a line of samples, in the file's own units.

    Raises:
        LogError: It has no header or no samples, or a line is malformed.
        OSError: It cannot be read.
    """
    with path.open('rb') as stored:
        file: Any = GzipFile(fileobj=stored) if stored.peek(2)[:2] == b'\x1f\x8b' else stored
        start = file.peek(4096)
        for signature, advice in _OTHER_FILES.items():
            if start.startswith(signature):
                raise LogError(advice)
        # The start stands for the whole file, less a last character that may be cut in two.
        mark, encoding = find_encoding(start.rstrip(_NOT_ASCII))
        file.read(len(mark))
        text = io.TextIOWrapper(file, encoding, errors='replace', newline='')
        line, delimiter, titles = _find_header(text)
        table = _CsvTable(read_header(titles, names, options.topic))
        rows = _numbered_rows(text, delimiter, line)
        while block := list(itertools.islice(rows, _BLOCK_ROWS)):
            table.add(block)
    return table.channels(options)


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Skip any title lines. The delimiter is the one that finds the most channels."""
    for number, line in enumerate(itertools.islice(lines, _MOST_TITLE_LINES), 1):
        rows: dict[str, list[str]] = {'': []}
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                rows[delimiter] = next(_reader(iter([line]), delimiter))
        if best := max(rows, key=lambda delimiter: count_channels(rows[delimiter])):
            return number, best, rows[best]
    raise LogError(_NO_HEADER)


def _reader(lines: Iterator[str], delimiter: str) -> Any:
    if delimiter == ' ':
        lines = (line.lstrip('# ').rstrip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _numbered_rows(lines: Iterator[str], delimiter: str, before: int) -> Iterator[_Row]:
    reader = _reader(lines, delimiter)
    line = before + 1
    try:
        for cells in reader:
            if any(cells) and not cells[0].startswith('# '):
                yield line, cells
            line = before + reader.line_num + 1
    except csv.Error as error:
        raise LogError(f'line {line}: {error}') from None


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
        self._cut_short: str | None = None
        self._text_lines: list[int] = []

    def add(self, block: list[_Row]) -> None:
        """Append the samples among these rows."""
        self._first_line = self._first_line or block[0][0]
        block = [(line, cells) for line, cells in block if self._is_sample(line, cells)]
        if not block:
            return
        lines, rows = zip(*block, strict=True)
        columns = list(zip(*rows, strict=False))
        self._mark = self._mark or decimal_mark(c for i in self._columns for c in columns[i])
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
            raise LogError(self._cut_short or 'it has a header but no samples')
        columns = {index: np.frombuffer(numbers) for index, numbers in self._columns.items()}
        channels = Channels(
            columns[header.time],
            {key: columns[index] for key, index in header.channels.items()},
            lambda row: f'line {lines[row]}',
            None if header.contact is None else columns[header.contact],
            {key: header.units[i] for key, i in header.channels.items() if i in header.units},
            options.time_unit or header.units.get(header.time, ''),
            header.problems,
        )
        if header.stamp and options.stamps == 'header':
            parts = (columns[i] / (1e9 if k == 'nanosec' else 1) for k, i in header.stamp.items())
            stamps = np.asarray(sum(parts))
            if is_a_clock(stamps):
                channels.time = stamps
        if self._cut_short:
            channels.note('log.cut', f'{self._cut_short}; that last line is left out')
        if self._text_lines:
            found = f'{len(self._text_lines)}, from line {self._text_lines[0]}'
            channels.note('log.text', f'lines of text are left out: {found}', 'info')
        return channels

    def _is_sample(self, line: int, cells: list[str]) -> bool:
        time = cells[self._header.time] if self._header.time < len(cells) else ''
        if not time[:1].isdigit() and self._is_text(line, cells):
            return False
        if self._cut_short:  # Only the last line may be cut short, as by a logger that was stopped.
            raise LogError(self._cut_short)
        if len(cells) < self._width or any(map(str.strip, cells[len(self._titles) :])):
            cause = f'line {line} has {len(cells)} cells, but the header has {len(self._titles)}'
            if len(cells) > len(self._titles):
                raise LogError(f'{cause} (decimal commas need another delimiter, or quotes)')
            lacks_only_its_label = len(cells) == self._header.contact == self._width - 1
            if not lacks_only_its_label:
                self._cut_short = cause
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
        mark = self._mark or '.'
        number = cell_number(cell, mark, index == self._header.contact)
        if number is None:
            other = ',' if mark == '.' else '.'
            hint = f" (this file's decimal mark is {mark!r})" if other in cell else ''
            title = self._titles[index].strip()
            raise LogError(f'line {line}: {title} is {cell!r:.40}, not a finite number{hint}')
        return number
