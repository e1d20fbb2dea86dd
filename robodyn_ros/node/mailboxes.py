"""Take and send messages without the executor, whose cost for each is most of a 1 kHz node's CPU.

This file alone uses rclpy's little-documented `take_message`, `publish_raw`, `service_take_request`
and wait sets.
"""

import threading
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.qos import QoSProfile, ReliabilityPolicy


class _NeverExecuted(ReentrantCallbackGroup):  # type: ignore[misc]
    """An executor does not wait for what it may not execute."""

    def can_execute(self, entity: object) -> bool:
        """Never."""
        return False


# Entities keep their group alive, and groups hold them weakly.
_NEVER_EXECUTED = _NeverExecuted()
SERVICE_QOS = QoSProfile(depth=1000)
"""With the default depth of 10, the middleware drops the rest of a burst of requests unanswered."""
_FOREVER = -1


class Inbox:
    """A subscription of an rclpy node, taken away from the executor and read on demand."""

    def __init__(self, node: Any, subscription: Any) -> None:
        # Its event handlers too: Fast DDS wakes whoever waits for them at every message.
        for entity in (subscription, *subscription.event_handlers):
            entity.callback_group = _NEVER_EXECUTED
        self.subscription = subscription
        self._depth = subscription.qos_profile.depth
        self._take = subscription.handle.take_message
        self._kind = subscription.msg_type
        self._is_raw = subscription.raw
        with node.context.handle:
            self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)

    @classmethod
    def subscribe(cls, node: Any, kind: Any, topic: str, depth: int, raw: bool = True) -> 'Inbox':
        """Best effort, which matches every publisher. Messages are CDR bytes if `raw`."""
        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        return cls(node, node.create_subscription(kind, topic, lambda message: None, qos, raw=raw))

    def drain(self) -> list[tuple[Any, int]]:
        """Each waiting message, with the system time of its arrival in ns, or zero if unknown."""
        return [(message, info['received_timestamp']) for message, info in self.drain_with_info()]

    def drain_with_info(self) -> list[tuple[Any, dict[str, int]]]:
        """Each waiting message, with the middleware's `source_timestamp` and `received_timestamp`.

        It takes one queue's worth at most, so a flood cannot keep the caller here.
        """
        taken: list[tuple[Any, dict[str, int]]] = []
        while len(taken) < self._depth and (next_one := self._take(self._kind, self._is_raw)):
            taken.append(next_one)
        return taken

    def wait(self, seconds: float) -> None:
        """Return once a message waits, or after this long. The GIL is released."""
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self.subscription.handle)
        self._wait_set.wait(max(int(seconds * 1e9), 0))


class Outbox:
    """Publishes serialized messages without rclpy's checks, until the node is destroyed."""

    def __init__(self, node: Any, kind: Any, topic: str, depth: int = 10) -> None:
        self.publisher = node.create_publisher(kind, topic, depth)
        self.send: Callable[[bytes], None] = self.publisher.handle.publish_raw
        self.listeners: Callable[[], int] = self.publisher.handle.get_subscription_count


Letters = list[tuple[Outbox, bytes]]
"""Serialized messages that are still to be sent."""

Handler = Callable[[Any, Callable[[Any], None]], None]
"""Takes a request, and a function that sends the reply. That may be called later, by any thread."""


class RequestDesk:
    """Takes service requests in a thread of its own, because a large one takes seconds to unpack.

    Args:
        services: The type and the handler of each, by name.
    """

    def __init__(self, node: Any, services: Mapping[str, tuple[Any, Handler]]) -> None:
        self._logger = node.get_logger()
        options = {'qos_profile': SERVICE_QOS, 'callback_group': _NEVER_EXECUTED}
        self._services = [
            (node.create_service(kind, name, lambda _, reply: reply, **options), handler)
            for name, (kind, handler) in services.items()
        ]
        self._closing = node.create_guard_condition(lambda: None, _NEVER_EXECUTED)
        with node.context.handle:
            count = len(services)
            self._wait_set = rclpy_implementation.WaitSet(0, 1, 0, 0, count, 0, node.context.handle)
        self._is_open = True
        self._sending = threading.Lock()
        self._thread = threading.Thread(target=self._run, name='requests', daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Take and send nothing more. Call it before the node is destroyed."""
        with self._sending:
            self._is_open = False
        self._closing.trigger()
        self._thread.join()

    def _run(self) -> None:
        while self._is_open:
            try:
                self._take_one_of_each()
            except Exception:
                self._logger.error(f'a request failed:\n{traceback.format_exc()}')

    def _take_one_of_each(self) -> None:
        self._wait_set.clear_entities()
        for service, _ in self._services:
            self._wait_set.add_service(service.handle)
        self._wait_set.add_guard_condition(self._closing.handle)
        self._wait_set.wait(_FOREVER)
        for service, handler in self._services:
            request, header = service.handle.service_take_request(service.srv_type.Request)
            if header is not None:
                handler(request, partial(self._send, service, header))

    def _send(self, service: Any, header: Any, reply: Any) -> None:
        with self._sending:
            if self._is_open:
                service.send_response(reply, header)


def simulated_clock(node: Any) -> Inbox | None:
    """Take over rclpy's subscription to /clock, if the node has one. It then gives CDR bytes."""
    for subscription in node.subscriptions:
        if subscription.msg_type.__name__ == 'Clock':
            subscription.raw = True
            return Inbox(node, subscription)
    return None
