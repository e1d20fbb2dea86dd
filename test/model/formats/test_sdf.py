import math

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.model.joints import Limits
from support.oracle import Oracle, pin
from support.robots import ARM, assert_close, random_state
from support.sdf import CRANE, inertial, sdf


def load(source, **options):
    return Robot.from_sdf(source, backend='python', **options)


def at(x, y, z, *rpy):
    return pin.SE3(pin.rpy.rpyToMatrix(*map(float, rpy or (0, 0, 0))), np.array([x, y, z], float))


def pendulum(kind='revolute', more='', version='1.9'):
    return sdf(
        f'<link name="bob"><pose>0 0 -1 0 0 1.5707963267948966</pose>{inertial(2)}</link>',
        f'<joint name="j" type="{kind}"><parent>world</parent><child>bob</child>',
        f'<pose>0 0 1 0 0 0</pose>{more}</joint>',
        version=version,
    )


def test_an_arm_equals_its_urdf_twin():
    parts = [
        f'<link name="{name}"><pose relative_to="{joint}"/>{inertial(mass)}</link>'
        f'<joint name="{joint}" type="revolute"><parent>{parent}</parent><child>{name}</child>'
        f'<pose relative_to="{parent}">0.3 0 0 {roll} 0 0</pose>'
        '<axis><xyz>0 1 0</xyz></axis></joint>'
        for name, mass, joint, parent, roll in (
            ('upper', 2, 'shoulder', 'base', 0),
            ('fore', 1.5, 'elbow', 'upper', 0.4),
        )
    ]
    robot = load(sdf(f'<link name="base">{inertial(1)}</link>', *parts))
    assert (robot.link_names, robot.problems) == (['base', 'upper', 'fore'], [])
    state = random_state(robot)
    twin = Oracle(ARM, robot.joint_names)
    assert_close(robot.inverse_dynamics(*state), twin.inverse_dynamics(*state))


def test_frames_and_relative_poses():
    robot, q = load(CRANE), [0.7, 0.3]
    model = at(0.5, 0, 1, 0, 0.2, 0.3)
    top = model * at(0, 0.1, 0.2, 0.1, 0, 0) * at(0, 0, 1, 0, math.pi / 6, math.pi / 2)
    boom = top * at(0.4, 0, 0, 0.3, 0, 0)
    pivot = at(*(boom * at(-0.4, 0, 0.1)).translation)
    turn = pin.SE3(pin.exp3(q[0] * model.rotation @ [0, 0.6, 0.8]), np.zeros(3))
    boom = pivot * turn * pivot.inverse() * boom
    hook = boom * at(0.5 + q[1], 0, 0, 2 * math.asin(0.6), 0, 0) * at(0, 0, -0.2, 0, 0, 1)
    for name, pose in {
        'top': top,
        'boom': boom,
        'hook': hook,
        'tip': hook * at(0, 0, -0.1),
    }.items():
        assert_close(robot.pose(q, name), pose.homogeneous)
    slew = robot.model.joints['slew']
    assert (slew.limits, slew.damping) == (Limits(lower=-2, effort=30), 0.5)
    assert_close(robot.inverse_dynamics(q, [0, 0], [0, 0]) - robot.gravity_torque(q), [1.8, 0])
    assert load(CRANE, floating_base=True).joint_names == ['root_joint', 'slew', 'reach']


@pytest.mark.parametrize(
    ('version', 'flag', 'axis'),
    [
        ('1.4', '', (1, 0, 0)),
        ('1.6', '<use_parent_model_frame>1</use_parent_model_frame>', (1, 0, 0)),
        ('1.6', '', (0, 1, 0)),
    ],
)
def test_the_frame_of_an_axis_follows_the_version(version, flag, axis):
    robot = load(pendulum(more=f'<axis><xyz>1 0 0</xyz>{flag}</axis>', version=version))
    assert_close(robot.jacobian([0], 'bob')[3:, 0], axis)


def test_universal_and_ball_joints():
    axes = (
        '<axis><xyz>1 0 0</xyz></axis>'
        '<axis2><xyz>0 1 0</xyz><dynamics><damping>3</damping></dynamics></axis2>'
    )
    universal, ball = load(pendulum('universal', axes)), load(pendulum('ball'))
    quaternion = pin.Quaternion((at(0, 0, 0, 0.3, 0, 0) * at(0, 0, 0, 0, 0.5, 0)).rotation).coeffs()
    assert_close(universal.pose([0.3, 0.5], 'bob'), ball.pose(quaternion, 'bob'))
    state = ([0, 0], [1, 1], [0, 0])
    losses = universal.inverse_dynamics(*state) - universal.rigid().inverse_dynamics(*state)
    assert_close(losses, [0, 3])


