"""The services that each do one quick thing to the pipeline."""

from collections.abc import Callable
from functools import partial
from typing import Any

from std_srvs.srv import Trigger

from robodyn_interfaces.srv import ExpectContact
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.errors import RobodynError
from robodyn_ros.node.loop import Loop
from robodyn_ros.node.mailboxes import SERVICE_QOS


def _tare(pipeline: Pipeline, _request: Any) -> str:
    is_expected = pipeline.reaction.expected_for(pipeline.now) > 0.0
    torques = pipeline.watch.monitor.tare(in_contact=is_expected)
    return 'subtracting ' + ', '.join(f'{torque:.3f}' for torque in torques)


def _reset_collision(pipeline: Pipeline, _request: Any) -> str:
    pipeline.reset_collision()
    return 'reset'


def _expect_contact(pipeline: Pipeline, request: Any) -> str:
    pipeline.expect_contact(request.duration)
    answer = f'a contact causes no reaction for {request.duration:g} s'
    return '. But '.join(filter(None, [answer, pipeline.reaction.refusal]))


# Each returns the reply's message, or raises RobodynError to refuse.
_TRIGGERS = {
    '~/tare': (Trigger, _tare),
    '~/reset_collision': (Trigger, _reset_collision),
    '~/expect_contact': (ExpectContact, _expect_contact),
}


def offer_triggers(node: Any, loop: Loop) -> None:
    """Create these services on an rclpy node."""

    def answer(action: Callable[[Pipeline, Any], str], request: Any, reply: Any) -> Any:
        try:
            reply.message = loop.between_ticks(lambda pipeline: action(pipeline, request))
            reply.success = True
        except RobodynError as error:
            reply.message = str(error)
        return reply

    for name, (kind, action) in _TRIGGERS.items():
        node.create_service(kind, name, partial(answer, action), qos_profile=SERVICE_QOS)
