"""Read text files and the numbers in them, whatever editor saved them."""

import codecs
import math
import re

_DECIMAL = re.compile(r'[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?', re.ASCII)


def decode(data: bytes) -> str:
    """Decode UTF-8 or UTF-16 with a byte-order mark, and anything else as Latin-1."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode('utf-16', errors='replace')
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode('utf-8')
    except UnicodeDecodeError:
        return data.decode('latin-1')


def parse_number(text: str) -> float | None:
    """Return a finite decimal number, or None. `float` alone would take nan, inf and 2_0."""
    if not _DECIMAL.fullmatch(text.strip()):
        return None
    number = float(text)
    return number if math.isfinite(number) else None
