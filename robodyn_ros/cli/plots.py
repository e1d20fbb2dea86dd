"""Figures with one panel a joint, drawn without a display."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.files import PathLike, write_atomically
from robodyn_ros._util.optional import require
from robodyn_ros.errors import ArgumentError, unknown

# Okabe and Ito's colours, which stay distinct under colour blindness.
GREY = '#555555'
BLUE = '#0072b2'
ORANGE = '#e69f00'
RED = '#d55e00'
_FORMATS = ('png', 'svg', 'pdf')
_MOST_POINTS = 4000


def panels(titles: Sequence[str]) -> tuple[Any, list[Any]]:
    """Make a figure whose panels stand one below the other, on a common time axis.

    Args:
        titles: One for each panel. They may hold users' names.

    Returns:
        The Matplotlib figure, and its axes from the top down.

    Raises:
        RobodynError: Matplotlib is not installed.
    """
    figures = require('matplotlib.figure', 'a plot')
    figure = figures.Figure(figsize=(11, 0.9 + 1.5 * len(titles)), constrained_layout=True)
    axes = list(figure.subplots(len(titles), 1, sharex=True, squeeze=False)[:, 0])
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(literal(title), loc='left', fontsize=10)
        panel.grid(alpha=0.25)
        panel.margins(x=0)
        panel.spines[['top', 'right']].set_visible(False)
    axes[-1].set_xlabel('time (s)')
    return figure, axes


def time_origin(axes: Sequence[Any], first: float) -> float:
    """Choose where the time axis starts, because seconds since 1970 are unreadable.

    Args:
        axes: As `panels` returns them. An origin other than zero is written in their label.
        first: The log's first time, in s.

    Returns:
        The seconds to subtract from the log's times.
    """
    if first < 1e5:
        return 0.0
    axes[-1].set_xlabel(f'time (s) after {int(first)}')
    return float(int(first))


def literal(text: str) -> str:
    """Keep Matplotlib from reading a user's text as mathematics."""
    return text.replace('$', r'\$')


def draw(panel: Any, x: Array, y: Array, **style: Any) -> None:
    """Plot a line. A long one is thinned to the extremes of each stretch, so peaks survive.

    Args:
        panel: Matplotlib axes.
        x: Increasing times in s, shape (samples,).
        y: Values, shape (samples,). NaN leaves a gap.
        **style: Passed on to `Axes.plot`.
    """
    if len(x) > _MOST_POINTS:
        starts = np.linspace(0, len(x), _MOST_POINTS // 2, endpoint=False).astype(np.intp)
        extremes = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
        x = x[starts].repeat(2)
        y = np.column_stack(extremes).ravel()
    panel.plot(x, y, **{'linewidth': 1.0, **style})


def add_legend(panel: Any) -> None:
    """Put the legend above the panel's right end, where it hides no data."""
    panel.legend(loc='lower right', bbox_to_anchor=(1, 1), ncol=6, frameon=False, borderaxespad=0)


def format_of(path: PathLike) -> str:
    """Return 'png', 'svg' or 'pdf' by the path's suffix, or raise ArgumentError."""
    kind = Path(path).suffix.lower().lstrip('.')
    if kind not in _FORMATS:
        raise ArgumentError(f'{path}: {unknown("picture format", kind, _FORMATS)}')
    return kind


def save(figure: Any, path: PathLike) -> None:
    """Write the figure in the format that the path's suffix names, or raise RobodynError."""
    write_atomically(path, render(figure, format_of(path)))


def render(figure: Any, kind: str) -> bytes:
    """Return the figure as the bytes of a file of this `kind`: 'png', 'svg' or 'pdf'."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=110)
    return buffer.getvalue()
