"""`robodyn ik` and `robodyn workspace`, and their page."""

import doctest
import json
import re
import shlex

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.__main__ import main
from robodyn_ros.cli.path_file import read_path
from robodyn_ros.logs import LogOptions, read_log
from robodyn_ros.model.poses import pose, rotation_from_quaternion, rotation_from_rpy
from robodyn_ros.motion import playback
from support.data import CHECKOUT
from support.logs import run_error, run_json
from support.oracle import Oracle
from support.robots import ARM, joint, link, urdf

URDF = CHECKOUT / 'config/demo_arm.urdf'
IK = ('ik', URDF, '--link', 'tool')
JOINTS = [f'joint{number}' for number in range(1, 8)]
ORACLE = Oracle(URDF.read_text(), JOINTS)


def follow(capsys, folder, text, *words):
    """The result, the trajectory's times, and the tool's poses by Pinocchio."""
    (folder / 'path.csv').write_text(text)
    result = run_json(capsys, *IK, '--path', folder / 'path.csv', '-o', folder / 'out.csv', *words)
    table = np.loadtxt(folder / 'out.csv', delimiter=',', skiprows=1)
    return result, table[:, 0], np.array([ORACLE.pose(q, 'tool') for q in table[:, 1:8]])


def rows(header, table):
    return '\n'.join([header, *(','.join(map(str, row)) for row in table)])


def test_the_page(tmp_path, monkeypatch):
    page = (CHECKOUT / 'docs/inverse-kinematics.md').read_text()
    python, commands, path = (
        ''.join(re.findall(f'```{language}\n(.*?)```', page, re.DOTALL))
        for language in ('pycon', 'bash', 'csv')
    )
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'config').symlink_to(CHECKOUT / 'config')
    (tmp_path / 'triangle.csv').write_text(path)
    examples = doctest.DocTestParser().get_doctest(python, {}, 'the page', None, 0)
    assert tuple(doctest.DocTestRunner().run(examples)) == (0, page.count('>>> '))
    assert [main(shlex.split(line)[1:]) for line in commands.splitlines()] == [0] * 4
    assert (tmp_path / 'workspace.png').stat().st_size > 10_000


@pytest.mark.parametrize(
    'turn', [(np.pi, 0, np.pi / 2), (180, 0, 90, '--degrees'), (0.7071, 0.7071, 0, 0)], ids=str
)
def test_one_target_with_a_tool(capsys, turn):
    words = ('--tool', 0, 0.05, 0.1, '--solutions', 3, '--target', 0.5, -0.1, 0.3, *turn)
    solutions = run_json(capsys, *IK, *words)['solutions']
    assert len(solutions) == 3
    expected = pose([[0, 1, 0], [1, 0, 0], [0, 0, -1]], (0.5, -0.1, 0.3))
    for solution in solutions:
        reached = ORACLE.pose(np.array(solution['q']), 'tool') @ pose(np.eye(3), (0, 0.05, 0.1))
        np.testing.assert_allclose(reached, expected, atol=1e-6)


@pytest.mark.parametrize(
    ('words', 'cause'),
    [('--target 3 0 0', 'out of reach'), ('--target 0.7 0 0.4 --payload 90', 'effort limits')],
)
def test_an_unsolved_target_fails_with_its_cause(capsys, words, cause):
    assert main([*map(str, IK), *words.split(), '--json']) == 1
    result = json.loads(capsys.readouterr().out)
    assert cause in result['problems'][0]['message']
    assert result['solutions'][0]['success'] is False


def test_waypoints_are_joined_by_straight_lines_that_play_and_torques_take(capsys, tmp_path):
    corners = [(0.4, -0.1, 0.3), (0.4, 0.1, 0.3), (0.4, 0.1, 0.3), (0.55, 0.1, 0.3)]
    text = rows('x,y,z,qx,qy,qz,qw', [(*x, (-1) ** i, 0, 0, 0) for i, x in enumerate(corners)])
    result, time, poses = follow(capsys, tmp_path, text, '--speed', 0.2)
    assert result['problems'] == []
    x, y, z = poses[:, :3, 3].T
    assert np.minimum(np.abs(x - 0.4), np.abs(y - 0.1)).max() < 1e-8
    np.testing.assert_allclose(poses[[0, -1], :3, 3], corners[::3], atol=1e-8)
    np.testing.assert_allclose(poses[:, :3, :3] - np.diag([1, -1, -1]), 0.0, atol=1e-8)
    np.testing.assert_allclose(z, 0.3, atol=1e-8)
    assert np.max(np.hypot(np.diff(x), np.diff(y)) / np.diff(time)) == pytest.approx(0.2, rel=0.01)
    robot = Robot.from_urdf(URDF)
    playback.at_speed(
        robot, read_log(tmp_path / 'out.csv', robot, LogOptions(need_effort=False)), 1
    )
    assert run_json(capsys, 'torques', URDF, tmp_path / 'out.csv')['problems'] == []


