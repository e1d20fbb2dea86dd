"""Get a description's XML from text, a file or a xacro file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from robodyn_ros._util.files import PathLike
from robodyn_ros._util.text import decode
from robodyn_ros.errors import ArgumentError, DescriptionError
from robodyn_ros.model.bounds import MOST_BYTES, require_within
from robodyn_ros.model.formats.xacro_file import expand_xacro

Source = str | bytes | os.PathLike[str]


def read_description(
    source: Source,
    xacro_args: Mapping[str, str] | None = None,
    package_path: Sequence[PathLike] = (),
) -> str:
    """Get a description's XML. Xacro can run code, so only a file named *.xacro goes through it.

    Args:
        source: A path, or the XML itself. A string without `<` is taken as a path.
        xacro_args: Values for the `$(arg ...)` of a xacro file.
        package_path: Folders that hold packages for its `$(find ...)`, besides the installed ones
            and those around the file.

    Returns:
        The XML text, not yet parsed.

    Raises:
        DescriptionError: The file cannot be read or expanded, or is empty, too large or not XML.
        ArgumentError: `source` has another type, or `xacro_args` come without a xacro file.
    """
    if not isinstance(source, str | bytes | os.PathLike):
        raise ArgumentError(f'a description is a path or XML text, not {type(source).__name__}')
    if isinstance(source, str) and '<' not in source and source.strip():
        source = Path(source)
    if isinstance(source, os.PathLike):
        path = Path(os.path.expanduser(source))
        try:
            with path.open('rb') as file:
                source = file.read(MOST_BYTES + 1)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise DescriptionError(f'cannot read {str(path)!r:.300}: {cause}') from None
        if path.suffix.lower() == '.xacro' and description_text(source):
            return description_text(expand_xacro(path, xacro_args or {}, package_path).text)
    if xacro_args:
        raise ArgumentError('xacro_args need a file whose name ends in .xacro')
    return description_text(source)


def description_text(content: str | bytes) -> str:
    """Decode a description and check that it could be XML. No file is opened.

    Args:
        content: The XML as text, or as bytes in an encoding that `decode` knows.

    Returns:
        The text.

    Raises:
        DescriptionError: It is empty, too large or not XML.
        ArgumentError: It is neither text nor bytes.
    """
    if not isinstance(content, str | bytes):
        raise ArgumentError(f'a description must be XML text, not {type(content).__name__}')
    require_within('bytes', len(content), MOST_BYTES)
    text = decode(content) if isinstance(content, bytes) else content
    if not text.strip():
        raise DescriptionError('the description is empty')
    if '<' not in text:
        raise DescriptionError(f'the description is not XML: it begins {text.strip()[:60]!r}')
    return text
