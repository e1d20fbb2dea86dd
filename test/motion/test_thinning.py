import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.motion.playback import Trajectory
from robodyn_ros.motion.thinning import TOLERANCE, thinned
from robodyn_ros.motion.trajectory import Spline
from support.robots import ARM


@pytest.mark.parametrize('noise', [0.0, 0.01])
def test_the_spline_through_the_kept_points_stays_on_the_path_and_in_the_limits(noise):
    """Ten minutes, with a quick shake, and with long rests on the elbow's upper limit."""
    time = np.arange(0.0, 600.0, 0.01)
    shake = 0.05 * np.sin(20 * time) * np.exp(-((time - 300) ** 2))
    q = np.column_stack([np.sin(time) + shake, 3.0 - np.maximum(np.sin(0.3 * time), 0.0) ** 4])
    v = np.gradient(q, time, axis=0)
    v[:, 0] += np.random.default_rng(0).normal(0, noise, len(time))
    robot = Robot.from_urdf(ARM, backend='python')
    assert robot.model.joints['elbow'].limits.upper == 3.0
    kept = thinned(robot, Trajectory(time, q, v, np.gradient(v, time, axis=0)))
    assert len(kept.time) < 4000
    assert (kept.time[[0, -1]] == time[[0, -1]]).all()
    spline = Spline(kept.time, np.array(kept[1:]), [3] * len(kept.time))
    played = np.array([spline.sample(when)[0] for when in time[::3]])
    assert np.abs(played - q[::3]).max() <= TOLERANCE
    assert played[:, 1].max() <= 3.0 + 1e-8
