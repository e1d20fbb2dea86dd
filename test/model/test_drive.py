"""All that derives from the declaration of a drive and from its law."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.dynamics.friction import (
    DriveState,
    drive_torque,
    equivalent_damping,
    unit_drive,
)
from robodyn_ros.model.drive import DRIVE_FIELDS, DRIVE_TERMS, REGRESSOR_FIELDS, Drive
from robodyn_ros.robot.terms import Terms
from support.data import CHECKOUT
from support.robots import assert_close
from support.sdf import inertial, sdf

GEAR = Drive(rotor_inertia=0.5, damping=2.0, friction=3.0, friction_speed=0.1)


def universal(first='', second='', damping=10):
    """Its second axis has ten times the first one's damping, friction and stiffness."""
    dynamics = (
        '<dynamics><damping>{}</damping><friction>{}</friction>'
        '<spring_stiffness>{}</spring_stiffness></dynamics>'
    )
    return sdf(
        f'<link name="rod">{inertial(1)}</link>',
        '<joint name="j" type="universal"><parent>world</parent><child>rod</child>',
        f'<axis><xyz>1 0 0</xyz>{dynamics.format(1, 2, 3)}{first}</axis>',
        f'<axis2><xyz>0 1 0</xyz>{dynamics.format(damping, 20, 30)}{second}</axis2></joint>',
    )


def test_the_law_is_the_same_on_floats_and_on_arrays():
    speeds = np.array([-2.0, 0.0, 0.05])
    expected = 0.5 * 4.0 + 2.0 * speeds + 3.0 * np.tanh(speeds / 0.1)
    assert_close(drive_torque(GEAR, DriveState(speeds, 4.0)), expected)
    assert_close([drive_torque(GEAR, DriveState(w, 4.0)) for w in speeds.tolist()], expected)


def test_the_law_is_linear_in_each_field_that_says_so():
    drive = Drive(**{name: 0.3 + place for place, name in enumerate(DRIVE_FIELDS)})
    state = DriveState(np.linspace(-3.0, 3.0, 13), 0.7, load=-4.0, memory=(0.3, -0.8))
    parts = [
        getattr(drive, name) * drive_torque(unit_drive(drive, name), state)
        for name in REGRESSOR_FIELDS
    ]
    assert_close(sum(parts), drive_torque(drive, state))


@pytest.mark.parametrize('name', [name for name in REGRESSOR_FIELDS if name != 'rotor_inertia'])
def test_no_loss_adds_energy(name):
    speeds = np.linspace(-3.0, 3.0, 601)
    drive = unit_drive(Drive(damping_exponent=0.6), name)
    assert (drive_torque(drive, DriveState(speeds, load=-2.0)) * speeds >= 0.0).all()


def test_the_equivalent_damping_is_the_slope_at_rest_and_the_secant_in_motion():
    assert equivalent_damping(GEAR, 0.0) == pytest.approx(2.0 + 3.0 / 0.1, rel=1e-12)
    assert equivalent_damping(GEAR, -6.0) == pytest.approx(2.0 + 3.0 / 6.0, rel=1e-12)


@pytest.mark.parametrize('name', DRIVE_FIELDS)
def test_each_field_has_a_known_term_and_is_documented(name):
    assert DRIVE_FIELDS[name].term in (*DRIVE_TERMS, None)
    assert f'`{name}`' in (CHECKOUT / 'docs/calibration.md').read_text(encoding='utf-8')


def test_negative_damping_on_a_second_axis_is_a_problem():
    robot = Robot.from_sdf(universal(damping=-4), backend='python')
    assert [problem.code for problem in robot.problems] == ['model.dissipation']
    assert '(-4)' in robot.problems[0].message


@pytest.mark.parametrize(
    ('terms', 'expected'),
    [
        ([], [0.0, 0.0]),
        (['damping'], [1.0 * 2.0, 10.0 * -3.0]),
        (['friction'], [0.5 * 2.0, 0.5 * -20.0]),
        (['spring'], [3.0 * 0.1, 30.0 * 0.2]),
        (['damping', 'friction', 'spring'], [3.3, -34.0]),
    ],
)
def test_each_axis_of_a_universal_joint_has_its_own_terms(terms, expected):
    robot = Robot.from_sdf(universal(), backend='python')
    assert_close(Terms(robot, terms, 0.5).torque([0.1, 0.2], [2.0, -3.0], [0.0, 0.0]), expected)


@pytest.mark.parametrize(
    ('first', 'second', 'held', 'expected'),
    [(0.2, -0.5, {}, [0.2, 0.0]), (-0.5, 0.3, {}, [0.0, 0.3]), (0.2, 0.3, {'j': 0}, [0.0, 0.0])],
)
def test_a_held_universal_joint_rests_within_each_axis_limits(first, second, held, expected):
    limit = '<limit><lower>{}</lower><upper>1</upper></limit>'
    robot = Robot.from_sdf(universal(limit.format(first), limit.format(second)), backend='python')
    assert_close(robot.with_joints([], held).pose([], 'rod'), robot.pose(expected, 'rod'))
