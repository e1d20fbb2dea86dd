"""The tracking law as the node calls it."""

import functools
from collections.abc import Callable
from operator import sub

from robodyn_ros.dynamics.control_law import TermWeights, tracking_law
from robodyn_ros.dynamics.mechanism import Mechanism, pack, parameter_count
from robodyn_ros.dynamics.scalars import Scalars
from robodyn_ros.kernels.forms import FLOATS
from robodyn_ros.kernels.kernel import Backend, BoundKernel, Kernel
from robodyn_ros.kernels.program import trace
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree


def bind_tracking_law(
    model: Model, count: int, weights: TermWeights, backend: Backend
) -> Callable[..., tuple[float, ...]]:
    """Return `tracking_law` for one model. Terms and gains change without a new kernel.

    Args:
        model: The robot.
        count: How many of its joints, from the first, are in use. The others stand still.
        weights: Which terms the feedforward holds.
        backend: What to run it on.

    Returns:
        A function of the model's q and v, v*, a*, q* - q, the measured v, the gains and the
        history, each as one flat vector. It returns the feedforward and the feedback of the joints
        in use, and then the gears' memory.
    """
    kernel = _traced(model.tree, count)
    return BoundKernel(kernel, [*pack(model), *weights], backend).fastest_call(FLOATS)


@functools.lru_cache(maxsize=8)
def _traced(tree: Tree, count: int) -> Kernel:
    first_weight = parameter_count(tree)
    rest = [0.0] * (tree.nv - count)

    def function(parameters: Scalars, *arguments: list[float]) -> Scalars:
        q, v, wanted_v, wanted_a, error, measured_v, gains, (step, *history) = arguments
        feedforward, feedback, next_memory = tracking_law(
            Mechanism.unpack(tree, parameters),
            TermWeights(*parameters[first_weight:]),
            model_state=(q, v + rest),
            target_rates=(wanted_v + rest, wanted_a + rest),
            errors=(error, list(map(sub, wanted_v, measured_v))),
            gains=(gains[:count], gains[count:]),
            history=(step, history[:count] + rest, history[count:]),
        )
        return [*feedforward[:count], *feedback, *next_memory]

    inputs = {'q': tree.nq} | dict.fromkeys(('v', 'v*', 'a*', 'q* - q', 'measured v'), count)
    inputs |= {'gains': 2 * count, 'history': 1 + count + tree.memory_size}
    total = first_weight + len(TermWeights._fields)
    return Kernel(trace(function, total, inputs, (2 * count + tree.memory_size,)))
