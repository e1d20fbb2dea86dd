"""Feed a log to a monitor, as the node feeds it joint states."""

from collections.abc import Callable, Iterator

import numpy as np

from robodyn_ros.estimation.collision.monitor import CollisionMonitor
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
