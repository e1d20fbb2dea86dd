"""Talk to ros2_control: check the controller's joints, and ask for the fallback controller."""

import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import GetParameters

from robodyn_ros._util.optional import require
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.control.settings import Settings

_PATIENCE = 3.0
_STRICT = 2


class _Call:
    """One request at a time to a service that may be absent, or may never answer."""

    def __init__(self, client: Any, on_reply: Callable[[Any], None]) -> None:
        self.client = client
        self._on_reply = on_reply
        self._future: Any = None
        self._sent = 0.0

    def send(self, request: Any) -> None:
        if self._future and not self._future.done():
            if time.monotonic() - self._sent < _PATIENCE:
                return
            self.client.remove_pending_request(self._future)
        self._future = self.client.call_async(request)
        self._sent = time.monotonic()
        self._future.add_done_callback(lambda future: self._on_reply(future.result()))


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
        if self._call.client.service_is_ready():
            self._call.send(GetParameters.Request(names=['joints']))

    def _take_reply(self, reply: Any) -> None:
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
    """Switches controllers strictly: if the fallback cannot start, ours is left running."""

    def __init__(
        self, node: Any, settings: Settings, reporter: Reporter, on_switched: Callable[[], None]
    ) -> None:
        services = require('controller_manager_msgs.srv', 'commands.fallback_controller')
        self._name = settings.commands_fallback_controller
        self._request = services.SwitchController.Request(
            activate_controllers=[self._name],
            deactivate_controllers=[settings.commands_controller],
            strictness=_STRICT,
            activate_asap=True,
        )
        service = f'{settings.commands_controller_manager}/switch_controller'
        self._call = _Call(node.create_client(services.SwitchController, service), self._take_reply)
        self._reporter = reporter
        self._on_switched = on_switched
        self.is_wanted = False
        self.failure = ''

    def poll(self) -> None:
        """Ask for the switch, if it is wanted."""
        if not self.is_wanted:
            return
        if self._call.client.service_is_ready():
            self._call.send(self._request)
        else:
            self._fail(f'{self._call.client.srv_name} is not available')

    def withdraw(self) -> None:
        """The switch is no longer wanted."""
        self.is_wanted = False
        self.failure = ''

    def _take_reply(self, reply: Any) -> None:
        self.withdraw()
        if reply.ok:
            self._reporter.log('warning', f'switched to the fallback controller {self._name!r}')
            self._on_switched()
        else:
            self._fail('controller_manager refused')

    def _fail(self, cause: str) -> None:
        self.failure = f'cannot switch to the fallback controller {self._name!r}: {cause}'
        self._reporter.log('error', self.failure)
