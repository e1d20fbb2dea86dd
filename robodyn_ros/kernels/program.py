"""Trace a function into straight-line routines, without dead code."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from robodyn_ros.errors import ArgumentError
from robodyn_ros.kernels.symbols import Graph, Node, operands, with_dependents, with_operands

MOST_ENTRIES = 4_000_000
"""In a result. The twin check takes about 400 bytes for each."""
# These nodes, and all that read them, are computed in each call and never in `setup`.
_VARYING = ('input', 'call', 'loop', 'strip')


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
        read = (operands(nodes[step]) for step in self.steps)
        return Counter(chain(*read, self.outputs))


@dataclass(frozen=True, eq=False)
class Program:
    """A traced function, as plain data: outputs = main(setup(parameters), inputs).

    Attributes:
        nodes: Every recorded value, used or not. The routines refer to them by their place here.
        parameter_count: The number of values that change rarely, such as a robot's inertias.
        inputs: Each argument's name and length. `main` reads them joined end to end.
        shape: The result's shape. `main` lists its entries by rows, or a strip for each row.
        setup: Computes the constants: all that the other routines read, and that depends on the
            parameters alone. It runs when the parameters are set, not in each call.
        subroutines: What 'call' and 'loop' nodes run. Within one, the 'input' leaves are its own
            arguments.
        main: Runs in each call.
        widths: The number of entries of each of `main`'s steps that is a strip.
        tables: For each strip that joins constants alone, where it starts in `setup`'s outputs.
        is_mirrored: Whether `mirror` completes the result's last matrix.
    """

    nodes: list[Node]
    parameter_count: int
    inputs: Mapping[str, int]
    shape: tuple[int, ...]
    setup: Routine
    subroutines: list[Routine]
    main: Routine
    widths: Mapping[int, int]
    tables: Mapping[int, int]
    is_mirrored: bool

    @property
    def input_count(self) -> int:
        """The arguments' total length."""
        return sum(self.inputs.values())

    @property
    def output_count(self) -> int:
        """The number of entries in the result."""
        return math.prod(self.shape)

    @property
    def has_loop(self) -> bool:
        """Whether its rows take different numbers of steps, and so cannot be computed as arrays."""
        return any(node[0] == 'loop' for node in self.nodes)

    @property
    def size(self) -> int:
        """The number of steps outside `setup`. A subroutine counts once."""
        return sum(len(routine.steps) for routine in (*self.subroutines, self.main))

    @property
    def operation_count(self) -> int:
        """As `size`, but a step on a strip counts once for each entry."""
        return self.size + sum(self.widths.values()) - len(self.widths)


def mirror(entries: Any, size: int) -> None:
    """Copy the upper triangle of a matrix onto its lower one, which makes it exactly symmetric.

    Args:
        entries: A list or an array that ends with the matrix's entries, row after row.
        size: The number of its rows and columns.
    """
    for row in range(size):
        diagonal = len(entries) - size * size + row * (size + 1)
        entries[diagonal + size :: size] = entries[diagonal + 1 : diagonal + size - row]


def trace(
    function: Callable[..., Sequence[Any]],
    parameter_count: int,
    inputs: Mapping[str, int],
    shape: tuple[int, ...],
    is_mirrored: bool = False,
) -> Program:
    """Run a function once on symbols, and keep the operations that its result needs.

    Args:
        function: Called as function(parameters, *arguments), each a list of scalars. It returns
            the result's entries by rows, or a strip for each row. It must not branch on a scalar.
        parameter_count: The length of `parameters`.
        inputs: Each argument's length, under the name that error messages use.
        shape: The result's shape.
        is_mirrored: Whether the result ends with a symmetric matrix, of which the function need
            only get the upper triangle right. It must then return strips.

    Raises:
        ArgumentError: The function takes too many operations for a kernel, or its result has over
            `MOST_ENTRIES` entries.
    """
    if math.prod(shape) > MOST_ENTRIES:
        raise ArgumentError(
            f'the result has over {MOST_ENTRIES} entries for this robot, which is too many for a '
            'kernel: hold the joints that are not needed, with `with_joints`'
        )
    graph = Graph()
    parameters = graph.leaves('parameter', parameter_count)
    remaining = iter(graph.leaves('input', sum(inputs.values())))
    arguments = [list(islice(remaining, size)) for size in inputs.values()]
    outputs = [graph.node_of(value) for value in function(parameters, *arguments)]
    if len(outputs) < math.prod(shape):
        widths = graph.widths()
        if graph.subroutines:
            raise TypeError('a function with strips can have no subroutine or loop')
        outputs = [x if x in widths else graph.number(('strip', *[x] * shape[-1])) for x in outputs]

    nodes = graph.nodes
    numbers = range(len(nodes))
    sources = [number for number in numbers if nodes[number][0] in _VARYING]
    varying = with_dependents(nodes, numbers, sources)
    *subroutines, main = (
        needed_steps(nodes, sorted(varying), x) for x in (*graph.subroutines, outputs)
    )
    read = set().union(*(routine.uses(nodes) for routine in (*subroutines, main)))
    constants = sorted(number for number in read - varying if nodes[number][0] != 'literal')
    joined = [number for number in sources if nodes[number][0] == 'strip' and number in read]
    tables = {}
    for number in joined:
        if varying.isdisjoint(operands(nodes[number])):
            tables[number] = len(constants)
            constants += operands(nodes[number])
    return Program(
        nodes=nodes,
        parameter_count=parameter_count,
        inputs=inputs,
        shape=shape,
        setup=needed_steps(nodes, numbers, constants),
        subroutines=subroutines,
        main=main,
        widths={n: width for n, width in graph.widths().items() if n in read} if joined else {},
        tables=tables,
        is_mirrored=is_mirrored and bool(joined),
    )


def needed_steps(nodes: list[Node], candidates: Sequence[int], outputs: list[int]) -> Routine:
    """Make a routine of the `candidates` (ordered node numbers) that `outputs` need, but leaves."""
    needed = with_operands(nodes, candidates, outputs)
    return Routine([n for n in candidates if n in needed and operands(nodes[n])], outputs)
