"""What the loop subscribes to, and the clock that it goes by."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.clock import ClockType
from rclpy.time import Time
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray

from robodyn_ros._util.optional import require
from robodyn_ros.control import sources
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.control.settings import Settings
from robodyn_ros.node import wire
from robodyn_ros.node.mailboxes import Inbox, simulated_clock
from robodyn_ros.node.messages import waypoint
from robodyn_ros.trust.lateness import Lateness

# The queue holds a quarter of a second of a 1 kHz driver, for the observer needs every sample.
_STATE_DEPTH = 256
_IMU_DEPTH = 32
_IDLE_PERIOD = 0.02
# rclpy's own clock only stamps diagnostics and the like, so it may lag by this many real seconds.
_RCLPY_CLOCK_LAG = 0.05


class Inputs:
    """Joint states, the IMU, streamed references and /clock, taken without the executor.

    Args:
        node: The rclpy node to subscribe on.
        on_sample: Is called after each complete sample of the joint states.

    Attributes:
        states: The inbox of joint_states.
        clock: The inbox of /clock under simulated time, and else None. Because the loop takes it
            too, it never acts on a clock that lags.
    """

    def __init__(self, node: Any, on_sample: Callable[[Pipeline], None]) -> None:
        self.states = Inbox.subscribe(node, JointState, 'joint_states', _STATE_DEPTH)
        self.clock = simulated_clock(node)
        self._node = node
        self._on_sample = on_sample
        self._accelerations = Inbox.subscribe(node, Float64MultiArray, '~/desired_acceleration', 8)
        self._controller_states: Inbox | None = None
        self._imu: Inbox | None = None
        self._reader = wire.JointStateReader()
        self._stream_lateness = Lateness()
        self._looked_at = 0.0
        self._simulated_time = 0.0
        self._rclpy_clock_due = 0.0

    def subscribe(self, settings: Settings) -> None:
        """Subscribe to what the settings need. Raises RobodynError if a package is missing."""
        if settings.imu_link and self._imu is None:
            self._imu = Inbox.subscribe(self._node, Imu, '~/imu', _IMU_DEPTH)
        source = settings.source
        if source == sources.CONTROLLER_STATE and self._controller_states is None:
            messages = require('control_msgs.msg', 'reference_source controller_state')
            kind = messages.JointTrajectoryControllerState
            topic = f'~/{source.topic}'
            self._controller_states = Inbox.subscribe(self._node, kind, topic, depth=1, raw=False)

    def now(self) -> float:
        """The node's time, in seconds."""
        return self._simulated_time if self.clock else time.time()

    def take_clock(self) -> None:
        """Bring simulated time up to date, for rclpy too. In real time it does nothing."""
        if not self.clock:
            return
        for data, _ in self.clock.drain_with_info():
            seconds, nanoseconds = wire.read_time(data)
            self._simulated_time = seconds + nanoseconds * 1e-9
        if time.monotonic() >= self._rclpy_clock_due:
            self._rclpy_clock_due = time.monotonic() + _RCLPY_CLOCK_LAG
            stamp = max(round(self._simulated_time * 1e9), 0)
            now = Time(nanoseconds=stamp, clock_type=ClockType.ROS_TIME)
            self._node.get_clock().set_ros_time_override(now)

    def take_states(self, pipeline: Pipeline) -> bool:
        """Give it the waiting joint states, and return whether they completed a sample.

        Args:
            pipeline: Already advanced to the present time.
        """
        now = pipeline.now
        if self._imu:  # First, so that the states are judged under the gravity of their time.
            for data, info in self._imu.drain_with_info():
                pipeline.take_imu(wire.read_imu(data), self._times(info, now)[0])
        has_sample = False
        for data, info in self.states.drain_with_info():
            arrival, sent = self._times(info, now)
            if pipeline.take_state(self._reader.read(data), arrival, sent):
                has_sample = True
                self._on_sample(pipeline)
        pipeline.notice_silence()
        return has_sample

    def take_references(self, pipeline: Pipeline) -> None:
        """Give it the waiting samples of either stream."""
        # Looking into an inbox costs time, and an unexpected sample only earns a warning.
        is_expected = pipeline.arm.source is sources.ACCELERATION
        if is_expected or abs(pipeline.now - self._looked_at) > _IDLE_PERIOD:
            self._looked_at = pipeline.now
            for data, info in self._accelerations.drain_with_info():
                pipeline.take_acceleration(wire.read_array(data), self._due(info, pipeline.now))
        if self._controller_states:
            for state, info in self._controller_states.drain_with_info():
                due = self._due(info, pipeline.now)
                pipeline.take_controller_state(state.joint_names, waypoint(state.reference), due)

    def discard(self) -> None:
        """Throw away what waits, so that it cannot pass for new later on."""
        inboxes = (self.states, self._imu, self._accelerations, self._controller_states)
        for inbox in filter(None, inboxes):
            inbox.drain()

    def _times(self, info: dict[str, int], now: float) -> tuple[float, float]:
        """When a message arrived, and when it was sent on its sender's clock (zero if unknown).

        Cyclone DDS gives the time of the take as the arrival, or none. That a message waited in
        a queue then shows only in the time at which it was sent.
        """
        if self.clock:
            return now, 0.0
        arrival = info['received_timestamp'] * 1e-9
        return arrival if 0.0 < arrival < now else now, info['source_timestamp'] * 1e-9

    def _due(self, info: dict[str, int], now: float) -> float:
        """When a streamed sample would have arrived, had nothing held it up."""
        arrival, sent = self._times(info, now)
        return arrival - self._stream_lateness.of(sent, arrival)
