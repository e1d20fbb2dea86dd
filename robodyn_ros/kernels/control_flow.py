"""What a traced function has in place of `if` and `while`."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np

from robodyn_ros.kernels.symbols import Symbol, graph_of

_State = TypeVar('_State')
_Fixed = TypeVar('_Fixed')
# Far below the size at which subtracting one stops changing a double.
_MOST_STEPS = 1e9


def select(test: Any, above: Any, otherwise: Any) -> float:
    """Return `above` if test > 0, and `otherwise` if it is not, or is NaN. Both are computed."""
    if isinstance(test, Symbol):
        return cast(float, test.graph.apply('select', test, above, otherwise))
    if isinstance(test, np.ndarray):
        return cast(float, np.where(test > 0.0, above, otherwise))
    return cast(float, above if test > 0.0 else otherwise)


def loop(
    step: Callable[[_State, _Fixed], tuple[_State, Any]],
) -> Callable[[Any, _State, _Fixed], _State]:
    """Record a step once within one trace, to be run as often as the numbers need.

    A loop may hold other loops. Derivatives cannot be taken through one.

    Args:
        step: Maps (state, fixed) to the next state, and to a scalar that is above zero if the loop
            is to go on. Both arguments are scalars, or nested lists and named tuples of them. It
            may use the trace's parameters, but must get every input through its arguments.

    Returns:
        A function of (most, state, fixed) that returns the state after the last step. It takes at
        most `most` steps, rounded up, and none if that is not above zero.
    """
    recorded: list[int] = []

    def run(most: Any, state: _State, fixed: _Fixed) -> _State:
        given = [most, state, fixed]
        graph = graph_of(list(_scalars(given)))
        arguments = [graph.apply('minimum', most, _MOST_STEPS), *_scalars(given[1:])]
        if not recorded:
            left, *own = _shaped_like(given, iter(graph.leaves('input', len(arguments))))
            after, goes_on = step(*own)
            outputs = [select(goes_on, left - 1.0, 0.0), *_scalars(after)]
            graph.subroutines.append([graph.node_of(output) for output in outputs])
            recorded.append(len(graph.subroutines) - 1)
        node = graph.number(('loop', recorded[0], *map(graph.node_of, arguments)))
        places = range(1, len(graph.subroutines[recorded[0]]))
        results = (Symbol(graph, graph.number(('result', node, place))) for place in places)
        return cast(_State, _shaped_like(state, results))

    return run


def _scalars(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for part in value:
            yield from _scalars(part)
    else:
        yield value


def _shaped_like(value: Any, scalars: Iterator[Any]) -> Any:
    """The inverse of `_scalars`."""
    if not isinstance(value, list | tuple):
        return next(scalars)
    parts = [_shaped_like(part, scalars) for part in value]
    return type(value)(*parts) if hasattr(value, '_fields') else parts
