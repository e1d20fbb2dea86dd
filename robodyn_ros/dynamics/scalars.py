"""The functions that algorithms may apply to a scalar, besides arithmetic.

A scalar is a float, a symbol of a kernel's trace, or a NumPy array that is taken entry by entry.
NumPy's functions hand a symbol to its method of the same name. Algorithms never branch on a scalar.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

Scalar: TypeAlias = float
"""A float, or anything that does arithmetic like one."""
Scalars: TypeAlias = Sequence[Scalar]
"""A flat vector, such as q, v or a."""

sin: Callable[[Scalar], Scalar] = np.sin
cos: Callable[[Scalar], Scalar] = np.cos
tanh: Callable[[Scalar], Scalar] = np.tanh


def sqrt(x: Any) -> Scalar:
    """Return the square root. It has no derivative at zero."""
    return math.sqrt(x) if isinstance(x, float) else np.sqrt(x)


def power(base: Any, exponent: Any) -> Scalar:
    """Return base ** exponent, for a positive base. An exponent of plain zero costs nothing."""
    if isinstance(exponent, float) and exponent == 0.0:
        return 1.0
    result: Scalar = np.exp(exponent * np.log(base))
    return result


def minimum(x: Any, ceiling: Any) -> Scalar:
    """Return the smaller of the two. An x that is NaN stays NaN."""
    if isinstance(x, float) and isinstance(ceiling, float):
        return min(x, ceiling)
    kind = type(ceiling if isinstance(x, float) else x)
    result: Scalar = (np if kind is np.ndarray else kind).minimum(x, ceiling)
    return result


def maximum(x: Scalar, floor: Scalar) -> Scalar:
    """Return the larger of the two. An x that is NaN stays NaN."""
    return -minimum(-x, -floor)


def magnitude(x: Scalar) -> Scalar:
    """Return |x|."""
    return maximum(x, -x)


def clip(x: Scalar, limit: Scalar) -> Scalar:
    """Return x, held between -limit and limit."""
    return maximum(minimum(x, limit), -limit)


def reciprocal(x: Any, floor: Any) -> Scalar:
    """Return 1 / x, or NaN unless |x| > |floor|: a vanishing pivot must not pass for a result.

    It takes no arrays.
    """
    if isinstance(x, float) and isinstance(floor, float):
        return 1.0 / x if abs(x) > abs(floor) else math.nan
    result: Scalar = type(floor if isinstance(x, float) else x).reciprocal(x, floor)
    return result
