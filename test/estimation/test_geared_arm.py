"""From a log to feedforward and detection, on a simulated arm whose friction is like a gear's."""

from dataclasses import replace

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.estimation.collision import CollisionMonitor
from robodyn_ros.estimation.collision.replay import replay
from robodyn_ros.estimation.collision.tuning import tune
from robodyn_ros.estimation.identification import Options, gears, identify
from robodyn_ros.estimation.payload import PayloadEstimator
from robodyn_ros.logs import Log, read_log
from support.contacts import events_in, tuned
from support.data import shared
from support.geared_arm import SIZES, GearedArm, motion
from support.gears import GEAR, followed, gear_friction
from support.logs import ARM, JOINTS, arm, run_json, sway
from support.plants import Plant, write_csv
from support.plants import arm as six_joints


@pytest.fixture(scope='module')
def plant():
    return GearedArm()


@pytest.fixture(scope='module')
def log(plant):
    return plant.log(20.0, seed=0)


@pytest.fixture(scope='module')
def robot(plant, log):
    return tuned(plant.robot, [log])


def test_the_gear_terms_are_found(robot):
    joints = robot.model.coordinate_joints()
    assert joints[1].load_friction == pytest.approx(0.05, rel=0.2)
    assert [joint.damping_exponent for joint in joints] == pytest.approx([0.75] * 7, abs=0.11)
    remembered = np.array([joint.presliding + joint.hysteresis for joint in joints])
    np.testing.assert_allclose(remembered, 3.0 * SIZES, rtol=0.3)


def test_plain_friction_gets_none():
    found = identify(Robot.from_urdf(six_joints()), [Plant().log(15.0)])
    assert (found.declined, found.calibration.to_mapping()['format']) == (None, 1)


def test_a_short_log_gets_none(plant, log):
    assert identify(plant.robot, [log[:1500]]).calibration.to_mapping()['format'] == 1


def test_a_payload_is_weighed_through_the_gears(plant, robot):
    loaded = GearedArm()
    loaded.model.body('flange').mass += 1.0
    found = identify(robot, [loaded.log(8.0, seed=3)], Options('payload', 'flange'))
    assert found.calibration.payloads['flange']['mass'] == pytest.approx(1.0, abs=0.05)


def test_the_estimator_weighs_through_an_abrupt_stop(robot):
    loaded = GearedArm()
    loaded.model.body('flange').mass += 1.5
    run = loaded.log(4.0, seed=3, stops=True)
    estimator = PayloadEstimator(robot, 'tool')
    for sample in zip(run.time, run.position, run.velocity, run.effort, strict=True):
        estimator.update(*sample)
    assert estimator.mass == pytest.approx(1.5, rel=0.03)


def test_the_tracking_error_halves(plant, log, robot, monkeypatch):
    monkeypatch.setattr(gears, 'with_gear_terms', lambda problem, *_: problem)
    plain = Robot(identify(plant.robot, [log]).calibration.apply(plant.robot.model))
    assert plant.tracking_error(robot, 5.0, 1) < 0.5 * plant.tracking_error(plain, 5.0, 1)


@pytest.mark.parametrize('warmth', [0.85, 1.15])
def test_abrupt_stops_of_a_warm_or_cold_arm_are_no_contact(plant, robot, warmth):
    run, monitor = plant.log(12.0, seed=1, stops=True, warmth=warmth), CollisionMonitor(robot)
    assert len(list(replay(monitor, robot, run))) == len(run)
    assert monitor.take_events() == []
    np.testing.assert_allclose(monitor.friction_drift, warmth - 1.0, atol=0.04)


def test_a_hit_in_motion_is_felt_far_below_the_friction(plant, robot):
    fastest = 2000 + np.abs(motion(6.0, seed=2)[1][2000:5500, 1]).argmax()
    pushes = np.zeros((6000, 7))
    pushes[fastest : fastest + 200, 1] = 3.0
    [event] = events_in(robot, plant.log(6.0, seed=2, pushes=pushes))
    assert 0.0 < event.declared - fastest * 1e-3 < 0.06


def geared(**collision):
    return arm(
        {'joints': dict.fromkeys(JOINTS, GEAR), 'collision': dict.fromkeys(JOINTS, collision)}
    )


def exact_log(time, q, v, a, warmth=1.0):
    rigid = arm().with_joints(JOINTS).rigid()
    memory = followed(np.diff(q, axis=0, prepend=q[:1]))
    effort = warmth * gear_friction(v, rigid.gravity_torque(q), memory)
    return Log(JOINTS, time, q, v, effort + rigid.inverse_dynamics(q, v, a))


