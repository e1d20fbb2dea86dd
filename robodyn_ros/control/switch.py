"""Get the arm handed to the fallback controller, whatever becomes of a request or its reply."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from robodyn_ros.control.reporter import Reporter

_RETRY_PERIOD = 0.5


class ControllerState(NamedTuple):
    """As controller_manager lists it. `claimed` are interfaces, such as 'elbow/effort'."""

    is_active: bool
    claimed: Sequence[str] = ()


class FallbackSwitch:
    """Decides what to ask controller_manager next.

    A switch that fails while it activates is not rolled back, and one whose reply is lost may have
    happened. So only a success is believed: after anything else, the controllers are listed.

    Args:
        ours, fallback: The names of the two controllers.
        on_released: Called once our controller is known to have let go of the arm.

    Attributes:
        is_wanted: Whether the fallback is still to be started.
        failure: Why it has not been, for the diagnostics.
        to_deactivate: For the next request. A strict switch fails if one of them is not active.
    """

    def __init__(
        self, ours: str, fallback: str, reporter: Reporter, on_released: Callable[[], None]
    ) -> None:
        self._ours = ours
        self._fallback = fallback
        self._reporter = reporter
        self._on_released = on_released
        self._is_unsure = False
        self._retry_at = -math.inf
        self.is_wanted = False
        self.failure = ''
        self.to_deactivate = [ours]

    def want(self) -> None:
        """The arm is left with a frozen torque."""
        self.is_wanted = True

    def withdraw(self) -> None:
        """Our commands flow again. What became of an earlier request is still found out."""
        self.is_wanted = False
        self.failure = ''
        self.to_deactivate = [self._ours]
        self._retry_at = -math.inf

    def next_request(self, now: float, can_list: bool) -> Literal['list', 'switch'] | None:
        """What to send at `now`, in seconds, given that no request is under way."""
        if self._is_unsure and can_list:
            return 'list'
        return 'switch' if self.is_wanted and now >= self._retry_at else None

    def take_outcome(self, is_ok: bool | None, now: float) -> None:
        """Take the reply to a switch, or None if none came in time."""
        self._is_unsure = not is_ok
        self._retry_at = now + _RETRY_PERIOD
        if is_ok:
            self._release(f'switched to the fallback controller {self._fallback!r}')
        elif self.to_deactivate:
            self.fail('no reply came' if is_ok is None else 'controller_manager refused')

    def take_list(self, controllers: Mapping[str, ControllerState], joints: Sequence[str]) -> None:
        """Take the state of every loaded controller. `joints` are ours."""
        self._is_unsure = False
        active = {name: state.claimed for name, state in controllers.items() if state.is_active}
        holders = [
            name
            for name, claimed in active.items()
            if any(interface.rpartition('/')[0] in joints for interface in claimed)
        ]
        if self._ours in active:
            self.to_deactivate = [self._ours]
        elif self._fallback in active:
            self._release(f'switched to the fallback controller {self._fallback!r}')
        elif holders:
            self._release(f'the controller {holders[0]!r} has taken the arm')
        else:
            self._on_released()
            self.want()
            if self.to_deactivate:  # Nothing holds the arm, so the first retry does not wait.
                self._retry_at = -math.inf
            self.to_deactivate = []
            self.fail(f'it did not start, and {self._ours!r} stopped: NO CONTROLLER IS ACTIVE')

    def fail(self, cause: str) -> None:
        """Report why the switch has not happened."""
        self.failure = f'cannot switch to the fallback controller {self._fallback!r}: {cause}'
        self._reporter.log('error', self.failure)

    def _release(self, message: str) -> None:
        self.withdraw()
        self._reporter.log('warning', message)
        self._on_released()
