import numpy as np
import pytest

from robodyn_ros import RobodynError
from robodyn_ros.estimation.filters import smooth
from robodyn_ros.logs import Log
from support.logs import JOINTS, sway


def log_at(time, noise=0.0):
    q, v, a = sway(time)
    return Log(JOINTS, time, q, v + np.random.default_rng(0).normal(0, noise, v.shape), a)


@pytest.mark.parametrize('thin', [False, True])
def test_noisy_uneven_samples_give_the_acceleration_without_delay(thin):
    time = np.cumsum(np.random.default_rng(1).uniform(0.0002, 0.0018, 4000))
    [motion] = smooth(log_at(time, noise=0.005), thin=thin)
    q, _, a = sway(motion.time)
    assert np.ptp(np.diff(motion.time)) < 1e-12
    assert len(motion) == pytest.approx(3600 / (20 if thin else 1), rel=0.06)
    np.testing.assert_allclose(motion.position, q, atol=2e-3)
    assert np.sqrt(np.mean((motion.acceleration - a) ** 2)) < 0.02


def test_nothing_is_made_up_inside_a_gap():
    time = np.r_[0:2:0.01, 2.5:2.7:0.01, 4:6:0.01]
    spans = [(motion.time[0], motion.time[-1]) for motion in smooth(log_at(time))]
    np.testing.assert_allclose(spans, [(0.2, 1.79), (4.2, 5.79)])


def test_a_slow_log_is_filtered_below_its_own_rate():
    [motion] = smooth(log_at(np.arange(80) / 8), cutoff=20.0)
    np.testing.assert_allclose(motion.position, sway(motion.time)[0], atol=0.02)


def test_a_short_log_is_refused():
    with pytest.raises(RobodynError, match='too short'):
        smooth(log_at(np.arange(30) / 100))
