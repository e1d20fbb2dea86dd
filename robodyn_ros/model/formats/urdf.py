"""Read a URDF: the structure as urdfdom reads it, the numbers strictly."""

from typing import cast, get_args

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import DescriptionError, Problem, listing
from robodyn_ros.model.assembly import assemble, with_floating_base
from robodyn_ros.model.formats.elements import (
    XACRO_ADVICE,
    ElementReader,
    leftover_xacro,
    readers_of,
)
from robodyn_ros.model.formats.extensions import unread_dynamics, with_urdf_extensions
from robodyn_ros.model.formats.transmissions import couple_by_transmissions
from robodyn_ros.model.formats.xml_document import Element, parse_document
from robodyn_ros.model.inertia import TENSOR_ENTRIES, Inertia, tensor_from_entries
from robodyn_ros.model.joints import QUATERNION_KINDS, Joint, JointKind, Limits, Mimic
from robodyn_ros.model.model import Model
from robodyn_ros.model.poses import pose, rotation_from_rpy


def read_urdf(text: str, floating_base: bool = False, transmissions: bool = False) -> Model:
    """Build a model from URDF. docs/model.md says what counts, and lists the problems.

    Args:
        text: The XML, with any xacro already expanded.
        floating_base: Hang the root link from `world` by a floating joint.
        transmissions: Couple the joints that share an actuator through a SimpleTransmission.

    Returns:
        The model, with what was doubtful in its `file_problems`.

    Raises:
        DescriptionError: It is no URDF, or describes no tree that can be computed. The message
            names the element and the cause.
    """
    robot = parse_document(text)
    if robot.tag != 'robot':
        hint = ': load SDF with Robot.from_sdf' if robot.tag == 'sdf' else ''
        raise DescriptionError(f'this is not a URDF: its root is <{robot.tag}>, not <robot>{hint}')
    problems = leftover_xacro(robot)
    advice = f' (it holds xacro elements: {XACRO_ADVICE})' if problems else ''

    if robot.get('version', '1.0').strip() == '1.0':
        problems += _resolve_quaternions(robot)
    links = {x.name: _read_link(x) for x in readers_of(robot, 'link', problems).values()}
    if not links:
        raise DescriptionError(f'the URDF has no <link>{advice}')
    readers = readers_of(robot, 'joint', problems)
    joints = {name: _read_joint(reader) for name, reader in readers.items()}
    joints = with_urdf_extensions(robot, readers, joints, transmissions, problems)
    problems += unread_dynamics(robot)
    if transmissions:
        joints = couple_by_transmissions(robot, joints, problems)
    try:
        model = assemble(robot.get('name'), links, joints, 'urdf', problems)
    except DescriptionError as error:
        raise DescriptionError(f'{error}{advice}') from None
    return with_floating_base(model) if floating_base else model


def _resolve_quaternions(robot: Element) -> list[Problem]:
    """Version 1.0 has no quat_xyzw. It counts all the same, unless there is an rpy beside it."""
    inertials = [part for link in robot.find_all('link') for part in link.find_all('inertial')]
    origins = [x for part in inertials + robot.find_all('joint') for x in part.find_all('origin')]
    lines = [origin.line for origin in origins if 'quat_xyzw' in origin.attributes]
    for origin in origins:
        if 'rpy' in origin.attributes:
            origin.attributes.pop('quat_xyzw', None)
    message = (
        f'urdfdom ignores quat_xyzw (line {listing(map(str, sorted(lines)), most=3)}) in a version '
        '1.0 file. Here it counts where there is no rpy, so ROS may see another robot: '
        'write rpy alone (a later version stops robot_state_publisher on Humble to Kilted)'
    )
    return [Problem('version', 'warning', message)] if lines else []


