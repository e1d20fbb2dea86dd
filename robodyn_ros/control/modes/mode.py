"""`Mode`: says what to command, and why it ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.joint_states import ArmState

Gains: TypeAlias = tuple[Vector, Vector]
"""kp in N·m/rad or N/m, and kd in N·m·s/rad or N·s/m, for the joints in use."""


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


@dataclass(slots=True)
class Torque:
    """What a mode's law gives for one state, for the joints in use.

    Attributes:
        feedforward: The model's part, in N·m or N.
        feedback: The part that is left out while the state is old. None if there is none.
        memory: What the law must be given at the next tick.
    """

    feedforward: Vector
    feedback: Vector | None
    memory: Vector


class Mode:
    """The arm does one thing at a time. By itself this class is idle: it only bears the weight.

    A mode overrides what it needs. At each tick it may `observe`, and is asked `why_finished`,
    `reference` and, while commands are on, `why_unsafe`. The command is what `torque` gives, and
    then passes the guard. Times are seconds on the node's clock, and torques are N·m or N.

    Attributes:
        name: As diagnostics show it.
        law: Which traced law `torque` runs. Modes of one law pass their `memory` on.
        is_static: Whether the model's torque is that of an arm at rest, whatever the arm does.
        expects_contact: Whether a contact causes no reaction meanwhile.
        refusal: If not empty, why no reference may replace this mode.
        is_engaged: Whether the arm has been following this mode up to now.
        memory: The law's state, such as that of the gears' friction. Empty at first.
        ending: Why it ended. Empty while it runs.
    """

    name = 'idle'
    law = 'tracking'
    is_static = False
    expects_contact = False
    refusal = ''
    is_engaged = False
    memory: Sequence[float] = ()
    ending = ''

    def reference(self, now: float) -> Reference | None:
        """Where the arm should be at `now`, if the mode has a wish."""
        return None

    def gains(self, arm: Arm, state: ArmState) -> Gains | None:
        """Gains in place of the user's, if any. Without a reference, their kd resists motion."""
        return None

    def torque(self, arm: Arm, state: ArmState, reference: Reference | None, step: float) -> Torque:
        """Run `tracking_law` for a tick that comes `step` seconds after the last."""
        q = state.position
        v = state.velocity
        rest = arm.rest
        # With no reference it only holds: zero acceleration would keep a moving arm coasting.
        acceleration, position, velocity = reference or (rest, None, rest)
        model_q = q
        model_v = rest if reference is None or self.is_static else v
        error = rest
        if position and velocity:
            error = arm.difference(position, q)
            if arm.settings.evaluate_at == 'reference' and not self.is_static:
                model_q = position + q[len(v) :]
                model_v = velocity
        # The memory follows the reference alone, so that it cannot chatter.
        size = arm.memory_size
        memory = self.memory if reference and len(self.memory) == size else [0.0] * size
        gains = self.gains(arm, state) or ((arm.kp, arm.kd) if position else None)
        kp, kd = gains or (rest, rest)
        history = [step, *(velocity or rest), *memory]
        law = arm.tracking_law
        result = [*law(model_q, model_v, velocity or v, acceleration, error, v, kp + kd, history)]
        count = len(v)
        feedback = result[count : 2 * count] if gains else None
        return Torque(result[:count], feedback, result[2 * count :])

    def observe(self, arm: Arm, state: ArmState, now: float) -> None:
        """Take in the state at the start of each tick. While commands are on, it is trusted."""

    def warning(self, arm: Arm) -> str:
        """What the diagnostics should say of this mode, if anything."""
        return ''

    def successor(self, arm: Arm, state: ArmState, now: float) -> 'Mode | None':
        """The mode that takes over when this one is finished or unsafe. None: the idle one."""
        return None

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
