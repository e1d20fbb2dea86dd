"""Scalars that record arithmetic in a graph, folding zeros and ones and sharing repeats."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from robodyn_ros.errors import ArgumentError

Node: TypeAlias = tuple[Any, ...]
"""An operation's name, then its operands' node numbers. A leaf has its index or value instead.

Leaves: input, parameter, literal. Arithmetic: add, subtract, multiply, divide, negate.
Functions: sin, cos, tanh, sqrt, reciprocal, minimum. ('call', routine, *arguments) runs a
subroutine, and ('result', call, index) is one of its outputs.
"""

MOST_NODES = 2_000_000
LEAVES = ('input', 'parameter', 'literal')


def operands(node: Node) -> tuple[int, ...]:
    operation = node[0]
    if operation in LEAVES:
        return ()
    if operation == 'call':
        return node[2:]
    return node[1:2] if operation == 'result' else node[1:]


class Graph:
    """Nodes in the order of their making, so each comes after its operands."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.subroutines: list[list[int]] = []
        self._numbers: dict[Node, int] = {}

    def number(self, node: Node) -> int:
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            if number >= MOST_NODES:
                raise ArgumentError(
                    f'this takes over {MOST_NODES} operations for this robot, which is too many '
                    'for a kernel: hold the joints that are not needed, with `with_joints`'
                )
            self.nodes.append(node)
        return number

    def leaves(self, kind: str, count: int) -> list[Any]:
        return [Symbol(self, self.number((kind, index))) for index in range(count)]

    def node_of(self, value: Symbol | float) -> int:
        if not isinstance(value, Symbol):
            return self.number(('literal', float(value) + 0.0))
        return self.number(('negate', value.node)) if value.negated else value.node

    def value_of(self, number: int) -> Any:
        """The inverse of `node_of`."""
        node = self.nodes[number]
        return node[1] if node[0] == 'literal' else Symbol(self, number)

    def apply(self, operation: str, *values: Symbol | float) -> Symbol:
        return Symbol(self, self.number((operation, *map(self.node_of, values))))


class Symbol:
    """A node or its negative. Keeping the sign outside lets a - b and b - a share one node."""

    __slots__ = ('graph', 'negated', 'node')

    def __init__(self, graph: Graph, node: int, negated: bool = False) -> None:
        self.graph = graph
        self.node = node
        self.negated = negated

    def _signed(self, value: Symbol | float) -> tuple[int, bool]:
        if isinstance(value, Symbol):
            return value.node, value.negated
        return self.graph.node_of(abs(value)), value < 0.0

    def __bool__(self) -> bool:
        raise TypeError('a traced algorithm cannot branch on a value')

    def __neg__(self) -> Symbol:
        return Symbol(self.graph, self.node, not self.negated)

    def __add__(self, other: Symbol | float) -> Symbol | float:
        if not isinstance(other, Symbol) and other == 0.0:
            return self
        (first, negated), (second, second_negated) = sorted(
            ((self.node, self.negated), self._signed(other))
        )
        if negated == second_negated:
            return Symbol(self.graph, self.graph.number(('add', first, second)), negated)
        if first == second:
            return 0.0
        return Symbol(self.graph, self.graph.number(('subtract', first, second)), negated)

    def __mul__(self, other: Symbol | float) -> Symbol | float:
        if not isinstance(other, Symbol):
            if other == 0.0:
                return 0.0
            if abs(other) == 1.0:
                return self if other > 0.0 else -self
        node, negated = self._signed(other)
        pair = (node, self.node) if node < self.node else (self.node, node)
        return Symbol(self.graph, self.graph.number(('multiply', *pair)), negated != self.negated)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Symbol | float) -> Symbol | float:
        return self + -other

    def __rsub__(self, other: float) -> Symbol | float:
        return -self + other

    def __truediv__(self, other: Symbol | float) -> Symbol:
        return self.graph.apply('divide', self, other)

    def __rtruediv__(self, other: float) -> Symbol:
        return self.graph.apply('divide', other, self)

    def sin(self) -> Symbol:
        return self.graph.apply('sin', self)

    def cos(self) -> Symbol:
        return self.graph.apply('cos', self)

    def tanh(self) -> Symbol:
        return self.graph.apply('tanh', self)

    def sqrt(self) -> Symbol:
        return self.graph.apply('sqrt', self)

    @staticmethod
    def minimum(value: Symbol | float, ceiling: Symbol | float) -> Symbol:
        """The smaller of the two. A value that is NaN stays NaN."""
        return _graph_of((value, ceiling)).apply('minimum', value, ceiling)

    @staticmethod
    def reciprocal(value: Symbol | float, floor: Symbol | float) -> Symbol:
        """1 / value, or NaN unless |value| > |floor|."""
        return _graph_of((value, floor)).apply('reciprocal', value, floor)


def _graph_of(values: Sequence[Any]) -> Graph:
    return next(value.graph for value in values if isinstance(value, Symbol))


def subroutine(function: Callable[[list[Any]], Sequence[Any]]) -> Callable[[list[Any]], list[Any]]:
    """Within one trace, record `function` once, however often it is called.

    It may use the trace's parameters, but must get every input through its argument.
    """
    recorded: list[int] = []

    def call(arguments: list[Any]) -> list[Any]:
        graph = _graph_of(arguments)
        if not recorded:
            outputs = function(graph.leaves('input', len(arguments)))
            graph.subroutines.append([graph.node_of(output) for output in outputs])
            recorded.append(len(graph.subroutines) - 1)
        node = graph.number(('call', recorded[0], *map(graph.node_of, arguments)))
        # An argument that is only handed back need not wait for the call.
        return [
            arguments[graph.nodes[output][1]]
            if graph.nodes[output][0] == 'input'
            else Symbol(graph, graph.number(('result', node, index)))
            for index, output in enumerate(graph.subroutines[recorded[0]])
        ]

    return call
