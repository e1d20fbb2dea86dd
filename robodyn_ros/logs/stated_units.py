"""Apply the units that a log's headings or the options state."""

import math
import re
from collections.abc import Sequence

from robodyn_ros.errors import listing
from robodyn_ros.logs.channels import Channels
from robodyn_ros.logs.log import TIME_UNITS
from robodyn_ros.model.joints import Joint

# How many of each make a second, a radian, a metre, a N or a N·m, by a pattern for its spellings.
DEGREES = math.degrees(1.0)
_TIMES = {
    's|secs?|seconds?': TIME_UNITS['s'],
    'ms|msecs?|millis(econds?)?': TIME_UNITS['ms'],
    '[uµμ]s(ecs?)?|micros(econds?)?': TIME_UNITS['us'],
    'ns|nsecs?|nanos(ecs?|econds?)?': TIME_UNITS['ns'],
    'min(ute)?s?': 1 / 60,
}
_ANGLES = {
    'rad(ian)?s?': 1.0,
    'mrad': 1e3,
    '(deg|°|º).*': DEGREES,
    'rev(olution)?s?|turns?': 1 / math.tau,
}
_LENGTHS = {'m|met(er|re)s?': 1.0, 'cm': 1e2, 'mm|millimet(er|re)s?': 1e3}
_POUND = 4.4482216152605  # N
_FORCES = {
    'n': 1.0,
    'newtons?': 1.0,
    'mn': 1e3,
    'cn': 1e2,
    'kn': 1e-3,
    'kgf?': 1 / 9.80665,
    'lbf?s?': 1 / _POUND,
    'ozf?': 16 / _POUND,
}
_LEVERS = {'(m|met(er|re)s?)': 1.0, 'cm': 1e2, 'mm': 1e3, 'in': 1 / 0.0254, 'ft': 1 / 0.3048}
_TORQUES = {
    f'{force}{lever}': per_newton * per_metre
    for force, per_newton in _FORCES.items()
    for lever, per_metre in _LEVERS.items()
}
_TORQUES |= {'inlbf?s?': 1 / (0.0254 * _POUND), 'ftlbf?s?': 1 / (0.3048 * _POUND)}
_DRIVERS_OWN = re.compile('m?a(mps?|mperes?)?|%|‰', re.IGNORECASE)
_RATES = {'rpm': 'rev/min', 'rps': 'rev/s', 'dps': 'deg/s'}
_PER = re.compile(r'\s*/\s*| per ')
_BLANK = ('', '-')


def convert(channels: Channels, joints: Sequence[Joint], degrees: bool) -> bool:
    """Bring the columns to SI in place, and warn of unknown units.

    An effort in any unit but one of torque or force, such as amperes, stays as it is.

    Args:
        channels: The columns, with the units that the file states.
        joints: The joints whose columns are converted.
        degrees: Take angles as degrees, unless their heading states a unit other than radians.

    Returns:
        Whether the time's unit was stated, so that it need not be checked.
    """
    unknown = []
    per_second = _scale(channels.time_unit, _TIMES)
    if per_second is None and channels.time_unit not in _BLANK:
        unknown.append(f'time in {channels.time_unit!r:.40}')
    if per_second not in (None, 1.0):
        channels.time = channels.time / per_second
    for joint in joints:
        turns = joint.kind != 'prismatic'
        _convert_effort(channels, joint)
        for quantity in ('position', 'velocity'):
            if (column := channels.columns.get((joint.name, quantity))) is None:
                continue
            unit = channels.units.get((joint.name, quantity), '')
            count = _motion_scale(unit, _ANGLES if turns else _LENGTHS)
            if degrees and turns and count in (None, 1.0):
                count = DEGREES
            if count:
                column /= count
            elif unit not in _BLANK:
                unknown.append(f'{joint.name}.{quantity} in {unit!r:.40}')
    if unknown:
        cause = f'units are unknown or do not suit their joint: {listing(unknown, most=4)}'
        channels.note('log.units', f'{cause}; they are taken as seconds, radians and metres')
    return per_second is not None


def _convert_effort(channels: Channels, joint: Joint) -> None:
    key = joint.name, 'effort'
    unit = channels.units.get(key, '').strip()
    if key not in channels.columns or unit in _BLANK or _DRIVERS_OWN.fullmatch(unit):
        return
    counts = _FORCES if joint.kind == 'prismatic' else _TORQUES
    if count := _scale(re.sub(r'[\s·⋅*._-]', '', unit), counts):
        channels.columns[key] /= count
    else:
        message = f'the effort of {joint.name} is in {unit!r:.40}, which is not converted'
        channels.note('log.units', message)


def _motion_scale(unit: str, travels: dict[str, float]) -> float | None:
    travel, *per = _PER.split(_RATES.get(unit.lower(), unit), maxsplit=1)
    count = _scale(travel, travels)
    per_second = _scale(per[0], _TIMES) if per else 1.0
    return count / per_second if count and per_second else None


def _scale(unit: str, counts: dict[str, float]) -> float | None:
    """How many of `unit` make the SI unit, or None if no pattern of `counts` spells it."""
    unit = unit.strip().lower()
    return next((n for pattern, n in counts.items() if re.fullmatch(pattern, unit)), None)
