"""Make a measured motion, such as that of a hand-guided arm, fit to be played."""

from dataclasses import replace

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError
from robodyn_ros.logs import Log
from robodyn_ros.motion.playback import STEP
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units, require_single_axes

WINDOW = 0.4
"""The usual width of the average, in s. It takes out a hand's tremor, at 5 Hz and above."""
# In s. The shortest window still spans several of the points that are sent.
_WINDOWS = (0.1, 10.0)
_LONGEST = 3600.0
_FINE_STEPS = 10  # Samples of the average to each point that is sent.
# In rad, or a quarter of it in m.
_AT_REST = 2e-3  # Around the first and the last pose, for an encoder's noise.
_PAST_LIMIT = 0.02  # A joint that is pushed against its stop reads a little beyond it.
_UNSEEN = 0.2  # Between two samples. The way through a longer step is not known.


def smoothed(robot: Robot, log: Log, window: float = WINDOW) -> Log:
    """Average a recording's positions over a sliding window, from rest to rest.

        q̄(t) = ∫ w(s) q(t − s) ds,  with w ∝ cos²(π s / window) for |s| < window / 2

    No weight is negative. So unlike a sharper filter, this never overshoots: no joint goes
    farther or faster than it was recorded. The waits before and after the motion are left out.

    Args:
        robot: Its joints are the log's, in the same order.
        log: The recording, which may be noisy, uneven, and in motion at either end. Only its
            positions are used.
        window: In s. A wider one is smoother, and cuts corners more.

    Returns:
        A log with a sample every 20 ms, on the same clock and with no efforts. It is inside the
        position limits, and at rest in the recording's first and last pose.

    Raises:
        ArgumentError: `window` is not from 0.1 to 10 s. Or the recording is longer than an hour,
            does not move, is far outside a limit, or has too long a step between two samples.
    """
    require_single_axes(robot)
    if not _WINDOWS[0] <= window <= _WINDOWS[1]:
        needs = f'from {_WINDOWS[0]:g} to {_WINDOWS[1]:g} s'
        raise ArgumentError(f'the window for smoothing is {window:g} s, but must be {needs}')
    log = _without_waits(robot, log)
    if log.duration > _LONGEST:
        raise ArgumentError(f'{log.name} moves for over an hour: choose a part with --start, --end')
    limits = [(joint.limits.lower, joint.limits.upper) for joint in robot.model.coordinate_joints()]
    lower, upper = np.transpose(limits)
    inside = np.clip(log.position, lower, upper)
    _refuse(robot, log, log.position - inside, _PAST_LIMIT, 'is outside its limits')
    _refuse(robot, log, np.diff(log.position, axis=0), _UNSEEN, 'jumps, or the log has a gap')

    fine_step = STEP / _FINE_STEPS
    weights = np.hanning(2 * round(0.5 * window / fine_step) + 1)
    weights /= weights.sum()
    margin = 0.5 * window + 3 * STEP  # Beyond its ends, the recording keeps its end poses.
    time = np.arange(-margin, log.duration + margin, fine_step)
    columns = []
    for recorded in inside.T:
        even = np.interp(time, log.time - log.time[0], recorded)
        columns.append(np.convolve(np.pad(even, len(weights) // 2, 'edge'), weights, 'valid'))
    position = np.clip(np.column_stack(columns), lower, upper)  # Against rounding alone.
    velocity = np.gradient(position, fine_step, axis=0)
    rows = slice(None, None, _FINE_STEPS)
    return replace(
        log,
        time=log.time[0] + time[rows],
        position=position[rows],
        velocity=velocity[rows],
        effort=np.full_like(position[rows], np.nan),
        contact=None,
        others={},
    )


def _without_waits(robot: Robot, log: Log) -> Log:
    """From the last sample at the first pose to the first sample at the last pose."""
    tolerance = _AT_REST * joint_units(robot)
    has_left, is_to_come = (
        np.flatnonzero((np.abs(log.position - pose) > tolerance).any(axis=1))
        for pose in log.position[[0, -1]]
    )
    if not (len(has_left) and len(is_to_come)):
        raise ArgumentError(f'{log.name}: no joint moves')
    first, last = sorted((has_left[0] - 1, is_to_come[-1] + 1))
    moving = log[first : last + 2]
    position = moving.position.copy()
    position[[0, -1]] = log.position[[0, -1]]
    return replace(moving, position=position)


def _refuse(robot: Robot, log: Log, values: Array, most: float, fault: str) -> None:
    rows, joints = np.nonzero(np.abs(values) > most * joint_units(robot))
    if len(rows):
        when = log.time[rows[0]]
        raise ArgumentError(f'{log.name}: at {when:.3f} s, {log.joints[joints[0]]} {fault}')
