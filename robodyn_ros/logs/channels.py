"""What a file holds, before it is matched with a robot: named columns, which may have holes."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros.errors import Problem, Severity

QUANTITIES = ('position', 'velocity', 'effort')


@dataclass
class Channels:
    """One row a line or message, with NaN for a missing value.

    Columns are replaced one at a time as they are mended, so that no step copies the whole log.
    """

    time: Array
    columns: dict[tuple[str, str], Array]
    """By (joint, quantity)."""
    place: Callable[[int], str]
    """Says where in the file a row came from."""
    contact: Array | None = None
    units: dict[tuple[str, str], str] = field(default_factory=dict)
    """Of the columns whose heading states one, as it is spelled there."""
    time_unit: str = ''
    problems: list[Problem] = field(default_factory=list)
    without_velocity: tuple[str, ...] = ()

    def note(self, code: str, message: str, severity: Severity = 'warning') -> None:
        self.problems.append(Problem(code, severity, message))

    def keep(self, rows: Indices) -> None:
        """Keep the rows with these indices, in this order."""
        if len(rows) == len(self.time) and (np.diff(rows) > 0).all():
            return
        place = self.place
        self.place = lambda row: place(int(rows[row]))
        self.time = self.time[rows]
        self.contact = None if self.contact is None else self.contact[rows]
        for key in self.columns:
            self.columns[key] = self.columns[key][rows]


def is_a_clock(stamps: Array) -> bool:
    """Some drivers leave the header's stamp at zero, or set it once."""
    stamps = stamps[np.isfinite(stamps)]
    return len(stamps) > 0 and int(np.count_nonzero(np.diff(stamps))) >= 0.1 * (len(stamps) - 1)
