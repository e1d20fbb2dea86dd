"""What reading URDF and SDF have in common: strict numbers, and errors that name their place."""

import math
from collections.abc import Sequence

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.text import parse_number
from robodyn_ros.errors import DescriptionError, Problem, Severity, listing
from robodyn_ros.model.bounds import LARGEST_NUMBER, LONGEST_NAME, MOST_PARTS, require_within
from robodyn_ros.model.formats.xml_document import Element
from robodyn_ros.model.poses import rotation_from_quaternion

XACRO_ADVICE = 'load the .xacro file itself, or run xacro on it first'
_LIMITS = ('limit', 'lower', 'upper', 'effort', 'velocity', 'drake:acceleration')


class ElementReader:
    """Reads one link, joint, frame or model, and names it in every error and problem.

    Args:
        element: Its element, which is kept as `element`. Its name is kept as `name`.
        problems: The list to which `note` adds.

    Raises:
        DescriptionError: The element has no name, or one that is too long.
    """

    def __init__(self, element: Element, problems: list[Problem]) -> None:
        self.element = element
        self.name = element.get('name')
        self._problems = problems
        if not self.name:
            raise DescriptionError(f'line {element.line}: a <{element.tag}> has no name')
        bounded_name(element, self.name)

    def _about(self, cause: str, at: Element | None) -> str:
        return f'{self.element.tag} {self.name!r}, line {(at or self.element).line}: {cause}'

    def error(self, cause: str, at: Element | None = None) -> DescriptionError:
        """Make an error such as `joint 'elbow', line 12: <cause>`, for the caller to raise.

        Args:
            cause: What is wrong.
            at: The inner element whose line is given, if not this one's own.
        """
        return DescriptionError(self._about(cause, at))

    def note(
        self, code: str, cause: str, at: Element | None = None, severity: Severity = 'warning'
    ) -> None:
        """Record a problem that does not stop the reading, worded as `error` words it.

        Args:
            code: The problem's code without its language: `limit` for `urdf.limit`.
            cause: What is doubtful, and what is done about it.
            at: The inner element whose line is given, if not this one's own.
            severity: `info` where the result does not suffer.
        """
        self._problems.append(Problem(code, severity, self._about(cause, at)))

    def child(self, tag: str, parent: Element | None = None) -> Element:
        """Find the first child with a tag, and warn if there is a second.

        Args:
            tag: The child's tag.
            parent: The inner element to look in, if not this one.

        Returns:
            The child, or an empty element in its place, from which every default is read.
        """
        parent = parent or self.element
        found = parent.find_all(tag)
        if len(found) > 1:
            self.note('repeated', f'only the first <{tag}> counts', found[1])
        return found[0] if found else Element(tag, {}, parent.line)

    def required(self, attribute: str, element: Element | None = None) -> str:
        """Read an attribute that has no default.

        Args:
            attribute: Its name.
            element: The inner element that has it, if not this one.

        Returns:
            Its text.

        Raises:
            DescriptionError: It is missing, or longer than a name may be.
        """
        element = element or self.element
        if attribute not in element.attributes:
            raise self.error(f'<{element.tag} {attribute}="..."> is missing', element)
        return bounded_name(element, element.attributes[attribute])

    def numbers(self, element: Element, attribute: str, *default: float) -> tuple[float, ...]:
        """Read an attribute of numbers, such as `xyz="0 0 1"`.

        Args:
            element: The element that has it.
            attribute: Its name.
            *default: The result if it is missing. It must hold as many numbers as this.

        Raises:
            DescriptionError: It holds anything else, or a number too large to compute with.
        """
        text = element.attributes.get(attribute)
        if text is None:
            return default
        return self._parse(element, text, f'<{element.tag} {attribute}="{text:.80}">', len(default))

    def number(self, element: Element, attribute: str, default: float = 0.0) -> float:
        """Read an attribute of one number, as `numbers` does."""
        return self.numbers(element, attribute, default)[0]

    def content(self, element: Element, *default: float) -> tuple[float, ...]:
        """Read the numbers between an element's tags, as `numbers` reads an attribute."""
        shown = f'<{element.tag}>{element.text:.80}</{element.tag}>'
        return self._parse(element, element.text, shown, len(default)) if element.text else default

    def value(self, parent: Element, tag: str, default: float = 0.0) -> float:
        """Read the one number inside a child of `parent`, such as `<mass>2</mass>`."""
        return self.content(self.child(tag, parent), default)[0]

    def scalar(self, element: Element, default: float = 0.0) -> float:
        """Read one number from `<tag value="2"/>` or from `<tag>2</tag>`: other tools have both."""
        return self.number(element, 'value', self.content(element, default)[0])

    def _parse(self, element: Element, text: str, shown: str, count: int) -> tuple[float, ...]:
        if '${' in text or '$(' in text:
            raise self.error(f'{shown} is an unexpanded xacro expression: {XACRO_ADVICE}', element)
        words = text.split(maxsplit=count)
        numbers = tuple(n for word in words if (n := parse_number(word)) is not None)
        if not len(words) == len(numbers) == count:
            wanted = 'a finite number' if count == 1 else f'{count} finite numbers'
            raise self.error(f'{shown} is not {wanted}', element)
        if element.tag not in _LIMITS and max(map(abs, numbers)) > LARGEST_NUMBER:
            raise self.error(f'{shown} is too large to compute with', element)
        return numbers

    def rotation(self, element: Element, xyzw: Sequence[float]) -> Array:
        """Turn a quaternion of any length into a rotation matrix of shape (3, 3).

        Args:
            element: Where it was written, for the error.
            xyzw: The quaternion, with its scalar last.

        Raises:
            DescriptionError: It is zero.
        """
        if math.hypot(*xyzw) < 1.0 / LARGEST_NUMBER:
            raise self.error('quat_xyzw is zero, which is no rotation', element)
        return rotation_from_quaternion(xyzw)

    def direction(self, element: Element, axis: Sequence[float]) -> tuple[float, ...]:
        """Scale a joint's axis to unit length.

        Args:
            element: Where it was written, for the error.
            axis: Three numbers, in any frame.

        Raises:
            DescriptionError: It is zero.
        """
        length = math.hypot(*axis)
        if length < 1.0 / LARGEST_NUMBER:
            raise self.error('it has a zero axis, so it has no direction to move in', element)
        return tuple(component / length for component in axis)


