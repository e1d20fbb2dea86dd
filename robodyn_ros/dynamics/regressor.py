"""The torque regressor: without springs, tau = Y(q, v, a) · parameters.

Each joint has `column_names`: the inertia of all that it carries rigidly, in its child link's
frame and about that frame's origin, then the values of its drive.
"""

from itertools import chain, islice

import numpy as np

from robodyn_ros.dynamics.friction import DriveState, drive_states, drive_torque, unit_drive
from robodyn_ros.dynamics.inertias import RigidInertia
from robodyn_ros.dynamics.kinematics import relative_poses
from robodyn_ros.dynamics.limbs import Limbs, MatrixColumns
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import BodyMotion, net_force
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.dynamics.spatial import Force, Transform
from robodyn_ros.kernels.strips import entry, strip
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
        A strip for each of its nv rows, with `column_names` for each body. The load on a gear is
        that of the mechanism's own masses.
    """
    tree = mechanism.tree
    if not tree.nv:
        return []
    limbs = Limbs(mechanism, relative_poses(mechanism, q))
    owners = [body.index for body in tree.bodies for _ in column_names(tree)]
    columns = MatrixColumns(mechanism, owners)
    forces = _unit_forces(limbs, v, a)
    rows = [0.0] * tree.nv
    for index, coordinate, motion in chain(*limbs.axes):
        rows[coordinate] += columns.from_body(index, motion.dot(forces))
    torques = _unit_drive_torques(mechanism, drive_states(mechanism, q, v, a))
    for body in tree.bodies:
        for ratios, taken in zip(body.drives, torques, strict=False):
            for coordinate, ratio in ratios:
                rows[coordinate] += columns.of_body(body.index, taken) * ratio
    return rows


def _unit_forces(limbs: Limbs, v: Scalars, a: Scalars) -> Force:
    """Strips of the force that each column's parameter takes, in its limb's frame."""
    mechanism = limbs.mechanism
    bodies = mechanism.tree.bodies
    anchor = mechanism.anchor
    velocities = limbs.velocities(v)
    accelerations, _ = limbs.accelerations(velocities, v, a)
    # From here on, strips have an entry for each body.
    placements = [Transform.from_rows(body.link_placement) for body in bodies]
    link = strip(limbs.poses[1:], anchor) @ strip(placements, anchor)
    velocity = link.motion_to_child(strip(velocities[1:], anchor))
    acceleration = link.motion_to_child(strip(accelerations[1:], anchor))
    of_origin = acceleration.linear + velocity.angular.cross(velocity.linear)
    motion = BodyMotion(velocity.angular, acceleration.angular, of_origin)
    units = map(RigidInertia.from_parameters, np.eye(len(INERTIAL_COLUMNS)).tolist())
    forces = [link.force_to_parent(net_force(unit, motion)) for unit in units]
    forces += [Force()] * (len(column_names(mechanism.tree)) - len(forces))
    return strip([entry(force, index) for index in range(len(bodies)) for force in forces], anchor)


def _unit_drive_torques(mechanism: Mechanism, states: list[DriveState]) -> list[Scalar]:
    """Strips of the torque that each column's parameter takes: of the first drive of the column's
    joint, of its second, and so on."""
    tree = mechanism.tree
    names = column_names(tree)
    most = max(len(body.drives) for body in tree.bodies)
    torques = [[0.0] * (len(names) * len(tree.bodies)) for _ in range(most)]
    remaining = iter(states)
    for number, body in enumerate(tree.bodies):
        for row, state in zip(torques, islice(remaining, len(body.drives)), strict=False):
            for place in range(len(INERTIAL_COLUMNS), len(names)):
                drive = unit_drive(mechanism.drives[body.index], names[place])
                row[number * len(names) + place] = drive_torque(drive, state)
    return [strip(row, mechanism.anchor) for row in torques]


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
