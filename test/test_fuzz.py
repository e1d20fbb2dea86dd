"""Damaged calibration and CSV files give a result or a RobodynError, and nothing else."""

import contextlib
import os
import random

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.logs import read_log
from support.robots import ARM

ROUNDS = int(os.environ.get('FUZZ_ROUNDS', 300))
PIECES = [
    *b'[]{}:,;"\'\t\n\r &*!|>#-.e\0\xff',
    b'1e999',
    b'nan',
    b'-0',
    b'9' * 400,
    b'&a ',
    b'*a',
    b'? ',
]
CALIBRATION = b"""format: 1
links: {upper: {mass: 2.5, com: [0.1, 0, 0], inertia: [0.02, 0, 0, 0.03, 0, 0.04]}}
payloads:
  fore: {mass: 1}
joints:
  elbow: {damping: 1.5, friction: 2, friction_speed: 0.02, scale: -1, offset: 0.1}
coupling: {elbow: {shoulder: 1}}
collision:
  elbow: {push: [6.1, 1.2, 0.3, 15.0], bump: 2}
"""
COLUMNS = [
    f'{j}.{kind}' for j in ('shoulder', 'elbow') for kind in ('position', 'velocity', 'effort')
]
ROWS = [
    ','.join(f'{x:.4f}' for x in (t, *[np.sin(t), np.cos(t), t] * 2)) for t in np.arange(12) / 50
]
CSV = '\n'.join([','.join(['time', *COLUMNS]), *ROWS]).encode()


def damaged(content, seed):
    chance, data = random.Random(seed), bytearray(content)
    for _ in range(chance.randint(1, 4)):
        start, piece = chance.randrange(len(data) + 1), chance.choice(PIECES)
        copied = content[chance.randrange(len(content)) :][: chance.randrange(60)]
        inserted = chance.choice([b'', copied, bytes([piece]) if isinstance(piece, int) else piece])
        data[start : start + chance.choice([0, 0, 1, 1, 5, 50, 500])] = inserted
    return data


@pytest.mark.filterwarnings('error')
def test_damaged_calibrations(tmp_path):
    path, loaded = tmp_path / 'calibration.yaml', 0
    for seed in range(ROUNDS):
        path.write_bytes(damaged(CALIBRATION, seed))
        with contextlib.suppress(RobodynError):
            robot = Robot.from_urdf(ARM, calibration=path, backend='python')
            assert np.isfinite(robot.predicted_effort([1, 1], [1, 1], [1, 1])).all()
            loaded += 1
    assert 0 < loaded < ROUNDS


@pytest.mark.filterwarnings('error')
def test_damaged_logs(tmp_path):
    path, loaded, robot = tmp_path / 'log.csv', 0, Robot.from_urdf(ARM, backend='python')
    for seed in range(ROUNDS):
        path.write_bytes(damaged(CSV, seed))
        with contextlib.suppress(RobodynError):
            log = read_log(path, robot)
            assert (np.diff(log.time) > 0).all()
            assert np.isfinite([log.position, log.velocity, log.effort]).all()
            loaded += 1
    assert 0 < loaded < ROUNDS


def test_a_calibration_that_is_no_file_is_refused_unread():
    with pytest.raises(RobodynError, match='not a file'):
        Robot.from_urdf(ARM, calibration='/dev/zero', backend='python')
