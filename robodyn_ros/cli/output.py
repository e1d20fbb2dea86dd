"""What commands show: tables, problems, progress, CSV and JSON."""

import csv
import io
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.files import atomic_path
from robodyn_ros.errors import Problem


def one_line(text: str) -> str:
    """Join the lines of `text`, and spell out its control characters, such as `\\x1b`.

    Names come from users' files, and must not be able to steer the terminal.
    """
    text = ' '.join(line.strip() for line in text.splitlines())
    return ''.join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_line(text: str) -> None:
    """Print text that holds users' names, made safe by `one_line`."""
    print(one_line(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on standard output. Without Rich, it comes as tab-separated values.

    Args:
        header: A heading for each column.
        rows: The cells. Numbers align right, and floats have four significant digits. None and
            NaN show as a dash. Text aligns left, and is never read as markup.
    """
    rows = list(rows)
    cells = [[_cell_text(value) for value in row] for row in rows]
    if not find_spec('rich'):
        csv.writer(sys.stdout, 'excel-tab', lineterminator='\n').writerows([header, *cells])
        return
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(header):
        is_numeric = any(isinstance(row[index], int | float) for row in rows)
        table.add_column(heading, justify='right' if is_numeric else 'left')
    for row in cells:
        table.add_row(*row)
    # At the terminal's width Rich would cut digits off, and on a closed pipe it would exit.
    text = io.StringIO()
    Console(file=text, width=10**6, force_terminal=False, markup=False, emoji=False).print(table)
    print('\n'.join(line.rstrip() for line in text.getvalue().splitlines()))


def percent_of_limit(value: float, limit: float) -> int | None:
    """Return `value` as a whole percentage of `limit`, or None if the limit is infinite."""
    return round(100 * value / limit) if limit < math.inf else None


def rms(values: Array) -> Any:
    """Return the root mean square over the first axis."""
    return np.sqrt(np.mean(np.square(values), axis=0))


def print_problems(problems: Iterable[Problem]) -> None:
    """Print each problem as one line on standard error."""
    for problem in problems:
        print(one_line(str(problem)), file=sys.stderr)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Show the progress of long work on standard error.

    Args:
        title: What is being done. Without a terminal or without Rich, only this is printed.

    Yields:
        A function that takes the fraction done, from 0 to 1.
    """
    if not (sys.stderr.isatty() and find_spec('rich')):
        print(f'{one_line(title)}...', file=sys.stderr, flush=True)
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(one_line(title)), total=1.0)
        yield lambda fraction: bar.update(task, completed=fraction)


def plain_data(value: Any) -> Any:
    """Convert arrays and dataclasses for JSON. A number that is not finite becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        if math.isnan(value):
            return '-'
        return f'{value:.0f}' if 1e4 <= abs(value) < 1e9 else f'{value + 0.0:.4g}'
    return '-' if value is None else one_line(str(value))


def write_csv(path: str, header: Sequence[str], rows: Array) -> None:
    """Write a table of numbers as UTF-8, in a form that the log reader takes.

    Args:
        path: The file. It is replaced only once the whole table is written.
        header: The column names.
        rows: Shape (rows, columns). Every digit is kept.

    Raises:
        RobodynError: The file cannot be written.
    """
    # A spreadsheet would run a name that begins like a formula. The log reader drops the quote.
    names = [f"'{name}" if name.lstrip().startswith(tuple('=+-@')) else name for name in header]
    with atomic_path(path) as temporary, temporary.open('w', encoding='utf-8', newline='') as file:
        writer = csv.writer(file, lineterminator='\n')
        writer.writerow(names)
        writer.writerows(row.tolist() for row in rows)
