"""Make a program callable on arrays, with either backend."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, batch_shape, real_array, require_finite, vector_or_rows
from robodyn_ros.errors import ArgumentError, BackendError, unknown
from robodyn_ros.kernels.interpreted import PythonCode
from robodyn_ros.kernels.native import NativeCode, runtime
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.python_source import compile_setup
from robodyn_ros.kernels.toolchain import warn_once

Backend = Literal['auto', 'native', 'python']
Code = NativeCode | PythonCode
Explain = Callable[..., None]
"""Given one row of finite arguments whose result is not finite, raises the cause if it knows it."""


def available(backend: Backend) -> Backend:
    """Turn 'auto' into 'python' if nothing can be compiled here. Raises if 'native' cannot be."""
    if backend not in ('auto', 'native', 'python'):
        raise ArgumentError(unknown('backend', backend, ('auto', 'native', 'python')))
    if backend != 'python':
        try:
            runtime()
        except BackendError as error:
            _fall_back(backend, error)
            return 'python'
    return backend


def like(backend: Backend) -> Backend:
    """For further kernels of something that runs on `backend`: they may fall back, but not rise."""
    return 'python' if backend == 'python' else 'auto'


def _fall_back(backend: Backend, error: BackendError) -> None:
    if backend == 'native':
        raise error
    warn_once(f'{error}; using Python kernels, which give the same results more slowly')


class Kernel:
    """A program, with its code for each backend, built on first use."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._setup = compile_setup(program)
        self._python: PythonCode | None = None
        self._native: NativeCode | BackendError | None = None
        self._compiling = threading.Lock()

    def constants(self, parameters: Sequence[float]) -> Array:
        return np.array(self._setup(parameters, ()), dtype=np.float64)

    def code(self, backend: Backend) -> Code:
        if backend != 'python':
            with self._compiling:
                if self._native is None:
                    try:
                        self._native = NativeCode(self.program)
                    except BackendError as error:
                        self._native = error
            if isinstance(self._native, NativeCode):
                return self._native
            _fall_back(backend, self._native)
        if self._python is None:
            self._python = PythonCode(self.program)
        return self._python


class BoundKernel:
    """A kernel with its parameters set. Each argument is a vector, or a batch of rows."""

    def __init__(
        self,
        kernel: Kernel,
        parameters: Sequence[float],
        backend: Backend,
        explain: Explain | None = None,
    ) -> None:
        self.program = kernel.program
        self._code = kernel.code(backend)
        self._constants = kernel.constants(parameters)
        self._explain = explain

    @property
    def is_native(self) -> bool:
        return isinstance(self._code, NativeCode)

    def fastest_call(self) -> Callable[..., Array]:
        """What `self` does, with the least overhead for plain vectors."""
        return self._code.bind(self._constants, self)

    def __call__(self, *arguments: ArrayLike) -> Array:
        """Return a new, finite array, or raise an error that names the cause."""
        arrays = self._convert(arguments)
        result, finite = self._evaluate(arrays)
        if not finite:
            self._refuse(arrays, result)
        return result

    def unchecked(self, *arguments: ArrayLike) -> Array:
        """Let values that are not finite in and out."""
        return self._evaluate(self._convert(arguments))[0]

    def iterate(self, starts: Array, *inputs: Array) -> Array:
        """Feed each output back as the first argument, followed by the next of each of `inputs`.

        The shapes are (runs, size) and (runs, steps, ·). Returns (runs, steps, size), unchecked.
        """
        (size,), (runs, steps, _) = self.program.shape, inputs[0].shape
        if (
            starts.shape != (runs, size)
            or any(array.shape[:-1] != (runs, steps) for array in inputs)
            or size + sum(array.shape[2] for array in inputs) != self.program.input_count
        ):
            shapes = [array.shape for array in (starts, *inputs)]
            raise ArgumentError(f'the shapes {shapes} do not fit this kernel')
        states = np.empty((runs, steps, size))
        arrays = [real_array('inputs', array) for array in inputs]
        self._code.iterate(self._constants, real_array('starts', starts), arrays, states)
        return states

    def _convert(self, arguments: Sequence[ArrayLike]) -> dict[str, Array]:
        return {
            name: vector_or_rows(name, value, size)
            for (name, size), value in zip(self.program.inputs.items(), arguments, strict=True)
        }

    def _evaluate(self, arrays: dict[str, Array]) -> tuple[Array, bool]:
        batch = batch_shape(arrays)
        count = math.prod(batch)
        inputs = [
            np.broadcast_to(array, (count, len(array))) if batch and array.ndim == 1 else array
            for array in arrays.values()
        ]
        outputs = np.empty((count, len(self.program.main.outputs)))
        rows = inputs if batch else [array[None] for array in inputs]
        finite = self._code.rows(self._constants, rows, outputs)
        return outputs.reshape(*batch, *self.program.shape), finite

    def _refuse(self, arrays: dict[str, Array], result: Array) -> None:
        for name, array in arrays.items():
            require_finite(name, array)
        row = int(np.argwhere(~np.isfinite(result))[0, 0])
        if self._explain:
            self._explain(*(array[row] if array.ndim == 2 else array for array in arrays.values()))
        raise ArgumentError(f'the result overflows: {" or ".join(arrays)} is too large')
