import json
import subprocess
import sys
import time

import numpy as np
import pytest
from geometry_msgs.msg import Inertia, WrenchStamped
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from robodyn_interfaces.msg import Collision
from robodyn_interfaces.srv import ExpectContact, SetPayload
from robodyn_ros import Robot
from robodyn_ros.logs import read_log
from support.bench import NAMES, joint_state
from support.data import shared
from support.robots import ARM, ARM_PARTS, assert_close, joint, link, urdf
from support.ros import until

ROBOT = Robot.from_urdf(ARM, backend='python')
Q = np.array([0.3, -0.8])
GRAVITY = ROBOT.gravity_torque(Q)
PUSH = ROBOT.jacobian(Q, 'fore', 'local').T @ [0, 0, 30, 0, -6, 0]


@pytest.fixture
def tuned(tmp_path):
    path = tmp_path / 'calibration.yaml'
    path.write_text('collision: {shoulder: {bump: 2}, elbow: {bump: 2}}')
    return {'calibration': str(path)}


def collision(bench, state, reason=''):
    messages = bench.listen(Collision, 'robodyn/collision')
    start = len(messages)
    return until(
        lambda: [m for m in messages[start:] if m.state == state and reason in m.reason],
        lambda: f'state {state}; last: {messages[-1:]}',
    )[0]


def trigger(bench, service):
    return bench.call(Trigger, f'robodyn/{service}')


def test_whatever_is_missing_the_state_is_unknown_and_says_why(start, tuned):
    bench = start({'robot_description': None})
    collision(bench, Collision.UNKNOWN, 'no robot description')
    assert bench.set_parameters({'robot_description': ARM}).successful
    collision(bench, Collision.UNKNOWN, 'no joint state')
    bench.stream_state(Q, effort=GRAVITY)
    collision(bench, Collision.UNKNOWN, 'no collision thresholds')
    bench.status('collision', containing='no collision thresholds')
    bench.stream_state(Q, effort=[GRAVITY[0], np.nan])
    collision(bench, Collision.UNKNOWN, 'no effort for elbow')
    assert bench.set_parameters(tuned).successful
    bench.status('collision', 1, 'no effort for elbow')
    bench.reaches(bench.listen(JointState, 'robodyn/predicted_effort'), 'effort', GRAVITY, 1e-6)
    assert {m.state for m in bench.listen(Collision, 'robodyn/collision')} == {Collision.UNKNOWN}
    bench.stream_state(Q, effort=GRAVITY)
    collision(bench, Collision.CLEAR)
    bench.stop_state()
    collision(bench, Collision.UNKNOWN, 'stale')
    bench.status('collision', 1, 'stale')
    assert not trigger(bench, 'tare').success


def test_a_push_is_estimated_reported_and_latched(start, tuned):
    bench = start(tuned)
    bench.stream_state(Q, effort=GRAVITY)
    collision(bench, Collision.CLEAR)
    bench.stream_state(Q, effort=GRAVITY - PUSH)
    contact = collision(bench, Collision.CONTACT)
    assert contact.latched
    bench.reaches(bench.listen(JointState, 'robodyn/external_torque'), 'effort', PUSH, 1e-6)
    bench.reaches(bench.listen(JointState, 'robodyn/predicted_effort'), 'effort', GRAVITY, 1e-6)
    wrench = until(lambda: bench.listen(WrenchStamped, 'robodyn/external_wrench'), 'a wrench')[-1]
    assert wrench.header.frame_id == 'fore'
    values = [
        getattr(part, x) for part in (wrench.wrench.force, wrench.wrench.torque) for x in 'xyz'
    ]
    assert_close(ROBOT.jacobian(Q, 'fore', 'local').T @ values, PUSH, 0.02)
    assert 'contact' in trigger(bench, 'tare').message
    assert not trigger(bench, 'reset_collision').success

    bench.stream_state(Q, effort=GRAVITY)
    after = collision(bench, Collision.CLEAR)
    assert (after.latched, after.link, after.joints) == (True, 'fore', NAMES)
    assert trigger(bench, 'reset_collision').success
    until(lambda: not collision(bench, Collision.CLEAR).latched, 'the latch to clear')


def test_a_tare_never_reaches_a_command_and_a_payload_clears_it(start, tuned):
    bench = start(tuned | {'joints': NAMES, 'terms': ['gravity'], 'commands.enabled': True})
    external = bench.listen(JointState, 'robodyn/external_torque')
    bench.stream_state(Q, effort=GRAVITY - 0.5)
    bench.reaches(external, 'effort', [0.5, 0.5], 1e-6)
    until(lambda: trigger(bench, 'tare').success, 'a tare')
    bench.reaches(external, 'effort', [0, 0], 1e-6)
    bench.command_reaches(GRAVITY)
    assert bench.call(
        SetPayload, 'robodyn/set_payload', link='base', inertia=Inertia(m=1.0)
    ).success
    bench.reaches(external, 'effort', [0.5, 0.5], 1e-6)


