"""Tell a pose that the arm has moved to from one that it cannot have reached."""

import enum
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from robodyn_ros.trust.bounds import JointBounds

PERSISTENCE = 0.1
"""Seconds for which a pose out of reach must be the only one, before it is taken up."""
# The same for a pose that has alternated with the arm's: it may only outlast a stalled driver.
_STRAY_PERSISTENCE = 2.0
# A rival that falls silent for this long begins anew; after several times that, it is forgotten.
_SILENCE = 1.5
_MEMORY = 4 * _SILENCE
# The longest pause of a driver that outranks a publisher of defaults.
_LIVE = 0.25
# Stamps count as time that has passed, up to this. More may be the offset between two clocks.
_LONGEST_STAMP_STEP = 0.25
_SHORTEST_PERIOD = 0.001


class Verdict(enum.Enum):
    """What a sample is."""

    REACHABLE = 'the arm can have moved there'
    PENDING = 'a jump, which may be to a new pose'
    TAKEN_UP = 'a new pose that has persisted'
    UNMASKED = "the arm's own pose, after a second publisher's was taken for it"
    STRAY = 'from a second publisher'


class Reading(NamedTuple):
    """One joint in one sample, in rad or m and seconds. An absent velocity is NaN."""

    position: float
    velocity: float
    stamp: float
    arrival: float


Sample = Mapping[str, Reading]


@dataclass
class _Rival:
    """A series of poses that is out of the arm's reach."""

    sample: Sample
    alone_since: float
    last_seen: float
    is_stray: bool = False
    has_met_defaults: bool = False


class JumpCheck:
    """Follows the arm's track, and at most one rival track.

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
        self._speeds: dict[str, float] = {}
        self._rival: _Rival | None = None
        self.cause = ''

    @property
    def has_rival(self) -> bool:
        """Whether a pose out of reach has been seen lately."""
        return self._rival is not None

    @property
    def is_undecided(self) -> bool:
        """Whether the arm may be at another pose than the last one that passed."""
        return self._rival is not None and not self._rival.is_stray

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
            step = self._bounds[name].step(old.position, new.position)
            self._speeds[name] = abs(step) / max(_elapsed(old, new), _SHORTEST_PERIOD)
            self._track[name] = new

    def judge(self, sample: Sample, now: float, is_strict: bool = False) -> Verdict:
        """Judge a sample of some of the joints, which arrived at `now`.

        Args:
            is_strict: Never take up defaults that lack the driver's velocities, however long they
                are alone. Use it while the arm is commanded.
        """
        if self._rival and now - self._rival.last_seen > _MEMORY:
            self._rival = None
        last = {name: self._track[name] for name in sample if name in self._track}
        is_default = self.is_default(sample)
        was_default = self.is_default(last)
        is_foreign = is_default and not was_default and _lacks_velocity(sample, last)
        if is_foreign:
            jumper = self._jumper(last, sample, lambda bounds, _: 0.0)
        elif is_default and not was_default:
            jumper = self._jumper(last, sample, self._coasting_reach)
        elif (was_default and not is_default) or self._continues_rival(sample, last):
            jumper = self._jumper(last, sample, lambda bounds, _: bounds.reach(0.0))
        else:
            jumper = self._jumper(last, sample, JointBounds.reach)
        if jumper is None:
            self.accept(sample)
            self._meet_rival(sample, now, is_default)
            return Verdict.REACHABLE

        rival = self._follow_rival(sample, now)
        self.cause = (
            f'{jumper!r} jumps from {last[jumper].position:.4g} to {sample[jumper].position:.4g}: '
            'is there a second publisher, such as joint_state_publisher?'
        )
        if is_foreign:
            rival.is_stray = True
        patience = _STRAY_PERSISTENCE if rival.is_stray else PERSISTENCE
        if now - rival.alone_since >= patience and not (is_foreign and is_strict):
            self.accept(sample)
            self._rival = None
            return Verdict.UNMASKED if rival.has_met_defaults else Verdict.TAKEN_UP
        if rival.is_stray:
            self._report(self.cause)
        return Verdict.STRAY if rival.is_stray else Verdict.PENDING

    def _coasting_reach(self, bounds: JointBounds, elapsed: float) -> float:
        """An arm may pass right through its defaults, but only at the speed that it had."""
        return bounds.noise + 1.5 * self._speeds[bounds.name] * min(elapsed, PERSISTENCE)

    def _jumper(
        self, before: Sample, after: Sample, reach: Callable[[JointBounds, float], float]
    ) -> str | None:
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
        """The arm's reach grows while it is not heard from, and must not swallow the rival."""
        rival = self._rival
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

    def _meet_rival(self, sample: Sample, now: float, is_default: bool) -> None:
        """The track goes on, so a rival is no new pose of the arm. Unless the track is defaults."""
        rival = self._rival
        if rival is None or rival.sample.keys().isdisjoint(sample):
            return
        is_live = now - rival.last_seen < _LIVE
        if is_default and is_live and not _lacks_velocity(rival.sample, sample):
            rival.has_met_defaults = True
            return
        if not rival.is_stray:
            self._report(self.cause)
        rival.is_stray = True
        rival.alone_since = math.inf

    def _follow_rival(self, sample: Sample, now: float) -> _Rival:
        rival = self._rival
        if rival is None or self._jumper(rival.sample, sample, JointBounds.reach):
            if rival and not rival.is_stray:
                self._report(self.cause)
            rival = self._rival = _Rival(sample, now, now)
        if now - rival.last_seen > _SILENCE and rival.is_stray:
            rival.alone_since = now
        rival.alone_since = min(rival.alone_since, now)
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
