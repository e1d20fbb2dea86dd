"""Talk to ros2_control: check the controller's joints, and ask for the fallback controller."""

import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import GetParameters

from robodyn_ros._util.optional import require
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.control.settings import Settings
from robodyn_ros.control.switch import ControllerState, FallbackSwitch

_PATIENCE = 3.0
_STRICT = 2


class _Call:
    """One request at a time to a service that may be absent, or may never answer."""

    def __init__(self, client: Any, on_reply: Callable[[Any], None]) -> None:
        self.client = client
        self._on_reply = on_reply
        self._future: Any = None
        self._sent = 0.0

    def poll(self) -> bool:
        """Give `on_reply` None for an overdue reply. Returns whether `send` may be called."""
        # A reply's callback is a task of its own, which may still be waiting for its turn.
        is_unanswered = self._future and not self._future.done()
        if is_unanswered and time.monotonic() - self._sent >= _PATIENCE:
            self.client.remove_pending_request(self._future)
            self._finish(None)
        return self._future is None

    def send(self, request: Any) -> None:
        """Only while no reply is awaited."""
        self._future = self.client.call_async(request)
        self._sent = time.monotonic()
        self._future.add_done_callback(lambda future: self._finish(future.result()))

    def _finish(self, reply: Any) -> None:
        self._future = None
        self._on_reply(reply)


class JointCheck:
    """Commands carry no names, so a controller with another order would move the wrong joints."""

    def __init__(self, node: Any, controller: str, on_change: Callable[[], None]) -> None:
        self._controller = controller
        self._on_change = on_change
        self._joints: list[str] | None = None
        client = node.create_client(GetParameters, f'{controller}/get_parameters')
        self._call = _Call(client, self._take_reply)

    def poll(self) -> None:
        """Ask again and again, because a controller can be reloaded with other joints.

        While it does not answer, its last answer stands: falling silent would freeze the torque.
        """
        if self._call.poll() and self._call.client.service_is_ready():
            self._call.send(GetParameters.Request(names=['joints']))

    def _take_reply(self, reply: Any) -> None:
        if reply is None:
            return
        joints = list(reply.values[0].string_array_value) if reply.values else []
        if joints != self._joints:
            self._joints = joints
            self._on_change()

    def why_blocked(self, ours: list[str]) -> str | None:
        """Why commands for the joints `ours` must not be sent, if so."""
        if self._joints is None:
            return f'waiting to read the joints of controller {self._controller!r}'
        if self._joints != ours:
            return (
                f'mismatch: controller {self._controller!r} has joints {self._joints}, not {ours}'
            )
        return None


class Fallback:
    """Carries the requests of a `FallbackSwitch` to controller_manager, one at a time.

    Args:
        joints: Gives the names of the joints in use.
        on_released: Called once our controller is known to have let go of the arm.

    Raises:
        RobodynError: controller_manager_msgs is not installed.
    """

    def __init__(
        self,
        node: Any,
        settings: Settings,
        reporter: Reporter,
        joints: Callable[[], list[str]],
        on_released: Callable[[], None],
    ) -> None:
        services = require('controller_manager_msgs.srv', 'commands.fallback_controller')
        manager = settings.commands_controller_manager
        self._name = settings.commands_fallback_controller
        self._joints = joints
        self.switch = FallbackSwitch(
            settings.commands_controller, self._name, reporter, on_released
        )
        switching = node.create_client(services.SwitchController, f'{manager}/switch_controller')
        listing = node.create_client(services.ListControllers, f'{manager}/list_controllers')
        self._switching = _Call(switching, self._take_outcome)
        self._listing = _Call(listing, self._take_list)

    def poll(self) -> None:
        """Send whichever request is due."""
        if not (self._switching.poll() and self._listing.poll()):
            return
        switching = self._switching.client
        listing = self._listing.client
        request = self.switch.next_request(time.monotonic(), listing.service_is_ready())
        if request == 'list':
            self._listing.send(listing.srv_type.Request())
        elif request and not switching.service_is_ready():
            self.switch.fail(f'{switching.srv_name} is not available')
        elif request:
            self._switching.send(
                switching.srv_type.Request(
                    activate_controllers=[self._name],
                    deactivate_controllers=self.switch.to_deactivate,
                    strictness=_STRICT,
                    activate_asap=True,
                )
            )

    def _take_outcome(self, reply: Any) -> None:
        self.switch.take_outcome(reply and reply.ok, time.monotonic())
        if reply:
            self.poll()

    def _take_list(self, reply: Any) -> None:
        if reply:
            controllers = {
                entry.name: ControllerState(entry.state == 'active', entry.claimed_interfaces)
                for entry in reply.controller
            }
            self.switch.take_list(controllers, self._joints())
            self.poll()
