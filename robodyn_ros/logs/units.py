"""Recognise a log that is not in seconds and radians, and mend its angles and velocities."""

from collections.abc import Sequence
from math import isclose, isinf, tau

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import listing
from robodyn_ros.logs.channels import Channels
from robodyn_ros.logs.log import STILL, TIME_UNITS, LogError, differentiate, stretches, typical_step
from robodyn_ros.logs.selection import moves
from robodyn_ros.logs.stated_units import DEGREES
from robodyn_ros.model.joints import Joint

_LONGEST_STEP = 0.45  # No arm's dynamics are logged at 2 Hz, but 2 kHz in milliseconds looks so.
_LATEST_TIME = 1e11  # The year 5138.
_BEYOND_LIMITS = 0.2
_FASTEST_TURNING = 20.0
_WINDOWS = 200
_WINDOW_SECONDS = 0.2


def require_seconds(channels: Channels) -> None:
    """Refuse a time whose steps or size suggest a unit smaller than the second.

    Args:
        channels: Sorted by time.

    Raises:
        LogError: It looks like ms, µs or ns. The message gives the `--time-unit` to use.
    """
    time = channels.time
    steps = np.diff(time)
    step = float(np.median(steps[steps > 0.0])) if steps.any() else 0.0
    least_count = max(step / _LONGEST_STEP, time[-1] / _LATEST_TIME)
    unit = next((unit for unit, count in TIME_UNITS.items() if count > least_count), 's')
    if unit != 's':
        raise LogError(
            f'its time, with steps of {step:.4g} up to {time[-1]:.4g}, does not look like '
            f'seconds: give --time-unit {unit} (or --time-unit s, if it is)'
        )


def require_radians(channels: Channels, joints: Sequence[Joint]) -> None:
    """Refuse angles that look like degrees. A joint without limits only gets a warning.

    Args:
        channels: Sorted by time, in s.
        joints: The joints in use.

    Raises:
        LogError: A joint is more than a turn beyond its limits, and would fit them in degrees.
    """
    for joint in joints:
        position = channels.columns[joint.name, 'position']
        farthest = float(np.nanmax(np.abs(position)))
        if joint.kind == 'prismatic' or farthest < tau + 1.0:
            continue
        reach = max(-joint.limits.lower, joint.limits.upper)
        cause = f'{joint.name} reaches {farthest:.4g}, which looks like degrees: give --degrees'
        if reach + tau < farthest < (reach + tau) * DEGREES:
            raise LogError(cause)
        if isinf(reach) and (step := typical_step(channels.time)):
            speed = np.nanpercentile(np.abs(np.diff(position)), 90) / step
            if speed > min(2 * joint.limits.velocity, _FASTEST_TURNING):
                channels.note('log.degrees', f'{cause}, unless it turns at {speed:.3g} rad/s')


def keep_metres(channels: Channels, joint: Joint, is_in_use: bool) -> bool:
    """Drop the columns of a sliding joint that looks like millimetres, with a warning.

    Args:
        channels: Changed in place.
        joint: A joint that has a position.
        is_in_use: It may not be dropped.

    Returns:
        Whether the joint stays.

    Raises:
        LogError: It is in use, and looks like millimetres.
    """
    farthest = float(np.nanmax(np.abs(channels.columns[joint.name, 'position'])))
    reach = max(-joint.limits.lower, joint.limits.upper)
    if joint.kind != 'prismatic' or not 1.0 + 10 * reach < farthest < 2000 * reach:
        return True
    cause = f'{joint.name} reaches {farthest:.4g}, which looks like millimetres'
    advice = 'add [mm] and [mm/s] to its headings in a CSV file'
    if is_in_use:
        raise LogError(f'{cause}: {advice}, or leave the joint out with --joints')
    channels.note('log.limits', f'{cause}: {advice}. It is held at zero or the nearest limit')
    channels.columns = {k: x for k, x in channels.columns.items() if k[0] != joint.name}
    return False


def unwrap(channels: Channels, joint: Joint) -> None:
    """Remove jumps of a whole turn, and shift a limited joint by whole turns into its limits.

    Args:
        channels: Sorted by time, in SI units. Changed in place, with a warning if the position
            stays more than 0.2 rad or m beyond the limits.
        joint: A joint that has a position. A sliding one is only checked.
    """
    position = channels.columns[joint.name, 'position']
    lower = joint.limits.lower - _BEYOND_LIMITS
    upper = joint.limits.upper + _BEYOND_LIMITS
    rows = ~np.isnan(position)
    known = position[rows]
    if joint.kind != 'prismatic':
        known[1:] -= tau * np.cumsum(np.round(np.diff(known) / tau))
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
    fewest = np.ceil((lower - angles.min()) / tau)
    most = np.floor((upper - angles.max()) / tau)
    if fewest <= most:
        angles += tau * np.clip(0.0, fewest, most)
    return bool(fewest <= most)


