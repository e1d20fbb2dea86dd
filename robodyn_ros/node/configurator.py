"""Apply changes of parameters, description and payload to the running loop, or refuse them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import SetBool

from robodyn_interfaces.srv import SetPayload
from robodyn_ros._util.arrays import LARGEST, Array, require_finite
from robodyn_ros.control.arm import Arm
from robodyn_ros.control.commander import Phase
from robodyn_ros.control.configuration import Configuration, PayloadValues, require_changeable
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.control.watch import CollisionWatch
from robodyn_ros.errors import ArgumentError, Problem, RobodynError, listing
from robodyn_ros.model.inertia import TENSOR_ENTRIES, tensor_from_entries
from robodyn_ros.node import parameters
from robodyn_ros.node.log import ThrottledLog
from robodyn_ros.node.loop import Loop
from robodyn_ros.node.mailboxes import SERVICE_QOS
from robodyn_ros.node.realtime_link import RealtimeLink
from robodyn_ros.node.worker import Worker

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Configurator:
    """Runs in callbacks and polls. A new geometry starts on Python kernels while C ones compile.

    Args:
        why_blocked: Says why the controller must not be sent this arm's commands, if so.
        realtime: The link to robodyn_controller, if one is configured.

    Attributes:
        current: What the loop runs on.
        problems: Those of the robot's description.
        description_refusal: Why the latest description on the topic was not taken, if it was not.
        enable_refusal: Why commands are off although they were asked for at start, if they are.
    """

    def __init__(
        self,
        node: Any,
        loop: Loop,
        log: ThrottledLog,
        why_blocked: Callable[[Arm], str | None],
        realtime: RealtimeLink | None,
    ) -> None:
        self.current = Configuration()
        self.problems: list[Problem] = []
        self.description_refusal = ''
        self.enable_refusal = ''
        self._node = node
        self._loop = loop
        self._log = log
        self._why_blocked = why_blocked
        self._realtime = realtime
        self._compiler = Worker(node.get_logger(), 'compiler', 0)
        self._compiled: object = None
        """The `Configuration.geometry` whose kernels are ready."""
        self._is_compiling = False

    def start(self, first: Configuration) -> None:
        """Raises RobodynError if the node cannot run with this."""
        node = self._node
        self.current = Configuration(first.settings)
        parameters.watch(node, lambda values: self._apply(self.current.with_parameters(values)))
        self._apply_without_asking(first)
        node.create_subscription(String, 'robot_description', self._take_description, LATCHED)
        node.create_service(SetBool, '~/enable', self._enable, qos_profile=SERVICE_QOS)
        node.create_service(SetPayload, '~/set_payload', self._set_payload, qos_profile=SERVICE_QOS)

    def set_enabled(self, enabled: bool) -> str:
        """Set the parameter `commands.enabled`. Returns why that is refused, if it is."""
        parameter = Parameter('commands.enabled', value=enabled)
        return str(self._node.set_parameters([parameter])[0].reason)

    def set_payload(
        self, link: str, payload: PayloadValues, covariance: Array | None = None
    ) -> tuple[bool, str]:
        """Replace a link's payload. Returns whether the arm will get it, and a message."""
        try:
            self._apply(self.current.with_payload(link, payload, covariance))
        except RobodynError as error:
            return False, str(error)
        success = True
        message = f'{payload[0]:g} kg on {link!r}'
        if link in self.current.calibration.payloads:
            message += ", in place of the calibration's payload"
        if payload[0] and 'gravity' not in self.current.settings.terms:
            message += '. terms lacks gravity, so tell the arm itself to bear this weight'
        if self._realtime:
            success, caveat = self._realtime.payload_caveat()
            message += f'. {caveat}'
        self._log('info', f'payload: {message}')
        return success, message

    def follow_imu(self) -> None:
        """Build the model anew if the measured gravity has left it. Call it now and then."""
        if not self.current.settings.imu_link:
            return
        if gravity := self._loop.between_ticks(lambda pipeline: pipeline.imu.for_new_model()):
            try:
                self._apply(replace(self.current, measured_gravity=gravity))
            except RobodynError as error:
                self._log('error', f'the model cannot follow the IMU: {error}')

    def _apply(self, new: Configuration, rebuild: bool = False) -> None:
        """Raises RobodynError, and then nothing has changed."""
        old = self.current
        is_commanding = self._loop.phase is not Phase.DISABLED
        is_controller_active = self._realtime is not None and self._realtime.is_active()
        require_changeable(old, new, is_commanding, is_controller_active)
        self._loop.subscribe(new.settings)
        arm: Arm | None
        if self._loop.has_robot and new.has_same_model(old) and not rebuild:
            arm = Arm(self._loop.arm.model, new.settings)
        else:
            arm = new.arm('auto' if new.geometry == self._compiled else 'python')
        if arm:
            self._loop.configure(arm, self._why_blocked(arm))
            if new.settings.commands_enabled:
                self.enable_refusal = ''
                if not is_commanding and (warning := arm.scale_warning()):
                    self._log.always('warning', warning)
            if self._realtime:
                self._realtime.share(self._loop)
            if new.model is not old.model:
                self._announce(arm, lost=old.payloads.keys() - new.payloads.keys())
        self.current = new
        self._loop.await_last_command()
        if arm and self._compiled != new.geometry and not self._is_compiling:
            self._is_compiling = True
            self._compiler.submit(partial(self._compile, new))

    def _apply_without_asking(self, new: Configuration) -> None:
        """For the first description, which no caller is told about: if commands were asked for
        but cannot be sent, take the description all the same and turn them off.
        """
        if new.settings.commands_enabled and not self._loop.has_robot:
            arm = new.arm('python')
            if cause := arm and arm.why_not_commandable():
                self.set_enabled(False)
                new = new.with_parameters({'commands.enabled': False})
                self.enable_refusal = f'commands cannot be enabled: {cause}'
                self._log('error', self.enable_refusal)
        self._apply(new)

    def _compile(self, wanted: Configuration) -> None:
        """In the worker: build every kernel that the loop needs."""
        try:
            arm = wanted.arm('auto')
            assert arm is not None
            CollisionWatch(arm, {})
        except Exception:
            self._is_compiling = False
            raise
        if executor := self._node.executor:  # There is none once the node shuts down.
            executor.create_task(self._use_kernels, wanted.geometry, arm.robot.backend)

    def _use_kernels(self, geometry: object, backend: str) -> None:
        self._is_compiling = False
        self._compiled = geometry
        self._apply(self.current, rebuild=True)
        self._log('info', f'running on {backend} kernels')

    def _announce(self, arm: Arm, lost: set[str]) -> None:
        others = f'; held where last seen: {listing(arm.model.others)}' if arm.model.others else ''
        self._log(
            'info', f'robot {arm.robot.model.name!r}, joints: {listing(arm.names, 40)}{others}'
        )
        self.problems = arm.robot.problems
        for problem in self.problems:
            self._log.always(problem.severity, f'[{problem.code}] {problem.message}')
        if unmeasurable := arm.model.unmeasurable:
            cause = 'joint_states cannot carry joints with several coordinates'
            self._log('warning', f'{cause}, so these are held at zero: {listing(unmeasurable)}')
        if any(arm.kp + arm.kd) and not (arm.source.has_positions or self._realtime):
            source = arm.settings.reference_source
            self._log('warning', f'kp and kd do nothing with reference_source {source}')
        for link in sorted(lost):
            is_replaced = link in arm.robot.model.links
            fate = "gives way to the calibration's" if is_replaced else 'is gone with its link'
            self._log('warning', f'the payload that ~/set_payload gave {link!r} {fate}')

    def _take_description(self, message: Any) -> None:
        if self.current.settings.robot_description:
            return
        try:
            if not message.data.strip():
                raise ArgumentError('it is empty')
            if message.data != self.current.description:
                self._apply_without_asking(self.current.with_description(message.data))
            self.description_refusal = ''
        except RobodynError as error:
            self.description_refusal = f'the description on robot_description is refused: {error}'
            self._log('error', self.description_refusal)

    def _enable(self, request: Any, reply: Any) -> Any:
        if request.data and not self._loop.has_robot:
            reply.message = 'commands cannot be enabled: there is no robot description yet'
        elif refusal := self.set_enabled(request.data):
            reply.message = refusal
        else:
            reply.success = True
            reply.message = self._progress(request.data)
        return reply

    def _progress(self, is_enabled: bool) -> str:
        if is_enabled:
            obstacle = self._loop.between_ticks(_obstacle)
            progress = f'enabled, but {obstacle}' if obstacle else 'enabled'
            return '. '.join(filter(None, [progress, self._loop.arm.scale_warning()]))
        if self._loop.phase is Phase.STOPPING:
            return "stopping: on the way to the stale policy's torque"
        return 'disabled'

    def _set_payload(self, request: Any, reply: Any) -> Any:
        inertia = request.inertia
        com = (inertia.com.x, inertia.com.y, inertia.com.z)
        entries = [getattr(inertia, entry) for entry in TENSOR_ENTRIES]
        try:
            values = np.array([inertia.m, *com, *entries])
            require_finite('the payload (m, com, ixx...izz)', values)
            if np.abs(values).max() > LARGEST:
                raise ArgumentError('a value of the payload is too large')
        except RobodynError as error:
            reply.message = str(error)
        else:
            payload = (inertia.m, com, tensor_from_entries(entries))
            reply.success, reply.message = self.set_payload(request.link, payload)
        return reply


def _obstacle(pipeline: Pipeline) -> str | None:
    """What keeps enabled commands from following a reference, if anything."""
    if pipeline.commander.blocked:
        return pipeline.commander.blocked
    if pipeline.fresh_state() is None:
        return pipeline.why_no_state()
    return pipeline.reaction.refusal or pipeline.imu.why_unknown(pipeline.now) or None