def test_a_mimic_axis():
    mimic = (
        '<mimic joint="slew"><multiplier>2</multiplier><offset>0.5</offset>'
        '<reference>0.1</reference></mimic>'
    )
    robot = load(CRANE.replace('<xyz>1 0 0</xyz>', f'<xyz>1 0 0</xyz>{mimic}'))
    assert_close(robot.pose([0.3], 'tip'), load(CRANE).pose([0.3, 0.9], 'tip'))


@pytest.mark.parametrize(
    'content',
    [
        ('\n<?xml version="1.0"?><!-- <robot> -->' + CRANE.replace('\n', '\r\n')).encode(
            'utf-8-sig'
        ),
        CRANE.encode('utf-16'),
        CRANE.replace('<mass>2<', '<mass>\n <!-- <kg> --> 2.0e0\t<').encode(),
        CRANE.replace('>boom<', '><![CDATA[boom]]><').encode(),
        CRANE.replace('>hook<', '> h&#111;ok <').encode(),
        CRANE.replace('</model>', '<plugin name="a>b">"R&D" é</plugin></model>').encode('latin-1'),
    ],
)
def test_ordinary_variations_give_the_same_robot(content, tmp_path):
    (tmp_path / 'model.sdf').write_bytes(content)
    expected = load(CRANE).mass_matrix([1, 2])
    for robot in (load(tmp_path / 'model.sdf'), Robot.from_description(content, backend='python')):
        assert_close(robot.mass_matrix([1, 2]), expected, 1e-15)


def test_a_calibration_reaches_both_axes_of_a_universal_joint():
    text = pendulum('universal', '<axis2><xyz>1 0 0</xyz></axis2>')
    robot = load(text, calibration={'joints': {'j': {'damping': 3}}})
    state = [0, 0], [1, 2], [0, 0]
    assert_close(robot.inverse_dynamics(*state) - load(text).inverse_dynamics(*state), [3, 6])


def extended(text):
    return CRANE.replace('</model>', f'{text}</model>')


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        (ARM, 'not SDF'),
        ('<sdf><world name="w"/></sdf>', '<world name="w">'),
        ('<sdf><model name="a"/><model name="b"/></sdf>', "'a', 'b'"),
        (sdf(), 'no <link>'),
        (extended('<model name="hand"/>'), '<model name="hand">'),
        (extended('<include><uri>model://hand</uri></include>'), '<include>'),
        (extended(f'<link name="loose">{inertial(1)}</link>'), "'post', 'loose'"),
        (
            extended(
                '<joint name="x" type="ball"><parent>post</parent><child>hook</child></joint>'
            ),
            'closed loop',
        ),
        (extended('<frame name="a" attached_to="b"/><frame name="b" attached_to="a"/>'), 'cycle'),
        (CRANE.replace('relative_to="boom"', 'relative_to="hook"'), 'cycle through relative_to'),
        (CRANE.replace('relative_to="top"', 'relative_to="tpo"'), "'boom'.*frame 'tpo'"),
        (CRANE.replace('<mass>2<', '<mass>2,5<'), "'boom', line 5: <mass>2,5"),
        (CRANE.replace('<mass>2<', '<mass>2<!-- kg --> <!-- was -->5<'), '<mass>2 5<'),
        (CRANE.replace('0 0 -0.2 0 0 1', '0 0 -0.2'), "'hook'.*6 finite"),
        (CRANE.replace('<inertial>', '<inertial auto="true">'), 'auto'),
        (pendulum('screw'), "'j'.*'screw'"),
        (pendulum('universal'), 'parallel'),
        (pendulum(more='<axis><xyz>0 0 0</xyz></axis>'), 'zero axis'),
    ],
)
def test_anything_else_is_refused_by_name(text, cause):
    with pytest.raises(RobodynError, match=cause):
        load(text)


@pytest.mark.parametrize(
    ('text', 'code'),
    [
        (CRANE.replace('<mass>2</mass>', ''), 'sdf.inertial'),
        (extended('<static>true</static>'), 'sdf.ignored'),
        (CRANE.replace('1e16', '-3'), 'sdf.limit'),
    ],
)
def test_what_is_doubtful_loads_with_a_problem(text, code):
    assert [problem.code for problem in load(text).problems] == [code]


def test_a_description_is_never_taken_for_a_path(tmp_path):
    (tmp_path / 'arm.urdf').write_text(ARM)
    assert Robot.from_description(ARM, backend='python').nv == 2
    for path in (tmp_path / 'arm.urdf', str(tmp_path / 'arm.urdf')):
        with pytest.raises(RobodynError, match='XML'):
            Robot.from_description(path)