def _origin(reader: ElementReader, parent: Element | None = None) -> Array:
    origin = reader.child('origin', parent)
    translation = reader.numbers(origin, 'xyz', 0.0, 0.0, 0.0)
    if 'quat_xyzw' not in origin.attributes:
        return pose(rotation_from_rpy(*reader.numbers(origin, 'rpy', 0.0, 0.0, 0.0)), translation)
    if 'rpy' in origin.attributes:
        raise reader.error('<origin> has both rpy and quat_xyzw', origin)
    quaternion = reader.numbers(origin, 'quat_xyzw', 0.0, 0.0, 0.0, 1.0)
    return pose(reader.rotation(origin, quaternion), translation)


def _read_link(link: ElementReader) -> Inertia:
    inertial = link.child('inertial')
    if not inertial.children:
        for stray in (*link.element.find_all('mass'), *link.element.find_all('inertia')):
            link.note('inertial', f'<{stray.tag}> outside <inertial> does not count', stray)
        return Inertia()
    mass = link.child('mass', inertial)
    tensor = link.child('inertia', inertial)
    link.required('value', mass)
    if missing := [entry for entry in TENSOR_ENTRIES if entry not in tensor.attributes]:
        link.note('inertial', f'<inertia> lacks {listing(missing)}: taken as zero', tensor)
    entries = [link.number(tensor, entry) for entry in TENSOR_ENTRIES]
    at_centre = Inertia(link.number(mass, 'value'), np.zeros(3), tensor_from_entries(entries))
    return at_centre.moved(_origin(link, inertial))


def _read_joint(joint: ElementReader) -> Joint:
    kind = joint.required('type')
    kind = 'ball' if kind == 'spherical' else kind
    if kind not in get_args(JointKind):
        valid = listing(get_args(JointKind))
        raise joint.error(f'type {kind!r} is not supported; valid: {valid}')
    parent = joint.required('link', joint.child('parent'))
    child = joint.required('link', joint.child('child'))
    if kind == 'fixed':
        for mimic in joint.element.find_all('mimic'):
            joint.note('mimic', 'a fixed joint stays fixed despite <mimic>', mimic, 'info')
        return Joint(joint.name, 'fixed', parent, child, _origin(joint))
    if kind == 'universal':
        joint.required('xyz', joint.child('axis2'))
    dynamics = joint.child('dynamics')
    return Joint(
        joint.name,
        cast(JointKind, kind),
        parent,
        child,
        _origin(joint),
        axis=(1.0, 0.0, 0.0) if kind in QUATERNION_KINDS else _read_axis(joint, 'axis'),
        second_axis={'axis': _read_axis(joint, 'axis2')} if kind == 'universal' else {},
        limits=_read_limits(joint, has_range=kind in ('revolute', 'prismatic', 'universal')),
        mimic=_read_mimic(joint),
        damping=joint.number(dynamics, 'damping'),
        friction=joint.number(dynamics, 'friction'),
    )


def _read_axis(joint: ElementReader, tag: str) -> tuple[float, ...]:
    element = joint.child(tag)
    return joint.direction(element, joint.numbers(element, 'xyz', 1.0, 0.0, 0.0))


def _read_limits(joint: ElementReader, has_range: bool) -> Limits:
    element = joint.child('limit')
    limits: dict[str, float] = {}
    for name in ('effort', 'velocity', 'acceleration'):
        limit = joint.number(element, name) or joint.number(element, f'drake:{name}')
        if limit > 0.0:
            limits[name] = limit
        elif limit < 0.0:
            joint.note('limit', f'its {name} limit is negative: taken as unset', element)
    if has_range:
        lower = joint.number(element, 'lower')
        upper = joint.number(element, 'upper')
        if lower < upper:
            limits |= {'lower': lower, 'upper': upper}
        elif lower > upper:
            joint.note('limit', 'its lower limit is above its upper: taken as unset', element)
    return Limits(**limits)


def _read_mimic(joint: ElementReader) -> Mimic | None:
    if not joint.element.find_all('mimic'):
        return None
    element = joint.child('mimic')
    leader = joint.required('joint', element)
    return Mimic(leader, joint.number(element, 'multiplier', 1.0), joint.number(element, 'offset'))
