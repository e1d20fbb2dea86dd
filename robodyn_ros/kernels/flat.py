"""Print a program as flat lists, for an evaluator that compiles nothing."""

from typing import NamedTuple

from robodyn_ros.errors import ArgumentError
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.symbols import Node, operands


class FlatProgram(NamedTuple):
    """Steps on one array of slots.

    The slots hold the program's inputs, then `literals`, then the constants that its setup gives,
    and then each step's result. A step reads only earlier slots.

    Attributes:
        literals: The numbers that no parameter changes.
        steps: For each step, a name in `OPERATIONS` and the slots of its operands.
        outputs: The slot of each result.
    """

    literals: list[float]
    steps: list[tuple[str, list[int]]]
    outputs: list[int]


def flatten(program: Program) -> FlatProgram:
    """Number the values of a program's main routine in the order of their slots.

    Raises:
        ArgumentError: The program has subroutines or strips.
    """
    if program.subroutines or program.widths:
        raise ArgumentError('a program with subroutines or strips has no flat form')
    nodes = program.nodes
    main = program.main
    read = sorted(main.uses(nodes))
    literals = [number for number in read if nodes[number][0] == 'literal']
    slots = {number: nodes[number][1] for number in read if nodes[number][0] == 'input'}
    steps = _in_runs(nodes, main.steps)
    filled = [*literals, *program.setup.outputs, *steps]
    slots |= {number: slot for slot, number in enumerate(filled, program.input_count)}
    return FlatProgram(
        [nodes[number][1] for number in literals],
        [(nodes[step][0], [slots[x] for x in operands(nodes[step])]) for step in steps],
        [slots[number] for number in main.outputs],
    )


def _in_runs(nodes: list[Node], steps: list[int]) -> list[int]:
    """Put independent steps of one operation side by side, so that the evaluator seldom waits."""
    depths: dict[int, int] = {}
    for step in steps:
        depths[step] = 1 + max(depths.get(operand, 0) for operand in operands(nodes[step]))
    return sorted(steps, key=lambda step: (depths[step], nodes[step][0]))
