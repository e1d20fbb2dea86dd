"""Detection goes on while a payload or gravity is declared anew."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.estimation.collision import CollisionMonitor, State
from support.logs import ARM, JOINTS, sway

POSE, REST = np.array([0.3, -0.5, 1.0, 0.4]), np.zeros(4)
STEP = 0.002


@pytest.fixture(scope='module')
def empty():
    thresholds = dict.fromkeys(('push', 'bump', 'knock'), (0.5, 0.0, 0.0, 0.0))
    model = Robot.from_urdf(ARM).model.with_joint_values(thresholds=thresholds)
    return Robot(model).with_joints(JOINTS)


@pytest.fixture(scope='module')
def loaded(empty):
    return empty.with_payload('hand', 2.0, (0.05, 0.0, 0.02))


def states(monitor, seconds, truth, declared, external=lambda time: 0.0, moving=False):
    """`truth` and `declared` give the robot at each time. Returns the times and the states."""
    times = np.arange(0.0, seconds, STEP)
    found, known = [], declared(0.0)
    for time, q, v, a in zip(times, *sway(times), strict=True):
        q, v, a = (q, v, a) if moving else (POSE, REST, REST)
        if declared(time) is not known:
            monitor.set_robot(known := declared(time))
        monitor.update(time, q, v, truth(time).inverse_dynamics(q, v, a) - external(time))
        found.append(monitor.state)
    return times, np.array(found)


def switch(first, second, at):
    return lambda time: second if time >= at else first


@pytest.mark.parametrize('delay', [0.0, 0.05, 0.24])
@pytest.mark.parametrize('is_pick', [True, False])
def test_the_load_may_follow_its_declaration(empty, loaded, is_pick, delay):
    pair = (empty, loaded) if is_pick else (loaded, empty)
    monitor = CollisionMonitor(pair[0])
    times, found = states(monitor, 1.4, switch(*pair, 0.5 + delay), switch(*pair, 0.5))
    assert set(found[times > 0.3]) == {State.CLEAR}


def test_a_load_that_never_comes_is_a_contact(empty, loaded):
    monitor = CollisionMonitor(empty)
    states(monitor, 1.2, lambda _: empty, switch(empty, loaded, 0.5))
    assert monitor.state is State.CONTACT
    assert 0.75 < monitor.event.start < 0.8


@pytest.mark.parametrize('moving', [False, True])
def test_the_right_payload_ends_the_contact_that_it_caused(empty, loaded, moving):
    monitor = CollisionMonitor(empty)
    truth, declared = switch(empty, loaded, 0.4), switch(empty, loaded, 1.0)
    times, found = states(monitor, 1.8, truth, declared, moving=moving)
    assert set(found[(times > 0.45) & (times < 1.0)]) == {State.CONTACT}
    assert set(found[times > 1.06]) == {State.CLEAR}
    assert monitor.latched


@pytest.mark.parametrize('joint', range(4))
@pytest.mark.parametrize('torque', [2.0, -2.0])
def test_a_hit_just_after_a_change_is_found(empty, loaded, joint, torque):
    monitor = CollisionMonitor(empty)
    change = switch(empty, loaded, 0.5)
    states(monitor, 0.6, change, change, switch(0.0, torque * np.eye(4)[joint], 0.52))
    assert monitor.state is State.CONTACT
    assert 0.52 <= monitor.event.start < 0.55


def test_a_load_that_was_tared_away_does_not_count_twice(empty):
    light = empty.with_payload('hand', 0.03)
    monitor = CollisionMonitor(empty)
    states(monitor, 1.0, lambda _: light, lambda _: empty)
    assert np.abs(monitor.tare()).max() > 0.1
    monitor.set_robot(light)
    for time in np.arange(1.0, 2.0, STEP):
        monitor.update(time, POSE, REST, light.gravity_torque(POSE))
    np.testing.assert_allclose(monitor.external_torque, 0.0, atol=1e-6)


def test_a_tare_goes_with_the_load_that_it_hid_but_outlasts_new_gravity(empty, loaded):
    heavier = empty.with_payload('hand', 2.03, (0.05, 0.0, 0.02))
    monitor = CollisionMonitor(loaded)
    states(monitor, 1.0, lambda _: heavier, lambda _: loaded)
    tare = monitor.tare()
    assert np.abs(tare).max() > 0.1
    monitor.set_robot(
        loaded.with_payload('hand', 2.0, (0.05, 0.0, 0.02)).with_gravity((0, 0, -9.8))
    )
    assert np.abs(monitor.external_torque).max() < 0.01
    monitor.set_robot(empty)
    for time in np.arange(1.0, 2.0, STEP):
        monitor.update(time, POSE, REST, empty.gravity_torque(POSE))
    np.testing.assert_allclose(monitor.external_torque, 0.0, atol=1e-6)


def test_streamed_gravity_leaves_detection_on(empty):
    angles = np.radians(np.linspace(0.0, 15.0, 76))
    robots = [empty.with_gravity(9.81 * np.array([np.sin(x), 0.0, -np.cos(x)])) for x in angles]

    def tilted(time):
        return robots[int(time / 0.02)]

    monitor = CollisionMonitor(robots[0])
    hit = switch(0.0, np.array([0.0, 2.0, 0.0, 0.0]), 1.4)
    times, found = states(monitor, 1.5, tilted, lambda time: tilted(max(time - 0.01, 0.0)), hit)
    assert set(found[(times > 0.3) & (times < 1.4)]) == {State.CLEAR}
    assert set(found[times > 1.43]) == {State.CONTACT}
