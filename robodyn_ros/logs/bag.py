"""Read joint states from a bag: ROS 2's sqlite3 or MCAP, or ROS 1's; a folder or a bare file."""

import itertools
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from robodyn_ros._util.optional import require
from robodyn_ros.errors import Problem, RobodynError, listing
from robodyn_ros.logs.channels import Channels
from robodyn_ros.logs.joint_state import JOINT_STATE, decode_block
from robodyn_ros.logs.log import LogError, LogOptions
from robodyn_ros.logs.messages import MessageTable
from robodyn_ros.logs.names import JointNameMap

_MAGIC = {b'SQLite format 3\0': '.db3', b'\x89MCAP': '.mcap', b'#ROSBAG': '.bag'}
_BLOCK_MESSAGES = 512
_MESSAGES_TO_LEARN_NAMES = 50


def is_bag(path: Path) -> bool:
    """Tell whether a path is a bag or a part of one.

    Args:
        path: It need not exist.

    Returns:
        True for a folder, a `metadata.yaml`, and a file that starts as SQLite, MCAP or a ROS 1 bag.
    """
    return path.is_dir() or path.name == 'metadata.yaml' or _storage(path) is not None


recognises = is_bag


def read(path: Path, names: JointNameMap, options: LogOptions) -> Channels:
    """Read one JointState topic of a bag.

    Args:
        path: The bag's folder, its `metadata.yaml`, or a bare sqlite3, MCAP or ROS 1 file.
        names: Translates the log's joint names to the robot's, and chooses the topic.
        options: `topic` and `stamps` apply here.

    Returns:
        One row a message, with the time in seconds.

    Raises:
        LogError: The bag is damaged, or has no JointState topic that can be chosen.
        RobodynError: rosbags is not installed.
    """
    parts = _parts(path)
    is_ros1 = _storage(parts[0]) == '.bag'
    rosbag = require('rosbags.rosbag1' if is_ros1 else 'rosbags.rosbag2', 'reading a bag')
    try:
        with ExitStack() as stack:
            links = Path(stack.enter_context(TemporaryDirectory()))
            readers = [
                stack.enter_context(rosbag.Reader(_link(part, links / str(number))))
                for number, part in enumerate(parts)
            ]
            return _collect(readers, is_ros1, names, options)
    except (RobodynError, MemoryError):
        raise
    except Exception as error:  # A damaged file fails in SQLite, in a decompressor or in rosbags.
        tool = '`rosbag reindex`' if is_ros1 else '`ros2 bag reindex` or `mcap recover`'
        advice = f'if its recording was cut off, {tool} may mend it'
        raise LogError(f'the bag is damaged ({error}); {advice}') from error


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
        raise LogError('this folder is no bag: it has no metadata.yaml, .db3, .mcap or .bag file')
    return sorted(files, key=lambda file: re.sub(r'\d+', lambda n: n[0].zfill(20), file.name))


def _link(part: Path, link: Path) -> Path:
    """rosbags goes by the suffix, and takes '#', '?' and '%' in a path for parts of a URI."""
    link = link.with_suffix(_storage(part) or '')
    link.symlink_to(part.resolve())
    return link


def _topics(readers: list[Any], is_ros1: bool) -> dict[str, set[str]]:
    """Each JointState topic that has messages, with the joints that its first ones name."""
    connections = [connection for reader in readers for connection in reader.connections]
    topics = {}
    for topic in sorted({c.topic for c in connections if c.msgtype == JOINT_STATE and c.msgcount}):
        first = itertools.islice(_messages(readers, topic), _MESSAGES_TO_LEARN_NAMES)
        groups = decode_block([message for _, message in first], is_ros1)
        topics[topic] = {joint for _, _, columns in groups for joint, _ in columns}
    if not topics:
        others = listing(sorted({connection.topic for connection in connections}))
        raise LogError(f'the bag has no {JOINT_STATE} message; its topics: {others}')
    return topics


def _messages(readers: list[Any], topic: str) -> Iterator[tuple[int, bytes]]:
    """Each message of a topic, after its time of arrival in ns."""
    for reader in readers:
        wanted = [c for c in reader.connections if c.topic == topic and c.msgtype == JOINT_STATE]
        if wanted:  # To rosbags, an empty list means every topic.
            for _, received, message in reader.messages(wanted):
                yield received, bytes(message)


def _collect(
    readers: list[Any], is_ros1: bool, names: JointNameMap, options: LogOptions
) -> Channels:
    problems: list[Problem] = []
    topic = names.choose_topic(_topics(readers, is_ros1), options.topic, problems)
    messages = _messages(readers, topic)
    table = MessageTable(names)
    while block := list(itertools.islice(messages, _BLOCK_MESSAGES)):
        groups = decode_block([message for _, message in block], is_ros1)
        table.add([time / 1_000_000_000 for time, _ in block], groups)
    return table.channels(options.stamps == 'header', lambda row: f'message {row + 1}', problems)
