"""What the headings of a CSV file mean: ours, PlotJuggler's, or numbered ones."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from robodyn_ros.errors import Problem, listing
from robodyn_ros.logs.channels import QUANTITIES
from robodyn_ros.logs.csv_columns import numbered_columns, parse_columns, resolve_columns
from robodyn_ros.logs.csv_numbers import cell_number, iso_seconds
from robodyn_ros.logs.csv_rows import splits
from robodyn_ros.logs.log import LogError
from robodyn_ros.logs.names import JointNameMap

_UNIT = re.compile(r'\s*[(\[]([^\d()\[\]][^()\[\]]*)[)\]]$')
_TIME = re.compile(
    r'(?:__time|time|t|time[ _]?stamp|stamp|date[ _]?time)(?:[ _](s|ms|us|ns))?', re.I
)
_CHANNEL = re.compile(r'(.+?)\s*[./_ -]\s*(position|velocity|effort)', re.I)
_STAMP = re.compile(r'(.+?)(?:/header)+/stamp(?:/(sec|nanosec))?', re.I)


@dataclass
class CsvHeader:
    """What each column of a CSV file holds. Columns are counted from 0.

    Attributes:
        titles: The header's cells as they are written.
        time: The column of the time.
        channels: The column of each (joint, quantity), by the robot's name for the joint.
        contact: The column of the contact labels, if there is one.
        stamp: The columns of the message's own stamp: '' for seconds, or 'sec' and 'nanosec'.
        units: The units that are stated, by column.
        problems: Notes on the choice of topic, and on joints that are matched by order.
    """

    titles: list[str]
    time: int
    channels: dict[tuple[str, str], int]
    contact: int | None
    stamp: dict[str, int]
    units: dict[int, str]
    problems: list[Problem]

    @property
    def used(self) -> list[int]:
        """The columns whose numbers must be read."""
        contact = [] if self.contact is None else [self.contact]
        return [self.time, *self.channels.values(), *self.stamp.values(), *contact]


def count_channels(cells: Sequence[str]) -> int:
    """Count the cells that name a joint's quantity. Without a time, a row is no header: 0."""
    titles = [_title(cell) for cell in cells]
    if not any(map(_TIME.fullmatch, titles)):
        return 0
    return max(_count_named(titles), sum(map(len, numbered_columns(titles).values())))


def _count_named(titles: Sequence[str]) -> int:
    return sum(1 for title in titles if _CHANNEL.fullmatch(title))


def read_header(cells: list[str], names: JointNameMap, topic: str | None) -> CsvHeader:
    """Work out what each column holds.

    Args:
        cells: A row in which `count_channels` finds some.
        names: Translates the log's joint names to the robot's, and chooses the topic.
        topic: The topic to read from a PlotJuggler export, or None for the only likely one.

    Returns:
        The columns of that topic.

    Raises:
        LogError: No topic can be chosen, or two columns hold the same quantity of one joint.
    """
    titles = [_title(cell) for cell in cells]
    units = _units(cells)
    times = {i: found for i, title in enumerate(titles) if (found := _TIME.fullmatch(title))}
    # A date is the last resort, as it may have whole seconds only.
    ranked = sorted(times, key=lambda i: titles[i].lower().startswith('date'))
    time = next((i for i in times if titles[i].lower() in ('time', '__time')), ranked[0])
    if suffix := times[time][1]:  # As in time_ms.
        units[time] = suffix
    contact = next((i for i, title in enumerate(titles) if title.lower() == 'contact'), None)
    problems: list[Problem] = []
    numbered = numbered_columns(titles)
    if sum(map(len, numbered.values())) > _count_named(titles):
        matched = _by_name(numbered, titles, names) or _by_order(numbered, cells, names, problems)
        return CsvHeader(cells, time, matched, contact, {}, units, problems)

    stamps: dict[str, dict[str, int]] = {}
    for i, title in enumerate(titles):
        if stamp := _STAMP.fullmatch(title):
            stamps.setdefault(stamp[1], {})[(stamp[2] or '').lower()] = i

    topics: dict[str, list[tuple[str, str, int]]] = {}
    for i, title in enumerate(titles):
        if channel := _CHANNEL.fullmatch(title):
            its_topic, joint = _split_topic(channel[1], list(stamps), names)
            topics.setdefault(its_topic, []).append((joint, channel[2].lower(), i))
    joints = {name: [joint for joint, _, _ in found] for name, found in topics.items()}
    topic = '' if list(topics) == [''] else names.choose_topic(joints, topic, problems)

    channels: dict[tuple[str, str], int] = {}
    for joint, quantity, i in topics[topic]:
        if (first := channels.setdefault((names(joint), quantity), i)) != i:
            raise LogError(f'columns {first + 1} and {i + 1} both hold {titles[i]!r}')
    return CsvHeader(cells, time, channels, contact, stamps.get(topic, {}), units, problems)


