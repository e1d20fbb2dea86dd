"""Many simulations at once, each with its own sequence of torques."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, batch_shape, real_array, require_finite
from robodyn_ros.errors import ArgumentError
from robodyn_ros.kernels.kernel import BoundKernel
from robodyn_ros.model.model import Model
from robodyn_ros.simulation.actuation import starting_memory
from robodyn_ros.simulation.results import checked_step


class Rollouts(NamedTuple):
    """The state after each step of each run, without the start. A run that diverged holds NaN.

    Attributes:
        position: Shape (runs, steps, nq), in rad or m.
        velocity: Shape (runs, steps, nv), in rad/s or m/s.
    """

    position: Array
    velocity: Array


def rollouts(
    model: Model, kernel: BoundKernel, q: Array, v: Array, torques: ArrayLike, step: float
) -> Rollouts:
    """Step all runs side by side, inside one kernel.

    Args:
        model: The robot. Its gears start as settled into the starting motion.
        kernel: The robot's 'step' kernel, which takes one step of RK4.
        q: Starting positions, shape (nq,) or (runs, nq), in rad or m.
        v: Starting velocities, shape (nv,) or (runs, nv), in rad/s or m/s.
        torques: The torque during each step, shape (runs, steps, nv), in N·m or N.
        step: In s.

    Returns:
        The state after each step.

    Raises:
        ArgumentError: The shapes disagree, a value is not finite, or the step is not positive.
    """
    torques = real_array('torques', torques)
    if torques.ndim != 3 or torques.shape[2] != v.shape[-1]:
        wanted = f'(runs, steps, {v.shape[-1]})'
        raise ArgumentError(f'torques must have shape {wanted}, but has shape {torques.shape}')
    steps = np.broadcast_to(checked_step(step), (*torques.shape[:2], 1))
    for name, array in (('q', q), ('v', v), ('torques', torques)):
        require_finite(name, array)
    runs = batch_shape({'q': q, 'v': v, 'torques': steps[..., 0]})
    parts = (q, v, starting_memory(model, v)) if model.tree.has_gear_terms else (q, v)
    starts = np.hstack([np.broadcast_to(x, (*runs, x.shape[-1])) for x in parts])
    states = kernel.iterate(starts, torques, steps)
    nq = q.shape[-1]
    return Rollouts(states[..., :nq], states[..., nq : nq + v.shape[-1]])
