"""Decode serialized sensor_msgs/JointState messages, without ROS.

A general decoder builds objects for every message, and takes most of the time of reading a bag.
Here the layout is worked out once, and holds for as long as the names and lengths repeat.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros.logs.channels import QUANTITIES

Columns = dict[tuple[str, str], Array]
_PREAMBLE = 4  # CDR's byte order and options. Alignment counts from its end.
_AFTER_STAMP = _PREAMBLE + 8


@dataclass(frozen=True)
class Layout:
    """Where the numbers are, in all messages of one size with the same names and lengths."""

    order: str
    size: int
    fixed: list[int]
    """The offsets of the bytes that hold the byte order, lengths and names."""
    offsets: dict[tuple[str, str], int]
    """Of each float64, by (joint, quantity)."""

    @classmethod
    def of(cls, message: bytes) -> Layout:
        """Raises ValueError for anything but a JointState."""
        if message[:2] not in (b'\0\0', b'\0\1'):
            raise ValueError('it is not in CDR form (compressed messages need their metadata.yaml)')
        order = '<' if message[1] else '>'
        fixed = [0, 1]
        cursor = _AFTER_STAMP

        def take(size: int, alignment: int = 1) -> int:
            nonlocal cursor
            start = cursor + (_PREAMBLE - cursor) % alignment
            cursor = start + size
            if cursor > len(message):
                raise ValueError('it is cut short')
            return start

        def take_fixed(size: int, alignment: int = 1) -> bytes:
            start = take(size, alignment)
            fixed.extend(range(start, cursor))
            return message[start:cursor]

        def length() -> int:
            return int(struct.unpack(order + 'I', take_fixed(4, 4))[0])

        take(length())  # The frame's name.
        names = [take_fixed(length())[:-1].decode(errors='replace') for _ in range(length())]
        offsets: dict[tuple[str, str], int] = {}
        for quantity in QUANTITIES:
            if count := length():
                start = take(8 * count, 8)
                if count == len(names):  # Otherwise nobody knows whose values these are.
                    offsets |= {(name, quantity): start + 8 * i for i, name in enumerate(names)}
        return cls(order, len(message), fixed, offsets)

    def read(self, table: NDArray[np.uint8]) -> tuple[Array, Columns]:
        """The stamps and the values of messages that are the rows of `table`."""

        def field(start: int, kind: str, size: int) -> Array:
            values = table[:, start : start + size].copy().view(f'{self.order}{kind}{size}')
            return np.asarray(values[:, 0], dtype=np.float64)

        stamps = field(_PREAMBLE, 'i', 4) + field(_PREAMBLE + 4, 'u', 4) / 1e9
        return stamps, {key: field(start, 'f', 8) for key, start in self.offsets.items()}


def decode_block(messages: Sequence[bytes]) -> Iterator[tuple[Indices, Array, Columns]]:
    """For each layout among `messages`: which they are, their stamps, and their values."""
    sizes = np.array([len(message) for message in messages])
    pending = np.arange(len(messages))
    while len(pending):
        layout = Layout.of(messages[pending[0]])
        rows = pending[sizes[pending] == layout.size]
        joined = b''.join(messages[row] for row in rows)
        table = np.frombuffer(joined, np.uint8).reshape(len(rows), layout.size)
        fits = (table[:, layout.fixed] == table[0, layout.fixed]).all(axis=1)
        yield rows[fits], *layout.read(table[fits])
        pending = np.setdiff1d(pending, rows[fits], assume_unique=True)
