"""Numbers as spreadsheets and loggers write them."""

import math
import re
from array import array
from collections.abc import Iterable, Sequence

from robodyn_ros._util.text import parse_number

_MISSING = frozenset(('', 'nan', '-nan', '.nan', 'na', 'n/a', '#n/a', 'null', 'none', '-'))
_TRUTH = {'true': 1.0, 'yes': 1.0, 'false': 0.0, 'no': 0.0}
_NOT_PLAIN = {'.': re.compile('[_iI]'), ',': re.compile('[_iI.]')}
# A lone group, as in 1,234, could as well be a decimal, so it is refused.
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,' \xa0\u202f])\d{3}((\1\d{3})+|(\1\d{3})*(?!\1)[.,]\d+)")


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
