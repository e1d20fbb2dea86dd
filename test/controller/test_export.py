"""`robodyn export` writes the program that the node would send."""

import pytest
import yaml

from support.controller import JOINTS, KD, KP, demo_program
from support.data import CHECKOUT
from support.logs import run_error, run_json

URDF = CHECKOUT / 'config' / 'demo_arm.urdf'
PARAMETERS = {
    'joints': JOINTS,
    'terms': ['inertia', 'coriolis', 'gravity', 'damping'],
    'commands': {'kp': KP.tolist()},
    'commands.kd': KD.tolist(),
}
SECTION = {'ros__parameters': PARAMETERS}


@pytest.fixture
def arguments(tmp_path):
    def make(content):
        text = content if isinstance(content, str) else yaml.safe_dump(content)
        (tmp_path / 'p.yaml').write_text(text)
        return ['export', URDF, '--params', tmp_path / 'p.yaml', '-o', tmp_path / 'arm.program']

    return make


@pytest.mark.parametrize(
    'content',
    [
        {'/**': SECTION},
        {'/left/robodyn': SECTION},
        {'left': {'robodyn': SECTION}, 'other': {'ros__parameters': {'terms': []}}},
    ],
)
def test_it_is_the_program_of_the_node(capsys, tmp_path, arguments, program, content):
    assert run_json(capsys, *arguments(content))['problems'] == []
    assert (tmp_path / 'arm.program').read_text() == program


def test_the_command_line_overrides_the_file(capsys, tmp_path, arguments):
    calibration = tmp_path / 'c.yaml'
    calibration.write_text('joints: {joint2: {scale: 0.1, damping: 3}}')
    content = {'/**': {'ros__parameters': PARAMETERS | {'gravity': [0, 0, -1], 'kp': 1}}}
    options = ['--gravity', '0', '0', '-9.81', '-c', calibration]
    problems = run_json(capsys, *arguments(content), *options)['problems']
    assert (tmp_path / 'arm.program').read_text() == demo_program(calibration=str(calibration))
    assert "unknown parameter 'kp'" in problems[0]['message']
    assert 'commands.scale to [1.0, 0.1, 1.0,' in problems[1]['message']


@pytest.mark.parametrize(
    ('content', 'cause'),
    [
        ('{', 'not a parameter file'),
        ('', 'no ros__parameters'),
        ('a: &a {b: *a}', 'entries'),
        ({'a/robodyn': SECTION, 'b/robodyn': SECTION}, 'several nodes'),
        ({'/**': {'ros__parameters': {'joints': JOINTS}}}, 'set terms explicitly'),
        ({'/**': {'ros__parameters': PARAMETERS | {'commands.scale': 0}}}, 'must not be zero'),
    ],
)
def test_bad_parameters_are_refused(capsys, tmp_path, arguments, content, cause):
    assert cause in run_error(capsys, *arguments(content))
    assert not (tmp_path / 'arm.program').exists()


def test_a_program_needs_parameters(capsys, tmp_path):
    assert '--params' in run_error(capsys, 'export', URDF, '-o', tmp_path / 'arm.program')
