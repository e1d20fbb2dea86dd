"""The library's pages say what is true, and leave nothing out."""

import doctest
import re
import shlex

import pytest

import robodyn_ros
from robodyn_ros.__main__ import main
from support.data import CHECKOUT
from support.logs import ARM

PAGES = {
    name: (CHECKOUT / 'docs' / name).read_text() for name in ('python-api.md', 'simulation.md')
}
API = '\n'.join(PAGES.values())
MODEL = (CHECKOUT / 'docs/model.md').read_text()
LOGS = (CHECKOUT / 'docs/logs.md').read_text()


def blocks(language, text):
    return ''.join(re.findall(f'```{language}\n(.*?)```', text, re.DOTALL))


@pytest.mark.parametrize('name', PAGES)
def test_the_python_examples_give_what_they_show(name):
    examples = doctest.DocTestParser().get_doctest(blocks('pycon', PAGES[name]), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert (failed, attempted) == (0, PAGES[name].count('>>> '))


def test_the_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'arm.urdf').write_text(ARM)
    assert [main(shlex.split(line)[1:]) for line in blocks('bash', API).splitlines()] == [0, 0, 0]
    assert (tmp_path / 'run.png').exists()
    assert (tmp_path / 'torques.png').exists()


def test_every_public_name_is_in_the_reference():
    names = [*robodyn_ros.__all__, *(x for x in dir(robodyn_ros.Robot) if not x.startswith('_'))]
    assert [name for name in names if not re.search(rf'[`.]{name}\b', API)] == []


def test_every_problem_of_a_description_is_listed():
    source = ''.join(path.read_text() for path in (CHECKOUT / 'robodyn_ros/model').rglob('*.py'))
    endings = re.findall(r"""(?:Problem\(\s*f?'(?:\w+\.)?|\.note\(\s*'|'model\.)(\w+)'""", source)
    assert len(endings) > 10
    plausibility = (CHECKOUT / 'robodyn_ros/model/plausibility.py').read_text()
    guesses = re.findall(r"yield '(\w+)'", plausibility)
    assert len(set(guesses)) == 4
    assert [ending for ending in guesses if f'`check.{ending}`' not in LOGS] == []
    assert [x for x in endings if x not in guesses and f'.{x}`' not in MODEL] == []
