"""Positions with quaternions in them: how they change, and how they stay rotations."""

import math

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.joints import JOINT_TYPES, SHORTEST_QUATERNION
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars, cos, reciprocal, sin, sqrt
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.errors import ArgumentError
from robodyn_ros.kernels.control_flow import select
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree

SMALL_ANGLE = 1e-4
"""In rad. Below it, a quotient that tends to 0 / 0 is replaced by its limit."""


def neutral(tree: Tree) -> Array:
    """Return the position of shape (nq,) that is zero, with each quaternion (0, 0, 0, 1)."""
    q = np.zeros(tree.nq)
    q[[place.stop - 1 for place in tree.quaternions]] = 1.0
    return q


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


def spoiled_by_zero_quaternions(tree: Tree, q: Scalars, values: Scalars) -> list[Scalar]:
    """Return `values`, but with NaN for the first if a quaternion in q is zero.

    A result that does not depend on how a floating base is turned would hide that bad position.
    """
    result = list(values)
    for place in tree.quaternions:
        square = sum((x * x for x in q[place]), 0.0)
        result[0] = result[0] + select(square - SHORTEST_QUATERNION, 0.0, math.nan)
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


def integrate(mechanism: Mechanism, q: Scalars, v: Scalars) -> list[Scalar]:
    """Compute the position after one second at a constant velocity: the exponential map.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.

    Returns:
        Length nq, with unit quaternions, or NaN for one that is zero. Without any it is q + v.
    """
    tree = mechanism.tree
    start = list(q)
    speed = list(v)
    for body, place in zip(tree.quaternion_bodies, tree.quaternions, strict=True):
        end = body.ratios[-1][0] + 1
        spin = Vector(*v[end - 3 : end])
        half = 0.5 * length_of(spin)
        sinc = sin(half) / half
        if body.kind == 'floating':
            # The chord of the helix along which the origin moves.
            linear = Vector(*v[end - 6 : end - 3])
            turned = spin.cross(linear)
            exact = (1.0 - sinc * cos(half)) / (4.0 * half * half)
            bend = spin.cross(turned) * select(half - SMALL_ANGLE, exact, 1.0 / 6.0)
            speed[end - 6 : end - 3] = linear + turned * (0.5 * sinc * sinc) + bend
        # The quaternion's great circle is q cos(angle / 2) + dq/dt · sinc.
        start[place] = [x * cos(half) for x in q[place]]
        speed[end - 3 : end] = spin * sinc
    moved = [x + y for x, y in zip(start, position_rates(tree, q, speed), strict=True)]
    for place in tree.quaternions:
        vector, w = unit_parts(moved[place])
        moved[place] = [*vector, w]
    return moved


def unit_parts(xyzw: Scalars) -> tuple[Vector, Scalar]:
    """Return a quaternion's vector and scalar part at length one, or NaN if it is zero."""
    square = sum((x * x for x in xyzw), 0.0)
    scale = sqrt(square) * reciprocal(square, SHORTEST_QUATERNION)  # NaN too if that overflows.
    return Vector(*xyzw[:3]) * scale, xyzw[3] * scale


def length_of(vector: Vector) -> Scalar:
    """Return a vector's length, but at least 1e-100, so that one may divide by its square."""
    return sqrt(vector.dot(vector) + 1e-200)
