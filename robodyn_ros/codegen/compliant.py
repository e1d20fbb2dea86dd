"""The laws of a compliant arm, traced once for both the node and robodyn_controller."""

import functools
from collections.abc import Callable
from itertools import islice
from operator import add
from typing import NamedTuple

from robodyn_ros.dynamics.compliance import ComplianceSettings, Cycle
from robodyn_ros.dynamics.control_law import TermWeights
from robodyn_ros.dynamics.guiding import guiding_feedback
from robodyn_ros.dynamics.impedance import REQUEST_SIZE, impedance_feedback
from robodyn_ros.dynamics.mechanism import Mechanism, pack, parameter_count
from robodyn_ros.dynamics.scalars import Scalars, clip
from robodyn_ros.kernels.kernel import Kernel
from robodyn_ros.kernels.program import trace
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree


class _Feedback(NamedTuple):
    """A law's own part, the length of its request, and its memory: for each joint, and besides."""

    function: Callable[[Cycle, Scalars], Scalars]
    request_size: int
    joint_memory: int
    other_memory: int


_LAWS = {
    'guide': _Feedback(guiding_feedback, 0, 1, 0),
    'impedance': _Feedback(impedance_feedback, REQUEST_SIZE, 1, 26),
}
# `Cycle` itself remembers that it has begun, and a wall and an integral for each way of each joint.
_LIMITS_MEMORY = 4


class CompliantLaw(NamedTuple):
    """A traced law with its numbers.

    The kernel's inputs are q, v, the timing of `Cycle`, the request and the memory. It gives the
    feedforward, the feedback, and the next memory.

    Attributes:
        name: 'guide' or 'impedance'.
        kernel: The same one serves any payload, gravity and settings.
        parameters: For that kernel.
    """

    name: str
    kernel: Kernel
    parameters: list[float]

    @property
    def memory_size(self) -> int:
        """The length of the memory, which is all zeros at first."""
        return self.kernel.program.inputs['memory']


def compliant_law(
    name: str, model: Model, weights: TermWeights, settings: ComplianceSettings, tool_body: int
) -> CompliantLaw:
    """Trace a law, unless that has been done for this geometry.

    Args:
        name: 'guide' or 'impedance'.
        model: The robot. As many joints are in use, from the first, as `settings` has.
        weights: Which terms of the model the arm must be sent.
        settings: The law's numbers.
        tool_body: The index of the body that the tool is part of.
    """
    kernel = _traced(name, model.tree, tuple(map(len, settings)), tool_body)
    numbers = [float(x) for values in settings for x in values]
    return CompliantLaw(name, kernel, [*pack(model), *weights, *numbers])


@functools.lru_cache(maxsize=8)
def _traced(name: str, tree: Tree, sizes: tuple[int, ...], tool_body: int) -> Kernel:
    law = _LAWS[name]
    count = sizes[0]
    first_weight = parameter_count(tree)

    def function(
        parameters: Scalars,
        q: Scalars,
        v: Scalars,
        timing: Scalars,
        request: Scalars,
        memory: Scalars,
    ) -> Scalars:
        remaining = iter(parameters[first_weight:])
        weights = TermWeights(*islice(remaining, len(TermWeights._fields)))
        settings = ComplianceSettings(*([*islice(remaining, size)] for size in sizes))
        mechanism = Mechanism.unpack(tree, parameters)
        cycle = Cycle(mechanism, weights, settings, tool_body, (q, v), timing, memory)
        limiting = cycle.limiting_torque()
        # A wall bears the effort limit, so no spring may ask for more.
        wanted = map(clip, law.function(cycle, request), settings.effort_limits)
        feedback = list(map(add, limiting, wanted))
        return [*cycle.holding_torque(), *feedback, *cycle.next_memory]

    memory_size = 1 + (_LIMITS_MEMORY + law.joint_memory) * count + law.other_memory
    inputs = {'q': tree.nq, 'v': count, 'timing': 2, 'request': law.request_size}
    total = first_weight + len(TermWeights._fields) + sum(sizes)
    shape = (2 * count + memory_size,)
    return Kernel(trace(function, total, inputs | {'memory': memory_size}, shape))