def settle_velocities(
    channels: Channels, joints: Sequence[Joint], time_is_stated: bool, degrees: bool
) -> None:
    """Differentiate the position wherever the velocity is absent, dead or contradicts it.

    Args:
        channels: Complete samples in SI units. Changed in place, with a note.
        joints: The joints in use.
        time_is_stated: The time's unit is known, so it is not blamed for a contradiction.
        degrees: `--degrees` was given, so it is not suggested.

    Raises:
        LogError: The contradiction points to a wrong unit, or to a dead position channel.
    """
    absent = []
    wrong = []
    for joint in joints:
        position = channels.columns[joint.name, 'position']
        velocity = channels.columns.get((joint.name, 'velocity'))
        if velocity is None:
            absent.append(joint.name)
        elif not velocity.any() and moves(position):
            wrong.append(f'{joint.name} (zero throughout: a dead channel)')
        elif (ratio := _travel_ratio(channels.time, position, velocity)) is not None:
            _refuse_wrong_units(joint, ratio, time_is_stated, degrees)
            wrong.append(f'{joint.name} (its position changes {ratio:.3g} times as fast)')
        elif _is_unrelated(channels.time, position, velocity):
            wrong.append(f"{joint.name} (unrelated to its position: is it another joint's?)")
        else:
            continue
        channels.columns[joint.name, 'velocity'] = differentiate(channels.time, position)
    channels.without_velocity = tuple(absent)
    if absent:
        message = f'the velocity is derived from the position for {listing(absent)}'
        channels.note('log.velocity', message, 'info')
    if wrong:
        message = f'a wrong velocity is replaced by the slope of the position: {listing(wrong)}'
        channels.note('log.velocity', message)


def _refuse_wrong_units(joint: Joint, ratio: float, time_is_stated: bool, degrees: bool) -> None:
    cause = f'the position of {joint.name} changes {ratio:.3g} times as fast as its velocity says'
    if ratio == 0.0:
        cause = f'the position of {joint.name} never changes although its velocity says'
        raise LogError(f'{cause} that it moves: a dead channel? Leave the joint out with --joints')
    if not degrees and joint.kind != 'prismatic' and isclose(ratio, DEGREES, rel_tol=0.2):
        raise LogError(f'{cause}, which looks like degrees: give --degrees')
    for unit, count in TIME_UNITS.items():
        if not time_is_stated and isclose(ratio * count, 1.0, rel_tol=0.2):
            raise LogError(f'{cause}: give --time-unit {unit}')


def _travels(time: Array, position: Array, velocity: Array, stride: int) -> Array:
    """For windows of `stride` samples: the position's change, and the velocity's integral."""
    integral = np.zeros(len(time))
    integral[1:] = np.cumsum(np.diff(time) * (velocity[1:] + velocity[:-1]) / 2)
    both = np.array([position, integral])
    return np.hstack([np.diff(both[:, rows][:, ::stride]) for rows in stretches(time)])


def _is_unrelated(time: Array, position: Array, velocity: Array) -> bool:
    """Whether the two clearly disagree in a good part of the motion. A few jumps do not count."""
    stride = max(1, round(_WINDOW_SECONDS / typical_step(time)))
    by_position, by_velocity = _travels(time, position, velocity, stride)
    larger = np.maximum(np.abs(by_position), np.abs(by_velocity))
    in_motion = np.count_nonzero(larger > STILL)
    differing = np.count_nonzero(
        (np.abs(by_position - by_velocity) > larger / 3) & (larger > STILL)
    )
    # A position that is updated rarely, or in coarse steps, is no better than the velocity.
    has_steps = np.count_nonzero(by_position[larger > STILL] == 0.0) > in_motion / 10
    return bool(in_motion >= 8 and differing > in_motion / 4 and not has_steps)


def _travel_ratio(time: Array, position: Array, velocity: Array) -> float | None:
    """How far the position moves for what the velocity adds up to, if that is clearly not 1."""
    by_position, by_velocity = _travels(time, position, velocity, max(1, len(time) // _WINDOWS))
    if not moves(position):  # Noise or a bias in the velocity adds up too, but slowly.
        travel = np.ptp(np.cumsum([0.0, *by_velocity]))
        is_frozen = np.ptp(position) == 0.0 and min(travel, np.ptp(velocity)) > 10 * STILL
        return 0.0 if is_frozen and np.std(velocity) > 5 * np.std(np.diff(velocity)) else None
    product = float(by_position @ by_velocity)
    if product**2 <= 0.8 * (by_position @ by_position) * (by_velocity @ by_velocity):
        return None  # The two are not proportional, so no ratio describes them.
    ratio = product / float(by_velocity @ by_velocity)
    return None if 0.8 < ratio < 1.25 else ratio
