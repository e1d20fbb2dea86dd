"""The frames of an SDF model: where each is with all joints at zero, and which link carries it."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import listing, unknown
from robodyn_ros.model.assembly import WORLD
from robodyn_ros.model.formats.elements import Reader
from robodyn_ros.model.formats.xml_document import Element
from robodyn_ros.model.poses import inverse, pose, rotation_from_rpy

MODEL = '__model__'


def is_true(reader: Reader, element: Element, text: str) -> bool:
    if text.strip().lower() not in ('true', '1', 'false', '0', ''):
        raise reader.error(element, f'{text!r:.60} in <{element.tag}> is neither true nor false')
    return text.strip().lower() in ('true', '1')


def read_pose(reader: Reader, parent: Element) -> tuple[Array, str]:
    """The <pose> in `parent`, and the frame that it names as its reference, if any."""
    element = reader.child(parent, 'pose')
    attributes = element.attributes
    reference = attributes.get('relative_to') or attributes.get('frame', '')
    degrees = is_true(reader, element, attributes.get('degrees', ''))
    form = attributes.get('rotation_format', 'euler_rpy')
    if form == 'quat_xyzw' and not degrees:
        numbers = reader.content(element, *[0.0] * 6, 1.0)
        return pose(reader.rotation(element, numbers[3:]), numbers[:3]), reference
    if form != 'euler_rpy':
        cause = f'rotation_format {form!r:.60} is neither euler_rpy nor, without degrees, quat_xyzw'
        raise reader.error(element, cause)
    numbers = reader.content(element, *[0.0] * 6)
    angles = [math.radians(x) if degrees else x for x in numbers[3:]]
    return pose(rotation_from_rpy(*angles), numbers[:3]), reference


class Frames:
    """Links, joints and frames are all frames. Before SDF 1.7, two of them may share a name."""

    def __init__(self, model: Reader, *kinds: Mapping[str, Reader]) -> None:
        self._model, self._kinds = model, kinds
        self._poses: dict[Reader, Array] = {model: np.eye(4)}
        self._carriers: dict[Reader, str] = {link: name for name, link in kinds[0].items()}

    def find(self, user: Reader, name: str, prefer_link: bool = False) -> Reader:
        user.name_in(user.element, name)
        found = [kind[name] for kind in self._kinds if name in kind]
        if name == MODEL:
            return self._model
        if not found:
            valid = [name for kind in self._kinds for name in kind]
            raise user.error(user.element, unknown('frame', name, valid))
        if len(found) > 1 and not (prefer_link and found[0].element.tag == 'link'):
            raise user.error(user.element, f'{name!r} is the name of more than one frame')
        return found[0]

    def pose(self, frame: Reader) -> Array:
        """In the model's frame."""
        offsets = {}

        def reference(of: Reader) -> Reader:
            offsets[of], name = read_pose(of, of.element)
            if name:
                return self.find(of, name)
            return self._model if of.element.tag == 'link' else self._attachment(of)

        *path, known = _chain(frame, reference, self._poses, 'relative_to')
        for step in reversed(path):
            self._poses[step], known = self._poses[known] @ offsets[step], step
        return self._poses[frame]

    def carrier(self, frame: Reader) -> str:
        """The name of the link that a frame moves with."""
        *path, known = _chain(frame, self._attachment, self._carriers, 'attached_to')
        self._carriers |= dict.fromkeys(path, self._carriers[known])
        return self._carriers[frame]

    def world(self) -> Array:
        """The world's pose in the model's frame."""
        placed, reference = read_pose(self._model, self._model.element)
        if reference not in ('', WORLD):
            raise self._model.error(self._model.element, unknown('frame', reference, [WORLD]))
        anchor = self._model.element.attributes.get('placement_frame') or MODEL
        return self.pose(self.find(self._model, anchor)) @ inverse(placed)

    def _attachment(self, frame: Reader) -> Reader:
        element = frame.element
        if element.tag == 'joint':
            name = link_name(frame, 'child')
        elif element.tag == 'model':
            name = element.attributes.get('canonical_link') or next(iter(self._kinds[0]))
        else:
            name = element.attributes.get('attached_to') or MODEL
        return self.find(frame, name, prefer_link=True)


def link_name(joint: Reader, tag: str) -> str:
    name = joint.child(joint.element, tag).text
    if not name:
        raise joint.error(joint.element, f'<{tag}> is missing')
    return name


def _chain(
    start: Reader, following: Callable[[Reader], Reader], known: Mapping[Reader, object], how: str
) -> list[Reader]:
    """The frames from `start` up to the first that is `known`."""
    path, frame = {start: None}, start
    while frame not in known:
        frame = following(frame)
        if frame in path:
            names = listing(repr(step.name) for step in path)
            raise start.error(start.element, f'frames {names} form a cycle through {how}')
        path[frame] = None
    return list(path)
