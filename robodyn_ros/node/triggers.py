"""The std_srvs/Trigger services, each of which does one quick thing to the pipeline."""

from collections.abc import Callable
from functools import partial
from typing import Any

from std_srvs.srv import Trigger

from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.errors import RobodynError
from robodyn_ros.node.loop import Loop
from robodyn_ros.node.mailboxes import SERVICE_QOS


def _tare(pipeline: Pipeline) -> str:
    return 'subtracting ' + ', '.join(f'{torque:.3f}' for torque in pipeline.watch.monitor.tare())


def _reset_collision(pipeline: Pipeline) -> str:
    pipeline.watch.reset()
    return 'reset'


# Each returns the reply's message, or raises RobodynError to refuse.
_TRIGGERS = {'~/tare': _tare, '~/reset_collision': _reset_collision}


def offer_triggers(node: Any, loop: Loop) -> None:
    """Create these services on an rclpy node."""

    def answer(action: Callable[[Pipeline], str], _request: Any, reply: Any) -> Any:
        try:
            reply.message = loop.between_ticks(action)
            reply.success = True
        except RobodynError as error:
            reply.message = str(error)
        return reply

    for name, action in _TRIGGERS.items():
        node.create_service(Trigger, name, partial(answer, action), qos_profile=SERVICE_QOS)
