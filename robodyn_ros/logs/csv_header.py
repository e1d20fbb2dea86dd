"""What the headings of a CSV file mean: ours, or those of PlotJuggler's export."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from robodyn_ros.errors import Problem
from robodyn_ros.logs.log import LogError
from robodyn_ros.logs.names import JointNameMap

_UNIT = re.compile(r'\s*[(\[]([^\d()\[\]][^()\[\]]*)[)\]]$')
_TIME = re.compile(r'(?:__time|time|t|time[ _]?stamp|stamp)(?:[ _](s|ms|us|ns))?', re.I)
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
        problems: A note on the choice of topic, if there were several.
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
    has_time = any(map(_TIME.fullmatch, titles))
    return sum(1 for title in titles if _CHANNEL.fullmatch(title)) if has_time else 0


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
    units = {i: unit[1] for i, cell in enumerate(cells) if (unit := _UNIT.search(cell.strip()))}
    times = {i: found for i, title in enumerate(titles) if (found := _TIME.fullmatch(title))}
    time = next((i for i in times if titles[i].lower() in ('time', '__time')), min(times))
    if suffix := times[time][1]:  # As in time_ms.
        units[time] = suffix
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
    problems: list[Problem] = []
    topic = '' if list(topics) == [''] else names.choose_topic(joints, topic, problems)

    channels: dict[tuple[str, str], int] = {}
    for joint, quantity, i in topics[topic]:
        if (first := channels.setdefault((names(joint), quantity), i)) != i:
            raise LogError(f'columns {first + 1} and {i + 1} both hold {titles[i]!r}')
    contact = next((i for i, title in enumerate(titles) if title.lower() == 'contact'), None)
    return CsvHeader(cells, time, channels, contact, stamps.get(topic, {}), units, problems)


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
