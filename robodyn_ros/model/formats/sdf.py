"""Read SDF that holds one model, whose links and joints form a tree."""

import math
from dataclasses import replace
from typing import Any, cast

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import DescriptionError, Problem, listing
from robodyn_ros.model.assembly import WORLD, assemble, offset_child, weld, with_floating_base
from robodyn_ros.model.formats.elements import ElementReader, leftover_xacro, readers_of
from robodyn_ros.model.formats.extensions import reflected_inertia, unread_dynamics
from robodyn_ros.model.formats.sdf_frames import MODEL, SdfFrames, is_true, link_name, read_pose
from robodyn_ros.model.formats.xml_document import Element, parse_document
from robodyn_ros.model.inertia import TENSOR_ENTRIES, Inertia, tensor_from_entries
from robodyn_ros.model.joints import Joint, JointKind, Limits, Mimic
from robodyn_ros.model.model import EARTH_GRAVITY, Model
from robodyn_ros.model.poses import inverse
from robodyn_ros.model.topology import walk

_KINDS = ('revolute', 'continuous', 'prismatic', 'fixed', 'universal', 'ball')
_DYNAMICS = {
    'damping': 'damping',
    'friction': 'friction',
    'stiffness': 'spring_stiffness',
    'rest_position': 'spring_reference',
}
_UNIT_TENSOR = dict(zip(TENSOR_ENTRIES, (1.0, 0.0, 0.0, 1.0, 0.0, 1.0), strict=True))
# SDF's own way to write that there is no limit.
_UNLIMITED = 1e16


def read_sdf(text: str, floating_base: bool = False) -> Model:
    """Build a model from SDF. docs/model.md says what counts, and lists the problems.

    Args:
        text: The XML of an <sdf> element with one <model>, which may be in a <world>.
        floating_base: Hang the root link from `world` by a floating joint. Otherwise it is fixed
            where the model's pose puts it.

    Returns:
        The model, with what was doubtful in its `file_problems`. Each <frame> is a massless link.

    Raises:
        DescriptionError: It is no SDF, uses a part of SDF that is not supported, or is no tree.
            The message names the element and the cause.
    """
    sdf = parse_document(text)
    problems = leftover_xacro(sdf)
    model = _only_model(sdf, problems)
    link_readers, joint_readers, frame_readers = (
        readers_of(model.element, tag, problems) for tag in ('link', 'joint', 'frame')
    )
    if not link_readers:
        raise model.error('it has no <link>')
    frames = SdfFrames(model, link_readers, joint_readers, frame_readers)
    poses = {WORLD: frames.world()} | {name: frames.pose(x) for name, x in link_readers.items()}
    links = {name: _read_link(link, frames) for name, link in link_readers.items()}
    # Up to SDF 1.4, every axis is in the model's frame.
    is_old = sdf.get('version').strip() in ('1.0', '1.2', '1.3', '1.4')
    joints = {name: _read_joint(x, frames, poses, is_old) for name, x in joint_readers.items()}
    if any(joint.parent == WORLD for joint in joints.values()):
        links = {WORLD: Inertia()} | links
    root, _ = walk(links, joints.values())

    for name, reader in frame_readers.items():
        if name in links or name == WORLD:
            raise reader.error('duplicate name: a link has it too')
        carrier = frames.carrier(reader)
        links[name] = Inertia()
        weld(joints, carrier, name, inverse(poses[carrier]) @ frames.pose(reader))
    for name, reader in joint_readers.items():
        child_pose = inverse(frames.pose(reader)) @ poses[joints[name].child]
        if not joints[name].moves:
            joints[name] = replace(joints[name], origin=joints[name].origin @ child_pose)
        elif not _is_identity(child_pose):
            offset_child(links, joints, name, child_pose)
    root_pose = inverse(poses[WORLD]) @ poses[root]
    if not (floating_base or _is_identity(root_pose)):
        if WORLD in links:
            raise model.error(f'only its root link may be named {WORLD!r}')
        links = {WORLD: Inertia()} | links
        weld(joints, WORLD, root, root_pose)
    problems += unread_dynamics(model.element)
    result = assemble(model.name, links, joints, 'sdf', problems)
    return with_floating_base(result) if floating_base else result


