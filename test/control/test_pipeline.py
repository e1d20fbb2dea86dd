import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.control.pacer import Pacer
from robodyn_ros.estimation.collision import State
from robodyn_ros.motion.trajectory import Waypoint
from support.pipeline import Rig
from support.robots import ARM, LIMIT, assert_close

NAMES = ['shoulder', 'elbow']
ROBOT = Robot.from_urdf(ARM, backend='python')
Q, V, A = np.array([[0.3, -0.8], [1.0, -0.5], [2.0, 3.0]])
ENABLED = {'joints': NAMES, 'commands.enabled': True, 'commands.torque_rate_limit': 1e9}
STREAMED = ENABLED | {'reference_source': 'controller_state', 'terms': ['gravity']}


def stream(rig, q, v=(), a=()):
    values = [[9.0, *x[::-1]] if len(x) else () for x in (q, v, a)]
    rig.pipeline.take_controller_state(['other', *NAMES[::-1]], Waypoint(0, *values), rig.now)


@pytest.mark.parametrize('evaluate_at', ['measured', 'reference'])
def test_losses_use_the_reference_velocity_wherever_the_model_is_evaluated(evaluate_at):
    text = ARM.replace(LIMIT, LIMIT + '<dynamics damping="2" friction="3"/>')
    terms = ['inertia', 'coriolis', 'gravity', 'damping', 'friction']
    rig = Rig(
        STREAMED
        | {'robot_description': text, 'terms': terms, 'evaluate_at': evaluate_at}
        | {'friction_scale': 0.5, 'commands.kp': [10, 20], 'commands.kd': [1, 2]}
    )
    rig.tick(Q, V)
    stream(rig, Q + 0.05, -V, A)
    output, command = rig.tick(Q, V)
    state = (Q, V) if evaluate_at == 'measured' else (Q + 0.05, -V)
    expected = ROBOT.inverse_dynamics(*state, A) - 2 * V - 1.5 * np.sign(V)
    assert_close(output.feedforward, expected)
    assert_close(command, expected + np.array([0.5, 1.0]) - [2, 4] * V)
    for _ in range(3):
        output, command = rig.tick(Q, V, seconds=0.1)
    assert_close(output.feedforward, ROBOT.gravity_torque(Q))
    assert command == output.feedforward


def test_the_energy_takes_the_joints_that_are_not_in_use_as_still():
    rig = Rig({'joints': ['elbow']})
    rig.names = NAMES
    output, _ = rig.tick(Q, V)
    assert_close(output.energy[:3], ROBOT.energy(Q, [0.0, V[1]]))
    assert_close(output.energy[3], ROBOT.gravity_torque(Q)[1] * V[1])


def test_a_stream_that_ran_away_pulls_again_only_from_near_the_arm():
    rig = Rig(STREAMED | {'commands.kp': 100})
    rig.tick(Q)
    pulls = []
    for distance in (0.3, 0.05, 0.3, 0.6, 0.3, 0.05):
        stream(rig, Q + distance)
        pulls.append(rig.tick(Q)[1][0] - ROBOT.gravity_torque(Q)[0])
    assert_close(pulls, [0, 5, 30, 0, 0, 5])


@pytest.mark.parametrize('pull', [{'commands.kd': 20}, {'evaluate_at': 'reference'}])
def test_a_far_stream_is_not_taken_up_without_a_position_gain_either(pull):
    rig = Rig(STREAMED | pull)
    rig.tick(Q)
    stream(rig, Q + 0.3, V)
    assert_close(rig.tick(Q)[1], ROBOT.gravity_torque(Q))
    assert 'starts too far' in rig.log[-1]


def test_a_bad_controller_state_is_dropped():
    rig = Rig(STREAMED)
    rig.pipeline.take_controller_state(['elbow'], Waypoint(0, [0.0]), rig.now)
    stream(rig, [np.nan, 0])
    stream(rig, Q, [np.inf, 0])
    rig.pipeline.take_acceleration([0.0, 0.0], rig.now)
    causes = ('lacks the joints shoulder', 'is nan', 'is inf', 'reference_source is')
    assert all(cause in line for cause, line in zip(causes, rig.log, strict=True))


def test_a_restarted_driver_is_believed_once_its_old_stamps_keep_advancing():
    rig = Rig()
    rig.tick(Q)
    for stamps, is_taken in (([5, 6] * 150, False), (range(7, 307), True)):
        for stamp in stamps:
            rig.wait(0.01)
            rig.state(-Q, stamp=stamp)
        assert (rig.pipeline.fresh_state() is not None) == is_taken


def test_one_stamp_from_the_future_does_not_block_those_after_it():
    rig = Rig()
    rig.state(Q, stamp=10**18)
    assert_close(rig.tick(-Q)[0].feedforward, ROBOT.gravity_torque(-Q))


