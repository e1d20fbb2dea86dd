"""`Mode`: says what to command, and why it ends."""

from typing import NamedTuple

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.joint_states import ArmState


class Reference(NamedTuple):
    """The desired motion of the joints in use at one instant, in rad or m and seconds."""

    acceleration: Vector
    position: Vector | None = None
    velocity: Vector | None = None

    @classmethod
    def at_rest(cls, position: Vector) -> 'Reference':
        """Standing still at `position`."""
        rest = [0.0] * len(position)
        return cls(rest, position, rest)


class Mode:
    """The arm does one thing at a time. By itself this class is idle: it only bears the weight.

    A mode overrides what it needs. At each tick the supervisor asks `why_finished`, `reference`
    and, while commands are on, `why_unsafe`. The command is `feedforward` plus `feedback`, and
    then passes the guard. Times are seconds on the node's clock, and torques are N·m or N.

    Attributes:
        name: As diagnostics show it.
        refusal: If not empty, why no reference may replace this mode.
        is_engaged: Whether the arm has been following this mode up to now.
        ending: Why it ended. Empty while it runs.
    """

    name = 'idle'
    refusal = ''
    is_engaged = False
    ending = ''

    def reference(self, now: float) -> Reference | None:
        """Where the arm should be at `now`, if the mode has a wish."""
        return None

    def feedforward(self, arm: Arm, state: ArmState, reference: Reference | None) -> Vector:
        """The model's torque, M(q) a* + C(q, v) v + g(q) + the drives' terms at v*.

        With no reference it only holds: zero acceleration would keep a moving arm coasting.
        """
        if reference is None:
            return arm.holding_torque(state.position)
        q = state.position
        v = state.velocity
        # At the measured velocity, damping and friction terms are positive feedback.
        desired = v if reference.velocity is None else reference.velocity
        if arm.settings.evaluate_at == 'reference' and reference.position is not None:
            q = reference.position + q[len(v) :]
            v = desired
        a = arm.padded(reference.acceleration)
        return arm.used(arm.feedforward.torque(q, arm.padded(v), a, arm.padded(desired)))

    def feedback(self, arm: Arm, state: ArmState, reference: Reference | None) -> Vector | None:
        """kp (q* - q) + kd (v* - v), or None for no feedback. It is left out on an old state."""
        if reference is None or reference.position is None or reference.velocity is None:
            return None
        errors = arm.difference(reference.position, state.position)
        return [
            kp * error + kd * (desired - measured)
            for kp, error, kd, desired, measured in zip(
                arm.kp, errors, arm.kd, reference.velocity, state.velocity, strict=True
            )
        ]

    def why_finished(self, arm: Arm, now: float) -> str | None:
        """The cause of an ordinary end, if it has come."""
        return None

    def why_unsafe(self, arm: Arm, state: ArmState, reference: Reference | None) -> str | None:
        """Why going on could make the arm lunge, if it could. The mode is then aborted."""
        if reference is None:
            return None
        if excess := arm.excess(state.velocity, arm.max_speeds):
            return f'the speed is {excess}'
        if reference.position is None:
            return None
        errors = arm.difference(reference.position, state.position)
        if excess := arm.excess(errors, arm.max_tracking_error):
            return f'the tracking error is {excess}'
        # A stream goes on after a fault, and may pull again only once it is back at the arm.
        is_returning = not self.is_engaged and _pulls(arm)
        if is_returning and (excess := arm.excess(errors, arm.start_tolerance)):
            return f'it starts too far from the arm: {excess}'
        return None


def _pulls(arm: Arm) -> bool:
    """Whether the torque depends on where the reference is, or on how it moves against the arm."""
    return any(arm.kp + arm.kd) or arm.settings.evaluate_at == 'reference'
