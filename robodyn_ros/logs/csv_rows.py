"""Split a text file's lines into cells."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from robodyn_ros.logs.csv_numbers import looks_cut
from robodyn_ros.logs.log import LogError

Row = tuple[int, list[str]]
"""A line's number, counted from 1, and its cells."""
_DELIMITERS = ';\t|, '  # A comma may also be a decimal mark, so it comes late.
_ROWS_TO_COMPARE = 200


def splits(line: str) -> dict[str, list[str]]:
    """Return a line's cells for each delimiter that a log may have, the likeliest first."""
    found = {}
    for delimiter in _DELIMITERS:
        with suppress(csv.Error):
            found[delimiter] = next(_reader([line], delimiter))
    return found


def numbered_rows(lines: Iterable[str], delimiter: str, before: int) -> Iterator[Row]:
    """Split lines into cells, and skip blank lines and comments.

    A logger that is stopped may leave half a number at the end of the file. Such a cell is
    dropped, so that its line counts as cut short.

    Args:
        lines: With their line ends.
        delimiter: What parts the cells. A space stands for any number of them.
        before: How many of the file's lines came before these.

    Raises:
        LogError: A line cannot be split.
    """
    latest = ''

    def watched() -> Iterator[str]:
        nonlocal latest
        for text in lines:
            latest = text
            yield text

    reader = _reader(watched(), delimiter)
    recent: deque[list[str]] = deque(maxlen=_ROWS_TO_COMPARE)
    line = before + 1
    try:
        for cells in reader:
            if any(cells) and not cells[0].startswith('# '):
                if latest[-1] not in '\r\n':
                    above = [row[len(cells) - 1] for row in recent if len(row) >= len(cells)]
                    if len(cells) > 1 and looks_cut(cells[-1], above):
                        cells.pop()
                recent.append(cells)
                yield line, cells
            line = before + reader.line_num + 1
    except csv.Error as error:
        raise LogError(f'line {line}: {error}') from None


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == ' ':
        lines = (line.lstrip('# ').rstrip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
