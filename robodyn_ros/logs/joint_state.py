"""Turn serialized sensor_msgs/JointState messages into columns, with rosbags and without ROS."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros.logs.channels import QUANTITIES, JointColumns

JOINT_STATE = 'sensor_msgs/msg/JointState'
# The same bytes with the header written out, which saves two objects a message.
_FLAT_DEFINITION = """
int32 sec
uint32 nanosec
uint8[] frame_id
string[] name
float64[] position
float64[] velocity
float64[] effort
"""
_ROS1_COUNTER = 4  # The bytes of `seq`, with which only ROS 1's header begins.


def decode_block(
    messages: Sequence[bytes], is_ros1: bool = False
) -> Iterator[tuple[Indices, Array, JointColumns]]:
    """Decode messages, and group those that name the same joints and fill the same fields.

    Args:
        messages: JointStates in CDR form, of either byte order.
        is_ros1: They are in ROS 1's form instead.

    Yields:
        For each group of n messages: their indices in `messages`, their header stamps in s,
        and their values by (joint, quantity), all of shape (n,). A field whose length differs
        from that of `name` is left out, because nobody knows whose values it holds.

    Raises:
        ValueError: A message is not a serialized JointState.
    """
    states = _deserialize(messages, is_ros1)
    groups = defaultdict(list)
    for row, state in enumerate(states):
        layout = (*state.name, len(state.position), len(state.velocity), len(state.effort))
        groups[layout].append(row)
    stamps = np.array([state.sec + state.nanosec / 1e9 for state in states])
    for rows in groups.values():
        names = states[rows[0]].name
        columns: JointColumns = {}
        for quantity in QUANTITIES:
            table = np.array([getattr(states[row], quantity) for row in rows])
            if table.shape[1] == len(names):
                columns |= {(name, quantity): table[:, i] for i, name in enumerate(names)}
        yield np.array(rows), stamps[rows], columns


@cache
def _typestore() -> Any:
    """A store of one type: a whole distribution's takes longer to load than a short bag."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(_FLAT_DEFINITION, JOINT_STATE))
    return store


def _deserialize(messages: Sequence[bytes], is_ros1: bool) -> list[Any]:
    from rosbags.serde import SerdeError

    store = _typestore()
    # Unlike `store.deserialize_cdr`, these are looked up once, and allow padding at the end.
    definition = store.get_msgdef(JOINT_STATE)
    readers = {b'\0\0': definition.deserialize_cdr_be, b'\0\1': definition.deserialize_cdr_le}
    if not is_ros1 and any(message[:2] not in readers for message in messages):
        raise ValueError('it is not in CDR form (compressed messages need their metadata.yaml)')
    try:
        if is_ros1:
            read = definition.deserialize_ros1
            return [read(data, _ROS1_COUNTER, definition.cls, store)[0] for data in messages]
        return [readers[data[:2]](data[4:], 0, definition.cls, store)[0] for data in messages]
    except UnicodeDecodeError:
        raise ValueError("a joint's name is not UTF-8") from None
    except (SerdeError, struct.error, ValueError):
        raise ValueError('it is cut short') from None
