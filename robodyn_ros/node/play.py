"""The ROS side of `robodyn play`: joint states in, trajectories out."""

import math
import os
import signal
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from rclpy.exceptions import NameValidationException
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import RobodynError, listing
from robodyn_ros.motion.playback import Trajectory
from robodyn_ros.node.client import ClientNode
from robodyn_ros.node.messages import trajectory_message

_MAX_AGE = 1.0  # Seconds for which a measured position counts.
_DISCOVERY = 0.3  # A subscriber may learn of us this many seconds later than we learn of it.


class ArmConnection(ClientNode):
    """Reads where a robot's joints are, and publishes to its trajectory controller.

    A kill or a closed terminal counts as Ctrl-C, so that the robot is stopped then too.

    Args:
        joints: The joints' names, in the order of every vector.
    """

    def __init__(self, joints: Sequence[str]) -> None:
        signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        super().__init__(f'robodyn_play_{os.getpid()}', signals)
        # By joint: its position, and when that arrived.
        self._latest = dict.fromkeys(joints, (math.nan, -math.inf))

    def connect(self, topic: str, states_topic: str, timeout: float) -> None:
        """Wait for a controller and for every joint's position. Call this first.

        Args:
            topic: The controller's `trajectory_msgs/JointTrajectory` topic.
            states_topic: The robot's `sensor_msgs/JointState` topic.
            timeout: The longest wait, in s. Positions that are still missing make `pose` raise.

        Raises:
            RobodynError: A topic's name is invalid, or nothing subscribes to `topic`.
        """
        try:
            self._publisher = self.node.create_publisher(JointTrajectory, topic, 1)
            self._subscription = self.node.create_subscription(
                JointState, states_topic, self._receive, qos_profile_sensor_data
            )
        except NameValidationException as error:
            raise RobodynError(str(error)) from None
        self.wait(timeout, lambda: self._publisher.get_subscription_count() and not self._stale())
        if not self._publisher.get_subscription_count():
            raise RobodynError(f'nothing subscribes to {self._publisher.topic_name}')
        self.wait(_DISCOVERY)

    def pose(self) -> Array:
        """Return the latest measured positions in rad or m, shape (joints,).

        Raises:
            RobodynError: A joint's position is missing, or more than a second old.
        """
        if stale := self._stale():
            topic = self._subscription.topic_name
            raise RobodynError(f'{topic} gives no recent position of {listing(stale)}')
        return np.array([position for position, _ in self._latest.values()])

    def is_reliable(self) -> bool:
        """Return whether DDS itself repeats a lost trajectory, for every subscriber.

        On Fast DDS it does not for joint_trajectory_controller, which subscribes as best effort.
        """
        readers = self.node.get_subscriptions_info_by_topic(self._publisher.topic_name)
        return {each.qos_profile.reliability for each in readers} == {ReliabilityPolicy.RELIABLE}

    def sender(self, trajectory: Trajectory) -> Callable[[], None]:
        """Return a function that publishes the trajectory, with the slow conversion done already.

        It has no stamp, so that it starts on arrival, on any controller's clock. With a stamp, a
        second copy would make a slowed controller jump ahead to where its clock says it should be.
        """
        return partial(self._publisher.publish, trajectory_message(list(self._latest), *trajectory))

    def _receive(self, message: Any) -> None:
        if len(message.name) == len(message.position):
            for name, position in zip(message.name, message.position, strict=True):
                if name in self._latest and math.isfinite(position):
                    self._latest[name] = position, time.monotonic()

    def _stale(self) -> list[str]:
        now = time.monotonic()
        return [name for name, (_, arrival) in self._latest.items() if now - arrival > _MAX_AGE]
