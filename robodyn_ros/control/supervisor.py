"""Keep the reference, and discard it whenever following it could make the arm lunge."""

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.joint_states import State
from robodyn_ros.control.references import Followed, Reference, Streamed, at_rest
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.motion.trajectory import Waypoints


class Supervisor:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._source: Streamed | Followed | None = None
        self._is_engaged = False
        """Whether the arm has been following the source up to now."""
        self._anchor: Reference | None = None
        """Where the PD term holds the arm while there is no trajectory."""
        self.discards = 0
        self.last_cause = ''

    def stream(self, sample: Streamed) -> None:
        self._source = sample

    def has_lapsed(self, arm: Arm, now: float) -> bool:
        """Whether the reference is a streamed sample that has become too old."""
        source = self._source
        return (
            isinstance(source, Streamed) and now - source.arrival > arm.settings.reference_timeout
        )

    def follow(
        self,
        arm: Arm,
        points: Waypoints,
        start: float,
        now: float,
        state: State,
        is_commanding: bool,
    ) -> None:
        """Raises ArgumentError, and then leaves the old reference in force."""
        current = self._current(state, now)
        if is_commanding:
            current = _departure(arm, current, state)
        self._source = Followed(arm, points, start, now, state, current)
        self._is_engaged = True

    def stop(self, state: State, now: float) -> None:
        """End a trajectory where its reference now is."""
        position = self._current(state, now).position
        if self._source and position:
            self._source, self._anchor = None, at_rest(position)

    def _current(self, state: State, now: float) -> Reference:
        reference = self._source.at(now) if self._source else self._anchor
        return reference or at_rest(state.position[: len(state.velocity)])

    def disengage(self) -> None:
        """For a joint that was free until now, and may have drifted far from its target."""
        self._anchor, self._is_engaged = None, False

    def discard(self, cause: str | None = None) -> None:
        """With a cause, it is reported if there was anything to discard."""
        if cause and (self._source or self._anchor):
            self.discards += 1
            self.last_cause = cause
            self._reporter.log('warning', f'the reference is discarded: {cause}')
        self._source, self._anchor, self._is_engaged = None, None, False

    def reference(
        self, arm: Arm, state: State, now: float, is_commanding: bool
    ) -> tuple[Reference | None, Reference | None]:
        """The reference for the feedforward, and the target for the PD term."""
        if self.has_lapsed(arm, now):
            self._source = None
        reference = self._source.at(now) if self._source else None
        if not is_commanding:
            return reference, None
        if cause := self._fault(arm, state, reference or self._anchor):
            self.discard(cause)
            reference = None
        self._is_engaged = reference is not None
        if reference is not None:
            return reference, reference
        # In a gap between states the arm may have moved on, and must not be pulled back.
        is_recent = now - state.arrival <= arm.settings.commands_feedback_timeout
        if self._anchor is None and is_recent and arm.settings.reference_source == 'trajectory':
            self._anchor = self._current(state, now)
        return None, self._anchor

    def _fault(self, arm: Arm, state: State, target: Reference | None) -> str | None:
        if excess := arm.excess(state.velocity, arm.max_speeds):
            return f'the speed is {excess}'
        if target is None or target.position is None:
            return None
        errors = arm.difference(target.position, state.position)
        if excess := arm.excess(errors, arm.max_tracking_error):
            return f'the tracking error is {excess}'
        # A stream goes on after a fault, and may pull again only once it is back at the arm.
        is_returning = self._source and not self._is_engaged and _pulls(arm)
        if is_returning and (excess := arm.excess(errors, arm.start_tolerance)):
            return f'it starts too far from the arm: {excess}'
        return None


def _departure(arm: Arm, current: Reference, state: State) -> Reference:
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


def _pulls(arm: Arm) -> bool:
    """Whether the torque depends on where the reference is, or on how it moves against the arm."""
    return any(arm.kp + arm.kd) or arm.settings.evaluate_at == 'reference'
