"""The gravity torque for a gravity that changes from call to call, as on a base that tilts."""

import functools
from collections.abc import Callable
from dataclasses import replace

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.mechanism import Mechanism, pack, parameter_count
from robodyn_ros.dynamics.rnea import gravity_torque
from robodyn_ros.dynamics.scalars import Scalars
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.kernels.kernel import Backend, BoundKernel, Kernel
from robodyn_ros.kernels.program import trace
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree


def bind_tilt_torque(model: Model, backend: Backend) -> Callable[..., Array]:
    """Return what another gravity adds to a model's torque. That torque is linear in gravity.

    Args:
        model: The robot, with the gravity that its torque already holds.
        backend: What to run it on.

    Returns:
        A function of q, and of the true gravity in m/s² in the world frame. It returns torques in
        N·m or N, shape (nv,).
    """
    return BoundKernel(_traced(model.tree), pack(model), backend).fastest_call()


@functools.lru_cache(maxsize=8)
def _traced(tree: Tree) -> Kernel:
    def function(parameters: Scalars, q: Scalars, gravity: Scalars) -> Scalars:
        mechanism = Mechanism.unpack(tree, parameters)
        return gravity_torque(replace(mechanism, gravity=Vector(*gravity) - mechanism.gravity), q)

    inputs = {'q': tree.nq, 'gravity': 3}
    return Kernel(trace(function, parameter_count(tree), inputs, (tree.nv,)))
