"""Convert between ROS message objects and the package's plain types."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from rclpy.duration import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robodyn_interfaces.msg import Problem as ProblemMessage
from robodyn_ros._util.arrays import Array
from robodyn_ros.control.joint_states import JointStateMessage
from robodyn_ros.errors import Problem
from robodyn_ros.motion.trajectory import Waypoint

_PIECE = 1 << 16


def nanoseconds(time: Any) -> int:
    """Of a Time or a Duration."""
    return int(time.sec * 1_000_000_000 + time.nanosec)


def joint_state_message(state: Any) -> JointStateMessage:
    """From a sensor_msgs/JointState."""
    stamp = nanoseconds(state.header.stamp)
    return JointStateMessage(stamp, state.name, state.position, state.velocity, state.effort)


def waypoint(point: Any) -> Waypoint:
    """From a trajectory_msgs/JointTrajectoryPoint."""
    time = nanoseconds(point.time_from_start) * 1e-9
    return Waypoint(time, point.positions, point.velocities, point.accelerations)


def trajectory_message(names: Sequence[str], times: Array, *values: Array) -> Any:
    """`values` are the positions, velocities and accelerations, with a row for each time."""
    message = JointTrajectory(joint_names=list(names))
    for seconds, (q, v, a) in zip(times, np.stack(values, axis=1).tolist(), strict=True):
        point = JointTrajectoryPoint(positions=q, velocities=v, accelerations=a)
        point.time_from_start = Duration(nanoseconds=round(seconds * 1e9)).to_msg()
        message.points.append(point)
    return message


def flat(values: Array) -> 'array[float]':
    """By rows, in the one type that rclpy takes without checking each value."""
    result = array('d')
    append_flat(result, values)
    return result


def append_flat(field: 'array[float]', values: Array) -> None:
    """In pieces, between which the loop can have the GIL. Assigning a field would copy it whole."""
    data = np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
    for start in range(0, len(data), _PIECE):
        field.frombytes(data[start : start + _PIECE])


def problem_messages(problems: Iterable[Problem]) -> list[Any]:
    """As robodyn_interfaces/Problem."""
    return [ProblemMessage(code=p.code, severity=p.severity, message=p.message) for p in problems]
