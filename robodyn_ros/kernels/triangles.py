"""Find the work that a loop over strips can leave out, as it can for a triangular matrix."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.kernels.operations import OPERATIONS
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.symbols import operands

# A shortcut repays its compile time if it serves this many entries with this share of the steps.
_FEWEST_ENTRIES = 16
_LARGEST_SHARE = 0.7


class Shortcut(NamedTuple):
    """A shorter way through some steps, for entries at which their `select`s all agree.

    Attributes:
        entries: Those that it serves.
        steps: The steps that are still needed there, in order.
        chosen: For each `select` that is decided there, the operand that it takes.
    """

    entries: range
    steps: list[int]
    chosen: dict[int, int]


class Triangles:
    """What is certain about the entries of a program's strips before it runs.

    Attributes:
        firsts: For each strip, the first entry that has to be computed. Those before it are zero,
            or matter only to the triangle that is mirrored over. An output must be written even
            where it is zero.
    """

    def __init__(self, program: Program) -> None:
        self._nodes = program.nodes
        self._known = _known_values(program)
        needed = _first_needed(program)
        nonzero = _first_nonzero(program, self._known) | dict.fromkeys(program.main.outputs, 0)
        self.firsts = {step: max(needed[step], nonzero[step]) for step in program.widths}

    def shortcuts(
        self, steps: list[int], results: Collection[int], entries: range
    ) -> Iterator[Shortcut]:
        """Find the shortcuts to either side of a matrix's diagonal that are worth their code.

        Args:
            steps: Some steps on strips of one width, in order.
            results: Those of them whose values are wanted.
            entries: Where they are wanted, up to the strips' end.
        """
        nodes = self._nodes
        selects = [x for x in steps if nodes[x][0] == 'select' and nodes[x][1] in self._known]
        if not selects:
            return
        tests = np.array([np.broadcast_to(self._known[nodes[x][1]], entries.stop) for x in selects])
        is_above = tests > 0.0
        changes = 1 + np.flatnonzero((is_above[:, 1:] != is_above[:, :-1]).any(axis=0))
        before = range(entries.start, min(changes, default=entries.start))
        after = range(max(changes, default=entries.start), entries.stop)
        for side in (side for side in (before, after) if len(side) >= _FEWEST_ENTRIES):
            pairs = zip(selects, is_above[:, side.start], strict=True)
            chosen = {step: nodes[step][2 if above else 3] for step, above in pairs}
            needed = set(results)
            for step in reversed(steps):
                if step in needed:
                    needed.update([chosen[step]] if step in chosen else operands(nodes[step]))
            left = [step for step in steps if step in needed]
            if len(left) <= _LARGEST_SHARE * len(steps):
                yield Shortcut(side, left, chosen)


def _known_values(program: Program) -> dict[int, Array]:
    """The values that no input or parameter changes, such as the numbers of the columns."""
    nodes = program.nodes
    known = {number: node[1] for number, node in enumerate(nodes) if node[0] == 'literal'}
    for step in sorted(program.widths):
        name, *arguments = nodes[step]
        if all(argument in known for argument in arguments):
            values = [known[argument] for argument in arguments]
            with np.errstate(all='ignore'):
                found = values if name == 'strip' else OPERATIONS[name].on_arrays(*values)
            known[step] = np.array(found)
    return known


def _first_needed(program: Program) -> dict[int, int]:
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


def _first_nonzero(program: Program, known: dict[int, Array]) -> dict[int, int]:
    first: dict[int, int] = {}
    for step in sorted(program.widths):
        name, *arguments = program.nodes[step]
        if step in known:
            first[step] = int(np.append(known[step] != 0.0, True).argmax())
        elif name == 'multiply':
            first[step] = max(first.get(argument, 0) for argument in arguments)
        elif name in ('add', 'subtract', 'negate'):
            first[step] = min(first.get(argument, 0) for argument in arguments)
        else:
            first[step] = 0
    return first
