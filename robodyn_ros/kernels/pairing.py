"""Let two calls of a subroutine share one pass over most of its code.

If some arguments of the second call do not wait for the first, whatever follows from those alone
is computed for both at once, in two vector lanes. In RK4 that is all that depends on position.
"""

from dataclasses import dataclass

from robodyn_ros.kernels.program import Program, Routine
from robodyn_ros.kernels.symbols import operands, with_dependents, with_operands


@dataclass(frozen=True)
class Pairing:
    """A program's one subroutine, split into an early part and a late one.

    Attributes:
        pairs: The node numbers of the calls. One that is left over is paired with itself.
        early_inputs: The places of the arguments that never wait for a pair's first call.
        early: What follows from those arguments alone. Its outputs are what `late` reads of it.
        late: The rest of the subroutine.
        main: Reordered, so that the early arguments of a pair come before its first call.
    """

    pairs: list[tuple[int, int]]
    early_inputs: list[int]
    early: Routine
    late: Routine
    main: Routine


def pair_calls(program: Program) -> Pairing | None:
    """Split the subroutine. Return None unless there is just one, and some of it can run early."""
    nodes = program.nodes
    steps = program.main.steps
    calls = [step for step in steps if nodes[step][0] == 'call']
    if len(program.subroutines) != 1 or len(calls) < 2:
        return None
    pairs = [(calls[i], calls[min(i + 1, len(calls) - 1)]) for i in range(0, len(calls), 2)]

    waiting: set[int] = set()
    for first, second in pairs:
        after_first = with_dependents(nodes, steps, {first})
        waiting |= {i for i, node in enumerate(operands(nodes[second])) if node in after_first}
    early_inputs = [i for i in range(len(operands(nodes[calls[0]]))) if i not in waiting]

    (whole,) = program.subroutines
    late_inputs = [n for n, node in enumerate(nodes) if node[0] == 'input' and node[1] in waiting]
    is_late = with_dependents(nodes, whole.steps, late_inputs)
    early = [step for step in whole.steps if step not in is_late]
    late = Routine([step for step in whole.steps if step in is_late], whole.outputs)
    if not early:
        return None
    for first, second in pairs:
        arguments = operands(nodes[second])
        needed = with_operands(nodes, steps, [arguments[index] for index in early_inputs])
        place = steps.index(first)
        # The sort is stable: it moves the needed steps to the front, and keeps all other order.
        steps = steps[:place] + sorted(steps[place:], key=lambda step: step not in needed)
    read = late.uses(nodes)
    shared = Routine(early, [step for step in early if step in read])
    return Pairing(pairs, early_inputs, shared, late, Routine(steps, program.main.outputs))
