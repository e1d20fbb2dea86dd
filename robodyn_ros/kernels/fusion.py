"""Regroup x + (a b + c d) as (x + a b) + c d, in which each product fuses with an addition."""

from collections.abc import Container
from typing import NamedTuple

from robodyn_ros.kernels.program import Routine
from robodyn_ros.kernels.symbols import Node

_SUMS = ('add', 'subtract')
# A longer chain gains little, because each of its links waits for the last.
_MAX_DEPTH = 6


class _Addend(NamedTuple):
    node: int
    is_subtracted: bool


def fused(nodes: list[Node], routine: Routine, kept: Container[int]) -> tuple[list[Node], Routine]:
    """Regroup a routine's sums for fused multiply-add, which changes only their rounding.

    Args:
        nodes: The program's.
        routine: What to regroup.
        kept: The sums to leave as they are.

    Returns:
        A changed copy of the nodes, which is valid for this routine alone, and the new routine.
    """
    fuser = _Fuser(nodes, routine)
    replaced: dict[int, list[int]] = {}
    for step in routine.steps:
        if nodes[step][0] in _SUMS and step not in kept:
            replaced |= fuser.regroup(step)
    steps = [new for step in routine.steps for new in replaced.get(step, [step])]
    return fuser.nodes, Routine(steps, routine.outputs)


class _Fuser:
    def __init__(self, nodes: list[Node], routine: Routine) -> None:
        self.nodes = list(nodes)
        self._places = {step: place for place, step in enumerate(routine.steps)}
        uses = routine.uses(nodes)
        self._used_once = {step for step in routine.steps if uses[step] == 1}

    def regroup(self, step: int) -> dict[int, list[int]]:
        """Rewrite a sum if that pays. Returns the steps that take the place of each old one."""
        left, right = self._terms(_Addend(step, False))
        for start, other in ((left, right), (right, left)):
            terms, sums = self._expand(other, _MAX_DEPTH)
            if not sums or self._is_product(start) or not all(map(self._is_product, terms)):
                continue
            # A late start would keep the products waiting in registers.
            if self._places.get(start.node, -1) < min(self._places[n] for n in sums):
                chain = self._chain(step, start, sorted(terms))
                return {node: [] for node in (*sums, step)} | {other.node: chain}
        return {}

    def _is_product(self, term: _Addend) -> bool:
        return term.node in self._used_once and self.nodes[term.node][0] == 'multiply'

    def _terms(self, total: _Addend) -> tuple[_Addend, _Addend]:
        operation, left, right = self.nodes[total.node]
        is_flipped = total.is_subtracted != (operation == 'subtract')
        return _Addend(left, total.is_subtracted), _Addend(right, is_flipped)

    def _expand(self, term: _Addend, depth: int) -> tuple[list[_Addend], list[int]]:
        """Open the nested sums that nothing else uses. Return their terms, and those sums."""
        if not depth or term.node not in self._used_once or self.nodes[term.node][0] not in _SUMS:
            return [term], []
        (left, in_left), (right, in_right) = (self._expand(x, depth - 1) for x in self._terms(term))
        return left + right, [term.node, *in_left, *in_right]

    def _chain(self, result: int, start: _Addend, products: list[_Addend]) -> list[int]:
        """Add the products one by one, and return those steps. The last one keeps its number."""
        first = len(self.nodes)
        steps = [*range(first, first + len(products) - 1), result]
        self.nodes += [()] * (len(products) - 1)
        total, is_negated = start
        for step, (product, is_subtracted) in zip(steps, products, strict=True):
            if is_subtracted == is_negated:
                self.nodes[step] = ('add', total, product)
            elif is_subtracted:
                self.nodes[step] = ('subtract', total, product)
            else:
                self.nodes[step] = ('subtract', product, total)
                is_negated = False
            total = step
        return steps
