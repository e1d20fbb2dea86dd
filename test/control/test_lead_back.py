"""What a change of payload does to an arm that its gains hold off its pose."""

import numpy as np
import pytest

from support.pipeline import Rig
from support.robots import assert_close

POSE = np.array([0.3, -0.4])
LOAD = ('fore', 1.0, (0.2, 0.0, 0.0))
HOLDING = {'joints': ['shoulder', 'elbow'], 'terms': ['gravity'], 'reference_source': 'trajectory'}
HOLDING |= {'commands.enabled': True, 'commands.kp': 200, 'commands.torque_rate_limit': 1e9}


def sagging(changes=None):
    """The arm at rest where its gains bear the load."""
    rig = Rig(HOLDING | (changes or {}))
    rig.tick(POSE)
    robot = rig.pipeline.arm.robot
    q = POSE
    for _ in range(30):
        q = POSE - (robot.with_payload(*LOAD).gravity_torque(q) - robot.gravity_torque(q)) / 200
    rig.glide(q)
    return rig, q, rig.tick(q)[1]


def test_the_command_does_not_jump_and_the_reference_glides_back():
    rig, q, before = sagging()
    rig.set_payload(*LOAD)
    assert_close(rig.tick(q)[1], before, 1e-5)
    assert rig.pipeline.supervisor.last_ending == 'hold: the payload changed'
    path = []
    for _ in range(70):
        rig.tick(q, seconds=0.01)
        path.append(rig.reference())
    _, position, velocity = map(np.array, zip(*path, strict=True))
    assert_close(np.gradient(position, 0.01, axis=0), velocity, 0.01)
    assert_close(position[-1], POSE)


def test_a_second_change_on_the_way_still_ends_at_the_pose():
    rig, q, _ = sagging()
    for mass in (1.0, 1.1):
        rig.set_payload('fore', mass)
        rig.tick(q, seconds=0.1)
    assert_close(rig.pipeline.supervisor.mode.reference(rig.now + 1.0).position, POSE)


@pytest.mark.parametrize('case', ['in motion', 'no gravity term', 'no gain', 'no new payload'])
def test_otherwise_the_mode_goes_on(case):
    changes = {'no gravity term': {'terms': ['inertia']}, 'no gain': {'commands.kp': [200, 0]}}
    rig, _, _ = sagging(changes.get(case))
    if case == 'in motion':
        rig.follow((1.0, [0.0, 0.0], [0.0, 0.0]))
    mode = rig.pipeline.supervisor.mode
    if case == 'no new payload':
        rig.set({'gravity': [0.0, 0.0, -9.0]})
    else:
        rig.set_payload(*LOAD)
    assert rig.pipeline.supervisor.mode is mode
