"""Look for the slip that would make a log agree with its robot: swapped joints, a delay and so on.

Each guess is scored by a loose model, in which every joint's effort is any mix of its gravity
torque, its inertial torque, its drive's terms and a constant. That costs one small regression, and
does not mind the effort's sign or unit. It only suggests: a full fit must confirm the best guess.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import Problem
from robodyn_ros.estimation.filters import SmoothMotion, smooth, without_effort_lag
from robodyn_ros.logs import Log, LogError
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units, slow_speeds

_MOST_SAMPLES = 600
_LONGEST_SECONDS = 120.0
_FARTHEST_SWAP = (
    7  # Places in the list of joints. That covers an arm, and bounds a humanoid's pairs.
)
_FEWEST_SAMPLES = 50
_LEAST_RANGE = 0.2  # rad
_SUSPICIOUS = 0.5  # The product over the joints of the shares of squared error that remain.
_FOR_EACH_SIGN = 0.1
_SHORTEST_DELAY = 0.035  # s. Less is the ordinary lag of a driver's filter.
_LONGEST_DELAY = 1.0
_DELAY_STEP = 0.005
_STATE = ('position', 'velocity', 'acceleration')


class Suspicion(NamedTuple):
    """A guess at what is wrong with a log.

    Attributes:
        problem: Names the slip. Its code starts with `log.`.
        mended: The log as it would be without the slip.
    """

    problem: Problem
    mended: Log


def busiest_motion(robot: Robot, log: Log, cutoff: float) -> tuple[Robot, SmoothMotion]:
    """Filter the stretch of a log that has the most motion: at most two minutes, without a gap.

    Args:
        robot: The whole robot.
        log: A recording of it.
        cutoff: Of the low-pass filter, in Hz.

    Returns:
        The robot that the motion's columns follow, and the motion. Joints that moved without being
        in use come last, with NaN effort.

    Raises:
        LogError: The log is too short to filter.
    """
    log = log.with_moving_others()
    log = max(log.segments(), key=lambda part: (part.duration > 1.0, np.abs(part.velocity).sum()))
    if log.duration > _LONGEST_SECONDS:
        travel = np.cumsum(np.abs(log.velocity).sum(axis=1))
        length = max(1, int(len(log) * _LONGEST_SECONDS / log.duration))
        start = int(np.argmax(travel[length:] - travel[:-length]))
        log = log[start : start + length]
    own = log.robot(robot)
    return own, without_effort_lag(max(smooth(log, cutoff, thin=True), key=len), own)


def thinned(motion: SmoothMotion) -> SmoothMotion:
    """Keep at most 600 samples, evenly spread."""
    return motion[:: -(-len(motion) // _MOST_SAMPLES)]


def suspicion(robot: Robot, log: Log, cutoff: float) -> Suspicion | None:
    """Find the one slip that best explains why a log disagrees with the description, if any does.

    Args:
        robot: The whole robot.
        log: A recording of it, with effort.
        cutoff: Of the low-pass filter, in Hz.
    """
    try:
        own, whole = busiest_motion(robot, log, cutoff)
    except LogError:
        return None
    count = len(log.joints)
    motion = thinned(whole)
    moved = (np.ptp(motion.position, axis=0) > _LEAST_RANGE * joint_units(own))[:count]
    if len(motion) < _FEWEST_SAMPLES or not moved.any():
        return None
    own = own.rigid()
    plain = _loss(_bases(own, motion, count), motion.effort)
    guesses = [_delay_guess(own, whole, log)]
    for code, message, change in _slips(own, log.joints, moved.tolist()):
        changed = replace(motion, **change(vars(motion)))
        remaining = _loss(_bases(own, changed, count), changed.effort) - plain
        if remaining < np.log(_SUSPICIOUS):  # Mirror images fit alike: the effort's sign decides.
            torque = own.predicted_effort(changed.position, changed.velocity, changed.acceleration)
            remaining -= _FOR_EACH_SIGN * np.sum(
                (torque * changed.effort).sum(axis=0)[:count] > 0.0
            )
        guesses.append((remaining, code, message, change))
    remaining, code, message, change = min(guesses, key=lambda guess: guess[0])
    if remaining > np.log(_SUSPICIOUS):
        return None
    problem = Problem(code, 'warning', f'{log.name}: {message}')
    return Suspicion(problem, _changed_log(log, change))


_Change = Callable[[dict[str, Array]], dict[str, Array]]  # Gives new values of some of the arrays.


def _changed_log(log: Log, change: _Change) -> Log:
    arrays = {name: getattr(log, name) for name in ('time', 'position', 'velocity', 'effort')}
    changed = replace(log, **change(arrays))  # type: ignore[arg-type]
    rows = np.flatnonzero(np.isfinite(changed.effort).all(axis=1))
    return changed[rows[0] : rows[-1] + 1]


def _slips(
    robot: Robot, names: tuple[str, ...], moved: list[bool]
) -> Iterator[tuple[str, str, _Change]]:
    for i, j in combinations(range(len(names)), 2):
        if (moved[i] or moved[j]) and j - i <= _FARTHEST_SWAP:
            pair = f'{names[i]} and {names[j]}'
            mend = f'--rename {names[i]}={names[j]} --rename {names[j]}={names[i]}'
            message = f'{pair} seem to be swapped; try {mend}, or another order in --joints'
            yield 'log.swapped', message, partial(_swap, (*_STATE, 'effort'), i, j)
            message = f'the efforts of {pair} seem to be swapped'
            yield 'log.swapped', message, partial(_swap, ('effort',), i, j)
    for i, joint in enumerate(robot.model.coordinate_joints()[: len(names)]):
        if moved[i]:
            message = f"{joint.name} seems to count against the direction of the description's axis"
            yield 'log.direction', message, partial(_reverse, i)
        for degrees in (90, -90, 180) if moved[i] and joint.kind != 'prismatic' else ():
            message = (
                f"the zero of {joint.name} seems to lie {abs(degrees)}° from the description's"
            )
            advice = 'a position_offset in a calibration allows for that'
            yield 'log.zero', f'{message}; {advice}', partial(_turn, i, np.radians(degrees))


def _swap(keys: tuple[str, ...], i: int, j: int, arrays: dict[str, Array]) -> dict[str, Array]:
    order = np.arange(arrays['effort'].shape[1])
    order[[i, j]] = j, i
    return {key: arrays[key][:, order] for key in keys if key in arrays}


def _reverse(i: int, arrays: dict[str, Array]) -> dict[str, Array]:
    signs = np.where(np.arange(arrays['effort'].shape[1]) == i, -1.0, 1.0)
    return {key: arrays[key] * signs for key in (*_STATE, 'effort') if key in arrays}


def _turn(i: int, angle: float, arrays: dict[str, Array]) -> dict[str, Array]:
    position = arrays['position'].copy()
    position[:, i] += angle
    return {'position': position}


def _advance(delay: float, arrays: dict[str, Array]) -> dict[str, Array]:
    return {'effort': _effort_at(arrays['time'] + delay, arrays['time'], arrays['effort'])}


def _effort_at(wanted: Array, time: Array, effort: Array) -> Array:
    """NaN beyond the ends."""
    return np.column_stack([np.interp(wanted, time, x, np.nan, np.nan) for x in effort.T])


def _delay_guess(robot: Robot, whole: SmoothMotion, log: Log) -> tuple[float, str, str, _Change]:
    longest = min(_LONGEST_DELAY, float(np.ptp(whole.time)) / 8)
    margin = np.minimum(whole.time - whole.time[0], whole.time[-1] - whole.time)
    inner = thinned(whole[np.flatnonzero(margin > longest)])
    bases = _bases(robot, inner, len(log.joints))

    def loss(delay: float) -> float:
        return _loss(bases, _effort_at(inner.time + delay, whole.time, whole.effort))

    coarse = min(np.arange(-longest, longest, 4 * _DELAY_STEP), key=loss)
    fine = np.clip(coarse + _DELAY_STEP * np.arange(-4, 5), -longest, longest)
    delay = float(min(fine, key=loss))
    remaining = loss(delay) - loss(0.0) if abs(delay) > _SHORTEST_DELAY else 0.0
    message = (
        f'the effort is {abs(delay):.2g} s {"later" if delay > 0.0 else "earlier"} than the '
        'motion. The fit allows for that, but collision detection cannot: mend it at its source'
    )
    return remaining, 'log.delay', message, partial(_advance, delay)


def _bases(robot: Robot, motion: SmoothMotion, count: int) -> Array:
    """For each joint, orthonormal columns that span the loose model: (joints, samples, terms)."""
    gravity = robot.gravity_torque(motion.position)
    inertial = (
        robot.inverse_dynamics(motion.position, motion.velocity, motion.acceleration) - gravity
    )
    coulomb = np.tanh(motion.velocity / slow_speeds(robot))
    terms = [
        gravity,
        inertial,
        motion.velocity,
        coulomb,
        motion.acceleration,
        np.ones_like(gravity),
    ]
    bases, sizes, _ = np.linalg.svd(np.transpose(terms)[:count], full_matrices=False)
    return np.where(sizes[:, None] > 1e-9 * sizes[:, None, :1], bases, 0.0)


def _loss(bases: Array, effort: Array) -> float:
    """The sum over the joints of the logarithm of the squared error that the loose model leaves."""
    effort = effort.T[: len(bases), :, None]
    errors = effort - bases @ (bases.transpose(0, 2, 1) @ effort)
    floor = 1e-4 * effort.var(axis=1).max() + 1e-30  # What matters little must not decide.
    return float(np.log(np.mean(errors**2, axis=1) + floor).sum())
