"""Differentiate a trace exactly, by carrying sparse tangents forward through its graph."""

from collections.abc import Iterator, Sequence
from typing import Any

from robodyn_ros.kernels.symbols import Graph, Symbol, operands


def jacobian(outputs: Sequence[Any], variables: Sequence[Any]) -> list[list[Any]]:
    """The derivative of each output by each variable. The variables are inputs of the trace."""
    if not variables:
        return [[] for _ in outputs]
    # One variable at a time keeps few values alive, which suits the compiler and the cache.
    columns = _sweeps(variables[0].graph, outputs, [{x.node: 1.0} for x in variables])
    return [list(row) for row in zip(*columns, strict=True)]


def rates_of(outputs: Sequence[Any], variables: Sequence[Any], rates: Sequence[Any]) -> list[Any]:
    """How fast the outputs change while the variables change at these rates."""
    seed = {variable.node: rate for variable, rate in zip(variables, rates, strict=True)}
    return next(_sweeps(variables[0].graph, outputs, [seed]))


def _sweeps(
    graph: Graph, outputs: Sequence[Any], seeds: list[dict[int, Any]]
) -> Iterator[list[Any]]:
    results = [graph.node_of(output) for output in outputs]
    needed = set(results)
    for number in reversed(range(len(graph.nodes))):
        if number in needed:
            needed.update(operands(graph.nodes[number]))
    order = sorted(needed)
    for tangents in seeds:
        for number in order:
            arguments = operands(graph.nodes[number])
            if not tangents.keys().isdisjoint(arguments):
                tangents[number] = _tangent(
                    graph, number, [tangents.get(n, 0.0) for n in arguments]
                )
        yield [tangents.get(result, 0.0) for result in results]
        tangents.clear()


def _tangent(graph: Graph, number: int, rates: list[Any]) -> Any:
    operation, *arguments = graph.nodes[number]
    result: Any = Symbol(graph, number)
    x, y = graph.value_of(arguments[0]), graph.value_of(arguments[-1])
    dx, dy = rates[0], rates[-1]
    rules = {
        'add': lambda: dx + dy,
        'subtract': lambda: dx - dy,
        'multiply': lambda: dx * y + x * dy,
        'divide': lambda: (dx - result * dy) / y,
        'negate': lambda: -dx,
        'sin': lambda: x.cos() * dx,
        'cos': lambda: -x.sin() * dx,
        'tanh': lambda: (1.0 - result * result) * dx,
        'sqrt': lambda: 0.5 * dx / result,
        'reciprocal': lambda: -(result * result) * dx,
    }
    return rules[operation]()
