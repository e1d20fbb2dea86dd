"""Trace a function into straight-line routines, without dead code."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from robodyn_ros.kernels.symbols import Graph, Node, operands, with_dependents, with_operands


@dataclass(frozen=True)
class Routine:
    """A list of operations with no branch. A loop is one step, which runs another routine.

    Attributes:
        steps: The numbers of the nodes to compute, in order. Leaves are not among them, and only
            a program's `setup` computes constants.
        outputs: The node that holds each result. It may be a leaf or a constant.
    """

    steps: list[int]
    outputs: list[int]

    def uses(self, nodes: list[Node]) -> Counter[int]:
        """Count how often each of the program's `nodes` is read, by a step or as an output."""
        uses = Counter(operand for step in self.steps for operand in operands(nodes[step]))
        uses.update(self.outputs)
        return uses


@dataclass(frozen=True, eq=False)
class Program:
    """A traced function, as plain data: outputs = main(setup(parameters), inputs).

    Attributes:
        nodes: Every recorded value, used or not. The routines refer to them by their place here.
        parameter_count: The number of values that change rarely, such as a robot's inertias.
        inputs: Each argument's name and length. `main` reads them joined end to end.
        shape: The result's shape. `main` lists its entries by rows.
        setup: Computes the constants: all that the other routines read, and that depends on the
            parameters alone. It runs when the parameters are set, not in each call.
        subroutines: What 'call' and 'loop' nodes run. Within one, the 'input' leaves are its own
            arguments.
        main: Runs in each call.
    """

    nodes: list[Node]
    parameter_count: int
    inputs: Mapping[str, int]
    shape: tuple[int, ...]
    setup: Routine
    subroutines: list[Routine]
    main: Routine

    @property
    def input_count(self) -> int:
        """The arguments' total length."""
        return sum(self.inputs.values())

    @property
    def has_loop(self) -> bool:
        """Whether its rows take different numbers of steps, and so cannot be computed as arrays."""
        return any(node[0] == 'loop' for node in self.nodes)

    @property
    def size(self) -> int:
        """The number of steps outside `setup`. A subroutine counts once."""
        return sum(len(routine.steps) for routine in (*self.subroutines, self.main))


def trace(
    function: Callable[..., Sequence[Any]],
    parameter_count: int,
    inputs: Mapping[str, int],
    shape: tuple[int, ...],
) -> Program:
    """Run a function once on symbols, and keep the operations that its result needs.

    Args:
        function: Called as function(parameters, *arguments), each a list of scalars. It returns
            the result's entries by rows, and must not branch on a scalar.
        parameter_count: The length of `parameters`.
        inputs: Each argument's length, under the name that error messages use.
        shape: The result's shape.

    Raises:
        ArgumentError: The function takes too many operations for a kernel.
    """
    graph = Graph()
    parameters = graph.leaves('parameter', parameter_count)
    remaining = iter(graph.leaves('input', sum(inputs.values())))
    arguments = [list(islice(remaining, size)) for size in inputs.values()]
    outputs = [graph.node_of(value) for value in function(parameters, *arguments)]

    nodes = graph.nodes
    numbers = range(len(nodes))
    sources = (number for number in numbers if nodes[number][0] in ('input', 'call', 'loop'))
    varying = with_dependents(nodes, numbers, sources)
    routines = [_routine(nodes, sorted(varying), roots) for roots in (*graph.subroutines, outputs)]
    read = {number for routine in routines for number in routine.uses(nodes)}
    constants = sorted(number for number in read - varying if nodes[number][0] != 'literal')
    setup = _routine(nodes, numbers, constants)
    return Program(nodes, parameter_count, inputs, shape, setup, routines[:-1], routines[-1])


def _routine(nodes: list[Node], candidates: Sequence[int], outputs: list[int]) -> Routine:
    """Keep those of the candidate steps that `outputs` need. A leaf is no step."""
    needed = with_operands(nodes, candidates, outputs)
    return Routine([n for n in candidates if n in needed and operands(nodes[n])], outputs)
