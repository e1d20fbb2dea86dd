import numpy as np
import pytest
from scipy.linalg import expm

from robodyn_ros import Robot
from robodyn_ros.errors import SingularMassError
from robodyn_ros.estimation.gains import propose_gains
from support.data import example_urdf
from support.plants import arm


def spectral_radius(mass, kp, kd, period, periods_late):
    """Of the sampled loop, with a held torque that comes whole periods after its state."""
    n = len(mass)
    system = np.zeros((3 * n, 3 * n))
    system[:n, n : 2 * n] = np.eye(n)
    system[n : 2 * n, 2 * n :] = np.linalg.inv(mass)
    size = (2 + periods_late) * n
    loop = np.eye(size, k=n)
    loop[: 2 * n] = 0.0
    loop[: 2 * n, : 3 * n] = expm(system * period)[: 2 * n]
    loop[-n:, : 2 * n] = -np.hstack([np.diag(kp), np.diag(kd)])
    return np.abs(np.linalg.eigvals(loop)).max()


@pytest.mark.parametrize('rate', [100.0, 1000.0])
@pytest.mark.parametrize('name', ['ur5_robot.urdf', 'panda.urdf'])
def test_the_loop_is_stable_in_any_pose_at_twice_the_gains(name, rate):
    robot = Robot.from_urdf(example_urdf(name))
    kp, kd, _, delay = propose_gains(robot, rate)
    limits = np.array([(j.limits.lower, j.limits.upper) for j in robot.model.coordinate_joints()])
    poses = np.random.default_rng(1).uniform(*limits.T, (20, robot.nv))
    for mass in robot.mass_matrix(poses):
        assert spectral_radius(mass, 2 * kp, 2 * kd, 1 / rate, round(delay * rate)) < 1.0


def test_a_faster_loop_and_a_rotor_allow_more():
    robot = Robot.from_urdf(arm())
    geared = Robot.from_urdf(arm(), calibration={'joints': {'j5': {'rotor_inertia': 0.1}}})
    assert (propose_gains(robot, 1000.0).kp > propose_gains(robot, 100.0).kp).all()
    assert propose_gains(geared, 500.0).kd[5] > 10 * propose_gains(robot, 500.0).kd[5]


def test_a_massless_joint_has_no_gains():
    with pytest.raises(SingularMassError, match='j0'):
        propose_gains(Robot.from_urdf(arm(inertial=lambda name, *_: f'<link name="{name}"/>')), 500)
