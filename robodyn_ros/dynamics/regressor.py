"""The torque regressor: without springs, tau = Y(q, v, a) · parameters.

Each moving joint has `COLUMNS`: the inertia of all that it carries rigidly, in its child link's
frame and about that frame's origin, then the values of its drive.
"""

from dataclasses import replace

import numpy as np

from robodyn_ros.dynamics.friction import drive_torques, unit_drive
from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.kinematics import relative_poses
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import body_motions, joint_torques, net_force
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Transform
from robodyn_ros.model.drive import REGRESSOR_FIELDS
from robodyn_ros.model.inertia import TENSOR_ENTRIES
from robodyn_ros.model.model import Model

COLUMNS = ('mass', 'mx', 'my', 'mz', *TENSOR_ENTRIES, *REGRESSOR_FIELDS)


def regressor(mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars) -> list[Scalar]:
    """Compute Y(q, v, a). A column is the torque with its parameter at one and the others at zero.

    Args:
        mechanism: The robot's tree and values.
        q: Positions in rad or m, length nq.
        v: Velocities in rad/s or m/s, length nv.
        a: Accelerations in rad/s² or m/s², length nv.

    Returns:
        A matrix of nv rows, row after row, with `COLUMNS` for each body.
    """
    tree = mechanism.tree
    relative = relative_poses(mechanism, q)
    motions = list(body_motions(mechanism, relative, v, a))
    columns = []
    for body in tree.bodies:
        link_pose = Transform.from_rows(body.link_placement)
        for unit in np.eye(10).tolist():
            inertia = RigidInertia.from_parameters(unit).to_parent(link_pose)
            forces = [Force()] * len(relative)
            forces[body.index] = net_force(inertia, motions[body.index])
            columns.append(joint_torques(tree, relative, forces))
        for name in REGRESSOR_FIELDS:
            drives = {body.index: unit_drive(mechanism.drives[body.index], name)}
            alone = replace(mechanism, tree=replace(tree, bodies=(body,)), drives=drives)
            columns.append(drive_torques(alone, q, v, a))
    return [column[row] for row in range(tree.nv) for column in columns]


def parameters(model: Model) -> dict[str, float]:
    """Return the model's values in SI units, as '<joint>.<column>', in the regressor's order."""
    values: dict[str, float] = {}
    for body, inertia in zip(model.tree.bodies, model.body_inertias()[1:], strict=True):
        joint = model.joint_of(body)
        body_in_link = Transform(Transform.from_rows(body.link_placement).rotation.transposed())
        carried = RigidInertia.from_parameters(inertia.tolist()).to_parent(body_in_link)
        numbers = [*carried.parameters(), *(getattr(joint, name) for name in REGRESSOR_FIELDS)]
        values |= {f'{joint.name}.{name}': x for name, x in zip(COLUMNS, numbers, strict=True)}
    return values
