"""Tell a pose that the arm has moved to from one that it cannot have reached."""

import enum
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from robodyn_ros.trust.bounds import JointBounds

PERSISTENCE = 0.1
"""Seconds for which a pose out of reach must be the only one, before it is taken up."""
# The same for a pose that has alternated with the arm's: it must outlast a stall of the driver.
_STRAY_PERSISTENCE = 2.0
# Defaults that have alternated with the arm's pose this often are never taken up.
_ALTERNATIONS = 3
# A rival that falls silent for this long begins anew; after several times that, it is forgotten.
_SILENCE = 1.5
_MEMORY = 4 * _SILENCE
# The longest pause of a driver that outranks a publisher of defaults.
_LIVE = 0.25
# Stamps count as time that has passed, up to this. More may be the offset between two clocks.
_LONGEST_STAMP_STEP = 0.25
# A driver may repeat its last reading for this long, and then catch up in one step.
_LONGEST_FREEZE = 0.15


class Verdict(enum.Enum):
    """What a sample is."""

    REACHABLE = 'the arm can have moved there'
    PENDING = 'a jump, which may be to a new pose'
    TAKEN_UP = 'a new pose that has persisted'
    STRAY = 'from a second publisher'


class Reading(NamedTuple):
    """One joint in one sample, in rad or m and seconds. An absent velocity is NaN."""

    position: float
    velocity: float
    stamp: float
    arrival: float


Sample = Mapping[str, Reading]
_Reach = Callable[[JointBounds, float], float]
"""The longest step of a joint in so many seconds."""


@dataclass
class _Rival:
    """A series of poses that is out of the arm's reach."""

    sample: Sample
    alone_since: float
    last_seen: float
    is_stray: bool = False
    alternations: int = 0


