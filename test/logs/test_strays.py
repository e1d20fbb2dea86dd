import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.logs import LogError, read_log
from support.robots import ARM

ROBOT = Robot.from_urdf(ARM, backend='python')
TIME = np.arange(300) * 0.01
POSES = np.column_stack([0.4 + 0.5 * np.sin(TIME), -0.8 + 0.3 * np.cos(2 * TIME)])


def read(tmp_path, time, poses):
    path = tmp_path / 'log.csv'
    header = 'time,shoulder.position,elbow.position,shoulder.effort,elbow.effort'
    rows = np.column_stack([time, poses, np.sin(poses)])[np.argsort(time)]
    np.savetxt(path, rows, delimiter=',', header=header, comments='')
    return read_log(path, ROBOT)


@pytest.mark.parametrize('first', [-0.003, 0.503], ids=['first', 'later'])
@pytest.mark.parametrize('pose', [[0, 0], [-1.5, 1.0]])
def test_a_second_publishers_rows_are_named_and_left_out(tmp_path, first, pose):
    if first < 0 and any(pose):
        first += 0.01  # Of two poses that could both be the arm's, the earlier is believed.
    times = np.arange(first, 2.9, 0.1)
    log = read(tmp_path, 1 + np.r_[TIME, times], np.r_[POSES, [pose] * len(times)])
    np.testing.assert_allclose(log.position, POSES, atol=1e-12)
    (problem,) = [p for p in log.problems if p.code == 'log.second_publisher']
    assert f'{len(times)} rows' in problem.message


def test_an_arm_that_returns_to_one_pose_again_and_again_keeps_every_row(tmp_path):
    poses = np.tile(0.04 * np.abs(np.arange(-15, 15)), 10)[:, None] * [1, -1]
    np.testing.assert_allclose(read(tmp_path, TIME, poses).position, poses, atol=1e-12)


def test_a_periodic_motion_from_a_slow_bus_keeps_every_row(tmp_path):
    time = np.arange(5000) * 0.002
    poses = np.round(0.2 + np.sin(np.pi * (np.arange(5000) // 25 * 0.05)), 4)[:, None] * [1, -1]
    np.testing.assert_allclose(read(tmp_path, time, poses).position, poses, atol=1e-12)


def test_encoder_counts_are_refused(tmp_path):
    with pytest.raises(LogError, match=r"'shoulder'.*encoder counts"):
        read(tmp_path, TIME, np.round(2048 + 652 * POSES))
