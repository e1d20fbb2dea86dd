"""Laws that hold for any robot, on seeded random trees with every term switched on."""

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.dynamics import forward, rnea
from robodyn_ros.dynamics.mechanism import Mechanism, pack
from robodyn_ros.model.poses import pose, rotation_from_rpy
from support.robots import (
    ARM_PARTS,
    LIMIT,
    assert_close,
    joint,
    link,
    random_state,
    random_urdf,
    urdf,
)

BASE = pose(rotation_from_rpy(0.3, -1.1, 2.0), (0.5, -0.2, 1.5))


def full_robot(seed, backend, losses=True):
    text = random_urdf(seed, mimic=seed % 2, losses=losses)
    random = np.random.default_rng(seed)
    names = Robot.from_urdf(text, backend='python').joint_names
    keys = ('rotor_inertia', 'stiffness', 'rest_position', 'position_offset')
    calibration = {'joints': {name: {key: random.random() for key in keys} for name in names}}
    if seed % 3 == 2:
        calibration['coupling'] = {names[0]: {names[1]: 0.7}}
    return Robot.from_urdf(text, (1.0, -2.0, -9.0), BASE, calibration, backend)


@pytest.fixture(params=range(6))
def robot(request, backend):
    return full_robot(request.param, backend)


def rate_of(function, step=1e-6):
    return (np.array(function(step)) - np.array(function(-step))) / (2 * step)


def test_forward_undoes_inverse(robot):
    q, v, a = random_state(robot, rows=(30,))
    wrenches = {'link6': np.arange(6.0), 'link2': np.ones((30, 6))}
    assert_close(robot.forward_dynamics(q, v, robot.inverse_dynamics(q, v, a)), a)
    tau = robot.inverse_dynamics(q, v, a, wrenches)
    assert_close(robot.forward_dynamics(q, v, tau, wrenches), a)


def test_mass_matrix_is_symmetric_positive_definite_and_gives_the_kinetic_energy(robot):
    for q, v, a in zip(*random_state(robot, rows=(10,)), strict=True):
        matrix = robot.mass_matrix(q)
        assert (matrix == matrix.T).all()
        assert np.linalg.eigvalsh(matrix).min() > 0
        assert robot.energy(q, v).kinetic == pytest.approx(0.5 * v @ matrix @ v, rel=1e-12)
        bias = robot.inverse_dynamics(q, v, 0 * a)
        assert_close(robot.inverse_dynamics(q, v, a), matrix @ a + bias)


@pytest.mark.parametrize('seed', range(6))
def test_power_balances(seed, backend):
    lossless, lossy = full_robot(seed, backend, losses=False), full_robot(seed, backend)
    q, v, a = random_state(lossless, seed)
    gained = rate_of(lambda t: lossless.energy(q + t * v, v + t * a).total)
    assert lossless.inverse_dynamics(q, v, a) @ v == pytest.approx(gained, rel=1e-6)
    gained = rate_of(lambda t: lossy.energy(q + t * v, v + t * a).total)
    assert lossy.inverse_dynamics(q, v, a) @ v > gained


def test_coriolis_matrix_completes_the_equation_of_motion(robot):
    q, v, a = random_state(robot)
    coriolis, rigid = robot.coriolis_matrix(q, v), robot.rigid()
    assert_close(coriolis + coriolis.T, rate_of(lambda t: robot.mass_matrix(q + t * v)), 1e-7)
    terms = rigid.mass_matrix(q) @ a + coriolis @ v + robot.gravity_torque(q)
    assert_close(rigid.inverse_dynamics(q, v, a), terms)


def test_a_wrench_acts_through_the_local_jacobian(robot):
    q, v, a = random_state(robot)
    wrench = np.array([3.0, -1.0, 2.0, 0.5, 0.2, -0.7])
    relief = robot.inverse_dynamics(q, v, a) - robot.inverse_dynamics(q, v, a, {'link6': wrench})
    assert_close(relief, robot.jacobian(q, 'link6', 'local').T @ wrench)
    speed = rate_of(lambda t: robot.pose(q + t * v, 'link6')[:3, 3])
    assert_close(robot.jacobian(q, 'link6')[:3] @ v, speed, 1e-7)


def test_kernels_equal_the_algorithms_run_on_floats(robot):
    state = random_state(robot).tolist()
    mechanism = Mechanism.unpack(robot.model.tree, pack(robot.model))
    assert_close(robot.inverse_dynamics(*state), rnea.inverse_dynamics(mechanism, *state), 1e-13)
    assert_close(robot.forward_dynamics(*state), forward.forward_dynamics(mechanism, *state), 1e-12)


def test_base_pose_equals_a_fixed_mount(backend):
    parts = [part.replace('"base"', '"mount"') for part in ARM_PARTS]
    mount = joint('bolt', 'base', 'mount', 'fixed', (0.5, -0.2, 1.5), (0.3, -1.1, 2.0))
    mounted = Robot.from_urdf(urdf('<link name="mount"/>', mount, *parts), backend=backend)
    placed = Robot.from_urdf(urdf(*ARM_PARTS), base=BASE, backend=backend)
    q, v, a = random_state(placed)
    assert_close(placed.inverse_dynamics(q, v, a), mounted.inverse_dynamics(q, v, a))
    assert_close(placed.energy(q, v), mounted.energy(q, v))
    assert_close(placed.pose(q, 'fore'), mounted.pose(q, 'fore'))
    assert_close(placed.jacobian(q, 'fore'), mounted.jacobian(q, 'fore'))