class JumpCheck:
    """Follows the arm's track, and one rival track for each set of joints that samples come in.

    joint_state_publisher, the usual second publisher, sends each joint's default and no velocity.
    Such a sample is not believed beyond the arm's present speed, and gives way to any other pose.

    Args:
        bounds: Of the joints to follow, by name.
        report: Is given the cause for each jump that turns out to be no new pose.

    Attributes:
        cause: Names the joint of the latest jump.
    """

    def __init__(self, bounds: Mapping[str, JointBounds], report: Callable[[str], None]) -> None:
        self._bounds = bounds
        self._report = report
        self._track: dict[str, Reading] = {}
        # About how far each joint has moved in the last _LONGEST_FREEZE.
        self._recent_travel = dict.fromkeys(bounds, 0.0)
        self._rivals: dict[frozenset[str], _Rival] = {}
        self.cause = ''

    @property
    def has_rival(self) -> bool:
        """Whether a pose out of reach has been seen lately."""
        return bool(self._rivals)

    @property
    def is_undecided(self) -> bool:
        """Whether the arm may be at another pose than the last one that passed."""
        return self.has_rival and any(not rival.is_stray for rival in self._rivals.values())

    def is_default(self, sample: Sample) -> bool:
        """Whether every joint stands exactly where a publisher puts it that knows nothing."""
        return all(
            reading.position in self._bounds[name].defaults and not abs(reading.velocity) > 0.0
            for name, reading in sample.items()
        )

    def accept(self, sample: Sample) -> None:
        """Take a sample as the arm's, without judging it."""
        for name, new in sample.items():
            old = self._track.get(name, new)
            step = abs(self._bounds[name].step(old.position, new.position))
            fading = _LONGEST_FREEZE / (_LONGEST_FREEZE + _elapsed(old, new))
            self._recent_travel[name] = fading * (self._recent_travel[name] + step)
            self._track[name] = new

    def judge(self, sample: Sample, now: float, is_strict: bool = False) -> Verdict:
        """Judge a sample of some of the joints, which arrived at `now`.

        Args:
            is_strict: Never take up defaults that lack the driver's velocities, however long they
                are alone. Use it while the arm is commanded.
        """
        self._rivals = {k: r for k, r in self._rivals.items() if now - r.last_seen <= _MEMORY}
        last = {name: self._track[name] for name in sample if name in self._track}
        is_default = self.is_default(sample)
        jumper = self._jumper(last, sample, self._reach_for(sample, last, is_default))
        if jumper is None:
            self.accept(sample)
            self._meet_rivals(sample, now, is_default)
            return Verdict.REACHABLE

        rival = self._follow_rival(sample, now)
        self.cause = (
            f'{jumper!r} jumps from {last[jumper].position:.4g} to {sample[jumper].position:.4g}: '
            'is there a second publisher, such as joint_state_publisher?'
        )
        is_bare = is_default and _lacks_velocity(sample, last)
        if is_bare:
            rival.is_stray = True
        is_barred = (is_bare and is_strict) or (is_default and rival.alternations >= _ALTERNATIONS)
        patience = _STRAY_PERSISTENCE if rival.is_stray else PERSISTENCE
        if now - rival.alone_since >= patience and not is_barred:
            self._track.update(sample)
            del self._rivals[frozenset(sample)]
            return Verdict.TAKEN_UP
        if rival.is_stray:
            self._report(self.cause)
        return Verdict.STRAY if rival.is_stray else Verdict.PENDING

    def _reach_for(self, sample: Sample, last: Sample, is_default: bool) -> _Reach:
        """How far `sample` may be from `last`, by who seems to have sent each."""
        was_default = self.is_default(last)
        travel = self._recent_travel
        if is_default and not was_default:
            if _lacks_velocity(sample, last):  # The driver did not send this.
                return lambda joint, elapsed: 0.0
            # An arm may pass right through its defaults, but only at the speed that it had.
            return lambda joint, elapsed: (
                joint.noise + travel[joint.name] * min(3.0 * elapsed / _LONGEST_FREEZE, 1.0)
            )
        if (was_default and not is_default) or self._continues_rival(sample, last):
            # These may be two publishers, so the time between their messages earns no reach.
            return lambda joint, elapsed: joint.reach(0.0) + travel[joint.name]
        return lambda joint, elapsed: joint.reach(elapsed) + travel[joint.name]

    def _jumper(self, before: Sample, after: Sample, reach: _Reach) -> str | None:
        """The first joint whose step is longer than `reach` for the time that it had."""
        for name, old in before.items():
            if new := after.get(name):
                bounds = self._bounds[name]
                elapsed = _elapsed(old, new)
                step = bounds.step(old.position, new.position)
                # A joint that is faster than any URDF allows says so in both of its velocities.
                announced = 0.5 * (old.velocity + new.velocity) * elapsed
                is_announced = abs(step - announced) < 0.1 * abs(step)
                if abs(step) > reach(bounds, elapsed) and not is_announced:
                    return name
        return None

    def _continues_rival(self, sample: Sample, last: Sample) -> bool:
        rival = self._rivals.get(frozenset(sample))
        return (
            rival is not None
            and not self._jumper(rival.sample, sample, JointBounds.reach)
            and self._distance(rival.sample, sample) < 0.5 * self._distance(last, sample)
        )

    def _distance(self, before: Sample, after: Sample) -> float:
        steps = [
            abs(self._bounds[name].step(before[name].position, after[name].position))
            for name in before.keys() & after.keys()
        ]
        return max(steps, default=math.inf)

    def _meet_rivals(self, sample: Sample, now: float, is_default: bool) -> None:
        """The track goes on, so a rival for its joints is a stray. Unless the track is defaults."""
        for names, rival in self._rivals.items():
            is_live = now - rival.last_seen < _LIVE
            outranks = is_default and is_live and not _lacks_velocity(rival.sample, sample)
            if outranks or names.isdisjoint(sample) or rival.alone_since == math.inf:
                continue
            if not rival.is_stray:
                self._report(self.cause)
            rival.is_stray = True
            rival.alternations += 1
            rival.alone_since = math.inf

    def _follow_rival(self, sample: Sample, now: float) -> _Rival:
        names = frozenset(sample)
        rival = self._rivals.get(names)
        if rival is None or self._jumper(rival.sample, sample, JointBounds.reach):
            if rival and not rival.is_stray:
                self._report(self.cause)
            rival = self._rivals[names] = _Rival(sample, now, now)
        if rival.alone_since == math.inf or (rival.is_stray and now - rival.last_seen > _SILENCE):
            rival.alone_since = now
        rival.sample = sample
        rival.last_seen = now
        return rival


def _elapsed(old: Reading, new: Reading) -> float:
    return max(new.arrival - old.arrival, min(new.stamp - old.stamp, _LONGEST_STAMP_STEP), 0.0)


def _lacks_velocity(sample: Sample, other: Sample) -> bool:
    return any(
        math.isnan(sample[name].velocity) and not math.isnan(other[name].velocity)
        for name in sample.keys() & other.keys()
    )
