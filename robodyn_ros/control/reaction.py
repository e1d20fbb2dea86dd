"""Decide what a contact does to the arm: nothing, a stop, or floating."""

import math

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.floating import Float
from robodyn_ros.control.modes.stop import Stop
from robodyn_ros.control.supervisor import Supervisor
from robodyn_ros.errors import ArgumentError, RobodynError
from robodyn_ros.estimation.collision import CollisionMonitor, State

LONGEST_WINDOW = 30.0
"""The most seconds for which a contact can be expected with one request."""
# After a mode that expects contact, a hand or a workpiece has this many seconds to let go.
_GRACE = 1.0
# A floating arm is taken to run away once its tool is about to have risen or sunk this far, in m,
_RUNAWAY_HEIGHT = 0.04
_LOOK_AHEAD = 0.15  # within these seconds, which is what stopping and sagging come to.
# A larger step of that height between two samples is a jump of the state, and no motion.
_LARGEST_STEP = 0.01


class Reaction:
    """Latches the contacts that nobody expected. Times are seconds on the node's clock.

    Attributes:
        kind: 'stop' or 'float' while a collision calls for that, and else empty.
        refusal: Why references are refused meanwhile.
    """

    def __init__(self) -> None:
        self.kind = ''
        self.refusal = ''
        self._is_latched = False
        self._window = self._touch = (math.inf, -math.inf)
        self._floating: _Floating | None = None

    def expect(self, now: float, duration: float) -> None:
        """Let no contact cause a reaction for `duration` seconds. It replaces an earlier window.

        Raises:
            ArgumentError: The duration is negative, or over `LONGEST_WINDOW`.
        """
        if not 0.0 <= duration <= LONGEST_WINDOW:
            raise ArgumentError(
                f'the duration is {duration:g} s, but must be from 0 to {LONGEST_WINDOW:g} s'
            )
        self._window = (now, now + duration)

    def allow_touch(self, now: float) -> None:
        """Call it at each tick of a mode that expects contact."""
        self._touch = (now, now + _GRACE)

    def expected_for(self, now: float) -> float:
        """The seconds that are left of the window. A clock that jumps back is outside it."""
        windows = (self._window, self._touch)
        return max(end - now if start <= now < end else 0.0 for start, end in windows)

    def update(self, arm: Arm, monitor: CollisionMonitor, now: float) -> None:
        """Follow the monitor's latch and the parameter `collision.reaction`."""
        if not (monitor.latched or self._is_latched or self.kind):
            return
        if not self._is_latched and monitor.latched:
            if self.expected_for(now):
                monitor.reset()
            else:
                self._is_latched = True
        chosen = arm.settings.collision_reaction
        if not self._is_latched or chosen == 'report':
            self.kind = self.refusal = ''
            self._floating = None
        elif self._floating and self._floating.runaway:
            self.kind = 'stop'
            self.refusal = (
                f'the arm is held until ~/reset_collision, because {self._floating.runaway} '
                'while it floated after a collision'
            )
        else:
            self.kind = chosen
            doing = 'floats' if chosen == 'float' else 'is stopped'
            self.refusal = f'the arm {doing} after a collision, until ~/reset_collision'

    def impose(self, supervisor: Supervisor, arm: Arm, state: ArmState | None, now: float) -> None:
        """Start the mode that `kind` names, unless it runs. A stop waits for a fresh `state`."""
        mode = supervisor.mode
        if mode.name == self.kind:
            mode.refusal = self.refusal
        elif self.kind == 'float':
            supervisor.abort('a collision', Float(self.refusal))
        elif state:
            cause = self.refusal if isinstance(mode, Float) else 'a collision'
            supervisor.abort(cause, Stop(arm, state, now, self.refusal))

    def release(self, supervisor: Supervisor) -> None:
        """Once `kind` is empty: end floating, and let a reference take over from a stop."""
        if isinstance(supervisor.mode, Float):
            supervisor.end('the collision was reset')
        elif isinstance(supervisor.mode, Stop):
            supervisor.mode.refusal = ''

    def watch_floating(self, arm: Arm, state: ArmState) -> None:
        """Give it each trusted sample while `kind` is 'float', so that it notices a runaway."""
        if self._floating is None or len(self._floating.pose) != len(state.velocity):
            self._floating = _Floating(arm, state)
        self._floating.take(arm, state)

    def reset(self, monitor: CollisionMonitor, now: float) -> None:
        """Clear the latch.

        Raises:
            RobodynError: The contact goes on and is not expected, so it would only latch again.
        """
        if monitor.state is State.CONTACT and not self.expected_for(now):
            raise RobodynError(
                'the contact goes on. If it is a load, call ~/weigh or ~/set_payload. '
                'To move away from it or to ~/tare it, call ~/expect_contact first'
            )
        monitor.reset()
        self._is_latched = False
        self._floating = None


class _Floating:
    """How far the arm has gone since it began to float.

    No measurement tells a hand from a weight. A wrong load moves the tool up or down, so that is
    allowed much less than any other motion.
    """

    def __init__(self, arm: Arm, state: ArmState) -> None:
        self.pose = state.used_position
        self.runaway = ''
        self._tool = _tool_position(arm, state)
        self._rise = 0.0

    def take(self, arm: Arm, state: ArmState) -> None:
        tool = _tool_position(arm, state)
        gravity = arm.robot.model.gravity.tolist()
        along = sum(g * (now - was) for g, now, was in zip(gravity, tool, self._tool, strict=True))
        rise = -along / (math.hypot(*gravity) or 1.0)
        self._rise += min(max(rise, -_LARGEST_STEP), _LARGEST_STEP)
        self._tool = tool
        travel = arm.difference(state.position, self.pose)
        if abs(self._rise) > _RUNAWAY_HEIGHT:
            verb = 'rose' if self._rise > 0.0 else 'sank'
            self.runaway = f'the tool {verb}'
        elif excess := arm.excess(travel, arm.max_tracking_error):
            self.runaway = f'its travel was {excess},'
        elif excess := arm.excess(state.velocity, arm.max_speeds):
            self.runaway = f'its speed was {excess},'


def _tool_position(arm: Arm, state: ArmState) -> Vector:
    velocity = arm.padded(state.velocity)
    ahead = [q + _LOOK_AHEAD * v for q, v in zip(state.position, velocity, strict=True)]
    position: Vector = arm.robot.pose(ahead, arm.tool)[:3, 3].tolist()
    return position
