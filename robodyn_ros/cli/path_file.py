"""Read a tool's path from a CSV file."""

import csv
import io
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import LARGEST, Array
from robodyn_ros._util.text import decode, parse_number
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.motion.cartesian import MOST_POINTS, ToolPath

_POINT = ['x', 'y', 'z']
_QUATERNION = ['qx', 'qy', 'qz', 'qw']
_ANGLES = ['roll', 'pitch', 'yaw']
_MOST_BYTES = 50_000_000
_MOST_TITLE_LINES = 50


def read_path(path: str, degrees: bool) -> ToolPath:
    """Read the columns x, y and z, with a time and an orientation if there are any.

    Args:
        path: The file. Its orientation is in qx, qy, qz and qw, or in roll, pitch and yaw.
        degrees: Whether roll, pitch and yaw are in degrees.

    Raises:
        ArgumentError: The header, a cell or the number of rows is wrong. The message says where.
        OSError: The file cannot be read.
    """
    with Path(path).expanduser().open('rb') as file:
        data = file.read(_MOST_BYTES + 1)
    try:
        if len(data) > _MOST_BYTES:
            raise ArgumentError(f'it is larger than {_MOST_BYTES // 10**6} MB')
        lines, table = _read_table(io.StringIO(decode(data), newline='').readlines())
        return _to_path(lines, table, degrees)
    except (ArgumentError, csv.Error) as error:
        raise ArgumentError(f'{path}: {error}') from None


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter and the headings."""
    for number, line in enumerate(lines[:_MOST_TITLE_LINES], 1):
        for delimiter in ',;\t|':
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            headings = [cell.strip().lower() for cell in cells]
            if set(_POINT) <= set(headings):
                return number, delimiter, headings
    raise ArgumentError("no header: a path needs columns named 'x', 'y' and 'z', in metres")


def _read_table(lines: list[str]) -> tuple[list[int], dict[str, Array]]:
    """Each row's line number, and the numbers by heading."""
    first, delimiter, headings = _find_header(lines)
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    rows: dict[int, dict[str, str]] = {}
    for cells in reader:
        line = first + reader.line_num
        if ''.join(cells).strip() and not cells[0].startswith('# '):
            if ''.join(cells[len(headings) :]).strip():
                raise ArgumentError(f'line {line} has more cells than the header')
            rows[line] = dict(zip(headings, cells, strict=False))
        if len(rows) > MOST_POINTS:
            break
    if not 2 <= len(rows) <= MOST_POINTS:
        raise ArgumentError(f'a path needs from 2 to {MOST_POINTS} rows')
    names = _used_columns(headings, next(iter(rows.values())))
    table = [
        [_number(line, name, row.get(name, '')) for name in names] for line, row in rows.items()
    ]
    return list(rows), dict(zip(names, np.array(table).T, strict=True))


def _used_columns(headings: list[str], first_row: dict[str, str]) -> list[str]:
    """Remarks are left out. Unknown numbers are refused, as they may be a misspelt orientation."""
    known = ['time', *_POINT, *_QUATERNION, *_ANGLES]
    numeric = {
        x for x, cell in first_row.items() if parse_number(cell.replace(',', '.')) is not None
    }
    names = [name for name in headings if name in known or (name and name in numeric)]
    wanted = [*_POINT, 'time'] if 'time' in names else _POINT
    if sorted(names) not in (sorted(wanted + more) for more in ([], _QUATERNION, _ANGLES)):
        raise ArgumentError(
            f'its columns are {listing(names)}; a path has x, y and z, and may have time, and '
            'either qx, qy, qz and qw, or roll, pitch and yaw'
        )
    return names


def _number(line: int, name: str, cell: str) -> float:
    value = parse_number(cell.replace(',', '.'))
    if value is None or abs(value) > 10.0 * LARGEST:  # Seconds since 1970 pass.
        raise ArgumentError(f'line {line}: {name} is {cell!r:.40}, which is no usable number')
    return value


def _to_path(lines: list[int], table: dict[str, Array], degrees: bool) -> ToolPath:
    def refuse(is_wrong: NDArray[np.bool_], fault: str) -> None:
        if is_wrong.any():
            raise ArgumentError(f'line {lines[int(is_wrong.argmax())]}: {fault}')

    columns = [table[name] for name in _POINT]
    if 'time' in table:
        refuse(np.diff(table['time'], prepend=-math.inf) < 1e-6, 'the time does not increase')
    if 'roll' in table:
        angles = np.array([table[name] for name in _ANGLES])
        if not degrees:
            refuse(
                (np.abs(angles) > 4.0 * math.pi).any(axis=0), 'are these degrees? give --degrees'
            )
        columns += _quaternion(np.radians(angles) if degrees else angles)
    elif 'qw' in table:
        length = np.linalg.norm([table[name] for name in _QUATERNION], axis=0)
        refuse(np.abs(length - 1.0) > 0.02, 'the length of the quaternion is not 1')
        columns += [table[name] / length for name in _QUATERNION]
    return ToolPath(table.get('time'), np.column_stack(columns))


def _quaternion(angles: Array) -> list[Array]:
    """x, y, z and w of the rotation Rz(yaw) Ry(pitch) Rx(roll)."""
    sr, sp, sy = np.sin(0.5 * angles)
    cr, cp, cy = np.cos(0.5 * angles)
    return [
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    ]
