"""Publish /diagnostics."""

from collections.abc import Iterable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from robodyn_ros.control.health import Status


class Diagnostics:
    """The publisher, on an rclpy node."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, '/diagnostics', 10)

    def publish(self, statuses: Iterable[Status]) -> None:
        """Each is named after the node, as in `robodyn: inputs`."""
        name = self._node.get_fully_qualified_name()
        message = DiagnosticArray()
        message.header.stamp = self._node.get_clock().now().to_msg()
        message.status = [
            DiagnosticStatus(
                level=bytes([status.level]),
                name=f'{name.lstrip("/")}: {status.name}',
                message=status.message,
                hardware_id=name,
                values=[KeyValue(key=k, value=str(v)) for k, v in status.values.items()],
            )
            for status in statuses
        ]
        self._publisher.publish(message)
