"""Positions with quaternions in them: how they change, and how they stay rotations."""

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.joints import JOINT_TYPES, SHORTEST_QUATERNION
from robodyn_ros.dynamics.scalars import Scalar, Scalars, reciprocal, sqrt
from robodyn_ros.errors import ArgumentError
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree


def position_rates(tree: Tree, q: Scalars, v: Scalars) -> list[Scalar]:
    """dq/dt, which is v itself unless there are ball or floating joints."""
    rates = [0.0] * tree.nq
    for body in tree.bodies:
        if body.ratios:
            places = [index for index, _ in body.position_ratios]
            rates[places[0] : places[-1] + 1] = JOINT_TYPES[body.kind].position_rate(
                [q[index] for index in places], [v[index] for index, _ in body.ratios]
            )
    return rates


def normalized(tree: Tree, q: Scalars) -> list[Scalar]:
    """The same position with unit quaternions. Entries after q are kept as they are."""
    result = list(q)
    for place in tree.quaternions:
        scale = reciprocal(sqrt(sum((x * x for x in q[place]), 0.0)), 0.0)
        result[place] = [x * scale for x in q[place]]
    return result


def require_rotations(model: Model, q: Array) -> None:
    for body, place in zip(model.tree.quaternion_bodies, model.tree.quaternions, strict=True):
        if (np.square(q[..., place].clip(-1.0, 1.0)).sum(axis=-1) <= SHORTEST_QUATERNION).any():
            raise ArgumentError(
                f'q[{place.start}:{place.stop}], the quaternion of joint {body.joint!r}, is zero, '
                'which is no rotation: start from robot.neutral()'
            )


def integrate(tree: Tree, q: Array, v: Array) -> Array:
    """The position after one second at the constant velocity v: the exponential map."""
    position, speed = q.tolist(), v.copy()
    for body in tree.quaternion_bodies:
        first, end = body.ratios[0][0], body.ratios[-1][0] + 1
        spin = v[end - 3 : end]
        angle = float(np.linalg.norm(spin))
        if body.kind == 'floating':
            # The chord of the helix along which the origin moves.
            turned = np.cross(spin, v[first : first + 3])
            third = (angle - np.sin(angle)) / angle**3 if angle > 1e-4 else 1.0 / 6.0
            second = 0.5 * np.sinc(angle / (2.0 * np.pi)) ** 2
            speed[first : first + 3] += second * turned + third * np.cross(spin, turned)
        # The quaternion's great circle is q cos(angle / 2) + dq/dt sin(angle / 2) / (angle / 2).
        speed[end - 3 : end] *= np.sinc(angle / (2.0 * np.pi))
    moved = q + position_rates(tree, position, speed.tolist())
    for body, place in zip(tree.quaternion_bodies, tree.quaternions, strict=True):
        angle = float(np.linalg.norm(v[[index for index, _ in body.ratios[-3:]]]))
        moved[place] += q[place] * (np.cos(0.5 * angle) - 1.0)
    return np.array(normalized(tree, moved.tolist()))
