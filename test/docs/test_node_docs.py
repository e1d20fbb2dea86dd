"""The parameter reference and the defaults file say what the code does."""

import re

import pytest
import yaml

from robodyn_ros.control.configuration import Configuration
from robodyn_ros.control.settings import RULES, Settings
from support.data import CHECKOUT


def reference_rows():
    for name, rule in RULES.items():
        default = list(rule.default) if isinstance(rule.default, tuple) else rule.default
        shown = yaml.safe_dump([default], default_flow_style=True, width=999).strip()[1:-1]
        cells = (f'`{name}`', f'`{shown}`', rule.constraint, rule.changes, rule.description)
        yield f'| {" | ".join(cells)} |'


def parameters_in(path):
    content = yaml.safe_load(path.read_text(encoding='utf-8'))
    values = content.get('robodyn', content.get('/**'))['ros__parameters']
    flat = {}
    for name, value in values.items():
        flat |= (
            {f'{name}.{k}': v for k, v in value.items()}
            if isinstance(value, dict)
            else {name: value}
        )
    return flat


def test_the_reference_lists_every_parameter_as_it_is_declared():
    page = (CHECKOUT / 'docs' / 'node.md').read_text(encoding='utf-8')
    section = page.partition('## Parameters')[2].partition('\n## ')[0]
    assert re.findall(r'^\| `.*', section, re.M) == list(reference_rows())


def test_the_defaults_file_holds_the_defaults_and_does_not_count_as_choosing_terms():
    values = parameters_in(CHECKOUT / 'config' / 'robodyn.yaml')
    unset = {name for name, rule in RULES.items() if rule.default == ()}
    assert RULES.keys() - values.keys() == unset | {'robot_description', 'terms'}
    settings = Settings().updated(values)
    assert all(settings.value(name) == RULES[name].default for name in values)


NODE_FILES = sorted(set(CHECKOUT.glob('config/*.yaml')) - set(CHECKOUT.glob('config/moveit_*')))


@pytest.mark.parametrize('path', NODE_FILES, ids=lambda path: path.name)
def test_every_configuration_file_is_accepted(path):
    values = parameters_in(path)
    assert Configuration().with_parameters(values).settings.given == values.keys()


@pytest.mark.parametrize(
    'page',
    sorted([*CHECKOUT.glob('*.md'), *CHECKOUT.glob('docs/*.md')]),
    ids=lambda path: path.name,
)
def test_links_lead_somewhere(page):
    targets = re.findall(r'\]\(([^)#:]+)[^)]*\)', page.read_text(encoding='utf-8'))
    assert [target for target in targets if not (page.parent / target).exists()] == []
