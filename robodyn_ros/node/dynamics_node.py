"""The node: it connects the loop, the configuration, the services and the diagnostics."""

import time
import warnings
from typing import Any

from rclpy.duration import Duration

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.commander import Phase
from robodyn_ros.control.configuration import Configuration
from robodyn_ros.control.health import Health, Level, Status, model_status
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.control.queries import Snapshot
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.node import parameters
from robodyn_ros.node.compliance import ComplianceInterface
from robodyn_ros.node.configurator import Configurator
from robodyn_ros.node.controller_link import Fallback, JointCheck
from robodyn_ros.node.controller_stop import ControllerStopLink
from robodyn_ros.node.diagnostics import Diagnostics
from robodyn_ros.node.log import ThrottledLog
from robodyn_ros.node.loop import NO_ROBOT, Loop
from robodyn_ros.node.mode_outputs import ModeOutputs
from robodyn_ros.node.realtime_link import RealtimeLink
from robodyn_ros.node.scene_outputs import SceneOutputs
from robodyn_ros.node.services import ComputingServices
from robodyn_ros.node.trajectory_input import TrajectoryInput
from robodyn_ros.node.triggers import offer_triggers
from robodyn_ros.node.weighing import WeighingService

_POLLS_PER_DIAGNOSIS = 5
# Seconds at shutdown. With the ramp and the linger, they fit in the five that `ros2 launch` allows.
_ACKNOWLEDGE_PATIENCE = 0.5
_SWITCH_PATIENCE = 1.5


class DynamicsNode:
    """The node's parts, wired together. Only the loop's hook runs beside a callback."""

    def __init__(self, node: Any) -> None:
        """`node` is an rclpy node in an executor. Raises RobodynError for bad parameters."""
        self._node = node
        self._log = ThrottledLog(node.get_logger())
        warnings.showwarning = lambda message, *_, **__: self._log('warning', str(message))
        self._reporter = Reporter(self._log)
        first = Configuration().with_parameters(parameters.declare(node))
        settings = first.settings

        self._check = self._fallback = None
        if settings.commands_controller:
            self._check = JointCheck(node, settings.commands_controller, self._update_block)
        if settings.commands_fallback_controller:
            self._fallback = Fallback(
                node, settings, self._reporter, lambda: self._loop.arm.names, self._hand_over
            )
        fallback_wanted = node.create_guard_condition(self._ask_for_fallback)
        self._loop = Loop(node, self._reporter, fallback_wanted.trigger)
        self._modes = ModeOutputs(node, self._loop.pacer)
        self._scene = SceneOutputs(node, self._loop, self._log)
        self._controller_stop = ControllerStopLink(node, self._log)
        self._loop.after_cycle = self._after_cycle
        self._realtime = None
        if name := settings.commands_realtime_controller:
            self._loop.has_heartbeat = True
            self._realtime = RealtimeLink(
                node, name, self._log, self._update_block, self._hand_over
            )
        self._configurator = Configurator(
            node, self._loop, self._log, self._why_blocked, self._realtime
        )
        self._configurator.start(first)

        self._trajectories = TrajectoryInput(node, self._loop, self._reporter)
        self._services = ComputingServices(node, lambda: self._loop.between_ticks(Snapshot.of))
        self._weighing = WeighingService(node, self._loop, self._configurator)
        offer_triggers(node, self._loop)
        self._compliance = ComplianceInterface(node, self._loop, self._realtime)
        self._health = Health()
        self._diagnostics = Diagnostics(node)
        self._polls = 0
        self._loop.start(round(settings.priority))

    def poll(self) -> None:
        """Do the slow chores. Call it five times a second, between two of the node's callbacks."""
        self._polls += 1
        try:
            self._poll_parts()
        finally:
            if self._polls % _POLLS_PER_DIAGNOSIS == 0:
                self._diagnose()

    def close(self) -> None:
        """Leave the controller with the stale policy's torque, as disabling does."""
        self._loop.stop()
        if self._realtime:
            self._realtime.close()
        self._configurator.set_enabled(False)
        if self._loop.phase is Phase.STOPPING:
            self._ask_for_fallback()
            self._loop.wind_down()
            commands = self._loop.outputs.commands.publisher
            commands.wait_for_all_acked(Duration(seconds=_ACKNOWLEDGE_PATIENCE))
        deadline = time.monotonic() + _SWITCH_PATIENCE
        while self._fallback and self._fallback.switch.is_wanted and time.monotonic() < deadline:
            self._node.executor.spin_once(timeout_sec=0.05)
            self._fallback.poll()
        self._services.close()
        self._weighing.close()
        self._scene.close()

    def _after_cycle(self, pipeline: Pipeline) -> None:
        if self._realtime:
            self._realtime.beat(pipeline)
        if pipeline.controller_stop.wanted:
            self._controller_stop.send(pipeline)
        self._modes.publish(pipeline)

    def _why_blocked(self, arm: Arm) -> str | None:
        if self._realtime and (cause := self._realtime.view.why_blocked()):
            return cause
        return self._check.why_blocked(arm.names) if self._check else None

    def _update_block(self) -> None:
        if self._loop.has_robot:
            self._loop.between_ticks(lambda p: p.commander.block(self._why_blocked(p.arm)))

    def _ask_for_fallback(self) -> None:
        if self._fallback:
            self._fallback.switch.want()
            self._fallback.poll()

    def _hand_over(self) -> None:
        """Stay off until asked again: the arm may be anywhere when it is handed back."""
        self._loop.between_ticks(Pipeline.hand_over)
        self._configurator.set_enabled(False)

    def _poll_parts(self) -> None:
        if self._loop.has_robot:
            self._configurator.follow_imu()
            self._loop.follow_other_joints()
            self._weighing.poll()
            self._compliance.poll()
            self._controller_stop.prepare(self._loop.arm)
            self._modes.count_subscribers()
            self._scene.count_subscribers()
            if self._realtime:
                self._realtime.share(self._loop)
        if self._check:
            self._check.poll()
        if self._fallback:
            if self._loop.phase is Phase.ACTIVE:
                self._fallback.switch.withdraw()
            self._fallback.poll()

    def _statuses(self) -> list[Status]:
        configurator = self._configurator
        refusal = configurator.description_refusal
        if not self._loop.has_robot:
            level = Level.ERROR if refusal else Level.WARN
            return [Status('model', level, refusal or NO_ROBOT, {}, blocks_output=True)]
        failure = configurator.enable_refusal
        if self._fallback and not failure:
            failure = self._fallback.switch.failure
        statuses = self._loop.between_ticks(
            lambda pipeline: self._health.report(pipeline, self._loop.pacer, failure)
        )
        if self._realtime:
            statuses.append(self._realtime.view.status(time.monotonic()))
        backend = self._loop.arm.robot.backend
        return [*statuses, model_status(backend, configurator.problems, refusal)]

    def _diagnose(self) -> None:
        statuses = self._statuses()
        for status in statuses:
            if status.blocks_output:
                self._log('warning', status.message)
        self._diagnostics.publish(statuses)
