"""The service ~/weigh and the topic ~/payload. Both compute in a worker, off the loop."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import Point, Vector3
from rclpy.time import Time

from robodyn_interfaces.msg import Payload
from robodyn_interfaces.srv import Weigh
from robodyn_ros.control.weighing import Weigher, WeighingSnapshot, describe, to_apply
from robodyn_ros.errors import RobodynError
from robodyn_ros.estimation.payload import PayloadEstimate
from robodyn_ros.node.configurator import Configurator
from robodyn_ros.node.loop import Loop
from robodyn_ros.node.mailboxes import RequestDesk
from robodyn_ros.node.worker import Worker

_MOST_WAITING = 8
_LEAST_PERIOD = 0.3  # Real seconds between two estimates. Each takes some milliseconds.


class WeighingService:
    """Offers both from now until `close`.

    Args:
        node: The rclpy node, in an executor.
        loop: Gives the recent states, between its ticks.
        configurator: Applies a payload, in the executor.
    """

    def __init__(self, node: Any, loop: Loop, configurator: Configurator) -> None:
        self._node = node
        self._loop = loop
        self._configurator = configurator
        self._publisher = node.create_publisher(Payload, '~/payload', 1)
        self._follower = Weigher()
        self._is_estimating = False
        self._next_estimate = 0.0
        self._worker = Worker(node.get_logger(), 'weighing', _MOST_WAITING)
        self._desk = RequestDesk(node, {'~/weigh': (Weigh, self._take)})

    def poll(self) -> None:
        """Start the next estimate, if someone subscribes. Call it often, once there is a robot."""
        is_due = not self._is_estimating and time.monotonic() >= self._next_estimate
        if is_due and self._publisher.get_subscription_count():
            self._next_estimate = time.monotonic() + _LEAST_PERIOD
            self._is_estimating = True
            try:
                self._worker.submit(self._estimate)
            except RobodynError:  # Requests come first.
                self._is_estimating = False

    def close(self) -> None:
        """Requests that still wait are not answered."""
        self._desk.close()

    def _estimate(self) -> None:
        try:
            now = self._loop.between_ticks(WeighingSnapshot.of)
            found = self._follower.weigh(now, now.tool)
            self._in_executor(self._publisher.publish, _message(found, now.tool, now.stamp))
        finally:
            self._is_estimating = False

    def _take(self, request: Any, send: Callable[[Any], None]) -> None:
        try:
            now = self._loop.between_ticks(WeighingSnapshot.of)
            self._worker.submit(partial(self._weigh, now, request, send))
        except RobodynError as error:
            send(Weigh.Response(message=str(error), payload=Payload(reason=str(error))))

    def _weigh(self, now: WeighingSnapshot, request: Any, send: Callable[[Any], None]) -> None:
        link = request.link or now.tool
        # A new one each time: what was seen long ago is no answer to what the tool holds now.
        found = Weigher().weigh(now, link)
        reply = Weigh.Response(success=not found.reason, payload=_message(found, link, now.stamp))
        reply.message = found.reason or describe(found, link)
        if request.apply and reply.success:
            self._in_executor(self._apply, link, found, reply, send)
        else:
            send(reply)

    def _apply(
        self, link: str, found: PayloadEstimate, reply: Any, send: Callable[[Any], None]
    ) -> None:
        reply.success, outcome = self._configurator.set_payload(link, *to_apply(found))
        reply.message += f'. {"Applied" if reply.success else "Not applied"}: {outcome}'
        send(reply)

    def _in_executor(self, action: Callable[..., None], *arguments: Any) -> None:
        if executor := self._node.executor:  # There is none once the node shuts down.
            executor.create_task(action, *arguments)


def _message(found: PayloadEstimate, link: str, stamp: int) -> Any:
    message = Payload(is_known=not found.reason, reason=found.reason)
    message.header.frame_id = link
    message.header.stamp = Time(nanoseconds=max(stamp, 0)).to_msg()
    message.mass = found.mass
    message.mass_deviation = found.mass_deviation
    message.centre = Point(**dict(zip('xyz', found.centre.tolist(), strict=True)))
    deviations = found.centre_deviation.tolist()
    message.centre_deviation = Vector3(**dict(zip('xyz', deviations, strict=True)))
    return message
