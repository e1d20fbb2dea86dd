"""Run a program as Python, which needs no compiler."""

import math
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.python_source import PythonRoutine, compile_main
from robodyn_ros.kernels.unrolling import SHORT_ENOUGH, unrolled

# Below this many rows, a loop over floats beats NumPy's cost for each operation.
_ARRAYS_FROM = 24
_ROWS_AT_ONCE = 2048


def _silent(routine: PythonRoutine) -> PythonRoutine:
    def run(constants: Sequence[float], inputs: Sequence[Any]) -> Sequence[Any]:
        with np.errstate(all='ignore'):
            return routine(constants, inputs)

    return run


class PythonCode:
    """A program printed as Python. It runs on floats, or on NumPy arrays for large batches."""

    def __init__(self, program: Program) -> None:
        if program.operation_count <= SHORT_ENOUGH:
            program = unrolled(program)
        self._for_floats, self._for_arrays = compile_main(program)
        if program.widths:  # NumPy warns where floats are silent.
            self._for_floats = _silent(self._for_floats)
        self._program = program
        self._takes_arrays = not program.has_loop

    def bind(self, constants: Array, general: Callable[..., Array]) -> Callable[..., Array]:
        """Return a fast function of one vector for each of the program's inputs.

        Args:
            constants: From `Kernel.constants`.
            general: Takes over unless the arguments are vectors of floats of the right lengths,
                and they and the result are finite.
        """
        values = constants.tolist()
        sizes = list(self._program.inputs.values())
        shape = self._program.shape

        def call(*arguments: Any) -> Array:
            vectors = [
                x.tolist() if type(x) is np.ndarray and x.ndim == 1 else x for x in arguments
            ]
            if [len(x) if type(x) in (list, tuple) else None for x in vectors] == sizes:
                inputs = list(chain.from_iterable(vectors))
                if set(map(type, inputs)) == {float}:
                    outputs = self._on_floats(values, inputs)
                    if math.isfinite(sum(inputs) + sum(outputs)):
                        return np.array(outputs, dtype=np.float64).reshape(shape)
            return general(*arguments)

        return call

    def run(self, constants: Array, inputs: Sequence[Array], outputs: Array) -> bool:
        """Evaluate a batch, and tell whether every input and output was finite.

        Args:
            constants: From `Kernel.constants`.
            inputs: Each argument, of shape (N, its length).
            outputs: Is filled. Its shape is (N, outputs). With the shape (N, steps, outputs), this
                is `BoundKernel.iterate`, whose numbers are not checked.
        """
        if outputs.ndim == 3:
            state, *others = inputs
            for step in range(outputs.shape[1]):
                self.run(constants, (state, *(x[:, step] for x in others)), outputs[:, step])
                state = outputs[:, step]
            return True
        values = constants.tolist()
        finite = True
        for first in range(0, len(outputs), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            joined = np.concatenate([array[part] for array in inputs], axis=1)
            if len(joined) < _ARRAYS_FROM or not self._takes_arrays:
                outputs[part] = [self._on_floats(values, row) for row in joined.tolist()]
            else:
                with np.errstate(all='ignore'):
                    columns = self._for_arrays(values, list(joined.T.copy()))
                for index, column in enumerate(columns):
                    outputs[part, index] = column
            finite &= bool(np.isfinite(joined).all() and np.isfinite(outputs[part]).all())
        return finite

    def _on_floats(self, constants: list[float], inputs: list[float]) -> Sequence[float]:
        try:
            return self._for_floats(constants, inputs)
        except (ArithmeticError, ValueError):  # Python raises where C gives NaN, as for sin(inf).
            return [math.nan] * self._program.output_count
