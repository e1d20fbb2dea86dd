"""The partial derivatives of inverse and of forward dynamics.

Those of the links are analytic. Those of the drives and springs come from the trace of their laws,
so this file runs only on symbols. A derivative by q is along the motion of each entry of v.
"""

from itertools import product

from robodyn_ros.dynamics.composites import AxisState, ColumnChange, Composites
from robodyn_ros.dynamics.crba import mass_rows
from robodyn_ros.dynamics.forward import forward_dynamics, solve_mass_rows
from robodyn_ros.dynamics.friction import drive_states, friction_torque, unit_spring
from robodyn_ros.dynamics.joints import JOINT_TYPES
from robodyn_ros.dynamics.kinematics import joint_position
from robodyn_ros.dynamics.limbs import identity_rows
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.kernels.derivatives import rates_of


def inverse_dynamics_derivatives(
    mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars
) -> list[Scalar]:
    """Compute ∂tau/∂q, ∂tau/∂v and ∂tau/∂a, which is M(q).

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        a: Accelerations in rad/s² or m/s², length nv.

    Returns:
        A strip for each of the nv rows of each. Of the last, only the upper triangle is right.
    """
    by_q, by_v = _by_state(mechanism, q, v, a)
    return [*by_q, *by_v, *mass_rows(mechanism, q)]


def forward_dynamics_derivatives(
    mechanism: Mechanism, q: Scalars, v: Scalars, tau: Scalars
) -> list[Scalar]:
    """Compute ∂a/∂q = -M⁻¹ ∂tau/∂q, ∂a/∂v = -M⁻¹ ∂tau/∂v and ∂a/∂tau = M⁻¹.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        tau: Joint torques in N·m or N, length nv.

    Returns:
        A strip for each of the nv rows of each. They hold NaN if a joint moves no mass.
    """
    slopes = _by_state(mechanism, q, v, forward_dynamics(mechanism, q, v, tau))
    torques = [*([-row for row in rows] for rows in slopes), identity_rows(mechanism)]
    return [row for rows in solve_mass_rows(mechanism, q, torques) for row in rows]


def _by_state(
    mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars
) -> tuple[list[Scalar], list[Scalar]]:
    """The rows of ∂tau/∂q and of ∂tau/∂v."""
    tree = mechanism.tree
    composites = Composites(mechanism, q, v, a)
    by_q = composites.rows(_position_change)
    by_v = composites.rows(_velocity_change)
    units = identity_rows(mechanism)

    rest = [0.0] * tree.nv
    load_rows = rest
    if tree.has_gear_terms:
        load_rows = Composites(mechanism, q, rest, rest).rows(_position_change)
    for (body, ratios), state in zip(tree.drives, drive_states(mechanism, q, v, a), strict=True):
        if ratios:
            lost = [friction_torque(mechanism.drives[body.index], state)]
            (by_speed,) = rates_of(lost, [state.speed, state.load], [1.0, 0.0])
            (by_load,) = rates_of(lost, [state.speed, state.load], [0.0, 1.0])
            for (row, row_ratio), (column, column_ratio) in product(ratios, repeat=2):
                by_v[row] += by_speed * (row_ratio * column_ratio) * units[column]
            for row, ratio in ratios:
                by_q[row] += by_load * ratio * load_rows[ratios[0][0]]

    for body in tree.bodies:
        position = joint_position(mechanism, body, q)
        _, pulls = unit_spring(mechanism, body, q)
        stiffness = mechanism.drives[body.index].stiffness
        for column, _ in body.ratios:
            speeds = [ratio if index == column else 0.0 for index, ratio in body.ratios]
            rates = JOINT_TYPES[body.kind].position_rate(position, speeds)
            for (row, ratio), slope in zip(
                body.ratios, rates_of(pulls, position, rates), strict=True
            ):
                by_q[row] += stiffness * slope * ratio * units[column]
    return by_q, by_v


def _position_change(axis: AxisState) -> ColumnChange:
    """Seen from the bodies that the joint turns, its parent's motion turns the other way."""
    velocity = axis.parent_velocity.cross(axis.motion)
    acceleration = axis.parent_acceleration.cross(axis.motion)
    acceleration += axis.parent_velocity.cross(velocity)
    return ColumnChange(acceleration, velocity, axis.motion.cross_force(axis.carried.force))


def _velocity_change(axis: AxisState) -> ColumnChange:
    acceleration = axis.parent_velocity.cross(axis.motion) + axis.velocity.cross(axis.motion)
    return ColumnChange(acceleration, axis.motion)
