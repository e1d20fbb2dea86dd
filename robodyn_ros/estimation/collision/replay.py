"""Feed a log to a monitor, as the node feeds it joint states."""

from collections.abc import Callable, Iterator

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.estimation.collision.monitor import CollisionMonitor
from robodyn_ros.estimation.velocity import next_velocity
from robodyn_ros.logs.log import Log
from robodyn_ros.robot import Robot

HELD_TOLERANCE = 1e-3
"""In rad or m: a held joint that moved less is not worth a new model."""
_ROWS_PER_REPORT = 1024


def replay(
    monitor: CollisionMonitor,
    robot: Robot,
    log: Log,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Iterator[int]:
    """Give a monitor each sample of a log in turn, and interrupt it at the end.

    The log's contact labels are never read.

    Args:
        monitor: Made for `log.robot(robot)`.
        robot: The whole calibrated robot. Its joints that are not in use, such as a gripper's,
            follow their last known position in the log.
        log: The samples.
        progress: Called now and then with the fraction that is done, from 0 to 1.

    Yields:
        Each row's index, once the monitor has taken it in.
    """
    held = dict.fromkeys(log.others, np.inf)
    velocity = _causal_velocity(log)
    for row, stamp in enumerate(map(float, log.time)):
        if any(abs(log.others[name].item(row) - held[name]) > HELD_TOLERANCE for name in held):
            held = {name: positions.item(row) for name, positions in log.others.items()}
            monitor.set_robot(robot.with_joints(log.joints, held))
        monitor.update(stamp, log.position[row], velocity[row], log.effort[row])
        yield row
        if not row % _ROWS_PER_REPORT:
            progress(row / len(log))
    progress(1.0)
    monitor.interrupt('the log has ended')


def _causal_velocity(log: Log) -> Array:
    """A log's derived velocities look ahead. Thresholds set on them are too low for the node's."""
    velocity = log.velocity.copy() if log.without_velocity else log.velocity
    for column in map(log.joints.index, log.without_velocity):
        speeds = [float(velocity[0, column])]
        moves = np.diff(log.position[:, column]).tolist()
        for moved, step in zip(moves, np.diff(log.time).tolist(), strict=True):
            speeds.append(next_velocity(speeds[-1], moved, step))
        velocity[:, column] = speeds
    return velocity
