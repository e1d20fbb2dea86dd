"""How the package reports trouble: errors stop a call, problems accompany its result."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

Severity = Literal['info', 'warning', 'error']


class RobodynError(Exception):
    """Base of every error that this package raises."""


class ArgumentError(RobodynError, ValueError):
    """An argument has the wrong type, shape or value."""


class StepLimitError(ArgumentError):
    """A simulation needs more steps than its caller allows."""


class DescriptionError(RobodynError):
    """A robot description cannot be read, or describes nothing that can be computed."""


class CalibrationError(RobodynError):
    """A calibration cannot be read or written, or belongs to another robot."""


class SingularMassError(RobodynError):
    """A joint moves no mass, so no acceleration follows from its torque."""


class BackendError(RobodynError):
    """Native kernels cannot be built or loaded."""


class RobodynWarning(UserWarning):
    """Results stay right, but something is slower than it could be."""


@dataclass(frozen=True)
class Problem:
    """Something doubtful that did not stop the work.

    Attributes:
        code: A stable name for programs to test, such as 'model.inertia'.
        severity: 'info', 'warning' or 'error'.
        message: The cause, for people. Its wording may change.
    """

    code: str
    severity: Severity
    message: str

    def __str__(self) -> str:
        return f'{self.severity} [{self.code}]: {self.message}'


def listing(names: Iterable[str], most: int = 12) -> str:
    """Join names with commas for a message. After `most` of them, the rest are only counted."""
    names = list(names)
    rest = f' and {len(names) - most} more' if len(names) > most else ''
    return (', '.join(names[:most]) or 'none') + rest


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """Word the error for a name that is not known, with the nearest match and the valid names.

    Args:
        kind: What the name should have named, such as 'joint'.
        name: What was given.
        valid: The names that would have been accepted.
    """
    valid = list(valid)
    # Matching takes time with the square of a name's length.
    nearest = get_close_matches(str(name), valid, n=1) if len(str(name)) <= 80 else []
    hint = f' (did you mean {nearest[0]!r}?)' if nearest else ''
    return f'unknown {kind} {name!r}{hint}; valid: {listing(valid)}'
