"""Joints with several coordinates."""

import re

import numpy as np
import pytest

from robodyn_ros import Locked, RobodynError, Robot
from support.data import example_urdf, shared
from support.oracle import pin
from support.robots import ARM, ARM_PARTS, assert_close, joint, link, random_state, urdf

SKEW = {'xyz': (0.1, -0.2, 0.3), 'rpy': (0.3, -0.5, 0.7)}
LOSSES = '<dynamics damping="0.2" friction="0.01"/>'
# A floating body that carries a hinge, a ball and a slider in a row.
CHAIN = urdf(
    *(
        link(name, mass, rpy=(0.2, mass, 0))
        for name, mass in zip('abcd', (3, 2, 1.5, 1), strict=True)
    ),
    joint('free', 'base', 'a', 'floating', **SKEW),
    joint('hinge', 'a', 'b', **SKEW),
    joint('socket', 'b', 'c', 'spherical', **SKEW, more=LOSSES),
    joint('slide', 'c', 'd', 'prismatic', **SKEW),
)


def pinocchio_twin(robot):
    model, parent = pin.Model(), 0
    kinds = (pin.JointModelFreeFlyer, pin.JointModelRY, pin.JointModelSpherical, pin.JointModelPY)
    for kind, ours in zip(kinds, robot.model.joints.values(), strict=True):
        parent = model.addJoint(parent, kind(), pin.SE3(ours.origin), ours.name)
        inertia = robot.model.links[ours.child]
        inertia = pin.Inertia(inertia.mass, inertia.com, inertia.tensor)
        model.appendBodyToJoint(parent, inertia, pin.SE3.Identity())
    return model, model.createData()


def test_ball_and_floating_joints_equal_pinocchios(backend):
    robot = Robot.from_urdf(CHAIN, backend=backend).rigid()
    model, data = pinocchio_twin(robot)
    q, v, a = random_state(robot)
    assert (robot.nq, robot.nv, robot.compound_joints) == (13, 11, ['free', 'socket'])
    assert robot.position_names[robot.joint_spans['socket'].q][-1] == 'socket.qw'
    assert_close(robot.neutral(), pin.neutral(model))
    assert_close(robot.integrate(q, v), pin.integrate(model, q, v))
    assert_close(robot.integrate(q, 1e-5 * v), pin.integrate(model, q, 1e-5 * v), 1e-14)
    assert_close(robot.inverse_dynamics(q, v, a), pin.rnea(model, data, q, v, a))
    assert_close(robot.forward_dynamics(q, v, a), pin.aba(model, data, q, v, a))
    assert_close(robot.mass_matrix(q), pin.crba(model, data, q))
    assert_close(robot.coriolis_matrix(q, v), pin.computeCoriolisMatrix(model, data, q, v))
    assert_close(robot.jacobian(q, 'd', 'local'), pin.computeJointJacobian(model, data, q, 4))


def test_derivatives_are_in_the_tangent_space():
    robot = Robot.from_urdf(CHAIN, backend='python').rigid()
    state, twin = random_state(robot), pinocchio_twin(robot)
    for ours, theirs in (
        (robot.inverse_dynamics_derivatives, pin.computeRNEADerivatives),
        (robot.forward_dynamics_derivatives, pin.computeABADerivatives),
    ):
        assert_close(ours(*state), theirs(*twin, *state))


def test_a_floating_base_follows_pinocchios_convention():
    path = example_urdf('solo12.urdf')
    robot = Robot.from_urdf(path, floating_base=True, backend='python').rigid()
    model = pin.buildModelFromUrdf(str(path), pin.JointModelFreeFlyer())
    assert robot.joint_names == list(model.names)[1:]
    state = random_state(robot)
    assert_close(robot.inverse_dynamics(*state), pin.rnea(model, model.createData(), *state))
    assert_close(robot.forward_dynamics(*state), pin.aba(model, model.createData(), *state))


def test_a_base_that_floats_already_is_not_freed_twice():
    robot = Robot.from_urdf(CHAIN, floating_base=True, backend='python')
    assert robot.joint_names == ['free', 'hinge', 'socket', 'slide']


@pytest.mark.parametrize(
    ('kind', 'more', 'parts'),
    [
        ('planar', '', [('prismatic', 0), ('prismatic', 1), ('continuous', 2)]),
        ('universal', '<axis2 xyz="1 0 0"/>', [('continuous', 2), ('continuous', 0)]),
    ],
)
def test_planar_and_universal_joints_equal_chains_in_pinocchio(kind, more, parts):
    whole = joint('j', 'fore', 'tip', kind, **SKEW, axis=(0, 0, 1), more=more)
    robot = Robot.from_urdf(urdf(*ARM_PARTS, link('tip'), whole), backend='python')
    names, chain = ['fore', *(f'part{n}' for n in range(1, len(parts))), 'tip'], []
    for n, (part, axis) in enumerate(parts):
        origin = SKEW if n == 0 else {'xyz': (0, 0, 0)}
        part = part.replace('continuous', 'revolute')
        chain.append(joint(f'j{n}', *names[n : n + 2], part, **origin, axis=np.eye(3)[axis]))
    empty = (f'<link name="{name}"/>' for name in names[1:-1])
    model = pin.buildModelFromXML(urdf(*ARM_PARTS, link('tip'), *empty, *chain))
    state = random_state(robot)
    assert robot.joint_names == ['shoulder', 'elbow', 'j']
    assert robot.problems == []
    assert_close(robot.inverse_dynamics(*state), pin.rnea(model, model.createData(), *state))
    assert_close(robot.forward_dynamics(*state), pin.aba(model, model.createData(), *state))


