"""Build a serial chain from a Denavit-Hartenberg table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array, finite_number, real_array
from robodyn_ros.errors import ArgumentError, DescriptionError, unknown
from robodyn_ros.model.assembly import assemble, offset_child
from robodyn_ros.model.bounds import LARGEST_NUMBER, MOST_COORDINATES, require_within
from robodyn_ros.model.drive import DRIVE_TERMS, coefficients_of
from robodyn_ros.model.inertia import Inertia
from robodyn_ros.model.joints import Joint, Limits
from robodyn_ros.model.model import Model
from robodyn_ros.model.poses import pose, rotation_from_rpy

_KINDS = ('revolute', 'prismatic', 'fixed')
_LIMITS = ('lower', 'upper', 'effort', 'velocity')
_DRIVE = (*coefficients_of(*DRIVE_TERMS), 'rest_position')
_NUMBERS = ('a', 'alpha', 'd', 'theta', 'mass', *_LIMITS, *_DRIVE)
_KEYS = ('name', 'link', 'type', 'com', 'inertia', *_NUMBERS)


def read_dh(rows: Sequence[Mapping[str, Any]], modified: bool) -> Model:
    """Build a serial chain that starts at the link `base`. Link i has the table's frame i.

    Args:
        rows: One dictionary a joint, with the keys that docs/model.md lists: lengths in m, angles
            in rad, and `com` and `inertia` in the link's frame.
        modified: A row is Tx(a) Rx(alpha) Rz(theta) Tz(d), as Craig has it. Otherwise it is the
            standard Rz(theta) Tz(d) Tx(a) Rx(alpha).

    Returns:
        The model. A joint's position adds to its `theta`, or to its `d` if it slides.

    Raises:
        ArgumentError: `rows` is not a list of dictionaries.
        DescriptionError: A row has an unknown key or a wrong value. The message gives its number.
    """
    if not isinstance(rows, Sequence) or not all(isinstance(row, Mapping) for row in rows):
        raise ArgumentError("a DH table is a list of rows like {'a': 0.4, 'alpha': 0, 'd': 0.1}")
    require_within('rows', len(rows), MOST_COORDINATES)
    parent = 'base'
    links = {parent: Inertia()}
    joints = {}
    child_poses = {}
    for number, row in enumerate(rows, 1):
        try:
            joint, inertia, child_pose = _read_row(row, number, parent, modified)
            if joint.name in joints or joint.child in links:
                raise ArgumentError('an earlier row has its joint or link name too')
        except ArgumentError as error:
            raise DescriptionError(f'row {number} of the DH table: {error}') from None
        links[joint.child] = inertia
        joints[joint.name] = joint
        child_poses[joint.name] = child_pose
        parent = joint.child
    for name, child_pose in child_poses.items():
        if not np.array_equal(child_pose, np.eye(4)):
            offset_child(links, joints, name, child_pose)
    return assemble('dh', links, joints, 'dh', [])


def _read_row(
    row: Mapping[str, Any], number: int, parent: str, modified: bool
) -> tuple[Joint, Inertia, Array]:
    """The joint, its link's inertia, and the link's pose in the joint's frame."""
    for key in row:
        if key not in _KEYS:
            raise ArgumentError(unknown('key', key, _KEYS))
    kind = row.get('type', 'revolute')
    if kind not in _KINDS:
        raise ArgumentError(unknown('type', kind, _KINDS))
    values = {key: finite_number(key, row[key]) for key in _NUMBERS if key in row}
    if max(map(abs, values.values()), default=0.0) > LARGEST_NUMBER:
        raise ArgumentError('it has a number that is too large to compute with')
    a, alpha, d, theta = (values.get(key, 0.0) for key in ('a', 'alpha', 'd', 'theta'))
    along_x = pose(rotation_from_rpy(alpha, 0.0, 0.0), (a, 0.0, 0.0))
    along_z = pose(rotation_from_rpy(0.0, 0.0, theta), (0.0, 0.0, d))
    limits = Limits(**{key: values[key] for key in _LIMITS if key in values})
    if limits.lower >= limits.upper or min(limits.effort, limits.velocity) <= 0.0:
        raise ArgumentError('lower must be below upper, and effort and velocity above zero')
    joint = Joint(
        str(row.get('name', f'joint{number}')),
        kind,
        parent,
        str(row.get('link', f'link{number}')),
        along_x @ along_z if modified else along_z,
        axis=(0.0, 0.0, 1.0),
        limits=limits,
    ).with_values(**{key: values[key] for key in _DRIVE if key in values})
    return joint, _read_inertia(row), np.eye(4) if modified else along_x


def _read_inertia(row: Mapping[str, Any]) -> Inertia:
    given = row.get('inertia', (0.0, 0.0, 0.0))
    if isinstance(given, Inertia):
        if 'mass' in row or 'com' in row:
            raise ArgumentError('an Inertia has its own mass and com')
        return given
    tensor = real_array('inertia', given)
    tensor = np.diag(tensor) if tensor.shape == (3,) else tensor
    return Inertia(row.get('mass', 0.0), row.get('com', (0.0, 0.0, 0.0)), tensor)
