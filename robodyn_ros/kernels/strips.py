"""Strips: many values that are traced as one, and computed in a loop.

A matrix with a row and a column for each joint has too many entries to trace one by one. A strip
stands for a whole row of it. Arithmetic and `select` take strips entry by entry, and a scalar
beside a strip stands for each entry, as in NumPy. So the same formulas serve for both.

A function with strips can have no `subroutine` or `loop`, and no derivative passes through one.
"""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np

from robodyn_ros.kernels.symbols import Symbol

_Value = TypeVar('_Value')


def strip(values: Sequence[_Value], beside: Any) -> _Value:
    """Join values into a strip.

    Args:
        values: Scalars, or like records of them: nested dataclasses and named tuples.
        beside: Any scalar of the same computation. It tells which trace plain numbers belong to.

    Returns:
        One value of that type, with a strip in place of each scalar. Outside a trace, a strip is a
        NumPy array. Within one, equal scalars stay a scalar, so zeros are still folded away.
    """
    first = values[0] if values else cast(_Value, 0.0)
    if fields := getattr(first, '__match_args__', None):
        return type(first)(*(strip([getattr(x, name) for x in values], beside) for name in fields))
    if not isinstance(beside, Symbol):
        return cast(_Value, np.array(values))
    graph = beside.graph
    entries = [graph.node_of(cast(Any, value)) for value in values]
    if len(set(entries)) <= 1:
        return first
    return cast(_Value, Symbol(graph, graph.number(('strip', *entries))))


def entry(value: _Value, index: int) -> _Value:
    """Return the scalar at one place of a strip, or a record of those from a record of strips."""
    if isinstance(value, Symbol):
        graph = value.graph
        node = graph.nodes[value.node]
        if node[0] == 'strip':
            found = graph.value_of(node[1 + index])
        elif value.node in graph.widths():
            found = Symbol(graph, graph.number(('entry', value.node, index)))
        else:
            return value
        return cast(_Value, -found if value.negated else found)
    if fields := getattr(value, '__match_args__', None):
        return type(value)(*(entry(getattr(value, name), index) for name in fields))
    return cast(_Value, value[index] if isinstance(value, np.ndarray) else value)
