"""Write a program's strips out, entry by entry.

That folds away the zeros and the choices in them, but the length grows with their width. It suits
whatever has no vector lanes to spare: Python, exported C, and a batch with a row in each lane.
"""

from dataclasses import replace
from typing import Any

from robodyn_ros.kernels.control_flow import select
from robodyn_ros.kernels.operations import OPERATIONS
from robodyn_ros.kernels.program import Program, mirror, needed_steps
from robodyn_ros.kernels.stages import in_stages
from robodyn_ros.kernels.symbols import Graph

SHORT_ENOUGH = 120_000
"""The `operation_count` up to which a program is faster when it is unrolled."""
_FOLDING = ('add', 'subtract', 'multiply', 'negate')


def unrolled(program: Program) -> Program:
    """Return a program without strips that computes the same from the same constants.

    Raises:
        ArgumentError: It would take too many operations for a kernel.
    """
    if not program.widths:
        return program
    nodes = program.nodes
    graph = Graph(nodes)
    # A strip is a list here, and a scalar a list of one.
    values: dict[int, list[Any]] = {}

    def value(number: int, index: int) -> Any:
        if number not in values:
            return graph.value_of(number)
        return values[number][index if number in program.widths else 0]

    for width, groups in in_stages(nodes, [[step] for step in program.main.steps], program.widths):
        for index in range(width or 1):
            for (step,) in groups:
                name, *rest = nodes[step]
                if name == 'strip':
                    values[step] = [value(number, 0) for number in rest]
                elif name == 'entry':
                    values[step] = [value(*rest)]
                else:
                    arguments = [value(number, index) for number in rest]
                    values.setdefault(step, []).append(_apply(graph, name, arguments))

    entries = [
        value(number, index)
        for number in program.main.outputs
        for index in range(program.widths.get(number, 1))
    ]
    if program.is_mirrored:
        mirror(entries, program.shape[-1])
    outputs = list(map(graph.node_of, entries))
    candidates = sorted(set(range(len(graph.nodes))) - set(program.setup.outputs))
    main = needed_steps(graph.nodes, candidates, outputs)
    return replace(program, nodes=graph.nodes, main=main, widths={}, tables={}, is_mirrored=False)


def _apply(graph: Graph, name: str, arguments: list[Any]) -> Any:
    if name == 'select':
        return select(*arguments)
    if name in _FOLDING:
        return OPERATIONS[name].on_floats(*arguments)
    return graph.apply(name, *arguments)
