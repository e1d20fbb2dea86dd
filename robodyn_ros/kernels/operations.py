"""The table of every operation that a kernel can hold.

Each back end (derivatives, Python on floats and on arrays, C, C in vector lanes, exported C) reads
this table and keeps no list of its own. So a new row works in all of them.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Operation(NamedTuple):
    """What one operation on scalars means in each back end.

    Attributes:
        arity: The number of operands.
        on_floats: Computes it on Python floats. It may raise where C gives NaN or infinity.
        on_arrays: Computes it on NumPy arrays, entry by entry.
        c: A C99 expression on doubles, in which {0}, {1} and {2} stand for the operands.
        derivative: The chain rule. It is given the traced result, then the operands, then the
            operands' rates of change, and returns the result's rate of change.
        is_operator: Whether `c` is also valid Python, and valid C on vectors. It is then printed
            in place, and otherwise as a function.
        c_lanes: A faster form of `c` for vectors. Without it, `c` is applied to each lane in turn.
    """

    arity: int
    on_floats: Callable[..., float]
    on_arrays: Callable[..., Any]
    c: str
    derivative: Callable[..., Any]
    is_operator: bool = False
    c_lanes: str = ''


def _operator(function: Callable[..., Any], text: str, derivative: Callable[..., Any]) -> Operation:
    return Operation(text.count('{'), function, function, text, derivative, is_operator=True)


OPERATIONS = {
    'add': _operator(operator.add, '{0} + {1}', lambda _, x, y, dx, dy: dx + dy),
    'subtract': _operator(operator.sub, '{0} - {1}', lambda _, x, y, dx, dy: dx - dy),
    'multiply': _operator(operator.mul, '{0} * {1}', lambda _, x, y, dx, dy: dx * y + x * dy),
    'divide': _operator(operator.truediv, '{0} / {1}', lambda f, x, y, dx, dy: (dx - f * dy) / y),
    'negate': _operator(operator.neg, '-{0}', lambda _, x, dx: -dx),
    'sin': Operation(1, math.sin, np.sin, 'sin({0})', lambda _, x, dx: x.cos() * dx),
    'cos': Operation(1, math.cos, np.cos, 'cos({0})', lambda _, x, dx: -x.sin() * dx),
    'tanh': Operation(1, math.tanh, np.tanh, 'tanh({0})', lambda f, x, dx: (1.0 - f * f) * dx),
    'sqrt': Operation(1, math.sqrt, np.sqrt, 'sqrt({0})', lambda f, x, dx: 0.5 * dx / f),
    'exp': Operation(1, math.exp, np.exp, 'exp({0})', lambda f, x, dx: f * dx),
    'log': Operation(1, math.log, np.log, 'log({0})', lambda _, x, dx: dx / x),
    'reciprocal': Operation(
        arity=2,
        on_floats=lambda x, floor: 1.0 / x if abs(x) > abs(floor) else math.nan,
        on_arrays=lambda x, floor: 1.0 / np.where(np.abs(x) > np.abs(floor), x, np.nan),
        c='fabs({0}) > fabs({1}) ? 1.0 / {0} : NAN',
        c_lanes='choose(magnitude({0}) > magnitude({1}), 1.0 / {0}, SPREAD((double)NAN))',
        derivative=lambda f, x, y, dx, dy: -(f * f) * dx,
    ),
    # At a tie, the value and the derivative are both those of the first operand.
    'minimum': Operation(
        arity=2,
        on_floats=min,
        on_arrays=lambda x, ceiling: np.where(ceiling < x, ceiling, x),
        c='{1} < {0} ? {1} : {0}',
        c_lanes='choose({1} < {0}, {1}, {0})',
        derivative=lambda f, x, y, dx, dy: f.graph.apply('select', x - y, dy, dx),
    ),
    # A weighted sum would not do: zero times an infinite rate is NaN.
    'select': Operation(
        arity=3,
        on_floats=lambda test, x, y: x if test > 0.0 else y,
        on_arrays=lambda test, x, y: np.where(test > 0.0, x, y),
        c='{0} > 0.0 ? {1} : {2}',
        c_lanes='choose({0} > 0.0, {1}, {2})',
        derivative=lambda f, test, x, y, _, dx, dy: f.graph.apply('select', test, dx, dy),
    ),
}
FUNCTIONS = {name: row for name, row in OPERATIONS.items() if not row.is_operator}
"""The operations that are printed as calls."""
