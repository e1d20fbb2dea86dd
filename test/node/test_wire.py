"""Our CDR against rclpy's own."""

from dataclasses import astuple

import numpy as np
import pytest
from geometry_msgs.msg import WrenchStamped
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from robodyn_interfaces.msg import Energy
from robodyn_ros import RobodynError
from robodyn_ros.node import wire
from robodyn_ros.node.messages import waypoint
from support.bench import array, joint_state, trajectory


def random_text(random):
    return ''.join(random.choice(list('ab_é'), random.integers(9)))


def test_joint_states_are_read_and_written_as_rclpy_does():
    random, reader = np.random.default_rng(0), wire.JointStateReader()
    for _ in range(500):
        names = [random_text(random) for _ in range(random.integers(4))]
        fields = [tuple(random.normal(size=random.integers(4))) for _ in range(3)]
        stamp = int(random.integers(2**60))
        message = joint_state(*fields, names, stamp)
        writer = wire.JointStateWriter(names)
        assert deserialize_message(writer.write(stamp, *fields), JointState) == message
        efforts = random.normal(size=len(names))
        written = deserialize_message(writer.write_efforts(stamp, efforts), JointState)
        assert written == joint_state([], [], efforts, names, stamp)
        message.header.frame_id = random_text(random)
        for _ in range(2):
            assert astuple(reader.read(serialize_message(message))) == (stamp, (*names,), *fields)


def test_joint_states_of_one_length_are_told_apart():
    reader = wire.JointStateReader()
    one, none = (1.0,), ()
    kinds = [(('a',), one, one, none), (('b',), one, one, none), (('a',), one, none, one)]
    messages = [joint_state(*fields, list(names), 7) for names, *fields in kinds]
    assert len({len(serialize_message(message)) for message in messages}) == 1
    for kind, message in 2 * list(zip(kinds, messages, strict=True)):
        assert astuple(reader.read(serialize_message(message))) == (7, *kind)


def test_times():
    clock = Clock(clock=Time(seconds=5, nanoseconds=7).to_msg())
    assert wire.read_time(serialize_message(clock)) == (5, 7)
    assert wire.read_time(bytes([0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0, 7])) == (5, 7)  # Big-endian.
    data = wire.restamp(serialize_message(joint_state([1, 2], stamp=3)), 5_000_000_007)
    assert deserialize_message(data, JointState) == joint_state([1, 2], stamp=5_000_000_007)


@pytest.mark.parametrize('values', [[], [1.5], [1.0, -2.0, 3.0]])
def test_arrays(values):
    message = array(values)
    assert deserialize_message(wire.write_array(values), Float64MultiArray) == message
    assert list(wire.read_array(serialize_message(message))) == values
    message.layout.dim.append(MultiArrayDimension(label='joints', size=len(values)))
    assert list(wire.read_array(serialize_message(message))) == values


@pytest.mark.parametrize('frame', ['', 'tip', 'tool0', 'a_longer_name'])
def test_stamped_fields(frame):
    writer = wire.StampedWriter(4, frame)
    energy = deserialize_message(writer.write(5_000_000_007, [1, 2, 3, 4]), Energy)
    assert (energy.header.stamp.sec, energy.header.stamp.nanosec) == (5, 7)
    assert (energy.kinetic, energy.potential, energy.total, energy.power) == (1, 2, 3, 4)
    wrench = deserialize_message(wire.StampedWriter(6, frame).write(0, range(6)), WrenchStamped)
    assert (wrench.header.frame_id, wrench.wrench.force.y, wrench.wrench.torque.z) == (frame, 1, 5)


@pytest.mark.parametrize('seed', range(10))
def test_trajectories_are_read_as_rclpy_writes_them(seed):
    random = np.random.default_rng(seed)
    names = [f'j{"é" * i}' for i in range(random.integers(4))]
    points = [
        (random.uniform(0, 9), *random.normal(size=(random.integers(4), len(names))))
        for _ in range(random.integers(6))
    ]
    message = trajectory(*points, names=names)
    message.header.frame_id, message.header.stamp.sec = 'x' * seed, seed
    for point in message.points[::2]:
        point.effort = [1.0] * len(names)
    data = serialize_message(message)
    reader = wire.TrajectoryReader(data)
    assert (reader.stamp, reader.names, reader.count) == (seed * 10**9, names, len(points))
    expected = [(time, *map(tuple, values)) for time, *values in map(waypoint, message.points)]
    assert reader.points() == expected
    with pytest.raises(RobodynError, match='cut short'):
        wire.TrajectoryReader(data[:14]).points()
