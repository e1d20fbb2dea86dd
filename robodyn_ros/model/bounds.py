"""The limits on a description: far above real robots, and low enough to refuse quickly."""

from robodyn_ros.errors import DescriptionError

MOST_BYTES = 8_000_000
MOST_MARKS = {'<': 200_000, '"': 500_000, "'": 500_000, '&': 100_000}
"""Counting these bounds the parser's work, at the speed of a search."""
MOST_LEVELS = 100
MOST_PARTS = 2_000
"""Of each kind: links, joints, frames and transmissions."""
MOST_COORDINATES = 1_000
"""Those of mimic joints included."""
LONGEST_NAME = 500
# Products of a model's numbers stay finite.
LARGEST_NUMBER = 1e50


def require_within(what: str, count: int, most: int) -> None:
    """Check one of a description's counts against its limit.

    Args:
        what: What was counted, in the plural, for the message.
        count: How many the description has.
        most: How many it may have.

    Raises:
        DescriptionError: It has more.
    """
    if count > most:
        raise DescriptionError(f'the description is too large: it has more than {most:,} {what}')
