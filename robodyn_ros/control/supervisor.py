"""Own the mode, and end it whenever going on could make the arm lunge."""

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.course import Course
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.brake import Brake
from robodyn_ros.control.modes.hold import Hold
from robodyn_ros.control.modes.mode import Mode, Reference
from robodyn_ros.control.modes.stream import Stream
from robodyn_ros.control.modes.trajectory import Follow
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.errors import listing


class Supervisor:
    """Every change of mode passes through `start`, so none ends without a cause.

    Attributes:
        mode: What the arm is doing.
        last_ending: Which mode ended last, and why.
        discards: How many modes were aborted while they had a reference.
        last_cause: Why the last of those was.
    """

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._idle = Mode()
        self.mode = self._idle
        self.last_ending = ''
        self.discards = 0
        self.last_cause = ''

    def start(self, mode: Mode, cause: str = '') -> None:
        """Replace the mode. `cause` is what the old one is told."""
        if self.mode is not self._idle:
            self.mode.ending = cause or f'{mode.name} took over'
            self.last_ending = f'{self.mode.name}: {self.mode.ending}'
        if mode.law == self.mode.law:
            mode.memory = self.mode.memory
        self.mode = mode

    def end(self, cause: str) -> None:
        """Go idle, as a matter of course."""
        self.start(self._idle, cause)

    def abort(self, cause: str, successor: Mode | None = None) -> None:
        """Go idle after a fault, or on to `successor`. A lost reference is counted and logged."""
        is_reaction = self.mode.refusal and not self.mode.expects_contact
        if self.mode is not self._idle and not is_reaction:
            self.discards += 1
            self.last_cause = cause
            self._reporter.log('warning', f'the reference is discarded: {cause}')
        self.start(successor or self._idle, cause)

    def stream(self, sample: Reference, arrival: float) -> None:
        """Begin a stream with this sample, or go on with the one that runs."""
        stream = self.mode
        if not isinstance(stream, Stream):
            stream = Stream()
            self.start(stream)
        stream.take(sample, arrival)

    def follow(
        self, course: Course, start: float, now: float, state: ArmState, is_commanding: bool
    ) -> Follow:
        """Start a `Follow`. Raises ArgumentError as it does, and then the old mode goes on."""
        current = self._current(state, now)
        if is_commanding:
            current = _departure(course.arm, current, state)
        follow = Follow(course, start, now, state, current)
        if is_commanding:
            follow.require_speeds(course.arm)
        tick = 1.0 / course.arm.settings.rate  # One that ends before the next tick loses nothing.
        if isinstance(self.mode, Follow) and now + tick < self.mode.ends_at:
            self._reporter.log('warning', _interruption(self.mode, follow, now))
            self.start(follow, 'another trajectory cut it short')
        else:
            self.start(follow)
        return follow

    def stop(self, arm: Arm, state: ArmState, now: float) -> None:
        """Bring a trajectory to rest along its path."""
        if isinstance(self.mode, Follow):
            self.start(Brake(arm, self.mode, state, now), 'it was stopped')

    def _current(self, state: ArmState, now: float) -> Reference:
        return self.mode.reference(now) or Reference.at_rest(state.used_position)

    def reference(self, arm: Arm, state: ArmState | None, now: float) -> Reference | None:
        """End a mode that is finished or unsafe, and return the reference of the one that runs.

        Args:
            state: The trusted one while the mode's torque is commanded, and else None.
        """
        if cause := self.mode.why_finished(arm, now):
            successor = self.mode.successor(arm, state, now) if state else None
            self.start(successor or self._idle, cause)
        reference = self.mode.reference(now)
        if state is None:
            return reference
        if cause := self.mode.why_unsafe(arm, state, reference):
            self.abort(cause, self.mode.successor(arm, state, now))
            reference = self.mode.reference(now)
        self.mode.is_engaged = True
        if self.mode is self._idle and arm.source.holds:
            # In a gap between states the arm may have moved on, and must not be pulled back.
            is_recent = now - state.arrival <= arm.settings.commands_feedback_timeout
            if is_recent:
                self.start(Hold(state.used_position))
                reference = self.mode.reference(now)
        return reference


def _interruption(old: Follow, new: Follow, now: float) -> str:
    """With two arms in one node, a trajectory for one stops the other, which nobody expects."""
    message = f'a trajectory cuts the last one short by {old.ends_at - now:.3g} s'
    if stopped := [name for name in old.joints if name not in new.joints]:
        message += f', and stops {listing(stopped)}, which it leaves out'
    return message


def _departure(arm: Arm, current: Reference, state: ArmState) -> Reference:
    """Nothing keeps a joint without a gain at its reference. A lead-in from there would be fed
    forward all the same, and carry the joint that far past the trajectory.

    An ordinary lag in motion stays, because closing it would be a pulse at every replan.
    """
    assert current.position is not None
    assert current.velocity is not None
    position = list(current.position)
    for i, gap in enumerate(arm.difference(position, state.position)):
        if not arm.kp[i] and (not current.velocity[i] or abs(gap) > arm.start_tolerance[i]):
            position[i] = state.position[i]
    return current._replace(position=position)
