"""What the node tells robodyn_controller, the real-time controller inside ros2_control."""

import math
import time
from collections.abc import Mapping

import numpy as np

from robodyn_ros.codegen.controller_program import (
    JointGuards,
    LawGains,
    LawShape,
    controller_program,
)
from robodyn_ros.control.arm import Arm
from robodyn_ros.control.commander import Phase
from robodyn_ros.control.gains import holding_gains
from robodyn_ros.control.health import Level, Status
from robodyn_ros.control.modes.compliant import Compliant, law_for
from robodyn_ros.control.modes.mode import Mode
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.model.model import Model

_SAMPLED_POSES = 16
_HEARTBEAT_PERIOD = 0.05
# A controller that has not reported for this many seconds is taken to be gone.
_REPORT_TIMEOUT = 2.0
# DDS repairs a lost message only at its next heartbeat, which can be 3 s away.
_RESEND_AFTER = 0.2
# A refusal can pass, as a peak of torque does.
_RETRY_AFTER = 1.0


class Heartbeat:
    """Tells the controller that the loop runs, and what it wants of the arm.

    Attributes:
        session: A new number each time that commands are enabled, or a compliant mode starts. The
            controller refuses the requests of a session in which it had to take the arm over.
    """

    def __init__(self) -> None:
        self.session = 0
        self._was_enabled = False
        self._compliant: Compliant | None = None
        self._text = ''
        self._sent_at = -math.inf

    def next(self, phase: Phase, reaction: str, mode: Mode | None, now: float) -> str | None:
        """The text to send, if one is due. A change is due at once.

        Args:
            phase: Of the node's commands.
            reaction: 'stop' or 'float' after a collision, and else empty.
            mode: What the node is doing with the arm. The controller runs a compliant one itself.
            now: In real seconds.
        """
        is_enabled = phase not in (Phase.DISABLED, Phase.STOPPING)
        compliant = mode if isinstance(mode, Compliant) and not reaction else None
        if (is_enabled and not self._was_enabled) or compliant not in (None, self._compliant):
            self.session = time.time_ns()  # Not a count, which a restarted node would repeat.
        self._was_enabled = is_enabled
        self._compliant = compliant
        request = 'command' if phase is Phase.ACTIVE else 'idle'
        text = f'{reaction or request} {self.session}'
        if compliant:
            text = ' '.join(['law', compliant.law, *map(str, (self.session, *compliant.request))])
        if text == self._text and now - self._sent_at < _HEARTBEAT_PERIOD:
            return None
        self._text = text
        self._sent_at = now
        return text


