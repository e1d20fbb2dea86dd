"""Compile what is done to each joint at each sample: on so few values, NumPy is slow."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.mechanism import Values
from robodyn_ros.dynamics.scalars import Scalar
from robodyn_ros.kernels.kernel import BoundKernel, Kernel, like
from robodyn_ros.kernels.program import trace
from robodyn_ros.robot import Robot

JointFunction = Callable[..., Values]
"""From one joint's constants, the values that all joints share, and its entries of each table."""
Layout = Any
"""A named tuple's class. A table has a row for each of its fields, and a column for each joint."""


class Single(NamedTuple):
    """The layout of a plain vector."""

    value: Scalar


def rows_of(layout: Layout, robot: Robot) -> dict[str, slice]:
    """Where each field lies in a flat table."""
    return {name: slice(i * robot.nv, (i + 1) * robot.nv) for i, name in enumerate(layout._fields)}


def jointwise(
    robot: Robot,
    function: JointFunction,
    constants: ArrayLike,
    *,
    shared: int,
    tables: tuple[Layout, ...],
    result: Layout,
) -> Callable[..., Array]:
    """Return f(shared values, *tables), which applies `function` to each joint.

    Tables are passed flat, by rows. So are `constants` and the result. `shared` is a count.
    """
    values = np.ravel(constants).tolist()
    kernel = _kernel(function, robot.nv, len(values), shared, tables, result)
    return BoundKernel(kernel, values, like(robot.backend)).fastest_call()


@functools.lru_cache(maxsize=32)
def _kernel(
    function: JointFunction,
    joints: int,
    constant_count: int,
    shared: int,
    tables: tuple[Layout, ...],
    result: Layout,
) -> Kernel:
    def apply(constants: Values, common: Values, *given: Values) -> Values:
        columns = []
        for j in range(joints):
            own = (layout(*table[j::joints]) for layout, table in zip(tables, given, strict=True))
            columns.append(function(constants[j::joints], common, *own))
        return [value for row in zip(*columns, strict=True) for value in row]

    inputs = {'the step': shared} | {
        f'table {i}': len(layout._fields) * joints for i, layout in enumerate(tables)
    }
    return Kernel(trace(apply, constant_count, inputs, (len(result._fields) * joints,)))
