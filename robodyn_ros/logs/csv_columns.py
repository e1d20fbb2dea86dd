"""Columns that name no joint: numbered headings such as `q1`, and those that `--columns` gives."""

import re
from collections.abc import Sequence

from robodyn_ros.errors import ArgumentError, unknown
from robodyn_ros.logs.channels import QUANTITIES
from robodyn_ros.logs.log import LogError

# For each quantity, the stems that loggers give its columns. The first that a file has is read.
_STEMS = {
    'position': 'actual_q q position pos angle theta',
    'velocity': 'actual_qd dq qdot q_dot qd velocity vel speed dtheta omega v',
    'effort': 'actual_current_as_torque tau_j tau effort torque eff trq actual_current current',
}
_NUMBERED = re.compile(
    r'(?:joint[ _]?)?(?P<stem>[a-z_]*[a-z])[ _.(\[]?(?P<number>\d{1,3})[)\]]?'
    r'|(?:j|joint|axis)[ _]?(?P<before>\d{1,3})[ _.](?P<after>[a-z_]+)'
)
_KEYS = ('time', *QUANTITIES, 'contact')


def numbered_columns(titles: Sequence[str]) -> dict[str, dict[int, int]]:
    """Find headings such as `q1, dq1, tau1`, or `actual_q_0` as Universal Robots' RTDE has them.

    Args:
        titles: The headings without their units.

    Returns:
        For each quantity that is there, the column of each joint. Both count from 0. It is empty
        without a position.

    Raises:
        LogError: Two columns have the same heading.
    """
    by_stem: dict[str, list[tuple[int, int]]] = {}
    for column, title in enumerate(titles):
        if found := _NUMBERED.fullmatch(title.lower()):
            number = int(found['number'] or found['before'])
            by_stem.setdefault(found['stem'] or found['after'], []).append((number, column))
    chosen = {}
    for quantity, stems in _STEMS.items():
        for stem in [stem for stem in stems.split() if stem in by_stem][:1]:
            chosen[quantity] = dict(by_stem[stem])
            if len(chosen[quantity]) < len(by_stem[stem]):
                raise LogError(f'two columns of {stem!r} have the same number')
    if 'position' not in chosen:
        return {}
    first = min(1, *(min(columns) for columns in chosen.values()))
    return {
        q: {number - first: i for number, i in columns.items()} for q, columns in chosen.items()
    }


def parse_columns(text: str) -> dict[str, list[str]]:
    """Split the value of `--columns`, such as `time=1,position=2-7,effort=9,11,13-16`.

    Returns:
        For `time`, `position` and any of `velocity`, `effort` and `contact`: its numbers, headings
        and ranges, as they are written.

    Raises:
        ArgumentError: A key is unknown or repeated, or `time` or `position` is missing.
    """
    items: dict[str, list[str]] = {}
    key = ''
    for part in text.split(','):
        name, equals, item = (word.strip() for word in part.rpartition('='))
        if equals or not key:
            key = name.lower() if equals else item
            if key not in _KEYS or not equals:
                raise ArgumentError(f'--columns takes KEY=COLUMNS: {unknown("key", key, _KEYS)}')
            if key in items:
                raise ArgumentError(f'--columns gives {key} twice')
        items.setdefault(key, []).append(item)
    if not {'time', 'position'} <= items.keys():
        raise ArgumentError('--columns needs time and position, as in time=1,position=2-7')
    return items


def resolve_columns(items: dict[str, list[str]], titles: Sequence[str]) -> dict[str, list[int]]:
    """Find the columns that `--columns` means.

    Args:
        items: From `parse_columns`.
        titles: A heading for each of the file's columns, without its unit. They may be empty.

    Returns:
        For each key, its columns counted from 0.

    Raises:
        LogError: A column is not there or is used twice, or the keys differ in their counts.
    """
    places = {title.casefold(): i for i, title in reversed(list(enumerate(titles))) if title}
    places |= {str(i + 1): i for i in range(len(titles))}
    columns = {key: [i for item in items[key] for i in _span(item, places)] for key in items}
    used = [column for own in columns.values() for column in own]
    if twice := [column for column in used if used.count(column) > 1]:
        raise LogError(f'--columns uses column {twice[0] + 1} twice')
    for key, own in columns.items():
        count = len(columns['position']) if key in QUANTITIES else 1
        if len(own) != count:
            raise LogError(f'--columns gives {len(own)} columns for {key}, which needs {count}')
    return columns


def _span(item: str, places: dict[str, int]) -> range:
    """One column, or those from one to another. A heading may hold a hyphen too."""
    word = item.casefold()
    ends = [(word[: dash.start()], word[dash.end() :]) for dash in re.finditer(' *- *', word)]
    for first, last in [(word, word), *ends]:
        if first in places and last in places:
            step = 1 if places[first] <= places[last] else -1
            return range(places[first], places[last] + step, step)
    count = max(places.values(), default=-1) + 1
    raise LogError(f'--columns names {item!r:.60}, which is not among its {count} columns')
