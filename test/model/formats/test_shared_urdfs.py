"""Public and odd URDFs, against values that Pinocchio gave for them."""

import json

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from support.data import SHARED, files_or_skip
from support.robots import assert_close, random_state


def cases(folder):
    return files_or_skip((SHARED / folder).rglob('*.urdf'), f'../shared/{folder} is absent')


def expectation(path, folder):
    entries = json.loads((SHARED / folder / 'expected.json').read_text())
    return entries.get(path.relative_to(SHARED / folder).as_posix())


def assert_matches(robot, expected):
    assert robot.joint_names == expected['joints']
    rigid, q, v = robot.rigid(), expected['q'], expected['v']
    assert_close(rigid.inverse_dynamics(q, v, expected['a']), expected['tau'])
    assert_close(rigid.energy(q, v).kinetic, expected['kinetic'])
    if 'mass_matrix' in expected:
        assert_close(rigid.mass_matrix(q), expected['mass_matrix'])
    else:
        assert_close(np.diag(rigid.mass_matrix(q)), expected['mass_diagonal'])


@pytest.mark.parametrize('path', cases('urdf/cases'))
def test_case(path, backend):
    expected = expectation(path, 'urdf/cases')
    if 'error' in expected:
        with pytest.raises(RobodynError) as error:
            Robot.from_urdf(path, backend=backend)
        assert all(word in str(error.value) for word in expected['must_name'])
        return
    robot = Robot.from_urdf(path, backend=backend)
    assert_matches(robot, expected)
    is_doubtful = 'warning' in expected or 'forward_dynamics_error' in expected
    assert any(problem.severity == 'warning' for problem in robot.problems) == is_doubtful


@pytest.mark.parametrize('path', cases('urdf/corpus'))
def test_corpus(path, backend):
    if expected := expectation(path, 'urdf/corpus'):
        assert_matches(Robot.from_urdf(path, backend=backend), expected)
        return
    try:
        robot = Robot.from_urdf(path, backend=backend)
    except RobodynError as error:
        refusal = str(error)
    else:
        assert robot.inverse_dynamics(*random_state(robot)).shape == (robot.nv,)
        return
    assert "joint '" in refusal or "link '" in refusal or 'links ' in refusal