def bounded_name(element: Element, name: str) -> str:
    """Return a name from `element`, or raise DescriptionError if it is over `LONGEST_NAME` long."""
    require_within(f'characters in a name (line {element.line})', len(name), LONGEST_NAME)
    return name


def readers_of(parent: Element, tag: str, problems: list[Problem]) -> dict[str, ElementReader]:
    """Make a reader for each link, joint or frame of a description.

    Args:
        parent: The <robot> or <model>. Only its direct children count.
        tag: Which children to take.
        problems: The list to which the readers add.

    Returns:
        The readers by name, in the order of the text.

    Raises:
        DescriptionError: There are too many, or a name is missing or used twice.
    """
    elements = parent.find_all(tag)
    require_within(f'{tag}s', len(elements), MOST_PARTS)
    readers: dict[str, ElementReader] = {}
    for element in elements:
        reader = ElementReader(element, problems)
        if readers.setdefault(reader.name, reader) is not reader:
            raise reader.error(f'duplicate name: an earlier {tag} has it too')
    return readers


def leftover_xacro(root: Element) -> list[Problem]:
    """Warn of `xacro:` elements, which are ignored here as urdfdom ignores them.

    Args:
        root: The description's root element.

    Returns:
        One warning that names the first few, or an empty list.
    """
    found = [element for element in root.descendants() if element.tag.startswith('xacro:')]
    if not found:
        return []
    places = listing((f'<{element.tag}> on line {element.line}' for element in found), most=3)
    message = f'leftover xacro is ignored, with all that it would add ({places}): {XACRO_ADVICE}'
    return [Problem('xacro', 'warning', message)]
