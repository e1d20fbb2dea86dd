"""What the loop publishes about contacts."""

import math
import time
from functools import lru_cache
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.serialization import serialize_message
from rclpy.time import Time
from sensor_msgs.msg import JointState

from robodyn_interfaces.msg import Collision
from robodyn_ros.control.arm import Arm
from robodyn_ros.estimation.collision import CollisionMonitor, State
from robodyn_ros.estimation.collision.detector import Event
from robodyn_ros.node import wire
from robodyn_ros.node.mailboxes import Letters, Outbox

_REPEAT_PERIOD = 0.1


class CollisionOutputs:
    """The publishers of the monitor's estimates and state. Stamps are in ns.

    Attributes:
        last_state: The monitor's `state` and `latched`, as they were last published.
    """

    def __init__(self, node: Any) -> None:
        self._predicted = Outbox(node, JointState, '~/predicted_effort')
        self._external = Outbox(node, JointState, '~/external_torque')
        self._wrench = Outbox(node, WrenchStamped, '~/external_wrench')
        self._collision = Outbox(node, Collision, '~/collision')
        self._efforts = wire.JointStateWriter([])
        self._wrenches = wire.StampedWriter(6)
        self._link = ''
        self.last_state: tuple[State | None, bool] = (None, False)
        self._repeat_at = -math.inf
        self._is_predicted_heard = self._is_external_heard = self._is_wrench_heard = False

    def configure(self, arm: Arm) -> None:
        """Take the joint names and the wrench's link from `arm`."""
        self._link = arm.wrench_link
        self._efforts = wire.JointStateWriter(arm.names)
        self._wrenches = wire.StampedWriter(6, self._link)

    def count_subscribers(self) -> None:
        """Start or stop each estimate. Call it often, but not at every tick."""
        self._is_predicted_heard = bool(self._predicted.listeners())
        self._is_external_heard = bool(self._external.listeners())
        self._is_wrench_heard = bool(self._wrench.listeners())

    def write_estimates(self, monitor: CollisionMonitor, stamp: int) -> Letters:
        """Each costs some work, so only those that someone listens to."""
        letters = []
        if self._is_predicted_heard and monitor.can_predict:
            effort = monitor.predicted_effort.tolist()
            letters.append((self._predicted, self._efforts.write_efforts(stamp, effort)))
        if self._is_external_heard and monitor.is_ready:
            torque = monitor.external_floats()
            letters.append((self._external, self._efforts.write_efforts(stamp, torque)))
        if self._is_wrench_heard and monitor.is_ready:
            wrench = monitor.wrench(self._link).tolist()
            letters.append((self._wrench, self._wrenches.write(stamp, wrench)))
        return letters

    def publish_state(self, monitor: CollisionMonitor | None, stamp: int) -> None:
        """If it changed, or is due again. That goes by real time, so it is heard in a pause."""
        current = (monitor.state, monitor.latched) if monitor else (State.UNKNOWN, False)
        now = time.monotonic()
        if current == self.last_state and now < self._repeat_at:
            return
        if now >= self._repeat_at:
            self._repeat_at = max(self._repeat_at + _REPEAT_PERIOD, now)
        self.last_state = current
        if self._collision.listeners():
            reason = monitor.reason if monitor else 'there is no robot description yet'
            data = _serialized(*current, reason, monitor.event if monitor else None)
            self._collision.send(wire.restamp(data, max(stamp, 0)))


@lru_cache(maxsize=1)  # Most messages repeat the last one.
def _serialized(state: State, latched: bool, reason: str, event: Event | None) -> bytes:
    message = Collision(state=int(state), latched=latched, reason=reason)
    if event:
        message.link = event.link
        message.joints = list(event.joints)
        message.peak = float(event.peak)
        message.start = _time(round(event.start * 1e9))
    return bytes(serialize_message(message))


def _time(nanoseconds: int) -> Any:
    return Time(nanoseconds=max(nanoseconds, 0)).to_msg()