def _is_identity(pose: Array) -> bool:
    return bool(np.abs(pose - np.eye(4)).max() < 1e-14)


def _only_model(sdf: Element, problems: list[Problem]) -> ElementReader:
    if sdf.tag != 'sdf':
        raise DescriptionError(f'this is not SDF: its root is <{sdf.tag}>, not <sdf>')
    _refuse(sdf, 'actor', 'include')
    models = sdf.find_all('model')
    place = 'the SDF'
    for world in sdf.find_all('world'):
        models += _models_of_world(ElementReader(world, problems))
        place = f'<world name="{world.get("name")}">'
    if len(models) != 1:
        names = listing(repr(model.get('name')) for model in models)
        raise DescriptionError(f'{place} must hold one <model>, but its models are: {names}')
    model = ElementReader(models[0], problems)
    _refuse(model.element, 'model', 'include')
    if _flag(model, model.element, 'static'):
        model.note('ignored', '<static> is ignored: its joints move')
    return model


def _models_of_world(world: ElementReader) -> list[Element]:
    """Beside a model that has joints, the others are scenery, such as the ground."""
    _refuse(world.element, 'joint', 'population')
    models = world.element.find_all('model')
    robots = [model for model in models if model.find_all('joint')] or models
    includes = world.element.find_all('include')
    if not robots:
        _refuse(world.element, 'include')
    scenery = [model.get('name') for model in models if model.get('name') != robots[0].get('name')]
    if scenery := scenery + [world.child('uri', include).text for include in includes]:
        world.note('world', f'only its robot is read, and not {listing(scenery)}', severity='info')
    # Up to SDF 1.5, gravity is in <physics>.
    for parent in (world.element, *world.element.find_all('physics')):
        for element in parent.find_all('gravity'):
            gravity = world.content(element, *EARTH_GRAVITY)
            if math.dist(gravity, EARTH_GRAVITY) > 0.02:
                option = '--gravity ' + ' '.join(f'{x:g}' for x in gravity)
                world.note('ignored', f'its <gravity> is ignored: give {option}', element)
    return robots


def _refuse(parent: Element, *tags: str) -> None:
    for child in parent.children:
        if child.tag in tags:
            name = f' name="{child.attributes["name"]:.80}"' if 'name' in child.attributes else ''
            cause = f'<{child.tag}{name}> inside <{parent.tag}> is not supported'
            advice = 'give one <model> that has all its links and joints written out'
            raise DescriptionError(f'line {child.line}: {cause}: {advice}')


def _flag(reader: ElementReader, parent: Element, tag: str, default: str = 'false') -> bool:
    element = reader.child(tag, parent)
    return is_true(reader, element, element.text or default)


def _read_link(link: ElementReader, frames: SdfFrames) -> Inertia:
    if not _flag(link, link.element, 'gravity', 'true'):
        link.note('ignored', '<gravity> is ignored: gravity acts on every link')
    if _flag(link, link.element, 'kinematic'):
        link.note('ignored', '<kinematic> is ignored')
    inertial = link.child('inertial')
    if is_true(link, inertial, inertial.get('auto')):
        raise link.error('<inertial auto="true"> is not supported: write the values out', inertial)
    for added in inertial.find_all('fluid_added_mass'):
        raise link.error('<fluid_added_mass> is not supported', added)
    tensor = link.child('inertia', inertial)
    needed = {'mass': inertial, 'ixx': tensor, 'iyy': tensor, 'izz': tensor}
    if missing := [tag for tag in needed if not any(x.text for x in needed[tag].find_all(tag))]:
        link.note('inertial', f'it lacks {listing(missing)}: taken as 1, as SDF says', inertial)
    entries = [link.value(tensor, entry, default) for entry, default in _UNIT_TENSOR.items()]
    placed, reference = read_pose(link, inertial)
    if reference:
        placed = inverse(frames.pose(link)) @ frames.pose(frames.find(link, reference)) @ placed
    mass = link.value(inertial, 'mass', 1.0)
    return Inertia(mass, np.zeros(3), tensor_from_entries(entries)).moved(placed)


