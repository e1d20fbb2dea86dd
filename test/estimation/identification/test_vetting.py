"""A fit to a faulty log is declined, and the fault is named."""

from dataclasses import replace

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.estimation.identification import Options, identify
from robodyn_ros.logs import Log
from support.data import shared
from support.logs import run_error, run_json, sway
from support.plants import Plant, arm
from support.robots import joint, link, urdf, with_calibration

PLANT = Plant()
QUICK = Options(find_coupling=False, pull=3.0)


@pytest.fixture(scope='module')
def log():
    return PLANT.log(15.0, 50.0)


def fit(log, description=None):
    return identify(Robot.from_urdf(description or arm()), [log], QUICK)


def said(found, code):
    return ' '.join(problem.message for problem in found.problems if problem.code == code)


def changed(log, change, *quantities):
    quantities = quantities or ('position', 'velocity', 'effort')
    return replace(log, **{name: change(getattr(log, name)) for name in quantities})


def swap(values):
    return values[:, [0, 2, 1, 3, 4, 5]]


SLIPS = {
    'swapped': (lambda log: changed(log, swap), 'log.swapped', 'j1 and j2'),
    'efforts': (lambda log: changed(log, swap, 'effort'), 'log.swapped', 'efforts of j1 and j2'),
    'reversed': (
        lambda log: changed(log, lambda x: x * [1, 1, -1, 1, 1, 1]),
        'log.direction',
        'j2',
    ),
    'zero': (
        lambda log: changed(log, lambda x: x + np.eye(6)[2] * np.pi / 2, 'position'),
        'log.zero',
        'j2 seems to lie 90°',
    ),
    'unsigned': (lambda log: changed(log, np.abs, 'effort'), 'log.unsigned', 'j0'),
    'another run': (
        lambda log: changed(log, lambda x: x[::-1], 'effort'),
        'identify.unexplained',
        'unexplained',
    ),
}


@pytest.mark.parametrize(('spoil', 'code', 'words'), SLIPS.values(), ids=SLIPS)
def test_a_slip_is_declined_and_named(log, spoil, code, words):
    found = fit(spoil(log))
    assert found.declined
    assert found.calibration.to_mapping() == {'format': 1}
    assert words in said(found, code)


@pytest.mark.parametrize(('rows', 'words'), [(10, '0.2 s later'), (-5, '0.1 s earlier')])
def test_a_delay_is_named_and_allowed_for(log, rows, words):
    found = fit(replace(log, effort=np.roll(log.effort, rows, axis=0))[20:-20])
    assert words in said(found, 'log.delay')
    assert PLANT.miss(with_calibration(arm(), found)) < 0.02


def test_a_far_move_that_explains_the_log_is_accepted_with_a_warning(log):
    light = arm(inertial=lambda name, mass, *rest: link(name, 0.6 * mass, *rest))
    found = identify(Robot.from_urdf(light), [log], Options(effort='torque', find_coupling=False))
    assert found.declined is None
    assert 'moves the gravity torque' in said(found, 'identify.moved')


def test_a_long_rest_with_a_stuck_gear_is_no_fault(log):
    rows = np.r_[np.arange(len(log)), np.full(9000, len(log) - 1)]
    rest = np.arange(len(rows))[:, None] >= len(log)
    effort = (
        log.effort[rows] + rest * np.sin(np.arange(len(rows))[:, None] / 300) * PLANT.drives[:, 2]
    )
    time = np.arange(len(rows)) * log.step + 2.0 * rest[:, 0]
    found = fit(Log(log.joints, time, log.position[rows], log.velocity[rows] * ~rest, effort))
    assert (found.declined, said(found, 'identify.unexplained')) == (None, '')


def pendulum(count, make_link):
    parts = [make_link('a', 3.0, (0.2, 0, 0)), joint('j0', 'base', 'a', axis=(0, 0, 1))]
    parts += [
        make_link('b', 2.0, (0.2, 0, 0)),
        joint('j1', 'a', 'b', xyz=(0.4, 0, 0), axis=(0, 0, 1)),
    ]
    return urdf(*parts[: 2 * count])


@pytest.mark.parametrize('count', [1, 2])
@pytest.mark.parametrize('on_a_wall', [True, False])
def test_a_wrong_gravity_is_found_without_inertials(count, on_a_wall):
    true = Robot.from_urdf(pendulum(count, link), (0, -9.81, 0) if on_a_wall else (0, 0, -9.81))
    time = np.arange(0.0, 15.0, 0.02)
    q, v, a = sway(time, count)
    effort = true.predicted_effort(q, v, a) + v + np.random.default_rng(0).normal(0, 0.05, q.shape)
    bare = pendulum(count, lambda name, *_: f'<link name="{name}"/>')
    found = fit(Log(tuple(true.joint_names), time, q, v, effort), bare)
    assert bool(found.declined) == on_a_wall
    assert ('--gravity' in said(found, 'identify.gravity')) == on_a_wall


@pytest.mark.parametrize(
    ('name', 'code', 'is_accepted'),
    [
        ('clean', None, True),
        ('unrelated_velocity', 'log.velocity', True),
        ('swapped_joints', 'log.swapped', False),
        ('delayed_effort', 'log.delay', True),
        ('frozen_effort', 'log.frozen', True),
    ],
)
def test_the_shared_faults(capsys, tmp_path, name, code, is_accepted):
    words = shared('faults/arm.urdf'), shared(f'faults/{name}.csv'), '-o', tmp_path / 'c.yaml'
    result = run_json(capsys, 'identify', *words)
    codes = [p['code'] for p in result['problems'] if p['code'] != 'identify.motion']
    assert (codes, result['accepted']) == ([code] if code else [], is_accepted)
    if is_accepted:
        assert max(result['rmse']['fitted']['after'].values()) < 0.04


def test_a_vanishing_effort_is_refused_even_for_chosen_joints(capsys, tmp_path):
    words = shared('faults/arm.urdf'), shared('faults/tiny_effort.csv'), '-o', tmp_path / 'c.yaml'
    assert 'never changes' in run_error(capsys, 'identify', *words, '--joints', 'pan,lift,elbow')


@pytest.mark.parametrize('count', [1, 2])
def test_a_planar_arm_without_inertials_gets_its_gravity_torque(count):
    gravity = (0, -9.81, 0)
    true = Robot.from_urdf(pendulum(count, link), gravity)
    time = np.arange(0.0, 15.0, 0.02)
    q, v, a = sway(time, count)
    effort = true.predicted_effort(q, v, a) + v + np.random.default_rng(0).normal(0, 0.05, q.shape)
    bare = pendulum(count, lambda name, *_: f'<link name="{name}"/>')
    found = identify(
        Robot.from_urdf(bare, gravity), [Log(tuple(true.joint_names), time, q, v, effort)]
    )
    assert found.declined is None
    fitted = Robot(found.calibration.apply(Robot.from_urdf(bare, gravity).model))
    np.testing.assert_allclose(fitted.gravity_torque(q), true.gravity_torque(q), atol=0.5)
