import re

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from support.data import example_urdf
from support.robots import ARM, assert_close, joint, link, random_state, random_urdf, urdf


def slider(backend, more='<limit lower="-1" upper="1" effort="9" velocity="9"/>'):
    """2 kg on a level rail."""
    rail = joint('rail', 'base', 'cart', 'prismatic', more=more)
    return Robot.from_urdf(urdf(link('cart', 2.0), rail), backend=backend)


@pytest.mark.parametrize('torque', [[1.0, -0.5], lambda t, q, v: np.sin(5 * t) - q - 0.1 * v])
def test_fourth_order_convergence(torque, backend):
    robot = Robot.from_urdf(ARM, backend=backend)
    ends = [
        robot.simulate([0.3, -0.5], [1, 2], 0.4, step, torque).position[-1]
        for step in (0.004, 0.002, 0.001)
    ]
    order = np.log2(np.linalg.norm(ends[0] - ends[1]) / np.linalg.norm(ends[1] - ends[2]))
    assert order == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize('seed', range(4))
def test_an_undamped_tree_keeps_its_energy(seed, backend):
    robot = Robot.from_urdf(random_urdf(seed, mimic=seed % 2), backend=backend)
    q, v, _ = random_state(robot, seed)
    energy = robot.simulate(q, v, 0.5, 5e-4).energy
    assert np.ptp(energy.total) < 1e-8 * np.ptp(energy.kinetic)
    assert_close(energy[:, 0] + energy[:, 1], energy[:, 2])


def test_agrees_with_mujoco(backend):
    mujoco = pytest.importorskip('mujoco')
    text = re.sub(
        r'<(visual|collision)>.*?</\1>', '', example_urdf('ur5_robot.urdf').read_text(), flags=re.S
    )
    model = mujoco.MjModel.from_xml_string(text)
    model.opt.integrator, model.opt.timestep = mujoco.mjtIntegrator.mjINT_RK4, 1e-3
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    data = mujoco.MjData(model)
    robot = Robot.from_urdf(text, backend=backend)
    data.qpos, data.qvel, data.qfrc_applied = q, v, tau = random_state(robot)
    mujoco.mj_step(model, data, 300)
    assert_close(robot.simulate(q, v, 0.3, torque=tau).position[-1], data.qpos, 1e-7)


@pytest.mark.parametrize(
    ('duration', 'step', 'every', 'indices'),
    [
        (0.07, 0.01, 1, range(8)),
        (0.07, 0.01, 3, [0, 3, 6, 7]),
        (0.025, 0.01, 100, [0, 3]),
        (0, 0.01, 1, [0]),
        (0.5, 1e-4, 2048, [0, 2048, 4096, 5000]),
    ],
)
def test_time_is_step_times_index_and_the_last_step_is_kept(
    duration, step, every, indices, backend
):
    result = slider(backend).simulate([0], [0.5], duration, step, [1.0], every)
    assert result.time.tolist() == [step * index for index in indices]
    assert_close(result.position[:, 0], 0.5 * result.time + 0.25 * result.time**2)
    assert result.energy.shape == (len(indices), 3)


def test_tabulated_torques_are_held_and_zero_before_the_first(backend):
    result = slider(backend).simulate([0], [0], 1, 0.1, [[2], [-4]], torque_times=[0.3, 0.7])
    assert_close(result.velocity[:, 0], [0, 0, 0, 0, 0.1, 0.2, 0.3, 0.4, 0.2, 0, -0.2])


def test_leaving_a_limit_is_one_warning_with_its_time(backend):
    # Out at the top and back, then out at the bottom, all between the rows that are kept.
    result = slider(backend).simulate([0], [3], 5, 1e-3, [-4], every=5000)
    (problem,) = result.problems
    assert (problem.code, problem.severity) == ('sim.limit', 'warning')
    assert re.search(r"'rail'.* t = 0\.382 s", problem.message)
    assert result.position[-1, 0] == pytest.approx(-10)


@pytest.mark.parametrize('torque', [None, lambda t, q, v: 0 * q])
def test_divergence_keeps_what_was_computed(torque, backend):
    result = slider(backend, '<dynamics damping="-1e6"/>').simulate([0], [1], torque=torque)
    assert [problem.code for problem in result.problems] == ['sim.diverged']
    assert 2 < len(result.time) < 1000
    for rows in (result.position, result.velocity, result.energy):
        assert len(rows) == len(result.time)
        assert np.isfinite(rows).all()


def test_a_torque_function_that_turns_nan_ends_the_run(backend):
    def torque(t, q, v):
        return [np.nan if t > 0.2502 else 0.0]

    result = slider(backend).simulate([0], [1], torque=torque, every=100)
    assert result.time.tolist() == pytest.approx([0, 0.1, 0.2, 0.25])
    assert 't = 0.251 s' in result.problems[0].message


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        ({'step': 0}, 'step'),
        ({'step': np.nan}, 'step'),
        ({'duration': -1}, 'duration'),
        ({'duration': 1e300, 'step': 1e-300}, 'too many'),
        ({'duration': 1e9}, 'too many'),
        ({'every': 0}, 'every'),
        ({'every': 1.5}, 'every'),
        ({'torque': [1, 2]}, 'torque'),
        ({'torque': [np.inf]}, 'torque'),
        ({'torque': lambda t, q, v: [1, 2]}, 'torque function'),
        ({'torque': [[1], [2]], 'torque_times': [1, 1]}, 'increase'),
        ({'torque_times': [0]}, 'torque_times'),
        ({'tolerance': 0}, 'tolerance'),
        ({'max_steps': 999}, '1000 steps.*999'),
        ({'max_steps': 2999, 'estimate_error': True}, 'max_steps'),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(RobodynError, match=cause):
        slider('python').simulate([0], [0], **arguments)


@pytest.mark.parametrize('runs', [1, 37])
def test_rollouts_equal_single_simulations(runs, backend):
    robot = Robot.from_urdf(ARM, backend=backend)
    torques = np.random.default_rng(0).normal(0, 3, (runs, 40, 2))
    q, v = random_state(robot, rows=(runs,))[0], [0.5, -1.0]
    result = robot.rollouts(q, v, torques, 0.005)
    for run in (0, runs // 2, runs - 1):
        alone = robot.simulate(
            q[run], v, 0.2, 0.005, torques[run], torque_times=np.arange(40) / 200
        )
        assert_close(result.position[run], alone.position[1:], 1e-12)
        assert_close(result.velocity[run], alone.velocity[1:], 1e-12)


def test_a_rollout_that_diverges_leaves_the_others_whole(backend):
    torques = np.zeros((30, 50, 2))
    torques[3] = 1e200
    result = Robot.from_urdf(ARM, backend=backend).rollouts([0, 1], [0, 0], torques)
    assert np.isnan(result.position[3, -1]).all()
    assert np.isfinite(np.delete(result.position, 3, axis=0)).all()


def test_positions_and_velocities_are_contiguous():
    result = Robot.from_urdf(ARM, backend='python').simulate([0.3, -0.8], [0, 0], 0.01, 0.001)
    assert result.position.flags.c_contiguous
    assert result.velocity.flags.c_contiguous
