"""Differentiate a trace exactly, by carrying sparse tangents forward through its graph."""

from collections.abc import Sequence
from typing import Any

from robodyn_ros.kernels.operations import OPERATIONS
from robodyn_ros.kernels.symbols import Symbol, graph_of, operands


def rates_of(outputs: Sequence[Any], variables: Sequence[Any], rates: Sequence[Any]) -> list[Any]:
    """Record a directional derivative: the Jacobian times `rates`, without forming the Jacobian.

    Args:
        outputs: Traced scalars or floats. They must not come from a `subroutine` or a strip.
        variables: Scalars of the same trace. They count as independent: how they were computed
            plays no part.
        rates: How fast each variable changes.

    Returns:
        How fast each output changes.
    """
    tangents = {
        variable.node: -rate if variable.negated else rate
        for variable, rate in zip(variables, rates, strict=True)
        if isinstance(variable, Symbol)
    }
    if not tangents:
        return [0.0] * len(outputs)
    graph = graph_of(variables)
    results = [graph.node_of(output) for output in outputs]
    between: set[int] = set()
    waiting = list(results)
    while waiting:
        number = waiting.pop()
        if number not in between and number not in tangents:
            between.add(number)
            waiting += operands(graph.nodes[number])
    for number in sorted(between):
        node = graph.nodes[number]
        arguments = operands(node)
        if not tangents.keys().isdisjoint(arguments):
            values = map(graph.value_of, (number, *arguments))
            changes = [tangents.get(argument, 0.0) for argument in arguments]
            tangents[number] = OPERATIONS[node[0]].derivative(*values, *changes)
    return [tangents.get(result, 0.0) for result in results]
