"""Parse XML as leniently as urdfdom does, so that what runs in ROS loads here.

The text is repaired, keeping its line numbers, and handed to expat without namespace handling.
Document types are dropped with the comments, so no entity is ever expanded or fetched.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from xml.parsers import expat

from robodyn_ros.errors import DescriptionError
from robodyn_ros.model.bounds import MOST_BYTES, MOST_LEVELS, MOST_MARKS, require_within

# Each branch may also end with the text, which keeps an unclosed one from being searched again.
_MARKUP = re.compile(
    r"""<!\[CDATA\[ (?P<literal>.*?) (?:\]\]>|\Z)
      | <!--.*?(?:-->|\Z) | <\?.*?(?:\?>|\Z) | <![^>]*(?:>|\Z)
      | (?P<tag> </? (?P<name>[^\s<>/"']*) (?:[^<>"']+|"[^"]*(?:"|\Z)|'[^']*(?:'|\Z))* >? )
      | (?P<text>[^<]+)""",
    re.DOTALL | re.VERBOSE,
)
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_BARE_AMPERSAND = re.compile(r'&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)')
_FORBIDDEN = re.compile('[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]')


@dataclass
class Element:
    """An XML element that knows its place in the text, for messages and for editing.

    Attributes:
        tag: Its name as written, with any prefix: `xacro:include`.
        attributes: Its attributes, with entities such as `&amp;` resolved.
        line: The line of its opening tag, counted from 1.
        children: The elements directly inside it, in order.
        opening: The indices in the text at which its opening tag starts and ends.
        pieces: Its own character data.
    """

    tag: str
    attributes: dict[str, str]
    line: int
    children: list[Element] = field(default_factory=list)
    opening: tuple[int, int] = (0, 0)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """What stands between its tags, without its children and surrounding white space."""
        return ''.join(self.pieces).strip()

    def get(self, attribute: str, default: str = '') -> str:
        """The value of an attribute, or `default` if the element lacks it."""
        return self.attributes.get(attribute, default)

    def find_all(self, tag: str) -> list[Element]:
        """The direct children with this tag."""
        return [child for child in self.children if child.tag == tag]

    def descendants(self) -> Iterator[Element]:
        """Every element inside this one, at any depth, in the order of the text."""
        for child in self.children:
            yield child
            yield from child.descendants()


class _RootClosed(Exception):
    """Ends the parse, because whatever follows the root element is ignored."""


def root_tag(text: str) -> str:
    """Find the name of the first tag without parsing, which tells URDF from SDF.

    Args:
        text: An XML document, which may be broken.

    Returns:
        Such as `robot` or `sdf`, or '' if there is no tag.
    """
    return next((tag['name'] for tag in _tags(text) if tag['name']), '')


def parse_document(text: str) -> Element:
    """Parse a description. Whatever comes before or after its root element is ignored.

    Args:
        text: The XML.

    Returns:
        The root element.

    Raises:
        DescriptionError: The XML is broken, with the line, or beyond a limit of `model.bounds`.
    """
    require_within('bytes', len(text), MOST_BYTES)
    for mark, most in MOST_MARKS.items():
        require_within(f'of the character {mark}', text.count(mark), most)
    parser = expat.ParserCreate()
    document = Element('', {}, 0)
    open_elements = [document]
    text = _FORBIDDEN.sub(' ', text)
    openings = (tag.span() for tag in _tags(text) if not tag[0].startswith('</'))

    def start(tag: str, attributes: dict[str, str]) -> None:
        require_within('levels of nesting', len(open_elements), MOST_LEVELS)
        element = Element(tag, attributes, parser.CurrentLineNumber, opening=next(openings))
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def end(_tag: str) -> None:
        open_elements.pop()
        if len(open_elements) == 1:
            raise _RootClosed

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = lambda data: open_elements[-1].pieces.append(data)
    parser.buffer_text = True
    try:
        with suppress(_RootClosed):
            parser.Parse(''.join(_repaired(text)), True)
    except expat.ExpatError as error:
        inner = open_elements[-1]
        place = f', inside <{inner.tag}> of line {inner.line}' if inner is not document else ''
        cause = f'the XML is broken: {expat.ErrorString(error.code)}{place}'
        raise DescriptionError(f'line {error.lineno}: {cause}') from None
    return document.children[0]


def _tags(text: str) -> Iterator[re.Match[str]]:
    return (markup for markup in _MARKUP.finditer(text) if markup['tag'])


def _repaired(text: str) -> Iterator[str]:
    is_kept = False  # Whatever comes before the root element is ignored.
    for markup in _MARKUP.finditer(text):
        if markup['tag']:
            is_kept = True
            yield _QUOTED.sub(_repair_attribute_value, markup['tag'])
        elif is_kept and markup['literal']:
            yield html.escape(markup['literal'])
        elif is_kept and markup['text']:
            yield _repair_text(markup['text'])
        else:
            yield '\n' * markup[0].count('\n')


def _repair_text(text: str) -> str:
    """Nothing between the tags may stop the parse, not even a reference such as `&#0;`."""
    if '&' in text:
        text = _FORBIDDEN.sub(' ', html.unescape(text)).replace('&', '&amp;').replace('<', '&lt;')
    return text.replace('>', '&gt;')


def _repair_attribute_value(value: re.Match[str]) -> str:
    # The space parts attributes that were written with none between them.
    return _BARE_AMPERSAND.sub('&amp;', value[0]).replace('<', '&lt;') + ' '
