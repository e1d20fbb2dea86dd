"""From joint states and accelerations to ~/feedforward and ~/energy."""

import os
import signal
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from robodyn_ros import Robot
from support.bench import NAMES, array, joint_state
from support.data import example_urdf
from support.robots import ARM, ARM_PARTS, assert_close, joint, link, random_state, urdf
from support.ros import until

ROBOT = Robot.from_urdf(ARM, backend='python')
Q, V, A = np.array([[0.3, -0.8], [1.0, -0.5], [2.0, 3.0]])
SLIDE = '<limit lower="0.02" upper="0.5" effort="9" velocity="1"/>'
GRIPPED = urdf(link('finger'), joint('grip', 'fore', 'finger', 'prismatic', more=SLIDE), *ARM_PARTS)


def describe(bench, text):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    bench.publisher(String, 'robot_description', latched, wait=False).publish(String(data=text))


# The scripts install Pinocchio with the ROS wheels, so there a skip is still a failure.
@(pytest.mark.ros if os.environ.get('ROBODYN_ROS') in ('jazzy', 'kilted') else pytest.mark.extra)
def test_a_real_robot_gets_pinocchios_torques_and_energy(start):
    from support.oracle import Oracle

    text = example_urdf('ur5_robot.urdf').read_text()
    robot = Robot.from_urdf(text, backend='python')
    oracle, names = Oracle(text, robot.joint_names), robot.joint_names
    q, v, a = random_state(robot)
    bench = start({'robot_description': text})
    bench.stream_state([9, *q[::-1]], [9, *v[::-1]], names=['extra', *names[::-1]])
    bench.feedforward_reaches(oracle.inverse_dynamics(q, 0 * v, 0 * a))
    bench.stream_acceleration(a)
    tau = oracle.inverse_dynamics(q, v, a)
    bench.process.says('running on native kernels')
    bench.feedforward_reaches(tau)
    assert bench.feedforward[-1].name == names
    energy = until(lambda: bench.energy, 'energy')[-1]
    assert_close([energy.kinetic, energy.potential, energy.total], oracle.energy(q, v))
    assert energy.power == pytest.approx(tau @ v)
    bench.stream_acceleration(None)
    bench.feedforward_reaches(oracle.inverse_dynamics(q, 0 * v, 0 * a))
    assert not bench.commands


def test_nothing_is_published_before_a_complete_state_or_from_a_stale_one(start):
    bench = start()
    feedforward, energy = bench.feedforward, bench.energy
    bench.stream_state([0.3], [0], names=['shoulder'])
    bench.process.says('no complete joint state', 'waiting for elbow on')
    assert not feedforward
    assert not energy
    bench.stream('joint_states', lambda: joint_state([-0.8], names=['elbow']), 'second')
    bench.feedforward_reaches(ROBOT.gravity_torque(Q))
    bench.stop_state()
    bench.falls_silent(feedforward)
    bench.falls_silent(energy)
    _, values = bench.status('inputs', 2, 'stale')
    assert values['missing joints'] == 'shoulder'
    bench.send('joint_states', joint_state([0.5], names=['shoulder'], stamp=2**60 + 2**59 + 2**57))
    bench.feedforward_reaches(ROBOT.gravity_torque([0.5, -0.8]))
    stamp = feedforward[-1].header.stamp
    assert stamp.sec * 10**9 + stamp.nanosec == 2**60 + 2**59 + 2**57


