"""The velocity that leads from one position to another: the logarithm map."""

from robodyn_ros.dynamics.joints import JOINT_TYPES
from robodyn_ros.dynamics.manifold import SMALL_ANGLE, length_of, unit_parts
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars, cos, magnitude, sin
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.kernels.control_flow import select


def difference(mechanism: Mechanism, q0: Scalars, q1: Scalars) -> list[Scalar]:
    """Compute the v for which `manifold.integrate(mechanism, q0, v)` is q1.

    Args:
        mechanism: The robot's tree and values.
        q0: Positions in rad or m, length nq.
        q1: Likewise.

    Returns:
        In rad/s or m/s, length nv. A ball or floating joint turns by at most π. Its entries are
        NaN if one of its quaternions is zero.
    """
    v = [0.0] * mechanism.tree.nv
    for body in mechanism.tree.bodies:
        start = [q0[index] for index, _ in body.position_ratios]
        end = [q1[index] for index, _ in body.position_ratios]
        if body.ratios:
            speeds = _twist(start, end) if body.has_quaternion else [end[0] - start[0]]
            v[body.ratios[0][0] : body.ratios[-1][0] + 1] = speeds
    return v


def _twist(start: Scalars, end: Scalars) -> list[Scalar]:
    """The angular velocity of a ball joint, or the linear and then that of a floating one."""
    u0, w0 = unit_parts(start[-4:])
    u1, w1 = unit_parts(end[-4:])
    # The quaternion (u, w) is start⁻¹ · end.
    u = u1 * w0 - u0 * w1 - u0.cross(u1)
    w = w0 * w1 + u0.dot(u1)
    sine = length_of(u)
    half = _acute_angle(sine, magnitude(w))
    inverse_sinc = half / sine
    spin = u * (select(-w, -2.0, 2.0) * inverse_sinc)
    if len(start) == 4:
        return list(spin)
    rotation = JOINT_TYPES['floating'].transform(start).rotation
    chord = rotation.apply_transposed(Vector(*end[:3]) - Vector(*start[:3]))
    # The origin moves along a helix with that chord.
    exact = (1.0 - magnitude(w) * inverse_sinc) / (4.0 * half * half)
    turned = spin.cross(chord)
    bend = spin.cross(turned) * select(half - SMALL_ANGLE, exact, 1.0 / 12.0)
    return [*(chord - turned * 0.5 + bend), *spin]


def _acute_angle(sine: Scalar, cosine: Scalar) -> Scalar:
    """The angle from 0 to π/2 with this sine and cosine. A kernel has no arctangent."""
    angle = 3.0 * sine / (2.0 + cosine)  # Within 0.071 rad.
    for _ in range(3):
        angle += sine * cos(angle) - cosine * sin(angle)  # An error e becomes e³ / 6.
    return angle
