"""Numbers as spreadsheets and loggers write them."""

import math
import re
from array import array
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.text import parse_number

_MISSING = frozenset(('', 'nan', '-nan', '.nan', 'na', 'n/a', '#n/a', 'null', 'none', '-'))
_DAY = 86400.0  # s
_TRUTH = {'true': 1.0, 'yes': 1.0, 'false': 0.0, 'no': 0.0}
_NOT_PLAIN = {'.': re.compile('[_iI]'), ',': re.compile('[_iI.]')}
# A lone group, as in 1,234, could as well be a decimal, so it is refused.
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,' \xa0\u202f])\d{3}((\1\d{3})+|(\1\d{3})*(?!\1)[.,]\d+)")
_ISO_TIME = re.compile(
    r'(?:(\d{4})[-/](\d\d)[-/](\d\d)[T _])?(\d\d?):(\d\d):(\d\d)([.,]\d+)? ?'
    r'(?:Z|UTC|([+-]\d\d):?(\d\d)?)?',
    re.ASCII | re.IGNORECASE,
)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Find out whether a file writes decimal points or decimal commas.

    Args:
        cells: Cells that should hold numbers.

    Returns:
        '.' or ',', whichever most of them use, or None if they hold whole numbers only.
    """
    marks = [cell[place] for cell in cells if (place := max(cell.rfind('.'), cell.rfind(','))) >= 0]
    return max('.,', key=marks.count) if marks else None


def plain_numbers(cells: Sequence[str], mark: str) -> Sequence[float] | None:
    """Convert a whole column at once, which is fast, if nothing in it is unusual.

    Args:
        cells: The column's cells.
        mark: The file's decimal mark, '.' or ','.

    Returns:
        One number a cell, or None if the cells must go through `cell_number` one by one.
    """
    text = '\0'.join(cells)
    if _NOT_PLAIN[mark].search(text):
        return None
    with_points = cells if mark == '.' else text.replace(',', '.').split('\0')
    try:
        numbers = array('d', map(float, with_points))
    except ValueError:
        return None
    return None if math.isinf(sum(numbers)) or len(numbers) != len(cells) else numbers


def iso_seconds(cell: str) -> float | None:
    """Convert an ISO 8601 time, such as `2024-05-01T12:00:00.125+02:00`, or a time of day.

    Returns:
        The seconds since 1970, or since midnight. Without a zone, it is taken as UTC. None if the
        cell is no such time.
    """
    if not (found := _ISO_TIME.fullmatch(cell.strip())):
        return None
    year, month, day, hour, minute, second, fraction, zone_hours, zone_minutes = found.groups()
    date = f'{year}-{month}-{day}' if year else '1970-01-01'
    zone = f'{zone_hours or "+00"}:{zone_minutes or "00"}'
    try:  # Before Python 3.11, it takes no other spelling, and no nanoseconds.
        whole = datetime.fromisoformat(f'{date}T{hour:0>2}:{minute}:{second}{zone}')
    except ValueError:
        return None
    return whole.timestamp() + float((fraction or '0').replace(',', '.'))


def pass_midnight(seconds: Array) -> None:
    """Let times of day from `iso_seconds` count on past midnight, in place. Dates stay."""
    rows = seconds < _DAY
    seconds[rows] = np.unwrap(seconds[rows], period=_DAY)


def looks_cut(cell: str, above: Sequence[str]) -> bool:
    """Tell whether the last cell of a file that lacks its last line end has lost some digits.

    Many whole files end that way too, so the cell is judged by its column.

    Args:
        cell: Its text.
        above: The cells before it in its column, oldest first.

    Returns:
        Whether it is no number, has fewer decimals than 95% of them, or leaps farther than twice
        their largest step, as it does without its exponent.
    """
    mark = decimal_mark(above) or '.'
    numbers = {i: x for i, text in enumerate(above) if (x := _finite(text, mark)) is not None}
    if len(numbers) < max(2, len(above) / 2):
        return False
    if (last := _finite(cell, mark)) is None:
        return cell.strip().lower() not in _MISSING - {'-'}

    def decimals(text: str) -> int:
        return len(text.strip().lower().partition('e')[0].partition(mark)[2])

    longer = sum(decimals(above[i]) > decimals(cell) for i in numbers)
    values = list(numbers.values())
    largest_step = max(abs(after - before) for before, after in pairwise(values))
    return longer > 0.95 * len(values) or abs(last - values[-1]) > 2 * largest_step > 0.0


def _finite(cell: str, mark: str) -> float | None:
    number = cell_number(cell, mark)
    return None if number is None or math.isnan(number) else number


def cell_number(cell: str, mark: str, is_label: bool = False) -> float | None:
    """Convert one cell, which may hold thousands separators or a word for a missing value.

    Args:
        cell: Its text.
        mark: The file's decimal mark, '.' or ','.
        is_label: Also read true, false, yes and no, as 1 and 0.

    Returns:
        The number, NaN if the value is missing, or None if the cell is no finite number.
    """
    text = cell.strip().lower().replace('−', '-')
    if text in _MISSING:
        return math.nan
    if is_label and text in _TRUTH:
        return _TRUTH[text]
    if (grouped := _GROUPED.fullmatch(text)) and grouped[1] != mark:
        text = text.replace(grouped[1], '')
    if mark == ',' and '.' in text:
        return None
    return parse_number(text.replace(mark, '.'))
