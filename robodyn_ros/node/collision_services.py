"""~/tare and ~/reset_collision, and keeping the monitor's gripper where the real one is."""

from collections.abc import Callable
from typing import Any

from std_srvs.srv import Trigger

from robodyn_ros.control.watch import CollisionWatch
from robodyn_ros.errors import RobodynError
from robodyn_ros.node.loop import Loop


def offer_collision_services(node: Any, loop: Loop) -> None:
    def tare(watch: CollisionWatch) -> str:
        return 'subtracting ' + ', '.join(f'{torque:.3f}' for torque in watch.monitor.tare())

    def reset(watch: CollisionWatch) -> str:
        watch.reset()
        return 'reset'

    node.create_service(Trigger, '~/tare', _trigger(loop, tare))
    node.create_service(Trigger, '~/reset_collision', _trigger(loop, reset))


def _trigger(loop: Loop, action: Callable[[CollisionWatch], str]) -> Callable[[Any, Any], Any]:
    def callback(_request: Any, reply: Any) -> Any:
        try:
            with loop.lock:
                if loop.pipeline is None:
                    raise RobodynError('there is no robot description yet')
                reply.message, reply.success = action(loop.pipeline.watch), True
        except RobodynError as error:
            reply.message = str(error)
        return reply

    return callback


def follow_other_joints(loop: Loop) -> None:
    """A new model takes milliseconds, so the executor makes it and not the loop."""
    pipeline = loop.pipeline
    if pipeline and pipeline.watch.has_moved(positions := pipeline.tracker.positions()):
        robot = pipeline.arm.held_at(positions)
        with loop.lock:
            pipeline.watch.hold(robot)
