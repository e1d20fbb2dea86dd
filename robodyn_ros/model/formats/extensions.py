"""Dynamics that other tools add to a description: Drake's, RaiSim's, Gazebo's and FROST's.

What is understood goes into the joints. Whatever else looks like dynamics becomes a problem.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from robodyn_ros._util.text import parse_number
from robodyn_ros.errors import Problem, Severity, listing
from robodyn_ros.model.bounds import LARGEST_NUMBER
from robodyn_ros.model.formats.elements import ElementReader
from robodyn_ros.model.formats.transmissions import reduction_of
from robodyn_ros.model.formats.xml_document import Element
from robodyn_ros.model.joints import Joint

_RAISIM = {
    'rotor_inertia': 'rotor_inertia',
    'stiffness': 'stiffness',
    'spring_mount': 'rest_position',
}
_GAZEBO = {'springStiffness': 'stiffness', 'springReference': 'rest_position'}
# These describe the motor's side of a Franka's torque sensors, which its own controller hides.
_FRANKA = {'D', 'K', 'mu_coulomb', 'mu_viscous'}
_ROTORS = ('drake:rotor_inertia', 'motorInertia')
_Stated = Iterator[tuple[str, str, float, Element]]  # A joint, its field, the value and its place.

_LOOKS_LIKE_DYNAMICS = re.compile(
    'inertia|mass|gravity|damp|fric|viscous|coulomb|stiff|spring|armature|rotor|gear_?ratio'
    '|backlash|bushing|dynamics|mimic|loop|constraint|equality|tendon',
    re.IGNORECASE,
)
# Contact, looks, sensors and software, whose friction and damping are not a joint's.
_OTHER_SUBJECTS = re.compile(
    r'visual|collision|contact|surface|material|light|plugin|ros2_control|physics|compiler'
    r'|(sensor|controller|xacro)(:.*)?'
)
# By parent, the children and @attributes that are read or reported, or that only tune a solver.
_KNOWN = {
    'robot': {
        'link': ('inertial', 'mass', 'inertia'),
        'inertial': ('mass', 'inertia'),
        'joint': ('dynamics', 'mimic'),
        'dynamics': ('@damping', '@friction', *(f'@{name}' for name in _RAISIM)),
        'transmission': (*_ROTORS, 'drake:gear_ratio'),
        'actuator': (*_ROTORS, 'drake:gear_ratio'),
        'gazebo': (*_GAZEBO, 'implicitSpringDamper', 'cfmDamping'),
    },
    'model': {
        'link': ('inertial', 'gravity'),
        'inertial': ('mass', 'inertia'),
        'joint': ('drake:rotor_inertia', 'drake:gear_ratio', 'drake:mimic'),
        'axis': ('dynamics', 'mimic'),
        'axis2': ('dynamics', 'mimic'),
        'dynamics': ('damping', 'friction', 'spring_stiffness', 'spring_reference'),
        'limit': ('stiffness',),  # Of the joint's stop.
    },
}


def with_urdf_extensions(
    robot: Element,
    readers: Mapping[str, ElementReader],
    joints: Mapping[str, Joint],
    shares_actuators: bool,
    problems: list[Problem],
) -> dict[str, Joint]:
    """Add the rotor inertias and springs that other tools' tags give a URDF's joints.

    Args:
        robot: The <robot> element.
        readers: The readers of its joints, by name.
        joints: The same joints, as plain URDF describes them.
        shares_actuators: Transmissions that name one actuator have one rotor between them.
        problems: Gets a warning for each value that cannot be used, or that contradicts another.

    Raises:
        DescriptionError: A value is no finite number.
    """
    stated = [
        *_transmission_rotors(robot, readers, shares_actuators, problems),
        *_raisim_values(readers, joints),
        *_gazebo_springs(robot, readers, problems),
    ]
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, field, value, element in stated:
        joint = joints[name]
        if not value or not joint.moves:
            continue
        if joint.is_compound and field != 'rotor_inertia':
            readers[name].note('ignored', f'a spring on a {joint.kind} joint is ignored', element)
        elif not math.isclose(first := values[name].setdefault(field, value), value, rel_tol=1e-3):
            cause = f'its {field} is given as {first:g} and as {value:g}: the first counts'
            readers[name].note('repeated', cause, element)
    return {name: replace(x, **values[name]) if name in values else x for name, x in joints.items()}


def _transmission_rotors(
    robot: Element, readers: Mapping[str, ElementReader], shared: bool, problems: list[Problem]
) -> _Stated:
    rotors: dict[str, dict[str, tuple[float, Element]]] = defaultdict(dict)
    owners: dict[str, str] = {}
    for transmission in robot.find_all('transmission'):
        actuators = transmission.find_all('actuator')
        tags = [x for part in (*actuators, transmission) for x in part.children if x.tag in _ROTORS]
        if not tags:
            continue
        names = [joint.get('name') for joint in transmission.find_all('joint')]
        if len(names) != 1 or len(actuators) > 1 or names[0] not in readers:
            problems.append(_ignored(tags[0], 'its transmission must name one existing joint'))
            continue
        reader = readers[names[0]]
        actuator = reader.child('actuator', transmission)
        if shared and owners.setdefault(actuator.get('name'), reader.name) != reader.name:
            continue
        if tags[0].tag == 'motorInertia':
            ratio = reduction_of(reader, transmission)
        else:
            ratio = reader.scalar(reader.child('drake:gear_ratio', actuator), 1.0)
        inertia = reflected_inertia(reader, reader.scalar(tags[0]), ratio)
        rotors[reader.name][actuator.get('name')] = inertia, tags[0]
    for name, own in rotors.items():  # Two motors may drive one joint.
        inertias, elements = zip(*own.values(), strict=True)
        yield name, 'rotor_inertia', sum(inertias), elements[0]


def _raisim_values(readers: Mapping[str, ElementReader], joints: Mapping[str, Joint]) -> _Stated:
    for name, reader in readers.items():
        for element in reader.element.find_all('dynamics')[:1] if joints[name].moves else ():
            for attribute, field in _RAISIM.items():
                # A ball joint's spring_mount is a quaternion. Its stiffness draws the warning.
                if not (joints[name].is_compound and attribute == 'spring_mount'):
                    yield name, field, reader.number(element, attribute), element


def _gazebo_springs(
    robot: Element, readers: Mapping[str, ElementReader], problems: list[Problem]
) -> _Stated:
    for block in robot.find_all('gazebo'):
        name = block.get('reference')
        for element in (child for child in block.children if child.tag in _GAZEBO):
            if name in readers:
                yield name, _GAZEBO[element.tag], readers[name].scalar(element), element
            else:
                problems.append(_ignored(element, f'its reference {name!r:.80} is no joint'))


def _ignored(element: Element, cause: str) -> Problem:
    return Problem(
        'ignored', 'warning', f'line {element.line}: <{element.tag}> is ignored: {cause}'
    )


def reflected_inertia(joint: ElementReader, rotor_inertia: float, gear_ratio: float) -> float:
    """Compute the inertia that a geared rotor adds to its joint: rotor inertia · gear ratio².

    Args:
        joint: Names the joint in the error.
        rotor_inertia: About the motor's own axis, in kg·m².
        gear_ratio: The motor's angle for each rad or m of the joint.

    Raises:
        DescriptionError: The result is too large to compute with.
    """
    inertia = rotor_inertia * gear_ratio**2
    if abs(inertia) > LARGEST_NUMBER:
        raise joint.error('its rotor inertia times its gear ratio² is too large to compute with')
    return inertia


def unread_dynamics(root: Element) -> list[Problem]:
    """Report the tags and attributes that look like dynamics, and that no reader takes.

    Args:
        root: A URDF's <robot>, or SDF's <model>.

    Returns:
        A warning that names them with their first lines, if there are any. Joints that only
        Gazebo has get a note instead.
    """
    found: dict[tuple[Severity, str], dict[str, int]] = defaultdict(dict)
    for element, name in _unread(root, _KNOWN[root.tag]):
        kind: tuple[Severity, str] = 'warning', 'these look like dynamics, and are ignored'
        if name.partition(':')[0] == 'joint':
            kind = 'info', 'joints that only Gazebo has, such as to close a loop, are ignored'
        shown = f'<{element.tag} {name[1:]}>' if name.startswith('@') else f'<{name}>'
        found[kind].setdefault(f'{shown:.80}', element.line)
    return [
        Problem('unread', severity, f'{cause}: ' + listing(f'{x} (line {lines[x]})' for x in lines))
        for (severity, cause), lines in found.items()
    ]


def _unread(parent: Element, known: Mapping[str, tuple[str, ...]]) -> Iterator[tuple[Element, str]]:
    def is_suspect(name: str) -> bool:
        looks_so = parent.tag == 'dynamics' or _LOOKS_LIKE_DYNAMICS.search(name)
        return bool(looks_so) and name not in known.get(parent.tag, ())

    is_franka = parent.attributes.keys() >= _FRANKA
    for name, text in parent.attributes.items():
        if is_franka and name in _FRANKA:
            continue
        if is_suspect(f'@{name}') and not name.startswith('xmlns') and _has_effect(name, text):
            yield parent, f'@{name}'
    for child in parent.children:
        if child.tag == 'plugin' and 'spring' in child.get('filename').lower():
            yield child, f'plugin {child.get("filename")}'
        if _OTHER_SUBJECTS.fullmatch(child.tag):
            continue
        is_joint = child.tag.partition(':')[0] == 'joint' and bool(child.children)
        closes_a_loop = parent.tag == 'gazebo' and is_joint
        if not (closes_a_loop or is_suspect(child.tag)):
            yield from _unread(child, known)
        elif any(_has_effect(child.tag, text) for text in _values(child)):
            yield child, child.tag


def _values(element: Element) -> list[str]:
    parts = (element, *element.descendants())
    return [text for part in parts for text in (part.text, *part.attributes.values()) if text]


def _has_effect(name: str, text: str) -> bool:
    """Exporters write many zeros. Gravity is the one thing that is on unless it is switched off."""
    word = text.strip().lower()
    if name == 'gravity':
        return word not in ('true', '1')
    return word not in ('', 'false') and parse_number(word) != 0.0
