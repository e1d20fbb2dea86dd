"""The gear terms, in every user of the law, against the law written out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from robodyn_ros import RobodynError, Robot
from robodyn_ros.codegen.compiled import Kernels
from robodyn_ros.estimation.history import clipped_sum
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.robot.simulated_arm import SimulatedArm
from robodyn_ros.robot.terms import Terms
from support.gears import GEAR, followed, gear_friction
from support.logs import run_json
from support.oracle import Oracle
from support.robots import ARM, assert_close, joint, link, random_state, random_urdf, urdf


def geared(text=ARM, backend='python', **changes):
    model = Robot.from_urdf(text, backend='python').model
    return Robot(model.with_joint_values(**GEAR | changes), backend)


def test_the_torque_is_pinocchios_and_the_law(backend):
    robot = geared(backend=backend)
    oracle = Oracle(ARM, robot.joint_names)
    for q, v, a in zip(*random_state(robot, rows=(5,)), strict=True):
        v = v * [1.0, 0.01]
        load = oracle.inverse_dynamics(q, 0 * v, 0 * a)
        expected = oracle.inverse_dynamics(q, v, a) + gear_friction(v, load)
        assert_close(robot.inverse_dynamics(q, v, a), expected)


@pytest.mark.parametrize('seed', range(3))
def test_the_algorithms_agree_with_each_other(seed):
    robot = geared(random_urdf(seed, size=5, mimic=bool(seed % 2)))
    q, v, a = random_state(robot, seed)
    tau = robot.inverse_dynamics(q, v, a)
    assert_close(robot.forward_dynamics(q, v, tau), a, 1e-8)
    assert_close(robot.torque_regressor(q, v, a) @ [*robot.regressor_parameters().values()], tau)
    v[0] = 0.0  # A power under one is steepest here.
    steps = 1e-7 * np.eye(robot.nv)
    for place, derivative in enumerate(robot.inverse_dynamics_derivatives(q, v, a)):
        ahead, behind = (
            robot.inverse_dynamics(
                *(x + way * steps * (k == place) for k, x in enumerate((q, v, a)))
            )
            for way in (1, -1)
        )
        assert_close(derivative, (ahead - behind).T / 2e-7, 1e-6)


def test_a_robot_without_gear_terms_keeps_its_kernels_and_its_regressor():
    plain = Robot.from_urdf(ARM, backend='python')
    shaped = Robot(plain.model.with_joint_values(presliding_travel=1.0, damping_exponent=0.5))
    assert shaped.model.tree == geared().rigid().model.tree == plain.model.tree
    assert (len(plain.regressor_parameters()), len(geared().regressor_parameters())) == (26, 32)


def test_the_memory_follows_a_coupled_drive():
    changes = {'joints': {'elbow': GEAR}, 'coupling': {'elbow': {'shoulder': -2.0}}}
    robot = Robot.from_urdf(ARM, calibration=changes, backend='python')
    kernels, (q, v, _) = Kernels(robot.model, 'python'), random_state(robot)
    memory = kernels['moved_memory'](np.zeros(4), [1e-4, 5e-5])
    assert_close(memory, [0.5, 0.02, -0.75, -0.03])
    speed, load = v[1] - 2 * v[0], robot.gravity_torque(q)[1]
    added = gear_friction(speed, load, memory[2:]) - gear_friction(speed, load)
    assert_close(kernels['memory_torque'](memory, q, v), [-2 * added, added])


@pytest.mark.parametrize('count', [1, 2, 16, 17, 1000])
def test_a_long_log_is_followed_as_a_loop_would(count):
    travel = np.random.default_rng(count).normal(0, 2e-3, count)
    assert_close(clipped_sum(0.3, travel / 5e-3), followed(travel, 0.3)[1])


def test_gravity_loads_the_gears_even_where_the_arm_compensates_it():
    robot = geared()
    q, v, a = random_state(robot)
    dry = gear_friction(v, robot.gravity_torque(q)) - 0.5 * v * (v * v + 1e-4) ** -0.15
    assert_close(Terms(robot, ['friction'], 0.5).torque(q, v, a), 0.5 * dry)


def test_a_simulation_is_scipys():
    text = urdf(link('rod', 2.0, (0.3, 0, 0)), joint('j', 'base', 'rod', axis=(0, 1, 0)))
    robot = geared(text, 'auto')
    inertia, weight = robot.mass_matrix([0.0])[0, 0], robot.gravity_torque([0.0])[0]

    def rates(_, state):
        q, v, *z = state
        load, z = weight * np.cos(q), np.clip(z, -1, 1)
        a = -(load + gear_friction(v, load, z)) / inertia
        return [v, a, *np.where(z * np.sign(v) >= 1, 0.0, v / np.array([2e-4, 5e-3]))]

    run = robot.simulate([0.0], [0.0], 2.0, 1e-4, every=500)
    expected = solve_ivp(rates, (0, 2), np.zeros(4), t_eval=run.time, rtol=1e-7, atol=1e-9).y
    np.testing.assert_allclose(run.position[:, 0], expected[0], atol=1e-4)
    np.testing.assert_allclose(run.memory, expected[2:].T.clip(-1, 1), atol=0.05)


@pytest.mark.parametrize(
    ('speed', 'stiff'), [(0.0, False), (0.02, False), (3.0, False), (1.0, True)]
)
def test_an_arm_that_is_left_alone_only_loses_energy(speed, stiff):
    robot = geared(backend='auto', **({'friction_speed': 1e-6} if stiff else {}))
    run = robot.simulate([0.3, 0.5], [speed, -speed], 3.0, energy_balance=True)
    scale = run.balance.dissipated[-1]
    assert scale > 1.0
    assert np.abs(run.balance.residual).max() < 2e-3 * scale
    assert np.diff(run.energy.total).max() < 2e-5 * scale
    assert np.diff(run.balance.dissipated).min() > -2e-5 * scale
    assert np.abs(run.memory).max() == 1.0


def test_a_gear_holds_a_small_torque_without_creeping():
    robot = geared(backend='auto').with_gravity((0, 0, 0))
    run = robot.simulate([0, 0], [0, 0], 4.0, torque=[0.3, 0.0], every=1000)
    assert run.position[-1, 0] == pytest.approx(0.3 / (0.6 / 2e-4 + 0.4 / 5e-3), rel=0.5)
    assert run.position[-1, 0] == pytest.approx(run.position[-2, 0], abs=1e-7)


def test_a_run_goes_on_from_its_memory_and_rollouts_start_settled():
    robot, q, v = geared(backend='auto', friction_speed=0.2), [0.3, 0.5], [0.05, -0.02]
    whole, first = robot.simulate(q, v, 0.02, 1e-4), robot.simulate(q, v, 0.01, 1e-4)
    rest = robot.simulate(
        first.position[-1], first.velocity[-1], 0.01, 1e-4, memory=first.memory[-1]
    )
    assert_close(rest.velocity[-1], whole.velocity[-1])
    assert_close(
        robot.rollouts(q, [v, v], np.zeros((2, 200, 2)), 1e-4).velocity[1], whole.velocity[1:]
    )
    for memory, cause in (([0.0], 'memory must have shape'), ([2.0] * 4, 'from -1 to 1')):
        with pytest.raises(RobodynError, match=cause):
            robot.simulate(q, v, memory=memory)


def test_the_simulated_arm_keeps_its_memory_from_tick_to_tick():
    arm = SimulatedArm(geared(backend='auto').with_gravity((0, 0, 0)), [0.0, 0.0])
    arm.command([0.3, 0.0])
    for _ in range(300):
        arm.advance(0.01)
    assert 0.0 < arm.position[0] < 3e-4


def test_a_file_is_format_2_only_if_it_must_be(tmp_path):
    old = Calibration(
        joints={'elbow': {'friction': 1}}, collision={'elbow': {'push': [1, 0, 0, 2]}}
    )
    assert old.to_mapping()['format'] == 1
    for new in (
        replace(old, joints={'elbow': GEAR}),
        replace(old, collision={'elbow': {'push': [1, 0, 0, 2, 0.1, 0.8]}}),
        replace(old, collision={'elbow': {'wait': 0.02, 'drift': 0.1}}),
    ):
        new.save(tmp_path / 'new.yaml')
        assert (tmp_path / 'new.yaml').read_text().startswith('format: 2\n')
        assert Calibration.load(tmp_path / 'new.yaml') == new


@pytest.mark.parametrize(
    ('section', 'entry', 'cause'),
    [
        ('joints', {'presliding_travel': 0}, 'must not be zero'),
        ('joints', {'load_friction': -0.1}, 'must not be negative'),
        ('collision', {'wait': 20}, 'wait must be from 0 to 1'),
        ('collision', {'drift': [0.1]}, 'must be one number'),
        ('collision', {'push': [1, 0, 0, 0, 1]}, 'may follow'),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(section, entry, cause):
    with pytest.raises(RobodynError, match=cause):
        Calibration.from_mapping({section: {'elbow': entry}})


def test_an_exported_urdf_gets_all_the_dry_friction(tmp_path, capsys):
    (tmp_path / 'arm.urdf').write_text(ARM)
    Calibration(joints={'elbow': GEAR}).save(tmp_path / 'c.yaml')
    options = ('--calibration', tmp_path / 'c.yaml', '-o', tmp_path / 'new.urdf')
    [problem] = run_json(capsys, 'export', tmp_path / 'arm.urdf', *options)['problems']
    assert 'load_friction' in problem['message']
    exported = Robot.from_urdf(tmp_path / 'new.urdf', backend='python')
    assert exported.model.joints['elbow'].friction == pytest.approx(1.3)
