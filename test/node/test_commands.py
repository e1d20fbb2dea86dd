"""Faults injected into the running node, and what then reaches ~/commands."""

import itertools
import signal

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Inertia, Vector3
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from robodyn_interfaces.srv import SetPayload
from robodyn_ros import Robot
from support.bench import NAMES, array, joint_state, trajectory
from support.data import CHECKOUT
from support.robots import ARM, assert_close, joint, link, urdf
from support.ros import until

ROBOT = Robot.from_urdf(ARM, backend='python')
Q, FAR, A = np.array([[0.3, -0.8], [-1.2, 0.7], [20.0, 30.0]])
GRAVITY = ROBOT.gravity_torque(Q)
PUSHING = ROBOT.inverse_dynamics(Q, [0, 0], A)
READY = {'joints': NAMES, 'terms': ['inertia', 'coriolis', 'gravity'], 'commands.enabled': True}
KP = np.array([40.0, 20.0])
FOLLOWING = READY | {'reference_source': 'trajectory', 'commands.kp': KP}
OFFSET = np.array([0.08, -0.05])


def pushing(start, parameters=None):
    """A node that commands more than gravity, from a stream of accelerations."""
    bench = start(READY | (parameters or {}))
    bench.stream_state(Q)
    bench.stream_acceleration(A)
    bench.command_reaches(PUSHING)
    return bench


def pulling(start, parameters=None):
    """A node whose PD term pulls toward the end of a trajectory."""
    bench = start(FOLLOWING | (parameters or {}))
    bench.stream_state(Q)
    bench.command_reaches(GRAVITY)
    pull(bench)
    return bench


def pull(bench, q=Q):
    bench.follow((0.1, q + OFFSET))
    bench.command_reaches(ROBOT.gravity_torque(q) + KP * OFFSET)


def assert_smooth(bench, step):
    torques = bench.torques()
    assert np.isfinite(torques).all()
    assert np.abs(np.diff(torques, axis=0)).max() <= step + 1e-9


def test_commands_are_silent_until_enabled_and_enabling_has_conditions(start):
    bench = start({'robot_description': ARM.replace('effort="50"', 'effort="0"', 1)})
    commands = bench.commands
    for values, cause in [
        ({}, 'set joints and terms explicitly'),
        ({'joints': NAMES}, 'set terms explicitly'),
        ({'terms': ['gravity']}, 'no effort limit for shoulder'),
    ]:
        assert bench.set_parameters(values).successful
        reply = bench.enable()
        assert (reply.success, cause in reply.message) == (False, True)
    assert bench.set_parameters({'commands.effort_limits': [30, 0]}).successful
    assert 'no complete joint state' in bench.enable().message
    bench.status('commands', 0, 'waiting')
    assert not commands
    bench.stream_state(Q, effort=[1.25, 2.5])
    bench.command_reaches(GRAVITY)
    bench.process.says(f'shoulder 1.250 / {GRAVITY[0]:.3f}; elbow 2.500 / {GRAVITY[1]:.3f}')
    for values in ({'terms': ['inertia']}, {'joints': NAMES[::-1]}, {'robot_description': ARM}):
        assert 'while commands are disabled' in bench.set_parameters(values).reason
    assert bench.enable(False).success
    assert bench.set_parameters({'terms': ['inertia']}).successful
    bench.falls_silent(commands)
    first = len(commands)
    assert bench.enable().success
    bench.command_reaches([0, 0])
    assert not bench.torques(first).any()


def test_enabling_by_parameter_without_the_conditions_leaves_the_node_up_and_silent(start):
    bench = start({'commands.enabled': True})
    commands = bench.commands
    bench.stream_state(Q)
    bench.feedforward_reaches(GRAVITY)
    bench.status('commands', 2, 'set joints and terms')
    assert not commands


def test_limits_hold_and_nothing_jumps_whatever_changes(start):
    limits = {'commands.torque_rate_limit': 100, 'commands.effort_limits': [25, 8]}
    bench = pushing(start, limits)
    for bad in ([np.nan, 0], [1e300, 0], [1]):
        bench.send('robodyn/desired_acceleration', array(bad))
    bench.stream_acceleration([1e6, 1e6])
    bench.command_reaches([25, 8])
    assert int(bench.status('commands', 1, 'saturated')[1]['saturated ticks']) > 0
    assert 'jump' in bench.set_parameters({'commands.effort_limits': [1, 1]}).reason
    bench.stream_acceleration(None)
    bench.command_reaches(GRAVITY)
    assert bench.set_parameters({'gravity': [0.0, 0.0, 9.81]}).successful
    bench.command_reaches(-GRAVITY)
    payload = Inertia(m=2.0, com=Vector3(x=0.1))
    assert bench.call(SetPayload, 'robodyn/set_payload', link='fore', inertia=payload).success
    bench.command_reaches(-ROBOT.with_payload('fore', 2, (0.1, 0, 0)).gravity_torque(Q))
    assert_smooth(bench, 1.0)
    assert (np.abs(bench.torques()) <= [25, 8]).all()