class ControllerView:
    """What the node knows of the controller, from its reports on ~/status.

    Times are real seconds, on any steady clock.

    Attributes:
        checksum: That of the program that the node sent last, in decimal.
        failure: Why the node has no program to send, if so.
    """

    def __init__(self, name: str) -> None:
        self.checksum = ''
        self.failure = ''
        self._name = name
        self._report = Status('controller', Level.WARN, '', {})
        self._reported_at = -math.inf
        self._shares_model = False

    def take(self, level: int, message: str, values: Mapping[str, str], now: float) -> None:
        """Take the fields of one DiagnosticStatus."""
        self._report = Status('controller', Level(min(level, Level.ERROR)), message, dict(values))
        self._reported_at = now
        # A program that is still on its way must not interrupt the commands.
        if self.checksum and values.get('program') == self.checksum:
            self._shares_model = True
        elif values.get('refusal') or not values.get('program'):
            self._shares_model = False

    def is_active(self, now: float) -> bool:
        """Whether the controller has the arm."""
        return not self.is_silent(now) and self._report.values.get('mode') != 'inactive'

    @property
    def refusal(self) -> str:
        """Why the controller refused the latest program that it was sent, if it did."""
        return str(self._report.values.get('refusal', ''))

    def needs_program(self, waited: float) -> bool:
        """Whether to send the node's program again, `waited` seconds after it was last sent."""
        is_lacking = bool(self.checksum) and self._report.values.get('program') != self.checksum
        return is_lacking and waited > (_RETRY_AFTER if self.refusal else _RESEND_AFTER)

    def why_out_of_step(self, now: float) -> str | None:
        """Why an active controller will not run the node's model, as far as is known yet."""
        if not self.is_active(now):
            return None
        if self.refusal:
            return f'controller {self._name!r} has refused the last program: {self.refusal}'
        return self.failure or None

    def is_silent(self, now: float) -> bool:
        """Whether the controller's reports have stopped, or never began."""
        return now - self._reported_at > _REPORT_TIMEOUT

    def has_stopped(self, session: int) -> bool:
        """Whether the controller took the arm from the commands of this session."""
        return session != 0 and self._report.values.get('stopped session') == str(session)

    def why_blocked(self) -> str | None:
        """Why the controller would ignore or misread commands. Its last report stands."""
        values = self._report.values
        if not self._shares_model:
            refusal = values.get('refusal')
            outcome = f'has refused the program: {refusal}' if refusal else 'has no program yet'
            return f'controller {self._name!r} {outcome}'
        if values.get('mode') == 'inactive':
            return f'controller {self._name!r} is inactive'
        if values.get('chained') == 'true':
            return f'controller {self._name!r} is chained, and so takes no commands'
        return None

    def status(self, now: float) -> Status:
        """The node's diagnostic `controller`."""
        if self.failure:
            return Status('controller', Level.ERROR, self.failure, {}, blocks_output=True)
        if self.is_silent(now):
            return Status('controller', Level.WARN, f'{self._name}/status is silent', {})
        return self._report


def program_for(arm: Arm, model: Model, compliant: str = '') -> str:
    """Write the controller's program for the node's model and settings.

    Args:
        arm: Gives the terms, the gains and the guards.
        model: The joints in use alone, with any others held where they are.
        compliant: The name of a compliant law that it must hold too, if any.

    Raises:
        ArgumentError: The settings do not allow commands.
    """
    if cause := arm.why_not_commandable():
        raise ArgumentError(f'there is no program for the real-time controller: {cause}')
    settings = arm.settings
    guards = [
        JointGuards(
            is_continuous=joint.kind == 'continuous',
            lower=joint.limits.lower,
            upper=joint.limits.upper,
            effort=arm.effort_limits[i],
            effort_rate=arm.torque_rate_limits[i],
            speed=arm.max_speeds[i],
            tracking_error=arm.max_tracking_error[i],
            start_tolerance=arm.start_tolerance[i],
            scale=arm.command_scale[i],
            name=joint.name,
        )
        for i, joint in enumerate(arm.joints)
    ]
    shape = LawShape(frozenset(settings.terms), at_target=settings.evaluate_at == 'reference')
    is_zero_safe = settings.commands_stale_policy == 'zero'
    law = law_for(compliant, arm, model) if compliant else None
    return controller_program(model, shape, _gains(arm), guards, is_zero_safe, law)


def program_warnings(arm: Arm) -> list[str]:
    """What a user should know before the program for `arm` runs."""
    gains = zip(arm.names, arm.kp, arm.kd, strict=True)
    warnings = [warning] if (warning := arm.scale_warning()) else []
    if soft := [name for name, kp, kd in gains if not (kp and kd)]:
        warnings.append(
            f'commands.kp or commands.kd is zero for {listing(soft)}, so the real-time controller '
            'uses soft gains of its own there'
        )
    return warnings


def _gains(arm: Arm) -> LawGains:
    """The controller must be able to hold and to brake anywhere, so no gain is left at zero."""
    limits = [(joint.limits.lower, joint.limits.upper) for joint in arm.joints]
    lower, upper = np.clip(limits, -np.pi, np.pi).T
    poses = np.random.default_rng(0).uniform(lower, upper, (_SAMPLED_POSES, len(limits)))
    gains = holding_gains(arm, [arm.padded(q) for q in poses.tolist()])
    return LawGains(*gains, arm.settings.friction_scale)
