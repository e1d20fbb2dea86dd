import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.errors import ArgumentError
from robodyn_ros.logs import Log
from robodyn_ros.motion import playback
from robodyn_ros.motion.recording import smoothed
from support.robots import ARM

ROBOT = Robot.from_urdf(ARM, backend='python')


def log_of(time, position):
    return Log(('shoulder', 'elbow'), time, position, *np.zeros((2, *position.shape)))


def guided(seed, rate):
    """With tremor, noise, uneven stamps, a gap, a joint on its stop, and both ends in motion."""
    random = np.random.default_rng(seed)
    time = np.arange(0.0, 6.0, 1.0 / rate)
    time = time[(time < 2.0) | (time > 2.1)]
    phase = np.outer(time, random.uniform(0.8, 1.5, 2)) + random.uniform(0, 6, 2)
    meant = np.minimum([0.0, 2.8] + 0.5 * np.sin(phase), 3.005)
    tremor = 2e-3 * np.sin(2 * np.pi * 9.0 * time)[:, None]
    stamps = 1.7e9 + time + random.uniform(0.0, 0.4 / rate, len(time))
    return log_of(stamps, meant + tremor + random.normal(0.0, 1e-4, meant.shape)), meant


@pytest.mark.parametrize('rate', [30, 125, 1000])
@pytest.mark.parametrize('seed', range(4))
def test_a_hand_guided_motion_is_played_calmly_and_within_the_limits(seed, rate):
    log, meant = guided(seed, rate)
    smooth = smoothed(ROBOT, log)
    time, q, v, a = playback.at_speed(ROBOT, smooth, 1.0)
    assert q.max() <= 3.0
    np.testing.assert_allclose(q[[0, -1]], np.minimum(log.position[[0, -1]], 3.0), atol=1e-12)
    np.testing.assert_allclose([v[0], v[-1], a[0], a[-1]], 0.0, atol=1e-9)
    path = np.column_stack([np.interp(log.time, smooth.time, column) for column in q.T])
    assert np.abs(path - meant).max() < 0.03
    np.testing.assert_allclose(np.gradient(q, time, axis=0), v, atol=0.02)
    assert np.abs(v).max() < 0.76
    # The tremor alone is 6.4 rad/s², and the shoulder's own motion has up to 1.1.
    assert np.abs(a[25:-25, 0]).max() < 1.6


def test_the_waits_at_both_ends_are_dropped_and_one_between_is_kept():
    time = np.arange(0.0, 30.0, 0.01)
    angle = np.interp(time, [10, 11, 14, 15], [0.0, 0.5, 0.5, 1.0])
    smooth = smoothed(ROBOT, log_of(time, np.column_stack([angle, -angle])))
    assert smooth.duration == pytest.approx(5.5, abs=0.1)
    assert np.interp(12.5, smooth.time, smooth.position[:, 0]) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ('times', 'angles', 'window', 'cause'),
    [
        ([0, 1, 2], [0.0, 0.001, 0.0], 0.4, 'no joint moves'),
        ([0, 1, 2], [2.9, 3.0, 3.1], 0.4, 'at 2.000 s, elbow is outside its limits'),
        ([0, 1, 2], [0.0, 0.1, 0.6], 0.4, 'at 1.000 s, elbow jumps'),
        ([0, 1, 1e9], [0.0, 0.1, 0.2], 0.4, 'over an hour'),
        ([0, 1, 2], [0.0, 0.1, 0.2], -1.0, 'must be from 0.1 to 10 s'),
    ],
)
def test_what_cannot_be_played_is_refused(times, angles, window, cause):
    log = log_of(np.array(times, float), np.column_stack([np.zeros(3), angles]))
    with pytest.raises(ArgumentError, match=cause):
        smoothed(ROBOT, log, window)
