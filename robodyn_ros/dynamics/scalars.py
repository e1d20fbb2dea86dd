"""The functions that algorithms may apply to a scalar, besides arithmetic.

A scalar that is not a number supplies each as a method. Algorithms never branch on a scalar.
"""

import math
from typing import Any, TypeAlias

Scalar: TypeAlias = float
"""A float, or anything that does arithmetic like one."""


def sin(x: Any) -> Scalar:
    return math.sin(x) if isinstance(x, float) else x.sin()


def cos(x: Any) -> Scalar:
    return math.cos(x) if isinstance(x, float) else x.cos()


def tanh(x: Any) -> Scalar:
    return math.tanh(x) if isinstance(x, float) else x.tanh()


def sqrt(x: Any) -> Scalar:
    return math.sqrt(x) if isinstance(x, float) else x.sqrt()


def minimum(x: Any, ceiling: Any) -> Scalar:
    if isinstance(x, float) and isinstance(ceiling, float):
        return min(x, ceiling)
    result: Scalar = type(ceiling if isinstance(x, float) else x).minimum(x, ceiling)
    return result


def maximum(x: Scalar, floor: Scalar) -> Scalar:
    return -minimum(-x, -floor)


def magnitude(x: Scalar) -> Scalar:
    return maximum(x, -x)


def clip(x: Scalar, limit: Scalar) -> Scalar:
    return maximum(minimum(x, limit), -limit)


def reciprocal(x: Any, floor: Any) -> Scalar:
    """1 / x, or NaN unless |x| > |floor|: a vanishing pivot must not pass for a result."""
    if isinstance(x, float) and isinstance(floor, float):
        return 1.0 / x if abs(x) > abs(floor) else math.nan
    result: Scalar = type(floor if isinstance(x, float) else x).reciprocal(x, floor)
    return result
