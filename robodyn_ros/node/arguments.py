"""Let a list of numbers mix whole and fractional ones, as in [0, 0, -9.81].

ROS's own parser refuses such a list, so the whole numbers get a '.0' before it sees them.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from robodyn_ros._util.text import decode, parse_number

_WHOLE = re.compile(r'[+-]?\d+')


def with_uniform_lists(arguments: Sequence[str], scratch: Path) -> list[str]:
    """Return the arguments for rclpy. Files that need mending are copied into `scratch`."""
    mended = list(arguments)
    for index, flag in enumerate(arguments[:-1], 1):
        if flag in ('-p', '--param'):
            name, separator, value = arguments[index].partition(':=')
            mended[index] = name + separator + _mend(value)
        elif flag == '--params-file' and Path(arguments[index]).is_file():
            original = Path(arguments[index])
            text = decode(original.read_bytes())
            if (content := _mend(text).encode()) != original.read_bytes():
                copy = scratch / f'{index}-{original.name}'
                copy.write_bytes(content)
                mended[index] = str(copy)
    return mended


def _mend(text: str) -> str:
    if '[' not in text and '- ' not in text:
        return text
    try:
        events = list(yaml.parse(text, getattr(yaml, 'CBaseLoader', yaml.BaseLoader)))
    except yaml.YAMLError:
        return text  # ROS says what is wrong with it.
    for end in sorted(_ends_of_whole_numbers(events), reverse=True):
        text = f'{text[:end]}.0{text[end:]}'
    return text


def _ends_of_whole_numbers(events: list[yaml.Event]) -> Iterator[int]:
    items: list[yaml.ScalarEvent] = []
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            items.append(event)
            continue
        are_numbers = all(not item.style and parse_number(item.value) is not None for item in items)
        if isinstance(event, yaml.SequenceEndEvent) and are_numbers:
            whole = [item for item in items if _WHOLE.fullmatch(item.value)]
            if len(whole) < len(items):
                yield from (item.end_mark.index for item in whole if item.end_mark)
        items = []
