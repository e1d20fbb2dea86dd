"""The velocity that leads from one position to another: the logarithm map."""

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.model.tree import Tree


def difference(tree: Tree, q0: Array, q1: Array) -> Array:
    """Compute the v for which `manifold.integrate(tree, q0, v)` is q1, for each row.

    Args:
        tree: The robot's bodies and joints.
        q0: Positions in rad or m, shape (N, nq). No quaternion may be zero.
        q1: Likewise.

    Returns:
        Shape (N, nv), in rad/s or m/s. A ball or floating joint turns by at most π.
    """
    v = np.zeros((len(q0), tree.nv))
    for body in tree.bodies:
        places = [index for index, _ in body.position_ratios]
        speeds = [index for index, _ in body.ratios]
        if body.has_quaternion and speeds:
            v[:, speeds] = _twist(q0[:, places], q1[:, places])[:, -len(speeds) :]
        else:
            v[:, speeds] = q1[:, places] - q0[:, places]
    return v


def _twist(start: Array, end: Array) -> Array:
    """The angular velocity of a ball joint, or the linear and then that of a floating one."""
    u0, w0 = _unit_quaternion(start[:, -4:])
    u1, w1 = _unit_quaternion(end[:, -4:])
    # The quaternion (u, w) is start⁻¹ · end.
    u = w0 * u1 - w1 * u0 - np.cross(u0, u1)
    w = w0 * w1 + (u0 * u1).sum(axis=1, keepdims=True)
    half = np.arctan2(np.linalg.norm(u, axis=1, keepdims=True), np.abs(w))
    sinc = np.sinc(half / np.pi)  # sin(half) / half
    spin: Array = np.copysign(2.0, w) * u / sinc
    if start.shape[1] == 4:
        return spin
    shift = end[:, :3] - start[:, :3]
    chord = shift + 2.0 * np.cross(u0, np.cross(u0, shift) - w0 * shift)  # In the start's axes.
    # The origin moves along a helix with that chord.
    exact = (1.0 - np.cos(half) / sinc) / (2.0 * np.maximum(half, 1e-4)) ** 2
    turned = np.cross(spin, chord)
    bend = np.where(half > 1e-4, exact, 1.0 / 12.0) * np.cross(spin, turned)
    return np.hstack([chord - 0.5 * turned + bend, spin])


def _unit_quaternion(xyzw: Array) -> tuple[Array, Array]:
    unit = xyzw / np.hypot.reduce(xyzw, axis=1, keepdims=True)
    return unit[:, :3], unit[:, 3:]
