"""Dynamics under wrenches from outside.

`wrenches` holds force (N), then moment (N·m), on each body, the root first, in that body's frame
and about its origin. Its length is 6 · (bodies + 1).
"""

from dataclasses import replace

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.forward import forward_dynamics
from robodyn_ros.dynamics.manifold import spoiled_by_zero_quaternions
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import body_forces, inverse_dynamics, wrench_torque
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Transform
from robodyn_ros.dynamics.vectors import Vector


def wrench_transform(pose: Array) -> Array:
    """Compute the 6x6 X for which wrench · X is in the parent of a frame with this 4x4 pose."""
    transform = Transform.from_rows(pose[:3].ravel().tolist())
    units = body_forces(np.eye(6).ravel().tolist())
    return np.array([list(transform.force_to_parent(unit)) for unit in units])


def loaded_inverse_dynamics(
    mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars, wrenches: Scalars
) -> list[Scalar]:
    """Compute inverse_dynamics(q, v, a) − Σ Jᵀ w, in N·m or N, length nv."""
    return inverse_dynamics(mechanism, q, v, a, body_forces(wrenches))


def loaded_forward_dynamics(
    mechanism: Mechanism, q: Scalars, v: Scalars, tau: Scalars, wrenches: Scalars
) -> list[Scalar]:
    """Compute forward_dynamics(q, v, tau + Σ Jᵀ w), in rad/s² or m/s², length nv."""
    total = [x + y for x, y in zip(tau, wrench_torque(mechanism, q, wrenches), strict=True)]
    return forward_dynamics(mechanism, q, v, total)


def velocity_jump(mechanism: Mechanism, q: Scalars, impulses: Scalars) -> list[Scalar]:
    """Compute M(q)⁻¹ Σ Jᵀ p in rad/s or m/s, for impulses p that are laid out as wrenches are."""
    jump = solve_mass(mechanism, q, wrench_torque(mechanism, q, impulses))
    return spoiled_by_zero_quaternions(mechanism.tree, q, jump)


def solve_mass(mechanism: Mechanism, q: Scalars, tau: Scalars) -> list[Scalar]:
    """Compute M(q)⁻¹ tau, which is the acceleration from rest without gravity or springs."""
    weightless = replace(mechanism, gravity=Vector()).with_scaled_drives(spring=0.0)
    return forward_dynamics(weightless, q, [0.0] * mechanism.tree.nv, tau)
