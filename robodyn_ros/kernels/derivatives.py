"""Differentiate a trace exactly, by carrying sparse tangents forward through its graph."""

from collections.abc import Sequence
from typing import Any

from robodyn_ros.kernels.operations import OPERATIONS
from robodyn_ros.kernels.symbols import operands, with_operands


def jacobian(outputs: Sequence[Any], variables: Sequence[Any]) -> list[list[Any]]:
    """Record the derivative of each output by each variable.

    Args:
        outputs: Traced scalars or floats. They must not come from a `subroutine`.
        variables: Inputs of the same trace.

    Returns:
        Traced scalars or floats: a row for each output, and a column for each variable.
    """
    # One variable at a time keeps few values alive, which suits the compiler and the cache.
    columns = [rates_of(outputs, [variable], [1.0]) for variable in variables]
    return [[column[row] for column in columns] for row in range(len(outputs))]


def rates_of(outputs: Sequence[Any], variables: Sequence[Any], rates: Sequence[Any]) -> list[Any]:
    """Record a directional derivative: the Jacobian times `rates`, without forming the Jacobian.

    Args:
        outputs: Traced scalars or floats. They must not come from a `subroutine`.
        variables: Inputs of the same trace, at least one.
        rates: How fast each variable changes.

    Returns:
        How fast each output changes.
    """
    graph = variables[0].graph
    tangents = {variable.node: rate for variable, rate in zip(variables, rates, strict=True)}
    results = [graph.node_of(output) for output in outputs]
    for number in sorted(with_operands(graph.nodes, range(max(results, default=0) + 1), results)):
        node = graph.nodes[number]
        arguments = operands(node)
        if not tangents.keys().isdisjoint(arguments):
            values = map(graph.value_of, (number, *arguments))
            changes = [tangents.get(argument, 0.0) for argument in arguments]
            tangents[number] = OPERATIONS[node[0]].derivative(*values, *changes)
    return [tangents.get(result, 0.0) for result in results]
