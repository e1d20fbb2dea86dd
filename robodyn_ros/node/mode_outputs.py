"""What the loop publishes about the mode: which one runs, its reference, and the error."""

from operator import sub
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import JointState

from robodyn_interfaces.msg import Mode as ModeMessage
from robodyn_ros.control.modes.mode import Mode
from robodyn_ros.control.pacer import Pacer
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.node import wire
from robodyn_ros.node.mailboxes import Outbox

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class ModeOutputs:
    """The publishers of ~/mode, ~/reference and ~/tracking_error.

    Args:
        node: The rclpy node to publish on.
        pacer: The loop's, which counts its ticks.
    """

    def __init__(self, node: Any, pacer: Pacer) -> None:
        self._modes = node.create_publisher(ModeMessage, '~/mode', _LATCHED)
        self._references = Outbox(node, JointState, '~/reference')
        self._errors = Outbox(node, JointState, '~/tracking_error')
        self._pacer = pacer
        self._mode: Mode | None = None
        self._ending = ''
        self._is_watched = False
        self._ticks = 0
        self._names: list[str] = []
        self._writer = wire.JointStateWriter([])

    def count_subscribers(self) -> None:
        """Start or stop the reference and the error. Call it now and then, from another thread."""
        self._is_watched = bool(self._references.listeners() or self._errors.listeners())

    def publish(self, pipeline: Pipeline) -> None:
        """Call from the loop's thread after each cycle. It sends only what is new."""
        supervisor = pipeline.supervisor
        if supervisor.mode is not self._mode or supervisor.last_ending != self._ending:
            self._mode = supervisor.mode
            self._ending = supervisor.last_ending
            last_mode, _, cause = self._ending.partition(': ')
            message = ModeMessage(mode=self._mode.name, last_mode=last_mode, last_cause=cause)
            message.header.stamp = Time(seconds=pipeline.now).to_msg()
            self._modes.publish(message)
        if self._is_watched and self._pacer.ticks != self._ticks:
            self._ticks = self._pacer.ticks
            self._publish_tracking(pipeline)

    def _publish_tracking(self, pipeline: Pipeline) -> None:
        arm = pipeline.arm
        state = pipeline.reported_state()
        reference = pipeline.supervisor.mode.reference(pipeline.now)
        if not (state and reference and reference.position and reference.velocity):
            return
        if arm.names != self._names:
            self._names = arm.names
            self._writer = wire.JointStateWriter(arm.names)
        write = self._writer.write
        self._references.send(write(state.stamp, reference.position, reference.velocity, ()))
        position_error = arm.difference(reference.position, state.position)
        velocity_error = list(map(sub, reference.velocity, state.velocity))
        self._errors.send(write(state.stamp, position_error, velocity_error, ()))
