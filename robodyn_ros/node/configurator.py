"""Apply changes of parameters, description and payload to the running loop, or refuse them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import SetBool

from robodyn_interfaces.srv import SetPayload
from robodyn_ros._util.arrays import LARGEST, require_finite
from robodyn_ros.control.arm import Arm
from robodyn_ros.control.commander import Phase
from robodyn_ros.control.configuration import Configuration, require_changeable, require_commandable
from robodyn_ros.control.watch import FLOATING
from robodyn_ros.errors import ArgumentError, Problem, RobodynError, listing
from robodyn_ros.kernels.kernel import Backend
from robodyn_ros.model.inertia import TENSOR_ENTRIES, tensor_from_entries
from robodyn_ros.node import parameters
from robodyn_ros.node.log import ThrottledLog
from robodyn_ros.node.loop import Loop
from robodyn_ros.node.worker import Worker

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Configurator:
    """Runs in the executor. A new geometry starts on Python kernels while C ones compile."""

    def __init__(
        self, node: Any, loop: Loop, log: ThrottledLog, why_blocked: Callable[[Arm], str | None]
    ) -> None:
        self.current = Configuration()
        self.problems: list[Problem] = []
        self.description_refusal = ''
        self.enable_refusal = ''
        self._node, self._loop, self._log, self._why_blocked = node, loop, log, why_blocked
        self._compiler = Worker(node, 'compiler', 0)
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
        node.create_service(SetBool, '~/enable', self._enable)
        node.create_service(SetPayload, '~/set_payload', self._set_payload)

    def set_enabled(self, enabled: bool) -> str:
        """Return why that is refused, if it is."""
        parameter = Parameter('commands.enabled', value=enabled)
        return str(self._node.set_parameters([parameter])[0].reason)

    def _apply(self, new: Configuration) -> None:
        """Raises RobodynError, and then nothing has changed."""
        old, pipeline = self.current, self._loop.pipeline
        is_commanding = pipeline is not None and pipeline.commander.phase is not Phase.DISABLED
        require_changeable(old, new, is_commanding)
        self._loop.prepare(new.settings.reference_source)
        if arm := new.arm(self._backend_for(new)):
            with self._loop.lock:
                is_sending = pipeline is not None and pipeline.commander.is_sending
                if new.settings.commands_enabled or is_sending:
                    in_force = pipeline.commander.last_command if pipeline and is_sending else None
                    require_commandable(arm, in_force)
                    self.enable_refusal = ''
                self._loop.configure(arm).commander.block(self._why_blocked(arm))
            if new.model is not old.model:
                self._announce(arm, lost=old.payloads.keys() - new.payloads.keys())
        self.current = new
        self._loop.await_last_command()
        if arm and self._compiled != new.geometry and not self._is_compiling:
            self._is_compiling = True
            self._node.executor.create_task(self._compile())

    def _apply_without_asking(self, new: Configuration) -> None:
        """For the first description, which no caller is told about: if commands were asked for
        but cannot be sent, take the description all the same and turn them off.
        """
        if new.settings.commands_enabled and self._loop.pipeline is None:
            arm = new.arm('python')
            if cause := arm and arm.why_not_commandable():
                self.set_enabled(False)
                new = new.with_parameters({'commands.enabled': False})
                self.enable_refusal = f'commands cannot be enabled: {cause}'
                self._log('error', self.enable_refusal)
        self._apply(new)

    def _backend_for(self, configuration: Configuration) -> Backend:
        return 'auto' if configuration.geometry == self._compiled else 'python'

    async def _compile(self) -> None:
        wanted = self.current
        try:
            arm = await self._compiler.run(lambda: wanted.arm('auto'))
        finally:
            self._is_compiling = False
        self._compiled = wanted.geometry
        self._apply(self.current)
        self._log('info', f'running on {arm.robot.backend} kernels')

    def _announce(self, arm: Arm, lost: set[str]) -> None:
        others = f'; held where last seen: {listing(arm.others)}' if arm.others else ''
        self._log(
            'info', f'robot {arm.robot.model.name!r}, joints: {listing(arm.names, 40)}{others}'
        )
        self.problems = arm.robot.problems
        for problem in self.problems:
            self._log.always(problem.severity, f'[{problem.code}] {problem.message}')
        if arm.unmeasurable:
            cause = 'joint_states cannot carry joints with several coordinates'
            self._log('warning', f'{cause}, so these are held at zero: {listing(arm.unmeasurable)}')
        if any(arm.kp + arm.kd) and arm.settings.reference_source == 'acceleration':
            self._log('warning', 'kp and kd do nothing with reference_source acceleration')
        if lost:
            self._log('warning', f'payloads are gone with their links: {listing(sorted(lost))}')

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
        pipeline = self._loop.pipeline
        if request.data and pipeline is None:
            reply.message = 'commands cannot be enabled: there is no robot description yet'
        elif refusal := self.set_enabled(request.data):
            reply.message = refusal
        elif request.data and pipeline:
            with self._loop.lock:
                missing = None if pipeline.fresh_state() else pipeline.why_no_state()
                floating = FLOATING if pipeline.watch.is_floating else None
                wait = pipeline.commander.blocked or missing or floating
            reply.success, reply.message = True, f'enabled, but {wait}' if wait else 'enabled'
        elif pipeline and pipeline.commander.phase is Phase.STOPPING:
            reply.success, reply.message = True, "stopping: on the way to the stale policy's torque"
        else:
            reply.success, reply.message = True, 'disabled'
        return reply

    def _set_payload(self, request: Any, reply: Any) -> Any:
        inertia = request.inertia
        com = (inertia.com.x, inertia.com.y, inertia.com.z)
        entries = [getattr(inertia, entry) for entry in TENSOR_ENTRIES]
        try:
            values = np.array([inertia.m, *com, *entries])
            require_finite('the payload (m, com, ixx...izz)', values)
            if np.abs(values).max() > LARGEST:
                raise ArgumentError('a value of the payload is too large')
            payload = (inertia.m, com, tensor_from_entries(entries))
            self._apply(self.current.with_payload(request.link, payload))
        except RobodynError as error:
            reply.message = str(error)
        else:
            reply.success, reply.message = True, f'{inertia.m:g} kg on {request.link!r}'
            self._log('info', f'payload: {reply.message}')
        return reply