def given_header(head: Sequence[str], text: str, names: JointNameMap) -> tuple[int, str, CsvHeader]:
    """Find the columns that `--columns` gives, in a file with any header or none.

    Args:
        head: The file's first lines. The first in which those columns hold numbers is a sample.
        text: The option's value.
        names: Has the order of the joints.

    Returns:
        The number of lines up to the header's end, the delimiter, and the columns.

    Raises:
        ArgumentError: `text` is malformed.
        LogError: No line has those columns, or they are more than the robot has joints.
    """
    items = parse_columns(text)
    refusal = LogError('it has no line with numbers in the columns that --columns gives')
    ways = [splits(line) for line in head]
    for index, rows in enumerate(ways):
        for delimiter, cells in rows.items():
            if not _is_numeric(cells):
                continue
            above = [(i, own.get(delimiter, [])) for i, own in enumerate(ways[:index])]
            # The header, and perhaps a row of units under it.
            above = [(i, row) for i, row in above if any(row) and len(row) >= len(cells)][-2:]
            above = [(i, row) for i, row in above if sum(map(bool, row)) > len(cells) / 2]
            end, headings = above[0] if above else (index - 1, [''] * len(cells))
            try:
                columns = resolve_columns(items, [_title(cell) for cell in headings])
            except LogError as error:
                refusal = error
                continue
            return end + 1, delimiter, _given(columns, headings, names)
    raise refusal


def _is_numeric(cells: Sequence[str]) -> bool:
    """Whether a row has several numbers. Those that only count its columns are headings."""
    filled = [cell.strip() for cell in cells if cell]
    if any(filled == [str(first + i) for i in range(len(filled))] for first in (0, 1)):
        return False
    readings = ((iso_seconds(x), cell_number(x, '.'), cell_number(x, ',')) for x in cells)
    count = sum(any(x is not None and not math.isnan(x) for x in each) for each in readings)
    return count >= max(2, sum(map(bool, cells)) / 3)


def _given(columns: dict[str, list[int]], headings: list[str], names: JointNameMap) -> CsvHeader:
    [time] = columns['time']
    units = _units(headings)
    if (found := _TIME.fullmatch(_title(headings[time]))) and found[1]:
        units[time] = found[1]
    cells = [cell or f'column {i + 1}' for i, cell in enumerate(headings)]
    numbered = {q: dict(enumerate(columns[q])) for q in QUANTITIES if q in columns}
    problems: list[Problem] = []
    channels = _by_order(numbered, cells, names, problems)
    for (joint, _), i in channels.items():
        named = _CHANNEL.fullmatch(_title(cells[i]))
        if named and names(named[1]) in names.joints and names(named[1]) != joint:
            cause = f'column {i + 1} is headed {named[0]!r}, but --columns gives it to {joint}'
            problems.append(Problem('log.order', 'warning', f'{cause}: see --joints'))
            break
    contact = columns['contact'][0] if 'contact' in columns else None
    return CsvHeader(cells, time, channels, contact, {}, units, problems)


def _by_name(
    numbered: dict[str, dict[int, int]], titles: list[str], names: JointNameMap
) -> dict[tuple[str, str], int] | None:
    """In `joint1_pos`, what looks like a number may be a joint's whole name."""
    channels = {
        (names(re.sub(r'(?<=\d)[ _.]\D+$', '', titles[i])), quantity): i
        for quantity, columns in numbered.items()
        for i in columns.values()
    }
    return channels if all(joint in names.joints for joint, _ in channels) else None


def _by_order(
    numbered: dict[str, dict[int, int]],
    cells: list[str],
    names: JointNameMap,
    problems: list[Problem],
) -> dict[tuple[str, str], int]:
    """Give the k-th column of each quantity to the k-th joint, and say so."""
    joints, is_certain = names.in_order(1 + max(map(max, numbered.values())))
    pairs = listing(
        (f'{_title(cells[i])} = {joints[k]}' for k, i in numbered['position'].items()), 40
    )
    message = f'joints are matched by order: {pairs}; --joints gives another order'
    problems.append(Problem('log.order', 'info' if is_certain else 'warning', message))
    efforts = [_title(cells[i]).lower() for i in numbered.get('effort', {}).values()]
    if efforts and 'current' in efforts[0] and 'torque' not in efforts[0]:
        message = f'the effort is a current ({efforts[0]}): `identify` finds its scale'
        problems.append(Problem('log.current', 'info', message))
    return {(joints[k], q): i for q, columns in numbered.items() for k, i in columns.items()}


def _units(cells: Sequence[str]) -> dict[int, str]:
    return {i: unit[1] for i, cell in enumerate(cells) if (unit := _UNIT.search(cell.strip()))}


def _title(cell: str) -> str:
    """NumPy's savetxt starts its header with '# '."""
    return _UNIT.sub('', cell.strip().lstrip('#%').strip(' \'"'))


def _split_topic(path: str, topics: Sequence[str], names: JointNameMap) -> tuple[str, str]:
    """Split '/topic/joint' in two. Both may hold slashes."""
    if names(path) in names.joints:
        return '', path
    for topic in sorted(topics, key=len, reverse=True):
        if path.startswith(topic + '/'):
            return topic, path[len(topic) + 1 :]
    for slash in re.finditer('/', path):
        if names(path[slash.end() :]) in names.joints:
            return path[: slash.start()], path[slash.end() :]
    topic, _, joint = path.rpartition('/')
    return (topic, joint) if path.startswith('/') else ('', path)
