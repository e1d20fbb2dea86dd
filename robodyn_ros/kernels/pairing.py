"""Let two calls of a subroutine share one pass over most of its code.

If some arguments of the second call do not wait for the first, whatever follows from those alone
is computed for both at once, in two vector lanes. In RK4 that is all that depends on position.
"""

from dataclasses import dataclass

from robodyn_ros.kernels.program import Program, Routine
from robodyn_ros.kernels.symbols import Node, operands


@dataclass(frozen=True)
class Pairing:
    pairs: list[tuple[int, int]]
    """Calls. One that is left over is paired with itself."""
    early_inputs: list[int]
    early: Routine
    """Its outputs are what `late` reads of it."""
    late: Routine
    main: Routine
    """Reordered, so that the early arguments of a pair come before its first call."""


def pair_calls(program: Program) -> Pairing | None:
    """None unless the program has one subroutine, and some of that can be computed early."""
    nodes, steps = program.nodes, program.main.steps
    calls = [step for step in steps if nodes[step][0] == 'call']
    if len(program.subroutines) != 1 or len(calls) < 2:
        return None
    pairs = [(calls[i], calls[min(i + 1, len(calls) - 1)]) for i in range(0, len(calls), 2)]

    waiting: set[int] = set()
    for first, second in pairs:
        after_first = _with_dependents(nodes, steps, {first})
        waiting |= {i for i, node in enumerate(operands(nodes[second])) if node in after_first}
    early_inputs = [i for i in range(len(operands(nodes[calls[0]]))) if i not in waiting]

    (whole,) = program.subroutines
    leaves = {number for number, node in enumerate(nodes) if node[0] == 'input'}
    is_late = _with_dependents(nodes, whole.steps, {n for n in leaves if nodes[n][1] in waiting})
    early = [step for step in whole.steps if step not in is_late]
    late = [step for step in whole.steps if step in is_late]
    if not early:
        return None
    read = {*whole.outputs, *(operand for step in late for operand in operands(nodes[step]))}
    return Pairing(
        pairs,
        early_inputs,
        Routine(early, [step for step in early if step in read]),
        Routine(late, whole.outputs),
        Routine(_reordered(nodes, steps, pairs, early_inputs), program.main.outputs),
    )


def _with_dependents(nodes: list[Node], steps: list[int], sources: set[int]) -> set[int]:
    found = set(sources)
    for step in steps:
        if not found.isdisjoint(operands(nodes[step])):
            found.add(step)
    return found


def _reordered(
    nodes: list[Node], steps: list[int], pairs: list[tuple[int, int]], early_inputs: list[int]
) -> list[int]:
    for first, second in pairs:
        arguments = operands(nodes[second])
        needed = {arguments[index] for index in early_inputs}
        for step in reversed(steps):
            if step in needed:
                needed.update(operands(nodes[step]))
        place = steps.index(first)
        steps = steps[:place] + sorted(steps[place:], key=lambda step: step not in needed)
    return steps
