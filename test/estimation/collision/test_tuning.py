from dataclasses import replace

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.estimation.collision import CollisionMonitor
from robodyn_ros.estimation.collision.replay import replay
from robodyn_ros.estimation.collision.tuning import tune
from robodyn_ros.logs import Log, read_log
from support.contacts import added_pushes_found, events_in, labelled_score, tuned
from support.data import shared
from support.logs import ARM, JOINTS, arm, columns, sway, write_csv
from support.mujoco_arm import MujocoArm
from support.pipeline import Rig
from support.robots import joint, link, urdf


def noisy_log(seconds=12.0, seed=0, offset=0.0, noise=0.2):
    time = np.arange(0.0, seconds, 0.01)
    q, v, a = sway(time, seed=seed)
    effort = arm().with_joints(JOINTS).inverse_dynamics(q, v, a) + offset
    return Log(JOINTS, time, q, v, effort + np.random.default_rng(seed).normal(0, noise, q.shape))


def test_real_contacts_are_found_early_and_without_a_false_alarm():
    folder = shared('logs/panda_contact')
    robot = Robot.from_urdf(folder / 'robot.urdf')
    fit, test = (
        [read_log(path, robot) for path in sorted(folder.glob(f'{part}/*.csv'))]
        for part in ('tune', 'test')
    )
    delays, false_alarms, covered = labelled_score(tuned(robot, fit, identified=False), test)
    assert np.isinf(delays).mean() <= 0.01
    assert np.nanmedian(delays) <= 0.035
    assert false_alarms == 0
    assert covered <= 0.02


@pytest.mark.parametrize(('name', 'size'), [('ur10', 5.0), ('panda_bag', 8.0)])
def test_real_free_motion_is_quiet_and_added_pushes_are_found(name, size):
    folder = shared(f'logs/{name}')
    robot = Robot.from_urdf(folder / 'robot.urdf')
    fit, test = (read_log(folder / f'{part}.csv', robot) for part in ('fit', 'test'))
    robot = tuned(robot, [fit])
    assert events_in(robot, test) == []
    assert added_pushes_found(robot, test, size, 400) >= 0.95


def test_a_push_on_a_simulated_forearm_is_placed_within_30_ms():
    plant = MujocoArm()
    robot, pushes = tuned(plant.robot, [plant.log(15.0, seed=0)]), plant.forearm_pushes(6)
    events = events_in(robot, plant.log(12.0, seed=1, pushes=pushes))
    assert [event.link for event in events] == ['forearm'] * len(pushes)
    for event, (start, *_) in zip(events, pushes, strict=True):
        assert start <= event.start <= event.declared <= start + 0.03


@pytest.mark.parametrize('swing', [0.0, 0.5])
def test_a_steady_tool_force_is_recovered_with_an_exact_model(swing):
    plant, force = MujocoArm(exact=True), np.array([3.0, -4.0, 12.0])
    log = plant.log(1.5, seed=3, pushes=[(0.0, 9.0, 'flange', (0, 0, 0.05), force)], swing=swing)
    monitor = CollisionMonitor(plant.robot)
    wrenches = [monitor.wrench('tool') for row in replay(monitor, plant.robot, log) if row > 1000]
    error = np.linalg.norm(np.array(wrenches) - np.r_[force, 0, 0, 0], axis=1)
    assert error.max() < 0.02 * np.linalg.norm(force)


def test_offsets_are_found_and_labelled_contacts_are_left_out():
    log = noisy_log(offset=np.array([1.0, -2.0, 0.0, 0.5]))
    touched = (log.time > 5.0) & (log.time < 6.0)
    touched_log = replace(
        log, effort=log.effort + 30 * touched[:, None], contact=np.roll(touched, 3)
    )
    clean = tune(arm(), [replace(touched_log, effort=log.effort)])
    labelled = tune(arm(), [touched_log])
    offsets = [labelled.calibration.joints[joint]['offset'] for joint in JOINTS]
    assert offsets == pytest.approx([1.0, -2.0, 0.0, 0.5], abs=0.03)
    assert labelled.in_motion == pytest.approx(clean.in_motion, rel=0.2)
    assert labelled.problems == []
    unlabelled = tune(arm(), [replace(touched_log, contact=None)])
    assert 'tune.uneven' in {problem.code for problem in unlabelled.problems}


def test_the_printed_sensitivity_is_what_is_felt():
    found = tune(arm(), [noisy_log()])
    robot, log = Robot(found.calibration.apply(arm().model)), noisy_log(seed=1, noise=0.0)
    ramp = np.outer(np.minimum(log.time / 3, 1.0), [0, 0, found.in_motion[2], 0])
    assert events_in(robot, replace(log, effort=log.effort + 0.7 * ramp)) == []
    assert events_in(robot, replace(log, effort=log.effort + 1.3 * ramp))[0].joints == ('elbow',)


def test_a_log_without_noise_leaves_room_for_other_motion():
    robot = tuned(arm(), [noisy_log(noise=0.0)], identified=False)
    assert events_in(robot, noisy_log(seed=5, noise=0.0)) == []


def test_a_gripper_that_moves_is_no_contact():
    log, whole = noisy_log(4.0, noise=0.0), arm({'links': {'finger': {'mass': 3.0}}})
    grip, still = np.clip(log.time / 10 - 0.1, 0.01, 0.2), np.zeros((len(log), 1))
    motion = (np.column_stack(x) for x in zip(sway(log.time), (grip, still, still), strict=True))
    log = replace(log, effort=whole.inverse_dynamics(*motion)[:, :4], others={'grip': grip})
    robot = Robot(whole.model.with_joint_values(thresholds={'bump': (0.5, 0, 0, 0)}))
    assert events_in(robot, log) == []
    assert events_in(robot, replace(log, others={})) != []


def test_too_little_free_motion_is_refused():
    with pytest.raises(RobodynError, match='too little to tune on'):
        tune(arm(), [noisy_log(1.0)])


def test_without_velocities_a_replay_feels_what_the_node_does(tmp_path):
    table = {key: values for key, values in columns().items() if not key.endswith('velocity')}
    log = read_log(write_csv(tmp_path / 'log.csv', table), arm())
    rig = Rig({'robot_description': ARM, 'joints': list(JOINTS)})
    replayed = CollisionMonitor(log.robot(arm()))
    for row in replay(replayed, arm(), log):
        rig.tick(log.position[row], (), log.effort[row], 0.01)
        if row > 200:  # The node starts from zero, which its filters then forget.
            live = rig.pipeline.watch.monitor
            np.testing.assert_allclose(replayed.bands.sizes, live.bands.sizes, atol=1e-6)
    assert replayed.external_torque.any()


def test_a_sliding_joint_is_in_motion_at_a_quarter_of_the_speed():
    text = urdf(link('carriage'), joint('lift', 'base', 'carriage', 'prismatic'))
    robot = Robot.from_urdf(text, calibration={'joints': {'lift': {'friction': 10.0}}})
    time = np.arange(0.0, 12.0, 0.01)
    q, v, a = (0.04 * values for values in sway(time, 1))
    effort = robot.predicted_effort(q, v, a) + np.random.default_rng(0).normal(0, 0.2, q.shape)
    assert np.abs(v).max() < 0.1
    found = tune(robot, [Log(('lift',), time, q, v, effort)])
    assert not found.problems
    assert found.in_motion[0] < 0.5 * found.at_rest[0]
