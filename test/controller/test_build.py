"""The step of `colcon build` that builds the plugin. test/node/test_install.py runs the whole."""

import os
import subprocess
import sys

import pytest

from support.data import CHECKOUT


@pytest.mark.parametrize(
    ('environment', 'cause'),
    [
        ({}, 'ros2_control (controller_interface) was not found'),
        ({'ROBODYN_BUILD_CONTROLLER': '0'}, 'ROBODYN_BUILD_CONTROLLER is 0'),
    ],
)
def test_one_line_says_why_the_plugin_is_skipped(tmp_path, environment, cause):
    script = CHECKOUT / 'scripts' / 'build_controller.py'
    command = [sys.executable, '-S', script, tmp_path / 'build', tmp_path / 'install']
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, '')
    assert result.stderr == f'robodyn_controller was skipped: {cause}\n'
    assert not list(tmp_path.iterdir())


def test_a_failed_build_says_how_to_do_without_the_plugin(tmp_path):
    for folder in ('ament_index', 'controller_interface'):
        (tmp_path / 'share' / folder).mkdir(parents=True)
    (tmp_path / 'share' / 'controller_interface' / 'package.xml').touch()
    script = CHECKOUT / 'scripts' / 'build_controller.py'
    command = [sys.executable, '-S', script, tmp_path / 'build', tmp_path / 'install']
    environment = {'PATH': os.environ['PATH'], 'AMENT_PREFIX_PATH': str(tmp_path), 'CXX': 'false'}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.endswith('set ROBODYN_BUILD_CONTROLLER=0\n')