@pytest.mark.parametrize(
    ('policy', 'last'), [('gravity', GRAVITY), ('zero', [0, 0]), ('silent', PUSHING)]
)
def test_a_stale_state_disabling_and_a_shutdown_all_end_on_the_policy(start, policy, last):
    bench = pushing(start, {'commands.stale_policy': policy, 'commands.torque_rate_limit': 50})
    bench.stop_state()
    bench.status('commands', 2, 'stale')
    if policy == 'silent':
        bench.falls_silent(bench.commands)
    else:
        bench.command_reaches(last)
    assert_close(bench.commands[-1].data, last)
    bench.stream_state(Q)
    bench.command_reaches(PUSHING)

    assert bench.enable(False).success
    bench.falls_silent(bench.commands)
    assert_close(bench.commands[-1].data, last)
    assert bench.enable().success
    bench.command_reaches(PUSHING)

    assert bench.process.stop(signal.SIGHUP if policy == 'zero' else signal.SIGTERM) == 0
    bench.falls_silent(bench.commands)
    assert_close(bench.commands[-1].data, last)
    assert_smooth(bench, 0.5)


def test_ticking_on_states_waits_for_none_to_stop_or_to_follow_the_policy(start):
    bench = pushing(start, {'trigger': 'state', 'commands.feedback_timeout': 1000})
    bench.stop_state()
    bench.command_reaches(GRAVITY)
    bench.status('commands', 2, 'stale')

    assert bench.set_parameters({'state_timeout': 1000}).successful
    bench.stream_state(Q)
    bench.command_reaches(PUSHING)
    bench.stop_state()
    bench.falls_silent(bench.commands)
    assert bench.enable(False).success
    until(lambda: np.allclose(bench.commands[-1].data, GRAVITY), 'the last command')


def test_disabling_says_so_while_a_slow_ramp_goes_on(start):
    bench = pushing(start)
    assert bench.set_parameters({'commands.torque_rate_limit': 0.01}).successful
    reply = bench.enable(False)
    assert (reply.success, reply.message.startswith('stopping')) == (True, True)
    assert bench.set_parameters({'commands.torque_rate_limit': 1000}).successful
    until(lambda: bench.enable(False).message == 'disabled', 'the end of the ramp')
    until(lambda: np.allclose(bench.commands[-1].data, GRAVITY), 'the last command')


@pytest.mark.parametrize('older_by', [0, 10**9], ids=['duplicate', 'out of order'])
def test_a_stamp_that_does_not_advance_refreshes_nothing(start, older_by):
    bench = pushing(start)
    bench.ticks_pass(1)
    stamp = Time.from_msg(bench.feedforward[-1].header.stamp).nanoseconds - older_by
    bench.stream('joint_states', lambda: joint_state(FAR, stamp=stamp), 'arm')
    bench.status('inputs', 2, 'stale')
    bench.command_reaches(GRAVITY)
    bench.process.says('stamp does not advance')


def test_the_pd_term_stops_before_the_state_is_stale(start):
    bench = pulling(start, {'state_timeout': 100})
    bench.stop_state()
    bench.command_reaches(GRAVITY)
    bench.status('commands', 1, 'too slowly for the PD term')
    bench.stream_state(Q)
    bench.command_reaches(GRAVITY + KP * OFFSET)


def test_each_fault_discards_the_reference_and_recovery_starts_from_the_measured_pose(start):
    bench = pulling(start, {'commands.torque_rate_limit': 1e6})

    def stale(moved):
        bench.stop_state()
        bench.status('inputs', 2, 'stale')
        bench.stream_state(moved)

    def disabled(moved):
        assert bench.enable(False).success
        bench.stream_state(moved)
        bench.feedforward_reaches(ROBOT.gravity_torque(moved))
        assert bench.enable().success

    def fast(moved):
        bench.stream_state(moved, [0, 7])
        bench.process.says('discarded', "the speed is 7 on 'elbow'")
        bench.stream_state(moved)

    q = Q
    for fault, distance in ((stale, 0.2), (disabled, 0.2), (fast, 0.2), (bench.stream_state, 1.0)):
        first, before = len(bench.commands), ROBOT.gravity_torque(q)
        q = q - distance
        fault(q)
        bench.command_reaches(ROBOT.gravity_torque(q))
        bench.ticks_pass()
        allowed = np.array([before + KP * OFFSET, before, ROBOT.gravity_torque(q)])
        for torque in bench.torques(first):
            assert np.abs(allowed - torque).max(axis=1).min() < 1e-9
        pull(bench, q)
    bench.process.says('discarded', 'the tracking error is')


