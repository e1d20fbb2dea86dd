"""Let a kernel take a dictionary and give a tuple. runtime/call.c does that for plain vectors."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array, batch_shape, require_finite, vector_or_rows
from robodyn_ros.errors import ArgumentError, unknown
from robodyn_ros.kernels.program import Program


class Placement(NamedTuple):
    """How one entry of a dictionary enters a kernel's input: input[start:] += entry · matrix.

    Attributes:
        start: The first place in that input.
        matrix: A contiguous array of float64, with a row for each value of the entry.
    """

    start: int
    matrix: Array


class CallForm(NamedTuple):
    """How a kernel's flat vectors look to its caller.

    Attributes:
        placements: If given, the last argument is a dictionary of vectors with any of these keys.
        parts: If given, the result is split along its first axis into a tuple of this type, which
            is `tuple` or a named one.
        key_name: What errors call a key of the dictionary.
        value_name: What they call one of its vectors.
    """

    placements: dict[str, Placement] | None = None
    parts: type[tuple[Any, ...]] | None = None
    key_name: str = 'key'
    value_name: str = 'vector'

    def around(self, function: Callable[..., Array], program: Program) -> Callable[..., Any]:
        """Give this form to a function of vectors or batches that computes `program`.

        A result of one number becomes a NumPy scalar.
        """
        if self.placements is None and self.parts is None and program.shape:
            return function

        def call(*arguments: Any) -> Any:
            if self.placements is not None:
                name, size = [*program.inputs.items()][-1]
                summed = self._placed(self.placements, name, size, arguments[-1])
                arguments = (*arguments[:-1], summed)
            return self._split(function(*arguments), len(program.shape))

        return call

    def _placed(self, placements: dict[str, Placement], name: str, size: int, given: Any) -> Array:
        if not isinstance(given, Mapping):
            wanted = f'{{{self.key_name}: {self.value_name}}}'
            raise ArgumentError(f'{name} must be {wanted}, not {type(given).__name__}')
        arrays = {}
        for key, value in given.items():
            if key not in placements:
                raise ArgumentError(unknown(self.key_name, key, placements))
            entry = f'{name}[{key!r}]'
            arrays[entry] = vector_or_rows(entry, value, placements[key].matrix.shape[0])
            require_finite(entry, arrays[entry])
        total = np.zeros((*batch_shape(arrays), size))
        for key, array in zip(given, arrays.values(), strict=True):
            start, matrix = placements[key]
            total[..., start : start + matrix.shape[1]] += array @ matrix
        return total

    def _split(self, result: Array, dimensions: int) -> Any:
        if self.parts is None:
            return result if result.ndim else result[()]
        if dimensions == 1:
            parts = result.tolist() if result.ndim == 1 else result.T.copy()
        else:
            parts = result if result.ndim == dimensions else result.swapaxes(0, 1)
        return tuple.__new__(self.parts, parts)


FLAT = CallForm()
"""Vectors in, and one array out."""
FLOATS = CallForm(parts=tuple)
"""Vectors in, and a tuple of floats out, for a caller that would only turn an array into a list."""
