"""Turn a log into smooth, evenly spaced motion with its acceleration."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros._util.optional import require
from robodyn_ros.errors import ArgumentError
from robodyn_ros.logs.log import Log, LogError
from robodyn_ros.robot import Robot

CUTOFF = 5.0
"""The default cutoff of the low-pass filter, in Hz."""
TRIM = 0.2
"""The seconds that are dropped at each end by default, where the filter has not settled."""
_ORDER = 4
_FEWEST_SAMPLES = 16
_LOWEST_CUTOFF = 1e-3  # Hz. Far below, the filter's equations are singular.
_HIGHEST_CUTOFF = 0.45  # Of the sample rate.
_SAMPLES_PER_PERIOD = 10  # Of the cutoff, when thinning.


@dataclass(frozen=True, eq=False)
class SmoothMotion:
    """Filtered, evenly spaced samples without a gap. Indexing it selects samples.

    Attributes:
        time: The log's own stamps in s, shape (samples,).
        position: In rad or m, shape (samples, joints).
        velocity: In rad/s or m/s, the same shape.
        acceleration: In rad/s² or m/s², the same shape.
        effort: In the driver's unit, the same shape.
    """

    time: Array
    position: Array
    velocity: Array
    acceleration: Array
    effort: Array

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Indices) -> SmoothMotion:
        return SmoothMotion(*(values[rows] for values in vars(self).values()))


def smooth(
    log: Log, cutoff: float = CUTOFF, trim: float = TRIM, thin: bool = False
) -> list[SmoothMotion]:
    """Resample a log evenly, low-pass it without delay, and differentiate its velocity.

    Args:
        log: The recording, which may have uneven steps and gaps.
        cutoff: Of the low-pass filter, in Hz.
        trim: The seconds to drop at both ends of each segment between gaps.
        thin: Keep only about ten samples per period of the cutoff. The rest add memory and no
            information.

    Returns:
        One motion for each segment between gaps that is long enough, in order of time.

    Raises:
        ArgumentError: `cutoff` is below 0.001 Hz, or `trim` is negative.
        LogError: No segment is long enough.
    """
    if not cutoff >= _LOWEST_CUTOFF:
        raise ArgumentError(f'cutoff is {cutoff:g}: it must be at least {_LOWEST_CUTOFF:g} Hz')
    if not trim >= 0.0:
        raise ArgumentError(f'trim is {trim:g}: it must not be negative')
    step = log.step
    shortest = max(_FEWEST_SAMPLES * step, 2 * trim + 3 * step)
    segments = [segment for segment in log.segments() if segment.duration >= shortest]
    if not (segments and step > 0.0):
        raise LogError(
            f'{log.name} is too short: it needs more than {_FEWEST_SAMPLES} samples and '
            f'{2 * trim:g} s without a gap'
        )
    return [_smooth(segment, step, cutoff, trim, thin) for segment in segments]


def without_effort_lag(motion: SmoothMotion, robot: Robot) -> SmoothMotion:
    """Undo the driver's own first-order low-pass on effort.

        effort' = effort + d(effort)/dt / (2π · effort_cutoff)

    Args:
        motion: Filtered motion, with a column for each joint of `robot`.
        robot: Its calibration gives each joint's `effort_cutoff` in Hz, or zero for no filter.

    Returns:
        The same motion, with the effort as it was before the driver filtered it.
    """
    cutoffs = np.array([joint.effort_cutoff for joint in robot.model.coordinate_joints()])
    if not cutoffs.any() or len(motion) < 2:
        return motion
    lags = 1 / (2 * np.pi * np.where(cutoffs > 0.0, cutoffs, np.inf))
    slope = np.gradient(motion.effort, motion.time - motion.time[0], axis=0)
    return replace(motion, effort=motion.effort + lags * slope)


def low_pass(values: Array, step: float, cutoff: float) -> Array:
    """Run a fourth-order Butterworth filter forward and backward, so that it adds no delay.

    Args:
        values: Evenly spaced samples along the first axis.
        step: The time between two samples, in s.
        cutoff: In Hz. It is lowered to 45% of the sample rate if it is above that.

    Returns:
        The filtered values, in the same shape and unit.
    """
    signal = require('scipy.signal', 'filtering a log')
    sections = _butterworth(min(cutoff * step, _HIGHEST_CUTOFF))
    # SciPy pads by 15 samples, too few for the filter to settle in a fast log.
    padding = min(max(round(2 / (cutoff * step)), 15), len(values) - 1)
    return np.asarray(signal.sosfiltfilt(sections, values, axis=0, padlen=padding))


@lru_cache(maxsize=16)
def _butterworth(cutoff: float) -> Array:
    """The cutoff is a share of the sample rate. Designing the filter takes longer than using it."""
    signal = require('scipy.signal', 'filtering a log')
    return np.asarray(signal.butter(_ORDER, 2 * cutoff, output='sos'))


def _smooth(log: Log, step: float, cutoff: float, trim: float, thin: bool) -> SmoothMotion:
    elapsed = log.time - log.time[0]
    grid = np.arange(int(elapsed[-1] / step + 1e-3) + 1) * step
    margin = round(trim / step)
    stride = max(1, int(1 / (_SAMPLES_PER_PERIOD * cutoff * step) + 1e-3)) if thin else 1
    kept = slice(margin, len(grid) - margin, stride)
    time = log.time[0] + grid[kept]
    motion = SmoothMotion(time, *(np.empty((len(time), len(log.joints))) for _ in range(4)))

    def filtered(values: Array) -> Array:
        return low_pass(np.interp(grid, elapsed, values), step, cutoff)

    for joint in range(len(log.joints)):  # One column at a time keeps the scratch memory small.
        velocity = filtered(log.velocity[:, joint])
        motion.position[:, joint] = filtered(log.position[:, joint])[kept]
        motion.velocity[:, joint] = velocity[kept]
        motion.acceleration[:, joint] = np.gradient(velocity, step)[kept]
        motion.effort[:, joint] = filtered(log.effort[:, joint])[kept]
    return motion
