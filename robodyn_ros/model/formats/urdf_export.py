"""Write a model's inertials and joint dynamics into its URDF, and change no other character."""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from robodyn_ros._util.text import decode, find_encoding
from robodyn_ros.model.formats.urdf import read_urdf
from robodyn_ros.model.formats.xml_document import Element, parse_document
from robodyn_ros.model.inertia import TENSOR_ENTRIES, Inertia, entries_of_tensor
from robodyn_ros.model.model import Model

_ATTRIBUTE = re.compile(r"""([^\s=<"']+)\s*=\s*(["'])(.*?)\2""", re.DOTALL)
_NO_ROTATION = {'rpy': '0 0 0', 'quat_xyzw': '0 0 0 1'}
_Attributes = Mapping[str, str]
_Edit = tuple[int, int, str]  # What replaces the text from one index up to another.


def updated_urdf(original: bytes, model: Model) -> bytes:
    """Write a model's link inertials, damping and friction into the URDF that it came from.

    Args:
        original: The URDF file's bytes.
        model: The same links and joints, with new values.

    Returns:
        The new file. Only values that differ are rewritten: comments, layout, line ends and the
        encoding stay.

    Raises:
        DescriptionError: `original` is not a valid URDF.
    """
    text = decode(original)
    written = read_urdf(text)
    robot = parse_document(text)
    edits: list[_Edit] = []
    for link in robot.find_all('link'):
        name = link.get('name')
        edits += _inertial_edits(text, link, written.links[name], model.links[name])
    for joint in robot.find_all('joint'):
        old = written.joints[joint.get('name')]
        new = model.joints[old.name]
        keys = [key for key in ('damping', 'friction') if getattr(old, key) != getattr(new, key)]
        changed = {key: _numbers([getattr(new, key)]) for key in keys}
        edits += _child_edits(text, joint, {'dynamics': changed})

    pieces = []
    done = 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[0]):
        pieces += [text[done:start], replacement]
        done = end
    mark, encoding = find_encoding(original)
    return mark + ''.join([*pieces, text[done:]]).encode(encoding)


def _inertial_edits(text: str, link: Element, old: Inertia, new: Inertia) -> Iterator[_Edit]:
    differs = {
        'origin': not np.array_equal(old.com, new.com),
        'mass': old.mass != new.mass,
        'inertia': not np.array_equal(old.tensor, new.tensor),
    }
    if not any(differs.values()):
        return
    entries = zip(TENSOR_ENTRIES, entries_of_tensor(new.tensor), strict=True)
    children = {
        'origin': {'xyz': _numbers(new.com)},
        'mass': {'value': _numbers([new.mass])},
        'inertia': {key: _numbers([value]) for key, value in entries},
    }
    if not (inertials := link.find_all('inertial')):
        inner = (f'  {_tag(tag, attributes)}' for tag, attributes in children.items())
        yield _insertion(text, link, ['<inertial>', *inner, '</inertial>'])
        return
    if inertials[0].children:
        children = {tag: values if differs[tag] else {} for tag, values in children.items()}
    if differs['inertia']:  # The new tensor is in the link's own axes.
        for origin in inertials[0].find_all('origin')[:1]:
            for key, none in _NO_ROTATION.items():
                if any(map(float, origin.get(key).split()[:3])):
                    children['origin'][key] = none
    yield from _child_edits(text, inertials[0], children)


def _child_edits(
    text: str, parent: Element, children: Mapping[str, _Attributes]
) -> Iterator[_Edit]:
    """Set attributes on the first child of each tag, and add the children that are missing."""
    missing = []
    for tag, attributes in children.items():
        if found := parent.find_all(tag):
            yield from _attribute_edits(text, found[0], attributes)
        elif attributes:
            missing.append(_tag(tag, attributes))
    if missing:
        yield _insertion(text, parent, missing)


def _attribute_edits(text: str, element: Element, attributes: _Attributes) -> Iterator[_Edit]:
    end = element.opening[0] + len(f'<{element.tag}')
    for found in _ATTRIBUTE.finditer(text, *element.opening):
        end = found.end()
        if found[1] in attributes:
            yield (*found.span(3), attributes[found[1]])
    for key, value in attributes.items():
        if key not in element.attributes:
            yield end, end, f' {key}="{value}"'


def _insertion(text: str, parent: Element, lines: list[str]) -> _Edit:
    """New first children, indented like those that are there."""
    start, end = parent.opening
    outer = _line_start(text, start)
    inner = outer + '  ' if outer else ''
    if parent.children:
        inner = _line_start(text, parent.children[0].opening[0])
    added = ''.join(inner + line if inner else line.strip() for line in lines)
    if text.endswith('/>', start, end):
        return end - 2, end, f'>{added}{outer}</{parent.tag}>'
    return end, end, added


def _line_start(text: str, place: int) -> str:
    """The line break and indentation before `place`, or nothing if other text comes between."""
    before = text[max(0, text.rfind('\n', 0, place) - 1) : place]
    found = re.search(r'\r?\n[ \t]*\Z', before)
    return found[0] if found else ''


def _tag(tag: str, attributes: _Attributes) -> str:
    return f'<{tag}' + ''.join(f' {key}="{value}"' for key, value in attributes.items()) + '/>'


def _numbers(values: Iterable[float]) -> str:
    return ' '.join(repr(float(value) + 0.0) for value in values)
