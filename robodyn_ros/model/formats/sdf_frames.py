"""The frames of an SDF model: where each is with all joints at zero, and which link carries it."""

import math
from collections.abc import Callable, Container, Mapping

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import listing, unknown
from robodyn_ros.model.assembly import WORLD
from robodyn_ros.model.formats.elements import ElementReader, bounded_name
from robodyn_ros.model.formats.xml_document import Element
from robodyn_ros.model.poses import inverse, pose, rotation_from_rpy

MODEL = '__model__'
_Frame = ElementReader  # A frame is known by the reader of its element.
_Step = Callable[[_Frame], _Frame]


def is_true(reader: ElementReader, element: Element, text: str) -> bool:
    """Read one of SDF's booleans.

    Args:
        reader: Names the link, joint or model in the error.
        element: Where the text was written.
        text: `true` or `1`; `false`, `0` or nothing.

    Raises:
        DescriptionError: It is anything else.
    """
    if text.strip().lower() not in ('true', '1', 'false', '0', ''):
        raise reader.error(f'{text!r:.60} in <{element.tag}> is neither true nor false', element)
    return text.strip().lower() in ('true', '1')


def read_pose(reader: ElementReader, parent: Element) -> tuple[Array, str]:
    """Read a <pose>, with Euler angles in radians or degrees, or with a quaternion.

    Args:
        reader: Names the link, joint or model in errors.
        parent: The element that holds it. Without one, the pose is the identity.

    Returns:
        The pose, shape (4, 4) in m, and the name of the frame that it is relative to, or ''.

    Raises:
        DescriptionError: Its numbers or its `rotation_format` are wrong.
    """
    element = reader.child('pose', parent)
    reference = element.get('relative_to') or element.get('frame')
    degrees = is_true(reader, element, element.get('degrees'))
    form = element.get('rotation_format', 'euler_rpy')
    if form == 'quat_xyzw' and not degrees:
        numbers = reader.content(element, *[0.0] * 6, 1.0)
        return pose(reader.rotation(element, numbers[3:]), numbers[:3]), reference
    if form != 'euler_rpy':
        cause = f'rotation_format {form!r:.60} is neither euler_rpy nor, without degrees, quat_xyzw'
        raise reader.error(cause, element)
    numbers = reader.content(element, *[0.0] * 6)
    angles = [math.radians(x) if degrees else x for x in numbers[3:]]
    return pose(rotation_from_rpy(*angles), numbers[:3]), reference


class SdfFrames:
    """Resolves the frames of an SDF model: its links, its joints and its <frame> elements.

    Args:
        model: The <model>, whose own frame is `__model__`.
        *kinds: The links, the joints and the frames, each by name, with the links first. Before
            SDF 1.7, two kinds may share a name.
    """

    def __init__(self, model: _Frame, *kinds: Mapping[str, _Frame]) -> None:
        self._model = model
        self._kinds = kinds
        self._poses: dict[_Frame, Array] = {model: np.eye(4)}
        self._carriers: dict[_Frame, str] = {link: name for name, link in kinds[0].items()}

    def find(self, user: _Frame, name: str, prefer_link: bool = False) -> _Frame:
        """Look up a frame by its name.

        Args:
            user: The element that refers to it, which errors name.
            name: A link, a joint, a frame or `__model__`.
            prefer_link: If a link shares the name with another frame, take the link.

        Raises:
            DescriptionError: No frame has this name, or several do.
        """
        bounded_name(user.element, name)
        found = [kind[name] for kind in self._kinds if name in kind]
        if name == MODEL:
            return self._model
        if not found:
            valid = [name for kind in self._kinds for name in kind]
            raise user.error(unknown('frame', name, valid))
        if len(found) > 1 and not (prefer_link and found[0].element.tag == 'link'):
            raise user.error(f'{name!r} is the name of more than one frame')
        return found[0]

    def pose(self, frame: _Frame) -> Array:
        """Follow `relative_to` up to the model.

        Args:
            frame: A link, a joint, a frame or the model.

        Returns:
            Its pose in the model's frame with all joints at zero, shape (4, 4) in m.

        Raises:
            DescriptionError: The references form a cycle, or name an unknown frame.
        """
        offsets = {}

        def reference(of: _Frame) -> _Frame:
            offsets[of], name = read_pose(of, of.element)
            if name:
                return self.find(of, name)
            return self._model if of.element.tag == 'link' else self._attachment(of)

        *path, known = _chain(frame, reference, self._poses, 'relative_to')
        for step in reversed(path):
            self._poses[step] = self._poses[known] @ offsets[step]
            known = step
        return self._poses[frame]

    def carrier(self, frame: _Frame) -> str:
        """Follow `attached_to` up to a link.

        Args:
            frame: A link, a joint, a frame or the model.

        Returns:
            The name of the link that it moves with. For a joint, that is its child.

        Raises:
            DescriptionError: The attachments form a cycle, or name an unknown frame.
        """
        *path, known = _chain(frame, self._attachment, self._carriers, 'attached_to')
        self._carriers |= dict.fromkeys(path, self._carriers[known])
        return self._carriers[frame]

    def world(self) -> Array:
        """The world's pose in the model's frame, shape (4, 4) in m."""
        placed, reference = read_pose(self._model, self._model.element)
        if reference not in ('', WORLD):
            raise self._model.error(unknown('frame', reference, [WORLD]))
        anchor = self._model.element.get('placement_frame') or MODEL
        return self.pose(self.find(self._model, anchor)) @ inverse(placed)

    def _attachment(self, frame: _Frame) -> _Frame:
        element = frame.element
        if element.tag == 'joint':
            name = link_name(frame, 'child')
        elif element.tag == 'model':
            name = element.get('canonical_link') or next(iter(self._kinds[0]))
        else:
            name = element.get('attached_to') or MODEL
        return self.find(frame, name, prefer_link=True)


def link_name(joint: ElementReader, tag: str) -> str:
    """Read a joint's <parent> or <child>, as `tag` says. Raise DescriptionError if it is empty."""
    if not (name := joint.child(tag).text):
        raise joint.error(f'<{tag}> is missing')
    return name


def _chain(start: _Frame, following: _Step, known: Container[_Frame], how: str) -> list[_Frame]:
    """The frames from `start` up to the first that is `known`."""
    path = {start: None}  # An ordered set.
    frame = start
    while frame not in known:
        frame = following(frame)
        if frame in path:
            names = listing(repr(step.name) for step in path)
            raise start.error(f'frames {names} form a cycle through {how}')
        path[frame] = None
    return list(path)