def test_a_bad_trajectory_is_refused_whole_and_the_old_one_stays(start):
    bench = pulling(start)
    first = len(bench.commands)
    late = trajectory((1, Q))
    late.header.stamp.sec = 1
    for message, cause in [
        (trajectory((1, Q), names=['shoulder', 'knee']), "unknown joint 'knee'"),
        (trajectory((0, Q), (2, Q), (1, Q)), 'out of order'),
        (trajectory((0, Q), (1, Q, [0, np.nan])), 'not finite'),
        (trajectory((0, Q), (1, [0])), 'wrong length'),
        (trajectory((0, FAR), (9, Q)), 'too far from the arm'),
        (late, 'in the past'),
    ]:
        bench.send('robodyn/joint_trajectory', message)
        bench.process.says('trajectory is refused', cause)
    bench.ticks_pass()
    for torque in bench.torques(first):
        assert_close(torque, GRAVITY + KP * OFFSET)


def test_gains_change_at_run_time_and_an_empty_trajectory_stops(start):
    bench = pulling(start, {'commands.torque_rate_limit': 100})
    assert bench.set_parameters({'commands.kp': [100, 100]}).successful
    bench.command_reaches(GRAVITY + 100 * OFFSET)
    bench.follow((30, Q + 0.4))
    bench.ticks_pass()
    bench.follow()
    until(lambda: np.ptp(bench.torques(-30), axis=0).max() == 0, 'the reference to stand still')
    assert 0 < bench.commands[-1].data[0] - GRAVITY[0] - 100 * OFFSET[0] < 15
    assert_smooth(bench, 1.0)


def test_a_wrap_of_a_continuous_joint_is_no_error(start):
    text = ARM.replace('"revolute"', '"continuous"')
    bench = start(
        FOLLOWING | {'robot_description': text, 'terms': ['inertia'], 'commands.max_speeds': 50}
    )
    bench.stream_state([3.1, 0])
    bench.command_reaches([0, 0])
    bench.follow((0.2, [-3.1, 0]))
    bench.command_reaches([KP[0] * (2 * np.pi - 6.2), 0])
    bench.stream_state([-3.12, 0], [np.nan, np.nan])
    bench.command_reaches([KP[0] * 0.02, 0])
    assert bench.torques().min() >= 0


def test_simulated_time_pauses_runs_fast_and_jumps_back(start):
    timing = {'use_sim_time': True, 'state_timeout': 1.2, 'commands.feedback_timeout': 1.2}
    bench = start(FOLLOWING | timing, '-r', '/clock:=clock')
    commands, now = bench.commands, [100.0]

    def tick():
        now[0] += 0.02  # Four times as fast as real time.
        return Clock(clock=Time(nanoseconds=round(now[0] * 1e9)).to_msg())

    bench.stream('joint_states', lambda: joint_state(Q, [0, 0], stamp=round(now[0] * 1e9)))
    bench.stream('clock', tick)
    bench.command_reaches(GRAVITY)
    pull(bench)

    bench.stream('clock', None)
    bench.status('loop', 1, 'stands still')
    count = len(commands)
    bench.status('inputs')
    assert len(commands) == count
    bench.stream('clock', tick)
    bench.ticks_pass()
    for torque in bench.torques(count):
        assert_close(torque, GRAVITY + KP * OFFSET)

    for jump, words in ((-50, 'jumped back'), (500, 'jumped ahead')):
        bench.stream('clock', None)
        now[0] += jump
        bench.stream('clock', tick)
        bench.process.says('discarded', words)
        bench.ticks_pass()
        bench.command_reaches(GRAVITY)
        pull(bench)

    bench.stream('clock', None)
    bench.falls_silent(commands)
    assert bench.enable(False).success
    until(lambda: np.allclose(commands[-1].data, GRAVITY), 'the last command, during a pause')


@pytest.mark.parametrize('ending', ['a pause', 'a reset to zero'])
def test_disabling_ends_on_the_policy_while_states_come_and_the_clock_stands(start, ending):
    timing = {'use_sim_time': True, 'trigger': 'state', 'reference_timeout': 1e3}
    bench = start(READY | timing, '-r', '/clock:=clock')
    times = itertools.count(10**9, 5 * 10**6)
    bench.stream('joint_states', lambda: joint_state(Q, [0, 0]))
    bench.stream('clock', lambda: Clock(clock=Time(nanoseconds=next(times)).to_msg()))
    bench.stream_acceleration(A)
    bench.command_reaches(PUSHING)
    bench.stream('clock', None if ending == 'a pause' else Clock)
    bench.status('loop', 1, 'stands still')
    assert bench.enable(False).success
    until(lambda: np.allclose(bench.commands[-1].data, GRAVITY), 'the last command')


