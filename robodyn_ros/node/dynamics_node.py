"""The node: it connects the loop, the configuration, the services and the diagnostics."""

import time
import warnings
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from trajectory_msgs.msg import JointTrajectory

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.commander import Phase
from robodyn_ros.control.configuration import Configuration
from robodyn_ros.control.health import Health, Level, Status, collision_status, model_status
from robodyn_ros.control.queries import Snapshot
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.control.trajectory_effort import limit_problems
from robodyn_ros.errors import ArgumentError, RobodynError
from robodyn_ros.motion.trajectory import Waypoints
from robodyn_ros.node import parameters
from robodyn_ros.node.collision_services import follow_other_joints, offer_collision_services
from robodyn_ros.node.configurator import Configurator
from robodyn_ros.node.controller_link import Fallback, JointCheck
from robodyn_ros.node.log import ThrottledLog
from robodyn_ros.node.loop import Loop
from robodyn_ros.node.messages import nanoseconds, waypoint
from robodyn_ros.node.services import offer_services
from robodyn_ros.node.side_process import SideProcess

_NO_ROBOT = 'waiting for a robot description, by parameter or on the topic robot_description'
_POLL_PERIOD = 0.2
_LAST_WORDS = 1.0


class DynamicsNode:
    """Everything here runs in the executor's thread."""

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
            self._fallback = Fallback(node, settings, self._reporter, self._hand_over)
        fallback_wanted = node.create_guard_condition(self._ask_for_fallback)
        self._loop = Loop(node, self._reporter, fallback_wanted.trigger)
        self._configurator = Configurator(node, self._loop, self._log, self._why_blocked)
        self._configurator.start(first)

        node.create_subscription(JointTrajectory, '~/joint_trajectory', self._take_trajectory, 10)
        self._simulations = SideProcess()
        offer_services(node, self._snapshot, self._simulations)
        offer_collision_services(node, self._loop)
        self._health = Health()
        self._diagnostics = node.create_publisher(DiagnosticArray, '/diagnostics', 10)
        # Real time, so that these go on while a simulation is paused.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(1.0, self._diagnose, clock=steady)
        node.create_timer(_POLL_PERIOD, self._poll, clock=steady)
        self._loop.start(round(settings.priority))

    def close(self) -> None:
        """Leave the controller with the stale policy's torque, as disabling does."""
        self._loop.stop()
        pipeline = self._loop.pipeline
        was_sending = pipeline is not None and pipeline.commander.is_sending
        self._configurator.set_enabled(False)
        if was_sending:
            self._ask_for_fallback()
            self._loop.wind_down()
            self._loop.outputs.commands.publisher.wait_for_all_acked(Duration(seconds=_LAST_WORDS))
            deadline = time.monotonic() + _LAST_WORDS
            while self._fallback and self._fallback.is_wanted and time.monotonic() < deadline:
                self._node.executor.spin_once(timeout_sec=0.05)
        self._simulations.close()

    def _snapshot(self) -> Snapshot:
        with self._loop.lock:
            if self._loop.pipeline is None:
                raise RobodynError(_NO_ROBOT)
            return Snapshot.of(self._loop.pipeline)

    def _take_trajectory(self, message: Any) -> None:
        pipeline, stamp = self._loop.pipeline, nanoseconds(message.header.stamp)
        try:
            if pipeline is None:
                raise ArgumentError(_NO_ROBOT)
            points = None
            if message.points:
                given = [waypoint(point) for point in message.points]
                points = Waypoints.checked(message.joint_names, given, pipeline.arm.names)
            with self._loop.lock:
                pipeline.advance(self._loop.now())
                pipeline.take_trajectory(points, stamp * 1e-9 if stamp else None)
        except ArgumentError as error:
            self._reporter.drop('joint_trajectory', f'the trajectory is refused: {error}')
            return
        for problem in limit_problems(pipeline.arm, points) if points else ():
            self._log('warning', f'following a trajectory in which {problem.message}')

    def _why_blocked(self, arm: Arm) -> str | None:
        return self._check.why_blocked(arm.names) if self._check else None

    def _update_block(self) -> None:
        with self._loop.lock:
            if pipeline := self._loop.pipeline:
                pipeline.commander.block(self._why_blocked(pipeline.arm))

    def _ask_for_fallback(self) -> None:
        if self._fallback:
            self._fallback.is_wanted = True
            self._fallback.poll()

    def _hand_over(self) -> None:
        """Stay off until asked again: the arm may be anywhere when it is handed back."""
        with self._loop.lock:
            if self._loop.pipeline:
                self._loop.pipeline.commander.hand_over()
        self._configurator.set_enabled(False)

    def _poll(self) -> None:
        follow_other_joints(self._loop)
        if self._check:
            self._check.poll()
        if self._fallback:
            pipeline = self._loop.pipeline
            if pipeline and pipeline.commander.phase is Phase.ACTIVE:
                self._fallback.withdraw()
            self._fallback.poll()

    def _statuses(self) -> list[Status]:
        pipeline, configurator = self._loop.pipeline, self._configurator
        refusal = configurator.description_refusal
        if pipeline is None:
            level = Level.ERROR if refusal else Level.WARN
            return [Status('model', level, refusal or _NO_ROBOT, {}, blocks_output=True)]
        failure = configurator.enable_refusal or (self._fallback.failure if self._fallback else '')
        with self._loop.lock:
            return [
                self._health.loop(pipeline, self._loop.pacer, self._loop.now()),
                self._health.inputs(pipeline),
                self._health.commands(pipeline, failure),
                collision_status(pipeline),
                model_status(pipeline.arm.robot.backend, configurator.problems, refusal),
            ]

    def _diagnose(self) -> None:
        name = self._node.get_fully_qualified_name()
        message = DiagnosticArray()
        message.header.stamp = self._node.get_clock().now().to_msg()
        for status in self._statuses():
            message.status.append(
                DiagnosticStatus(
                    level=bytes([status.level]),
                    name=f'{name.lstrip("/")}: {status.name}',
                    message=status.message,
                    hardware_id=name,
                    values=[KeyValue(key=k, value=str(v)) for k, v in status.values.items()],
                )
            )
            if status.blocks_output:
                self._log('warning', status.message)
        self._diagnostics.publish(message)
