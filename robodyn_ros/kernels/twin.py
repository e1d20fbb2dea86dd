"""Check a newly compiled kernel against its twin: the same program, run in Python.

The two round differently, and a program may amplify that without limit, so no fixed tolerance is
right. The twin therefore also runs with each operation disturbed by far more than rounding. How
far that moves an output is how far the compiled kernel may differ there.
"""

import math
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import NamedTuple, cast

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.kernels.operations import OPERATIONS
from robodyn_ros.kernels.program import Program, Routine, mirror

# The size of the inputs in each trial. An integrator's step is stable only if they are small.
_SCALES = np.array([3.0, 1.0, 0.1, 0.01, 0.001])
_RELATIVE_NOISE = 1e-12
_SAFETY_FACTOR = 100.0
# If the noise moves any value further, errors are no longer linear, and the trial proves nothing.
_MAX_SPREAD = 1e-4
_MOST_REPEATS = 6


class EntryPoints(NamedTuple):
    """The ways into one compiled kernel. runtime/ describes the two functions.

    Attributes:
        run: Takes (constants, outputs, inputs), for a batch or for repeated steps.
        bind: Takes (constants, sizes, shape, general), for single calls. It needs `lanes` to be 1.
        lanes: The number of rows that the kernel computes at once.
    """

    run: Callable[..., bool]
    bind: Callable[..., Callable[..., Array]]
    lanes: int


def find_fault(program: Program, entry: EntryPoints) -> str | None:
    """Try each way into a compiled program. Return what is wrong in words, or None if nothing."""
    with np.errstate(all='ignore'):  # A trial may overflow.
        return _compare(program, entry, _Twin(program))


def _compare(program: Program, entry: EntryPoints, twin: '_Twin') -> str | None:
    # The number of trials is odd, so repeating them puts each in every lane.
    inputs = np.tile(twin.inputs, (entry.lanes, 1))
    expected = np.tile(twin.outputs, (entry.lanes, 1))
    found = np.empty_like(expected)
    is_finite = entry.run(twin.constants, found, (inputs,))
    is_close = np.abs(found - expected) <= np.tile(twin.tolerances, (entry.lanes, 1))
    # An output that is not finite here passes a constant on, such as a limit of infinity.
    is_wrong = ~is_close & np.isfinite(expected) & np.tile(twin.is_stable, entry.lanes)[:, None]
    if is_wrong.any():
        return f'it gives {found[is_wrong][0]} where Python gives {expected[is_wrong][0]}'

    # The other ways run the same machine code, so they must agree exactly.
    size = found.shape[1]
    if program.shape == (size,) and size <= program.input_count:
        rest = inputs[:, size:]
        states = np.empty((len(inputs), 2, size))
        entry.run(twin.constants, states, (inputs[:, :size], np.stack([rest, rest], axis=1)))
        second = np.empty_like(found)
        entry.run(twin.constants, second, (found, rest))
        if not np.array_equal(states, np.stack([found, second], axis=1), equal_nan=True):
            return 'its repeated steps differ from its batches'

    inputs[0, :1] = math.nan
    if is_finite != np.isfinite(found).all() or (
        inputs.size and entry.run(twin.constants, found[:1], (inputs[:1],))
    ):
        return 'it cannot tell which numbers are finite'
    if entry.lanes == 1:
        call = entry.bind(twin.constants, (program.input_count,), (size,), lambda _: None)
        for row, result in zip(inputs, found, strict=True):
            wanted = result if np.isfinite(row).all() and np.isfinite(result).all() else None
            if not np.array_equal(call(row), wanted):  # type: ignore[arg-type]
                return 'its single calls differ from its batches'
    return None