@pytest.mark.parametrize('kd', [0, 3])
def test_floating_drops_the_reference_and_damps_until_the_reset(start, tuned, kd):
    following = {'joints': NAMES, 'terms': ['gravity'], 'reference_source': 'trajectory'}
    following |= {'commands.enabled': True, 'commands.kp': 100, 'commands.kd': kd}
    bench = start(tuned | following | {'collision.reaction': 'float'})
    bench.process.says('running on')  # New kernels would derive the damping anew, at another pose.
    bench.stream_state(Q, effort=GRAVITY)
    collision(bench, Collision.CLEAR)
    bench.follow((0.1, Q + 0.05))
    bench.command_reaches(GRAVITY + 5)
    bench.stream_state(Q, effort=GRAVITY - PUSH)
    bench.command_reaches(GRAVITY)
    bench.follow((0.1, Q + 0.05))
    bench.process.says('refused', 'floats after a collision')
    bench.status('collision', 2, 'floats')

    moved = Q + 0.2
    holding = ROBOT.gravity_torque(moved)
    bench.stream_state(moved, [0.5, 0.5], holding)
    damping = kd or 10 / np.diag(np.linalg.inv(ROBOT.mass_matrix(Q)))
    bench.command_reaches(holding - 0.5 * damping)
    bench.stream_state(moved, effort=holding)
    # The sudden stop is a knock, which must have passed before the reset.
    bench.reaches(bench.listen(JointState, 'robodyn/external_torque'), 'effort', [0, 0], 1e-6)
    until(lambda: trigger(bench, 'reset_collision').success, 'a reset')
    bench.command_reaches(holding)
    bench.follow((0.1, moved + 0.05))
    bench.command_reaches(holding + 5)


def test_an_expected_contact_is_only_reported_and_any_other_stops_the_arm(start, tuned):
    following = {'joints': NAMES, 'terms': ['gravity'], 'reference_source': 'trajectory'}
    following |= {'commands.enabled': True, 'commands.kp': 100, 'collision.reaction': 'stop'}
    bench = start(tuned | following)
    bench.stream_state(Q, effort=GRAVITY)
    collision(bench, Collision.CLEAR)
    assert (
        'from 0 to 30' in bench.call(ExpectContact, 'robodyn/expect_contact', duration=99.0).message
    )
    assert bench.call(ExpectContact, 'robodyn/expect_contact', duration=30.0).success
    bench.stream_state(Q, effort=GRAVITY - PUSH)
    collision(bench, Collision.CONTACT)
    bench.follow((0.1, Q + 0.05))
    bench.command_reaches(GRAVITY + 5)
    assert bench.call(ExpectContact, 'robodyn/expect_contact', duration=0.0).success
    bench.command_reaches(GRAVITY)
    bench.status('collision', 2, 'is stopped')
    assert 'expect_contact' in trigger(bench, 'reset_collision').message


def test_floating_is_refused_beside_a_controller_that_keeps_pushing(start):
    bench = start({'collision.reaction': 'float'})
    assert 'keep pushing' in bench.set_parameters({'reference_source': 'controller_state'}).reason


def test_too_much_kinetic_energy_raises_a_diagnostic(start):
    bench = start({'collision.max_kinetic_energy': 0.5})
    bench.stream_state(Q, [3, 0])
    bench.status('collision', 1, f'kinetic energy reached {ROBOT.energy(Q, [3, 0]).kinetic:.3g} J')


def test_the_observer_follows_a_gripper(start):
    text = urdf(
        *ARM_PARTS, link('finger'), joint('grip', 'fore', 'finger', 'prismatic', axis=(1, 0, 0))
    )
    bench = start({'robot_description': text, 'joints': NAMES})
    effort = Robot.from_urdf(text, backend='python').gravity_torque([*Q, 0.3])
    bench.stream_state([*Q, 0.3], [0, 0, 0], effort, [*NAMES, 'grip'])
    bench.reaches(bench.listen(JointState, 'robodyn/external_torque'), 'effort', [0, 0], 1e-6)


@pytest.mark.extra
def test_a_real_log_gives_the_events_that_detect_gives(start, tmp_path):
    folder, calibration = shared('logs/panda_contact'), tmp_path / 'tuned.yaml'
    description = folder / 'robot.urdf'
    path = min((folder / 'test').glob('*.csv'), key=lambda path: path.stat().st_size)

    def robodyn(*words):
        return subprocess.check_output([sys.executable, '-m', 'robodyn_ros', *map(str, words)])

    robodyn('tune', description, *sorted((folder / 'tune').glob('*.csv')), '-o', calibration)
    result = robodyn('detect', description, path, '--calibration', calibration, '--json')
    expected = json.loads(result)['events']
    log = read_log(path, Robot.from_urdf(description, backend='python'))
    parameters = {'robot_description': description.read_text(), 'calibration': str(calibration)}
    bench = start(parameters | {'rate': 500, 'state_timeout': 60})
    messages, feedforward = bench.listen(Collision, 'robodyn/collision'), bench.feedforward
    bench.process.says('running on native kernels')
    until(lambda: messages, 'the first report')
    bench.publisher(JointState, 'joint_states', 200)
    bench.status('inputs')
    for index, row in enumerate(zip(log.position, log.velocity, log.effort, strict=True)):
        stamp = round((1000 + log.time[index]) * 1e9)
        bench.send('joint_states', joint_state(*row, list(log.joints), stamp))
        if index % 50 == 0 or index == len(log.time) - 1:
            wanted = stamp % 10**9
            until(
                lambda w=wanted: feedforward and feedforward[-1].header.stamp.nanosec == w, 'a tick'
            )
    time.sleep(0.3)

    links = {m.start.sec - 1000 + m.start.nanosec * 1e-9: m.link for m in messages if m.latched}
    assert len(expected) > 1
    assert list(links) == pytest.approx([event['start'] for event in expected], abs=1e-6)
    assert list(links.values()) == [event['link'] for event in expected]
