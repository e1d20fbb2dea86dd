"""Print a program as Python. It runs on floats, and on NumPy arrays for batches."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.kernels.operations import FUNCTIONS, OPERATIONS
from robodyn_ros.kernels.program import Program, Routine, mirror
from robodyn_ros.kernels.symbols import Node, operands

PythonRoutine = Callable[[Sequence[float], Sequence[Any]], Sequence[Any]]
"""Maps (constants, inputs) to the outputs."""

# Python's parser gives up on expressions that are nested much deeper.
_MAX_NESTING = 24
_OTHER_STEPS = {
    'call': 'routine{node[1]}(c, [{values}])',
    'loop': 'repeat(routine{node[1]}, c, [{values}])',
    'result': '{values}[{node[2]}]',
    'strip': 'strip([{values}])',
    'entry': 'entry({values}, {node[2]})',
}


def compile_main(program: Program) -> tuple[PythonRoutine, PythonRoutine]:
    """Return the main routine twice: for inputs that are floats, and for arrays of equal shape."""
    constants = {number: f'c[{index}]' for index, number in enumerate(program.setup.outputs)}
    routines = {f'routine{index}': routine for index, routine in enumerate(program.subroutines)}
    routines['main'] = program.main

    @functools.cache
    def load(on_floats: bool) -> PythonRoutine:
        texts = (_print(name, program, x, constants, on_floats) for name, x in routines.items())
        return _load('\n'.join(texts), on_floats)

    # Most programs never meet a batch.
    return load(True), lambda *arguments: load(False)(*arguments)


def compile_setup(program: Program) -> PythonRoutine:
    """Return the routine that maps (parameters, ()) to the constants, on floats."""
    return _load(_print('main', program, program.setup, {}, on_floats=True), on_floats=True)


def _load(source: str, on_floats: bool) -> PythonRoutine:
    namespace: dict[str, Any] = {f'each_{name}': row.on_arrays for name, row in FUNCTIONS.items()}
    namespace.update(nan=math.nan, inf=math.inf, repeat=_repeat, mirror=mirror)
    if on_floats:
        namespace |= {name: row.on_floats for name, row in FUNCTIONS.items()}
        namespace.update(strip=np.array, entry=np.ndarray.item, entries=np.ndarray.tolist)
    else:
        namespace |= {name: row.on_arrays for name, row in FUNCTIONS.items()}
        namespace.update(strip=_strip_of_arrays, entry=operator.getitem, entries=list)
    exec(compile(source, '<kernel>', 'exec'), namespace)
    main: PythonRoutine = namespace['main']
    return main


def _strip_of_arrays(entries: list[Any]) -> Array:
    """Shape (entries, rows of the batch), or (entries, 1) if no entry depends on the inputs."""
    return np.array(np.broadcast_arrays(*map(np.atleast_1d, entries)))


def _repeat(routine: PythonRoutine, constants: Sequence[float], values: list[float]) -> list[float]:
    while values[0] > 0.0:
        outputs = routine(constants, values)
        values[: len(outputs)] = outputs
    return values


def _expression(node: Node, values: list[str], is_strip: bool, on_floats: bool) -> str:
    """Write one step, given the text of its operands."""
    name = node[0]
    if name == 'select' and on_floats and not is_strip:  # This saves a call, and one branch.
        return '{1} if {0} > 0.0 else {2}'.format(*values)
    if name in FUNCTIONS:
        return f'{"each_" if is_strip else ""}{name}({", ".join(values)})'
    if name in OPERATIONS:
        return OPERATIONS[name].c.format(*values)
    return _OTHER_STEPS[name].format(node=node, values=', '.join(values))


def _print(
    name: str, program: Program, routine: Routine, constants: dict[int, str], on_floats: bool
) -> str:
    """Write a value that is used once into its user, and reuse the variables of the others.

    The first saves the interpreter's time, the second a batch's memory.
    """
    nodes = program.nodes
    uses = routine.uses(nodes)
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
        values = [value(operand) for operand in operands(nodes[number])]
        return _expression(nodes[number], values, number in program.widths, on_floats)

    lines = [f'def {name}(c, x):']
    for step in routine.steps:
        depth = 1 + max((inlined.get(operand, 0) for operand in operands(nodes[step])), default=0)
        if uses[step] == 1 and depth < _MAX_NESTING:
            inlined[step] = depth
            continue
        text = expression(step)
        variables[step] = free.pop() if free else f't{step}'
        lines.append(f'    {variables[step]} = {text}')
    results = [
        f'*entries({value(x)})' if x in program.widths else value(x) for x in routine.outputs
    ]
    lines.append(f'    y = [{", ".join(results)}]')
    if routine is program.main and program.is_mirrored:
        lines.append(f'    mirror(y, {program.shape[-1]})')
    return '\n'.join([*lines, '    return y'])
