"""Turn a log into smooth, evenly spaced motion with its acceleration."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros._util.optional import require
from robodyn_ros.errors import ArgumentError
from robodyn_ros.logs.log import Log, LogError
from robodyn_ros.robot import Robot

CUTOFF = 5.0
TRIM = 0.2
_ORDER = 4
_FEWEST_SAMPLES = 16
_LOWEST_CUTOFF = 1e-3  # Hz. Far below, the filter's equations are singular.
_HIGHEST_CUTOFF = 0.45  # Of the sample rate.
_SAMPLES_A_PERIOD = 10  # Of the cutoff, when thinning.


@dataclass(frozen=True, eq=False)
class Motion:
    """A stretch without gaps: one row a sample and one column a joint."""

    time: Array
    position: Array
    velocity: Array
    acceleration: Array
    effort: Array

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Indices) -> Motion:
        return Motion(*(values[rows] for values in vars(self).values()))


def smooth(
    log: Log, cutoff: float = CUTOFF, trim: float = TRIM, thin: bool = False
) -> list[Motion]:
    """Resample evenly, filter without delay at `cutoff` Hz, differentiate, and trim each end.

    Each stretch between gaps gives one `Motion`; one that is too short gives none. `thin` keeps
    only about ten samples a period of the cutoff: the rest add memory and no information.
    """
    if not cutoff >= _LOWEST_CUTOFF:
        raise ArgumentError(f'cutoff is {cutoff:g}: it must be at least {_LOWEST_CUTOFF:g} Hz')
    if not trim >= 0.0:
        raise ArgumentError(f'trim is {trim:g}: it must not be negative')
    step = log.step
    motions = [
        _smooth(segment, step, cutoff, trim, thin)
        for segment in log.segments()
        if segment.duration >= max(_FEWEST_SAMPLES * step, 2 * trim + 3 * step) > 0.0 < step
    ]
    if not motions:
        raise LogError(
            f'{log.name} is too short: it needs more than {_FEWEST_SAMPLES} samples and '
            f'{2 * trim:g} s without a gap'
        )
    return motions


def without_effort_lag(motion: Motion, robot: Robot) -> Motion:
    """Undo the driver's own first-order low-pass, where the calibration declares one."""
    cutoffs = np.array([joint.effort_cutoff for joint in robot.model.coordinate_joints()])
    if not cutoffs.any() or len(motion) < 2:
        return motion
    lags = 1 / (2 * np.pi * np.where(cutoffs > 0.0, cutoffs, np.inf))
    slope = np.gradient(motion.effort, motion.time - motion.time[0], axis=0)
    return replace(motion, effort=motion.effort + lags * slope)


def low_pass(values: Array, step: float, cutoff: float) -> Array:
    """A fourth-order Butterworth filter, run forward and backward along the first axis."""
    signal = require('scipy.signal', 'filtering a log')
    sections = signal.butter(_ORDER, 2 * min(cutoff * step, _HIGHEST_CUTOFF), output='sos')
    # SciPy pads by 15 samples, too few for the filter to settle in a fast log.
    padding = min(max(round(2 / (cutoff * step)), 15), len(values) - 1)
    filtered: Array = signal.sosfiltfilt(sections, values, axis=0, padlen=padding)
    return filtered


def _smooth(log: Log, step: float, cutoff: float, trim: float, thin: bool) -> Motion:
    elapsed = log.time - log.time[0]
    grid = np.arange(int(elapsed[-1] / step + 1e-3) + 1) * step
    margin = round(trim / step)
    stride = max(1, int(1 / (_SAMPLES_A_PERIOD * cutoff * step) + 1e-3)) if thin else 1
    kept = slice(margin, len(grid) - margin, stride)
    time = log.time[0] + grid[kept]
    motion = Motion(time, *(np.empty((len(time), len(log.joints))) for _ in range(4)))

    def filtered(values: Array) -> Array:
        return low_pass(np.interp(grid, elapsed, values), step, cutoff)

    for joint in range(len(log.joints)):  # One column at a time keeps the scratch memory small.
        velocity = filtered(log.velocity[:, joint])
        motion.position[:, joint] = filtered(log.position[:, joint])[kept]
        motion.velocity[:, joint] = velocity[kept]
        motion.acceleration[:, joint] = np.gradient(velocity, step)[kept]
        motion.effort[:, joint] = filtered(log.effort[:, joint])[kept]
    return motion
