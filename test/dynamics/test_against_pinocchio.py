import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from support.data import example_urdfs, files_or_skip
from support.oracle import Oracle
from support.robots import assert_close, random_state, random_urdf

# The examples that are broken, with what the error must say.
REFUSED = {'alex_psyonic_hands.urdf': 'mimic of unknown joint', 'ur3.urdf': 'no <link>'}


def assert_same_dynamics(robot, oracle):
    q, v, a = random_state(robot)
    tau, matrix = oracle.inverse_dynamics(q, v, a), oracle.mass_matrix(q)
    assert_close(robot.inverse_dynamics(q, v, a), tau)
    assert_close(robot.mass_matrix(q), matrix)
    if robot.nv and np.linalg.cond(matrix) < 1e12:
        assert_close(robot.forward_dynamics(q, v, a), oracle.forward_dynamics(q, v, a))


@pytest.mark.parametrize('path', files_or_skip(example_urdfs(), 'example-robot-data is absent'))
def test_example_robots(path, backend):
    if path.name in REFUSED:
        with pytest.raises(RobodynError, match=REFUSED[path.name]):
            Robot.from_urdf(path, backend=backend)
        return
    robot = Robot.from_urdf(path, backend=backend).rigid()
    assert robot.backend == backend
    assert_same_dynamics(robot, Oracle(path.read_text(), robot.joint_names))


@pytest.mark.parametrize('seed', range(6))
def test_every_quantity_on_random_trees(seed, backend):
    text = random_urdf(seed, mimic=seed % 2)
    robot = Robot.from_urdf(text, backend=backend)
    oracle = Oracle(text, robot.joint_names)
    assert_same_dynamics(robot, oracle)
    q, v, a = random_state(robot, seed)
    assert_close(robot.gravity_torque(q), oracle.inverse_dynamics(q, 0 * v, 0 * a))
    assert_close(robot.coriolis_matrix(q, v), oracle.coriolis_matrix(q, v))
    assert_close(robot.energy(q, v), oracle.energy(q, v))
    random = np.random.default_rng(seed)
    wrenches = {link: random.normal(0, 10, 6) for link in robot.link_names}
    expected = oracle.inverse_dynamics(q, v, a, wrenches)
    assert_close(robot.inverse_dynamics(q, v, a, wrenches), expected)
    for link in robot.link_names:
        assert_close(robot.pose(q, link), oracle.pose(q, link))
        for frame in ('world', 'local'):
            assert_close(robot.jacobian(q, link, frame), oracle.jacobian(q, link, frame))
