import subprocess
import sys
from html.parser import HTMLParser

import pytest

from robodyn_ros import Robot
from robodyn_ros.__main__ import main
from robodyn_ros.model.calibration import Calibration
from support.data import CHECKOUT
from support.logs import run_error, run_json
from support.plants import PAYLOAD_COM, Plant, arm, write_csv

PLANT = Plant(arm(0.2, payload=2.0), coupling=((5, 4, 0.5),))
MARKUP = '<script>alert(1)</script> $x^$'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ''
        self.feed(path.read_text(encoding='utf-8'))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ('src', 'href')]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def urdf(tmp_path):
    path = tmp_path / 'arm.urdf'
    path.write_text(arm().replace('"test"', f'"{MARKUP.replace("<", "&lt;")}"'))
    return path


def test_from_logs_to_a_calibrated_robot_and_a_report(capsys, tmp_path, urdf):
    logs = [write_csv(tmp_path / f'{seed}.csv', PLANT.log(15.0, seed=seed)) for seed in range(3)]
    output, report = tmp_path / 'arm.yaml', tmp_path / 'arm.html'
    output.write_text('joints: {j1: {position_offset: 1e-5, friction: 99}}')
    result = run_json(
        capsys, 'identify', urdf, *logs[:2], '--validate', logs[2], '-c', output, '-o', output,
        '--report', report, '--couple', 'j5=j4,0.5',
        '--payload', 'tool=2,' + ','.join(map(str, PAYLOAD_COM)),
    )  # fmt: skip
    assert result['accepted']
    errors = result['rmse']['validation']
    assert all(errors['after'][joint] < error / 4 for joint, error in errors['before'].items())
    robot = Robot.from_urdf(urdf, calibration=output)
    assert PLANT.miss(robot) < 0.01
    assert robot.model.payloads['tool'].mass == 2.0
    assert robot.model.joints['j1'].position_offset == 1e-5
    page = Page(report)
    assert MARKUP in page.text
    assert f'{errors["after"]["j1"]:.4g}' in page.text
    assert not page.tags & {'script', 'link'}
    assert [link[:22] for link in page.links] == ['data:image/png;base64,']


def test_every_name_in_the_report_stays_text(capsys, tmp_path):
    hostile = '<i>_{{7*7}}'
    written = hostile.replace('<', '&lt;')
    text = arm().replace('"j1"', f'"j1{written}"').replace('"tool"', f'"tool{written}"')
    (tmp_path / 'arm.urdf').write_text(text)
    log = write_csv(tmp_path / f'log{hostile}.csv', PLANT.log(15.0))
    result = run_json(
        capsys, 'identify', tmp_path / 'arm.urdf', log, '--rename', f'j1=j1{hostile}',
        '-o', tmp_path / 'arm.yaml', '--report', tmp_path / 'arm.html',
        '--fit', 'links', '--payload', f'tool{hostile}=2',
    )  # fmt: skip
    assert result['accepted']
    page = Page(tmp_path / 'arm.html')
    assert 'i' not in page.tags
    for words in ('Drives', 'Links', 'Payloads', f'j1{hostile}', f'tool{hostile}', f'log{hostile}'):
        assert words in page.text


def test_the_template_is_installed_with_the_package(tmp_path):
    """`build_py` collects what goes into a wheel and into colcon's install space."""
    pytest.importorskip('setuptools')
    command = [sys.executable, 'setup.py', 'egg_info', '-e', tmp_path, 'build_py', '-d', tmp_path]
    subprocess.run(command, cwd=CHECKOUT, check=True, capture_output=True)
    assert (tmp_path / 'robodyn_ros' / 'cli' / 'report.html').is_file()


def test_a_declined_fit_ends_cleanly_and_says_what_is_missing(capsys, tmp_path, urdf):
    log = write_csv(tmp_path / 'log.csv', PLANT.log(1.0))
    output, report = tmp_path / 'arm.yaml', tmp_path / 'arm.html'
    result = run_json(capsys, 'identify', urdf, log, '-o', output, '--report', report)
    assert 'both directions is missing for j0' in result['declined']
    assert Calibration.load(output) == Calibration()
    assert result['declined'] in Page(report).text
    output.write_text(earlier := 'joints: {j0: {friction: 2.0}}')
    assert main(['identify', str(urdf), log, '-o', str(output)]) == 0
    assert 'as it was' in capsys.readouterr().out
    assert output.read_text() == earlier


def test_the_motion_of_unused_joints_draws_no_warning(capsys, tmp_path, urdf):
    log = write_csv(tmp_path / 'log.csv', PLANT.log(1.0))
    assert main(['identify', str(urdf), log, '--joints', 'j1', '-o', str(tmp_path / 'c')]) == 0
    assert 'log.unused_motion' not in capsys.readouterr().err


def test_a_refusal_leaves_every_file_as_it_was(capsys, tmp_path, urdf):
    log = write_csv(tmp_path / 'log.csv', PLANT.log(1.0))
    output = tmp_path / 'arm.yaml'
    output.write_text('format: 1')
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for words, cause in (
        (('-o', log), 'also an input'),
        (('-o', output, '--report', output), 'the same file'),
        (('-o', output, '--payload', 'hand=1'), "unknown link 'hand'"),
        (('-o', output, '--unloaded', log), '--payload'),
        (('-o', output, '--end', '0.1'), 'too short'),
    ):
        assert cause in run_error(capsys, 'identify', urdf, log, *words)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ('dead', 'cause'), [(slice(None), 'every effort is zero'), (5, 'j5 never changes')]
)
def test_a_dead_effort_is_refused_in_a_later_log_too(capsys, tmp_path, urdf, dead, cause):
    log = PLANT.log(1.0)
    good = write_csv(tmp_path / 'good.csv', log)
    log.effort[:, dead] = 0.0
    bad = write_csv(tmp_path / 'bad.csv', log)
    assert cause in run_error(capsys, 'identify', urdf, good, bad, '-o', tmp_path / 'arm.yaml')