class _Twin:
    """A program's results on random parameters and inputs, which are the same in every process.

    Attributes:
        constants: Shape (constants,), shared by all trials.
        inputs: Shape (trials, inputs).
        outputs: Shape (trials, outputs).
        tolerances: How far a correct kernel may be from `outputs`.
        is_stable: For each trial, whether it stayed clear of singularities and overflow.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._random = Random(0)
        self.is_stable = np.ones(len(_SCALES), dtype=bool)
        # Unlike a real robot's, none is zero, so no term is switched off.
        parameters = 1.0 + 0.5 * self._uniform(program.parameter_count)
        self.constants = self._run(program.setup, 'parameter', parameters)[:, 0, 0].copy()
        self.is_stable[:] = True  # The kernel is given these very constants.
        self.inputs = self._uniform(len(_SCALES), program.input_count) * _SCALES[:, None]
        outputs = self._run(program.main, 'input', self.inputs.T)
        self.outputs = outputs[:, 0].T.copy()
        self.tolerances = _SAFETY_FACTOR * np.ptp(outputs, axis=1).T + 1e-300

    def _uniform(self, *shape: int) -> Array:
        """Draw from -1 to 1. NumPy's generator would be imported here, which a fork can hang."""
        words = np.frombuffer(self._random.randbytes(4 * math.prod(shape)), dtype=np.int32)
        return words.reshape(shape) / 2.0**31

    def _repeat(self, routine: Routine, arguments: Array) -> Array:
        """Run a loop. A trial that is still going after `_MOST_REPEATS` steps proves nothing."""
        state = arguments[: len(routine.outputs)]
        for _ in range(_MOST_REPEATS):
            goes_on = state[0] > 0.0
            if goes_on.any():
                state[:] = np.where(goes_on, self._run(routine, 'input', arguments), state)
        self.is_stable &= ~(state[0] > 0.0).any(axis=0)
        return state

    def _run(self, routine: Routine, leaf: str, arguments: Array) -> Array:
        """Return the outputs, in the shape (outputs, 5, trials).

        The five are the exact run, two disturbed runs, and those two with the opposite noise.
        So a value that is nothing but rounding error shows both its signs.
        """
        program = self._program
        values = self._start(leaf, arguments)
        strips = _Strips(program, routine, values)
        results = {}
        for step in routine.steps:
            name, *rest = program.nodes[step]
            if name == 'call':
                results[step] = self._run(program.subroutines[rest[0]], 'input', values[rest[1:]])
            elif name == 'loop':
                results[step] = self._repeat(program.subroutines[rest[0]], values[rest[1:]])
            elif name == 'result':
                values[step] = results[rest[0]][rest[1]]
            elif name == 'entry':
                values[step] *= strips.take(rest[0])[rest[1]]
            elif step in program.widths:
                strips.compute(step)
            else:
                values[step] *= OPERATIONS[name].on_arrays(*[values[n] for n in rest])
        spread = np.ptp(values, axis=1) / (1.0 + np.abs(values[:, 0]))
        self.is_stable &= (spread[routine.steps] <= _MAX_SPREAD).all(axis=0)
        if program.widths.keys().isdisjoint(routine.outputs):
            return values[routine.outputs]
        outputs = np.concatenate([strips.take(number) for number in routine.outputs])
        if program.is_mirrored:
            mirror(outputs, program.shape[-1])
        return outputs

    def _start(self, leaf: str, arguments: Array) -> Array:
        """For each node, its value if that is given, and otherwise the factor that disturbs it."""
        nodes = self._program.nodes
        noise = _RELATIVE_NOISE * self._uniform(len(nodes), 2, len(_SCALES))
        values = np.concatenate([np.ones_like(noise[:, :1]), 1.0 + noise, 1.0 - noise], axis=1)
        if leaf == 'input':
            values[self._program.setup.outputs] = self.constants[:, None, None]
        for number, node in enumerate(nodes):
            if node[0] == 'literal':
                values[number] = node[1]
            elif node[0] == leaf and node[1] < len(arguments):
                values[number] = arguments[node[1]]
        return values


class _Strips:
    """The strips of one run. Each is dropped at its last use, as all may not fit in memory."""

    def __init__(self, program: Program, routine: Routine, scalars: Array) -> None:
        self._nodes = program.nodes
        self._scalars = scalars
        self._uses = routine.uses(program.nodes) if program.widths else Counter()
        self._alive: dict[int, Array] = {}

    def compute(self, step: int) -> None:
        name, *rest = self._nodes[step]
        if name == 'strip':
            self._alive[step] = self._scalars[rest]
        else:
            exact = OPERATIONS[name].on_arrays(*map(self.take, rest))
            self._alive[step] = exact * self._scalars[step]

    def take(self, number: int) -> Array:
        if number not in self._alive:
            return cast(Array, self._scalars[number])
        self._uses[number] -= 1
        return self._alive[number] if self._uses[number] else self._alive.pop(number)
