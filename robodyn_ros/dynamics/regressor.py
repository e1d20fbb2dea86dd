"""The torque regressor: without springs, tau = Y(q, v, a) · parameters.

Each joint has `column_names`: the inertia of all that it carries rigidly, in its child link's
frame and about that frame's origin, then the values of its drive.
"""

import numpy as np

from robodyn_ros.dynamics.friction import drive_states, drive_torque, unit_drive
from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.kinematics import joint_torques, relative_poses
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import body_motions, net_force
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Transform
from robodyn_ros.model.drive import REGRESSOR_FIELDS, in_use
from robodyn_ros.model.inertia import TENSOR_ENTRIES
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree

INERTIAL_COLUMNS = ('mass', 'mx', 'my', 'mz', *TENSOR_ENTRIES)


def column_names(tree: Tree) -> tuple[str, ...]:
    """Return the names of one body's columns. The gear terms have none unless the tree has any."""
    return (*INERTIAL_COLUMNS, *in_use(REGRESSOR_FIELDS, tree.has_gear_terms))


def regressor(mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars) -> list[Scalar]:
    """Compute Y(q, v, a). A column is the torque with its parameter at one and the others at zero.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        a: Accelerations in rad/s² or m/s², length nv.

    Returns:
        A matrix of nv rows, row after row, with `column_names` for each body. The load on a gear
        is that of the mechanism's own masses.
    """
    tree = mechanism.tree
    relative = relative_poses(mechanism, q)
    motions = list(body_motions(mechanism, relative, v, a))
    states = iter(drive_states(mechanism, q, v, a))
    columns = []
    for body in tree.bodies:
        link_pose = Transform.from_rows(body.link_placement)
        for unit in np.eye(10).tolist():
            inertia = RigidInertia.from_parameters(unit).to_parent(link_pose)
            forces = [Force()] * len(relative)
            forces[body.index] = net_force(inertia, motions[body.index])
            columns.append(joint_torques(tree, relative, forces))
        drives = [(ratios, next(states)) for ratios in body.drives]
        for name in in_use(REGRESSOR_FIELDS, tree.has_gear_terms):
            columns.append([0.0] * tree.nv)
            for ratios, state in drives:
                taken = drive_torque(unit_drive(mechanism.drives[body.index], name), state)
                for coordinate, ratio in ratios:
                    columns[-1][coordinate] += taken * ratio
    return [column[row] for row in range(tree.nv) for column in columns]


def parameters(model: Model) -> dict[str, float]:
    """Return the model's values in SI units, as '<joint>.<column>', in the regressor's order."""
    names = column_names(model.tree)
    values: dict[str, float] = {}
    for body, inertia in zip(model.tree.bodies, model.body_inertias()[1:], strict=True):
        joint = model.joint_of(body)
        body_in_link = Transform(Transform.from_rows(body.link_placement).rotation.transposed())
        carried = RigidInertia.from_parameters(inertia.tolist()).to_parent(body_in_link)
        numbers = [*carried.parameters(), *(getattr(joint, name) for name in names[10:])]
        values |= {f'{joint.name}.{name}': x for name, x in zip(names, numbers, strict=True)}
    return values