def test_a_state_that_returns_between_two_ticks_still_discards_the_reference():
    rig = Rig({'rate': 1, 'reference_timeout': 9})
    rig.tick(Q)
    rig.pipeline.take_acceleration(A, rig.now)
    assert_close(rig.tick(Q, seconds=0.9)[0].feedforward, ROBOT.gravity_torque(Q))


@pytest.mark.parametrize('seed', range(8))
def test_no_sequence_of_events_breaks_the_guards(seed):
    random = np.random.default_rng(seed)
    terms = ['inertia', 'coriolis', 'gravity'][: 2 + seed % 2]
    limits = {'commands.torque_rate_limit': 300, 'commands.effort_limits': [20, 5]}
    limits['commands.max_speeds'] = 1e4  # No trajectory is then refused.
    limits['trajectory.start_tolerance'] = 10  # No move then counts as a new start.
    rig = Rig(ENABLED | limits | {'terms': terms, 'reference_source': 'trajectory'})
    q, commands = Q, []
    for _ in range(1500):
        event = random.integers(60)
        if event == 0:
            rig.set({'commands.enabled': random.random() < 0.8})
        elif event == 1:
            policy = str(random.choice(['gravity', 'zero', 'silent']))
            rig.set({'commands.kp': 1e4 * random.random(), 'commands.stale_policy': policy})
        elif event == 2:
            rig.wait(random.choice([0.3, -5.0, 100.0]))
        elif event == 3 and rig.pipeline.fresh_state():
            rig.follow((0, rig.pipeline.tracker.state.position), (0.01, random.normal(size=2)))
        elif event == 4:
            q = random.uniform(-3, 3, 2)
        rig.wait(1e-3)
        if random.random() < 0.7:
            rig.state(q, random.choice([0.0, 1.0, np.nan, 1e8, np.inf], 2, p=[0.9] + [0.025] * 4))
        commands += filter(None, [rig.pipeline.tick()[1]])
    assert len(commands) > 300
    assert (np.abs(commands) <= [20, 5]).all()
    assert np.abs(np.diff(commands, axis=0)).max() <= 0.3 + 1e-9


def test_the_pacer_keeps_its_grid_and_skips_what_it_missed():
    pacer = Pacer()
    times = [5.0, 5.05, 5.13, 5.2, 5.55, 5.59, 5.6, 1.0, 1.05, 1.1]
    assert [now for now in times if pacer.is_due(now, 10)] == [5.0, 5.13, 5.2, 5.55, 5.6, 1.0, 1.1]
    assert pacer.overruns == 2


HOLDING = ENABLED | {'terms': ['gravity'], 'reference_source': 'trajectory'}


def test_a_first_gain_does_not_pull_a_joint_back_from_where_it_drifted():
    rig = Rig(HOLDING)
    rig.tick(Q)
    rig.follow((0, Q))
    rig.glide(Q + 0.45)
    rig.tick(Q + 0.45)
    rig.set({'commands.kp': 200})
    assert_close(rig.tick(Q + 0.45)[1], ROBOT.gravity_torque(Q + 0.45))


def test_being_dragged_from_the_held_pose_is_reported():
    rig = Rig(HOLDING | {'commands.kp': 10})
    rig.tick(Q)
    rig.glide(Q + 0.6)
    assert_close(rig.tick(Q + 0.6)[1], ROBOT.gravity_torque(Q + 0.6))
    assert 'the tracking error is 0.6' in rig.log[-1]


def test_commands_start_anew_if_the_arm_was_moved_while_they_were_off():
    rig = Rig(HOLDING | {'commands.torque_rate_limit': 1})
    rig.tick(Q)
    rig.set({'commands.enabled': False})
    rig.tick(Q)
    rig.glide(Q + 2)
    assert rig.tick(Q + 2)[1] is None
    rig.set({'commands.enabled': True})
    assert_close(rig.tick(Q + 2)[1], ROBOT.gravity_torque(Q + 2))


def test_other_measured_terms_take_effect_and_keep_the_latch(tmp_path):
    calibration = tmp_path / 'calibration.yaml'
    calibration.write_text('collision: {shoulder: {bump: 2}, elbow: {bump: 2}}')
    rig = Rig({'calibration': str(calibration)})

    def rest(effort):
        for _ in range(100):
            rig.tick(Q, effort=effort, seconds=0.01)
        return rig.pipeline.watch.monitor.state

    gravity = ROBOT.gravity_torque(Q)
    assert [rest(gravity), rest(gravity + 10)] == [State.CLEAR, State.CONTACT]
    rig.set({'measured_terms': ['inertia', 'coriolis']})
    assert rig.pipeline.watch.monitor.state is State.UNKNOWN
    assert rest([0, 0]) is State.CLEAR
    assert rig.pipeline.watch.monitor.latched
