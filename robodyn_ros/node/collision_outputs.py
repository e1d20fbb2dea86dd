"""What the loop publishes about contacts."""

import math
import time
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.time import Time
from sensor_msgs.msg import JointState

from robodyn_interfaces.msg import Collision
from robodyn_ros.control.arm import Arm
from robodyn_ros.estimation.collision import CollisionMonitor, State
from robodyn_ros.node import wire
from robodyn_ros.node.mailboxes import Outbox

_DEPTH = 10
_REPEAT_PERIOD = 0.1


class CollisionOutputs:
    """The publishers of the monitor's estimates and state. Stamps are in ns."""

    def __init__(self, node: Any) -> None:
        self._predicted = Outbox(node, JointState, '~/predicted_effort')
        self._external = Outbox(node, JointState, '~/external_torque')
        self._wrench = Outbox(node, WrenchStamped, '~/external_wrench')
        self._collision = node.create_publisher(Collision, '~/collision', _DEPTH)
        self._efforts = wire.JointStateWriter([])
        self._wrenches = wire.StampedWriter()
        self._link = ''
        self._last: tuple[State, bool] | None = None
        self._repeat_at = -math.inf

    def configure(self, arm: Arm) -> None:
        """Take the joint names and the wrench's link from `arm`."""
        self._link = arm.wrench_link
        self._efforts = wire.JointStateWriter(arm.names)
        self._wrenches = wire.StampedWriter(self._link)

    def publish_estimates(self, monitor: CollisionMonitor, stamp: int) -> None:
        """Each costs some work, so only those that someone listens to."""
        if monitor.can_predict and self._predicted.listeners():
            effort = monitor.predicted_effort.tolist()
            self._predicted.send(self._efforts.write_efforts(stamp, effort))
        if not monitor.is_ready:
            return
        if self._external.listeners():
            torque = monitor.external_torque.tolist()
            self._external.send(self._efforts.write_efforts(stamp, torque))
        if self._wrench.listeners():
            self._wrench.send(self._wrenches.write(stamp, monitor.wrench(self._link).tolist()))

    def publish_state(self, monitor: CollisionMonitor | None, stamp: int) -> None:
        """If it changed, or is due again. That goes by real time, so it is heard in a pause."""
        current = (monitor.state, monitor.latched) if monitor else (State.UNKNOWN, False)
        now = time.monotonic()
        if current == self._last and now < self._repeat_at:
            return
        if now >= self._repeat_at:
            self._repeat_at = max(self._repeat_at + _REPEAT_PERIOD, now)
        self._last = current
        message = Collision(state=int(current[0]), latched=current[1])
        message.header.stamp = _time(stamp)
        message.reason = monitor.reason if monitor else 'there is no robot description yet'
        if event := monitor and monitor.event:
            message.link = event.link
            message.joints = list(event.joints)
            message.peak = float(event.peak)
            message.start = _time(round(event.start * 1e9))
        self._collision.publish(message)


def _time(nanoseconds: int) -> Any:
    return Time(nanoseconds=max(nanoseconds, 0)).to_msg()
