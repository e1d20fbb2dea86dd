"""Recognise a log that is not in seconds and radians, and mend its angles and velocities."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import listing
from robodyn_ros.logs.channels import Channels
from robodyn_ros.logs.log import (
    STILL,
    TIME_UNITS,
    LogError,
    differentiate,
    stretches,
    typical_step,
)
from robodyn_ros.logs.selection import moves
from robodyn_ros.model.joints import Joint

_TURN = 2 * math.pi
_DEGREES = math.degrees(1.0)
_LONGEST_STEP = 0.45  # No arm's dynamics are logged at 2 Hz, but 2 kHz in milliseconds looks so.
_LATEST_TIME = 1e11  # The year 5138.
_BEYOND_LIMITS = 0.2
_FASTEST_TURNING = 20.0
_WINDOWS = 200


def require_seconds(channels: Channels) -> None:
    time = channels.time
    steps = np.diff(time)
    step = float(np.median(steps[steps > 0.0])) if steps.any() else 0.0
    for unit, count in TIME_UNITS.items():
        if step / count < _LONGEST_STEP and time[-1] / count < _LATEST_TIME:
            if unit == 's':
                return
            raise LogError(
                f'its time, with steps of {step:.4g} up to {time[-1]:.4g}, does not look like '
                f'seconds: give --time-unit {unit} (or --time-unit s, if it is)'
            )


def require_radians(channels: Channels, joints: Sequence[Joint]) -> None:
    for joint in joints:
        position = channels.columns[joint.name, 'position']
        farthest = float(np.nanmax(np.abs(position)))
        if joint.kind == 'prismatic' or farthest < _TURN + 1.0:
            continue
        reach = max(-joint.limits.lower, joint.limits.upper)
        cause = f'{joint.name} reaches {farthest:.4g}, which looks like degrees: give --degrees'
        if reach + _TURN < farthest < (reach + _TURN) * _DEGREES:
            raise LogError(cause)
        if math.isinf(reach) and (step := typical_step(channels.time)):
            speed = np.nanpercentile(np.abs(np.diff(position)), 90) / step
            if speed > min(2 * joint.limits.velocity, _FASTEST_TURNING):
                channels.note('log.degrees', f'{cause}, unless it turns at {speed:.3g} rad/s')


def keep_metres(
    channels: Channels, recorded: Sequence[Joint], in_use: Collection[str]
) -> list[Joint]:
    """Refuse a joint in use that is in millimetres, and drop any other. Return those that stay."""
    kept = []
    for joint in recorded:
        farthest = float(np.nanmax(np.abs(channels.columns[joint.name, 'position'])))
        reach = max(-joint.limits.lower, joint.limits.upper)
        if joint.kind != 'prismatic' or not 1.0 + 10 * reach < farthest < 2000 * reach:
            kept.append(joint)
            continue
        cause = (
            f'{joint.name} reaches {farthest:.4g}, which looks like millimetres: add [mm] and '
            '[mm/s] to its headings in a CSV file'
        )
        if joint.name in in_use:
            raise LogError(f'{cause}, or leave the joint out with --joints')
        channels.note('log.limits', f'{cause}. It is held at zero or the nearest limit')
        channels.columns = {k: x for k, x in channels.columns.items() if k[0] != joint.name}
    return kept


def unwrap(channels: Channels, joint: Joint) -> None:
    """Remove jumps of a whole turn, and bring a limited joint back within its limits."""
    position = channels.columns[joint.name, 'position']
    lower, upper = joint.limits.lower - _BEYOND_LIMITS, joint.limits.upper + _BEYOND_LIMITS
    rows = ~np.isnan(position)
    known = position[rows]
    if joint.kind != 'prismatic':
        turns = np.round(np.diff(known) / _TURN)
        if turns.any():
            known[1:] -= _TURN * np.cumsum(turns)
        if not _turn_into(known, lower, upper):  # Half a turn may truly be made during a gap.
            for stretch in stretches(channels.time[rows]):
                _turn_into(known[stretch], lower, upper)
        position[rows] = known
    if known.min() < lower or known.max() > upper:
        option = 'metres' if joint.kind == 'prismatic' else 'radians (see --degrees)'
        channels.note(
            'log.limits',
            f"{joint.name} spans {known.min():.4g} to {known.max():.4g}, beyond the URDF's limits: "
            f'is this the right robot, and is the log in {option}?',
        )


def _turn_into(angles: Array, lower: float, upper: float) -> bool:
    """Shift all by the same whole turns, if that makes them fit. Return whether they fit."""
    least, most = float(angles.min()), float(angles.max())
    if least < lower:
        shift = _TURN * math.ceil((lower - least) / _TURN)
    else:
        shift = -_TURN * math.ceil((most - upper) / _TURN) if most > upper else 0.0
    if fits := lower <= least + shift and most + shift <= upper:
        angles += shift
    return fits


def settle_velocities(
    channels: Channels, joints: Sequence[Joint], time_is_stated: bool, degrees: bool
) -> None:
    """Differentiate the position wherever the velocity is absent, dead or contradicts it."""
    absent, wrong = [], []
    for joint in joints:
        position = channels.columns[joint.name, 'position']
        velocity = channels.columns.get((joint.name, 'velocity'))
        if velocity is None:
            absent.append(joint.name)
        elif not velocity.any() and moves(position):
            wrong.append(f'{joint.name} (zero throughout: a dead channel)')
        elif (ratio := _travel_ratio(channels.time, position, velocity)) is None:
            continue
        else:
            _refuse_slips(joint, ratio, time_is_stated, degrees)
            wrong.append(f'{joint.name} (its position changes {ratio:.3g} times as fast)')
        channels.columns[joint.name, 'velocity'] = differentiate(channels.time, position)
    channels.without_velocity = tuple(absent)
    if absent:
        message = f'the velocity is derived from the position for {listing(absent)}'
        channels.note('log.velocity', message, 'info')
    if wrong:
        message = f'a wrong velocity is replaced by the slope of the position: {listing(wrong)}'
        channels.note('log.velocity', message)


def _refuse_slips(joint: Joint, ratio: float, time_is_stated: bool, degrees: bool) -> None:
    cause = f'the position of {joint.name} changes {ratio:.3g} times as fast as its velocity says'
    if ratio == 0.0:
        raise LogError(
            f'the position of {joint.name} never changes although its velocity says that it '
            'moves: a dead channel? Leave the joint out with --joints'
        )
    if not degrees and joint.kind != 'prismatic' and math.isclose(ratio, _DEGREES, rel_tol=0.2):
        raise LogError(f'{cause}, which looks like degrees: give --degrees')
    for unit, count in TIME_UNITS.items():
        if not time_is_stated and math.isclose(ratio * count, 1.0, rel_tol=0.2):
            raise LogError(f'{cause}: give --time-unit {unit}')


def _travel_ratio(time: Array, position: Array, velocity: Array) -> float | None:
    """How far the position moves for what the velocity adds up to, if that is clearly not 1."""
    added_up = np.zeros(len(time))
    added_up[1:] = np.cumsum(np.diff(time) * (velocity[1:] + velocity[:-1]) / 2)
    stride = max(1, len(time) // _WINDOWS)
    by_position, by_velocity = (
        np.concatenate([np.diff(values[rows][::stride]) for rows in stretches(time)])
        for values in (position, added_up)
    )
    if not moves(position):  # Noise or a bias in the velocity adds up too, but slowly.
        is_frozen = np.ptp(position) == 0.0 and np.ptp(added_up) > 10 * STILL < np.ptp(velocity)
        return 0.0 if is_frozen and np.std(velocity) > 5 * np.std(np.diff(velocity)) else None
    product = float(by_position @ by_velocity)
    if product**2 <= 0.8 * (by_position @ by_position) * (by_velocity @ by_velocity):
        return None
    ratio = product / float(by_velocity @ by_velocity)
    return None if 0.8 < ratio < 1.25 else ratio
