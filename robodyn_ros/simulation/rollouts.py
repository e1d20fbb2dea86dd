"""Many simulations at once, each with its own sequence of torques."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, batch_shape, finite_number, real_array, require_finite
from robodyn_ros.errors import ArgumentError


class Rollouts(NamedTuple):
    """Shapes (runs, steps, n): the state after each step. A run that diverged holds NaN."""

    position: Array
    velocity: Array


def rollouts(
    iterate: Callable[..., Array], q: Array, v: Array, torques: ArrayLike, step: float
) -> Rollouts:
    torques, step = real_array('torques', torques), finite_number('step', step)
    if torques.ndim != 3 or torques.shape[2] != v.shape[-1]:
        wanted = f'(runs, steps, {v.shape[-1]})'
        raise ArgumentError(f'torques must have shape {wanted}, but has shape {torques.shape}')
    if step <= 0.0:
        raise ArgumentError(f'step is {step:g} s: it must be positive')
    for name, array in (('q', q), ('v', v), ('torques', torques)):
        require_finite(name, array)
    runs = batch_shape({'q': q, 'v': v, 'torques': np.empty((len(torques), 0))})
    starts = np.hstack([np.broadcast_to(x, (*runs, x.shape[-1])) for x in (q, v)])
    states = iterate(starts, torques, np.broadcast_to(step, (*torques.shape[:2], 1)))
    return Rollouts(states[..., : q.shape[-1]], states[..., q.shape[-1] :])
