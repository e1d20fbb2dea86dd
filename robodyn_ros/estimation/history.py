"""Follow the memory of a robot's gears through a log, and predict the effort with it."""

import math
from functools import cached_property

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.codegen.compiled import Kernels
from robodyn_ros.estimation.filters import SmoothMotion, low_pass
from robodyn_ros.kernels.kernel import like
from robodyn_ros.logs.log import Log
from robodyn_ros.model.drive import Drive
from robodyn_ros.model.tree import Ratios
from robodyn_ros.robot import Robot

_LEAD = 1.0  # The seconds before and after a motion in which the filter settles.
_SAMPLES_PER_PERIOD = 40  # Of the cutoff. More would only take time.


class History:
    """The states of the gears' friction at the samples of a filtered motion.

    They follow the log's own positions, because filtered ones ring at every stop. They are then
    low-passed as the effort was.

    Args:
        log: The recording.
        motion: Any samples of one of the motions that `smooth` made of it.
        cutoff: The frequency at which it was filtered, in Hz.
    """

    def __init__(self, log: Log, motion: SmoothMotion, cutoff: float) -> None:
        self._whole = log
        self._motion = motion
        self._cutoff = cutoff
        self._states: dict[tuple[Ratios, float], Array] = {}

    @cached_property
    def _log(self) -> Log:
        """The rows around the motion."""
        time = self._motion.time
        first, last = np.searchsorted(self._whole.time, [time[0] - _LEAD, time[-1] + _LEAD])
        near = self._whole[first:last]
        return near[:: max(1, int(1 / (_SAMPLES_PER_PERIOD * self._cutoff * near.step)))]

    def state(self, ratios: Ratios, travel: float) -> Array:
        """Follow one state z of one drive. It starts as if the gear had settled into its motion.

        Args:
            ratios: The drive's position, from the log's columns.
            travel: The distance that takes z from 0 to 1, in rad or m.

        Returns:
            Its filtered value at each sample of the motion, shape (samples,).
        """
        if (ratios, travel) not in self._states:
            log = self._log
            weights = np.zeros(len(log.joints))
            for column, ratio in ratios:
                weights[column] += ratio
            angle = log.position @ weights
            start = math.tanh(log.velocity[0] @ weights / Drive().friction_speed)
            raw = clipped_sum(start, np.diff(angle, prepend=angle[0]) / travel)
            step = log.step
            grid = log.time[0] + np.arange(int(log.duration / step) + 2) * step
            filtered = low_pass(np.interp(grid, log.time, raw), step, self._cutoff)
            self._states[ratios, travel] = np.interp(self._motion.time, grid, filtered)
        return self._states[ratios, travel]

    def predicted_effort(self, robot: Robot) -> Array:
        """Compute `Robot.predicted_effort` along the motion, with the gears' memory.

        Args:
            robot: Its joints are the log's.

        Returns:
            In the driver's unit, shape (samples, joints).
        """
        model = robot.model
        motion = self._motion
        effort = robot.predicted_effort(motion.position, motion.velocity, motion.acceleration)
        if not model.tree.has_gear_terms:
            return effort
        memory = [
            self.state(ratios, travel)
            for body, ratios in model.tree.drives
            for drive in [model.joint_of(body)]
            for travel in (drive.presliding_travel, drive.hysteresis_travel)
        ]
        memory_torque = Kernels(model, like(robot.backend))['memory_torque']
        added = memory_torque(np.transpose(memory), motion.position, motion.velocity)
        return np.asarray(effort + added * [joint.scale for joint in model.velocity_joints()])


def clipped_sum(start: float, changes: Array) -> Array:
    """Compute z ← clip(z + change, -1, 1) from `start`, for changes of shape (N,).

    Any run of such steps is again a shift and a clip. So about √N runs are taken side by side, and
    then joined, which spares a Python loop over a long log.

    Returns:
        z after each change, shape (N,).
    """
    length = math.isqrt(len(changes)) + 1
    runs = np.pad(changes, (0, -len(changes) % length)).reshape(-1, length).T
    bounds = np.empty((length + 1, 2, runs.shape[1]))  # Where each run gets from -1, and from 1.
    bounds[0] = [[-1.0], [1.0]]
    for step, change in enumerate(runs):
        bounds[step + 1] = np.minimum(np.maximum(bounds[step] + change, -1.0), 1.0)
    shifts = np.cumsum(runs, axis=0)
    starts = [start]
    for shift, lowest, highest in zip(shifts[-1], *bounds[-1], strict=True):
        starts.append(min(max(starts[-1] + shift, lowest), highest))
    states: Array = np.clip(shifts + starts[:-1], bounds[1:, 0], bounds[1:, 1])
    return states.T.ravel()[: len(changes)]
