"""Compile what is done to each joint at each sample: on so few values, NumPy is slow.

A *table* is a flat array with one row for each field of a named tuple, and one column for each
joint. The named tuple is its layout, and also holds one joint's column.
"""

import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros.kernels.forms import FLAT, CallForm
from robodyn_ros.kernels.kernel import Backend, BoundKernel, Kernel, like
from robodyn_ros.kernels.program import trace


class OneRow(NamedTuple):
    """The layout of a plain vector, with one value for each joint."""

    value: float


def row_slices(fields: tuple[str, ...], joints: int) -> dict[str, slice]:
    """Say where each field's row lies in a table.

    Args:
        fields: The `_fields` of the table's layout.
        joints: The number of columns.
    """
    return {name: slice(i * joints, (i + 1) * joints) for i, name in enumerate(fields)}


def row_reader(row: slice) -> Callable[[Any], tuple[float, ...]]:
    """Return a function that reads a table's `row` as floats, sooner than NumPy can slice it."""
    return struct.Struct(f'{8 * row.start}x{row.stop - row.start}d').unpack_from


def jointwise(
    function: Callable[..., Sequence[float]],
    joints: int,
    backend: Backend,
    constants: ArrayLike = (),
    shared: int = 0,
    form: CallForm = FLAT,
) -> Callable[..., Any]:
    """Turn a function of one joint's scalars into a kernel over all joints.

    Args:
        function: Called as function(constants, shared values, *columns) for one joint. The
            annotations of its columns and of its result are the layouts of the tables.
        joints: The number of columns.
        backend: That of the robot which the kernel serves.
        constants: What stays the same from call to call, with the joints along the last axis.
        shared: How many values of each call are common to all joints, such as the time step.
        form: `FLOATS` for a result that Python reads, and not only other kernels.

    Returns:
        kernel(shared values, *tables), which returns the result's table.
    """
    values = np.ravel(constants).tolist()
    kernel = _kernel(function, joints, len(values), shared)
    return BoundKernel(kernel, values, like(backend)).fastest_call(form)


@functools.lru_cache(maxsize=32)
def _kernel(
    function: Callable[..., Sequence[float]], joints: int, constants: int, shared: int
) -> Kernel:
    _, _, *layouts, result = get_type_hints(function).values()

    def apply(fixed: list[float], common: list[float], *tables: list[float]) -> list[float]:
        columns = []
        for j in range(joints):
            own = (layout(*table[j::joints]) for layout, table in zip(layouts, tables, strict=True))
            columns.append(function(fixed[j::joints], common, *own))
        return [value for row in zip(*columns, strict=True) for value in row]

    sizes = {f'table {i}': len(layout._fields) * joints for i, layout in enumerate(layouts)}
    inputs = {'the step': shared, **sizes}
    return Kernel(trace(apply, constants, inputs, (len(result._fields) * joints,)))
