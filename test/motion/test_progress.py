"""A simulated controller and arm, on a clock that costs no time."""

import numpy as np
import pytest

from robodyn_ros.motion.playback import Trajectory
from robodyn_ros.motion.progress import PlaybackMonitor, PlaybackStatus

TIME = np.arange(0.02, 40.0, 0.02)


def swings(start, end, cycles):
    return np.sin(np.pi * cycles * np.clip((TIME - start) / (end - start), 0.0, 1.0)) ** 4


PATHS = {
    'repeats': np.outer(swings(0, 40, 20), [0.5, -0.3]),
    'crosses itself': np.column_stack([swings(0, 40, 3), -swings(0, 40, 7)]),
    'pauses at its end pose': np.outer(swings(0, 4, 1) + swings(36, 40, 1), [0.5, 0.0]),
    'starts late': np.outer(swings(2.5, 40, 10), [0.5, 0.2]),
    'ends elsewhere': np.outer(swings(0, 40, 2.5), [1.0, 0.2]),
}


def play(path, scaling, lost=0, noise=0.0, lag=0.05, sag=0.0):
    """Return the last status, the monitor, and the trajectory's time then and at each resending."""
    random = np.random.default_rng(0)
    trajectory = Trajectory(TIME, path, 0 * path, 0 * path)
    monitor = PlaybackMonitor(trajectory, np.ones(2), random.normal(0, noise, (11, 2)), 10.0)
    clock, pose, resent, columns = 0.0, np.zeros(2), [], path.T.copy()
    for now in np.arange(0.1, 2000.0, 0.1):
        if len(resent) >= lost:
            clock += 0.1 * scaling(now)
            reference = np.array([np.interp(clock, TIME, x) for x in columns]) + sag
            pose += (reference - pose) * (1 - np.exp(-0.1 / lag))
        status = monitor.update(now, pose + random.normal(0, noise, 2))
        if status is PlaybackStatus.RESEND:
            resent.append(clock)
            clock = 0.0
        elif status is not PlaybackStatus.PLAYING:
            return status, monitor, clock, resent
    return pytest.fail('it never ended')


def still_to_go(path, clock):
    return np.abs(path[min(np.searchsorted(TIME, clock), len(TIME) - 1) :] - path[-1]).max()


@pytest.mark.parametrize('path', PATHS.values(), ids=PATHS)
@pytest.mark.parametrize('scaling', [0.1, 0.2, 0.5, 1.0, 3.0])
@pytest.mark.parametrize('arm', [{}, {'noise': 1e-3, 'lag': 0.2}], ids=['exact', 'noisy'])
def test_it_finishes_with_the_arm_at_any_pace(path, scaling, arm):
    status, monitor, clock, resent = play(path, lambda now: scaling, **arm)
    assert (status, monitor.has_followed) == (PlaybackStatus.FINISHED, True)
    assert still_to_go(path, clock) < 0.005
    assert clock < 40.0 * max(scaling, 1.0) + 3.0
    assert resent == []


def test_the_slider_may_move_and_pause():
    path = PATHS['repeats']
    status, _, clock, resent = play(path, lambda now: (1.0, 0.0, 0.2)[int(now / 8) % 3])
    assert (status, resent) == (PlaybackStatus.FINISHED, [])
    assert still_to_go(path, clock) < 0.02


@pytest.mark.parametrize('path', PATHS.values(), ids=PATHS)
def test_a_controller_that_gives_up_is_a_stall_and_is_never_restarted(path):
    status, monitor, _, resent = play(path, lambda now: 1.0 if now < 14.0 else 0.0)
    assert (status, monitor.is_near_end, resent) == (PlaybackStatus.STALLED, False, [])


@pytest.mark.parametrize('sag', [-0.06, 0.06])
@pytest.mark.parametrize('path', PATHS.values(), ids=PATHS)
def test_a_steady_tracking_error_is_no_failure(path, sag):
    _, monitor, clock, _ = play(path, lambda now: 0.5, sag=sag)
    assert (monitor.has_followed, monitor.is_near_end) == (True, True)
    assert still_to_go(path, clock) < 0.02


@pytest.mark.parametrize('noise', [0.0, 1e-3])
def test_a_lost_trajectory_is_sent_four_times_at_most(noise):
    status, _, _, resent = play(PATHS['repeats'], lambda now: 1.0, lost=3, noise=noise)
    assert (status, len(resent)) == (PlaybackStatus.FINISHED, 3)
    status, monitor, _, resent = play(PATHS['repeats'], lambda now: 1.0, lost=9, noise=noise)
    assert (status, monitor.has_followed, len(resent)) == (PlaybackStatus.STALLED, False, 3)


def test_a_trajectory_without_motion_takes_its_planned_time():
    status, monitor, clock, resent = play(0 * PATHS['repeats'], lambda now: 1.0)
    assert (status, monitor.has_followed, resent) == (PlaybackStatus.FINISHED, True, [])
    assert clock == pytest.approx(40.0, abs=0.2)
