"""The real-time controller's feedforward for a robot with gear terms."""

import numpy as np
import pytest

from support.controller import JOINTS, POSE, STEP, demo_arm, demo_program
from support.gears import GEAR, followed, gear_friction

SPEEDS = np.outer(np.r_[np.full(100, 0.1), np.full(150, -0.05)], np.ones(7))
POSES = POSE + np.cumsum(SPEEDS * STEP, axis=0)
LOAD = demo_arm().robot.gravity_torque(POSES)


@pytest.fixture
def core(started, tmp_path):
    """Following a reference at rest, on an arm that compensates gravity itself."""
    (tmp_path / 'c.yaml').write_text(f'joints: {dict.fromkeys(JOINTS, GEAR)}')
    options = {'calibration': str(tmp_path / 'c.yaml'), 'commands__torque_rate_limit': 1e9}
    core = started(text=demo_program(terms=['damping', 'friction'], **options))
    efforts(core, np.zeros((250, 7)))
    return core


def efforts(core, speeds, start=POSE):
    """The arm is where the reference is, so there is no feedback."""
    rows = []
    for pose, speed in zip(start + np.cumsum(speeds * STEP, axis=0), speeds, strict=True):
        assert core.offer_heartbeat('idle 0')
        core.update((pose, speed), (pose, speed, 0.0))
        rows.append(core.command.effort)
    assert core.status.mode == 'following'
    return np.array(rows)


def test_the_friction_follows_the_reference_through_a_reversal_and_fades_at_rest(core):
    expected = gear_friction(SPEEDS, LOAD, followed(SPEEDS * STEP))
    np.testing.assert_allclose(efforts(core, SPEEDS), expected, atol=1e-9)
    resting = efforts(core, np.zeros((800, 7)), POSES[-1])
    assert (np.diff(resting, axis=0) > 0.0).all()
    assert np.abs(resting[-1]).max() < 2e-3


def test_the_safe_output_holds_no_friction(core):
    efforts(core, SPEEDS)
    core.stop()
    assert not core.command.effort.any()
