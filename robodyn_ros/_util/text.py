"""Read text files and the numbers in them, whatever editor saved them."""

import logging
import math
import re

_DECIMAL = re.compile(r'[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?', re.ASCII)
# Tried in turn, after a byte-order mark. Latin-1 takes any bytes, so chardet is never asked.
_ENCODINGS = ['utf-8', 'windows-1252', 'latin-1']

# Beautiful Soup warns of lost characters when a file is merely empty.
logging.getLogger('bs4.dammit').addHandler(logging.NullHandler())


def find_encoding(data: bytes) -> tuple[bytes, str]:
    """Tell how a text file was saved.

    Args:
        data: The file's bytes, or its start up to the end of a character.

    Returns:
        Its byte-order mark (empty if it has none), and the name of the codec for the rest.
    """
    from bs4 import UnicodeDammit

    padded = data + bytes(len(data) % 2)  # UTF-16 that was cut at an odd byte is still UTF-16.
    found = UnicodeDammit(padded, user_encodings=_ENCODINGS)
    # Older versions name no encoding for an empty text.
    return padded.removesuffix(found.detector.markup), found.original_encoding or 'utf-8'


def decode(data: bytes) -> str:
    """Turn a file's bytes into text.

    Args:
        data: UTF-8, UTF-16 with a byte-order mark, Windows-1252 or Latin-1.

    Returns:
        The text without its byte-order mark. Line ends stay as they are.
    """
    mark, encoding = find_encoding(data)
    return data.removeprefix(mark).decode(encoding, errors='replace')


def parse_number(text: str) -> float | None:
    """Read a decimal number strictly: `float` alone would take nan, inf and 2_0.

    Args:
        text: A number such as `-1.5e3`, with or without spaces around it.

    Returns:
        The number, or None if the text is anything but one finite decimal number.
    """
    if not _DECIMAL.fullmatch(text.strip()):
        return None
    number = float(text)
    return number if math.isfinite(number) else None