def test_a_circle_is_followed_without_stopping(capsys, tmp_path):
    angles = np.linspace(0.0, 2.0 * np.pi, 37)
    points = np.column_stack([0.5 + 0.1 * np.cos(angles), 0.1 * np.sin(angles), 0.4 + 0.0 * angles])
    _, time, poses = follow(capsys, tmp_path, rows('x,y,z', points))
    radii = np.linalg.norm(poses[:, :3, 3] - [0.5, 0.0, 0.4], axis=1)
    np.testing.assert_allclose(radii, 0.1, atol=3e-4)
    assert time[-1] == pytest.approx(1.875 * 2.0 * np.pi, rel=0.01)
    assert run_json(capsys, 'torques', URDF, tmp_path / 'out.csv')['problems'] == []


def test_sparse_times_are_kept_with_a_pause(capsys, tmp_path):
    table = [(5, 0.4, 0, 0.3), (6, 0.5, 0, 0.3), (6.5, 0.5, 0, 0.3), (8, 0.5, 0.1, 0.4)]
    result, time, poses = follow(capsys, tmp_path, rows('time,x,y,z', table))
    assert (result['problems'], result['duration']) == ([], 3.0)
    for when, *point in table:
        np.testing.assert_allclose(poses[np.isclose(time, when - 5), :3, 3], [point], atol=1e-8)


def test_dense_rows_are_taken_as_they_are_and_a_moving_start_is_told(capsys, tmp_path):
    table = np.array([(0.05 * i, 0.4 + 0.01 * i, 0.0, 0.3) for i in range(20)])
    result, time, poses = follow(capsys, tmp_path, rows('time,x,y,z', table))
    np.testing.assert_allclose(np.column_stack([time, poses[:, :3, 3]]), table, atol=1e-8)
    assert 'not at rest' in result['problems'][0]['message']


def test_another_branch_is_taken_if_the_nearest_meets_a_limit(capsys, tmp_path):
    def limit(low, high):
        return f'<limit lower="{low}" upper="{high}" effort="9" velocity="9"/>'

    parts = [joint('shoulder', 'base', 'a', xyz=(0, 0, 0), more=limit(-0.7, 2))]
    parts += [joint('elbow', 'a', 'b', more=limit(-3, 3))]
    (tmp_path / 'a.urdf').write_text(urdf(link('a'), link('b'), *parts))
    words = ['ik', tmp_path / 'a.urdf', '--link', 'b', '--tool', 0.3, 0, 0, '--from', -0.4, 0.8]
    words += ['--path', tmp_path / 'path.csv', '-o', tmp_path / 'out.csv', '--backend', 'python']
    for end, sign in ((0.5, 1.0), (0.3, -1.0)):
        (tmp_path / 'path.csv').write_text(f'x,y,z\n0.55,0,0\n{end},0,0')
        run_json(capsys, *words)
        elbow = np.loadtxt(tmp_path / 'out.csv', delimiter=',', skiprows=1)[:, 2]
        assert (np.sign(elbow) == sign).all()
    (tmp_path / 'path.csv').write_text('x,y,z\n0.3,0,0\n-0.3,0,0.001')
    assert 'the path fails at' in run_error(capsys, *words)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('', 'no header'),
        ('x (mm),y (mm),z (mm)\n1,2,3\n1,2,4', 'in metres'),
        ('x,y,z,yaw\n0,0,0,0\n1,0,0,0', 'its columns are x, y, z, yaw'),
        ('x,y,z,x\n0,0,0,0\n1,0,0,0', 'its columns are'),
        ('x,y,z\n0.4,0,0.3', 'from 2 to'),
        ('x,y,z\n0.4,0,0.3\n0.4,0,0.3', 'does not move'),
        ('x,y,z\n0.4,0,0.3\n\n0.4,nan,0.3', "line 4: y is 'nan'"),
        ('x,y,z\n0.4,0,0.3\n#N/A,0,0.3\n0.5,0,0.3', "line 3: x is '#N/A'"),
        ('x,y,z,rx\n0,0,0,0\n1,0,0,0', 'its columns are x, y, z, rx'),
        ('x,y,z\n0.4,0,0.3\n0.4,0', "line 3: z is ''"),
        ('x,y,z\n0,4,0,0,3\n0,5,0,0,3', 'line 2 has more cells'),
        ('time,x,y,z\n1,0,0,0\n1,1,0,0', 'line 3: the time does not increase'),
        ('x,y,z,qx,qy,qz,qw\n0,0,0,0,0,0,1\n0,0,0,0,0,0,0', 'line 3: the length of the quaternion'),
        ('x,y,z,roll,pitch,yaw\n0,0,0,180,0,0\n1,0,0,180,0,0', 'give --degrees'),
        ('x,y,z\n400,0,300\n900,0,300', 'are its units metres'),
        ('time,x,y,z\n0,0.5,0,0.3\n1,2,0,0.3', 'out of reach'),
    ],
)
def test_a_bad_path_is_named_and_writes_nothing(capsys, tmp_path, text, cause):
    (tmp_path / 'path.csv').write_text(text)
    assert cause in run_error(
        capsys, *IK, '--path', tmp_path / 'path.csv', '-o', tmp_path / 'out.csv'
    )
    assert not (tmp_path / 'out.csv').exists()


