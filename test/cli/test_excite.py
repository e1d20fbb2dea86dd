from dataclasses import replace

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.estimation.identification import Options, identify
from robodyn_ros.logs import LogOptions, read_log
from support.logs import run_error, run_json
from support.plants import SIZES, Plant, arm
from support.robots import ARM, with_calibration


@pytest.fixture
def design(capsys, tmp_path):
    def run(description, *words, runner=run_json):
        (tmp_path / 'arm.urdf').write_text(description)
        return runner(capsys, 'excite', tmp_path / 'arm.urdf', '-o', tmp_path / 'path.csv', *words)

    return run


def columns(tmp_path):
    table = np.loadtxt(tmp_path / 'path.csv', delimiter=',', skiprows=1)
    return table[:, 0], *np.split(table[:, 1:], 3, axis=1)


def test_it_is_smooth_within_bounds_and_at_rest_at_both_ends(design, tmp_path):
    pose = [2.9, -1.0]
    result = design(
        ARM.replace('velocity="5"', 'velocity="0.5"'),
        '--pose', *pose, '--range', 0.5, 0.3, '--acceleration', 1.5, '--duration', 12,
    )  # fmt: skip
    assert 'obstacles or self-collision' in result['warning']
    time, q, v, a = columns(tmp_path)
    assert (time[0], time[-1]) == (0.0, 12.0)
    assert (q[[0, -1]] == pose).all()
    assert not np.any([v[[0, -1]], a[[0, -1]]])
    assert ((q >= [2.4, -1.3]) & (q <= [2.98, -0.7])).all()
    assert np.ptp(q, axis=0).min() > 0.25
    assert np.abs(v).max() <= 0.4
    assert np.abs(a).max() <= 1.5
    np.testing.assert_allclose(np.gradient(q, time, axis=0), v, atol=2e-3)
    np.testing.assert_allclose(np.gradient(v, time, axis=0), a, atol=3e-2)


def test_only_the_chosen_joints_move_and_within_their_effort(design, tmp_path):
    weak = ARM.replace('effort="50"', 'effort="5"')
    design(weak, '--move', 'shoulder', '--pose', -1.5, 0.2, '--duration', 8)
    _, q, v, a = columns(tmp_path)
    assert (q[:, 1] == 0.2).all()
    assert 3.0 < np.abs(Robot.from_urdf(weak).inverse_dynamics(q, v, a)).max() <= 4.0


def test_a_log_of_it_calibrates_the_arm(design, tmp_path):
    result = design(arm())
    assert result['condition'] < 10.0
    robot, plant = Robot.from_urdf(arm()), Plant()
    _, q, v, a = columns(tmp_path)
    effort = plant.effort(q, v, a) + np.random.default_rng(0).normal(0, 0.3 * SIZES, q.shape)
    log = read_log(tmp_path / 'path.csv', robot, LogOptions(need_effort=False))
    found = identify(robot, [replace(log, effort=effort)], Options(find_coupling=False))
    assert not found.problems
    assert plant.miss(with_calibration(arm(), found)) < 0.03


@pytest.mark.parametrize(
    ('words', 'cause'),
    [
        (('--pose', 0, 4), 'outside the limits of elbow'),
        (('--pose', 0), '1 values, for 2 joints'),
        (('--move', 'elbo'), "did you mean 'elbow'"),
        (('--duration', 1), 'duration'),
    ],
)
def test_refusals(design, tmp_path, words, cause):
    assert cause in design(ARM, *words, runner=run_error)
    assert not (tmp_path / 'path.csv').exists()


def test_a_name_like_a_formula_stays_text_and_reads_back(design, tmp_path):
    description = ARM.replace('"elbow"', '"=1+2"')
    design(description, '--duration', 4)
    assert ",'=1+2.position," in (tmp_path / 'path.csv').read_text()
    robot = Robot.from_urdf(description)
    log = read_log(tmp_path / 'path.csv', robot, LogOptions(need_effort=False))
    assert log.joints == ('shoulder', '=1+2')
