"""Positions with quaternions in them: how they change, and how they stay rotations."""

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.joints import JOINT_TYPES, SHORTEST_QUATERNION
from robodyn_ros.dynamics.scalars import Scalar, Scalars, reciprocal, sqrt
from robodyn_ros.errors import ArgumentError
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree


def position_rates(tree: Tree, q: Scalars, v: Scalars) -> list[Scalar]:
    """Compute dq/dt, which is v itself unless there are ball or floating joints.

    Args:
        tree: The robot's bodies and joints.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.

    Returns:
        The rates, length nq.
    """
    rates = [0.0] * tree.nq
    for body in tree.bodies:
        if body.ratios:
            places = [index for index, _ in body.position_ratios]
            rates[places[0] : places[-1] + 1] = JOINT_TYPES[body.kind].position_rate(
                [q[index] for index in places], [v[index] for index, _ in body.ratios]
            )
    return rates


def normalized(tree: Tree, q: Scalars) -> list[Scalar]:
    """Return the position q with unit quaternions. Entries after the first nq stay as they are."""
    result = list(q)
    for place in tree.quaternions:
        scale = reciprocal(sqrt(sum((x * x for x in q[place]), 0.0)), 0.0)
        result[place] = [x * scale for x in q[place]]
    return result


def require_rotations(model: Model, q: Array) -> None:
    """Check that each quaternion in q, of shape (nq,) or (N, nq), names a rotation.

    Raises:
        ArgumentError: One of them is zero.
    """
    for body, place in zip(model.tree.quaternion_bodies, model.tree.quaternions, strict=True):
        if (np.square(q[..., place].clip(-1.0, 1.0)).sum(axis=-1) <= SHORTEST_QUATERNION).any():
            raise ArgumentError(
                f'q[{place.start}:{place.stop}], the quaternion of joint {body.joint!r}, is zero, '
                'which is no rotation: start from robot.neutral()'
            )


def integrate(tree: Tree, q: Array, v: Array) -> Array:
    """Compute the position after one second at a constant velocity: the exponential map.

    Args:
        tree: The robot's bodies and joints.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.

    Returns:
        Shape (nq,), with unit quaternions. Without quaternions it is q + v.
    """
    start = q.copy()
    speed = v.copy()
    for body, place in zip(tree.quaternion_bodies, tree.quaternions, strict=True):
        coordinates = [index for index, _ in body.ratios]
        spin = v[coordinates[-3:]]
        angle = float(np.linalg.norm(spin))
        sinc = np.sinc(angle / (2.0 * np.pi))  # sin(angle / 2) / (angle / 2)
        if body.kind == 'floating':
            # The chord of the helix along which the origin moves.
            turned = np.cross(spin, v[coordinates[:3]])
            third = (angle - np.sin(angle)) / angle**3 if angle > 1e-4 else 1.0 / 6.0
            speed[coordinates[:3]] += 0.5 * sinc**2 * turned + third * np.cross(spin, turned)
        # The quaternion's great circle is q cos(angle / 2) + dq/dt · sinc.
        start[place] *= np.cos(0.5 * angle)
        speed[coordinates[-3:]] *= sinc
    moved = start + position_rates(tree, q.tolist(), speed.tolist())
    return np.array(normalized(tree, moved.tolist()))
