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
GREY, BLUE, ORANGE, RED = '#555555', '#0072b2', '#e69f00', '#d55e00'
_FORMATS = ('png', 'svg', 'pdf')
_MOST_POINTS = 4000


def panels(titles: Sequence[str], x_label: str = 'time (s)') -> tuple[Any, list[Any]]:
    """A Matplotlib figure and its axes, one below the other, on a common x axis."""
    figure = require('matplotlib.figure', 'a plot').Figure(
        figsize=(11, 0.9 + 1.5 * len(titles)), constrained_layout=True
    )
    axes = list(figure.subplots(len(titles), 1, sharex=True, squeeze=False)[:, 0])
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(literal(title), loc='left', fontsize=10)
        panel.grid(alpha=0.25)
        panel.margins(x=0)
        for side in ('top', 'right'):
            panel.spines[side].set_visible(False)
    axes[-1].set_xlabel(x_label)
    return figure, axes


def time_origin(axes: Sequence[Any], first: float) -> float:
    """What to subtract from a log's times, which the label then says: epoch time is unreadable."""
    if first < 1e5:
        return 0.0
    axes[-1].set_xlabel(f'time (s) after {int(first)}')
    return float(int(first))


def literal(text: str) -> str:
    """Keep Matplotlib from reading a user's text as mathematics."""
    return text.replace('$', r'\$')


def draw(panel: Any, x: Array, y: Array, **style: Any) -> None:
    """Plot a line. A long one is thinned to the extremes of each stretch, so peaks survive."""
    if len(x) > _MOST_POINTS:
        starts = np.linspace(0, len(x), _MOST_POINTS // 2, endpoint=False).astype(np.intp)
        extremes = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
        x, y = x[starts].repeat(2), np.column_stack(extremes).ravel()
    panel.plot(x, y, **{'linewidth': 1.0, **style})


def add_legend(panel: Any) -> None:
    """Above the panel's right end, where it hides no data."""
    panel.legend(loc='lower right', bbox_to_anchor=(1, 1), ncol=6, frameon=False, borderaxespad=0)


def format_of(path: PathLike) -> str:
    kind = Path(path).suffix.lower().lstrip('.')
    if kind not in _FORMATS:
        raise ArgumentError(f'{path}: {unknown("picture format", kind, _FORMATS)}')
    return kind


def save(figure: Any, path: PathLike) -> None:
    write_atomically(path, render(figure, format_of(path)))


def render(figure: Any, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=110)
    return buffer.getvalue()
