import numpy as np
import pytest

from robodyn_ros import Inertia, RobodynError
from support.oracle import pin
from support.robots import assert_close


def assert_same(ours, theirs):
    assert_close([ours.mass, *ours.com], [theirs.mass, *theirs.lever])
    assert_close(ours.tensor, theirs.inertia)


def test_shapes_sums_and_frames_equal_pinocchios():
    box, their_box = Inertia.box(2, (0.1, 0.2, 0.3)), pin.Inertia.FromBox(2, 0.1, 0.2, 0.3)
    can, their_can = Inertia.cylinder(3, 0.1, 0.5), pin.Inertia.FromCylinder(3, 0.1, 0.5)
    ball, their_ball = Inertia.sphere(4, 0.2), pin.Inertia.FromSphere(4, 0.2)
    pose = pin.exp6(np.array([0.1, -0.2, 0.3, 0.4, 0.5, -0.6]))
    assert_same(box, their_box)
    assert_same(can, their_can)
    assert_same(ball, their_ball)
    total = sum([box.transformed(pose.homogeneous), can, ball])
    assert_same(total, pose.act(their_box) + their_can + their_ball)


def test_a_forearm_of_a_rod_and_a_cylinder():
    rod = Inertia.rod(1.2, 0.4, axis=(1, 0, 0), com=(0.2, 0, 0))
    forearm = rod + Inertia.cylinder(0.8, 0.04, 0.05, axis=(0, 2, 0), com=(0.38, 0, 0))
    assert_close([forearm.mass, *forearm.com], [2, 0.272, 0, 0])
    assert forearm.tensor_about((0, 0, 0))[1, 1] == pytest.approx(0.1802, abs=5e-5)


def test_principal_axes():
    tensor = [[2, -0.3, 0], [-0.3, 1.5, 0], [0, 0, 2.5]]
    moments, axes = Inertia(1, tensor=tensor).principal_axes()
    assert moments == pytest.approx([1.359, 2.141, 2.5], abs=5e-4)
    assert_close(axes @ np.diag(moments) @ axes.T, tensor)
    assert np.linalg.det(axes) == pytest.approx(1)


def test_validity():
    assert Inertia.rod(1, 1).is_valid
    for tensor in (np.diag([1, 1, 3]), -np.eye(3), np.tri(3)):
        assert not Inertia(1, tensor=tensor).is_valid


@pytest.mark.parametrize(
    ('make', 'cause'),
    [
        (lambda: Inertia.box(1, (1, -1, 1)), 'size'),
        (lambda: Inertia.sphere(-1, 1), 'mass'),
        (lambda: Inertia.rod(1, 1, axis=(0, 0, 0)), 'axis'),
        (lambda: Inertia(1, tensor=[1, 2, 3]), 'tensor'),
        (lambda: Inertia(1).transformed(np.ones((4, 4))), 'rigid'),
    ],
)
def test_bad_values_are_named(make, cause):
    with pytest.raises(RobodynError, match=cause):
        make()
