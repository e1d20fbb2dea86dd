"""What the headings of a CSV file mean: ours, or those of PlotJuggler's export."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from robodyn_ros.errors import Problem
from robodyn_ros.logs.log import LogError
from robodyn_ros.logs.names import Names

_UNIT = re.compile(r'\s*[(\[]([^\d()\[\]][^()\[\]]*)[)\]]$')
_TIME = re.compile(r'(?:__time|time|t|time[ _]?stamp|stamp)(?:[ _](s|ms|us|ns))?', re.I)
_CHANNEL = re.compile(r'(.+?)\s*[./_ -]\s*(position|velocity|effort)', re.I)
_STAMP = re.compile(r'(.+?)(?:/header)+/stamp(?:/(sec|nanosec))?', re.I)


@dataclass
class Header:
    """The index of each column that matters."""

    time: int
    channels: dict[tuple[str, str], int]
    contact: int | None
    stamp: dict[str, int]
    """The message's own stamp: '' for seconds, or 'sec' and 'nanosec'."""
    units: dict[int, str] = field(default_factory=dict)

    @property
    def used(self) -> list[int]:
        contact = [] if self.contact is None else [self.contact]
        return [self.time, *self.channels.values(), *self.stamp.values(), *contact]


def count_channels(cells: Sequence[str]) -> int:
    return sum(bool(_CHANNEL.fullmatch(_title(cell))) for cell in cells)


def is_header(cells: Sequence[str]) -> bool:
    return count_channels(cells) > 0 and any(_TIME.fullmatch(_title(cell)) for cell in cells)


def read_header(
    cells: Sequence[str], names: Names, topic: str | None, problems: list[Problem]
) -> Header:
    """For cells that pass `is_header`."""
    titles = [_title(cell) for cell in cells]
    units = {i: unit[1] for i, cell in enumerate(cells) if (unit := _UNIT.search(cell.strip()))}
    times = [(i, time) for i, title in enumerate(titles) if (time := _TIME.fullmatch(title))]
    index, time = min(times, key=lambda found: found[1][0].lower() not in ('time', '__time'))
    if time[1]:
        units[index] = time[1]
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
    contact = next((i for i, title in enumerate(titles) if title.lower() == 'contact'), None)
    return Header(index, channels, contact, stamps.get(topic, {}), units)


def _title(cell: str) -> str:
    """NumPy's savetxt starts its header with '# '."""
    return _UNIT.sub('', cell.strip().lstrip('#%').strip(' \'"'))


def _split_topic(path: str, topics: Sequence[str], names: Names) -> tuple[str, str]:
    """Part '/topic/joint'. Both may hold slashes."""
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
