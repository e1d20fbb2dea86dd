"""The step of `colcon build` that builds the plugin. test/node/test_install.py runs the whole."""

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
