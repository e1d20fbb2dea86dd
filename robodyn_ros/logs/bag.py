"""Read joint states from a rosbag2 bag: sqlite3 or MCAP, a folder or a bare file."""

import itertools
import re
from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from robodyn_ros._util.optional import require
from robodyn_ros.errors import Problem, RobodynError, listing
from robodyn_ros.logs.channels import Channels, is_a_clock
from robodyn_ros.logs.joint_state import Layout, decode_block
from robodyn_ros.logs.log import LogError, LogOptions
from robodyn_ros.logs.names import Names

_TYPE = 'sensor_msgs/msg/JointState'
_MAGIC = {b'SQLite format 3\0': '.db3', b'\x89MCAP': '.mcap'}
_BLOCK_MESSAGES = 2048
_MESSAGES_TO_LEARN_NAMES = 50


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.name == 'metadata.yaml' or _storage(path) is not None


def read_bag(path: Path, names: Names, options: LogOptions) -> Channels:
    rosbag2 = require('rosbags.rosbag2', 'reading a bag')
    try:
        with ExitStack() as stack:
            links = Path(stack.enter_context(TemporaryDirectory()))
            readers = [
                stack.enter_context(rosbag2.Reader(_link(part, links / str(number))))
                for number, part in enumerate(_parts(path))
            ]
            problems: list[Problem] = []
            topic = names.choose_topic(_topics(readers), options.topic, problems)
            return _collect(_messages(readers, topic), names, options, problems)
    except (RobodynError, MemoryError):
        raise
    except Exception as error:  # A damaged file fails in SQLite, in a decompressor or in rosbags.
        raise LogError(
            f'the bag is damaged ({error}); if its recording was cut off, '
            '`ros2 bag reindex` or `mcap recover` may mend it'
        ) from error


def _storage(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open('rb') as file:
        start = file.read(16)
    return next((suffix for magic, suffix in _MAGIC.items() if start.startswith(magic)), None)


def _parts(path: Path) -> list[Path]:
    """A folder without its metadata is read file by file, in the order of their numbers."""
    if path.name == 'metadata.yaml':
        return [path.parent]
    if path.is_file() or (path / 'metadata.yaml').is_file():
        return [path]
    files = [file for file in path.iterdir() if _storage(file)]
    if not files:
        raise LogError('this folder is no bag: it has no metadata.yaml, .db3 or .mcap file')
    return sorted(files, key=lambda file: re.sub(r'\d+', lambda n: n[0].zfill(20), file.name))


def _link(part: Path, link: Path) -> Path:
    """rosbags goes by the suffix, and takes '#', '?' and '%' in a path for parts of a URI."""
    link = link.with_suffix(_storage(part) or '')
    link.symlink_to(part.resolve())
    return link


def _topics(readers: list[Any]) -> dict[str, set[str]]:
    """Each JointState topic that has messages, with the joints that its first ones name."""
    connections = [connection for reader in readers for connection in reader.connections]
    topics = {}
    for topic in sorted({c.topic for c in connections if c.msgtype == _TYPE and c.msgcount}):
        first = itertools.islice(_messages(readers, topic), _MESSAGES_TO_LEARN_NAMES)
        topics[topic] = {joint for _, message in first for joint, _ in Layout.of(message).offsets}
    if not topics:
        others = listing(sorted({connection.topic for connection in connections}))
        raise LogError(f'the bag has no {_TYPE} message; its topics: {others}')
    return topics


def _messages(readers: list[Any], topic: str) -> Iterator[tuple[int, bytes]]:
    for reader in readers:
        if connections := [c for c in reader.connections if (c.topic, c.msgtype) == (topic, _TYPE)]:
            for _, received, message in reader.messages(connections):
                yield received, bytes(message)


def _collect(
    messages: Iterator[tuple[int, bytes]],
    names: Names,
    options: LogOptions,
    problems: list[Problem],
) -> Channels:
    received, stamps = array('d'), array('d')
    columns: dict[tuple[str, str], Any] = {}
    while block := list(itertools.islice(messages, _BLOCK_MESSAGES)):
        block_stamps = np.empty(len(block))
        values = {key: np.full(len(block), np.nan) for key in columns}
        for rows, their_stamps, decoded in decode_block([message for _, message in block]):
            block_stamps[rows] = their_stamps
            sources: dict[tuple[str, str], str] = {}
            for (joint, quantity), column in decoded.items():
                key = names(joint), quantity
                if (first := sources.setdefault(key, joint)) != joint:
                    raise LogError(f'joints {first!r} and {joint!r} are both read as {key[0]!r}')
                if key not in columns:
                    columns[key] = array('d', [np.nan]) * len(stamps)
                    values[key] = np.full(len(block), np.nan)
                values[key][rows] = np.where(np.isinf(column), np.nan, column)
        for key, column in values.items():
            columns[key].frombytes(column.tobytes())
        stamps.frombytes(block_stamps.tobytes())
        received.extend(time / 1_000_000_000 for time, _ in block)

    channels = Channels(
        np.frombuffer(stamps if options.stamps == 'header' else received),
        {key: np.frombuffer(column) for key, column in columns.items()},
        lambda row: f'message {row + 1}',
        time_unit='s',
        problems=problems,
    )
    if options.stamps == 'header' and not is_a_clock(channels.time):
        channels.time = np.frombuffer(received)
        channels.note(
            'log.stamps', "the headers' stamps stand still: the times of arrival are used"
        )
    return channels