@pytest.mark.parametrize('speed', [-3.0, -0.004, 0.0, 1e-9, 0.02])
def test_losses_of_a_joint_and_its_mimic(speed, backend):
    losses = LIMIT + '<dynamics damping="0.5" friction="2"/>'
    follows = losses + '<mimic joint="leader" multiplier="-2"/>'
    joints = joint('leader', 'base', 'a', more=losses), joint('copy', 'base', 'b', more=follows)
    robot = Robot.from_urdf(urdf(link('a'), link('b'), *joints), (0, 0, 0), backend=backend)
    expected = sum(r * (0.5 * r * speed + 2 * np.tanh(r * speed / 0.01)) for r in (1, -2))
    assert_close(robot.inverse_dynamics([0.3], [speed], [0.0]), [expected], 1e-13)


def test_forearm_of_a_rod_and_a_cylinder(backend):
    across = 1.2 * 0.40**2 / 12
    rod = link('rod', 1.2, (0.20, 0, 0), (0, across, across))
    about_axis = 0.8 * 0.04**2 / 2
    cylinder = link('cylinder', 0.8, (0, 0, 0), (about_axis, about_axis, about_axis))
    elbow = joint('elbow', 'base', 'rod', xyz=(0, 0, 0))
    weld = joint('weld', 'rod', 'cylinder', 'fixed', xyz=(0.38, 0, 0))
    robot = Robot.from_urdf(urdf(rod, cylinder, elbow, weld), backend=backend)
    mass, *moment = robot.model.body_inertias()[1, :4]
    assert mass == pytest.approx(2.00)
    assert np.linalg.norm(moment) / mass == pytest.approx(0.272)
    assert robot.mass_matrix([0])[0, 0] == pytest.approx(0.1802, abs=5e-5)
    assert -robot.gravity_torque([0])[0] == pytest.approx(5.34, abs=5e-3)


SKEW = {'rpy': (0.3, 0.7, -0.2), 'axis': (1, 2, 3)}
MIMIC = [link('twin'), joint('copy', 'base', 'twin', more=LIMIT + '<mimic joint="shoulder"/>')]


@pytest.mark.parametrize('coupled', [[], MIMIC], ids=['articulated', 'factored'])
@pytest.mark.parametrize(
    'parts',
    [
        ['<link name="tip"/>', joint('idle', 'fore', 'tip')],
        [link('tip', 1, (0.1, 0.2, 0.3), (0, 0, 0)), joint('idle', 'fore', 'tip', **SKEW)],
        [
            '<link name="between"/>',
            link('tip'),
            joint('idle', 'fore', 'between', **SKEW),
            joint('again', 'between', 'tip', xyz=(0.1, 0.2, 0.3), axis=(1, 2, 3)),
        ],
    ],
    ids=['massless', 'point mass on the axis', 'two joints on one axis'],
)
def test_a_singular_mass_matrix_names_the_joint(parts, coupled, backend):
    robot = Robot.from_urdf(urdf(*ARM_PARTS, *parts, *coupled), backend=backend)
    q, v, a = random_state(robot)
    assert np.isfinite(robot.inverse_dynamics(q, v, a)).all()
    for attempt in (
        lambda: robot.forward_dynamics(q, v, a),
        lambda: robot.forward_dynamics([q] * 40, v, a),
        lambda: robot.simulate(q, v),
        lambda: robot.simulate(q, v, torque=lambda t, q, v: a),
    ):
        with pytest.raises(RobodynError, match=r"singular.*'idle'") as error:
            attempt()
        assert 'elbow' not in str(error.value)


def test_derivatives_equal_central_differences(robot):
    state = random_state(robot)
    for function, derivatives in (
        (robot.inverse_dynamics, robot.inverse_dynamics_derivatives),
        (robot.forward_dynamics, robot.forward_dynamics_derivatives),
    ):
        for argument, matrix in enumerate(derivatives(*state)):
            nudges = np.zeros((3, robot.nv, robot.nv))
            nudges[argument] = 1e-6 * np.eye(robot.nv)
            change = function(*state[:, None] + nudges) - function(*state[:, None] - nudges)
            assert_close(matrix, change.T / 2e-6, 1e-6)
            assert_close(derivatives(*state[:, None])[argument], matrix[None], 1e-12)


def test_the_regressor_times_the_parameters_is_the_torque(robot):
    robot = Robot(robot.with_payload('link3', 2.0).model.with_joint_values(stiffness=0.0))
    q, v, a = random_state(robot, rows=(5,))
    values = list(robot.regressor_parameters().values())
    assert_close(robot.torque_regressor(q, v, a) @ values, robot.inverse_dynamics(q, v, a))
