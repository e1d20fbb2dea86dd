"""Read a URDF: the structure as urdfdom reads it, the numbers strictly."""

from typing import cast, get_args

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import DescriptionError, Problem, listing
from robodyn_ros.model.assembly import assemble, with_floating_base
from robodyn_ros.model.formats.elements import XACRO_ADVICE, Reader, leftover_xacro, read_all
from robodyn_ros.model.formats.transmissions import couple_by_transmissions
from robodyn_ros.model.formats.xml_document import Element, parse_document
from robodyn_ros.model.inertia import TENSOR_ENTRIES, Inertia, tensor_from_entries
from robodyn_ros.model.joints import QUATERNION_KINDS, Joint, JointKind, Limits, Mimic
from robodyn_ros.model.model import Model
from robodyn_ros.model.poses import pose, rotation_from_rpy


def read_urdf(text: str, floating_base: bool = False, transmissions: bool = False) -> Model:
    robot = parse_document(text, keep_text=transmissions)
    if robot.tag != 'robot':
        hint = ': load SDF with Robot.from_sdf' if robot.tag == 'sdf' else ''
        raise DescriptionError(f'this is not a URDF: its root is <{robot.tag}>, not <robot>{hint}')
    problems = leftover_xacro(robot, 'urdf')
    advice = f' (it holds xacro elements: {XACRO_ADVICE})' if problems else ''

    if robot.attributes.get('version', '1.0').strip() == '1.0':
        problems += _settle_early_quaternions(robot)
    links = read_all(robot, 'link', _read_link, 'urdf', problems)
    if not links:
        raise DescriptionError(f'the URDF has no <link>{advice}')
    joints = read_all(robot, 'joint', _read_joint, 'urdf', problems)
    if transmissions:
        joints = couple_by_transmissions(robot, joints, problems)
    try:
        model = assemble(robot.attributes.get('name', ''), links, joints, 'urdf', problems)
    except DescriptionError as error:
        raise DescriptionError(f'{error}{advice}') from None
    return with_floating_base(model) if floating_base else model


def _settle_early_quaternions(robot: Element) -> list[Problem]:
    """Version 1.0 has no quat_xyzw. It counts all the same, unless there is an rpy beside it."""
    inertials = [part for link in robot.find_all('link') for part in link.find_all('inertial')]
    lines = []
    for element in (*inertials, *robot.find_all('joint')):
        for origin in element.find_all('origin'):
            if 'quat_xyzw' in origin.attributes:
                lines.append(origin.line)
                if 'rpy' in origin.attributes:
                    del origin.attributes['quat_xyzw']
    message = (
        f'urdfdom ignores quat_xyzw (line {listing(map(str, sorted(lines)), most=3)}) in a version '
        '1.0 file. Here it counts where there is no rpy, so ROS may see another robot: '
        'write <robot version="1.1">, or rpy alone'
    )
    return [Problem('urdf.version', 'warning', message)] if lines else []


def _origin(reader: Reader, parent: Element) -> Array:
    origin = reader.child(parent, 'origin')
    translation = reader.numbers(origin, 'xyz', 0.0, 0.0, 0.0)
    if 'quat_xyzw' not in origin.attributes:
        return pose(rotation_from_rpy(*reader.numbers(origin, 'rpy', 0.0, 0.0, 0.0)), translation)
    if 'rpy' in origin.attributes:
        raise reader.error(origin, '<origin> has both rpy and quat_xyzw')
    quaternion = reader.numbers(origin, 'quat_xyzw', 0.0, 0.0, 0.0, 1.0)
    return pose(reader.rotation(origin, quaternion), translation)


def _read_link(link: Reader) -> Inertia:
    inertial = link.child(link.element, 'inertial')
    if not inertial.children:
        for stray in (*link.element.find_all('mass'), *link.element.find_all('inertia')):
            link.note('inertial', stray, f'<{stray.tag}> outside <inertial> does not count')
        return Inertia()
    mass, tensor = link.child(inertial, 'mass'), link.child(inertial, 'inertia')
    link.text(mass, 'value')
    if missing := [entry for entry in TENSOR_ENTRIES if entry not in tensor.attributes]:
        link.note('inertial', tensor, f'<inertia> lacks {listing(missing)}: taken as zero')
    entries = [link.number(tensor, entry) for entry in TENSOR_ENTRIES]
    at_centre = Inertia(link.number(mass, 'value'), np.zeros(3), tensor_from_entries(entries))
    return at_centre.moved(_origin(link, inertial))


def _read_joint(joint: Reader) -> Joint:
    element = joint.element
    kind = joint.text(element, 'type')
    kind = 'ball' if kind == 'spherical' else kind
    if kind not in get_args(JointKind):
        valid = listing(get_args(JointKind))
        raise joint.error(element, f'type {kind!r} is not supported; valid: {valid}')
    parent = joint.text(joint.child(element, 'parent'), 'link')
    child = joint.text(joint.child(element, 'child'), 'link')
    if kind == 'fixed':
        for mimic in element.find_all('mimic'):
            joint.note('mimic', mimic, 'a fixed joint stays fixed despite <mimic>', 'info')
        return Joint(joint.name, 'fixed', parent, child, _origin(joint, element))
    dynamics = joint.child(element, 'dynamics')
    return Joint(
        joint.name,
        cast(JointKind, kind),
        parent,
        child,
        _origin(joint, element),
        axis=(1.0, 0.0, 0.0) if kind in QUATERNION_KINDS else _read_axis(joint, 'axis'),
        second_axis=_read_second_axis(joint) if kind == 'universal' else {},
        limits=_read_limits(joint, has_range=kind in ('revolute', 'prismatic', 'universal')),
        mimic=_read_mimic(joint),
        damping=joint.number(dynamics, 'damping'),
        friction=joint.number(dynamics, 'friction'),
    )


def _read_axis(joint: Reader, tag: str) -> tuple[float, ...]:
    element = joint.child(joint.element, tag)
    return joint.direction(element, joint.numbers(element, 'xyz', 1.0, 0.0, 0.0))


def _read_second_axis(joint: Reader) -> dict[str, tuple[float, ...]]:
    joint.text(joint.child(joint.element, 'axis2'), 'xyz')
    return {'axis': _read_axis(joint, 'axis2')}


def _read_limits(joint: Reader, has_range: bool) -> Limits:
    element = joint.child(joint.element, 'limit')
    limits: dict[str, float] = {}
    for name in ('effort', 'velocity', 'acceleration'):
        limit = joint.number(element, name)
        if limit > 0.0:
            limits[name] = limit
        elif limit < 0.0:
            joint.note('limit', element, f'its {name} limit is negative: taken as unset')
    if has_range:
        lower, upper = joint.number(element, 'lower'), joint.number(element, 'upper')
        if lower < upper:
            limits |= {'lower': lower, 'upper': upper}
        elif lower > upper:
            joint.note('limit', element, 'its lower limit is above its upper: taken as unset')
    return Limits(**limits)


def _read_mimic(joint: Reader) -> Mimic | None:
    if not joint.element.find_all('mimic'):
        return None
    element = joint.child(joint.element, 'mimic')
    return Mimic(
        joint.text(element, 'joint'),
        joint.number(element, 'multiplier', 1.0),
        joint.number(element, 'offset'),
    )
