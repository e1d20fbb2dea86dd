"""Find the leading entries of strips that need no work, as a triangular matrix has in each row."""

from collections.abc import Mapping

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.kernels.operations import OPERATIONS
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.symbols import operands


def first_entries(program: Program) -> dict[int, int]:
    """For each strip, find the first entry that has to be computed.

    Those before it are certain to be zero, or matter only to the triangle that is mirrored over.
    An output has to be written even where it is zero.
    """
    needed = _first_needed(program)
    nonzero = _first_nonzero(program) | dict.fromkeys(program.main.outputs, 0)
    return {step: max(needed[step], nonzero[step]) for step in program.widths}


def _first_needed(program: Program) -> Mapping[int, int]:
    first = dict(program.widths)
    outputs = program.main.outputs
    mirrored_from = len(outputs) - program.shape[-1] if program.is_mirrored else len(outputs)
    for row, output in enumerate(outputs):
        if output in first:
            first[output] = min(first[output], max(row - mirrored_from, 0))
    for step in reversed(program.main.steps):
        for operand in operands(program.nodes[step]):
            if operand in first:
                first[operand] = min(first[operand], first.get(step, 0))
    return first


def _first_nonzero(program: Program) -> dict[int, int]:
    nodes = program.nodes
    # The values that no input or parameter changes, such as the numbers of the columns.
    known: dict[int, Array] = {n: node[1] for n, node in enumerate(nodes) if node[0] == 'literal'}
    first: dict[int, int] = {}
    for step in sorted(program.widths):
        name, *arguments = nodes[step]
        if all(argument in known for argument in arguments):
            values = [known[argument] for argument in arguments]
            with np.errstate(all='ignore'):
                known[step] = np.array(
                    values if name == 'strip' else OPERATIONS[name].on_arrays(*values)
                )
            first[step] = int(np.append(known[step] != 0.0, True).argmax())
        elif name == 'multiply':
            first[step] = max(first.get(argument, 0) for argument in arguments)
        elif name in ('add', 'subtract', 'negate'):
            first[step] = min(first.get(argument, 0) for argument in arguments)
        else:
            first[step] = 0
    return first
