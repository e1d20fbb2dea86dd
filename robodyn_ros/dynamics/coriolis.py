"""The Coriolis matrix in Christoffel form."""

from robodyn_ros.dynamics.composites import AxisState, ColumnChange, Composites
from robodyn_ros.dynamics.manifold import spoiled_by_zero_quaternions
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars


def coriolis_rows(mechanism: Mechanism, q: Scalars, v: Scalars) -> list[Scalar]:
    """Compute C(q, v), for which C v is the Coriolis torque and dM/dt - 2 C is skew-symmetric.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.

    Returns:
        A strip for each of its nv rows, in N·m·s/rad between turning joints.
    """
    rows = Composites(mechanism, q, v, [0.0] * mechanism.tree.nv).rows(_change)
    return spoiled_by_zero_quaternions(mechanism.tree, q, rows)


def _change(axis: AxisState) -> ColumnChange:
    return ColumnChange(axis.velocity.cross(axis.motion), axis.motion * 0.5)
