"""Differentiate a trace exactly, by carrying sparse tangents forward through its graph."""

from collections.abc import Iterator, Sequence
from typing import Any

from robodyn_ros.kernels.operations import OPERATIONS
from robodyn_ros.kernels.symbols import Graph, operands, with_operands


def jacobian(outputs: Sequence[Any], variables: Sequence[Any]) -> list[list[Any]]:
    """Record the derivative of each output by each variable.

    Args:
        outputs: Traced scalars or floats. They must not come from a `subroutine`.
        variables: Inputs of the same trace.

    Returns:
        Traced scalars or floats: a row for each output, and a column for each variable.
    """
    if not variables:
        return [[] for _ in outputs]
    # One variable at a time keeps few values alive, which suits the compiler and the cache.
    columns = _sweeps(variables[0].graph, outputs, [{x.node: 1.0} for x in variables])
    return [list(row) for row in zip(*columns, strict=True)]


def rates_of(outputs: Sequence[Any], variables: Sequence[Any], rates: Sequence[Any]) -> list[Any]:
    """Record a directional derivative: the Jacobian times `rates`, without forming the Jacobian.

    Args:
        outputs: Traced scalars or floats. They must not come from a `subroutine`.
        variables: Inputs of the same trace, at least one.
        rates: How fast each variable changes.

    Returns:
        How fast each output changes.
    """
    seed = {variable.node: rate for variable, rate in zip(variables, rates, strict=True)}
    return next(_sweeps(variables[0].graph, outputs, [seed]))


def _sweeps(
    graph: Graph, outputs: Sequence[Any], seeds: list[dict[int, Any]]
) -> Iterator[list[Any]]:
    """For each seed, which gives some nodes' rates by number, yield the outputs' rates."""
    results = [graph.node_of(output) for output in outputs]
    order = sorted(with_operands(graph.nodes, range(len(graph.nodes)), results))
    for tangents in seeds:
        for number in order:
            node = graph.nodes[number]
            arguments = operands(node)
            if not tangents.keys().isdisjoint(arguments):
                values = map(graph.value_of, (number, *arguments))
                rates = [tangents.get(argument, 0.0) for argument in arguments]
                tangents[number] = OPERATIONS[node[0]].derivative(*values, *rates)
        yield [tangents.get(result, 0.0) for result in results]
        tangents.clear()  # `seeds` would keep every sweep's symbols alive.
