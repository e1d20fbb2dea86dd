"""Print one routine of a program as C, in short functions, with loops for its strips."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from robodyn_ros.kernels.fusion import fused
from robodyn_ros.kernels.operations import FUNCTIONS, OPERATIONS
from robodyn_ros.kernels.program import Program, Routine
from robodyn_ros.kernels.stages import Stage, in_stages
from robodyn_ros.kernels.symbols import operands, with_dependents, with_operands
from robodyn_ros.kernels.triangles import first_entries

SIGNATURE = 'const double *RESTRICT c, const real *RESTRICT x, real *RESTRICT y'
# Short functions compile sooner, and run faster: a small stack frame takes shorter instructions.
_PART_LENGTH = 400
# prelude.h computes these functions for many arguments at once, and fills one array for each.
_FAMILIES = {'sines_and_cosines': ('sin', 'cos'), 'hyperbolic_tangents': ('tanh',)}
_MAX_LANES = 8
_PIECE_TYPES = [
    f'typedef double piece{most} __attribute__(('
    f'vector_size(8 * (LANES < {most} ? LANES : {most})), aligned(8), may_alias));'
    for most in (2, 4, _MAX_LANES)
]


def c_literal(value: float) -> str:
    """Write a float as a C expression of exactly that value, even if it is not finite."""
    if math.isfinite(value):
        return f'({value!r})' if value < 0.0 else repr(value)
    return '(0.0 / 0.0)' if math.isnan(value) else f'({math.copysign(1.0, value)} / 0.0)'


def _piece_type(width: int) -> str:
    """The longest of `_PIECE_TYPES` that a strip of this width fills."""
    return 'piece2' if width < 4 else 'piece4' if width < _MAX_LANES else f'piece{_MAX_LANES}'


class CPrinter:
    """Prints one routine, as a chain of short functions.

    A value that crosses from one of them to another goes through the scratch array `s`. The
    functions of a stage on strips are called in a loop. Each time they compute the *piece* of
    every strip that starts at entry `j`: as many entries as fit in a vector.

    Args:
        program: What the routine belongs to.
        routine: The steps to print.
        given: C expressions for nodes that another routine computes, by number.
    """

    _family_of: Mapping[str, str] = {x: name for name, family in _FAMILIES.items() for x in family}

    def __init__(self, program: Program, routine: Routine, given: Mapping[int, str] = {}) -> None:
        self._program = program
        # A loop waits for its longest chain of sums, which regrouping would make longer.
        self._nodes, self._routine = fused(program.nodes, routine, kept=program.widths)
        self._places = {number: f'c[{index}]' for index, number in enumerate(program.setup.outputs)}
        self._constants = {
            *self._places,
            *(n for n, x in enumerate(self._nodes) if x[0] == 'literal'),
        }
        self._places |= given
        self._locals: set[int] = set()
        self._slots = 0
        self._widths = program.widths
        self._firsts = first_entries(program) if self._widths else {}
        self._type = ''
        # The elements of `y` and of joined strips, by the node that is to be written there.
        self._copies: dict[int, list[str]] = defaultdict(list)
        # Where in `s` each whole strip starts, and where each scalar that one joins can be read.
        self._starts: dict[int, int] = {}
        self._homes: dict[int, str] = {}
        self._plan_copies()

    def function(self, name: str, linkage: str = '') -> list[str]:
        """Return the lines that define the routine, with `linkage` before its return type."""
        stages = in_stages(self._nodes, list(self._groups()), self._widths)
        kept = self._read_by_later_stages(stages)
        lines = list(_PIECE_TYPES) if self._widths else []
        calls = []
        numbers = itertools.count()
        for stage in stages:
            self._type = _piece_type(stage.width)
            arguments = f'{SIGNATURE}, real *RESTRICT s{", long j" if stage.width else ""}'
            first_slot = self._reserve_lines(0) if stage.width else 0
            firsts = {}
            for body, first in self._parts(stage, kept):
                part = f'{name}_{next(numbers)}'
                firsts[part] = first
                lines.append(f'static NOINLINE void {part}({arguments}) {{')
                lines += ['  (void)c, (void)x, (void)y, (void)s;', *body, '}']
            calls += self._run(stage, firsts, first_slot)
        aligned = f' __attribute__((aligned({8 * _MAX_LANES})))' if self._widths else ''
        lines.append(f'{linkage}void {name}({SIGNATURE}) {{')
        lines += [f'  real s[{self._slots + 1}]{aligned};', '  (void)c, (void)x, (void)y, (void)s;']
        lines += self._store(sorted(self._copies.keys() - self._routine.steps))
        return [*lines, *calls, *self._mirror(), '}']

    def _plan_copies(self) -> None:
        """Let each value be written where it is needed as soon as it is computed."""
        nodes = self._nodes
        start = 0
        for number in self._routine.outputs:
            if nodes[number][0] == 'strip':
                for index, operand in enumerate(operands(nodes[number]), start):
                    self._copies[operand].append(f'y[{index}]')
            else:
                self._copies[number].append(f'y[{start}{" + j" if number in self._widths else ""}]')
            start += self._widths.get(number, 1)
        for number, width in self._widths.items():
            if number in self._program.tables:
                self._places[number] = f'c[{self._program.tables[number]} + j]'
            elif nodes[number][0] == 'strip':
                start = self._reserve_strip(number, width)
                for index, operand in enumerate(operands(nodes[number]), start):
                    self._copies[operand].append(f's[{index}]')
                    self._homes[operand] = f's[{index}]'

    def _read_by_later_stages(self, stages: list[Stage]) -> set[int]:
        kept: set[int] = set()
        for stage in stages[1:]:
            steps = set(itertools.chain(*stage.groups))
            kept |= self._read_by(stage.groups) - steps
        return kept

    def _read_by(self, groups: list[list[int]]) -> set[int]:
        """A strip does not read the scalars that it joins: they are written to it."""
        nodes = (self._nodes[step] for group in groups for step in group)
        return set().union(*(operands(node) for node in nodes if node[0] != 'strip'))

    def _parts(self, stage: Stage, kept: set[int]) -> Iterator[tuple[list[str], int]]:
        """The body of each of a stage's functions, and the first entry that it has to compute.

        Later stages read the nodes in `kept`.
        """
        groups = stage.groups
        parts = [groups[i : i + _PART_LENGTH] for i in range(0, len(groups), _PART_LENGTH)]
        last_part = {x: index for index, part in enumerate(parts) for x in self._read_by(part)}
        for index, part in enumerate(parts):
            self._locals = set()
            body = []
            first = stage.width
            for group in part:
                step = group[0]
                crosses = last_part.get(step, index) > index
                if not stage.width:
                    body += self._compute(group, crosses or step in kept)
                    body += self._store(group)
                    continue
                body += self._compute_piece(step, step in kept, crosses)
                if crosses or step in kept or step in self._copies:
                    first = min(first, self._firsts[step])
            yield body, first

    def _run(self, stage: Stage, firsts: Mapping[str, int], first_slot: int) -> list[str]:
        """Call a stage's functions, which `firsts` names. Its own slots start at `first_slot`."""
        if not stage.width:
            return [f'  {name}(c, x, y, s);' for name in firsts]
        length = f'(long)(sizeof({self._type}) / sizeof(real))'
        lines = []
        if any(firsts.values()):  # Until a function's first call, what it hands on must be zero.
            lines.append(f'  for (long i = {first_slot}; i < {self._slots}; i += {length})')
            lines.append(f'    {self._at("s[i]")} = ({self._type}){{0}};')
        # The last piece overlaps the one before, so that no strip needs padding.
        last = f'{stage.width} - {length}'
        return [
            *lines,
            f'  for (long next = 0; next < {stage.width}; next += {length}) {{',
            f'    const long j = next < {last} ? next : {last};',
            *(f'    if (j + {length} > {x}) {name}(c, x, y, s, j);' for name, x in firsts.items()),
            '  }',
        ]

    def _mirror(self) -> list[str]:
        if not self._program.is_mirrored:
            return []
        size = self._program.shape[-1]
        return [
            f'  y += {self._program.output_count - size * size};',
            f'  for (long j = 1; j < {size}; j++)',
            f'    for (long i = 0; i < j; i++) y[j * {size} + i] = y[i * {size} + j];',
        ]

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
        early = with_operands(nodes, steps, itertools.chain(*families.values()))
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
        if node[0] == 'entry':
            self._places[step] = f's[{self._starts[node[1]] + node[2]}]'
            return []
        if node[0] == 'strip':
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
            if self._constants.issuperset(node[1:]):  # Unrolling leaves a few such steps.
                expression = f'SPREAD({expression})'
        lines = [f'  const real t{step} = {expression};']
        self._locals.add(step)
        if step in self._homes:
            self._places[step] = self._homes[step]
        elif is_needed_later:
            self._places[step] = f's[{self._reserve(1)}]'
            lines.append(f'  {self._places[step]} = t{step};')
        return lines

    def _compute_piece(self, step: int, is_kept: bool, crosses: bool) -> list[str]:
        """A strip that `is_kept` is stored whole. One that `crosses` needs a slot for one piece."""
        name, *arguments = self._nodes[step]
        lines = []
        for operand in arguments:
            if operand in self._widths and operand not in self._locals:
                piece = self._at(self._places[operand])
                lines.append(f'  const {self._type} t{operand} = {piece};')
                self._locals.add(operand)
        values = [self._value(operand) for operand in arguments]
        if name in FUNCTIONS:
            spread = (f'({value} - ({self._type}){{0}})' for value in values)
            expression = FUNCTIONS[name].c_lanes.format(*spread)
        else:
            expression = OPERATIONS[name].c.format(*values)
        lines.append(f'  const {self._type} t{step} = {expression};')
        self._locals.add(step)
        if is_kept:
            self._reserve_strip(step, self._widths[step])
        elif crosses:
            self._places[step] = f's[{self._reserve_lines(1)}]'
        places = [self._places[step]] if is_kept or crosses else []
        return lines + [f'  {self._at(x)} = t{step};' for x in places + self._copies.get(step, [])]

    def _at(self, element: str) -> str:
        """The piece that starts at an element of an array."""
        return f'*({self._type} *)&{element}'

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
        """Write those of the nodes that are outputs to `y`, and those that strips join to `s`."""
        return [
            f'  {element} = SPREAD({self._value(number)});'
            for number in numbers
            for element in self._copies.get(number, ())
        ]

    def _reserve(self, count: int) -> int:
        self._slots += count
        return self._slots - count

    def _reserve_lines(self, count: int) -> int:
        """Reserve whole cache lines, each of which holds any piece."""
        self._reserve(-self._slots % _MAX_LANES)
        return self._reserve(count * _MAX_LANES)

    def _reserve_strip(self, number: int, width: int) -> int:
        # An odd number of cache lines keeps like entries of many strips out of each other's way.
        self._starts[number] = self._reserve_lines(math.ceil(width / _MAX_LANES) | 1)
        self._places[number] = f's[{self._starts[number]} + j]'
        return self._starts[number]

    def _value(self, number: int) -> str:
        if number in self._locals:
            return f't{number}'
        node = self._nodes[number]
        if node[0] == 'literal':
            return c_literal(node[1])
        return self._places.get(number) or f'x[{node[1]}]'
