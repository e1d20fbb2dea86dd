"""Decide whether a command is sent, and what the controller is left with when they stop."""

import enum

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.guard import CommandGuard
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.reporter import Reporter


class Phase(enum.Enum):
    """Whether commands flow. The values are what diagnostics show."""

    DISABLED = 'disabled'
    WAITING = 'enabled, waiting to start'
    ACTIVE = 'active'
    STALE = 'following the stale policy'
    STOPPING = 'stopping'


class Commander:
    """A forward controller keeps its last command for ever, so commands never just stop: they
    move to the stale policy's torque first.

    Attributes:
        phase: Whether commands flow. The next three follow from it.
        is_active: Whether the mode's torque is what is sent.
        is_sending: Whether the controller depends on us for its next torque.
        wants_to_begin: Whether commands wait for `begin`, to start or to resume.
        blocked: Why the controller must not be sent anything, if so.
        fallbacks_wanted: Counts the times that the arm was left with a frozen torque.
        parting_command: The last command of a stop, until whoever repeats it clears it.
    """

    def __init__(self, reporter: Reporter) -> None:
        self._enter(Phase.DISABLED)
        self.blocked: str | None = None
        self.fallbacks_wanted = 0
        self.parting_command: Vector | None = None
        self.saturated_ticks = 0
        self.ticks_without_feedback = 0
        self._reporter = reporter
        self._guard: CommandGuard | None = None
        self._meaning: object = None
        self._pose: Vector = []

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self.is_active = phase is Phase.ACTIVE
        self.is_sending = phase in (Phase.ACTIVE, Phase.STALE, Phase.STOPPING)
        self.wants_to_begin = phase in (Phase.WAITING, Phase.STALE)

    @property
    def last_command(self) -> Vector | None:
        """The torque that the controller is taken to hold, if that is known."""
        return self._guard.last if self._guard else None

    @property
    def is_ramping(self) -> bool:
        """Whether the command has yet to get where it should be."""
        if self.is_active and self._guard:
            return not self._guard.is_settled
        return self.phase is Phase.STOPPING

    def configure(self, arm: Arm) -> None:
        """Take new limits, and start or stop as `commands.enabled` says."""
        # The last command is no place to go on from if it held gravity that is now left out.
        meaning = (arm.names, arm.holding_terms)
        if meaning != self._meaning or arm.why_not_commandable():
            self._guard = None
            self._meaning = meaning
        if self._guard:
            self._guard.set_limits(arm.effort_limits, arm.torque_rate_limits)
        if arm.settings.commands_enabled:
            self.parting_command = None
            if self.phase in (Phase.DISABLED, Phase.STOPPING):
                self._enter(Phase.STALE if self.is_sending else Phase.WAITING)
        elif not self.is_sending:
            self._enter(Phase.DISABLED)
        elif self.phase is not Phase.STOPPING:
            self.fallbacks_wanted += 1
            self._enter(Phase.STOPPING)

    def block(self, cause: str | None) -> None:
        """Send nothing for as long as there is a `cause`."""
        self.blocked = cause
        if cause:
            self.parting_command = None
        if cause and self.is_sending:
            if self.phase is Phase.ACTIVE:
                self.fallbacks_wanted += 1
            self._enter(Phase.DISABLED if self.phase is Phase.STOPPING else Phase.WAITING)
            self._guard = None

    def hand_over(self) -> None:
        """Another controller has taken the arm, so nothing is left to wind down or go on from."""
        self._enter(Phase.DISABLED)
        self._guard = None

    def begin(self, arm: Arm, state: ArmState) -> bool:
        """Given a fresh state. Return whether this starts or resumes commands."""
        if self.blocked or not self.wants_to_begin:
            return False
        if self.phase is Phase.WAITING:
            self._reporter.log('info', _comparison(arm, state))
            # If the arm has moved since the last command, something else has been driving it.
            moved = arm.difference(self._pose, state.position) if self._guard else []
            if arm.excess(moved, arm.start_tolerance):
                self._guard = None
        if self._guard is None:
            # Whatever held the arm until now supplied this much, so starting here is no jump.
            holding = arm.holding_torque(state.position)
            self._guard = CommandGuard(arm.effort_limits, arm.torque_rate_limits, holding)
        self._enter(Phase.ACTIVE)
        return True

    def command(
        self, arm: Arm, state: ArmState, wanted: Vector | None, elapsed: float
    ) -> Vector | None:
        """What to send, if anything.

        Args:
            state: The latest that can be trusted, however old.
            wanted: The mode's torque, or None to follow the stale policy.
            elapsed: The seconds in which the command may move at its rate limit.
        """
        if self._guard is None or not self.is_sending:
            return None
        if wanted is None and self.is_active:
            self._enter(Phase.STALE)
            self.fallbacks_wanted += 1
        if not self.is_active:
            wanted = _policy_torque(arm, state)
        self._pose = state.used_position
        command = None if wanted is None else self._guard.step(wanted, elapsed)
        if command is not None and self._guard.is_saturated:
            self.saturated_ticks += 1
        if self.phase is Phase.STOPPING and (command is None or self._guard.is_settled):
            self._enter(Phase.DISABLED)
            self.parting_command = command
        return command


def _policy_torque(arm: Arm, state: ArmState) -> Vector | None:
    policy = arm.settings.commands_stale_policy
    if policy == 'gravity':
        return arm.holding_torque(state.position)
    return [0.0] * len(arm.names) if policy == 'zero' else None


def _comparison(arm: Arm, state: ArmState) -> str:
    """A wrong sign, unit or payload shows here before it moves the arm."""
    rows = zip(
        arm.names, state.effort, arm.predicted_effort(state.position, state.velocity), strict=True
    )
    table = '; '.join(
        f'{name} {measured:.3f} / {predicted:.3f}' for name, measured, predicted in rows
    )
    terms = ', '.join(arm.settings.terms) or 'none'
    return f'commands start, with terms: {terms}. Measured / predicted effort: {table}'
