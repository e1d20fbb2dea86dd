"""Merging messages into one state."""

import numpy as np
import pytest

from robodyn_ros.control.joint_states import JointStateMessage, StateTracker
from support.pipeline import Rig
from support.robots import ARM_PARTS, joint, link, urdf

GRIPPED = urdf(*ARM_PARTS, link('finger'), joint('grip', 'fore', 'finger', 'prismatic'))
# Each is one object throughout, as the node's reader gives it.
SENDERS = [
    ('elbow', 'shoulder', 'grip'),
    ('grip', 'wheel', 'shoulder', 'elbow'),
    ('wheel', 'elbow', 'shoulder', 'grip'),
    ('shoulder', 'elbow'),
    ('elbow',),
    ('grip',),
    ('wheel',),
]


@pytest.mark.parametrize('seed', range(3))
def test_any_mix_of_whole_and_partial_messages_gives_the_latest_of_each_joint(seed):
    random = np.random.default_rng(seed)
    used = ['elbow', 'shoulder']
    tracker = StateTracker(Rig({'robot_description': GRIPPED, 'joints': used}).pipeline.arm)
    latest = {}
    for stamp in range(1, 300):
        names = SENDERS[random.integers(len(SENDERS)) if stamp > 1 else 0]
        values = random.normal(size=(3, len(names)))
        message = JointStateMessage(stamp, names, *map(tuple, values.tolist()))
        tracker.update(message, float(stamp), 1e9, pytest.fail)
        latest |= {name: (*column, stamp) for name, column in zip(names, values.T, strict=True)}
        if random.random() < 0.2:
            tracker = tracker.copy()
        if random.random() < 0.2:
            assert tracker.positions() == {name: latest[name][0] for name in (*used, 'grip')}
        q, v, effort, stamps = map(list, zip(*(latest[name] for name in used), strict=True))
        state = tracker.state
        assert (state.position, state.velocity) == ([*q, latest['grip'][0]], v)
        assert (state.effort, state.stamp, state.arrival) == (effort, max(stamps), min(stamps))
