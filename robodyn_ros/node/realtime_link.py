"""The topics between the node and robodyn_controller."""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.commander import Phase
from robodyn_ros.control.modes.compliant import Compliant
from robodyn_ros.control.modes.mode import Mode
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.control.realtime import ControllerView, Heartbeat, program_for, program_warnings
from robodyn_ros.errors import RobodynError
from robodyn_ros.model.model import Model
from robodyn_ros.node.log import ThrottledLog
from robodyn_ros.node.loop import Loop

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# A heartbeat that must be sent again is out of date, and sending one must never block the loop.
_LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def _program_source(pipeline: Pipeline) -> tuple[Arm, Model, str]:
    mode = pipeline.supervisor.mode
    return pipeline.arm, pipeline.watch.robot.model, mode.law if isinstance(mode, Compliant) else ''


class RealtimeLink:
    """Sends the controller its program and the heartbeat, and takes its status.

    Args:
        controller: The controller's name, relative to the node's namespace.
        on_change: Called when `view.why_blocked()` has a new answer.
        on_stop: Called when the controller has taken the arm from the node's commands.

    Attributes:
        view: What is known of the controller.
    """

    def __init__(
        self,
        node: Any,
        controller: str,
        log: ThrottledLog,
        on_change: Callable[[], None],
        on_stop: Callable[[], None],
    ) -> None:
        self.view = ControllerView(controller)
        self._log = log
        self._on_change = on_change
        self._on_stop = on_stop
        self._heartbeat = Heartbeat()
        self._reaction = ''
        self._stopped_session = 0
        self._source: tuple[Arm, Model, str] | None = None
        self._program = ''
        self._sent_at = 0.0
        self._warnings: list[str] = []
        self._programs = node.create_publisher(String, f'{controller}/program', _LATCHED)
        self._heartbeats = node.create_publisher(String, f'{controller}/heartbeat', _LATEST)
        node.create_subscription(DiagnosticStatus, f'{controller}/status', self._take_status, 1)

    def is_active(self) -> bool:
        """Whether the controller has the arm."""
        return self.view.is_active(time.monotonic())

    def why_out_of_step(self) -> str | None:
        """Why an active controller would not take a new program, as far as is known."""
        return self.view.why_out_of_step(time.monotonic())

    def payload_caveat(self) -> tuple[bool, str]:
        """Whether a new payload can be expected to reach the arm, and what its sender must know."""
        now = time.monotonic()
        if cause := self.view.why_out_of_step(now):
            return False, f'Only the node has it so far, because {cause}'
        caveat = 'A restart of the node takes it from the real-time controller too'
        if self.view.is_silent(now):
            caveat = f'The real-time controller is silent, and gets it once it reports. {caveat}'
        return True, caveat

    def beat(self, pipeline: Pipeline) -> None:
        """Call from the loop's thread after each cycle, so that a hung loop falls silent."""
        self._reaction = pipeline.reaction.kind
        self._send(pipeline.commander.phase, pipeline.supervisor.mode)

    def close(self) -> None:
        """Once the loop has ended: have the controller hold without waiting for its timeout."""
        self._send(Phase.DISABLED, None)

    def _send(self, phase: Phase, mode: Mode | None) -> None:
        if text := self._heartbeat.next(phase, self._reaction, mode, time.monotonic()):
            self._heartbeats.publish(String(data=text))

    def share(self, loop: Loop) -> None:
        """Send the program for what the loop runs, if that or a gripper's pose has changed."""
        source = loop.between_ticks(_program_source)
        # Until the IMU has spoken, the controller is better off with the gravity that it has.
        if self._source == source or loop.between_ticks(lambda p: p.imu.is_awaited):
            return
        self._source = source
        arm = source[0]
        try:
            text = program_for(*source)
        except RobodynError as error:
            self.view.failure = str(error)
            return
        self.view.failure = ''
        checksum = text.rsplit(maxsplit=1)[1]
        if checksum != self.view.checksum:
            self.view.checksum = checksum
            self._program = text
            self._send_program()
        if (warnings := program_warnings(arm)) != self._warnings:
            self._warnings = warnings
            for warning in warnings:
                self._log.always('warning', warning)

    def _send_program(self) -> None:
        self._sent_at = time.monotonic()
        self._programs.publish(String(data=self._program))

    def _take_status(self, message: Any) -> None:
        blocked = self.view.why_blocked()
        refusal = self.view.refusal
        values = {entry.key: entry.value for entry in message.values}
        self.view.take(ord(message.level), message.message, values, time.monotonic())
        if self.view.refusal not in ('', refusal):
            self._log.always('error', f'the controller keeps its old program: {self.view.refusal}')
        if self.view.needs_program(time.monotonic() - self._sent_at):
            self._send_program()
        session = self._heartbeat.session
        if self.view.has_stopped(session) and session != self._stopped_session:
            self._stopped_session = session
            cause = f'the controller took the arm over ({message.message})'
            self._log.always('error', f'commands are disabled until ~/enable: {cause}')
            self._on_stop()
        if self.view.why_blocked() != blocked:
            self._on_change()
