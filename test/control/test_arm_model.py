import pytest

from robodyn_ros import Robot
from robodyn_ros.control.arm_model import ArmModel
from support.robots import ARM_PARTS, LIMIT, joint, link, urdf


@pytest.mark.parametrize(
    ('joints', 'mimic', 'coupled'),
    [
        (['shoulder'], '', ['elbow']),
        (['elbow'], '', ['shoulder']),
        (['shoulder', 'elbow'], '', []),
        (['shoulder', 'elbow'], '<mimic joint="second"/>', ['second']),
    ],
)
def test_only_joints_that_share_a_link_with_those_in_use_are_coupled(joints, mimic, coupled):
    """A monitor and a controller's program are made anew whenever a coupled joint has moved."""
    kind = 'revolute' if mimic else 'fixed'
    finger = link('finger'), joint('pinch', 'fore', 'finger', kind, more=LIMIT + mimic)
    text = urdf(*ARM_PARTS, *finger, link('other_arm'), joint('second', 'base', 'other_arm'))
    assert ArmModel(Robot.from_urdf(text, backend='python'), joints).coupled == coupled
