"""Print a program as C: `void kernel(const double *c, const real *x, real *y)`.

Its arguments are the constants, the inputs and the outputs. Only numbers enter the text. It must
follow a prelude and `c_functions`. The prelude defines `real`, which is a double or a vector of
them, and `SPREAD`, which makes a `real` of a double.
"""

from collections.abc import Iterator, Mapping

from robodyn_ros.kernels.c_printer import SIGNATURE, CPrinter
from robodyn_ros.kernels.operations import FUNCTIONS
from robodyn_ros.kernels.pairing import Pairing
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.symbols import operands
from robodyn_ros.kernels.unrolling import unrolled


def c_functions(is_vector: bool) -> str:
    """Define `op_<name>` for each operation that is a function, on vectors or else on doubles."""
    lines = []
    for name, row in FUNCTIONS.items():
        names = 'xyz'[: row.arity]
        body = f'return {(row.c_lanes if is_vector else row.c).format(*names)};'
        if is_vector and not row.c_lanes:
            lane = row.c.format(*(f'{x}[i]' for x in names))
            body = f'for (int i = 0; i < ROWS; i++) x[i] = {lane}; return x;'
        lines.append(f'INLINE real op_{name}(real {", real ".join(names)}) {{ {body} }}\n')
    return ''.join(lines)


def c_source(program: Program) -> str:
    """Print the function `kernel` and its subroutines, to follow prelude.h.

    Strips take the vector lanes, so with them `real` must be a double.
    """
    lines: list[str] = []
    for index, routine in enumerate(program.subroutines):
        lines += CPrinter(program, routine).function(f'routine{index}', 'static NOINLINE ')
    return '\n'.join(lines + CPrinter(program, program.main).function('kernel'))


def portable_c_source(program: Program, name: str) -> str:
    """Print a program without subroutines as a static function that takes sines from math.h."""
    program = unrolled(program)
    return '\n'.join(_PortablePrinter(program, program.main).function(name, 'static '))


def paired_c_sources(program: Program, pairing: Pairing) -> tuple[str, str]:
    """Print a program whose subroutine is split by `pair_calls`.

    Both parts of the subroutine read one array of pairs: the arguments, followed by the early
    part's outputs.

    Returns:
        Two files' texts: the function `kernel`, in which `real` must be a double, and the early
        part, in which it must be a vector of two.
    """
    count = len(operands(program.nodes[pairing.pairs[0][0]]))
    places = {n: node[1] for n, node in enumerate(program.nodes) if node[0] == 'input'}
    places |= {number: index for index, number in enumerate(pairing.early.outputs, count)}
    given = {number: f'x[{2 * index}]' for number, index in places.items()}
    lines = [f'void early({SIGNATURE});']
    lines += CPrinter(program, pairing.late, given).function('late', 'static NOINLINE ')
    lines += _PairedPrinter(program, pairing).function('kernel')
    return '\n'.join(lines), '\n'.join(CPrinter(program, pairing.early).function('early'))


class _PortablePrinter(CPrinter):
    """Prints every function as a call of its own, which needs no prelude.h."""

    _family_of: Mapping[str, str] = {}


class _PairedPrinter(CPrinter):
    """Prints the main routine, with the calls of its subroutine in pairs."""

    def __init__(self, program: Program, pairing: Pairing) -> None:
        super().__init__(program, pairing.main)
        self._pairing = pairing
        self._count = len(operands(self._nodes[pairing.pairs[0][0]]))
        self._shared = self._reserve(2 * (self._count + len(pairing.early.outputs)))

    def _groups(self) -> Iterator[list[int]]:
        """The pairs need the order as it is."""
        return ([step] for step in self._routine.steps)

    def _call(self, step: int, results: int) -> list[str]:
        pair = next(pair for pair in self._pairing.pairs if step in pair)
        early = self._pairing.early_inputs
        lane = pair.index(step)
        lines = []
        if lane == 0:
            lines += self._pass(pair[0], early, 0) + self._pass(pair[1], early, 1)
            lines.append(f'  early(c, s + {self._shared}, s + {self._shared + 2 * self._count});')
        lines += self._pass(step, sorted(set(range(self._count)) - set(early)), lane)
        return [*lines, f'  late(c, s + {self._shared + lane}, s + {results});']

    def _pass(self, call: int, inputs: list[int], lane: int) -> list[str]:
        arguments = operands(self._nodes[call])
        first = self._shared + lane
        return [f'  s[{first + 2 * i}] = {self._value(arguments[i])};' for i in inputs]
