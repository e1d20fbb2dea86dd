"""The numbers of the node's ~/energy, in one call."""

import functools
from collections.abc import Callable
from operator import mul

from robodyn_ros.dynamics.energy import energy
from robodyn_ros.dynamics.mechanism import Mechanism, pack, parameter_count
from robodyn_ros.dynamics.scalars import Scalars
from robodyn_ros.kernels.forms import FLOATS
from robodyn_ros.kernels.kernel import Backend, BoundKernel, Kernel
from robodyn_ros.kernels.program import trace
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree


def bind_energy_and_power(
    model: Model, count: int, backend: Backend
) -> Callable[..., tuple[float, float, float, float]]:
    """Return `energy` for one model, together with the power of a torque.

    Args:
        model: The robot.
        count: How many of its joints, from the first, are in use. The others stand still.
        backend: What to run it on.

    Returns:
        A function of q, and of the velocities and the torques of the joints in use. It returns the
        kinetic, potential and total energy in J, and the power in W.
    """
    return BoundKernel(_traced(model.tree, count), pack(model), backend).fastest_call(FLOATS)


@functools.lru_cache(maxsize=8)
def _traced(tree: Tree, count: int) -> Kernel:
    rest = [0.0] * (tree.nv - count)

    def function(parameters: Scalars, q: Scalars, v: Scalars, torque: Scalars) -> Scalars:
        energies = energy(Mechanism.unpack(tree, parameters), q, [*v, *rest])
        return [*energies, sum(map(mul, torque, v))]

    inputs = {'q': tree.nq, 'v': count, 'torque': count}
    return Kernel(trace(function, parameter_count(tree), inputs, (4,)))
