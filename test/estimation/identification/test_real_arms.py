"""Fitted on one part of a real run with default options, and scored on the other."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.estimation.filters import smooth
from robodyn_ros.estimation.history import History
from robodyn_ros.estimation.identification import Options, identify
from robodyn_ros.logs import read_log
from support.data import shared
from support.robots import with_calibration

SCORING_CUTOFFS = {'ur10': 5.0, 'panda_bag': 5.0, 'staubli_tx40': 20.0}


def load(name):
    folder = shared(f'logs/{name}')
    robot = Robot.from_urdf(folder / 'robot.urdf')
    unseen, cutoff = read_log(folder / 'test.csv', robot), SCORING_CUTOFFS.get(name, 5.0)
    [m] = smooth(unseen, cutoff)
    history = History(unseen, m, cutoff)

    def score(robot):
        errors = history.predicted_effort(unseen.robot(robot)) - m.effort
        return np.sqrt(np.mean(errors**2))

    return folder / 'robot.urdf', robot, read_log(folder / 'fit.csv', robot), score


@pytest.mark.parametrize(
    ('name', 'most', 'coupling'),
    [
        ('ur10', 1.4, {}),
        ('panda_bag', 0.196, {}),
        ('staubli_tx40', 1.3, {'joint_6': {'joint_5': 1}}),
    ],
    ids=list(SCORING_CUTOFFS),
)
def test_the_defaults_predict_the_rest_of_the_run(name, most, coupling):
    urdf, robot, log, score = load(name)
    found = identify(robot, [log])
    fitted = with_calibration(urdf, found)
    assert score(fitted) <= most
    assert not fitted.problems
    assert found.calibration.coupling == coupling
    assert all(joint.scale == 1.0 for joint in fitted.model.joints.values())


@pytest.mark.parametrize('name', SCORING_CUTOFFS)
def test_a_short_slice_does_no_harm(name):
    urdf, robot, log, score = load(name)
    random = np.random.default_rng(0)
    for seconds in (2.0, 3.0, 4.0):
        start = random.uniform(0.0, log.duration - seconds)
        found = identify(robot, [log[slice(*np.searchsorted(log.time, [start, start + seconds]))]])
        if found.declined:
            assert found.calibration.to_mapping() == {'format': 1}
            assert 'identify.motion' in [problem.code for problem in found.problems]
        fitted = with_calibration(urdf, found)
        assert score(fitted) <= 1.1 * score(robot)


def test_no_payload_is_found_in_the_log_that_the_arm_was_calibrated_on():
    urdf, robot, _, _ = load('ur10')
    log = read_log(next(urdf.parent.glob('*.db3')), robot)
    fitted = with_calibration(urdf, identify(robot, [log], Options(find_coupling=False, pull=3.0)))
    assert 'no payload' in identify(fitted, [log], Options('payload', 'wrist_3_link')).declined
