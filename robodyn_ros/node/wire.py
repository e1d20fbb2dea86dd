"""Read and write the loop's messages as CDR bytes, which costs far less than message objects.

Anything but plain little-endian CDR is left to rclpy. The tests compare both on every message.
"""

import struct
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from operator import itemgetter

from rclpy.serialization import deserialize_message, serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from robodyn_ros.control.imu import ImuMessage
from robodyn_ros.control.joint_states import JointStateMessage
from robodyn_ros.errors import ArgumentError
from robodyn_ros.motion.trajectory import Waypoint
from robodyn_ros.node.messages import joint_state_message

_LITTLE_ENDIAN = b'\x00\x01\x00\x00'
_ENCODING = _LITTLE_ENDIAN[:2]
_START = len(_LITTLE_ENDIAN)
_COUNT = struct.Struct('<I')
_STAMP = struct.Struct('<iI')
_IMU_ACCELERATION = struct.Struct('<200x4d')  # After the orientation's and the rates' 25 numbers.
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
        if data[:2] != _ENCODING:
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


class _Layout:
    """Where the numbers lie in all JointState messages that have the names and lengths of `data`.

    Attributes:
        unpack: Gives the encoding, the stamp's two fields, and then for each of the three lists
            the bytes that lead up to it and its values.
        leads: Picks the encoding and those bytes from what `unpack` gave.
        own_leads: What they are in a message of this layout.
        lists: The slices of the positions, the velocities and the efforts.
    """

    def __init__(self, data: bytes) -> None:
        names, offset = _read_names(data)
        self.names = tuple(names)
        codes = '<2s2xiI'
        start = _AFTER_STAMP
        index = 3
        leads = [0]
        lists = []
        for _ in range(3):
            after_count = _aligned(offset, 4) + 4
            values, offset = _read_doubles(data, offset)
            padding = offset - 8 * len(values) - after_count
            codes += f'{after_count - start}s{padding}x{len(values)}d'
            leads.append(index)
            lists.append(slice(index + 1, index + 1 + len(values)))
            start = offset
            index += 1 + len(values)
        self.unpack = struct.Struct(codes).unpack_from
        self.leads = itemgetter(*leads)
        self.own_leads = self.leads(self.unpack(data))
        self.lists = lists


class JointStateReader:
    """Remembers the layouts of recent messages, since a publisher repeats its names in each."""

    def __init__(self) -> None:
        self._layouts: dict[int, list[_Layout]] = {}

    def read(self, data: bytes) -> JointStateMessage:
        """From a serialized sensor_msgs/JointState."""
        for layout in self._layouts.get(len(data), ()):
            fields = layout.unpack(data)
            if layout.leads(fields) == layout.own_leads:
                break
        else:
            if data[:2] != _ENCODING:
                return joint_state_message(deserialize_message(data, JointState))
            layout = self._learn(data)
            fields = layout.unpack(data)
        position, velocity, effort = layout.lists
        stamp = fields[1] * 1_000_000_000 + fields[2]
        return JointStateMessage(
            stamp, layout.names, fields[position], fields[velocity], fields[effort]
        )

    def _learn(self, data: bytes) -> _Layout:
        if sum(map(len, self._layouts.values())) >= _MOST_LAYOUTS:
            self._layouts.clear()
        layout = _Layout(data)
        self._layouts.setdefault(len(data), []).append(layout)
        return layout


def read_time(data: bytes) -> tuple[int, int]:
    """The seconds and the nanoseconds of a rosgraph_msgs/Clock."""
    if data[:2] != _ENCODING:
        data = serialize_message(deserialize_message(data, Clock))
    return _STAMP.unpack_from(data, _START)


def read_imu(data: bytes) -> ImuMessage:
    """The linear acceleration of a sensor_msgs/Imu."""
    if data[:2] != _ENCODING:
        data = serialize_message(deserialize_message(data, Imu))
    seconds, nanoseconds = _STAMP.unpack_from(data, _START)
    start = _aligned(_read_string(data, _AFTER_STAMP)[1], 8)
    *acceleration, variance = _IMU_ACCELERATION.unpack_from(data, start)
    return ImuMessage(seconds * 1_000_000_000 + nanoseconds, acceleration, variance)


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


def restamp(data: bytes, stamp: int) -> bytes:
    """A serialized message that begins with a header, with the stamp `stamp` in ns."""
    return write_time(stamp) + data[_AFTER_STAMP:]


def _stamped(between: int, count: int) -> Callable[..., bytes]:
    """Packs the encoding, a stamp's two fields, `between` bytes and `count` doubles."""
    return struct.Struct(f'<{_START}siI{between}s{count}d').pack


class StampedWriter:
    """Writes a header followed by `count` float64 fields, as in Energy and WrenchStamped."""

    def __init__(self, count: int, frame: str = '') -> None:
        header = _with_string(write_time(0), frame)
        self._frame = header.ljust(_aligned(len(header), 8), b'\0')[_AFTER_STAMP:]
        self._pack = _stamped(len(self._frame), count)

    def write(self, stamp: int, values: Sequence[float]) -> bytes:
        """`stamp` is in ns, and `values` are the fields in their order."""
        seconds, nanoseconds = divmod(stamp, 1_000_000_000)
        return self._pack(_LITTLE_ENDIAN, seconds, nanoseconds, self._frame, *values)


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
        self._pack = _stamped(len(self._up_to_efforts), len(names))

    def write(self, stamp: int, *fields: Sequence[float]) -> bytes:
        """`fields` are the positions, the velocities and the efforts."""
        return reduce(_with_doubles, fields, write_time(stamp) + self._names)

    def write_efforts(self, stamp: int, efforts: Sequence[float]) -> bytes:
        """With no positions or velocities."""
        seconds, nanoseconds = divmod(stamp, 1_000_000_000)
        return self._pack(_LITTLE_ENDIAN, seconds, nanoseconds, self._up_to_efforts, *efforts)


@cache
def _array_writer(count: int) -> Callable[..., bytes]:
    head = _with_doubles(_NO_LAYOUT, [0.0] * count)[: -8 * count or None]
    return partial(struct.Struct(f'<{len(head)}s{count}d').pack, head)


def write_array(values: Sequence[float]) -> bytes:
    """A Float64MultiArray with no layout."""
    return _array_writer(len(values))(*values)
