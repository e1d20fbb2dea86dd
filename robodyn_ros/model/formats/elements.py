"""What reading URDF and SDF have in common: strict numbers, and errors that name their place."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.text import parse_number
from robodyn_ros.errors import DescriptionError, Problem, Severity, listing
from robodyn_ros.model.bounds import LARGEST_NUMBER, LONGEST_NAME, MOST_PARTS, require_within
from robodyn_ros.model.formats.xml_document import Element
from robodyn_ros.model.poses import rotation_from_quaternion

_Part = TypeVar('_Part')
XACRO_ADVICE = 'load the .xacro file itself, or run xacro on it first'
_LIMITS = ('limit', 'lower', 'upper', 'effort', 'velocity')


class Reader:
    """Reads the inside of one named element, and names it in every error and problem.

    `language` is the first half of its problems' codes.
    """

    def __init__(self, element: Element, language: str, problems: list[Problem]) -> None:
        self.element = element
        self.name = element.attributes.get('name', '')
        self._language, self._problems = language, problems
        if not self.name:
            raise DescriptionError(f'line {element.line}: a <{element.tag}> has no name')
        self.name_in(element, self.name)

    @staticmethod
    def name_in(element: Element, name: str) -> str:
        require_within(f'characters in a name (line {element.line})', len(name), LONGEST_NAME)
        return name

    def _about(self, element: Element, cause: str) -> str:
        return f'{self.element.tag} {self.name!r}, line {element.line}: {cause}'

    def error(self, element: Element, cause: str) -> DescriptionError:
        return DescriptionError(self._about(element, cause))

    def note(self, code: str, element: Element, cause: str, severity: Severity = 'warning') -> None:
        message = self._about(element, cause)
        self._problems.append(Problem(f'{self._language}.{code}', severity, message))

    def child(self, parent: Element, tag: str) -> Element:
        """The first child with this tag, or an empty element in its place."""
        found = parent.find_all(tag)
        if len(found) > 1:
            self.note('repeated', found[1], f'only the first <{tag}> counts')
        return found[0] if found else Element(tag, {}, parent.line)

    def text(self, element: Element, attribute: str) -> str:
        if attribute not in element.attributes:
            raise self.error(element, f'<{element.tag} {attribute}="..."> is missing')
        return self.name_in(element, element.attributes[attribute])

    def numbers(self, element: Element, attribute: str, *default: float) -> tuple[float, ...]:
        """As many numbers as `default` has, which stands in for a missing attribute."""
        text = element.attributes.get(attribute)
        if text is None:
            return default
        return self._parse(element, text, f'<{element.tag} {attribute}="{text:.80}">', len(default))

    def number(self, element: Element, attribute: str, default: float = 0.0) -> float:
        return self.numbers(element, attribute, default)[0]

    def content(self, element: Element, *default: float) -> tuple[float, ...]:
        """The same for the numbers between an element's tags."""
        text = element.text
        if not text:
            return default
        return self._parse(
            element, text, f'<{element.tag}>{text:.80}</{element.tag}>', len(default)
        )

    def value(self, parent: Element, tag: str, default: float = 0.0) -> float:
        """The number in a child element."""
        return self.content(self.child(parent, tag), default)[0]

    def _parse(self, element: Element, text: str, shown: str, count: int) -> tuple[float, ...]:
        if '${' in text or '$(' in text:
            raise self.error(element, f'{shown} is an unexpanded xacro expression: {XACRO_ADVICE}')
        words = text.split(maxsplit=count)
        numbers = tuple(n for word in words if (n := parse_number(word)) is not None)
        if not len(words) == len(numbers) == count:
            wanted = 'a finite number' if count == 1 else f'{count} finite numbers'
            raise self.error(element, f'{shown} is not {wanted}')
        if element.tag not in _LIMITS and max(map(abs, numbers)) > LARGEST_NUMBER:
            raise self.error(element, f'{shown} is too large to compute with')
        return numbers

    def rotation(self, element: Element, xyzw: Sequence[float]) -> Array:
        if math.hypot(*xyzw) < 1.0 / LARGEST_NUMBER:
            raise self.error(element, 'quat_xyzw is zero, which is no rotation')
        return rotation_from_quaternion(xyzw)

    def direction(self, element: Element, axis: Sequence[float]) -> tuple[float, ...]:
        length = math.hypot(*axis)
        if length < 1.0 / LARGEST_NUMBER:
            raise self.error(element, 'it has a zero axis, so it has no direction to move in')
        return tuple(component / length for component in axis)


def read_all(
    parent: Element,
    tag: str,
    read: Callable[[Reader], _Part],
    language: str,
    problems: list[Problem],
) -> dict[str, _Part]:
    """Read each direct child with this tag, by its name."""
    elements = parent.find_all(tag)
    require_within(f'{tag}s', len(elements), MOST_PARTS)
    parts: dict[str, _Part] = {}
    for element in elements:
        reader = Reader(element, language, problems)
        if reader.name in parts:
            raise reader.error(element, f'duplicate name: an earlier {tag} has it too')
        parts[reader.name] = read(reader)
    return parts


def leftover_xacro(root: Element, language: str) -> list[Problem]:
    found = [element for element in root.descendants() if element.tag.startswith('xacro:')]
    if not found:
        return []
    places = listing((f'<{element.tag}> on line {element.line}' for element in found), most=3)
    message = f'leftover xacro is ignored, with all that it would add ({places}): {XACRO_ADVICE}'
    return [Problem(f'{language}.xacro', 'warning', message)]
