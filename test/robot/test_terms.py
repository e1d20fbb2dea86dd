import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.robot.terms import TERMS, Terms
from support.robots import ARM, assert_close, random_state

DRIVE = {'damping': 2.0, 'friction': 3.0, 'stiffness': 5.0, 'rotor_inertia': 0.5}


def test_each_term_is_switched_alone_and_they_add_up(backend):
    calibration = {'joints': {'shoulder': DRIVE, 'elbow': DRIVE}}
    robot = Robot.from_urdf(ARM, calibration=calibration, backend=backend).with_payload('fore', 1)
    q, v, a = random_state(robot)
    expected = {
        'inertia': robot.mass_matrix(q) @ a,
        'coriolis': robot.coriolis_matrix(q, v) @ v,
        'gravity': robot.gravity_torque(q),
        'damping': 2 * v,
        'friction': 3 * np.tanh(v / 0.01),
        'spring': 5 * q,
    }
    for term in TERMS:
        assert_close(Terms(robot, [term]).torque(q, v, a), expected[term])
    assert_close(Terms(robot, TERMS).torque(q, v, a), robot.inverse_dynamics(q, v, a))
    assert not Terms(robot, []).torque(q, v, a).any()
    scaled = Terms(robot, ['friction', 'coriolis'], 0.5).torque(q, v, a, loss_velocity=-v)
    assert_close(scaled, expected['coriolis'] - 0.5 * expected['friction'])


def test_an_unknown_term_is_refused():
    with pytest.raises(RobodynError, match="did you mean 'gravity'"):
        Terms(Robot.from_urdf(ARM, backend='python'), ['gravty'])