def test_bad_messages_are_dropped_with_a_throttled_warning(start):
    bench = start()
    bench.stream_state(Q, V)
    bench.stream_acceleration(A)
    expected = ROBOT.inverse_dynamics(Q, V, A)
    bench.feedforward_reaches(expected)
    first = len(bench.feedforward)

    def is_warned_of(topic, message, words):
        # Sent until then, because good messages can push these out of a stalled node's queue.
        for _ in range(5):
            bench.send(topic, message)
        return bench.process.lines_with(*words)

    for topic, message, words in [
        ('joint_states', joint_state([np.nan, Q[1]], V), ["'shoulder' is nan"]),
        ('joint_states', joint_state([Q[0], 1e300], V), ["'elbow'", 'too large']),
        ('joint_states', joint_state([1.0]), ['2 names, but 1 positions']),
        ('joint_states', joint_state([1, 1], [1, 1, 1]), ['2 names, but 3 velocities']),
        ('robodyn/desired_acceleration', array([1, np.inf]), ["'elbow' is inf"]),
        ('robodyn/desired_acceleration', array([1, 2, 3]), ['3 values for 2 joints']),
    ]:
        until(partial(is_warned_of, topic, message, words), words)
        assert len(bench.process.says('WARN', 'dropped', *words)) < 3
    bench.ticks_pass()
    for message in bench.feedforward[first:]:
        assert_close(message.effort, expected)
    assert int(bench.status('inputs')[1]['dropped messages']) >= 6


@pytest.mark.parametrize('absent', [(), (np.nan, np.nan)])
def test_absent_velocities_are_estimated_across_a_wrap(start, absent):
    spinning = ARM.replace('"revolute"', '"continuous"')
    bench = start({'robot_description': spinning, 'gravity': [0, 0, 0]})
    began = time.time_ns()

    def state():
        stamp = time.time_ns()
        angle = (3.0 + 9e-9 * (stamp - began) + np.pi) % (2 * np.pi) - np.pi
        return joint_state([angle, 0.2], absent, absent, stamp=stamp)

    bench.stream('joint_states', state)
    bench.ticks_pass(20)
    first = len(bench.energy)
    bench.ticks_pass(100)
    kinetic = [energy.kinetic for energy in bench.energy[first:]]
    assert_close(kinetic, [ROBOT.energy([0, 0.2], [9, 0]).kinetic] * len(kinetic), 1e-3)


def test_a_gripper_weighs_where_it_was_last_seen_and_never_makes_the_state_stale(start):
    robot = Robot.from_urdf(GRIPPED, backend='python')
    bench = start({'robot_description': GRIPPED, 'joints': NAMES[::-1]})
    bench.stream_state(Q)
    bench.feedforward_reaches(robot.gravity_torque([0.02, *Q])[:0:-1])
    assert bench.feedforward[-1].name == NAMES[::-1]
    bench.send('joint_states', joint_state([0.4], [3.0], names=['grip'], stamp=1))
    bench.ticks_pass(100)
    bench.feedforward_reaches(robot.gravity_torque([0.4, *Q])[:0:-1])


@pytest.mark.parametrize('is_early', [True, False])
def test_the_description_comes_from_the_latched_topic(start, is_early):
    bench = start({'robot_description': None})
    if not is_early:
        bench.process.says('waiting for a robot description')
        describe(bench, '/etc/hostname')
        bench.process.says('refused', 'not a path')
    describe(bench, ARM)
    bench.stream_state(Q)
    bench.feedforward_reaches(ROBOT.gravity_torque(Q))
    describe(bench, ARM.replace('"2.0"', '"${2}"'))
    bench.status('model', 1, 'xacro')
    bench.feedforward_reaches(ROBOT.gravity_torque(Q))
    describe(bench, GRIPPED.replace('prismatic', 'fixed'))
    heavier = Robot.from_urdf(GRIPPED, backend='python').gravity_torque([0, *Q])[1:]
    bench.feedforward_reaches(heavier)


def test_gravity_base_calibration_and_terms_come_from_parameters(start, tmp_path):
    path = tmp_path / 'calibration.yaml'
    path.write_text('joints: {elbow: {position_offset: 0.1, damping: 2, scale: 9, offset: 9}}')
    parameters = {'gravity': [0, 0, -2], 'base': [0.0, 0.0, 1.0, np.pi, 0.0, 0.0]}
    bench = start(parameters | {'calibration': str(path), 'terms': ['gravity', 'damping']})
    bench.stream_state(Q, V)
    bench.stream_acceleration(A)
    upside_down = ROBOT.with_gravity([0, 0, 2]).gravity_torque(Q + np.array([0, 0.1]))
    bench.feedforward_reaches(upside_down + np.array([0, 2 * V[1]]))


