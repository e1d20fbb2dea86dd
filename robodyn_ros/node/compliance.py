"""The services and topics of hand-guiding and impedance."""

from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_srvs.srv import SetBool

from robodyn_ros.control.complying import start_complying, stop_complying, why_not_driven
from robodyn_ros.control.modes.compliant import Compliant, Guide
from robodyn_ros.control.modes.impedance import Impedance
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.errors import ArgumentError, RobodynError
from robodyn_ros.node.loop import Loop
from robodyn_ros.node.mailboxes import SERVICE_QOS
from robodyn_ros.node.realtime_link import RealtimeLink
from robodyn_ros.node.worker import Worker

_LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class ComplianceInterface:
    """Runs in callbacks and polls, so that a request to stop cannot overtake the one to start.

    Args:
        realtime: The link to robodyn_controller, if one is configured.
    """

    def __init__(self, node: Any, loop: Loop, realtime: RealtimeLink | None) -> None:
        self._loop = loop
        self._realtime = realtime
        self._compiler = Worker(node.get_logger(), 'law compiler', 0)
        for kind in (Guide, Impedance):
            switch = partial(self._switch, kind)
            node.create_service(SetBool, f'~/{kind.name}', switch, qos_profile=SERVICE_QOS)
        for kind, topic, take in (
            (PoseStamped, 'target_pose', _take_pose),
            (WrenchStamped, 'target_wrench', _take_wrench),
        ):
            node.create_subscription(kind, f'~/{topic}', partial(self._take, topic, take), _LATEST)

    def poll(self) -> None:
        """End a mode that no longer reaches the arm, so that it cannot come back by surprise."""
        self._loop.between_ticks(self._end_if_idle)

    def _end_if_idle(self, pipeline: Pipeline) -> None:
        is_compliant = isinstance(pipeline.supervisor.mode, Compliant)
        if is_compliant and (cause := why_not_driven(pipeline, self._is_controller_active())):
            pipeline.supervisor.abort(cause)

    def _is_controller_active(self) -> bool:
        return self._realtime is not None and self._realtime.is_active()

    def _switch(self, kind: type[Compliant], request: Any, reply: Any) -> Any:
        try:
            if request.data:
                reply.message = self._start(kind)
            else:
                self._loop.between_ticks(lambda pipeline: stop_complying(pipeline, kind.name))
                reply.message = f'{kind.name} is off'
            reply.success = True
        except RobodynError as error:
            reply.message = f'{kind.name} cannot start: {error}'
        return reply

    def _start(self, kind: type[Compliant]) -> str:
        loop = self._loop
        mode = loop.between_ticks(lambda pipeline: pipeline.supervisor.mode)
        if not isinstance(mode, kind):
            if self._realtime and (cause := self._realtime.why_out_of_step()):
                raise ArgumentError(cause)
            mode = kind(loop.arm)
            loop.between_ticks(lambda p: start_complying(p, mode, self._is_controller_active()))
            if self._realtime:
                self._realtime.share(loop)
            self._compiler.submit(mode.compile)
        return '. But '.join(filter(None, [f'{kind.name} is on', mode.warning(loop.arm)]))

    def _take(
        self, topic: str, take: Callable[[Pipeline, Impedance, Any], None], message: Any
    ) -> None:
        def deliver(pipeline: Pipeline) -> None:
            try:
                if not isinstance(mode := pipeline.supervisor.mode, Impedance):
                    raise ArgumentError('~/impedance is off')
                take(pipeline, mode, message)
            except ArgumentError as error:
                pipeline.reporter.drop(topic, str(error))

        if self._loop.has_robot:
            self._loop.between_ticks(deliver)


def _take_pose(pipeline: Pipeline, mode: Impedance, message: Any) -> None:
    turn = message.pose.orientation
    position = _xyz(message.pose.position)
    mode.take_target(pipeline.arm, message.header.frame_id, position, [*_xyz(turn), turn.w])


def _take_wrench(pipeline: Pipeline, mode: Impedance, message: Any) -> None:
    wrench = [*_xyz(message.wrench.force), *_xyz(message.wrench.torque)]
    mode.take_wrench(pipeline.arm, message.header.frame_id, wrench, pipeline.now)


def _xyz(vector: Any) -> list[float]:
    return [vector.x, vector.y, vector.z]
