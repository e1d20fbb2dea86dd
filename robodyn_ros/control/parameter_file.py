"""Read the node's parameters from a ROS parameter file, without ROS."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from robodyn_ros.errors import ArgumentError

_NODE_NAMES = ('robodyn', '*', '**')
# Real files are a few levels deep. YAML's aliases can make an endless one.
_MOST_ENTRIES = 10_000


def read_parameters(path: Path) -> dict[str, object]:
    """Collect the values for a node named `robodyn`, in any namespace, and those for every node.

    Returns:
        The values by dotted name, such as `commands.kp`. Of two for one name, the later counts.

    Raises:
        ArgumentError: The file is not YAML, has nothing for the node, or has values for several
            nodes of that name.
    """
    try:
        content = yaml.safe_load(path.read_bytes())
    except (yaml.YAMLError, RecursionError) as error:
        raise ArgumentError(f'{path} is not a parameter file: {error}') from error
    values = {}
    nodes = set()
    for keys, value in _leaves(content, path):
        owner, marker, name = '\n'.join(keys).partition('\nros__parameters\n')
        node = owner.replace('\n', '/').strip('/')
        if marker and node.rpartition('/')[2] in _NODE_NAMES:
            values[name.replace('\n', '.')] = value
            nodes.add(node)
    if not values:
        raise ArgumentError(f"{path} has no ros__parameters under 'robodyn' or '/**'")
    if len(named := sorted(node for node in nodes if '*' not in node)) > 1:
        raise ArgumentError(f'{path} has parameters for several nodes: {", ".join(named)}')
    return values


def _leaves(content: object, path: Path) -> Iterator[tuple[tuple[str, ...], object]]:
    """Each value that is not a mapping, with the keys that lead to it, in the file's order."""
    pending: list[tuple[tuple[str, ...], object]] = [((), content)]
    for _ in range(_MOST_ENTRIES):
        if not pending:
            return
        keys, value = pending.pop()
        if isinstance(value, dict):
            pending += [((*keys, str(key)), inner) for key, inner in reversed(value.items())]
        else:
            yield keys, value
    raise ArgumentError(f'{path} has over {_MOST_ENTRIES} entries')
