"""Print steps on strips as a C loop, with the help of strips.h.

The loop calls short functions. Each call computes one *piece* of some strips: as many entries from
`j` on as fit in a vector. A function computes a *tile* of pieces before the next takes over, and
`k` is the piece's place in that tile.
"""

from collections.abc import Callable, Container, Mapping
from pathlib import Path

from robodyn_ros.kernels.operations import FUNCTIONS, OPERATIONS
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.triangles import Shortcut

STRIPS_HEADER = Path(__file__).with_name('strips.h').read_text(encoding='ascii')


class LoopPrinter:
    """Prints the parts of one loop.

    Args:
        program: What the steps belong to.
        width: Of their strips.
        place_of: Gives a scalar's C expression, or the element at which a strip's piece is stored.

    Attributes:
        tile: The number of pieces in a tile. Several save fetching a long loop's code for each.
    """

    def __init__(self, program: Program, width: int, place_of: Callable[[int], str]) -> None:
        self._program = program
        self._width = width
        self._place_of = place_of
        self._type = 'piece2' if width < 4 else 'piece4' if width < 8 else 'piece8'
        self.tile = 4 if width > 100 else 1

    def body(
        self, steps: list[int], stores: Mapping[int, list[str]], shortcuts: list[Shortcut]
    ) -> list[str]:
        """Return the statements of one function.

        Args:
            steps: What it computes, in order.
            stores: By step, the elements at which its piece is to be stored.
            shortcuts: Shorter ways through those steps.
        """
        lines = []
        for entries, left, chosen in shortcuts:
            test = f'j >= {entries.start}'
            if entries.stop < self._width:
                test = f'j + LENGTH({self._type}) <= {entries.stop}'
            pieces = self._pieces(steps, stores, chosen, skipped={*steps} - {*left})
            lines += [f'  if ({test}) {{', *pieces, '  return;', '  }']
        return lines + self._pieces(steps, stores, {}, skipped=())

    def loop(self, firsts: Mapping[str, int], slots: range) -> list[str]:
        """Return the statements that call the functions.

        Args:
            firsts: By a function's name, the first entry that it has to compute.
            slots: Those of `s` that the functions store to.
        """
        step = f'LENGTH({self._type})'
        lines = ['  {', f'    enum {{ WIDTH = {self._width}, STEP = {step} }};']
        lines.append(f'    enum {{ TILE = {self.tile} * STEP }};')
        if any(firsts.values()):  # Until a function's first call, what it hands on must be zero.
            lines.append(f'    for (long i = {slots.start}; i < {slots.stop}; i += STEP)')
            lines.append(f'      {self._at("s[i]")} = ({self._type}){{0}};')
        lines.append('    for (long tile = 0; tile < WIDTH; tile += TILE) {')
        lines += [f'      EACH_PIECE({name}, {first})' for name, first in firsts.items()]
        return [*lines, '    }', '  }']

    def _pieces(
        self,
        steps: list[int],
        stores: Mapping[int, list[str]],
        chosen: Mapping[int, int],
        skipped: Container[int],
    ) -> list[str]:
        widths = self._program.widths
        present: set[int] = set()
        zero = f'({self._type}){{0}}'
        lines = []
        for step in steps:
            if step in skipped:
                lines += [f'  {self._at(element)} = {zero};' for element in stores.get(step, ())]
                continue
            name, *arguments = self._program.nodes[step]
            if step in chosen:
                arguments = [chosen[step]]
            for operand in arguments:
                if operand in widths and operand not in present:
                    piece = zero if operand in skipped else self._at(self._place_of(operand))
                    lines.append(f'  const {self._type} t{operand} = {piece};')
                    present.add(operand)
            values = [f't{x}' if x in widths else self._place_of(x) for x in arguments]
            if name in FUNCTIONS:
                spread = [f'({value} - {zero})' for value in values]
                text = spread[0] if step in chosen else FUNCTIONS[name].c_lanes.format(*spread)
            else:
                text = OPERATIONS[name].c.format(*values)
            lines.append(f'  const {self._type} t{step} = {text};')
            present.add(step)
            lines += [f'  {self._at(element)} = t{step};' for element in stores.get(step, ())]
        return lines

    def _at(self, element: str) -> str:
        return f'*({self._type} *)&{element}'
