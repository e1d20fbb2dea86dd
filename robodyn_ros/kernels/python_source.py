"""Print a program as Python. The same text runs on floats, and on NumPy arrays for batches."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robodyn_ros.kernels.program import Program, Routine
from robodyn_ros.kernels.symbols import operands

Function = Callable[[Sequence[float], Sequence[Any]], Sequence[Any]]

_EXPRESSIONS = {
    'add': '{} + {}',
    'subtract': '{} - {}',
    'multiply': '{} * {}',
    'divide': '{} / {}',
    'negate': '-{}',
    'sin': 'sin({})',
    'cos': 'cos({})',
    'tanh': 'tanh({})',
    'sqrt': 'sqrt({})',
    'minimum': 'minimum({}, {})',
    'reciprocal': 'reciprocal({}, {})',
}
_ON_FLOATS = {
    'sin': math.sin,
    'cos': math.cos,
    'tanh': math.tanh,
    'sqrt': math.sqrt,
    'minimum': min,
    'reciprocal': lambda x, floor: 1.0 / x if abs(x) > abs(floor) else math.nan,
}
_ON_ARRAYS = {
    'sin': np.sin,
    'cos': np.cos,
    'tanh': np.tanh,
    'sqrt': np.sqrt,
    'minimum': np.minimum,
    'reciprocal': lambda x, floor: 1.0 / np.where(np.abs(x) > np.abs(floor), x, np.nan),
}
# Python's parser gives up on expressions that are nested much deeper.
_DEEPEST = 24


@dataclass(frozen=True)
class PythonFunctions:
    """Each takes (constants, inputs) and returns the outputs."""

    on_floats: Function
    on_arrays: Function


def compile_main(program: Program) -> PythonFunctions:
    constants = {number: f'c[{index}]' for index, number in enumerate(program.setup.outputs)}
    routines = {f'routine{index}': routine for index, routine in enumerate(program.subroutines)}
    routines['main'] = program.main
    source = '\n'.join(_print(name, program, body, constants) for name, body in routines.items())
    return _load(source, 'main')


def compile_setup(program: Program) -> PythonFunctions:
    """The parameters go in the place of the constants."""
    return _load(_print('setup', program, program.setup, {}), 'setup')


def _load(source: str, name: str) -> PythonFunctions:
    code = compile(source, '<kernel>', 'exec')
    functions = []
    for library in (_ON_FLOATS, _ON_ARRAYS):
        namespace: dict[str, Any] = {**library, 'nan': math.nan, 'inf': math.inf}
        exec(code, namespace)
        functions.append(namespace[name])
    return PythonFunctions(*functions)


def _print(name: str, program: Program, routine: Routine, constants: dict[int, str]) -> str:
    """Write a value that is used once into its user, and reuse the variables of the others.

    The first saves the interpreter's time, the second a batch's memory.
    """
    nodes = program.nodes
    uses = Counter(operand for step in routine.steps for operand in operands(nodes[step]))
    uses.update(routine.outputs)
    variables: dict[int, str] = {}
    inlined: dict[int, int] = {}
    free: list[str] = []

    def value(number: int) -> str:
        if number in inlined:
            return f'({expression(number)})'
        if number in variables:
            uses[number] -= 1
            if uses[number] == 0:
                free.append(variables[number])
            return variables[number]
        if number in constants:
            return constants[number]
        kind, content = nodes[number]
        return {'literal': '{!r}', 'input': 'x[{}]', 'parameter': 'c[{}]'}[kind].format(content)

    def expression(number: int) -> str:
        node = nodes[number]
        values = [value(operand) for operand in operands(node)]
        if node[0] == 'call':
            return f'routine{node[1]}(c, [{", ".join(values)}])'
        if node[0] == 'result':
            return f'{values[0]}[{node[2]}]'
        return _EXPRESSIONS[node[0]].format(*values)

    lines = [f'def {name}(c, x):']
    for step in routine.steps:
        depth = 1 + max((inlined.get(operand, 0) for operand in operands(nodes[step])), default=0)
        if uses[step] == 1 and depth < _DEEPEST:
            inlined[step] = depth
            continue
        text = expression(step)
        variables[step] = free.pop() if free else f't{step}'
        lines.append(f'    {variables[step]} = {text}')
    lines.append(f'    return [{", ".join(value(output) for output in routine.outputs)}]')
    return '\n'.join(lines)
