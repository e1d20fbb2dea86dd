"""Joint states that no arm can have, sent to the running node."""

import signal
import time
from pathlib import Path

import numpy as np
import pytest

from robodyn_interfaces.srv import MassMatrix
from robodyn_ros import Robot
from support.bench import NAMES, joint_state
from support.robots import ARM, assert_close
from support.ros import until

ROBOT = Robot.from_urdf(ARM, backend='python')
Q = np.array([0.3, -0.8])
GRAVITY = ROBOT.gravity_torque(Q)
HOLDING = {'joints': NAMES, 'terms': ['gravity'], 'commands.enabled': True}
HOLDING |= {'reference_source': 'trajectory', 'commands.torque_rate_limit': 1e6}


def holding(start, parameters=None):
    bench = start(HOLDING | (parameters or {}))
    bench.stream('joint_states', lambda: joint_state(Q, [0, 0], stamp=time.time_ns()), 'arm')
    bench.command_reaches(GRAVITY)
    return bench


def test_positions_in_degrees_are_answered_but_not_commanded(start):
    bench, degrees = holding(start), np.degrees(Q)
    bench.stream_state(degrees)
    bench.feedforward_reaches(ROBOT.gravity_torque(degrees))
    bench.ticks_pass()
    assert_close(bench.torques(), [GRAVITY] * len(bench.torques()))
    assert "'shoulder'" in bench.status('inputs', 2, 'degrees')[0]
    matrix = bench.call(MassMatrix, 'robodyn/mass_matrix').matrix
    assert_close(matrix, ROBOT.mass_matrix(degrees).ravel())


def test_a_second_publisher_of_zeros_is_dropped(start):
    bench = holding(start)
    bench.stream('joint_states', lambda: joint_state([0, 0], stamp=time.time_ns()), 'zeros')
    bench.ticks_pass(100)
    torques = bench.torques()
    assert_close(torques, [GRAVITY] * len(torques))
    assert "'shoulder'" in bench.status('inputs', 1, 'second publisher')[0]


def test_a_velocity_with_the_wrong_sign_does_not_become_negative_damping(start):
    bench = holding(start, {'commands.kd': 10, 'commands.max_tracking_error': 99})
    began = time.time_ns()

    def state():
        stamp = time.time_ns()
        return joint_state(np.add(Q, [0, 0.1e-9 * (stamp - began)]), [0, -0.1], stamp=stamp)

    bench.stream('joint_states', state, 'arm')
    assert bench.set_parameters({'gravity': [0, 0, 0]}).successful
    bench.command_reaches([0, -1.0], 1e-2)
    assert "'elbow'" in bench.status('inputs', 1, 'sign')[0]


@pytest.mark.parametrize('stall', ['the link', 'the node', 'the node, with no stamps'])
def test_after_a_stall_the_arm_is_held_where_it_now_is(start, stall):
    timing = {'rate': 1000, 'state_timeout': 0.6, 'commands.feedback_timeout': 0.6}
    bench, sagged = holding(start, timing | {'commands.kp': 100}), Q - 0.3
    pose = [Q]

    def state():
        return joint_state(pose[0], [0, 0], stamp=time.time_ns() * ('no stamps' not in stall))

    bench.stream('joint_states', state, 'arm')
    bench.ticks_pass()
    held_up = []
    if stall == 'the link':
        bench.stop_state()
    else:
        bench.process.popen.send_signal(signal.SIGSTOP)
    for pose[0] in np.linspace(Q, sagged, 150):
        held_up.append(state())
        time.sleep(0.01 if stall == 'the link' else 0.02)
    for message in held_up if stall == 'the link' else ():
        bench.send('joint_states', message)
        time.sleep(0.001)
    bench.process.popen.send_signal(signal.SIGCONT)
    bench.stream('joint_states', state, 'arm')
    bench.command_reaches(ROBOT.gravity_torque(sagged))
    bench.ticks_pass(100)
    assert np.abs(bench.torques() - GRAVITY).max() < 2


def test_a_stream_that_waited_in_a_queue_is_not_fresh(start):
    """Whatever time the middleware gives for its arrival."""
    bench = holding(start, {'reference_source': 'acceleration', 'terms': ['inertia', 'gravity']})
    assert bench.set_parameters({'state_timeout': 100}).successful
    bench.stream_acceleration([0, 0])
    bench.ticks_pass()
    bench.stop_state()
    bench.stream_acceleration(None)
    bench.process.popen.send_signal(signal.SIGSTOP)
    until(lambda: ') T ' in Path(f'/proc/{bench.process.popen.pid}/stat').read_text(), 'the stop')
    bench.stream_acceleration([20, 30])
    time.sleep(0.1)
    bench.stream_acceleration(None)
    time.sleep(1.5)
    bench.process.popen.send_signal(signal.SIGCONT)
    bench.ticks_pass(20)
    torques = bench.torques()
    assert_close(torques, [GRAVITY] * len(torques))
