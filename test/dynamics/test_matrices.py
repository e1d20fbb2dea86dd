"""The matrices that are computed a row at a time, on deep trees and with every kind of joint."""

from itertools import pairwise

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.codegen import signatures
from robodyn_ros.codegen.compiled import kernel_for
from robodyn_ros.dynamics import crba, rnea
from robodyn_ros.dynamics.coriolis import coriolis_rows
from robodyn_ros.dynamics.manifold import position_rates
from robodyn_ros.dynamics.mechanism import Mechanism, pack
from robodyn_ros.kernels.derivatives import rates_of
from robodyn_ros.kernels.kernel import BoundKernel, Kernel
from robodyn_ros.kernels.program import trace
from support.gears import GEAR
from support.oracle import Oracle, pin
from support.robots import assert_close, joint, link, random_state, random_urdf, urdf

# A floating joint in the middle of one limb, and a second limb.
EVERY_KIND = urdf(
    *map(link, 'abcd'),
    joint('turn', 'base', 'a'),
    joint('free', 'a', 'b', 'floating', more=''),
    joint('plane', 'b', 'c', 'planar', more=''),
    joint('slide', 'base', 'd', 'prismatic'),
)
DRIVES = {
    'joints': {'joint0': GEAR | {'rotor_inertia': 0.3}, 'joint6': GEAR | {'rotor_inertia': 0.1}},
    'coupling': {'joint6': {'joint0': 0.4}},
}


def traced_derivatives(robot, q, v, a):
    """The derivatives of the inverse dynamics' own trace, which is checked against Pinocchio."""
    tree = robot.model.tree
    nv = tree.nv

    def column(parameters, q, v, a, change):
        tau = rnea.inverse_dynamics(Mechanism.unpack(tree, parameters), q, v, a)
        return rates_of(tau, [*q, *v, *a], [*position_rates(tree, q, change[:nv]), *change[nv:]])

    parameters = pack(robot.model)
    inputs = {'q': tree.nq, 'v': nv, 'a': nv, 'change': 3 * nv}
    program = trace(column, len(parameters), inputs, (nv,))
    kernel = BoundKernel(Kernel(program), parameters, 'python')
    return kernel(q, v, a, np.eye(3 * nv)).reshape(3, nv, nv).swapaxes(1, 2)


def assert_matches_pinocchio(robot, oracle):
    q, v, a = random_state(robot)
    onto = oracle.projection
    state = (oracle.model, oracle.data, oracle._full(q), onto @ v)
    mass = oracle.mass_matrix(q)
    inverse = np.linalg.inv(mass)

    def slopes(acceleration):
        by_q, by_v, _ = pin.computeRNEADerivatives(*state, onto @ acceleration)
        return onto.T @ by_q @ onto, onto.T @ by_v @ onto

    found = [robot.mass_matrix(q), robot.inverse_mass_matrix(q), robot.coriolis_matrix(q, v)]
    found += robot.inverse_dynamics_derivatives(q, v, a)
    found += robot.forward_dynamics_derivatives(q, v, a)
    expected = [mass, inverse, oracle.coriolis_matrix(q, v), *slopes(a), mass]
    expected += [*(-inverse @ x for x in slopes(oracle.forward_dynamics(q, v, a))), inverse]
    for ours, theirs in zip(found, expected, strict=True):
        assert_close(ours, theirs)
    for symmetric in (found[0], found[1], found[5], found[8]):
        assert (symmetric == symmetric.T).all()
    values = list(robot.regressor_parameters().values())
    assert_close(robot.torque_regressor(q, v, a) @ values, oracle.inverse_dynamics(q, v, a))
    in_full = pin.jacobianCenterOfMass(*state[:3]) @ onto
    assert_close(robot.center_of_mass_jacobian(q) * robot.mass, in_full * oracle.data.mass[0])


@pytest.mark.parametrize(
    ('seed', 'size', 'mimic', 'kernels'),
    [(40, 7, False, 'native'), (41, 12, True, 'python'), (42, 50, False, 'python')],
)
def test_branching_trees_agree_with_pinocchio(monkeypatch, seed, size, mimic, kernels):
    monkeypatch.setattr(signatures, '_BODY_COST', 0)
    text = random_urdf(seed, size, mimic)
    robot = Robot.from_urdf(text, backend=kernels)
    assert_matches_pinocchio(robot, Oracle(text, robot.joint_names))
    assert robot._kernels.bound('mass_matrix').program.widths
    with pytest.raises(RobodynError, match=r'^q must have shape'):
        robot.mass_matrix([0.0])


