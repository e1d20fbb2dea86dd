import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.estimation.collision import CollisionMonitor
from robodyn_ros.robot.simulated_arm import SimulatedArm
from support.robots import ARM


def test_the_reported_effort_explains_the_motion_however_the_commands_jump():
    robot, random = Robot.from_urdf(ARM), np.random.default_rng(0)
    arm, monitor = SimulatedArm(robot, [0.3, -0.8]), CollisionMonitor(robot)
    for tick in range(400):
        arm.command(robot.gravity_torque(arm.position) + random.uniform(-1, 1, 2))
        arm.advance(1e-3)
        monitor.update(tick * 1e-3, arm.position, arm.velocity, arm.measured_effort())
        assert monitor.bands.sizes.max() < 1e-4
    assert monitor.is_ready
    assert arm.velocity.all()


def test_an_arm_that_diverges_is_back_on_its_brakes():
    arm = SimulatedArm(Robot.from_urdf(ARM), [0.3, -0.8])
    arm.command([1e300, 0.0])
    with pytest.raises(RobodynError, match='diverged'):
        arm.advance(3e-3)
    arm.advance(3e-3)
    assert arm.position.tolist() == [0.3, -0.8]
    assert arm.velocity.tolist() == [0.0, 0.0]


def test_a_load_weighs_on_the_arm_until_it_is_let_go():
    robot = Robot.from_urdf(ARM)
    q = [0.3, -0.8]
    for mass in (1.5, 0.0):
        arm = SimulatedArm(robot, q)
        arm.hold('fore', 1.5, (0.2, 0.0, 0.0), np.zeros((3, 3)))
        arm.hold('fore', mass, (0.0, 0.0, 0.0), np.zeros((3, 3)))
        weight = robot.jacobian(q, 'fore').T @ [0.0, 0.0, 9.81 * mass, 0.0, 0.0, 0.0]
        arm.command(robot.gravity_torque(q) + weight)
        arm.advance(1e-3)  # The torque takes this step to arrive.
        before = arm.velocity
        arm.advance(1e-3)
        np.testing.assert_allclose(arm.velocity, before, atol=1e-6)
