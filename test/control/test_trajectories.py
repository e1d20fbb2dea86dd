import numpy as np
import pytest

from robodyn_ros import RobodynError
from support.pipeline import Rig
from support.robots import ARM, assert_close

REST = [0.0, 0.0]


@pytest.fixture
def rig():
    rig = Rig({'reference_source': 'trajectory', 'state_timeout': 1e3})
    rig.tick(REST)
    return rig


def sample(rig, after):
    rig.wait(after)
    reference = rig.reference()
    return np.array([reference.position, reference.velocity, reference.acceleration])


@pytest.mark.parametrize('order', [1, 2, 3])
def test_interpolation_equals_scipys(rig, order):
    interpolate = pytest.importorskip('scipy.interpolate')
    random = np.random.default_rng(order)
    times, values = np.array([0, 0.4, 0.5, 1.3]), random.normal(size=(4, order, 2))
    values[0, 0] = 0
    expected = interpolate.BPoly.from_derivatives(times, values)
    rig.follow(*((time, *point) for time, point in zip(times, values, strict=True)))
    for step in range(1, 19):
        assert_close(sample(rig, 0.07), [expected(0.07 * step, k) for k in range(3)])
    assert_close(sample(rig, 0.07), [values[-1, 0], REST, REST])


def test_a_new_trajectory_takes_over_from_the_current_reference(rig):
    rig.follow((1.0, [0.5, -0.5], REST, REST))
    before = sample(rig, 0.3)
    rig.follow((2.0, [-0.2, 0.1], REST, REST))
    assert_close(sample(rig, 0.0), before)
    assert_close(sample(rig, 2.0)[0], [-0.2, 0.1])


@pytest.mark.parametrize('first', [0.0, 0.004])
def test_a_small_gap_at_the_start_fades_without_an_impulse(rig, first):
    rig.follow(*((time, [0.05, 0], REST, REST) for time in (first, 1.0)))
    samples = np.array([sample(rig, 0.002) for _ in range(60)])
    assert np.abs(np.diff([0, *samples[:, 0, 0]])).max() < 0.0011
    assert np.abs(samples[:, 1:]).max() < 1e-9
    assert_close(samples[-1, 0], [0.05, 0])


@pytest.mark.parametrize(('start', 'expected'), [(None, 0.05), (-0.5, 0.1), (0.25, 0.025)])
def test_the_stamp_says_when_it_starts(rig, start, expected):
    rig.follow((0, REST), (10, [1.0, 0]), start=start and rig.now + start)
    assert sample(rig, 0.5)[0, 0] == pytest.approx(expected)


def test_joints_may_come_in_any_order_and_those_left_out_stay(rig):
    rig.follow((1, [0.1, 0.2]), names=['elbow', 'shoulder'])
    assert_close(sample(rig, 1.1)[0], [0.2, 0.1])
    rig.follow((1, [-0.3]), names=['elbow'])
    assert_close(sample(rig, 1.1)[0], [0.2, -0.3])


def test_only_continuous_joints_take_the_short_way():
    text = ARM.replace('"revolute"', '"continuous"', 1)
    rig = Rig({'robot_description': text, 'reference_source': 'trajectory', 'state_timeout': 9})
    rig.tick([3.0, 3.0])
    rig.follow((0, [3.0 - 4 * np.pi, 3.0]), (1, [-3.0, -3.0]))
    assert_close(sample(rig, 0.5)[1], [2 * np.pi - 6, -6])
    with pytest.raises(RobodynError, match=r"too far.*'elbow'"):
        rig.follow((0, [3.0, 3.0 - 2 * np.pi]))


def test_a_far_first_point_needs_time(rig):
    with pytest.raises(RobodynError, match=r"1\.5 on 'shoulder', where 0\.6 is allowed"):
        rig.follow((0.5, [1.5, 0]))
    rig.follow((2.0, [1.5, 0]))
    assert_close(sample(rig, 1.0), [[0.75, 0], [0.75, 0], REST])


def test_a_long_wait_for_a_first_point_in_motion_makes_no_swing(rig):
    first = [REST, [0.2, 0], [5.0, 0]]
    rig.follow((0, *first), (1, [1.0, 0], REST, REST), start=rig.now + 5)
    samples = np.array([sample(rig, 0.01) for _ in range(500)])
    assert np.abs(samples[:, 0]).max() < 0.05
    assert_close(samples[-1], first, 1e-6)
    with pytest.raises(RobodynError, match='ahead'):
        rig.follow((0, REST), start=rig.now + 1e9)


@pytest.mark.parametrize('names', [['elbow'], ['elbow', 'shoulder']])
def test_a_slow_trajectory_does_not_let_a_moving_joint_coast(rig, names):
    rig.follow((0, REST), (4, [2.0, 0]))
    sample(rig, 0.2)
    rest = [0.0] * len(names)
    rig.follow((20, [0.1] * len(names), rest, rest), names=names)
    assert max(sample(rig, 0.1)[0, 0] for _ in range(200)) < 0.2


def test_trajectories_back_to_back_cut_nothing_short(rig):
    rig.follow((1.0, [0.1, 0.1], REST))
    rig.wait(1.0 - 1e-12)
    rig.follow((1.0, REST, REST))
    assert rig.log == []
    assert 'cut it short' not in rig.pipeline.supervisor.last_ending


def test_a_trajectory_that_cuts_another_short_is_logged_with_the_joints_that_it_stops(rig):
    rig.follow((1.0, [0.2], [0.0]), names=['shoulder'])
    rig.wait(0.25)
    rig.follow((1.0, [0.2], [0.0]), names=['elbow'])
    assert rig.pipeline.supervisor.last_ending == 'trajectory: another trajectory cut it short'
    rig.wait(0.5)
    rig.follow((1.0, REST, REST))
    rig.wait(1.01)
    rig.follow((1.0, [0.1, 0.1], REST))
    assert rig.log == [
        'a trajectory cuts the last one short by 0.75 s, and stops shoulder, which it leaves out',
        'a trajectory cuts the last one short by 0.5 s',
    ]
