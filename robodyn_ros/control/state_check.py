"""The one stage that decides how far a joint state is trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import contains, sub

from robodyn_ros._util.arrays import LARGEST
from robodyn_ros.control.arm import Arm
from robodyn_ros.control.joint_states import JointStateMessage, StateTracker, picker
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.trust.bounds import JointBounds
from robodyn_ros.trust.jumps import PERSISTENCE, JumpCheck, Reading, Sample, Verdict
from robodyn_ros.trust.lateness import Lateness
from robodyn_ros.trust.slope import SlopeCheck

_MOST_SENDERS = 32
# The jump check is told of a pose that hardly moves this often, in seconds, to follow its speed.
_POSE_PERIOD = 0.05
# Looking up a member of an enum is slow enough to matter at every message.
_REACHABLE = Verdict.REACHABLE
_TAKEN_UP = Verdict.TAKEN_UP
_UNBELIEVED = (Verdict.PENDING, Verdict.STRAY)


@dataclass(frozen=True, slots=True)
class Intake:
    """What came of one message.

    Attributes:
        is_reported: Whether it completed a sample of the reported state.
        is_trusted: Whether it completed a trusted one.
        is_new_pose: Whether the arm is now taken to be at a pose that it cannot have moved to.
    """

    is_reported: bool = False
    is_trusted: bool = False
    is_new_pose: bool = False


_TRUSTED_SAMPLE = Intake(is_reported=True, is_trusted=True)


class _Sender:
    """Messages with the same list of names are taken to come from one sender.

    Attributes:
        used: The column and the name of each joint in use that its messages have.
        pick: Picks a value for every joint in use from a message's list. Some may be fillers.
        noise: A step that any of its joints in use can make in no time, in rad or m.
        given: For every joint in use, 1.0 if that value is its own, and else 0.0.
    """

    def __init__(
        self, names: Sequence[str], bounds: dict[str, JointBounds], used: list[str]
    ) -> None:
        self.names = names
        self.used = sorted((names.index(name), name) for name in used if name in names)
        self.pick = picker([names.index(name) if name in names else 0 for name in used])
        self.given = [1.0 if name in names else 0.0 for name in used]
        self._pick_used = picker([column for column, _ in self.used])
        self._defaults = [bounds[name].defaults for _, name in self.used]
        self.noise = min((bounds[name].noise for _, name in self.used), default=0.0)
        self._lower = [bounds[name].lower if name in bounds else -math.inf for name in names]
        self._upper = [bounds[name].upper if name in bounds else math.inf for name in names]
        self.lateness = Lateness()
        self.is_held_up = False

    def clearance(self, message: JointStateMessage) -> float:
        """How far the joint that is nearest to its bounds is within them. Below zero: beyond."""
        positions = message.position
        gaps = (*map(sub, positions, self._lower), *map(sub, self._upper, positions))
        return -math.inf if math.isnan(sum(positions)) else min(gaps, default=math.inf)

    def is_at_defaults(self, message: JointStateMessage) -> bool:
        """Whether its joints in use are where a publisher puts them that knows nothing."""
        return all(map(contains, self._defaults, self._pick_used(message.position)))

    def sample(self, message: JointStateMessage, arrival: float) -> Sample:
        """The joints in use, as far as their positions are numbers."""
        velocities = message.velocity or [math.nan] * len(message.names)
        stamp = message.stamp * 1e-9
        return {
            name: Reading(message.position[column], velocities[column], stamp, arrival)
            for column, name in self.used
            if abs(message.position[column]) <= LARGEST
        }


@dataclass(slots=True)
class _Passed:
    """The last message that passed the jump check, while the arm's track has no rival.

    Attributes:
        room: Every joint is at least this far within its bounds, in rad or m.
        followed_at: When the jump check was last told where the arm is.
    """

    sender: _Sender
    message: JointStateMessage
    arrival: float
    room: float
    followed_at: float


class StateCheck:
    """Keeps two states: the trusted one for commands, and the reported one for all questions.

    Every message is checked for its range, its pose, its lateness and its velocities, in that
    order. The two states are one object for as long as every message passes.

    Attributes:
        trusted: Only what an arm can do, and what came in time.
        reported: Any finite state, except that of a second publisher beside a live driver.
        distrust: Why nothing has been trusted since the last trusted sample, if there is a cause.
    """

    def __init__(self, arm: Arm, reporter: Reporter) -> None:
        self._reporter = reporter
        self._drop = partial(reporter.drop, 'joint_states')
        self.trusted = self.reported = StateTracker(arm)
        self.distrust = ''
        self._used = arm.names
        self._bounds: dict[str, JointBounds] = {}
        self.set_limits(arm)

    def set_limits(self, arm: Arm) -> None:
        """Go on with another model of the same joints. Other limits make the checks begin anew."""
        bounds = {j.name: JointBounds.of(j) for j in arm.robot.model.coordinate_joints()}
        if bounds != self._bounds:
            self._bounds = bounds
            self._slopes = SlopeCheck(arm.joints, arm.robot.backend)
            self._forget_track()
        else:
            self._slopes.set_backend(arm.robot.backend)

    def expire(self) -> None:
        """Keep the poses, but as stale under any timeout."""
        self.trusted.expire()
        self.reported.expire()

    def forget_times(self) -> None:
        """After the clock jumped back, as it does when a simulator is reset."""
        self.trusted.forget_times()
        self.reported.forget_times()
        self._forget_track()

    def _forget_track(self) -> None:
        self._jumps = JumpCheck(self._bounds, self._drop)
        self._senders: dict[tuple[str, ...], _Sender] = {}
        self._sender: _Sender | None = None
        self._passed: _Passed | None = None
        self._trusted_at = self._out_of_range_at = -math.inf

    @property
    def is_undecided(self) -> bool:
        """Whether the arm may have been put somewhere else, as by a simulator's reset."""
        return self._jumps.is_undecided

    def unused_velocities(self) -> list[str]:
        """The joints whose velocity is estimated from positions, because theirs was wrong."""
        return self._slopes.wrong_joints()

    def velocity_fault(self) -> str:
        """Names a joint whose velocity was found wrong lately, and the likely cause."""
        return self._slopes.fault()

    def take(
        self, message: JointStateMessage, arrival: float, sent: float, arm: Arm, is_strict: bool
    ) -> Intake:
        """Judge a message, and merge it into one state, both or none.

        Args:
            arrival: In seconds on the node's clock.
            sent: When the middleware sent it, on the sender's clock, or zero. It stands in for
                a missing stamp.
            is_strict: Whether the arm is commanded: see `JumpCheck.judge`.
        """
        if cause := message.why_malformed():
            self._drop(cause)
            return Intake()
        timeout = arm.settings.state_timeout
        sender = self._sender
        if sender is None or sender.names is not message.names:  # The reader repeats one tuple.
            sender = self._sender = self._sender_of(tuple(message.names))
        stamp = message.stamp * 1e-9
        verdict = _REACHABLE
        checked: JointStateMessage | None = message
        if not self._passes_as_small_step(sender, message, arrival):
            clearance = sender.clearance(message)
            if not clearance >= 0.0:
                checked = self._within_range(message, arrival)
            if checked and sender.used:
                verdict = self._judge_pose(sender, message, arrival, clearance, is_strict)
            if verdict in _UNBELIEVED:
                self.distrust = self.distrust or self._jumps.cause
                if self._is_second_publisher(sender, message, arrival, verdict):
                    return Intake()
                checked = None
        lateness = 0.0
        if checked is not None:
            lateness = sender.lateness.of(stamp or sent, arrival)
            # The end of a backlog is not stale, but it still shows where the arm no longer is.
            sender.is_held_up = lateness > (0.0 if sender.is_held_up else timeout)
            if sender.is_held_up:
                self._report_hold_up(sender, lateness)
                checked = None
            elif sender.used:
                checked = self._with_sound_velocities(sender, checked, stamp or arrival, verdict)
        is_reported, is_trusted = self._merge(message, checked, arrival, lateness, timeout)
        if is_trusted and verdict is not _TAKEN_UP:
            return _TRUSTED_SAMPLE
        return Intake(is_reported, is_trusted, verdict is _TAKEN_UP)

    def _passes_as_small_step(
        self, sender: _Sender, message: JointStateMessage, arrival: float
    ) -> bool:
        """Accept a pose that is sure to be in range and in reach, as nearly all are at 1 kHz.

        A step that is shorter than the room left cannot pass a bound. And `JumpCheck.judge` passes
        any step within noise, unless it ends at the default pose.
        """
        last = self._passed
        if last is None or last.sender is not sender:
            return False
        step = math.dist(message.position, last.message.position)
        if not (step < last.room and step < sender.noise):
            return False
        if step and sender.is_at_defaults(message):
            return False
        last.message = message
        last.arrival = arrival
        last.room -= step
        if arrival - last.followed_at >= _POSE_PERIOD:
            last.followed_at = arrival
            self._jumps.accept(sender.sample(message, arrival))
        return True

    def _merge(
        self,
        message: JointStateMessage,
        checked: JointStateMessage | None,
        arrival: float,
        lateness: float,
        timeout: float,
    ) -> tuple[bool, bool]:
        """`checked` is what can be trusted of `message`. Returns the first two of an `Intake`."""
        is_spoiled = checked is not message or lateness > 0.0
        if is_spoiled and self.reported is self.trusted:
            self.reported = self.trusted.copy()
        is_reported = is_trusted = False
        is_apart = self.reported is not self.trusted
        if is_apart:
            is_reported = self.reported.update(message, arrival, timeout, lambda cause: None)
        if checked is not None:
            is_trusted = self.trusted.update(checked, arrival - lateness, timeout, self._drop)
        if is_trusted:
            self.distrust = ''
            self._trusted_at = arrival
            if is_apart and not is_spoiled and self.reported.agrees_with(self.trusted):
                self.reported = self.trusted
        return is_reported or is_trusted, is_trusted

    def _sender_of(self, names: tuple[str, ...]) -> _Sender:
        if names in self._senders:
            return self._senders[names]
        if len(self._senders) >= _MOST_SENDERS:
            self._senders.clear()
        sender = self._senders[names] = _Sender(names, self._bounds, self._used)
        return sender

    def _within_range(self, message: JointStateMessage, arrival: float) -> JointStateMessage | None:
        """None if a joint in use is out of range. Another such joint only loses its name."""
        names = list(message.names)
        for column, (name, position) in enumerate(zip(names, message.position, strict=True)):
            # What is no number at all is left to the tracker.
            is_known = name in self._bounds and abs(position) <= LARGEST
            if is_known and (cause := self._bounds[name].why_beyond(position)):
                self._drop(cause)
                if name in self._used:
                    self.distrust = cause
                    self._out_of_range_at = arrival
                    if self._passed:  # The next pose must be judged with this in mind.
                        self._passed.room = 0.0
                    return None
                names[column] = ''
        return replace(message, names=names) if '' in names else message

    def _judge_pose(
        self,
        sender: _Sender,
        message: JointStateMessage,
        arrival: float,
        clearance: float,
        is_strict: bool,
    ) -> Verdict:
        # Beside a driver in the wrong unit, a publisher of defaults has no rival to show it up.
        is_driver_out_of_range = arrival - self._out_of_range_at < PERSISTENCE
        if is_driver_out_of_range and self._jumps.is_default(sender.sample(message, arrival)):
            return Verdict.STRAY
        if last := self._passed:
            self._jumps.accept(last.sender.sample(last.message, last.arrival))
        verdict = self._jumps.judge(sender.sample(message, arrival), arrival, is_strict)
        self._passed = None
        if not self._jumps.has_rival:
            room = 0.5 * clearance  # The other half is for rounding.
            self._passed = _Passed(sender, message, arrival, room, followed_at=arrival)
        return verdict

    def _is_second_publisher(
        self, sender: _Sender, message: JointStateMessage, arrival: float, verdict: Verdict
    ) -> bool:
        is_driver_live = arrival - self._trusted_at < PERSISTENCE
        return is_driver_live and (
            verdict is Verdict.STRAY or self._jumps.is_default(sender.sample(message, arrival))
        )

    def _report_hold_up(self, sender: _Sender, lateness: float) -> None:
        if sender.used:
            self.distrust = (
                f'the state of {sender.used[0][1]!r} is {lateness:.3f} s late by its stamp: '
                'was it held up in the link or in a queue?'
            )
            self._drop(self.distrust)

    def _with_sound_velocities(
        self, sender: _Sender, message: JointStateMessage, time: float, verdict: Verdict
    ) -> JointStateMessage:
        given = message.velocity
        follows_on = verdict is _REACHABLE
        if not given:  # The step to a new pose is no motion, and must not be estimated as one.
            return message if follows_on else replace(message, velocity=[0.0] * len(message.names))
        pick = sender.pick
        if not self._slopes.take(
            pick(message.position), pick(given), sender.given, time, follows_on
        ):
            return message
        sound = dict(zip(self._used, self._slopes.sound_velocities(), strict=True))
        velocities = list(map(sound.get, message.names, given))
        if fault := self.velocity_fault():
            self._reporter.log('warning', fault)
        return replace(message, velocity=velocities)
