"""Couple the joints of a URDF that share an actuator through SimpleTransmission."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from robodyn_ros.errors import Problem, unknown
from robodyn_ros.model.bounds import MOST_PARTS, require_within
from robodyn_ros.model.formats.elements import ElementReader
from robodyn_ros.model.formats.xml_document import Element
from robodyn_ros.model.joints import Joint, Mimic

_REDUCTION_TAGS = ('mechanicalReduction', 'mechanical_reduction')


class _Gear(NamedTuple):
    """The joint's position is the actuator's / reduction + offset."""

    joint: str
    reduction: float
    offset: float
    reader: ElementReader


def couple_by_transmissions(
    robot: Element, joints: Mapping[str, Joint], problems: list[Problem]
) -> dict[str, Joint]:
    """Make the joints of each actuator mimic the first of them in the URDF.

    Then reduction · (position − offset) is the same for all of an actuator's joints.

    Args:
        robot: The <robot> element.
        joints: Its joints by name, in the URDF's order.
        problems: Gets a warning for each transmission that couples nothing.

    Returns:
        The same joints, with a `mimic` on each follower.

    Raises:
        DescriptionError: A transmission names no moving joint, or has a reduction of zero.
    """
    parents = [robot, *robot.find_all('ros2_control')]
    elements = [element for parent in parents for element in parent.find_all('transmission')]
    require_within('transmissions', len(elements), MOST_PARTS)
    gears: dict[str, dict[str, _Gear]] = defaultdict(dict)
    for element in elements:
        reader = ElementReader(element, problems)
        kinds = [reader.child(tag).text for tag in ('type', 'plugin')]
        kind = next(filter(None, kinds), element.get('type'))
        if kind.rpartition('/')[2] != 'SimpleTransmission':
            reader.note('transmission', f'type {kind!r:.80} couples nothing here')
            continue
        actuator, gear = _read_gear(reader, joints)
        gears[actuator].setdefault(gear.joint, gear)

    coupled = dict(joints)
    order = {name: index for index, name in enumerate(joints)}
    for shared in gears.values():
        leader, *followers = sorted(
            shared.values(), key=lambda gear: (bool(coupled[gear.joint].mimic), order[gear.joint])
        )
        for gear in followers:
            if coupled[gear.joint].mimic:
                cause = f'joint {gear.joint!r} already follows another, and keeps to that'
                gear.reader.note('transmission', cause)
                continue
            ratio = leader.reduction / gear.reduction
            mimic = Mimic(leader.joint, ratio, gear.offset - ratio * leader.offset)
            coupled[gear.joint] = replace(joints[gear.joint], mimic=mimic)
    return coupled


def reduction_of(reader: ElementReader, transmission: Element) -> float:
    """Read how far a transmission's actuator turns for each rad or m of its joint.

    Args:
        reader: Names the transmission or its joint in errors.
        transmission: A <transmission> with one joint. If it states no reduction, that is 1.

    Raises:
        DescriptionError: The reduction is no finite number.
    """
    # The PR2's files, ros_control and ros2_control each have their own place for it.
    parents = (*transmission.find_all('actuator'), *transmission.find_all('joint'), transmission)
    stated = [x for parent, tag in product(parents, _REDUCTION_TAGS) for x in parent.find_all(tag)]
    return reader.content(stated[0], 1.0)[0] if stated else 1.0


def _read_gear(reader: ElementReader, joints: Mapping[str, Joint]) -> tuple[str, _Gear]:
    joint = reader.child('joint')
    actuator = reader.child('actuator')
    name = reader.required('name', joint)
    moving = [other for other in joints if joints[other].moves]
    if name not in moving:
        raise reader.error(unknown('moving joint', name, moving), joint)
    if (reduction := reduction_of(reader, reader.element)) == 0.0:
        raise reader.error('its reduction is zero')
    gear = _Gear(name, reduction, reader.value(joint, 'offset'), reader)
    return reader.required('name', actuator), gear