@pytest.mark.parametrize('one_way', [False, True])
def test_a_slow_push_is_not_learned_away(one_way):
    time = np.arange(0.0, 70.0, 0.01)
    q, v, a = (
        (np.outer(x, [0.5] * 4) for x in (time, 1 + 0 * time, 0 * time)) if one_way else sway(time)
    )
    log, push = (
        exact_log(time, q, v, a),
        np.outer(np.clip(time - 10.0, 0.0, None) / 200, [1, 0, 0, 0]),
    )
    pushed, unarmed = replace(log, effort=log.effort + push), geared(drift=0.2)
    monitor = CollisionMonitor(log.robot(unarmed))
    assert len(list(replay(monitor, unarmed, pushed))) == len(log)
    np.testing.assert_allclose(monitor.external_torque, -push[-1], atol=0.03)
    [event, *_] = events_in(geared(push=[0.15, 0, 0, 0, 0.15, 1], drift=0.2), pushed)
    assert push[round(event.start * 100), 0] > 0.15


def test_drift_is_followed_only_as_far_as_the_file_allows():
    time = np.arange(0.0, 20.0, 0.01)
    log = exact_log(time, *sway(time), warmth=1.3)
    for limit in (0.0, 0.1):
        monitor = CollisionMonitor(log.robot(robot := geared(drift=limit)))
        assert len(list(replay(monitor, robot, log))) == len(log)
        np.testing.assert_allclose(monitor.friction_drift, limit)


def test_the_observer_and_compare_follow_the_memory(tmp_path, capsys):
    time = np.arange(0.0, 10.0, 0.002)
    log = exact_log(time, *(0.02 * x for x in sway(time)))
    monitor = CollisionMonitor(log.robot(robot := geared()))
    torques = np.array([monitor.external_torque for _ in replay(monitor, robot, log)])
    stateless = log.robot(robot).predicted_effort(log.position, log.velocity, 0 * log.velocity)
    assert np.abs(stateless - log.effort)[2000:].max() > 0.5
    assert np.abs(torques[2500:]).max() < 0.02

    (tmp_path / 'arm.urdf').write_text(ARM)
    (tmp_path / 'arm.yaml').write_text(f'joints: {dict.fromkeys(JOINTS, GEAR)}')
    files = (tmp_path / 'arm.urdf', write_csv(tmp_path / 'log.csv', log[2000:]))
    assert (
        run_json(capsys, 'compare', *files, '--calibration', tmp_path / 'arm.yaml')['overall']
        < 0.05
    )


@pytest.mark.parametrize('step', [0.001, 0.01])
def test_the_wait_is_a_time_and_old_thresholds_have_none(step):
    time = np.arange(0.0, 2.0, step)
    log = exact_log(time, *sway(time))
    spike = np.outer((time > 0.995) & (time < 1.005), [1.0, 0, 0, 0])
    push = np.outer(time > 1.5, [1.0, 0, 0, 0])
    log = replace(log, effort=log.effort + spike + push)
    assert len(events_in(geared(knock=0.25), log)) == 2
    [event] = events_in(geared(knock=0.25, wait=0.025), log)
    assert 1.5 < event.start < 1.52 < 1.525 <= event.declared < 1.55


def test_an_arm_at_rest_without_friction_is_tuned_in_format_1():
    time, rest = np.arange(0.0, 12.0, 0.01), np.zeros((1200, 4))
    robot = arm().with_joints(JOINTS).rigid()
    effort = robot.gravity_torque(rest) + np.random.default_rng(0).normal(0, 0.1, rest.shape)
    assert (
        tune(robot, [Log(JOINTS, time, rest, rest, effort)]).calibration.to_mapping()['format'] == 1
    )


def test_a_real_shoulder_feels_20_at_rest_and_8_in_motion():
    folder = shared('logs/ur10')
    robot = Robot.from_urdf(folder / 'robot.urdf')
    log = read_log(folder / 'fit.csv', robot)
    found = tune(Robot(identify(robot, [log]).calibration.apply(robot.model)), [log])
    assert found.at_rest[1] <= 20.0
    assert found.in_motion[1] <= 8.0


def test_a_real_geared_arms_contacts_are_all_found():
    folder = shared('logs/ur10e')
    robot = Robot.from_urdf(folder / 'robot.urdf')
    robot = tuned(robot, [read_log(folder / 'no_torque.csv', robot)])
    for name, starts in (('link4', [3.5, 9.4, 16.6]), ('static', [3.2, 11.7, 25.4, 38.1])):
        events = events_in(robot, read_log(folder / f'{name}.csv', robot))
        assert [event.start for event in events] == pytest.approx(starts, abs=0.3)
