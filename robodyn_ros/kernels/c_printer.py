"""Print one routine of a program as C, in short functions, with loops for its strips."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from robodyn_ros.kernels.c_loops import STRIPS_HEADER, LoopPrinter
from robodyn_ros.kernels.fusion import fused
from robodyn_ros.kernels.operations import FUNCTIONS, OPERATIONS
from robodyn_ros.kernels.program import Program, Routine
from robodyn_ros.kernels.stages import Stage, in_stages
from robodyn_ros.kernels.symbols import operands, with_dependents, with_operands
from robodyn_ros.kernels.triangles import Triangles

SIGNATURE = 'const double *RESTRICT c, const real *RESTRICT x, real *RESTRICT y'
# Short functions compile sooner, and run faster: a small stack frame takes shorter instructions.
_PART_LENGTH = 400
# prelude.h computes these functions for many arguments at once, and fills one array for each.
_FAMILIES = {'sines_and_cosines': ('sin', 'cos'), 'hyperbolic_tangents': ('tanh',)}
_MAX_LANES = 8
# More slots than this might overflow a thread's stack.
_MOST_ON_THE_STACK = 32_768
# The lines that define a stage's functions, and those that call them.
_StageText = tuple[list[str], list[str]]


def c_literal(value: float) -> str:
    """Write a float as a C expression of exactly that value, even if it is not finite."""
    if math.isfinite(value):
        return f'({value!r})' if value < 0.0 else repr(value)
    return '(0.0 / 0.0)' if math.isnan(value) else f'({math.copysign(1.0, value)} / 0.0)'


def _definition(name: str, more_arguments: str, body: list[str]) -> list[str]:
    head = f'static NOINLINE void {name}({SIGNATURE}, real *RESTRICT s{more_arguments}) {{'
    return [head, '  (void)c, (void)x, (void)y, (void)s;', *body, '}']


class CPrinter:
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
        lines = [STRIPS_HEADER] if self._widths else []
        calls = []
        names = (f'{name}_{number}' for number in itertools.count())
        for stage in stages:
            print_stage = self._loop_stage if stage.width else self._scalar_stage
            definitions, statements = print_stage(stage, kept, names)
            lines += definitions
            calls += statements
        scratch = f'real s[{self._slots + 1}]'
        if self._widths:
            storage = 'static __thread ' if self._slots > _MOST_ON_THE_STACK else ''
            scratch = f'{storage}{scratch} __attribute__((aligned({8 * _MAX_LANES})))'
        lines.append(f'{linkage}void {name}({SIGNATURE}) {{')
        lines += [f'  {scratch};', '  (void)c, (void)x, (void)y, (void)s;']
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

    def _parts(self, stage: Stage) -> Iterator[tuple[list[list[int]], set[int]]]:
        """The groups of each of a stage's functions, and its steps that later ones read."""
        groups = stage.groups
        parts = [groups[i : i + _PART_LENGTH] for i in range(0, len(groups), _PART_LENGTH)]
        last_part = {x: index for index, part in enumerate(parts) for x in self._read_by(part)}
        for index, part in enumerate(parts):
            yield part, {group[0] for group in part if last_part.get(group[0], index) > index}

    def _scalar_stage(self, stage: Stage, kept: set[int], names: Iterator[str]) -> _StageText:
        """Later stages read the nodes in `kept`."""
        definitions = []
        calls = []
        for groups, later in self._parts(stage):
            name = next(names)
            body = []
            for group in groups:
                body += self._compute(group, group[0] in later or group[0] in kept)
                body += self._store(group)
            self._locals = set()
            definitions += _definition(name, '', body)
            calls.append(f'  {name}(c, x, y, s);')
        return definitions, calls

    def _loop_stage(self, stage: Stage, kept: set[int], names: Iterator[str]) -> _StageText:
        """A strip that is `kept` is stored whole. One that only later parts read needs one tile."""
        printer = LoopPrinter(self._program, stage.width, self._value)
        first_slot = self._reserve_lines(0)
        definitions = []
        firsts = {}
        for groups, later in self._parts(stage):
            name = next(names)
            steps = [step for (step,) in groups]
            stores = {step: list(self._copies[step]) for step in steps if step in self._copies}
            for step in steps:
                if step in kept:
                    self._reserve_strip(step, stage.width)
                elif step in later:
                    self._places[step] = f's[{self._reserve_lines(printer.tile)} + k]'
                if step in self._places:
                    stores.setdefault(step, []).append(self._places[step])
            firsts[name] = min(self._triangles.firsts[step] for step in stores)
            shortcuts = self._triangles.shortcuts(steps, stores, range(firsts[name], stage.width))
            body = printer.body(steps, stores, list(shortcuts))
            definitions += _definition(name, ', long j, long k', body)
        return definitions, printer.loop(firsts, range(first_slot, self._slots))

    @functools.cached_property
    def _triangles(self) -> Triangles:
        return Triangles(self._program)

    def _mirror(self) -> list[str]:
        if not self._program.is_mirrored:
            return []
        size = self._program.shape[-1]
        return [f'  mirror(y + {self._program.output_count - size * size}, {size});']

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
