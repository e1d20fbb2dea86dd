"""Which joint states reach a command, and that no ordinary one is kept from it."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.control.health import Health, Level
from robodyn_ros.control.joint_states import JointStateMessage
from robodyn_ros.control.pacer import Pacer
from robodyn_ros.trust.bounds import JointBounds
from support.data import SHARED, files_or_skip
from support.pipeline import Rig
from support.robots import ARM, ARM_PARTS, assert_close, joint, link, urdf

ROBOT = Robot.from_urdf(ARM, backend='python')
Q, FAR, ZEROS = np.array([[0.3, -0.8], [-1.2, 0.7], [0.0, 0.0]])
ENABLED = {'joints': ['shoulder', 'elbow'], 'terms': ['gravity'], 'commands.enabled': True}
ENABLED |= {'commands.torque_rate_limit': 1e9}
HOLDING = ENABLED | {'reference_source': 'trajectory', 'commands.kp': 20}
DAMPING = ENABLED | {'reference_source': 'trajectory', 'commands.kd': 1}
DAMPING |= {'commands.max_tracking_error': 99, 'commands.max_speeds': 99}


def inputs(rig):
    return Health().report(rig.pipeline, Pacer(), '')[1]


def stay(rig, q, seconds, **options):
    return [rig.tick(q, seconds=0.01, **options) for _ in range(round(seconds * 100))][-1]


def assert_no_alarm(rig):
    assert (inputs(rig).level, inputs(rig).message) == (Level.OK, 'fresh')


@pytest.mark.parametrize('scale', [np.degrees(1), 652.0], ids=['degrees', 'counts'])
def test_a_position_far_beyond_the_limits_is_answered_but_never_commanded(scale):
    rig = Rig(HOLDING)
    assert stay(rig, scale * Q, 1)[1] is None
    assert inputs(rig).level is Level.ERROR
    stay(rig, Q, 0.2)
    for _ in range(100):
        output, command = rig.tick(scale * FAR, seconds=0.01)
        assert_close(command, ROBOT.gravity_torque(Q))
        assert_close(output.feedforward, ROBOT.gravity_torque(scale * FAR))
    assert rig.pipeline.commander.fallbacks_wanted == 1
    assert all(words in inputs(rig).message for words in ("'shoulder'", 'degrees or encoder'))


def test_a_stream_is_still_fed_forward_at_a_distrusted_state():
    rig = Rig(ENABLED | {'terms': ['inertia', 'gravity']})
    rig.tick(Q)
    stay(rig, 57 * Q, 0.5)
    rig.pipeline.take_acceleration([2.0, 3.0], rig.now)
    output, command = rig.tick(57 * Q)
    assert_close(output.feedforward, ROBOT.inverse_dynamics(57 * Q, ZEROS, [2, 3]))
    assert_close(command, ROBOT.gravity_torque(Q))


def test_a_gripper_in_millimetres_stays_where_it_was_trusted_and_the_arm_goes_on():
    limit = '<limit lower="0" upper="0.04" effort="9" velocity="1"/>'
    text = urdf(*ARM_PARTS, link('tip'), joint('grip', 'fore', 'tip', 'prismatic', more=limit))
    robot, rig = Robot.from_urdf(text, backend='python'), Rig(ENABLED | {'robot_description': text})
    rig.names = [*rig.names, 'grip']
    rig.tick([*Q, 0.03], ())
    output, command = stay(rig, [*Q, 30.0], 1, v=())
    assert_close(command, robot.gravity_torque([*Q, 0.03])[:2])
    assert_close(output.feedforward, robot.gravity_torque([*Q, 30.0])[:2])
    assert "'grip' is 30" in inputs(rig).message


@pytest.mark.parametrize('velocity', [(), ZEROS], ids=['bare', 'with velocities'])
@pytest.mark.parametrize('every', [1, 10], ids=['as often', 'less often'])
@pytest.mark.parametrize('clock', [0, 10**10], ids=['same clock', 'other clock'])
@pytest.mark.parametrize('q', [Q, 0.1 * Q], ids=['far', 'near'])
def test_a_second_publisher_of_zeros_changes_no_torque(velocity, every, clock, q):
    rig = Rig(HOLDING)
    rig.tick(q)
    for step in range(400):
        rig.wait(0.005)
        if not 200 < step < 230:  # The driver stalls for a while.
            rig.state(q, ZEROS)
        if step % every == 0:
            rig.wait(0.001)
            rig.state(ZEROS, velocity, stamp=round(rig.now * 1e9) + clock)
        output, command = rig.pipeline.tick()
        assert_close(command, ROBOT.gravity_torque(q))
        assert 200 < step < 230 or output.feedforward == command
    assert all(words in inputs(rig).message for words in ("'shoulder' jumps", 'second publisher'))


def test_zeros_that_came_first_give_way_to_the_driver_and_leave_no_pose_to_pull_to():
    rig = Rig(HOLDING)
    for _ in range(30):
        rig.tick(ZEROS, (), seconds=0.005)
        rig.tick(0.4 * Q, seconds=0.005)
    assert_close(rig.tick(ZEROS, ())[1], ROBOT.gravity_torque(0.4 * Q))


def test_bare_zeros_are_not_commanded_however_long_the_driver_is_dead():
    rig = Rig(HOLDING)
    rig.tick(Q)
    output, command = stay(rig, ZEROS, 10, v=())
    assert_close(command, ROBOT.gravity_torque(Q))
    assert_close(output.feedforward, ROBOT.gravity_torque(ZEROS))


@pytest.mark.parametrize('pose', [FAR, ZEROS])
def test_one_jump_is_dropped_and_a_pose_that_persists_is_taken_up(pose):
    rig = Rig(ENABLED)
    rig.tick(Q)
    assert_close(stay(rig, pose, 0.05)[1], ROBOT.gravity_torque(Q))
    stay(rig, Q, 7)
    assert 'jumps' in inputs(rig).message
    assert_close(stay(rig, pose, 0.13)[1], ROBOT.gravity_torque(pose))


@pytest.mark.parametrize('pose', [Q + 0.4, ZEROS])
@pytest.mark.parametrize('resets_the_clock', [False, True])
def test_enabling_right_after_a_simulators_reset_holds_the_new_pose(pose, resets_the_clock):
    rig = Rig(HOLDING | {'commands.enabled': False, 'commands.feedback_timeout': 0.2})
    stay(rig, Q, 0.1)
    rig.wait(-999 * resets_the_clock)
    rig.tick(pose)
    rig.set({'commands.enabled': True})
    commands = list(filter(None, (rig.tick(pose, seconds=0.01)[1] for _ in range(30))))
    assert len(commands) > 15
    assert_close(commands, [ROBOT.gravity_torque(pose)] * len(commands))
    assert_no_alarm(rig)


@pytest.mark.parametrize('velocity', [(), ZEROS], ids=['bare', 'with velocities'])
@pytest.mark.parametrize('was_enabled', [True, False])
def test_zeros_that_alternated_with_a_driver_are_not_commanded_once_it_dies(velocity, was_enabled):
    rig = Rig(HOLDING | {'commands.enabled': was_enabled})
    for _ in range(10):
        rig.tick(Q, velocity, seconds=0.01)
        rig.tick(ZEROS, (), seconds=0.01)
    stay(rig, ZEROS, 5, v=())
    rig.set({'commands.enabled': True})
    command = stay(rig, ZEROS, 1, v=())[1]
    assert command == (ROBOT.gravity_torque(Q).tolist() if was_enabled else None)


def test_zeros_beside_a_driver_in_degrees_are_not_commanded():
    rig = Rig(HOLDING)
    for _ in range(100):
        rig.tick(np.degrees(Q), seconds=0.01)
        assert rig.tick(ZEROS, (), seconds=0.01)[1] is None
    assert 'degrees' in inputs(rig).message


@pytest.mark.parametrize('has_trajectory', [False, True])
def test_a_new_pose_is_not_pulled_back_to_the_old_one(has_trajectory):
    rig = Rig(HOLDING)
    rig.tick(Q)
    if has_trajectory:
        rig.follow((0, Q))
    commands = [rig.tick(Q + 0.3)[1] for _ in range(200)]
    holding = ROBOT.gravity_torque([Q, Q + 0.3]).tolist()
    assert all(command in holding for command in commands)
    assert commands[-1] == holding[1]


@pytest.mark.parametrize('has_velocity', [True, False])
@pytest.mark.parametrize(('period', 'bus_period'), [(0.001, 0.05), (0.01, 0.1), (0.001, 0)])
def test_a_driver_that_repeats_its_last_reading_is_trusted(period, bus_period, has_velocity):
    rig = Rig(DAMPING)
    for time in np.arange(0, 2, period):
        # With no bus period, it freezes once, for 60 ms at full speed.
        read = time // bus_period * bus_period if bus_period else 0.8 if 0.8 < time < 0.86 else time
        q, v = Q + 1 - np.cos(2 * read), 2 * np.sin(2 * read) * np.ones(2)
        rig.wait(period)
        rig.state(q, v if has_velocity else ())
        assert rig.pipeline.state_age() == 0
    assert_no_alarm(rig)


@pytest.mark.parametrize(('period', 'pace'), [(0.02, 0.2), (0.1, 0.5)])
def test_a_slow_simulator_is_always_answered_and_soon_trusted(period, pace):
    rig = Rig(ENABLED)
    for step in range(1, 60):
        rig.wait(period / pace)
        rig.state(Q, stamp=round(step * period * 1e9))
        assert rig.pipeline.reported_state().arrival == rig.now
        assert step < 12 or rig.pipeline.state_age() == 0


def test_one_message_in_the_middle_of_a_stall_does_not_excuse_the_backlog():
    rig = Rig(HOLDING)
    stay(rig, Q, 0.1)
    stalled = rig.now
    for step in range(1, 100):
        rig.wait(0.6 if step <= 2 else 0.0001)
        rig.state(Q - 0.003 * step, ZEROS, stamp=round((stalled + 0.01 * step) * 1e9))
        assert_close(rig.pipeline.tick()[1], ROBOT.gravity_torque(Q))


def test_a_message_right_after_a_sound_one_is_still_checked_for_its_range():
    rig = Rig(HOLDING)
    edge = JointBounds.of(rig.pipeline.arm.joints[1]).upper
    for _ in range(3):
        rig.tick([0.3, edge - 1e-3])
    rig.tick([0.3, edge + 1e-3])
    assert rig.pipeline.tracker.state.position == [0.3, edge - 1e-3]


def test_lateness_is_measured_from_the_very_last_messages():
    rig = Rig(HOLDING)
    # The link gets 3 ms quicker for two messages, and the next is 21 ms later than those.
    for step, delay in enumerate([0.003] * 3 + [0.0] * 2 + [0.021]):
        stamp = rig.now + 0.004 * step
        message = JointStateMessage(round(stamp * 1e9), rig.names, Q.tolist(), [0.0, 0.0])
        rig.pipeline.take_state(message, stamp + delay)
    assert rig.pipeline.tracker.state.arrival == pytest.approx(stamp, abs=1e-6, rel=0)


@pytest.mark.parametrize('velocity', [(), [np.nan, np.nan]], ids=['empty', 'NaN'])
def test_bare_zeros_within_noise_of_the_arm_are_still_a_second_publisher(velocity):
    rig = Rig(HOLDING)
    for _ in range(3):
        rig.tick([0.001, 0.002])
    rig.tick(ZEROS, velocity)
    assert rig.pipeline.tracker.state.position == [0.001, 0.002]


def test_of_two_entries_for_one_joint_the_checked_one_is_taken():
    rig = Rig(HOLDING)
    rig.tick(Q)
    rig.names = [*rig.names, 'elbow']
    rig.tick([*Q, 2.0], [0, 0, 0])
    assert rig.pipeline.tracker.state.position == Q.tolist()
    assert "names 'elbow' twice" in inputs(rig).message


@pytest.mark.parametrize('garbage', [np.nan, np.inf, 1e300])
def test_a_second_entry_does_not_stand_in_for_an_unusable_first_one(garbage):
    rig = Rig(HOLDING)
    rig.tick(Q)
    rig.names = [*rig.names, 'elbow']
    rig.tick([Q[0], garbage, 2.0], [0, 0, 0])
    assert rig.pipeline.tracker.state.position == Q.tolist()


@pytest.mark.parametrize('garbage', [np.nan, np.inf, 1e300])
def test_a_wrong_sign_is_found_beside_another_joints_garbage_and_in_separate_messages(garbage):
    rig = Rig(DAMPING)
    for time in np.arange(0, 0.2, 0.001):
        q, v = swing(time)
        rig.wait(0.001)
        for name, position, velocity in (('shoulder', q[0], garbage), ('elbow', q[1], -v[1])):
            rig.names = [name]
            rig.state([position], [velocity])
    assert rig.pipeline.check.unused_velocities() == ['elbow']
    np.testing.assert_allclose(rig.pipeline.tracker.state.velocity, v, atol=0.02)


def swing(time):
    return Q + 0.3 * np.sin(3 * time), 0.9 * np.cos(3 * time) * np.ones(2)


@pytest.mark.parametrize('period', [0.001, 0.01])
@pytest.mark.parametrize('noise', [0, 1e-5])
@pytest.mark.parametrize('factor', [-1, np.degrees(1), 60 / (2 * np.pi), 1 / (2 * np.pi), 0])
def test_a_velocity_with_a_wrong_sign_or_unit_gives_way_to_the_slope(factor, noise, period):
    rig, random = Rig(DAMPING), np.random.default_rng(0)
    for time in np.arange(0, 2.2, period):
        q, v = swing(time)
        q += noise * random.normal(size=2)
        command = rig.tick(q, v * [1, factor if time < 1.5 else 1], seconds=period)[1]
        if time > (0.5 if 0 <= factor < 1 else 0.1):
            used = ROBOT.gravity_torque(q) - command
            np.testing.assert_allclose(used, v, rtol=0, atol=0.05 + 3 * noise / period)
        if abs(time - 1.4) < period / 2:
            assert inputs(rig).level is Level.WARN
            assert "the velocity of 'elbow'" in inputs(rig).message
            assert ('sign' if factor < 0 else 'unit') in inputs(rig).message
    assert_no_alarm(rig)


@pytest.mark.parametrize('gap', [0.1, 1.5])
@pytest.mark.parametrize('factor', [-1, np.degrees(1)])
def test_a_velocity_that_leaps_across_a_gap_is_not_used_unconfirmed(factor, gap):
    rig, v = Rig(DAMPING), np.array([0.2, 0.2])
    for time in np.arange(0, 0.1, 0.001):
        rig.tick(Q + v * time, v)
    q = Q + v * (time + gap)
    sound, spoiled = ROBOT.gravity_torque(q) - rig.tick(q, v * [1, factor], seconds=gap)[1]
    assert sound == pytest.approx(0.2)
    assert -1e-9 < spoiled < 0.201


def test_a_true_velocity_that_leaps_across_a_gap_is_used_from_the_second_sample_on():
    rig, v = Rig(DAMPING), np.array([1.0, -1.0])
    stay(rig, Q, 0.1)
    rig.tick(Q, v, seconds=1.5)
    for time in np.arange(0.001, 0.02, 0.001):
        q = Q + v * time
        assert_close(ROBOT.gravity_torque(q) - rig.tick(q, v)[1], v)
    assert not rig.pipeline.check.unused_velocities()


@pytest.mark.parametrize('seed', range(12))
def test_noise_lag_jitter_wraps_and_another_clock_are_all_trusted(seed):
    random = np.random.default_rng(seed)
    period = random.choice([0.001, 0.008, 0.02])
    noise, resolution = random.choice([0, 1e-5, 1e-3]), random.choice([1e-9, 1.5e-3])
    lag, offset = random.choice([0, 0.01, 0.04]), random.choice([-3600.0, 0.0, 0.5, 3600.0]) + 4000
    drift = random.choice([1, 0.6, 1.001])
    rig = Rig(DAMPING | {'robot_description': ARM.replace('"revolute"', '"continuous"', 1)})
    rig.wait(4000)
    began, filtered = rig.now, np.zeros(2)
    for time in np.arange(1500) * period:
        phase = 5 * min(time, 1000 * period)  # It ends with an abrupt stop.
        q = np.array([3.0, 2.8]) + 0.4 * (1 - np.cos(phase))  # Past π, and past the elbow's limit.
        v = 2 * np.sin(phase) * (time < 1000 * period)
        filtered += (v - filtered) * period / (period + lag)
        q = np.round((q + noise * random.normal(size=2)) / resolution) * resolution
        q[0] = (q[0] + np.pi) % (2 * np.pi) - np.pi
        stamp = offset + time + 0.3 * period * random.random()
        rig.wait(max(began + time / drift + 0.003 * random.random() - rig.now, 0))
        rig.state(q, filtered + 30 * noise * random.normal(size=2), stamp=round(stamp * 1e9))
        assert rig.pipeline.tracker.state.position == q.tolist()
        assert rig.pipeline.state_age() == 0
    assert_no_alarm(rig)
    assert not rig.pipeline.check.unused_velocities()


def test_a_position_that_never_moves_proves_nothing_about_its_velocity():
    rig = Rig(DAMPING)
    for q, v in [(Q, [1, -2]), (Q + 0.01, [1, -2]), (Q - 0.04, [-3, 0]), (FAR, [0, 0.5])]:
        assert_close(stay(rig, q, 1.5, v=v)[1], ROBOT.gravity_torque(q) - v)
    assert_no_alarm(rig)


@pytest.mark.parametrize('pace', [1, 3, 1000], ids=['replayed', 'drained', 'at once'])
@pytest.mark.parametrize('offset', [0, -500, 500])
@pytest.mark.parametrize('stamped', [True, False])
def test_after_a_stall_the_arm_is_held_where_it_now_is(pace, offset, stamped):
    rig = Rig(HOLDING)

    def deliver(q, measured):
        stamp = round((measured + offset) * 1e9) * stamped
        message = JointStateMessage(stamp, rig.names, list(q), [0.0, 0.0])
        rig.pipeline.take_state(message, rig.now, measured + offset)
        return rig.pipeline.tick()[1]

    for _ in range(10):
        rig.wait(0.01)
        deliver(Q, rig.now)
    stalled = rig.now
    for _ in range(100):
        rig.wait(0.01)
        rig.pipeline.tick()
    for step in range(1, 101):
        rig.wait(0.01 / pace)
        command = deliver(Q - 0.003 * step, stalled + 0.01 * step)
        if step < 99:
            assert_close(command, ROBOT.gravity_torque(Q))
    assert "'shoulder' is" in inputs(rig).message
    assert 'late by its stamp' in inputs(rig).message
    for _ in range(3):
        rig.wait(0.01)
        command = deliver(Q - 0.3, rig.now)
    assert_close(command, ROBOT.gravity_torque(Q - 0.3))


def test_a_step_of_the_drivers_clock_is_forgiven():
    rig = Rig(ENABLED)
    stay(rig, Q, 0.1)
    rig.wait(60)  # A simulator was paused, and its stamps go on from where they were.
    for _ in range(210):
        rig.wait(0.01)
        rig.state(Q + 0.01, stamp=round((rig.now - 60) * 1e9))
    assert rig.pipeline.state_age() == 0


@pytest.mark.parametrize(
    'path', files_or_skip(SHARED.glob('logs/**/*.csv'), '../shared/logs is absent')
)
def test_no_sample_of_a_real_log_is_distrusted(path):
    description = next(p / 'robot.urdf' for p in path.parents if (p / 'robot.urdf').exists())
    header = path.read_text().partition('\n')[0].split(',')
    rows = np.loadtxt(path, delimiter=',', skiprows=1)
    rows = rows[np.r_[True, np.diff(rows[:, 0]) > 0]]  # A repeated stamp refreshes nothing.
    names = [title.removesuffix('.position') for title in header if title.endswith('.position')]
    q, v = (
        rows[:, [header.index(f'{n}.{kind}') for n in names if f'{n}.{kind}' in header]].tolist()
        for kind in ('position', 'velocity')
    )
    pipeline = Rig({'robot_description': description.read_text(), 'joints': names}).pipeline
    check = pipeline.check
    for time, position, velocity in zip(rows[:, 0].tolist(), q, v, strict=True):
        message = JointStateMessage(round((time + 9) * 1e9), names, position, velocity)
        assert check.take(message, time, 0.0, pipeline.arm, True).is_trusted
        assert check.trusted.state == check.reported.state
    assert not pipeline.reporter.dropped
