"""The mass matrix by the composite-rigid-body algorithm."""

from itertools import product

from robodyn_ros.dynamics.composites import ColumnChange, Composites
from robodyn_ros.dynamics.friction import drive_matrix
from robodyn_ros.dynamics.kinematics import joint_columns, relative_poses
from robodyn_ros.dynamics.limbs import identity_rows
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.regrouping import regrouped_inertias
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Motion
from robodyn_ros.model.tree import ROOT


def mass_matrix(mechanism: Mechanism, q: Scalars) -> list[list[Scalar]]:
    """Compute M(q), with rotor inertia. The kinetic energy is vᵀ M v / 2.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.

    Returns:
        nv rows of nv entries, in kg·m² between turning joints and kg between sliding ones. It is
        exactly symmetric: each entry is computed once and added on both sides.
    """
    bodies = mechanism.tree.bodies
    relative = relative_poses(mechanism, q)
    composites = regrouped_inertias(mechanism)
    matrix = drive_matrix(mechanism.tree, [x.rotor_inertia for x in mechanism.drives.values()])
    for body in reversed(bodies):
        columns = joint_columns(body)
        for number, (row, motion) in enumerate(columns):
            # The force that accelerates this joint alone is carried by every joint above it.
            force = composites[body.index] @ motion
            matrix[row][row] += motion.dot(force)
            _add_entries(matrix, row, columns[:number], force)
            above = body
            while above.parent != ROOT:
                force = relative[above.index].force_to_parent(force)
                above = bodies[above.parent - 1]
                _add_entries(matrix, row, joint_columns(above), force)
        composites[body.parent] += composites[body.index].to_parent(relative[body.index])
    return matrix


def mass_rows(mechanism: Mechanism, q: Scalars) -> list[Scalar]:
    """Compute the upper triangle of M(q) in a kernel whose length is linear in the joints.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.

    Returns:
        A strip for each of the nv rows. The entries below the diagonal mean nothing.
    """
    tree = mechanism.tree
    rest = [0.0] * tree.nv
    composites = Composites(mechanism, q, rest, rest)
    rows = composites.rows(lambda axis: ColumnChange(axis.motion), is_symmetric=True)
    units = identity_rows(mechanism)
    for body, ratios in tree.drives:
        rotor = mechanism.drives[body.index].rotor_inertia
        for (row, row_ratio), (column, column_ratio) in product(ratios, repeat=2):
            rows[row] += rotor * (row_ratio * column_ratio) * units[column]
    return rows


def _add_entries(
    matrix: list[list[Scalar]], row: int, columns: list[tuple[int, Motion]], force: Force
) -> None:
    for column, motion in columns:
        entry = motion.dot(force)
        matrix[row][column] += entry
        matrix[column][row] += entry