def test_a_path_as_a_spreadsheet_saves_it(tmp_path):
    text = 'Weld seam\r\n\r\nYaw;X;Y;Z;Roll;Pitch;Note\r\n'
    text += '30;0,5;0;1;10;-20;start\r\n;;;\r\n0;1;2;3;0;0;\r\n'
    (tmp_path / 'path.csv').write_text(text, encoding='utf-16', newline='')
    first, second = read_path(tmp_path / 'path.csv', degrees=True).rows
    assert [*first[:3], *second] == [0.5, 0, 1, 1, 2, 3, 0, 0, 0, 1]
    expected = rotation_from_rpy(*np.radians([10, -20, 30]))
    np.testing.assert_allclose(rotation_from_quaternion(first[3:]), expected, atol=1e-12)


@pytest.mark.parametrize(
    ('words', 'cause'),
    [
        ('--target 1 2', 'takes 3, 6 or 7 numbers'),
        ('--target 1 2 3 0 0 0 0', 'length of the quaternion'),
        ('--target 1 2 3 --from 0', '1 values, for 7 joints'),
        ('--target 1 2 3 --solutions 0', 'whole number'),
        ('--target 1 2 3 --payload -1', 'mass'),
        ('--target 1 2 3 -o a.csv', 'go together'),
        ('--path a.csv', 'go together'),
    ],
)
def test_a_slip_is_named(capsys, words, cause):
    assert cause in run_error(capsys, *IK, *words.split())


def test_the_workspace_is_summed_up_and_written(capsys, tmp_path):
    (tmp_path / 'a.urdf').write_text(ARM)
    words = ('--tool', 0.2, 0, 0, '--samples', 500, '-o', tmp_path / 'w.csv', '--backend', 'python')
    result = run_json(capsys, 'workspace', tmp_path / 'a.urdf', *words)
    assert (result['link'], result['motion']) == ('fore', 'linear')
    assert result['reach']['most'] == pytest.approx(0.8, abs=0.01)
    table = np.loadtxt(tmp_path / 'w.csv', delimiter=',', skiprows=1)
    oracle = Oracle(ARM, ['shoulder', 'elbow'])
    expected = [(oracle.pose(q, 'fore') @ [0.2, 0, 0, 1])[:3] for q in table[:, -2:]]
    np.testing.assert_allclose(table[:, :3], expected, atol=1e-12)
    assert result['payload']['least'] == table[:, 5].min()


def test_a_link_that_cannot_move_is_drawn_too(capsys, tmp_path):
    (tmp_path / 'a.urdf').write_text(ARM.replace('"base"', '"$^{"'))
    words = ('--link', '$^{', '--samples', 3, '--plot', tmp_path / 'w.svg', '--backend', 'python')
    assert run_json(capsys, 'workspace', tmp_path / 'a.urdf', *words)['payload']['most'] is None
    assert (tmp_path / 'w.svg').exists()