def test_torques_come_while_the_compiler_works_and_a_signal_ends_both(start, tmp_path):
    compiler = tmp_path / 'cc'
    compiler.write_text(f'#!/bin/sh\necho $$ > "{tmp_path}/pid"\nexec sleep 100\n')
    compiler.chmod(0o755)
    bench = start(CC=str(compiler))
    bench.stream_state(Q)
    bench.feedforward_reaches(ROBOT.gravity_torque(Q))
    assert bench.status('model')[1]['backend'] == 'python'
    assert bench.process.stop(signal.SIGTERM) == 0
    assert 'Traceback' not in bench.process.log
    stat = Path('/proc', (tmp_path / 'pid').read_text().strip(), 'stat')
    until(lambda: not stat.exists() or ') Z ' in stat.read_text(), 'the compiler to end')


def test_without_a_compiler_it_warns_once_and_runs(start):
    bench = start(CC='no-such-compiler')
    bench.stream_state(Q)
    bench.process.says('running on python kernels')
    assert bench.set_parameters({'gravity': [0, 0, -1]}).successful
    bench.feedforward_reaches(ROBOT.gravity_torque(Q) / 9.81)
    assert len(bench.process.says('no-such-compiler')) == 1


def test_two_robots_in_two_namespaces(start):
    first, second = start(), start({'robot_description': ARM.replace('"2.0"', '"5.0"')})
    first.stream_state(Q)
    second.stream_state(-Q)
    first.feedforward_reaches(ROBOT.gravity_torque(Q))
    second.feedforward_reaches(ROBOT.with_payload('upper', 3, (0.1, 0, 0.05)).gravity_torque(-Q))
    assert first.status('inputs', 0)
    assert second.status('inputs', 0)


def test_on_state_it_publishes_once_for_each_state(start):
    bench = start({'trigger': 'state', 'commands.feedback_timeout': 50, 'state_timeout': 50})
    bench.stream_state(Q)
    bench.feedforward_reaches(ROBOT.gravity_torque(Q))
    bench.stop_state()
    bench.falls_silent(bench.feedforward)
    for angle in (0.1, 0.2, 0.3):
        count = len(bench.feedforward)
        bench.send('joint_states', joint_state([angle, 0]))
        until(lambda count=count: len(bench.feedforward) > count, 'a tick')
        bench.falls_silent(bench.feedforward, 0.1)
        (message,) = bench.feedforward[count:]
        assert_close(message.effort, ROBOT.gravity_torque([angle, 0]))


def test_joints_that_joint_states_cannot_carry_are_named(start):
    text = urdf(*ARM_PARTS, link('puck'), joint('glide', 'fore', 'puck', 'planar', more=''))
    bench = start({'robot_description': None})
    describe(bench, text)
    bench.process.says('refused', "cannot carry 'glide' (planar)")
    assert bench.set_parameters({'joints': NAMES, 'robot_description': text}).successful
    bench.process.says('held at zero: glide')
    bench.stream_state(Q)
    welded = Robot.from_urdf(text.replace('planar', 'fixed'), backend='python')
    bench.feedforward_reaches(welded.gravity_torque(Q))


def test_the_description_may_be_sdf(start):
    text = """
        <sdf version="1.9"><model name="pendulum">
          <link name="rod"><inertial><pose>0.5 0 0 0 0 0</pose><mass>2</mass></inertial></link>
          <joint name="pivot" type="revolute">
            <parent>world</parent><child>rod</child><axis><xyz>0 1 0</xyz></axis>
          </joint>
        </model></sdf>
    """
    bench = start({'robot_description': text})
    bench.stream_state([0], [0], names=['pivot'])
    bench.feedforward_reaches([-9.81])
