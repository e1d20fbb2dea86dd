"""What the demo, the benchmarks and the tools leave in a checkout is ignored by git."""

import re
import shutil
import subprocess

import pytest

from support.data import CHECKOUT

PROGRAMS = [*CHECKOUT.glob('benchmarks/*.py'), *CHECKOUT.glob('robodyn_ros/demo/*.py')]
# A file name that stands alone is in the current folder. Temporary files are `folder / name`.
OUTPUT = re.compile(r"(?:Path\(|open\(|savefig\(|default=)'([\w-]+\.\w+)'")
OUTPUTS = {name for path in PROGRAMS for name in OUTPUT.findall(path.read_text(encoding='utf-8'))}


@pytest.fixture
def unignored(tmp_path):
    if not shutil.which('git'):
        pytest.skip('git is not installed')
    subprocess.run(['git', 'init', '-q', tmp_path], check=True)
    shutil.copy(CHECKOUT / '.gitignore', tmp_path)

    def check(paths):
        command = ['git', '-c', 'core.excludesFile=', 'check-ignore', *paths]
        ignored = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
        return sorted(set(paths) - set(ignored.splitlines()))

    return check


@pytest.mark.parametrize('folder', ['', 'benchmarks/', 'scripts/'])
def test_default_outputs_are_ignored_wherever_a_program_is_run(unignored, folder):
    assert {'robodyn_benchmark.png', 'robodyn_demo.png'} <= OUTPUTS
    assert unignored([folder + name for name in OUTPUTS]) == []


def test_what_the_tools_make_is_ignored_but_the_pictures_of_the_docs_are_not(unignored):
    folders = ['.venv', '.pytest_cache', '.mypy_cache', '.ruff_cache', 'benchmarks/__pycache__']
    folders += ['robodyn_ros.egg-info', 'build', 'dist', 'install', 'log']
    pictures = ['docs/benchmark.png', 'docs/demo.png']
    assert unignored([*(f'{folder}/file' for folder in folders), *pictures]) == pictures
