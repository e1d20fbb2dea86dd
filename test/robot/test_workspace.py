"""The sampled workspace, and the difference of two positions."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.errors import ArgumentError
from support.data import example_urdf
from support.robots import ARM, assert_close, joint, link, random_state, urdf


def test_a_two_link_arm_fills_its_ring():
    robot = Robot.from_dh([{'a': 0.5}, {'a': 0.3, 'link': 'tip'}], backend='python')
    found = robot.workspace('tip', 2000, tool=(0.1, 0, 0), motion='linear')
    radii = np.linalg.norm(found.position, axis=1)
    assert [radii.min(), radii.max()] == pytest.approx([0.1, 0.9], abs=1e-3)
    assert_close(found.manipulability, 0.5 * 0.4 * np.abs(np.sin(found.q[:, 1])))
    assert np.isinf(found.payload).all()


def test_each_sample_agrees_with_pinocchio():
    from support.oracle import Oracle

    text = example_urdf('panda.urdf').read_text()
    robot = Robot.from_urdf(text, backend='python')
    oracle = Oracle(text, robot.joint_names)
    found = robot.with_payload('panda_hand', 2.0).workspace('panda_hand', 50)
    limits = [x.limits for x in robot.model.coordinate_joints()]
    for q, position, manipulability, payload in zip(*found, strict=True):
        assert all(limit.lower <= x <= limit.upper for x, limit in zip(q, limits, strict=True))
        pose = oracle.pose(q, 'panda_hand')
        jacobian = oracle.jacobian(q, 'panda_hand', 'world')
        assert_close(position, pose[:3, 3])
        assert_close(manipulability, np.sqrt(np.linalg.det(jacobian @ jacobian.T)), 1e-6)
        torque = oracle.inverse_dynamics(q, 0.0 * q, 0.0 * q) + payload * 9.81 * jacobian[2]
        assert_close(np.abs(torque / [limit.effort for limit in limits]).max(), 1.0)


def test_samples_are_seeded_and_leave_other_joints_and_a_floating_base():
    robot = Robot.from_urdf(ARM, floating_base=True, backend='python')
    q = random_state(robot)[0]
    found = robot.workspace('upper', 25_000, q=q)
    assert found.position.shape == (25_000, 3)
    assert (np.delete(found.q, 7, axis=1) == np.delete(q, 7)).all()
    assert np.ptp(found.q[:, 7]) > 5.99
    assert (robot.workspace('upper', 25_000, q=q).q == found.q).all()
    assert (robot.workspace('upper', 5, q=q, seed=1).q != found.q[:5]).any()


def test_a_robot_without_joints_reaches_one_point():
    found = Robot.from_urdf(urdf(), backend='python').workspace('base', 2)
    assert [x.tolist() for x in found[1:]] == [[[0.0] * 3] * 2, [0.0] * 2, [np.inf] * 2]


@pytest.mark.parametrize(
    'options',
    [{'link': 'x'}, {'samples': 0}, {'samples': 10**9}, {'motion': 'x'}, {'q': [1]}, {'seed': -1}],
)
def test_bad_arguments_are_named(options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        Robot.from_urdf(ARM, backend='python').workspace(**{'link': 'fore'} | options)


@pytest.mark.parametrize('scale', [0.0, 1e-9, 1e-4, 1e-3, 1.0, 1.8])
def test_difference_undoes_integrate(scale):
    follows = '<mimic joint="hinge" multiplier="2"/>'
    parts = [joint('ball', 'base', 'a', 'spherical'), joint('hinge', 'a', 'b', 'continuous')]
    parts += [
        joint('plane', 'b', 'c', 'planar'),
        joint('copy', 'c', 'd', 'continuous', more=follows),
    ]
    robot = Robot.from_urdf(urdf(*map(link, 'abcd'), *parts), floating_base=True, backend='python')
    q, v, _ = random_state(robot, rows=(40,))
    v = v * scale * np.where(np.arange(robot.nv) == 9, 10.0, 1.0)
    end = robot.integrate(q, v)
    np.testing.assert_allclose(robot.difference(q, end), v, atol=1e-12)
    end[:, 3:7] *= -3.0
    np.testing.assert_allclose(robot.difference(q[0], end[0]), v[0], atol=1e-12)
    with pytest.raises(ArgumentError, match='is zero'):
        robot.difference(q, np.zeros(robot.nq))
    with pytest.raises(ArgumentError, match='q1 must have shape'):
        robot.difference(q, v)


def test_difference_agrees_with_pinocchio():
    pin = pytest.importorskip('pinocchio')
    robot = Robot.from_urdf(ARM, floating_base=True, backend='python')
    model = pin.buildModelFromXML(ARM, pin.JointModelFreeFlyer())
    starts, ends = (
        robot.integrate(robot.neutral(), 3 * v) for v in random_state(robot, rows=(40,))[1:]
    )
    expected = [pin.difference(model, *pair) for pair in zip(starts, ends, strict=True)]
    assert_close(robot.difference(starts, ends), expected)
