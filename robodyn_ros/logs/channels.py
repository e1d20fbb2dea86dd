"""What a file holds, before it is matched with a robot: named columns, which may have holes."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros.errors import Problem, Severity

QUANTITIES = ('position', 'velocity', 'effort')
JointColumns = dict[tuple[str, str], Array]
"""Arrays with one value a row, by (joint, quantity)."""


@dataclass
class Channels:
    """What a format's reader returns: N rows in the file's order and units, NaN where missing.

    Columns are replaced one at a time as they are mended, so that no step copies the whole log.

    Attributes:
        time: Each row's time, shape (N,).
        columns: Writable float64 arrays of shape (N,), by the robot's name for the joint and one
            of `QUANTITIES`. They hold no infinity.
        place: Words a row's index as its place in the file, such as `line 7`, for messages.
        contact: Labels of shape (N,), not zero during a contact, if the file has them.
        units: The units that the file states for its columns, as it spells them.
        time_unit: The same for the time. If empty, the time must look like seconds.
        problems: What was doubtful or mended so far.
        without_velocity: The joints whose velocity had to be derived because none was recorded.
    """

    time: Array
    columns: JointColumns
    place: Callable[[int], str]
    contact: Array | None = None
    units: dict[tuple[str, str], str] = field(default_factory=dict)
    time_unit: str = ''
    problems: list[Problem] = field(default_factory=list)
    without_velocity: tuple[str, ...] = ()

    def note(self, code: str, message: str, severity: Severity = 'warning') -> None:
        """Add a problem, which ends up in `Log.problems`.

        Args:
            code: A stable code that starts with `log.`.
            message: What was found and what was done. The log's name is put before it later.
            severity: `info` where the result does not suffer.
        """
        self.problems.append(Problem(code, severity, message))

    def note_left_out(self, cut_line: int | None, text_lines: list[int]) -> None:
        """Note the lines of a text file that are no samples.

        Args:
            cut_line: The number of the last line, if that is cut short.
            text_lines: The numbers of the lines that hold notes or totals.
        """
        if cut_line:
            self.note('log.cut', f'line {cut_line} is cut short; that last line is left out')
        if text_lines:
            found = f'{len(text_lines)}, from line {text_lines[0]}'
            self.note('log.text', f'lines of text are left out: {found}', 'info')

    def keep(self, rows: Indices) -> None:
        """Select and reorder rows. `place` goes on naming their places in the file.

        Args:
            rows: The indices of the rows to keep, in their new order.
        """
        if len(rows) == len(self.time) and (np.diff(rows) > 0).all():
            return
        place = self.place
        self.place = lambda row: place(int(rows[row]))
        self.time = self.time[rows]
        self.contact = None if self.contact is None else self.contact[rows]
        for key in self.columns:
            self.columns[key] = self.columns[key][rows]


def is_a_clock(stamps: Array) -> bool:
    """Tell whether header stamps advance. Some drivers leave them at zero, or set them once.

    Args:
        stamps: Times of shape (N,), with NaN where a row has none.

    Returns:
        Whether at least a tenth of them differ from the one before.
    """
    stamps = stamps[np.isfinite(stamps)]
    return len(stamps) > 0 and int(np.count_nonzero(np.diff(stamps))) >= 0.1 * (len(stamps) - 1)
