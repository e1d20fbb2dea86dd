"""Imports point one way, and heavy libraries stay where they are used."""

import ast
import sys

import pytest

from support.data import CHECKOUT

PACKAGE = CHECKOUT / 'robodyn_ros'
# A part may import from its own line's part and from the lines above, but not from its neighbours.
LAYERS = [
    {'errors'},
    {'_util'},
    {'model', 'kernels'},
    {'dynamics'},
    {'trust'},
    {'simulation'},
    {'codegen'},
    {'robot'},
    {'logs', '__init__'},
    {'estimation', 'motion'},
    {'control'},
    {'node'},
    {'demo'},
    {'cli'},
    {'__main__'},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
ROS = ('rclpy', 'ament_index_python')
SOURCES = sorted(PACKAGE.rglob('*.py'))


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix('.py')


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, 'imports are absolute'
            yield from (f'{node.module}.{alias.name}' for alias in node.names)


@pytest.mark.parametrize('path', SOURCES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports(path):
    tree, own = ast.parse(path.read_text(encoding='utf-8')), part_of(path)
    at_the_top = set(imports(tree.body))
    for name in imports(ast.walk(tree)):
        library, *rest = name.split('.')
        if library == 'robodyn_ros':
            assert rest[0] == own or LEVEL[rest[0]] < LEVEL[own], name
        elif library in ROS or library.endswith(('_msgs', '_srvs', '_interfaces')):
            assert own in ('node', 'demo'), name
        elif name in at_the_top:
            assert library in {'numpy', 'yaml', *sys.stdlib_module_names}, name