def _read_joint(
    joint: ElementReader, frames: SdfFrames, poses: dict[str, Array], is_old: bool
) -> Joint:
    """Read a joint. Its origin leads to its own frame, which need not be its child's."""
    kind = joint.required('type')
    if kind not in _KINDS:
        raise joint.error(f'type {kind!r:.60} is not supported; valid: {listing(_KINDS)}')
    parent = link_name(joint, 'parent')
    if parent != WORLD:
        parent = frames.carrier(frames.find(joint, parent, prefer_link=True))
    origin = inverse(poses[parent]) @ frames.pose(joint)
    result = Joint(joint.name, cast(JointKind, kind), parent, frames.carrier(joint), origin)
    if kind == 'fixed':
        return result
    values = _read_axis(joint, 'axis', frames, is_old)
    if kind in ('continuous', 'ball'):
        values['limits'] = replace(values['limits'], lower=-math.inf, upper=math.inf)
    if kind == 'universal':
        values['second_axis'] = _read_axis(joint, 'axis2', frames, is_old)
        if np.linalg.norm(np.cross(values['axis'], values['second_axis']['axis'])) < 1e-9:
            raise joint.error('its <axis> and <axis2> are parallel')
        values['mimic'] = values['second_axis'].pop('mimic') or values['mimic']
    for mimic in joint.element.find_all('drake:mimic')[:1]:
        ratio = joint.number(mimic, 'multiplier', 1.0)
        values['mimic'] = Mimic(
            joint.required('joint', mimic), ratio, joint.number(mimic, 'offset')
        )
    rotor = joint.scalar(joint.child('drake:rotor_inertia'))
    gear_ratio = joint.scalar(joint.child('drake:gear_ratio'), 1.0)
    return replace(result, **values, rotor_inertia=reflected_inertia(joint, rotor, gear_ratio))


def _read_axis(joint: ElementReader, tag: str, frames: SdfFrames, is_old: bool) -> dict[str, Any]:
    """The fields of a `Joint` that an <axis> holds."""
    axis = joint.child(tag)
    xyz = joint.child('xyz', axis)
    dynamics = joint.child('dynamics', axis)
    direction = joint.direction(xyz, joint.content(xyz, 0.0, 0.0, 1.0))
    in_model = _flag(joint, axis, 'use_parent_model_frame', str(is_old))
    if reference := xyz.get('expressed_in') or (MODEL if in_model else ''):
        turn = inverse(frames.pose(joint)) @ frames.pose(frames.find(joint, reference))
        direction = tuple((turn[:3, :3] @ direction).tolist())
    return {
        'axis': direction,
        'limits': _read_limits(joint, joint.child('limit', axis)),
        'mimic': _read_mimic(joint, joint.child('mimic', axis)) if axis.find_all('mimic') else None,
        **{field: joint.value(dynamics, name) for field, name in _DYNAMICS.items()},
    }


def _read_limits(joint: ElementReader, element: Element) -> Limits:
    stated = {}
    for tag in ('lower', 'upper', 'effort', 'velocity', 'drake:acceleration'):
        child = joint.child(tag, element)
        name = tag.removeprefix('drake:')
        if child.text.lower().lstrip('+-') not in ('', 'inf', 'infinity'):
            [limit] = joint.content(child, 0.0)
            if abs(limit) < _UNLIMITED and (limit > 0.0 or name in ('lower', 'upper')):
                stated[name] = limit
    limits = Limits(**stated)
    if limits.lower >= limits.upper:
        joint.note('limit', 'its lower limit is not below its upper: taken as unset', element)
        return replace(limits, lower=-math.inf, upper=math.inf)
    return limits


def _read_mimic(joint: ElementReader, mimic: Element) -> Mimic:
    multiplier = joint.value(mimic, 'multiplier', 1.0)
    offset = joint.value(mimic, 'offset') - multiplier * joint.value(mimic, 'reference')
    return Mimic(joint.required('joint', mimic), multiplier, offset)
