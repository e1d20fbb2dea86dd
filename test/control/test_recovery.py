"""Unusual settings and orders of events, after which the arm must not lunge."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.control.commander import Phase
from support.pipeline import Rig
from support.robots import ARM, assert_close

ROBOT = Robot.from_urdf(ARM, backend='python')
Q, MOVED, REST = np.array([[0.3, -0.8], [0.7, -0.8], [0.0, 0.0]])
PUSHING = {'joints': ['shoulder', 'elbow'], 'terms': ['inertia', 'coriolis', 'gravity']}
PUSHING |= {'commands.enabled': True}
FOLLOWING = PUSHING | {'reference_source': 'trajectory', 'commands.torque_rate_limit': 1e9}
HOLDING = FOLLOWING | {'commands.kp': 100}


def hear_nothing(rig, seconds):
    for _ in range(round(seconds * 100)):
        rig.wait(0.01)
        rig.pipeline.tick()


def assert_only_holds(rig, q, seconds=0.5):
    for _ in range(round(seconds * 100)):
        assert_close(rig.tick(q, seconds=0.01)[1], ROBOT.gravity_torque(q))


@pytest.mark.parametrize('kp', [[0, 0], [0, 100]])
@pytest.mark.parametrize('had_trajectory', [False, True])
def test_a_joint_without_a_gain_departs_from_where_it_was_guided(kp, had_trajectory):
    rig = Rig(FOLLOWING | {'commands.kp': kp})
    rig.tick(Q)
    if had_trajectory:
        rig.follow((0, Q))
    rig.glide(MOVED)
    rig.tick(MOVED)
    rig.follow((0.3, MOVED, REST, REST))
    assert_only_holds(rig, MOVED)


def test_a_replan_in_motion_makes_no_pulse_from_an_ordinary_lag():
    rig, speed = Rig(FOLLOWING), np.array([0.5, 0.0])
    rig.tick(Q)
    rig.follow((0, Q, speed, REST), (2, Q + 2 * speed, speed, REST))
    for step in range(1, 40):
        time = 0.01 * step
        q = Q + (time - 0.1) * speed
        assert_close(
            rig.tick(q, speed, seconds=0.01)[1], ROBOT.inverse_dynamics(q, speed, REST), 1e-6
        )
        if step == 10:
            rig.follow(*((t, Q + (time + t) * speed, speed, REST) for t in (0.12, 1.0)))


def test_a_joint_with_a_gain_departs_from_its_reference():
    rig = Rig(HOLDING)
    rig.tick(Q)
    rig.glide(MOVED)
    pull = rig.tick(MOVED)[1]
    rig.follow((1.0, MOVED, REST, REST))
    assert_close(rig.tick(MOVED, seconds=1e-6)[1], pull, 1e-4)


def test_enabling_in_a_gap_holds_the_pose_after_it():
    rig = Rig(HOLDING | {'commands.enabled': False})
    rig.tick(Q)
    hear_nothing(rig, 0.1)
    rig.set({'commands.enabled': True})
    hear_nothing(rig, 0.1)
    assert_only_holds(rig, MOVED)
    rig.glide(Q)
    assert_close(rig.tick(Q)[1], ROBOT.gravity_torque(Q) + 100 * (MOVED - Q))


def test_a_trajectory_that_is_discarded_in_a_gap_leaves_no_pose_to_pull_to():
    rig = Rig(HOLDING | {'state_timeout': 1})
    rig.tick(Q)
    rig.follow((0, Q), (2, Q + 2))
    hear_nothing(rig, 0.7)
    assert 'tracking error' in rig.pipeline.supervisor.last_cause
    assert_only_holds(rig, MOVED)


def test_a_longer_timeout_does_not_revive_a_stale_state():
    rig = Rig(HOLDING)
    rig.tick(Q)
    hear_nothing(rig, 1)
    rig.set({'state_timeout': 5, 'commands.feedback_timeout': 5})
    hear_nothing(rig, 0.1)
    assert rig.pipeline.commander.phase is Phase.STALE
    assert_only_holds(rig, MOVED)


def test_a_shorter_timeout_ends_the_sample_in_force():
    rig = Rig(PUSHING | {'reference_timeout': 1000, 'commands.torque_rate_limit': 1e9})
    rig.tick(Q)
    rig.pipeline.take_acceleration([20, 30], rig.now)
    assert_close(rig.tick(Q, seconds=0.2)[1], ROBOT.inverse_dynamics(Q, REST, [20, 30]))
    rig.set({'reference_timeout': 0.1})
    assert_only_holds(rig, Q)


def test_disabling_on_a_stale_state_asks_for_the_fallback_again():
    rig = Rig(HOLDING)
    rig.tick(Q)
    hear_nothing(rig, 1)
    assert rig.pipeline.commander.fallbacks_wanted == 1
    rig.set({'commands.enabled': False})
    assert rig.pipeline.commander.fallbacks_wanted == 2


def test_ticking_on_states_does_not_wait_for_one_once_a_stream_has_lapsed():
    patient = {'trigger': 'state', 'state_timeout': 20, 'commands.feedback_timeout': 20}
    rig = Rig(PUSHING | patient | {'commands.torque_rate_limit': 1e9})
    rig.tick(Q)
    rig.pipeline.take_acceleration([20, 30], rig.now)
    rig.tick(Q)
    assert rig.pipeline.can_await_state()
    rig.wait(0.3)
    assert not rig.pipeline.can_await_state()
    assert_close(rig.pipeline.tick()[1], ROBOT.gravity_torque(Q))
    assert rig.pipeline.can_await_state()


def test_ticking_on_the_states_of_a_slow_driver_keeps_the_whole_torque_rate():
    gains = {'commands.kp': [100, 30], 'commands.kd': [6, 1.5], 'commands.torque_rate_limit': 500}
    rig = Rig(FOLLOWING | gains | {'trigger': 'state', 'rate': 1000})
    q, v, commands = Q, REST, [rig.tick(Q)[1]]
    rig.follow((0, Q), (0.5, Q + 0.5))
    for step in range(2000):
        rig.wait(1e-3)
        has_sample = step % 10 == 0 and rig.state(q, v)
        if has_sample or not rig.pipeline.can_await_state():
            commands.append(rig.pipeline.tick()[1])
        v = v + 1e-3 * ROBOT.forward_dynamics(q, v, commands[-1])
        q = q + 1e-3 * v
    assert np.abs(q - Q - 0.5).max() < 1e-3
    assert np.abs(np.diff(commands, axis=0)).max() <= 0.5 + 1e-9
    assert rig.pipeline.can_await_state()
