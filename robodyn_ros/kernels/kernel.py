"""Make a program callable on arrays, with either backend."""

import math
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, batch_shape, real_array, require_finite, vector_or_rows
from robodyn_ros.errors import ArgumentError, BackendError, unknown
from robodyn_ros.kernels.forms import FLAT, CallForm
from robodyn_ros.kernels.interpreted import PythonCode
from robodyn_ros.kernels.native import NativeCode, runtime
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.python_source import compile_setup
from robodyn_ros.kernels.toolchain import warn_once

Backend = Literal['auto', 'native', 'python']
"""'native' is compiled C. 'auto' is that where it works, and otherwise 'python', with a warning."""
Explain = Callable[..., None]
"""Given one row of finite arguments whose result is not finite, raises the cause if it knows it."""


def available(backend: Backend) -> Backend:
    """Return the backend to use: 'python' in place of 'auto' if nothing can be compiled here.

    Raises:
        ArgumentError: There is no such backend.
        BackendError: It is 'native', and nothing can be compiled here.
    """
    if backend not in get_args(Backend):
        raise ArgumentError(unknown('backend', backend, get_args(Backend)))
    if backend != 'python':
        try:
            runtime()
        except BackendError as error:
            _fall_back(backend, error)
            return 'python'
    return backend


def like(backend: Backend) -> Backend:
    """Return the backend for the further kernels of something that runs on `backend`.

    Python stays Python. Native becomes 'auto', so that a compiler's failure costs only speed.
    """
    return 'python' if backend == 'python' else 'auto'


def _fall_back(backend: Backend, error: BackendError) -> None:
    if backend == 'native':
        raise error
    warn_once(f'{error}; using Python kernels, which give the same results more slowly')


def _repeated(vector: Array, count: int) -> Array:
    return vector[None] if count == 1 else np.broadcast_to(vector, (count, len(vector)))


class Kernel:
    """A program, with its code for each backend, built on first use. Threads may share it.

    Attributes:
        program: What it computes, for any values of the parameters.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self._setup = compile_setup(program)
        self._python: PythonCode | None = None
        self._native: NativeCode | BackendError | None = None
        # By process id: a forked child must not wait for a thread that only its parent has.
        self._compiling: dict[int, threading.Lock] = {}

    def constants(self, parameters: Sequence[float]) -> Array:
        """Compute all that depends on the parameters alone, as the code expects it."""
        return np.array(self._setup(parameters, ()), dtype=np.float64)

    def code(self, backend: Backend) -> NativeCode | PythonCode:
        """Return the code for a backend, compiling it if this is the first request.

        Raises:
            BackendError: The backend is 'native', and the C cannot be built or is wrong.
        """
        if backend != 'python':
            with self._compiling.setdefault(os.getpid(), threading.Lock()):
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
    """A kernel with its parameters set. Each argument is a vector, or a batch of rows.

    Args:
        kernel: What to compute.
        parameters: As many as its program takes.
        backend: What to run it on.
        explain: Asked for the cause if finite arguments give a result that is not finite.

    Raises:
        BackendError: The backend is 'native', and the C cannot be built or is wrong.
    """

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
        """Whether it runs as compiled C."""
        return isinstance(self._code, NativeCode)

    @overload
    def fastest_call(self) -> Callable[..., Array]: ...
    @overload
    def fastest_call(self, form: CallForm) -> Callable[..., Any]: ...
    def fastest_call(self, form: CallForm = FLAT) -> Callable[..., Any]:
        """Return a function that does the same, with the least overhead for plain vectors.

        Args:
            form: How its last argument and its result look. Only `FLAT` always gives an array.
        """
        if isinstance(self._code, NativeCode):
            return self._code.bind(self._constants, form.around(self, self.program), form)
        return form.around(self._code.bind(self._constants, self), self.program)

    def __call__(self, *arguments: ArrayLike) -> Array:
        """Evaluate the kernel.

        Args:
            *arguments: One for each of the program's inputs, of shape (size,) or (N, size).

        Returns:
            A new, finite array of the program's shape, with a leading N for a batch.

        Raises:
            ArgumentError: An argument has the wrong shape or is not finite, or the result
                overflows. `explain` may raise a more exact error.
        """
        arrays = self._convert(arguments)
        result, finite = self._evaluate(arrays)
        if not finite:
            self._refuse(arrays, result)
        return result

    def unchecked(self, *arguments: ArrayLike) -> Array:
        """Evaluate the kernel as a call does, but let NaN and infinity in and out."""
        return self._evaluate(self._convert(arguments))[0]

    def iterate(self, starts: Array, *inputs: Array) -> Array:
        """Run the kernel repeatedly, feeding each result back as its first argument.

        Args:
            starts: The first argument in the first step, of shape (runs, size).
            *inputs: The other arguments in each step, each of shape (runs, steps, its length).

        Returns:
            Each step's result, of shape (runs, steps, size). It may hold NaN or infinity.

        Raises:
            ArgumentError: The shapes do not fit the program or each other.
        """
        (size,) = self.program.shape
        runs, steps, _ = inputs[0].shape
        if (
            starts.shape != (runs, size)
            or any(array.shape[:-1] != (runs, steps) for array in inputs)
            or size + sum(array.shape[2] for array in inputs) != self.program.input_count
        ):
            shapes = [array.shape for array in (starts, *inputs)]
            raise ArgumentError(f'the shapes {shapes} do not fit this kernel')
        states = np.empty((runs, steps, size))
        arrays = [real_array('inputs', array) for array in (starts, *inputs)]
        self._code.run(self._constants, arrays, states)
        return states

    def _convert(self, arguments: Sequence[ArrayLike]) -> dict[str, Array]:
        return {
            name: vector_or_rows(name, value, size)
            for (name, size), value in zip(self.program.inputs.items(), arguments, strict=True)
        }

    def _evaluate(self, arrays: dict[str, Array]) -> tuple[Array, bool]:
        batch = batch_shape(arrays)
        count = math.prod(batch)
        rows = [x if x.ndim == 2 else _repeated(x, count) for x in arrays.values()]
        outputs = np.empty((count, self.program.output_count))
        finite = self._code.run(self._constants, rows, outputs)
        return outputs.reshape((*batch, *self.program.shape)), finite

    def _refuse(self, arrays: dict[str, Array], result: Array) -> None:
        for name, array in arrays.items():
            require_finite(name, array)
        row = int(np.argwhere(~np.isfinite(np.atleast_1d(result)))[0, 0])
        if self._explain:
            self._explain(*(array[row] if array.ndim == 2 else array for array in arrays.values()))
        raise ArgumentError(f'the result overflows: {" or ".join(arrays)} is too large')
