"""On simulated arms, whose true values are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from robodyn_ros import RobodynError, Robot
from robodyn_ros.estimation.identification import Options, identify
from robodyn_ros.logs import Log
from support.logs import sway
from support.plants import NAMES, PAYLOAD_COM, Plant, arm
from support.robots import joint, link, urdf, with_calibration

GEARED, SENSING = Plant(), Plant(gearing=0.0, noise=0.1)
VENDOR = arm()
AMPERES = np.array([0.08, -0.08, 0.09, 0.12, -0.11, 0.1])
QUICK = Options(find_coupling=False, pull=3.0)


def fit(log, description=VENDOR, options=QUICK, **more):
    found = identify(Robot.from_urdf(description), [log], options, **more)
    return found, with_calibration(description, found)


def values(robot, *keys):
    return np.array([[getattr(robot.model.joints[j], key) for key in keys] for j in NAMES])


def said(found, code):
    return ' '.join(problem.message for problem in found.problems if problem.code == code)


@pytest.mark.parametrize('rate', [30, 500])
def test_the_identifiable_parameters_are_recovered(rate):
    found, robot = fit(GEARED.log(rate=rate), options=None)
    assert GEARED.miss(robot) < 0.005 < 0.4 < GEARED.miss(Robot.from_urdf(VENDOR))
    np.testing.assert_allclose(values(robot, 'damping', 'friction'), GEARED.drives[:, 1:3], 0.02)
    np.testing.assert_allclose(values(robot, 'rotor_inertia')[2:, 0], GEARED.drives[2:, 0], 0.1)
    np.testing.assert_allclose(values(robot, 'offset')[:, 0], GEARED.drives[:, 3], atol=0.1)
    assert (values(robot, 'friction_speed', 'scale') == [0.01, 1.0]).all()
    true, q = Robot.from_urdf(GEARED.description), np.random.default_rng(0).normal(size=(50, 6))
    gravity = true.gravity_torque(q)
    assert np.linalg.norm(robot.gravity_torque(q) - gravity) < 0.005 * np.linalg.norm(gravity)
    assert not robot.problems
    assert not found.problems


def test_what_no_torque_depends_on_keeps_its_value():
    found, robot = fit(GEARED.log(amplitude=[1, 1, 1, 1, 1, 0]))
    before, after = Robot.from_urdf(VENDOR).regressor_parameters(), robot.regressor_parameters()
    for name in ('j0.mass', 'j0.mx', 'j0.ixx', 'j5.friction', 'j5.damping', 'j5.rotor_inertia'):
        assert after[name] == pytest.approx(before[name], rel=1e-6, abs=1e-8)
        assert found.seen[name] == 0.0
    assert found.seen['j1.friction'] > 0.9
    assert 'j5 never moved' in said(found, 'identify.motion')


@pytest.mark.parametrize(
    'inertial',
    [
        lambda name, *_: f'<link name="{name}"/>',
        lambda name, *_: link(name, 1.0, (0, 0, 0), (1, 1, 1)),
        lambda name, mass, com, moments: link(name, mass, com, np.multiply(moments, [1, -1, 9])),
    ],
    ids=['missing', 'placeholders', 'not physical'],
)
def test_a_poor_description_ends_physical(inertial):
    _, robot = fit(GEARED.log(), arm(inertial=inertial), Options(find_coupling=False))
    assert GEARED.miss(robot) < 0.02
    assert not robot.problems
    assert (values(robot, 'scale') == 1.0).all()


@pytest.mark.parametrize('coupling', [((5, 4, -1),), ((5, 4, 1), (4, 5, -1))])
def test_a_coupled_wrist_is_found(coupling):
    plant = GEARED.but(coupling=coupling)
    found, robot = fit(plant.log(), options=Options(pull=3.0))
    assert found.calibration.coupling == {NAMES[i]: {NAMES[j]: ratio} for i, j, ratio in coupling}
    assert plant.miss(robot) < 0.01


def test_flipped_signs_are_found_without_friction_to_tell():
    plant = SENSING.but(scale=np.array([-1.0, 1, -1, 1, 1, -1]))
    found, robot = fit(plant.log())
    assert values(robot, 'scale')[:, 0].tolist() == plant.scale.tolist()
    assert 'j0, j2, j5' in said(found, 'identify.sign')


def test_amperes_are_found_against_the_masses():
    plant = GEARED.but(description=VENDOR, scale=AMPERES)
    found, robot = fit(plant.log())
    np.testing.assert_allclose(values(robot, 'scale')[:4, 0], AMPERES[:4], rtol=0.03)
    assert plant.miss(robot) < 0.01
    assert 'j5' in said(found, 'identify.scale_unknown')
    assert 'j1' not in said(found, 'identify.scale_unknown')


@pytest.mark.parametrize('gravity', [(0, 0, 0), (0, 0, 9.81), (-9.81, 0, 0)], ids=str)
def test_another_gravity_is_named_with_its_option(gravity):
    log, true = GEARED.log(15.0), Robot.from_urdf(GEARED.description)
    log.effort[:] += true.with_gravity(gravity).gravity_torque(log.position)
    log.effort[:] -= true.gravity_torque(log.position)
    option = '--gravity {:g} {:g} {:g}.'.format(*gravity)
    assert option in said(fit(log)[0], 'identify.gravity')
    told = identify(Robot.from_urdf(VENDOR).with_gravity(gravity), [log], QUICK)
    assert not said(told, 'identify.gravity')


def test_a_declared_balancer_spring_is_no_other_gravity():
    text = urdf(
        link('a', 4.0, (0, 0, 0.1)),
        link('b', 10.0, (0, 0, 0.4)),
        joint('j0', 'base', 'a', axis=(0, 0, 1)),
        joint('j1', 'a', 'b', xyz=(0, 0, 0.3), axis=(0, 1, 0)),
    )
    robot = Robot.from_urdf(text, calibration={'joints': {'j1': {'stiffness': 45, 'friction': 2}}})
    time = np.arange(0.0, 20.0, 0.01)
    q, v, a = sway(time, 2)
    effort = robot.predicted_effort(q, v, a) + np.random.default_rng(0).normal(0, 0.3, q.shape)
    found = identify(robot, [Log(('j0', 'j1'), time, q, v, effort)], QUICK)
    assert not said(found, 'identify.gravity')


def scara(lifted):
    return urdf(
        link('a', 4.0, (0.2, 0, 0)),
        link('b', 5.0, (0.15, 0, 0)),
        link('c', lifted, (0, 0, 0.1)),
        joint('j0', 'base', 'a', axis=(0, 0, 1)),
        joint('j1', 'a', 'b', xyz=(0.35, 0, 0), axis=(0, 0, 1)),
        joint('lift', 'b', 'c', 'prismatic', (0.3, 0, 0), axis=(0, 0, 1)),
    )


def fitted_lift(mass, offset, options):
    """Described as 2.5 kg. Returns the joint, and the weight that a command would carry."""
    time, random = np.arange(0.0, 20.0, 0.01), np.random.default_rng(0)
    q, v, a = (values * [1, 1, 0.1] for values in sway(time, 3))
    drive = {'damping': 20.0, 'friction': 10.0, 'rotor_inertia': 3.0, 'offset': offset}
    true = Robot.from_urdf(scara(mass), calibration={'joints': {'lift': drive}})
    effort = true.predicted_effort(q, v, a) + random.normal(0, 0.3, q.shape)
    _, robot = fit(Log(tuple(true.joint_names), time, q, v, effort), scara(2.5), options)
    return robot.model.joints['lift'], robot.gravity_torque(q[0])[2]


@pytest.mark.parametrize('options', [QUICK, None], ids=['a strong pull', 'defaults'])
def test_the_weight_on_a_lift_is_mass(options):
    lift, weight = fitted_lift(4.0, 0.0, options)
    assert lift.offset + weight == pytest.approx(4 * 9.81, abs=0.1)
    assert abs(lift.offset) < 0.3


@pytest.mark.parametrize(
    ('offset', 'what'), [(-24.0, 'auto'), (-10.0, 'auto'), (10.0, 'drives'), (-10.0, 'drives')]
)
def test_a_counterbalance_stays_an_offset(offset, what):
    lift, weight = fitted_lift(2.5, offset, Options(what))
    assert (lift.offset, weight) == pytest.approx((offset, 2.5 * 9.81), abs=0.5)
    assert (lift.damping, lift.friction, lift.rotor_inertia) == pytest.approx((20, 10, 3), rel=0.1)


def test_a_load_that_mass_explains_as_well_leaves_the_drive_right():
    lift, weight = fitted_lift(2.5, 10.0, None)
    inertia = lift.rotor_inertia + weight / 9.81
    assert lift.offset + weight == pytest.approx(2.5 * 9.81 + 10, abs=0.1)
    assert (lift.damping, lift.friction, inertia) == pytest.approx((20, 10, 5.5), rel=0.05)


def test_a_declared_filter_on_the_effort_does_not_bias_the_drives():
    log, lag = GEARED.log(rate=500), 1 / (2 * np.pi * 10)
    system = signal.bilinear([1], [lag, 1], 500)
    log.effort[:] = signal.lfilter(*system, log.effort - log.effort[0], axis=0) + log.effort[0]
    declared = {'joints': {name: {'effort_cutoff': 10} for name in NAMES}}
    found = identify(Robot.from_urdf(VENDOR, calibration=declared), [log], QUICK)
    robot = with_calibration(VENDOR, found)
    np.testing.assert_allclose(values(robot, 'rotor_inertia')[2:, 0], GEARED.drives[2:, 0], 0.1)
    assert GEARED.miss(robot) < 0.005


def test_a_known_payload_fixes_the_scales_where_the_masses_are_wrong():
    heavy = arm(inertial=lambda name, mass, *rest: link(name, 1.5 * mass, *rest))
    loaded = GEARED.but(description=arm(0.2, payload=2.0), scale=AMPERES)
    robot = Robot.from_urdf(heavy).with_payload('tool', 2.0, PAYLOAD_COM)
    bare = GEARED.but(scale=AMPERES).log(seed=1)
    found = identify(robot, [loaded.log()], QUICK, unloaded=[bare])
    np.testing.assert_allclose(values(with_calibration(heavy, found), 'scale')[:, 0], AMPERES, 0.02)
    assert not said(found, 'identify.scale_unknown')


def test_a_declared_payload_stays_out_of_the_links():
    robot = Robot.from_urdf(VENDOR).with_payload('tool', 2.0, PAYLOAD_COM)
    found = identify(robot, [SENSING.but(description=arm(0.2, payload=2.0)).log()], QUICK)
    assert SENSING.miss(with_calibration(VENDOR, found)) < 0.003


@pytest.mark.parametrize('plant', [SENSING, GEARED], ids=['sensing', 'geared, uncalibrated'])
def test_a_payload_alone(plant):
    log = plant.but(description=arm(payload=2.0)).log(seconds=10.0)
    found, robot = fit(log, options=Options('payload', 'tool'))
    assert list(found.calibration.to_mapping()) == ['format', 'payloads']
    assert robot.model.payloads['tool'].mass == pytest.approx(2.0, rel=0.02)
    np.testing.assert_allclose(robot.model.payloads['tool'].com, PAYLOAD_COM, atol=0.003)


def test_a_payload_that_was_taken_off_is_cleared():
    robot = Robot.from_urdf(VENDOR).with_payload('tool', 2.0)
    log = SENSING.but(description=VENDOR).log(seconds=10.0)
    found = identify(robot, [log], Options('payload', 'tool'))
    assert found.calibration.payloads['tool']['mass'] < 0.01


def test_friction_alone():
    found, robot = fit(GEARED.log(), options=Options('friction'))
    assert list(found.calibration.to_mapping()) == ['format', 'joints']
    assert not values(robot, 'rotor_inertia', 'offset').any()
    np.testing.assert_allclose(values(robot, 'damping', 'friction'), GEARED.drives[:, 1:3], 0.02)


def test_a_collision_in_the_log_hardly_bends_the_fit():
    log = SENSING.log()
    log.effort[1000:1050, :3] += 25.0
    assert SENSING.miss(fit(log)[1]) < 0.005


def test_a_gripper_and_a_joint_without_effort_are_carried_along():
    stroke = '<limit lower="0" upper="0.04" effort="20" velocity="1"/>'
    mimic = f'{stroke}<mimic joint="grip"/>'
    fingers = [
        *(link(name, 0.05, (0, 0, 0.02), (1e-5,) * 3) for name in ('left', 'right')),
        joint('grip', 'tool', 'left', 'prismatic', (0, 0, 0.05), more=stroke),
        joint('twin', 'tool', 'right', 'prismatic', (0, 0, 0.05), more=mimic),
    ]
    plant = SENSING.but(description=arm(0.2, more=fingers))
    log = plant.log()
    rest = {name: getattr(log, name)[:, 1:] for name in ('position', 'velocity', 'effort')}
    log = replace(log, joints=log.joints[1:], others={'j0': log.position[:, 0]}, **rest)
    found, robot = fit(log, arm(more=fingers))
    assert plant.miss(robot) < 0.01
    assert not {'left', 'right', 'l0'} & set(found.calibration.links)
    assert set(found.calibration.joints) == set(NAMES[1:])


@pytest.mark.parametrize(
    ('make', 'reason'),
    [
        (lambda: GEARED.log(5.0, amplitude=0.0), 'no joint moved'),
        (lambda: GEARED.log(1.0), 'both directions'),
        (lambda: SENSING.but(description=VENDOR).log(), 'no better'),
    ],
)
def test_it_declines_and_changes_nothing(make, reason):
    found, _ = fit(make())
    assert reason in found.declined
    assert found.calibration.to_mapping() == {'format': 1}


def test_a_fit_that_fails_its_validation_is_declined():
    found, _ = fit(GEARED.log(), validation=[SENSING.log(5.0, seed=1)])
    assert 'validation' in found.declined


@pytest.mark.parametrize(
    ('options', 'cause'),
    [
        ({'fit': 'payload'}, '--link'),
        ({'fit': 'payload', 'link': 'base'}, 'no joint of the logs carries'),
        ({'fit': 'payload', 'link': 'tol'}, "did you mean 'tool'"),
        ({'fit': 'drives', 'pull': 1.0}, '--pull'),
        ({'fit': 'all'}, 'unknown fit'),
        ({'fit': 'friction'}, 'another sign or unit'),
    ],
)
def test_what_cannot_be_done_is_refused(options, cause):
    with pytest.raises(RobodynError, match=cause):
        fit(GEARED.but(scale=AMPERES).log(10.0, 30.0), options=Options(**options))


def test_a_scrap_between_two_gaps_is_passed_over():
    log = GEARED.log(seconds=12.0, rate=500)
    log.time[3000:] += 1.0
    log.time[3204:] += 1.0
    assert GEARED.miss(fit(log)[1]) < 0.03
