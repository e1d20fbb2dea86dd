"""Print results as Markdown tables."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np


def print_machine() -> None:
    """Print the processor, its number of cores, and the versions of Python and NumPy."""
    cpuinfo = Path('/proc/cpuinfo')
    model = re.search(r'model name\s*: (.*)', cpuinfo.read_text() if cpuinfo.exists() else '')
    print(
        f'\n{model[1] if model else platform.machine()}, {os.cpu_count()} cores, '
        f'Python {platform.python_version()}, NumPy {np.__version__}'
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as `rows` yields it. Floats keep at least three digits."""
    print(f'\n| {" | ".join(header)} |\n|{"---|" * len(header)}', flush=True)
    for row in rows:
        cells = (_number(cell) if isinstance(cell, float) else str(cell) for cell in row)
        print(f'| {" | ".join(cells)} |', flush=True)


def _number(value: float) -> str:
    return f'{value:.0f}' if value >= 100 else f'{value:.3g}'
