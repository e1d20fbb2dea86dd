"""What commands show: tables, problems, progress, CSV and JSON."""

import csv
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
    """Names come from users' files: no control character of theirs reaches the terminal."""
    text = ' '.join(line.strip() for line in text.splitlines())
    return ''.join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers align right, with four significant digits. Text aligns left."""
    rows = list(rows)
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(row[i], int | float) for row in rows) for i in range(len(header))]
    for row in cells:
        columns = zip(row, widths, numeric, strict=True)
        print('  '.join(c.rjust(w) if right else c.ljust(w) for c, w, right in columns).rstrip())


def print_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        print(one_line(str(problem)), file=sys.stderr)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done.

    A terminal gets a bar. Without one, or without Rich, the title is printed once.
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
    """Convert to what JSON can hold. A number that is not finite becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cell(value: object) -> str:
    if isinstance(value, float):
        if math.isnan(value):
            return '-'
        return f'{value:.0f}' if 1e4 <= abs(value) < 1e9 else f'{value + 0.0:.4g}'
    return '-' if value is None else one_line(str(value))


def write_csv(path: str, header: Sequence[str], rows: Array) -> None:
    # A spreadsheet would run a name that begins like a formula. The log reader drops the quote.
    names = ["'" * name.lstrip().startswith(tuple('=+-@')) + name for name in header]
    with atomic_path(path) as temporary, temporary.open('w', encoding='utf-8', newline='') as file:
        writer = csv.writer(file, lineterminator='\n')
        writer.writerow(names)
        writer.writerows(row.tolist() for row in rows)
