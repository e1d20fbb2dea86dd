"""Order a routine that has strips, so that their steps fall into a few long loops.

Stages of scalars and of strips take turns. All the steps of one stage on strips of one width share
a loop. A value that no later stage reads then never exists at its full width.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from robodyn_ros.kernels.symbols import Node, operands


class Stage(NamedTuple):
    """Steps that run together.

    Attributes:
        width: Of the strips that its loop runs over, or zero if its steps are on scalars. Joining
            scalars into a strip counts as a step on scalars.
        groups: The steps in order. Those of one group are computed by one statement.
    """

    width: int
    groups: list[list[int]]


def in_stages(nodes: list[Node], groups: list[list[int]], widths: Mapping[int, int]) -> list[Stage]:
    """Sort ordered groups of steps into stages. `widths` has each node that is a strip."""
    if not widths:
        return [Stage(0, groups)]
    looped = {number for number in widths if nodes[number][0] != 'strip'}
    # Even levels are for scalars, which run as early as they can.
    levels: dict[int, int] = {}
    for group in groups:
        level = max(levels.get(operand, 0) for step in group for operand in operands(nodes[step]))
        if level % 2 != (group[0] in looped):
            level += 1
        levels |= dict.fromkeys(group, level)

    # Strips run as late as they can, so that few are kept for a later loop.
    last = max(levels.values()) | 1
    latest: dict[int, int] = {}
    for step, *_ in reversed(groups):
        if step in looped:
            levels[step] = latest.get(step, last)
        if step in looped or nodes[step][0] == 'entry':
            needed_by = levels[step] if step in looped else levels[step] - 1
            for operand in operands(nodes[step]):
                latest[operand] = min(latest.get(operand, last), needed_by)

    stages: dict[tuple[int, int], list[list[int]]] = defaultdict(list)
    for group in groups:
        step = group[0]
        stages[levels[step], widths[step] if step in looped else 0].append(group)
    return [
        Stage(width, _on_demand(nodes, found) if width else found)
        for (_, width), found in sorted(stages.items())
    ]


def _on_demand(nodes: list[Node], groups: list[list[int]]) -> list[list[int]]:
    """Put each step off until its first reader needs it, so that few pieces wait in memory."""
    waiting = {step for (step,) in groups}
    read = {operand for step in waiting for operand in operands(nodes[step])}
    stack = [step for (step,) in reversed(groups) if step not in read]
    ordered = []
    while stack:
        step = stack[-1]
        if needed := [operand for operand in operands(nodes[step]) if operand in waiting]:
            stack.append(min(needed))
            continue
        waiting.remove(stack.pop())
        ordered.append([step])
    return ordered
