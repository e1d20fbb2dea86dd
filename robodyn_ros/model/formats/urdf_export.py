"""Write a model's inertials and joint dynamics into its URDF, and change no other character."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.text import decode
from robodyn_ros.model.formats.urdf import read_urdf
from robodyn_ros.model.formats.xml_document import Element, parse_document
from robodyn_ros.model.inertia import TENSOR_ENTRIES, Inertia, entries_of_tensor
from robodyn_ros.model.model import Model

_ATTRIBUTE = re.compile(r"""([^\s=<"']+)\s*=\s*(["'])(.*?)\2""", re.DOTALL)
_NO_ROTATION = {'rpy': '0 0 0', 'quat_xyzw': '0 0 0 1'}
_ENCODINGS = (
    (codecs.BOM_UTF16_LE, 'utf-16-le'),
    (codecs.BOM_UTF16_BE, 'utf-16-be'),
    (codecs.BOM_UTF8, 'utf-8'),
    (codecs.BOM_UTF8, 'latin-1'),
    (b'', 'utf-8'),
    (b'', 'latin-1'),
)
Attributes = Mapping[str, str]


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def updated_urdf(original: bytes, model: Model) -> bytes:
    """`original` with the link inertials, damping and friction of `model`, in the same encoding."""
    text = decode(original)
    written, robot = read_urdf(text), parse_document(text)
    edits: list[_Edit] = []
    for link in robot.find_all('link'):
        name = link.attributes['name']
        edits += _inertial_edits(text, link, written.links[name], model.links[name])
    for joint in robot.find_all('joint'):
        old, new = (m.joints[joint.attributes['name']] for m in (written, model))
        values = {'damping': (old.damping, new.damping), 'friction': (old.friction, new.friction)}
        changed = {key: _numbers([b]) for key, (a, b) in values.items() if a != b}
        edits += _child_edits(text, joint, {'dynamics': changed})

    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    mark, encoding = next(
        (mark, encoding)
        for mark, encoding in _ENCODINGS
        if original.startswith(mark)
        and (encoding != 'utf-8' or mark + text.encode(encoding) == original)
    )
    return mark + ''.join([*pieces, text[done:]]).encode(encoding)


def _inertial_edits(text: str, link: Element, old: Inertia, new: Inertia) -> Iterator[_Edit]:
    mass_differs, com_differs = old.mass != new.mass, not np.array_equal(old.com, new.com)
    tensor_differs = not np.array_equal(old.tensor, new.tensor)
    if not (mass_differs or com_differs or tensor_differs):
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
        differs = {'origin': com_differs, 'mass': mass_differs, 'inertia': tensor_differs}
        children = {tag: values if differs[tag] else {} for tag, values in children.items()}
    if tensor_differs:  # The new tensor is in the link's own axes.
        for origin in inertials[0].find_all('origin')[:1]:
            for key, none in _NO_ROTATION.items():
                given = origin.attributes.get(key, none)
                if any(map(float, given.split()[:3])):
                    children['origin'][key] = none
    yield from _child_edits(text, inertials[0], children)


def _child_edits(text: str, parent: Element, children: Mapping[str, Attributes]) -> Iterator[_Edit]:
    """Set attributes on the first child of each tag, and add the children that are missing."""
    missing = []
    for tag, attributes in children.items():
        if found := parent.find_all(tag):
            yield from _attribute_edits(text, found[0], attributes)
        elif attributes:
            missing.append(_tag(tag, attributes))
    if missing:
        yield _insertion(text, parent, missing)


def _attribute_edits(text: str, element: Element, attributes: Attributes) -> Iterator[_Edit]:
    end = element.opening[0] + len(f'<{element.tag}')
    for found in _ATTRIBUTE.finditer(text, *element.opening):
        end = found.end()
        if found[1] in attributes:
            yield _Edit(*found.span(3), attributes[found[1]])
    for key, value in attributes.items():
        if key not in element.attributes:
            yield _Edit(end, end, f' {key}="{value}"')


def _insertion(text: str, parent: Element, lines: list[str]) -> _Edit:
    """New first children, indented like those that are there."""
    start, end = parent.opening
    outer = _line_start(text, start)
    inner = outer and outer + '  '
    if parent.children:
        inner = _line_start(text, parent.children[0].opening[0])
    added = ''.join(inner + line if inner else line.strip() for line in lines)
    if text.endswith('/>', start, end):
        return _Edit(end - 2, end, f'>{added}{outer}</{parent.tag}>')
    return _Edit(end, end, added)


def _line_start(text: str, place: int) -> str:
    """The line break and indentation before `place`, or nothing if other text comes between."""
    before = text[max(0, text.rfind('\n', 0, place) - 1) : place]
    found = re.search(r'\r?\n[ \t]*\Z', before)
    return found[0] if found else ''


def _tag(tag: str, attributes: Attributes) -> str:
    return f'<{tag}' + ''.join(f' {key}="{value}"' for key, value in attributes.items()) + '/>'


def _numbers(values: Iterable[float]) -> str:
    return ' '.join(repr(float(value) + 0.0) for value in values)
