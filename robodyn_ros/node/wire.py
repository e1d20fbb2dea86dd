"""Read and write the loop's messages as CDR bytes, which costs far less than message objects.

Anything but plain little-endian CDR is left to rclpy. The tests compare both on every message.
"""

import struct
from collections.abc import Sequence
from functools import reduce

from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from robodyn_ros.control.joint_states import JointStateMessage
from robodyn_ros.errors import ArgumentError
from robodyn_ros.motion.trajectory import Waypoint
from robodyn_ros.node.messages import joint_state_message

_LITTLE_ENDIAN = b'\x00\x01\x00\x00'
_START = len(_LITTLE_ENDIAN)
_COUNT = struct.Struct('<I')
_STAMP = struct.Struct('<iI')
_AFTER_STAMP = _START + _STAMP.size
_NO_LAYOUT = _LITTLE_ENDIAN + bytes(8)
_MOST_LAYOUTS = 32


def _aligned(offset: int, size: int) -> int:
    return offset + (_START - offset) % size


def _read_string(data: bytes, offset: int) -> tuple[str, int]:
    start = _aligned(offset, 4) + 4
    end = start + _COUNT.unpack_from(data, start - 4)[0]
    return data[start:end].rstrip(b'\0').decode(errors='replace'), end


def _read_doubles(data: bytes, offset: int) -> tuple[tuple[float, ...], int]:
    offset = _aligned(offset, 4)
    (count,) = _COUNT.unpack_from(data, offset)
    if not count:
        return (), offset + 4
    offset = _aligned(offset + 4, 8)
    return struct.unpack_from(f'<{count}d', data, offset), offset + 8 * count


def _read_names(data: bytes) -> tuple[list[str], int]:
    """The list of strings that follows a message's header."""
    offset = _aligned(_read_string(data, _AFTER_STAMP)[1], 4) + 4
    names = []
    for _ in range(_COUNT.unpack_from(data, offset - 4)[0]):
        name, offset = _read_string(data, offset)
        names.append(name)
    return names, offset


class TrajectoryReader:
    """A serialized trajectory_msgs/JointTrajectory, whose points are read only when asked for.

    Attributes:
        stamp: In ns.
        count: Of its points.

    Raises:
        ArgumentError: The message is cut short.
    """

    def __init__(self, data: bytes) -> None:
        if data[:2] != _LITTLE_ENDIAN[:2]:
            data = serialize_message(deserialize_message(data, JointTrajectory))
        self._data = data
        try:
            seconds, nanoseconds = _STAMP.unpack_from(data, _START)
            self.names, offset = _read_names(data)
            self._first = _aligned(offset, 4) + 4
            self.count: int = _COUNT.unpack_from(data, self._first - 4)[0]
        except struct.error:
            raise ArgumentError('it is cut short') from None
        self.stamp: int = seconds * 1_000_000_000 + nanoseconds

    def points(self) -> list[Waypoint]:
        """Without their efforts."""
        data = self._data
        offset = self._first
        points = []
        try:
            for _ in range(self.count):
                positions, offset = _read_doubles(data, offset)
                velocities, offset = _read_doubles(data, offset)
                accelerations, offset = _read_doubles(data, offset)
                _, offset = _read_doubles(data, offset)
                seconds, nanoseconds = _STAMP.unpack_from(data, offset)
                offset += _STAMP.size
                time = (seconds * 1_000_000_000 + nanoseconds) * 1e-9
                points.append(Waypoint(time, positions, velocities, accelerations))
        except struct.error:
            raise ArgumentError('it is cut short') from None
        return points


class JointStateReader:
    """Remembers the names of recent messages, which a publisher repeats in each."""

    def __init__(self) -> None:
        self._layouts: dict[int, tuple[bytes, list[str]]] = {}

    def read(self, data: bytes) -> JointStateMessage:
        """From a serialized sensor_msgs/JointState."""
        if data[:2] != _LITTLE_ENDIAN[:2]:
            return joint_state_message(deserialize_message(data, JointState))
        layout = self._layouts.get(len(data))
        if layout is None or not data.startswith(layout[0], _AFTER_STAMP):
            layout = self._learn(data)
        seconds, nanoseconds = _STAMP.unpack_from(data, _START)
        position, offset = _read_doubles(data, _AFTER_STAMP + len(layout[0]))
        velocity, offset = _read_doubles(data, offset)
        effort, _ = _read_doubles(data, offset)
        stamp = seconds * 1_000_000_000 + nanoseconds
        return JointStateMessage(stamp, layout[1], position, velocity, effort)

    def _learn(self, data: bytes) -> tuple[bytes, list[str]]:
        names, offset = _read_names(data)
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        layout = self._layouts[len(data)] = (data[_AFTER_STAMP:offset], names)
        return layout


def read_array(data: bytes) -> Sequence[float]:
    """The values of a Float64MultiArray."""
    if data.startswith(_NO_LAYOUT):
        return _read_doubles(data, len(_NO_LAYOUT))[0]
    return list(deserialize_message(data, Float64MultiArray).data)


def _with_count(data: bytes, count: int) -> bytes:
    return data.ljust(_aligned(len(data), 4), b'\0') + _COUNT.pack(count)


def _with_string(data: bytes, text: str) -> bytes:
    encoded = text.encode() + b'\0'
    return _with_count(data, len(encoded)) + encoded


def _with_doubles(data: bytes, values: Sequence[float]) -> bytes:
    data = _with_count(data, len(values))
    if not values:
        return data
    return data.ljust(_aligned(len(data), 8), b'\0') + struct.pack(f'<{len(values)}d', *values)


def write_time(nanoseconds: int) -> bytes:
    """A Clock, which is also how every stamped message begins."""
    return _LITTLE_ENDIAN + _STAMP.pack(*divmod(nanoseconds, 1_000_000_000))


class StampedWriter:
    """Writes a header followed by float64 fields, as in Energy and WrenchStamped."""

    def __init__(self, frame: str = '') -> None:
        header = _with_string(write_time(0), frame)
        self._frame = header.ljust(_aligned(len(header), 8), b'\0')[_AFTER_STAMP:]

    def write(self, stamp: int, values: Sequence[float]) -> bytes:
        """`stamp` is in ns, and `values` are the fields in their order."""
        return write_time(stamp) + self._frame + struct.pack(f'<{len(values)}d', *values)


class JointStateWriter:
    """Writes sensor_msgs/JointState for the joints `names`. Stamps are in ns."""

    def __init__(self, names: Sequence[str]) -> None:
        data = _with_count(_with_string(write_time(0), ''), len(names))
        for name in names:
            data = _with_string(data, name)
        self._names = data[_AFTER_STAMP:]
        blank = [0.0] * len(names)
        data = _with_doubles(_with_doubles(_with_doubles(data, ()), ()), blank)
        self._up_to_efforts = data[_AFTER_STAMP : len(data) - 8 * len(names)]
        self._pack = struct.Struct(f'<{len(names)}d').pack

    def write(self, stamp: int, *fields: Sequence[float]) -> bytes:
        """`fields` are the positions, the velocities and the efforts."""
        return reduce(_with_doubles, fields, write_time(stamp) + self._names)

    def write_efforts(self, stamp: int, efforts: Sequence[float]) -> bytes:
        """With no positions or velocities."""
        return write_time(stamp) + self._up_to_efforts + self._pack(*efforts)


def write_array(values: Sequence[float]) -> bytes:
    """A Float64MultiArray with no layout."""
    return _with_doubles(_NO_LAYOUT, values)
