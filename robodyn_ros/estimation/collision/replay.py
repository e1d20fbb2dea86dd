"""Feed a log to a monitor, as the node feeds it joint states."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from robodyn_ros.estimation.collision.monitor import CollisionMonitor
from robodyn_ros.estimation.velocity import next_velocity
from robodyn_ros.logs.log import Log
from robodyn_ros.robot import Robot

_MOVED = 1e-3
_BLOCK = 1024


def replay(
    monitor: CollisionMonitor,
    robot: Robot,
    log: Log,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Iterator[int]:
    """Yield each row's index once the monitor has taken it in. The labels are never read.

    `robot` is the whole robot: joints that are not in use follow their last known position.
    """
    log = _with_live_velocities(log)
    others = list(log.others)
    held = [np.inf] * len(others)
    for start in range(0, len(log), _BLOCK):
        block = log[start : start + _BLOCK]
        samples = np.stack([block.position, block.velocity, block.effort], axis=1)
        positions = np.reshape(list(block.others.values()), (-1, len(block))).T.tolist()
        for row, stamp in enumerate(block.time.tolist()):
            if any(abs(a - b) > _MOVED for a, b in zip(positions[row], held, strict=True)):
                held = positions[row]
                monitor.set_robot(
                    robot.with_joints(log.joints, dict(zip(others, held, strict=True)))
                )
            monitor.update(stamp, *samples[row])
            yield start + row
        progress((start + len(block)) / len(log))
    monitor.interrupt('the log has ended')


def _with_live_velocities(log: Log) -> Log:
    """A log's derived velocities look ahead. Thresholds set on them are too low for the node's."""
    if not log.without_velocity:
        return log
    velocity, steps = log.velocity.copy(), np.diff(log.time).tolist()
    for column in map(log.joints.index, log.without_velocity):
        speeds = [float(velocity[0, column])]
        for moved, step in zip(np.diff(log.position[:, column]).tolist(), steps, strict=True):
            speeds.append(next_velocity(speeds[-1], moved, step))
        velocity[:, column] = speeds
    return replace(log, velocity=velocity)
