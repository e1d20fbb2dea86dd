"""Trace a function into straight-line routines, without dead code."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from robodyn_ros.kernels.symbols import LEAVES, Graph, Node, operands


@dataclass(frozen=True)
class Routine:
    steps: list[int]
    """The nodes to compute, in order. Leaves and constants are not among them."""
    outputs: list[int]


@dataclass(frozen=True, eq=False)
class Program:
    """outputs = main(constants, inputs), where constants = setup(parameters).

    Whatever depends on the parameters alone is computed once, by `setup`, not in each call.
    """

    nodes: list[Node]
    parameter_count: int
    inputs: Mapping[str, int]
    """Each argument's name and length. `main` reads them joined end to end."""
    shape: tuple[int, ...]
    setup: Routine
    subroutines: list[Routine]
    main: Routine

    @property
    def input_count(self) -> int:
        return sum(self.inputs.values())

    @property
    def size(self) -> int:
        return sum(len(routine.steps) for routine in (*self.subroutines, self.main))


def trace(
    function: Callable[..., Sequence[Any]],
    parameter_count: int,
    inputs: Mapping[str, int],
    shape: tuple[int, ...],
) -> Program:
    """Record function(parameters, *arguments), which returns the entries of `shape` by rows."""
    graph = Graph()
    parameters = graph.leaves('parameter', parameter_count)
    remaining = iter(graph.leaves('input', sum(inputs.values())))
    arguments = [list(islice(remaining, size)) for size in inputs.values()]
    outputs = [graph.node_of(value) for value in function(parameters, *arguments)]

    nodes = graph.nodes
    varying: set[int] = set()
    for number, node in enumerate(nodes):
        if node[0] in ('input', 'call') or not varying.isdisjoint(operands(node)):
            varying.add(number)
    routines = [_routine(nodes, results, varying) for results in (*graph.subroutines, outputs)]
    read = {number for routine in routines for number in routine.outputs}
    read.update(n for routine in routines for step in routine.steps for n in operands(nodes[step]))
    constants = sorted(number for number in read - varying if nodes[number][0] != 'literal')
    setup = _routine(nodes, constants, range(len(nodes)))
    return Program(nodes, parameter_count, inputs, shape, setup, routines[:-1], routines[-1])


def _routine(nodes: list[Node], outputs: list[int], computed: Collection[int]) -> Routine:
    """The steps that `outputs` need, among the nodes that are `computed` here."""
    needed = set(outputs)
    steps = []
    for number in reversed(range(len(nodes))):
        if number in needed and number in computed and nodes[number][0] not in LEAVES:
            steps.append(number)
            needed.update(operands(nodes[number]))
    return Routine(steps[::-1], outputs)
