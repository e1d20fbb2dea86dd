"""Take and send messages without the executor, whose cost for each is most of a 1 kHz node's CPU.

This file alone uses rclpy's little-documented `take_message`, `publish_raw` and wait sets.
"""

from collections.abc import Callable, Iterator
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


class Inbox:
    """A subscription of an rclpy node, taken away from the executor and read on demand."""

    def __init__(self, node: Any, subscription: Any) -> None:
        # Its event handlers too: Fast DDS wakes whoever waits for them at every message.
        for entity in (subscription, *subscription.event_handlers):
            entity.callback_group = _NEVER_EXECUTED
        self.subscription = subscription
        self._depth = subscription.qos_profile.depth
        self._take = subscription.handle.take_message
        with node.context.handle:
            self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)

    @classmethod
    def subscribe(cls, node: Any, kind: Any, topic: str, depth: int, raw: bool = True) -> 'Inbox':
        """Best effort, which matches every publisher. Messages are CDR bytes if `raw`."""
        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        return cls(node, node.create_subscription(kind, topic, lambda message: None, qos, raw=raw))

    def drain(self) -> Iterator[tuple[Any, int]]:
        """Each waiting message, with the system time of its arrival in ns, or zero if unknown.

        It takes one queue's worth at most, so a flood cannot keep the caller here.
        """
        kind = self.subscription.msg_type
        raw = self.subscription.raw
        for _ in range(self._depth):
            taken = self._take(kind, raw)
            if taken is None:
                return
            yield taken[0], taken[1]['received_timestamp']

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


def simulated_clock(node: Any) -> Inbox | None:
    """Take rclpy's subscription to /clock away from the executor, if the node has one."""
    clocks = [s for s in node.subscriptions if s.msg_type.__name__ == 'Clock']
    return Inbox(node, clocks[0]) if clocks else None
