"""Find the work that a loop over strips can leave out, as for a triangular or block matrix."""

from collections.abc import Collection, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array
from robodyn_ros.kernels.operations import OPERATIONS
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.symbols import operands

# A shortcut repays its compile time if it serves this many entries with this share of the steps.
_FEWEST_ENTRIES = 16
_LARGEST_SHARE = 0.7
# So does one that serves fewer entries with a smaller share.
_FEWEST_IDLE_ENTRIES = 4
_IDLE_SHARE = 0.3

_Entries = NDArray[np.bool_]


class Shortcut(NamedTuple):
    """A shorter way through some steps, for entries at which many of them do not matter.

    Attributes:
        entries: Those that it serves.
        steps: The steps that are still needed there, in order. Zero serves for any other.
        chosen: For each `select` that is decided there, the operand that it takes.
    """

    entries: range
    steps: list[int]
    chosen: dict[int, int]


class Triangles:
    """What is certain about the entries of a program's strips before it runs.

    Attributes:
        firsts: For each strip, the first entry that has to be computed. Those before it are zero,
            or do not matter, as in a triangle that is mirrored over. An output must be written
            even where it is zero.
    """

    def __init__(self, program: Program) -> None:
        self._nodes = program.nodes
        self._known = _known_values(program)
        needs = _needs(program, self._known)
        supports = _supports(program, self._known)
        self._matters = {step: needs[step] & supports[step] for step in needs}
        written = {step: needs[step] for step in program.main.outputs if step in needs}
        self.firsts = {step: _span(x).start for step, x in (self._matters | written).items()}

    def shortcuts(
        self, steps: list[int], results: Collection[int], entries: range
    ) -> Iterator[Shortcut]:
        """Find the shortcuts that are worth their code. The shortest come first.

        Args:
            steps: Some steps on strips of one width, in order.
            results: Those of them whose values are wanted.
            entries: Where they are wanted, up to the strips' end.
        """
        yield from self._beside_block(steps, entries)
        yield from self._beside_diagonal(steps, results, entries)

    def _beside_block(self, steps: list[int], entries: range) -> Iterator[Shortcut]:
        """Where one limb's rows meet another limb's columns, hardly a step matters."""
        matters = np.array([self._matters[step] for step in steps])
        block = _span(matters.mean(axis=0) > _IDLE_SHARE)
        for side in (range(entries.start, block.start), range(block.stop, entries.stop)):
            is_needed = matters[:, side].sum(axis=1) > 0
            if len(side) >= _FEWEST_IDLE_ENTRIES and is_needed.mean() <= _IDLE_SHARE:
                yield Shortcut(side, list(compress(steps, is_needed)), {})

    def _beside_diagonal(
        self, steps: list[int], results: Collection[int], entries: range
    ) -> Iterator[Shortcut]:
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


def _needs(program: Program, known: dict[int, Array]) -> dict[int, _Entries]:
    """For each strip, the entries on which the program's result depends."""
    needs = {step: np.zeros(width, dtype=bool) for step, width in program.widths.items()}
    outputs = program.main.outputs
    mirrored_from = len(outputs) - program.shape[-1] if program.is_mirrored else len(outputs)
    for row, output in enumerate(outputs):
        if output in needs:
            needs[output][max(row - mirrored_from, 0) :] = True
    for step in reversed(program.main.steps):
        node = program.nodes[step]
        need = needs.get(step, np.True_)
        shares = [need] * len(node)
        if step in needs and node[0] == 'select' and node[1] in known:
            is_above = np.asarray(known[node[1]]) > 0.0
            shares = [need, need & is_above, need & ~is_above]
        for operand, share in zip(operands(node), shares, strict=False):
            if operand in needs:
                needs[operand] |= share
    return needs


def _supports(program: Program, known: dict[int, Array]) -> dict[int, _Entries]:
    """For each strip, the entries that can be other than zero."""
    found = {number: np.asarray(value) != 0.0 for number, value in known.items()}
    for step, width in sorted(program.widths.items()):
        name, *arguments = program.nodes[step]
        given = [found.get(argument, np.True_) for argument in arguments]
        if step in known:
            support = found[step]
        elif name == 'multiply':
            support = given[0] & given[1]
        elif name in ('add', 'subtract', 'negate'):
            support = given[0] | given[-1]
        elif name == 'select' and arguments[0] in known:
            support = np.where(known[arguments[0]] > 0.0, given[1], given[2])
        else:
            support = np.True_
        found[step] = np.broadcast_to(support, width)
    return found


def _span(chosen: _Entries) -> range:
    """From the first chosen entry to the last. With none, it is empty and at the end."""
    entries = np.flatnonzero(chosen)
    return range(entries[0], entries[-1] + 1) if len(entries) else range(len(chosen), len(chosen))