def test_between_rare_states_a_ramp_ticks_on_the_simulated_clock(start):
    timing = {'use_sim_time': True, 'trigger': 'state', 'rate': 1000, 'reference_timeout': 1e3}
    timing |= {'state_timeout': 1e3, 'commands.feedback_timeout': 1e3}
    bench = start(READY | timing | {'commands.torque_rate_limit': 1}, '-r', '/clock:=clock')
    times = itertools.count(10**9, 10**6)

    def tick():
        return Clock(clock=Time(nanoseconds=next(times)).to_msg())

    bench.stream('clock', tick)
    bench.stream('joint_states', lambda: joint_state(Q, [0, 0]))
    bench.command_reaches(GRAVITY)
    bench.stream_acceleration(A)
    until(lambda: bench.commands[-1].data[0] > GRAVITY[0], 'the ramp')
    bench.stream('joint_states', None)
    until(lambda: bench.commands[-1].data[0] > GRAVITY[0] + 0.2, 'the ramp without states')
    assert_smooth(bench, 1e-3)


def test_an_idle_node_keeps_the_simulated_time_and_reports_its_rate_as_held(start):
    bench = start(READY | {'use_sim_time': True, 'rate': 1000}, '-r', '/clock:=clock')
    reports = bench.listen(DiagnosticArray, '/diagnostics')
    times = itertools.count(77 * 10**9, 10**6)
    bench.stream('clock', lambda: Clock(clock=Time(nanoseconds=next(times)).to_msg()))
    until(lambda: 990 < float(bench.status('loop', 0)[1]['rate held']) < 1010, 'the rate')
    assert any(77 <= report.header.stamp.sec < 99 for report in reports)
    bench.stream('joint_states', lambda: joint_state(Q, [0, 0]))
    bench.command_reaches(GRAVITY)


def test_nothing_is_sent_before_there_is_a_clock(start):
    bench = start(READY | {'use_sim_time': True}, '-r', '/clock:=clock')
    commands = bench.commands
    bench.stream_state(Q)
    bench.process.says('the clock stands still')
    assert not commands


def test_a_controller_with_other_joints_blocks_commands(start):
    bench = start(READY | {'commands.controller': 'client'})
    commands = bench.commands
    bench.node.declare_parameter('joints', NAMES[::-1])
    bench.stream_state(Q)
    bench.status('commands', 2, "has joints ['elbow', 'shoulder']")
    assert bench.set_parameters({'joints': NAMES[:1]}, node='client').successful
    bench.status('commands', 2, "has joints ['shoulder']")
    assert not commands
    assert bench.set_parameters({'joints': NAMES}, node='client').successful
    bench.command_reaches(GRAVITY)
    assert bench.set_parameters({'joints': NAMES[::-1]}, node='client').successful
    bench.falls_silent(commands)


@pytest.mark.parametrize('preset', ['franka', 'universal_robots', 'kuka_lbr', 'bare_arm'])
def test_no_path_sends_gravity_unless_the_preset_has_it(start, preset):
    path = CHECKOUT / 'config' / f'{preset}.yaml'
    assert 'not tried on hardware' in path.read_text()
    names = yaml.safe_load(path.read_text())['/**']['ros__parameters'].get('joints', NAMES)
    parents = ['base', *names]
    text = urdf(
        *(link(n, 0.2) + joint(n, parents[i], n, xyz=(0.1, 0, 0)) for i, n in enumerate(names))
    )
    parameters = {'robot_description': text, 'joints': names, 'reference_source': 'trajectory'}
    bench = start(parameters, '--params-file', path)
    q = np.zeros(len(names))
    expected = Robot.from_urdf(text, backend='python').gravity_torque(q) * (preset == 'bare_arm')
    bench.stream_state(q, q, names=names)
    assert bench.enable().success
    bench.command_reaches(expected)
    bench.follow((0, q, q, q), (0.2, q, q, q), names=names)
    bench.ticks_pass()
    bench.stop_state()
    bench.status('commands', 2, 'stale')
    bench.stream_state(q, q + 99, names=names)
    bench.ticks_pass(5)
    assert bench.enable(False).success
    assert bench.enable().success
    bench.ticks_pass(5)
    assert bench.process.stop() == 0
    for torque in (*bench.torques(), *(message.effort for message in bench.feedforward)):
        assert_close(torque, expected)
