"""The feedforward of a robot with gear terms."""

import numpy as np
import pytest
import yaml

from robodyn_ros import Robot
from robodyn_ros.motion.trajectory import Waypoint
from support.gears import GEAR, followed, gear_friction
from support.pipeline import Rig
from support.robots import ARM, assert_close

NAMES = ['shoulder', 'elbow']
Q = np.array([0.3, -0.8])
LOAD = Robot.from_urdf(ARM, backend='python').gravity_torque(Q)


@pytest.fixture
def rig(tmp_path):
    (path := tmp_path / 'gears.yaml').write_text(yaml.dump({'joints': dict.fromkeys(NAMES, GEAR)}))
    settings = {'reference_source': 'controller_state', 'terms': ['damping', 'friction']}
    return Rig({'calibration': str(path), 'joints': NAMES, **settings})


def feedforward(rig, wanted, q=Q, v=(0.0, 0.0)):
    rig.pipeline.take_controller_state(NAMES, Waypoint(0, list(Q), list(wanted), ()), rig.now)
    return np.array(rig.tick(q, v)[0].feedforward)


def test_it_follows_the_reference_through_a_reversal(rig):
    rig.tick(Q)
    speeds = np.outer(np.r_[np.full(100, 0.1), np.full(150, -0.05)], [1.0, -1.0])
    torques = [feedforward(rig, speed) for speed in speeds]
    assert_close(torques, gear_friction(speeds, LOAD, followed(speeds * 1e-3)), 1e-6)


def test_at_rest_it_fades_without_chatter_whatever_the_joint_does(rig):
    rig.tick(Q)
    for _ in range(100):
        feedforward(rig, [0.1, 0.1])
    noise = np.random.default_rng(0).normal(0.0, [[1e-4], [0.02]], (700, 2, 2))
    torques = np.array([feedforward(rig, [0.0, 0.0], Q + dq, v) for dq, v in noise])
    assert (torques[0] > 0.9).all()
    assert (np.diff(torques, axis=0) < 0.0).all()
    assert (torques[-1] > 0.0).all()
    assert (torques[-1] < 0.002).all()


def test_without_a_reference_nothing_is_left(rig):
    rig.tick(Q)
    for _ in range(20):
        feedforward(rig, [0.1, 0.1])
    for _ in range(4):
        output, _ = rig.tick(Q, (0.1, 0.1), seconds=0.1)
    assert output.feedforward == [0.0, 0.0]
    assert not feedforward(rig, [0.0, 0.0]).any()
