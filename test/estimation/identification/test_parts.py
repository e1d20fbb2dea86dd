"""The pieces of a fit, each against something that it does not share code with."""

import numpy as np
import pytest
from scipy.optimize import nnls

from robodyn_ros import Robot
from robodyn_ros.estimation.identification import bodies
from robodyn_ros.estimation.identification.drives import Drives
from robodyn_ros.estimation.identification.solver import MatrixConstraints, minimize
from support.plants import arm
from support.robots import assert_close, random_state, random_urdf


@pytest.mark.parametrize('seed', range(5))
def test_the_solver_agrees_with_non_negative_least_squares(seed):
    random = np.random.default_rng(seed)
    rows, target = 100 * random.normal(size=(30, 8)), 300 * random.normal(size=30)
    constraints = MatrixConstraints(np.ones((8, 1, 1)), np.ones((8, 1, 1)), np.arange(8))
    gradient = rows.T @ (target - rows.sum(axis=1))
    [x] = minimize((rows.T @ rows)[None], gradient[None], constraints)
    assert (x > -1.0).all()
    np.testing.assert_allclose(1.0 + x, nnls(rows, target)[0], atol=1e-4)


@pytest.mark.parametrize('seed', range(5))
def test_the_solver_finds_the_nearest_positive_definite_matrix(seed):
    random = np.random.default_rng(seed)
    units = np.array([bodies.pseudo_inertia(unit) for unit in np.eye(10)])
    wanted = np.tensordot(random.normal(size=10), units, 1)
    flat = 1e3 * units.reshape(10, 16)
    constraints = MatrixConstraints(np.eye(4)[None], units, np.zeros(10, int))
    gradient = 1e3 * flat @ (wanted - np.eye(4)).ravel()
    [x] = minimize((flat @ flat.T)[None], gradient[None], constraints)
    values, vectors = np.linalg.eigh(wanted)
    nearest = vectors * np.maximum(values, 0.0) @ vectors.T
    np.testing.assert_allclose(np.eye(4) + constraints.change(x)[0], nearest, atol=1e-5)


def test_problems_that_are_solved_together_do_not_affect_each_other():
    random = np.random.default_rng(0)
    rows = random.normal(size=(4, 30, 8)) * np.logspace(-1, 3, 4)[:, None, None]
    hessians, gradients = rows.swapaxes(1, 2) @ rows, 30 * (rows**3).sum(axis=1)
    constraints = MatrixConstraints(np.ones((8, 1, 1)), np.ones((8, 1, 1)), np.arange(8))
    alone = [minimize(hessians[[k]], gradients[[k]], constraints)[0] for k in range(4)]
    np.testing.assert_allclose(minimize(hessians, gradients, constraints), alone, 1e-9)


@pytest.mark.parametrize('seed', range(5))
def test_a_body_is_split_among_links_among_its_links_exactly_and_physically(seed):
    robot = Robot.from_urdf(random_urdf(seed, size=12), backend='python')
    random, described = np.random.default_rng(seed), robot.regressor_parameters()
    for part in bodies.link_bodies(robot.model, 10.0, np.ones(robot.nv, bool)):
        joint = robot.model.tree.bodies[part.index - 1].joint
        own = [x for name, x in described.items() if name.startswith(f'{joint}.')]
        assert_close(part.start, own[:10])
        root = random.normal(size=(4, 4))
        wanted = bodies.parameters_of(root @ root.T)
        links = part.split_among_links(wanted)
        assert not any(inertia.defect() for inertia in links.values())
        assert_close(sum(links[k].moved(part.poses[k]).parameters() for k in links), wanted, 1e-7)


@pytest.mark.parametrize('gears', [{}, {'load_friction': 0.1, 'damping_exponent': 0.7}])
def test_the_drives_columns_are_the_regressors(gears):
    changes = {'coupling': {'j5': {'j4': 0.7}}, 'joints': {'j2': {'friction_speed': 0.5, **gears}}}
    robot = Robot.from_urdf(arm(), calibration=changes, backend='python')
    q, v, a = random_state(robot, rows=(5,))
    drives, names = Drives.of(robot.model), list(robot.regressor_parameters())
    chosen = [
        names.index(f'{joint}.{value}') for joint in robot.joint_names for value in drives.fields
    ]
    expected = robot.torque_regressor(q, v, a)[:, :, chosen]
    assert_close(drives.columns(v, a, robot.gravity_torque(q)), expected)