@pytest.mark.parametrize('kind', ['prismatic', 'planar'])
def test_the_regressor_holds_for_every_joint(kind):
    robot = Robot.from_urdf(CHAIN.replace('prismatic', kind), backend='python')
    state, parameters = random_state(robot), list(robot.regressor_parameters().values())
    assert_close(robot.torque_regressor(*state) @ parameters, robot.inverse_dynamics(*state))


def test_springs_pull_down_the_slope_of_their_energy():
    robot = Robot.from_urdf(CHAIN, backend='python').with_spring('hinge', 4, rest_position=0.3)
    robot = robot.with_spring('free', 7).with_spring('socket', 5)
    q, v, _ = random_state(robot)
    behind, ahead = (robot.energy(robot.integrate(q, t * v), v).potential for t in (-1e-6, 1e-6))
    assert_close(robot.inverse_dynamics(q, 0 * v, 0 * v) @ v, (ahead - behind) / 2e-6, 1e-7)


def test_a_tumbling_body_keeps_its_momentum_and_energy():
    robot = Robot.from_urdf(f'<robot>{link("box")}</robot>', (0, 0, 0), floating_base=True)
    result = robot.simulate(robot.neutral(), [0.3, 0, -0.2, 0.1, 6, 0.1], 10)
    assert result.velocity[:, 4].min() < -5, 'it flips about its middle axis'
    momentum = robot.momentum(result.position, result.velocity)
    assert np.ptp(momentum, axis=0).max() < 1e-9
    assert np.ptp(result.energy.total) < 1e-9
    assert_close(np.linalg.norm(result.position[:, 3:], axis=1), np.ones(10001), 1e-15)


@pytest.mark.parametrize('torque', [None, lambda t, q, v: np.sin(5 * t) - 0.01 * v])
def test_integration_on_the_manifold_is_fourth_order(torque):
    robot = Robot.from_urdf(CHAIN).rigid()
    q, v, _ = random_state(robot)
    ends = [robot.simulate(q, v, 0.2, h, torque).position[-1] for h in (0.004, 0.002, 0.001)]
    order = np.log2(np.linalg.norm(ends[0] - ends[1]) / np.linalg.norm(ends[1] - ends[2]))
    assert order == pytest.approx(4, abs=0.3)


def test_rollouts_equal_a_simulation():
    robot = Robot.from_urdf(CHAIN)
    q, v, tau = random_state(robot)
    rolled = robot.rollouts(q, v, np.tile(tau, (2, 20, 1)))
    assert_close(rolled.position[1], robot.simulate(q, v, 0.02, torque=tau).position[1:], 1e-12)


def test_a_floating_base_that_is_held_or_locked_is_a_fixed_one():
    fixed = Robot.from_urdf(ARM, backend='python')
    free = Robot.from_urdf(ARM, backend='python', floating_base=True)
    state = random_state(fixed)
    held = free.with_joints(fixed.joint_names)
    assert_close(held.inverse_dynamics(*state), fixed.inverse_dynamics(*state))
    locked = free.simulate(free.neutral(), np.zeros(8), 0.02, actuators={'root_joint': Locked()})
    assert_close(locked.position[:, 7:], fixed.simulate([0, 0], [0, 0], 0.02).position)


def test_a_quaternion_may_have_any_length_but_zero(backend):
    robot = Robot.from_urdf(CHAIN, backend=backend)
    q, v, a = random_state(robot)
    expected = robot.inverse_dynamics(q, v, a)
    q[8:12] *= -3
    assert_close(robot.inverse_dynamics(q, v, a), expected)
    q[8:12] = 0
    for call in (robot.inverse_dynamics, robot.forward_dynamics, lambda *x: robot.simulate(q, v)):
        with pytest.raises(RobodynError, match=r"q\[8:12\].*'socket'.*neutral"):
            call(q, v, a)


@pytest.mark.parametrize(
    ('text', 'calibration', 'cause'),
    [
        (CHAIN.replace(LOSSES, '<mimic joint="hinge"/>'), None, "'socket' cannot mimic"),
        (CHAIN, {'coupling': {'hinge': {'free': 1}}}, "'hinge'.*coupled to 'free'"),
        (CHAIN, {'joints': {'socket': {'position_offset': 1}}}, "'socket'.*position_offset"),
        (CHAIN.replace('spherical', 'universal'), None, "'socket'.*<axis2"),
    ],
)
def test_what_takes_one_coordinate_is_refused(text, calibration, cause):
    with pytest.raises(RobodynError, match=cause):
        Robot.from_urdf(text, calibration=calibration, backend='python')


def test_bullets_humanoid_loads():
    path = shared('urdf/corpus/bullet/examples/pybullet/gym/pybullet_data/humanoid/humanoid.urdf')
    robot = Robot.from_urdf(path, backend='python', floating_base=True)
    assert len(robot.compound_joints) == 1 + len(re.findall(b'"spherical"', path.read_bytes()))
    q, v, a = random_state(robot)
    assert_close(robot.forward_dynamics(q, v, robot.inverse_dynamics(q, v, a)), a, 1e-7)
