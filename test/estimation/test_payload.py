"""`PayloadEstimator` against Pinocchio's torques, MuJoCo and real logs."""

from dataclasses import replace

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.estimation.identification import identify
from robodyn_ros.estimation.payload import PayloadEstimator
from robodyn_ros.logs import read_log
from support.cell import CARRIED, LIFTED, LOAD_CENTRE, PICK, Cell, calibrated_robot
from support.data import shared
from support.mujoco_arm import URDF
from support.plants import NAMES, PAYLOAD_COM, Plant, arm

FIELDS = ('rotor_inertia', 'damping', 'friction', 'offset')


def calibrated(plant, **more):
    """The plant's true drives, on its description without a payload."""
    drives = [dict(zip(FIELDS, row, strict=True)) | more for row in plant.drives]
    return Robot.from_urdf(arm(), calibration={'joints': dict(zip(NAMES, drives, strict=True))})


def fed(estimator, log, start=0.0):
    for sample in zip(log.time + start, log.position, log.velocity, log.effort, strict=True):
        estimator.update(*sample)
    return estimator


@pytest.fixture(scope='module')
def plant():
    return Plant(arm(payload=2.0))


@pytest.fixture(scope='module')
def log(plant):
    return plant.log(5.0)


@pytest.mark.parametrize('declared', [0.0, 5.0])
def test_it_finds_the_whole_mass_and_its_centre(plant, log, declared):
    robot = calibrated(plant).with_payload('tool', declared)
    found = fed(PayloadEstimator(robot, 'tool'), log).estimate
    assert found.mass == pytest.approx(2.0, abs=0.02)
    np.testing.assert_allclose(found.centre, PAYLOAD_COM, atol=0.005)
    assert found.mass_deviation < 0.15
    assert found.centre_deviation.max() < 0.02


def test_the_drivers_unit_is_undone(plant, log):
    joints = [
        dict(zip(FIELDS, row * [1, 1, 1, -0.1], strict=True), scale=-0.1) for row in plant.drives
    ]
    robot = Robot.from_urdf(arm(), calibration={'joints': dict(zip(NAMES, joints, strict=True))})
    amperes = replace(log, effort=-0.1 * log.effort)
    assert fed(PayloadEstimator(robot, 'tool'), amperes).mass == pytest.approx(2.0, abs=0.02)


def test_the_friction_that_the_load_adds_is_not_weighed(plant):
    robot = calibrated(plant, load_friction=0.1)
    time = np.arange(0.0, 2.0, 0.01)
    v = np.tile([0.0, -0.2, -0.2, 0.0, -0.2, 0.0], (len(time), 1))
    q = 0.3 + time[:, None] * v
    effort = robot.with_payload('tool', 2.0, (0.0, 0.0, 0.05)).predicted_effort(q, v, 0 * v)
    estimator = PayloadEstimator(robot, 'tool')
    for sample in zip(time, q, v, effort, strict=True):
        estimator.update(*sample)
    assert estimator.mass == pytest.approx(2.0, abs=0.02)


def test_it_follows_a_pick_and_a_release_in_motion(plant, log):
    empty = plant.but(description=arm()).log(5.0)
    estimator = PayloadEstimator(calibrated(plant), 'tool')
    masses = [
        fed(estimator, run[start : start + 160]).mass
        for run, start in ((empty, 0), (log, 160), (empty, 320))
    ]
    assert masses == pytest.approx([0.0, 2.0, 0.0], abs=0.06)


def test_a_light_pick_is_not_averaged_with_the_time_before_it(plant):
    empty = plant.but(description=arm()).log(5.0)
    light = plant.but(description=arm(payload=0.3)).log(5.0)
    estimator = fed(PayloadEstimator(calibrated(plant), 'tool'), empty[:350])
    assert fed(estimator, light[350:]).mass == pytest.approx(0.3, abs=0.05)


def test_a_calibration_of_the_friction_counts_without_offsets(plant, log):
    unbiased = replace(log[:60], effort=log.effort[:60] - plant.drives[:, 3])
    robot = calibrated(plant, offset=0.0).with_joints(NAMES)
    assert fed(PayloadEstimator(robot, 'tool'), unbiased).mass == pytest.approx(2.0, abs=0.05)


def test_the_efforts_unit_alone_does_not_vouch_for_the_masses():
    robot = Robot.from_urdf(arm(), calibration={'joints': {name: {'scale': 1.0} for name in NAMES}})
    log = Plant(arm(error=0.1, payload=2.0), gearing=0.0).log(5.0)
    assert 'no calibration' in fed(PayloadEstimator(robot, 'tool'), log).reason


def test_velocities_that_belie_the_positions_are_not_weighed(plant, log):
    estimator = PayloadEstimator(calibrated(plant), 'tool')
    fed(estimator, replace(log[:200], velocity=0.0 * log.velocity[:200]))
    assert 'the velocities do not match the positions of j' in estimator.reason
    rest = replace(log[200:], velocity=log.velocity[200:].copy())
    rest.velocity[105, 1] = 1e8
    rest = replace(rest, position=rest.position % (2 * np.pi))
    assert fed(estimator, rest).mass == pytest.approx(2.0, abs=0.02)


