import pytest

from robodyn_ros import Robot
from support.robots import ARM


@pytest.mark.parametrize(('distance', 'codes'), [(1.5, []), (9.81, ['model.payload'])])
def test_a_payload_far_outside_the_robot_is_a_problem(distance, codes):
    robot = Robot.from_urdf(ARM, backend='python').with_payload('fore', 0.5, (0, 0, distance))
    assert [problem.code for problem in robot.problems] == codes
