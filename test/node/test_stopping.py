"""Stopping is heard, never waits behind work, and keeps the arm within its limits."""

import signal
import struct
import time

import numpy as np
import pytest
from geometry_msgs.msg import Inertia, Vector3
from rclpy.qos import QoSProfile
from rclpy.serialization import serialize_message
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from robodyn_interfaces import srv
from robodyn_ros import Robot
from support.bench import NAMES, joint_state, trajectory
from support.robots import ARM, assert_close
from support.ros import PATIENCE, until

ROBOT = Robot.from_urdf(ARM, backend='python')
Q, REST = np.array([[0.3, -0.8], [0.0, 0.0]])
GRAVITY = ROBOT.gravity_torque(Q)
# With unit gains on an arm that stands still, the command shows the reference.
FOLLOWING = {'joints': NAMES, 'terms': ['gravity'], 'commands.enabled': True}
FOLLOWING |= {'reference_source': 'trajectory', 'commands.max_tracking_error': 9}
# On a busy machine, states wait in their queue while a long trajectory is read.
READING = {'commands.kp': 1, 'state_timeout': 9, 'commands.feedback_timeout': 9}


def following(start, parameters):
    bench = start(FOLLOWING | parameters)
    bench.stream_state(Q)
    bench.command_reaches(GRAVITY)
    return bench


def send_long_trajectory(bench, count, times=1):
    """To Q + 0.1, to stay there. It is made as bytes, since objects would take seconds."""
    head = serialize_message(trajectory()).partition(b'elbow')[0] + b'elbow\0\0\0'
    points = [struct.pack('<I', count)]
    for second in range(1, count + 1):
        # In CDR, doubles are aligned to eight bytes from the end of the first four.
        padding = 'xxxx' * (second == 1 and len(head) % 8 == 0)
        points.append(struct.pack(f'<I{padding}2d3I2i', 2, *Q + 0.1, 0, 0, 0, second, 0))
    data = head + b''.join(points)
    for _ in range(times):
        bench.publisher(JointTrajectory, 'robodyn/joint_trajectory').publish(data)


@pytest.mark.parametrize('ending', ['disabling', 'shutdown'])
def test_the_last_command_is_repeated(start, ending):
    bench = following(start, {'commands.stale_policy': 'zero', 'commands.torque_rate_limit': 1e6})
    if ending == 'shutdown':
        assert bench.process.stop(signal.SIGTERM) == 0
    else:
        assert bench.enable(False).message == 'disabled'
    bench.falls_silent(bench.commands)
    assert not bench.torques(-10 if ending == 'shutdown' else -2).any()


@pytest.mark.parametrize('stop', ['disabling', 'an empty trajectory'])
def test_a_stop_overtakes_long_trajectories_that_are_still_being_read(start, stop):
    bench = following(start, READING)
    send_long_trajectory(bench, 100_000, times=4)
    bench.command_reaches(GRAVITY + 0.1, 0.1 - 1e-6)  # The first has begun, however far it is.
    if stop == 'disabling':
        assert bench.enable(False).success
    else:
        bench.follow()
    bench.process.says('refused', 'stopped while it was being read')


def test_a_long_trajectory_is_followed_up_to_a_stated_limit(start):
    bench = following(start, READING)
    send_long_trajectory(bench, 100_001)
    bench.process.says('refused', 'past the limit of 100000')
    send_long_trajectory(bench, 60_000)
    bench.command_reaches(GRAVITY + 0.1)


def test_a_burst_of_service_calls_is_answered_whole(start):
    bench = start()
    calls = [
        (srv.MassMatrix, 'mass_matrix', {'state': joint_state(Q)}),
        (srv.Simulate, 'simulate', {'state': joint_state(Q), 'duration': 0.01}),
        (srv.SetPayload, 'set_payload', {'link': 'fore'}),
        (SetBool, 'enable', {}),
        (Trigger, 'reset_collision', {}),
    ]
    futures = []
    for kind, name, fields in calls:
        client = bench.node.create_client(kind, f'robodyn/{name}', qos_profile=QoSProfile(depth=99))
        assert client.wait_for_service(PATIENCE)
        until(client.call_async(kind.Request(**fields)).done, f'a first reply from {name}')
        bench.process.popen.send_signal(signal.SIGSTOP)  # So that they do arrive at once.
        futures += [client.call_async(kind.Request(**fields)) for _ in range(30)]
        bench.process.popen.send_signal(signal.SIGCONT)
    until(lambda: all(future.done() for future in futures), 'every reply')
    assert all(future.result().success or 'busy' in future.result().message for future in futures)


def test_the_later_word_on_a_payload_counts_and_the_log_says_so(start, tmp_path):
    path = tmp_path / 'calibration.yaml'
    path.write_text('payloads: {fore: {mass: 2, com: [0.1, 0, 0]}}')
    bench = start()
    bench.stream_state(Q)
    assert bench.call(srv.SetPayload, 'robodyn/set_payload', link='fore').success
    assert bench.set_parameters({'calibration': str(path)}).successful
    bench.feedforward_reaches(ROBOT.with_payload('fore', 2, (0.1, 0, 0)).gravity_torque(Q))
    bench.process.says("'fore' gives way to the calibration's")
    assert bench.call(srv.SetPayload, 'robodyn/set_payload', link='fore').success
    bench.feedforward_reaches(GRAVITY)
    bench.process.says("in place of the calibration's payload")


def test_a_payload_far_outside_the_robot_is_refused(start):
    bench = start()
    inertia = Inertia(m=0.5, com=Vector3(z=9.81))
    reply = bench.call(srv.SetPayload, 'robodyn/set_payload', link='fore', inertia=inertia)
    assert (reply.success, '9.81 m' in reply.message) == (False, True)


def test_an_empty_trajectory_brakes(start):
    bench = following(start, {'commands.kd': 1, 'rate': 200})
    bench.follow((0, Q, [0, 1.9]), (2, np.add(Q, [0, 3.8]), [0, 1.9]))
    bench.command_reaches(np.add(GRAVITY, [0, 1.9]))
    first = len(bench.commands)
    bench.follow()
    bench.command_reaches(GRAVITY)
    speeds = bench.torques(first)[:, 1] - GRAVITY[1]
    assert ((speeds > 0.1) & (speeds < 1.8)).sum() > 3


def test_the_reference_stays_inside_the_joint_limits(start):
    bench = following(start, {'commands.kp': 1})
    bench.follow((1.5, [0.3, -2.0], REST), (2.5, [0.3, -3.5], REST))
    bench.command_reaches(np.add(GRAVITY, [0, -2.2]))
    time.sleep(1)
    assert bench.torques()[:, 1].min() == pytest.approx(GRAVITY[1] - 2.2)
    bench.process.says('WARN', "limit of 'elbow'", 'stays inside')


def test_a_trajectory_faster_than_max_speeds_never_starts(start):
    bench = following(start, {'commands.kp': 1, 'commands.max_speeds': 1})
    bench.follow((0, Q, REST), (1, Q + 0.1, REST), (1.2, Q + 0.5, REST))
    bench.process.says('refused', 'faster than commands.max_speeds')
    bench.ticks_pass()
    torques = bench.torques()
    assert_close(torques, [GRAVITY] * len(torques))
