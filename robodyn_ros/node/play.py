"""The ROS side of `robodyn play`: joint states in, trajectories out."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import rclpy
from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import RobodynError, listing
from robodyn_ros.motion.playback import Trajectory
from robodyn_ros.node.messages import trajectory_message

_FRESH = 1.0  # Seconds for which a measured position counts.
_DISCOVERY = 0.3  # A subscriber may learn of us a little later than we learn of it.


class Link:
    """To a robot: where its joints are, and the topic of its trajectory controller."""

    def __init__(self, node: Any, joints: Sequence[str], topic: str, states_topic: str) -> None:
        self._joints = list(joints)
        self._is_interrupted = False
        self._latest = dict.fromkeys(joints, (math.nan, -math.inf))
        try:
            self._publisher = node.create_publisher(JointTrajectory, topic, 1)
            self._subscription = node.create_subscription(
                JointState, states_topic, self._receive, qos_profile_sensor_data
            )
        except NameValidationException as error:
            raise RobodynError(str(error)) from None
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)

    def connect(self, timeout: float) -> None:
        self.wait(timeout, lambda: self._publisher.get_subscription_count() and not self._stale())
        if not self._publisher.get_subscription_count():
            raise RobodynError(f'nothing subscribes to {self._publisher.topic_name}')
        self.wait(_DISCOVERY)

    def wait(self, seconds: float, is_done: Callable[[], object] = lambda: False) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not is_done():
            self._executor.spin_once(timeout_sec=0.02)
            self.raise_if_interrupted()

    def interrupt(self) -> None:
        """For a signal handler. If it raised inside rclpy, that would become another error."""
        self._is_interrupted = True

    def raise_if_interrupted(self) -> None:
        if self._is_interrupted:
            self._is_interrupted = False
            raise KeyboardInterrupt

    def pose(self) -> Array:
        if stale := self._stale():
            topic = self._subscription.topic_name
            raise RobodynError(f'{topic} gives no recent position of {listing(stale)}')
        return np.array([position for position, _ in self._latest.values()])

    def send(self, trajectory: Trajectory) -> None:
        """With no stamp, so that it starts on arrival, whatever the controller's clock."""
        self._publisher.publish(trajectory_message(self._joints, *trajectory))

    def close(self) -> None:
        self._executor.shutdown()

    def _receive(self, message: Any) -> None:
        if len(message.name) == len(message.position):
            for name, position in zip(message.name, message.position, strict=True):
                if name in self._latest and math.isfinite(position):
                    self._latest[name] = position, time.monotonic()

    def _stale(self) -> list[str]:
        now = time.monotonic()
        return [name for name, (_, arrival) in self._latest.items() if now - arrival > _FRESH]


@contextmanager
def link(joints: Sequence[str], topic: str, states_topic: str) -> Iterator[Link]:
    with ExitStack() as stack:
        context = rclpy.Context()
        # rclpy's own handlers would shut ROS down before the arm could be told to stop.
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(context.shutdown)
        node = rclpy.create_node(f'robodyn_play_{os.getpid()}', context=context)
        stack.callback(node.destroy_node)
        opened = Link(node, joints, topic, states_topic)
        stack.callback(opened.close)
        yield opened