def test_a_description_is_believed_only_if_it_proves_exact(plant, log):
    estimator = fed(PayloadEstimator(Robot.from_urdf(arm()), 'tool'), log)
    assert (estimator.mass, 'no calibration' in estimator.reason) == (None, True)
    exact = plant.but(gearing=0.0).log(5.0)
    estimator = PayloadEstimator(Robot.from_urdf(arm()), 'tool')
    assert fed(estimator, exact[:20]).mass is None
    assert fed(estimator, exact[20:]).mass == pytest.approx(2.0, abs=0.02)
    wrong_masses = Plant(arm(error=0.1, payload=2.0), gearing=0.0).log(5.0)
    assert fed(PayloadEstimator(Robot.from_urdf(arm()), 'tool'), wrong_masses).mass is None


def test_a_long_rest_does_not_crowd_out_the_motion(plant):
    time = np.arange(0.0, 16.0, 0.02)
    pace = np.clip(time, 0.0, 2.0)[:, None] * np.pi * np.ones(6)
    q = 0.3 + 0.1 * (pace / 2 - np.sin(pace) / 2)
    v = 0.05 * np.pi * (1 - np.cos(pace))
    a = 0.05 * np.pi**2 * np.sin(pace)
    estimator = PayloadEstimator(calibrated(plant), 'tool')
    for sample in zip(time, q, v, plant.effort(q, v, a), strict=True):
        estimator.update(*sample)
    assert estimator.mass == pytest.approx(2.0, abs=0.05)


def test_bad_samples_are_named_and_do_no_lasting_harm(plant, log):
    estimator = fed(PayloadEstimator(calibrated(plant), 'tool'), log[:400])
    stamp, q, v, effort = log.time[400], log.position[400], log.velocity[400], log.effort[400]
    for reason, sample in {
        'no effort for j0, j1': (stamp, q, v, None),
        'no velocity for j0': (stamp, q, [1e300, *v[1:]], effort),
        'no position for j5': (stamp, [*q[:5], np.nan], v, effort),
        'no stamp': (np.nan, q, v, effort),
    }.items():
        assert not estimator.update(*sample)
        assert (estimator.mass, reason in estimator.reason) == (None, True)
    assert not estimator.update(log.time[398], q, v, effort)
    assert fed(estimator, log[400:]).mass == pytest.approx(2.0, abs=0.02)
    assert 'too few' in fed(estimator, log[:2]).reason
    with pytest.raises(RobodynError, match='position has 1 values'):
        estimator.update(9.0, [0.0], v, effort)


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        (['hand'], 'unknown link'),
        (['base'], 'no joint in use carries'),
        (['tool', ['inertia']], 'lacks gravity'),
        (['tool', ['weight']], 'unknown term'),
    ],
)
def test_what_cannot_be_weighed_is_refused(plant, arguments, cause):
    with pytest.raises(RobodynError, match=cause):
        PayloadEstimator(calibrated(plant), *arguments)


def test_in_the_cell_it_says_when_it_cannot_tell():
    cell = Cell()
    estimator = PayloadEstimator(calibrated_robot(), 'tool')
    plain = PayloadEstimator(Robot.from_urdf(URDF), 'tool')

    def feed(_):
        state = cell.pipeline.tracker.state
        for each in (estimator, plain):
            each.update(cell.now, state.position, state.velocity, state.effort)

    cell.run(0.6, feed)
    assert 'too little motion' in estimator.reason
    cell.plant.grasp(1.5, from_table=True)
    cell.move(LIFTED, 1.0, feed)
    found = estimator.estimate
    assert found.mass == pytest.approx(1.5, rel=0.02)
    assert (np.abs(found.centre - LOAD_CENTRE) < 2 * found.centre_deviation).all()
    assert found.centre_deviation[2] > 0.05 > found.centre_deviation[:2].max()  # z is vertical.
    cell.plant.table = None
    cell.start_move(CARRIED, 2.0)
    cell.plant.push((8.0, 0.0, -8.0))
    cell.run(0.8, feed)
    assert 'something touches the arm' in estimator.reason
    cell.plant.push((0.0, 0.0, 0.0))
    cell.run(1.2, feed)
    assert estimator.mass == pytest.approx(1.5, rel=0.03)
    assert 'no calibration' in plain.reason
    cell.plant.release()
    cell.move(PICK, 1.2, feed)
    assert estimator.mass < 0.05


@pytest.mark.parametrize(
    ('name', 'link', 'tolerance'), [('ur10', 'tool0', 0.2), ('panda_bag', 'fer_link8', 0.05)]
)
def test_a_real_arm_is_found_empty_and_an_added_load_is_weighed(name, link, tolerance):
    folder = shared(f'logs/{name}')
    plain = Robot.from_urdf(folder / 'robot.urdf')
    fit, test = (read_log(folder / f'{part}.csv', plain) for part in ('fit', 'test'))
    robot = Robot(identify(plain, [fit]).calibration.apply(plain.model))
    assert 'no calibration' in fed(PayloadEstimator(plain, link), test).reason
    assert fed(PayloadEstimator(robot, link), test).mass < tolerance
    a = np.gradient(test.velocity, test.time, axis=0)
    loaded, empty = (
        robot.with_payload(link, mass, (0.0, 0.02, 0.05)).predicted_effort(
            test.position, test.velocity, a
        )
        for mass in (1.5, 0.0)
    )
    test = replace(test, effort=test.effort + loaded - empty)
    assert fed(PayloadEstimator(robot, link), test).mass == pytest.approx(1.5, abs=tolerance)
