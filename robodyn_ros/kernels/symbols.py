"""Scalars that record arithmetic in a graph, folding zeros and ones and sharing repeats."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from robodyn_ros.errors import ArgumentError

Node: TypeAlias = tuple[Any, ...]
"""One value of a trace, as a plain tuple. Nodes refer to each other by number: a place in a list.

- `('input', index)`, `('parameter', index)` and `('literal', value)` are the leaves.
- `(name, *operands)` is one of `operations.OPERATIONS`.
- `('call', subroutine, *arguments)` runs a subroutine, and `('result', call, index)` is one of
  its outputs.
- `('loop', subroutine, *arguments)` runs a subroutine for as long as its first argument is above
  zero. Each time, the outputs replace the first arguments. Its results are those arguments.
- `('strip', *scalars)` joins scalars into a strip, and `('entry', strip, index)` is one of a
  strip's scalars. An operation on a strip gives a strip.
"""

MOST_NODES = 2_000_000

_ALL_BUT_THE_NAME = slice(1, None)
_OPERANDS = {
    **dict.fromkeys(('input', 'parameter', 'literal'), slice(0)),
    **dict.fromkeys(('call', 'loop'), slice(2, None)),
    **dict.fromkeys(('result', 'entry'), slice(1, 2)),
}
_ON_STRIPS = ('add', 'subtract', 'multiply', 'divide', 'negate', 'select')


def operands(node: Node) -> tuple[int, ...]:
    """Return the numbers of the nodes whose values this node reads."""
    return node[_OPERANDS.get(node[0], _ALL_BUT_THE_NAME)]


def with_operands(nodes: list[Node], steps: Sequence[int], roots: Iterable[int]) -> set[int]:
    """Return `roots` and all that they read, directly or through `steps` (ordered node numbers)."""
    found = set(roots)
    for step in reversed(steps):
        if step in found:
            found.update(operands(nodes[step]))
    return found


def with_dependents(nodes: list[Node], steps: Sequence[int], roots: Iterable[int]) -> set[int]:
    """Return `roots` and those `steps` (ordered node numbers) that read them, directly or not."""
    found = set(roots)
    for step in steps:
        if not found.isdisjoint(operands(nodes[step])):
            found.add(step)
    return found


class Graph:
    """The record of one trace.

    Args:
        nodes: Those of an earlier trace, to go on from.

    Attributes:
        nodes: In the order of their making, so each comes after its operands. No two are equal.
        subroutines: For each subroutine, the node numbers of its outputs.
    """

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self.nodes = list(nodes)
        self.subroutines: list[list[int]] = []
        self._numbers = {node: number for number, node in enumerate(self.nodes)}
        self._widths: dict[int, int] = {}
        self._measured = 0

    def number(self, node: Node) -> int:
        """Return a node's number, adding the node if it is new.

        Raises:
            ArgumentError: The graph would hold more than `MOST_NODES` nodes.
        """
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            if number >= MOST_NODES:
                raise ArgumentError(
                    f'this takes over {MOST_NODES} operations for this robot, which is too many '
                    'for a kernel: hold the joints that are not needed, with `with_joints`'
                )
            self.nodes.append(node)
        return number

    def widths(self) -> Mapping[int, int]:
        """Return the number of entries of each node that is a strip.

        Raises:
            TypeError: An operation takes strips of different widths, or is not one for strips.
        """
        widths = self._widths
        for number, node in enumerate(self.nodes[self._measured :], self._measured):
            if node[0] == 'strip':
                widths[number] = len(node) - 1
            elif widths and node[0] != 'entry' and not widths.keys().isdisjoint(operands(node)):
                found = {widths[operand] for operand in operands(node) if operand in widths}
                if len(found) > 1 or node[0] not in _ON_STRIPS:
                    raise TypeError(f'{node[0]} cannot take strips of the widths {sorted(found)}')
                widths[number] = found.pop()
        self._measured = len(self.nodes)
        return widths

    def leaves(self, kind: str, count: int) -> list[Any]:
        """Return symbols for the first `count` leaves of a kind: 'input' or 'parameter'."""
        return [Symbol(self, self.number((kind, index))) for index in range(count)]

    def node_of(self, value: Symbol | float) -> int:
        """Return the number of the node that holds a symbol or a float, adding it if need be."""
        if not isinstance(value, Symbol):
            return self.number(('literal', float(value) + 0.0))  # The sum turns -0.0 into 0.0.
        return self.number(('negate', value.node)) if value.negated else value.node

    def value_of(self, number: int) -> Any:
        """Return a node as a float if it is a literal, and otherwise as a symbol."""
        node = self.nodes[number]
        return node[1] if node[0] == 'literal' else Symbol(self, number)

    def apply(self, operation: str, *values: Symbol | float) -> Symbol:
        """Record the row of `OPERATIONS` with this name on these operands; return its result."""
        return Symbol(self, self.number((operation, *map(self.node_of, values))))


class Symbol:
    """A scalar that records what is done to it, in place of computing it.

    It supports + - * / with floats and with symbols of the same graph. It cannot be compared or
    tested for truth, because a trace has no branches.

    Attributes:
        graph: Where the operations are recorded.
        node: The number of the node that holds its value, but for the sign.
        negated: Whether it is that node's negative. This lets a - b and b - a share one node.
    """

    __slots__ = ('graph', 'negated', 'node')

    def __init__(self, graph: Graph, node: int, negated: bool = False) -> None:
        self.graph = graph
        self.node = node
        self.negated = negated

    def __bool__(self) -> bool:
        raise TypeError('a traced algorithm cannot branch on a value')

    def __neg__(self) -> Symbol:
        return Symbol(self.graph, self.node, not self.negated)

    def __add__(self, other: Symbol | float) -> Symbol | float:
        graph = self.graph
        if not isinstance(other, Symbol):
            if other == 0.0:
                return self
            other = Symbol(graph, graph.node_of(abs(other)), other < 0.0)
        # A fixed order of operands lets a + b and b + a share one node.
        first, second = (self, other) if self.node < other.node else (other, self)
        if first.negated == second.negated:
            return Symbol(graph, graph.number(('add', first.node, second.node)), first.negated)
        if first.node == second.node:
            return 0.0
        return Symbol(graph, graph.number(('subtract', first.node, second.node)), first.negated)

    def __mul__(self, other: Symbol | float) -> Symbol | float:
        graph = self.graph
        if not isinstance(other, Symbol):
            if other == 0.0:
                return 0.0
            if abs(other) == 1.0:
                return self if other > 0.0 else -self
            other = Symbol(graph, graph.node_of(abs(other)), other < 0.0)
        first, second = (self, other) if self.node < other.node else (other, self)
        product = graph.number(('multiply', first.node, second.node))
        return Symbol(graph, product, self.negated != other.negated)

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
        """Record the sine of this angle, in radians."""
        return self.graph.apply('sin', self)

    def cos(self) -> Symbol:
        """Record the cosine of this angle, in radians."""
        return self.graph.apply('cos', self)

    def tanh(self) -> Symbol:
        """Record the hyperbolic tangent."""
        return self.graph.apply('tanh', self)

    def sqrt(self) -> Symbol:
        """Record the square root, which is NaN below zero."""
        return self.graph.apply('sqrt', self)

    def exp(self) -> Symbol:
        """Record the exponential."""
        return self.graph.apply('exp', self)

    def log(self) -> Symbol:
        """Record the natural logarithm, which is NaN below zero."""
        return self.graph.apply('log', self)

    @staticmethod
    def minimum(value: Symbol | float, ceiling: Symbol | float) -> Symbol:
        """Record the smaller of the two. If either is NaN, the result is `value`."""
        return graph_of((value, ceiling)).apply('minimum', value, ceiling)

    @staticmethod
    def reciprocal(value: Symbol | float, floor: Symbol | float) -> Symbol:
        """Record 1 / value where |value| > |floor|, and NaN elsewhere."""
        return graph_of((value, floor)).apply('reciprocal', value, floor)


def graph_of(values: Sequence[Any]) -> Graph:
    """Return the graph of the symbols among these values, of which there must be one."""
    return next(value.graph for value in values if isinstance(value, Symbol))


def subroutine(function: Callable[[list[Any]], Sequence[Any]]) -> Callable[[list[Any]], list[Any]]:
    """Record a function once within one trace, however often it is called.

    This keeps a kernel short: RK4's four stages share one copy of the dynamics.

    Args:
        function: Maps a list of scalars to scalars. It may use the trace's parameters, but must
            get every input through its argument.

    Returns:
        A function to call in its place. Derivatives cannot be taken through such a call.
    """
    recorded: list[int] = []

    def call(arguments: list[Any]) -> list[Any]:
        graph = graph_of(arguments)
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
