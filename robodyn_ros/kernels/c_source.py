"""Print a program as C: `void kernel(const double *c, const real *x, real *y)`.

Its arguments are the constants, the inputs and the outputs. Only numbers enter the text. It must
follow a prelude and `c_functions`. The prelude defines `real`, which is a double or a vector of
them, and `SPREAD`, which makes a `real` of a double.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain

from robodyn_ros.kernels.fusion import fused
from robodyn_ros.kernels.operations import FUNCTIONS, OPERATIONS
from robodyn_ros.kernels.pairing import Pairing
from robodyn_ros.kernels.program import Program, Routine
from robodyn_ros.kernels.symbols import operands, with_dependents, with_operands

_SIGNATURE = 'const double *RESTRICT c, const real *RESTRICT x, real *RESTRICT y'
# Short functions compile sooner, and run faster: a small stack frame takes shorter instructions.
_PART_LENGTH = 400
# prelude.h computes these functions for many arguments at once, and fills one array for each.
_FAMILIES = {'sines_and_cosines': ('sin', 'cos'), 'hyperbolic_tangents': ('tanh',)}
_MAX_LANES = 8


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
    """Print the function `kernel` and its subroutines, to follow prelude.h."""
    lines: list[str] = []
    for index, routine in enumerate(program.subroutines):
        lines += _Printer(program, routine).function(f'routine{index}', 'static NOINLINE ')
    return '\n'.join(lines + _Printer(program, program.main).function('kernel'))


def portable_c_source(program: Program, name: str) -> str:
    """Print a program without subroutines as a static function that takes sines from math.h."""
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
    lines = [f'void early({_SIGNATURE});']
    lines += _Printer(program, pairing.late, given).function('late', 'static NOINLINE ')
    lines += _PairedPrinter(program, pairing).function('kernel')
    return '\n'.join(lines), '\n'.join(_Printer(program, pairing.early).function('early'))


def c_literal(value: float) -> str:
    """Write a float as a C expression of exactly that value, even if it is not finite."""
    if math.isfinite(value):
        return f'({value!r})' if value < 0.0 else repr(value)
    return '(0.0 / 0.0)' if math.isnan(value) else f'({math.copysign(1.0, value)} / 0.0)'


class _Printer:
    """Prints one routine, as a chain of short functions.

    A value that crosses from one of them to another goes through the scratch array `s`.

    Args:
        program: What the routine belongs to.
        routine: The steps to print.
        given: C expressions for nodes that another routine computes, by number.
    """

    _family_of: Mapping[str, str] = {x: name for name, family in _FAMILIES.items() for x in family}

    def __init__(self, program: Program, routine: Routine, given: Mapping[int, str] = {}) -> None:
        self._program = program
        self._nodes, self._routine = fused(program.nodes, routine)
        self._places = {number: f'c[{index}]' for index, number in enumerate(program.setup.outputs)}
        self._places |= given
        self._locals: set[int] = set()
        self._slots = 0
        self._outputs: dict[int, list[int]] = defaultdict(list)
        for index, number in enumerate(routine.outputs):
            self._outputs[number].append(index)

    def function(self, name: str, linkage: str = '') -> list[str]:
        """Return the lines that define the routine, with `linkage` before its return type."""
        groups = list(self._groups())
        parts = [groups[i : i + _PART_LENGTH] for i in range(0, len(groups), _PART_LENGTH)]
        last_part = {
            operand: index
            for index, part in enumerate(parts)
            for group in part
            for step in group
            for operand in operands(self._nodes[step])
        }
        lines = []
        for index, part in enumerate(parts):
            self._locals = set()
            lines.append(f'static NOINLINE void {name}_{index}({_SIGNATURE}, real *RESTRICT s) {{')
            lines.append('  (void)c, (void)x, (void)y, (void)s;')
            for group in part:
                lines += self._compute(group, last_part.get(group[0], index) > index)
                lines += self._store(group)
            lines.append('}')
        lines.append(f'{linkage}void {name}({_SIGNATURE}) {{')
        lines += [f'  real s[{self._slots + 1}];', '  (void)c, (void)x, (void)y, (void)s;']
        lines += self._store(sorted(self._outputs.keys() - self._routine.steps))
        lines += [f'  {name}_{index}(c, x, y, s);' for index in range(len(parts))]
        return [*lines, '}']

    def _groups(self) -> Iterator[list[int]]:
        """The steps one by one, but first all the functions that can be computed side by side."""
        steps = self._routine.steps
        nodes = self._nodes
        functions = [step for step in steps if nodes[step][0] in self._family_of]
        after_function = with_dependents(nodes, steps, functions)
        families: dict[str, list[int]] = defaultdict(list)
        for step in functions:
            if after_function.isdisjoint(operands(nodes[step])):
                families[self._family_of[nodes[step][0]]].append(step)
        early = with_operands(nodes, steps, chain(*families.values()))
        yield from ([step] for step in steps if step in early and step not in after_function)
        yield from families.values()
        yield from ([step] for step in steps if step not in early)

    def _compute(self, group: list[int], is_needed_later: bool) -> list[str]:
        step = group[0]
        node = self._nodes[step]
        if node[0] in self._family_of:
            return self._compute_family(self._family_of[node[0]], group)
        if node[0] == 'result':
            self._places[step] = f's[{self._places[node[1]]} + {node[2]}]'
            return []
        if node[0] == 'call':
            results = self._reserve(len(self._program.subroutines[node[1]].outputs))
            self._places[step] = str(results)  # Where its results start in `s`.
            return self._call(step, results)
        if node[0] == 'loop':
            return self._loop(step)
        values = [self._value(operand) for operand in operands(node)]
        if node[0] in FUNCTIONS:
            expression = f'op_{node[0]}({", ".join(f"SPREAD({x})" for x in values)})'
        else:
            expression = OPERATIONS[node[0]].c.format(*values)
        lines = [f'  const real t{step} = {expression};']
        self._locals.add(step)
        if is_needed_later:
            self._places[step] = f's[{self._reserve(1)}]'
            lines.append(f'  {self._places[step]} = t{step};')
        return lines

    def _call(self, step: int, results: int) -> list[str]:
        _, routine, *arguments = self._nodes[step]
        lines, start = self._gather(list(map(self._value, arguments)), len(arguments))
        return [*lines, f'  routine{routine}(c, s + {start}, s + {results});']

    def _loop(self, step: int) -> list[str]:
        _, routine, *arguments = self._nodes[step]
        lines, start = self._gather(list(map(self._value, arguments)), len(arguments))
        self._places[step] = str(start)
        count = len(self._program.subroutines[routine].outputs)
        results = self._reserve(count)
        lines.append(f'  while (s[{start}] > 0.0) {{')
        lines.append(f'    routine{routine}(c, s + {start}, s + {results});')
        lines += [f'    s[{start + i}] = s[{results + i}];' for i in range(count)]
        return [*lines, '  }']

    def _compute_family(self, name: str, group: list[int]) -> list[str]:
        arguments = list(dict.fromkeys(self._nodes[step][1] for step in group))
        # The prelude works on whole vectors, so arrays are padded to a multiple of any width.
        padded = math.ceil(len(arguments) / _MAX_LANES) * _MAX_LANES
        lines, start = self._gather([self._value(argument) for argument in arguments], padded)
        results = {function: self._reserve(padded) for function in _FAMILIES[name]}
        for step in group:
            function, argument = self._nodes[step]
            self._places[step] = f's[{results[function] + arguments.index(argument)}]'
        pointers = ', '.join(f's + {slot}' for slot in (start, *results.values()))
        return [*lines, f'  {name}({len(arguments)}, {pointers});']

    def _gather(self, values: list[str], size: int) -> tuple[list[str], int]:
        """Copy values into `size` new slots of `s`. Return the lines, and the first slot."""
        start = self._reserve(size)
        values = values + ['0.0'] * (size - len(values))
        return [f'  s[{start + i}] = SPREAD({value});' for i, value in enumerate(values)], start

    def _store(self, numbers: list[int]) -> list[str]:
        """Write those of the nodes that are outputs to `y`."""
        return [
            f'  y[{index}] = SPREAD({self._value(number)});'
            for number in numbers
            for index in self._outputs.get(number, ())
        ]

    def _reserve(self, count: int) -> int:
        self._slots += count
        return self._slots - count

    def _value(self, number: int) -> str:
        if number in self._locals:
            return f't{number}'
        if number in self._places:
            return self._places[number]
        kind, content = self._nodes[number]
        return c_literal(content) if kind == 'literal' else f'x[{content}]'


class _PortablePrinter(_Printer):
    """Prints every function as a call of its own, which needs no prelude.h."""

    _family_of: Mapping[str, str] = {}


class _PairedPrinter(_Printer):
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