def test_the_mass_matrix_of_a_deep_tree_agrees_with_pinocchio():
    text = random_urdf(0, size=120)
    robot = Robot.from_urdf(text, backend='python')
    assert kernel_for(robot.model.tree, 'mass_matrix').program.widths
    q = random_state(robot)[0]
    assert_close(robot.mass_matrix(q), Oracle(text, robot.joint_names).mass_matrix(q))


@pytest.mark.parametrize(
    'load',
    [
        lambda b: Robot.from_urdf(EVERY_KIND, backend=b).with_spring('free', 2.0),
        lambda b: Robot.from_urdf(
            random_urdf(1, mimic=True, losses=True), calibration=DRIVES, backend=b
        ).with_spring('joint6', 3.0, 0.2),
        lambda b: Robot.from_urdf(
            random_urdf(1, size=5, mimic=True, losses=True), backend=b, floating_base=True
        ).with_payload('base', 2.0, inertia=np.eye(3)),
    ],
    ids=['every kind', 'gears', 'floating'],
)
def test_analytic_derivatives_equal_those_of_the_trace(load, backend):
    robot = load(backend)
    q, v, a = random_state(robot, rows=(3,))
    found = np.array(robot.inverse_dynamics_derivatives(q, v, a[0]))
    for row in range(3):
        assert_close(found[:, row], traced_derivatives(robot, q[row], v[row], a[0]))


def test_the_rows_are_the_same_on_floats():
    robot = Robot.from_urdf(EVERY_KIND, backend='python')
    mechanism = Mechanism.unpack(robot.model.tree, pack(robot.model))
    q, v, _ = (x.tolist() for x in random_state(robot))
    assert_close(np.triu(crba.mass_rows(mechanism, q)), np.triu(crba.mass_matrix(mechanism, q)))
    assert_close(coriolis_rows(mechanism, q, v), robot.coriolis_matrix(q, v))


def test_a_base_far_from_the_origin_loses_no_digits():
    robot = Robot.from_urdf(random_urdf(2, size=4), backend='python', floating_base=True)
    q, v, a = random_state(robot)
    near = robot.inverse_dynamics_derivatives(q, v, a)
    q[:3] += 1e7
    assert_close(robot.inverse_dynamics_derivatives(q, v, a), near, 1e-13)


@pytest.mark.parametrize(
    'name', ['mass_matrix', 'inverse_mass_matrix', 'coriolis_matrix', 'derivatives', 'regressor']
)
def test_kernels_grow_linearly_with_a_chain(name):
    def size(count):
        names = ['base', *map(str, range(count))]
        joints = [joint(f'to {y}', x, y, rpy=(0.3, 0, 0)) for x, y in pairwise(names)]
        robot = Robot.from_urdf(urdf(*map(link, names[1:]), *joints), backend='python')
        return kernel_for(robot.model.tree, name).program.size

    assert size(40) < 2.25 * size(20)


def test_a_zero_quaternion_is_refused_although_the_matrices_do_not_need_it():
    robot = Robot.from_urdf(random_urdf(2, size=4), backend='python', floating_base=True)
    robot = robot.with_payload('base', 2.0, inertia=np.eye(3))
    q = np.zeros(robot.nq)
    with pytest.raises(RobodynError, match='quaternion'):
        robot.inverse_mass_matrix(q)
    with pytest.raises(RobodynError, match='quaternion'):
        robot.coriolis_matrix(q, np.ones(robot.nv))


@pytest.mark.parametrize('prescribed', [['free'], ['turn', 'plane'], ['slide', 'free', 'turn']])
def test_hybrid_dynamics_completes_the_inverse_dynamics(prescribed):
    drives = {'joints': {name: {'rotor_inertia': 0.3, 'damping': 2} for name in ('turn', 'slide')}}
    robot = Robot.from_urdf(EVERY_KIND, calibration=drives, backend='python')
    q, v, a = random_state(robot)
    tau = robot.inverse_dynamics(q, v, a)
    is_known = np.zeros(robot.nv, dtype=bool)
    for name in prescribed:
        is_known[robot.joint_spans[name].v] = True
    given = np.where(is_known, a, 9.0), np.where(is_known, 9.0, tau)
    assert_close(robot.hybrid_dynamics(q, v, *given, prescribed), (a, tau))
