"""Check each joint's reported velocity against the slope of its position.

A wrong sign or unit makes ∫v dt a constant multiple of the distance moved. The two are compared
when the joint has moved clear of its noise, and again after three and nine times that distance.
A lagging filter, jittering stamps and noise all give a ratio that changes from one comparison to
the next. A position that stands still gives no comparison at all.

Negative damping needs only milliseconds to throw a wrist. So on weaker evidence the velocity is
already left unused, without a word, until it agrees again or half a second has passed.

The rules run on every sample of every joint, so they are traced into one kernel.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import LARGEST
from robodyn_ros.dynamics.scalars import Scalar, Scalars, magnitude, maximum, minimum, sin
from robodyn_ros.kernels.conditions import Condition, above, below, between, choose, holds
from robodyn_ros.kernels.jointwise import OneRow, jointwise, row_reader, row_slices
from robodyn_ros.kernels.kernel import Backend
from robodyn_ros.model.joints import Joint

# A change of velocity between two samples that the position must confirm, in rad/s or m/s.
_SUDDEN = 0.3
# Distances are in rad or m, and times in seconds.
_LEAST_TRAVEL = 2e-5
_FIRST_DITHER = 1e-4
_DITHER_MEMORY = 0.5
_LONGEST_WINDOW = 1.0
_LONGEST_REST = 0.05
_LEAST_SPEED = 0.02
_TRAVEL_TO_RECOVER = 0.02
_SUSPICION = 0.5
_WARNING_LASTS = 2.0
_LONG_AGO = -1e18
# Within this range the ratio of velocity to slope agrees, and outside the next it is a wrong unit.
_AGREEING_RATIOS = (0.5, 2.0)
_PLAUSIBLE_RATIOS = (0.25, 4.0)
# The share of its distance from one by which a ratio may change, and still count as constant.
_RATIO_DRIFT = 0.25
# A velocity with a ratio outside this range makes the PD term unstable.
_STABLE_RATIOS = (-0.3, 6.0)


class _Evidence(NamedTuple):
    """All that is known of one joint. A field that asks a question is above zero for yes."""

    # The last sample.
    time: Scalar = _LONG_AGO
    position: Scalar = 0.0
    velocity: Scalar = 0.0
    slope: Scalar = 0.0
    # The noise: the last step that was not zero, the time since, and the size of its reversals.
    step: Scalar = 0.0
    rest: Scalar = 0.0
    dither: Scalar = _FIRST_DITHER
    # The window over which ∫v dt and the distance are compared.
    moved: Scalar = 0.0
    integral: Scalar = 0.0
    age: Scalar = 0.0
    travel_to_compare: Scalar = 0.0
    last_ratio: Scalar = 0.0
    comparisons: Scalar = 0.0
    # The findings.
    suspected_for: Scalar = 0.0
    is_wrong: Scalar = 0.0
    wrong_ratio: Scalar = 0.0
    since_found: Scalar = 0.0
    agreed: Scalar = 0.0
    is_doubted: Scalar = 0.0
    # What to use for the last sample.
    sound_velocity: Scalar = 0.0
    must_estimate: Scalar = 0.0


class SlopeCheck:
    """Follows some joints, and says which of their velocities can be used.

    Args:
        joints: Each has one coordinate. All vectors follow their order.
        backend: What runs the kernel. The first check of so many joints builds it.
    """

    def __init__(self, joints: Sequence[Joint], backend: Backend) -> None:
        self._names = [joint.name for joint in joints]
        self._turns = [0.0 if joint.kind == 'prismatic' else 1.0 for joint in joints]
        self._table = np.repeat(_Evidence(), len(joints))
        self._doubts_of = row_reader(row_slices(_Evidence._fields, len(joints))['is_doubted'])
        self.set_backend(backend)

    def set_backend(self, backend: Backend) -> None:
        """Go on with the same evidence on another backend."""
        self._advance = jointwise(_advance, len(self._names), backend, self._turns, shared=2)

    def take(
        self,
        position: Sequence[float],
        velocity: Sequence[float],
        given: Sequence[float],
        time: float,
        follows_on: bool,
    ) -> bool:
        """Take in one sample.

        Args:
            position: In rad or m.
            velocity: In rad/s or m/s.
            given: For each joint, 1.0 if the sample has it, and 0.0 if its numbers are fillers.
                A joint with a value that is no usable number counts as not given.
            time: When it was measured, in s.
            follows_on: False if the arm did not move here from the last sample, but was put here.

        Returns:
            Whether some velocity is in doubt. Use `sound_velocities` then, in place of those given.
        """
        if not math.hypot(*position) + math.hypot(*velocity) <= LARGEST:
            usable = np.abs([position, velocity]) <= LARGEST
            given = np.where(usable.all(axis=0), given, 0.0).tolist()
            position, velocity = np.where(usable, [position, velocity], 0.0).tolist()
        self._table = self._advance(
            (time, 1.0 if follows_on else 0.0), self._table, position, velocity, given
        )
        return 1.0 in self._doubts_of(self._table)

    def sound_velocities(self) -> list[float]:
        """For the last sample, in rad/s or m/s. NaN where one must be estimated from positions."""
        return [math.nan if e.must_estimate > 0.0 else e.sound_velocity for e in self._evidence()]

    def wrong_joints(self) -> list[str]:
        """The joints whose velocity was found wrong, and has not agreed for long enough since."""
        joints = zip(self._names, self._evidence(), strict=True)
        return [name for name, evidence in joints if evidence.is_wrong > 0.0]

    def fault(self) -> str:
        """Names a joint whose velocity was found wrong lately and the likely cause, or is empty."""
        for name, evidence in zip(self._names, self._evidence(), strict=True):
            if evidence.is_wrong > 0.0 and evidence.since_found < _WARNING_LASTS:
                ratio = evidence.wrong_ratio
                guess = 'is its sign wrong?' if ratio < _STABLE_RATIOS[0] else 'is its unit wrong?'
                return (
                    f'the velocity of {name!r} is {ratio:.2g} times the slope of its position, '
                    f'so that slope is used: {guess}'
                )
        return ''

    def _evidence(self) -> list[_Evidence]:
        columns = self._table.reshape(-1, len(self._names)).T
        return list(map(_Evidence._make, columns.tolist()))


def _advance(
    constants: Scalars, shared: Scalars, was: _Evidence, q: OneRow, v: OneRow, given: OneRow
) -> _Evidence:
    (turns,) = constants
    time, follows_on = shared
    follows = holds(follows_on) & between(time - was.time, (0.0, _LONGEST_WINDOW))
    elapsed = choose(follows, time - was.time, _LONGEST_WINDOW)
    step = q.value - was.position
    # The sine is the step itself, but for the whole turns by which an angle wraps.
    step = choose(holds(turns) & above(magnitude(step), math.pi), sin(step), step)
    now = choose(follows, _follow(was, step, v.value, elapsed), _resume(was, v.value))
    now = now._replace(time=time, position=q.value, velocity=v.value)
    return choose(holds(given.value), now, was._replace(must_estimate=1.0))


def _resume(was: _Evidence, velocity: Scalar) -> _Evidence:
    """Begin anew, as after a long gap. There is no slope yet that could confirm a leap."""
    is_unconfirmed = above(was.time, _LONG_AGO) & _has_leapt(was, velocity)
    has_findings = holds(was.is_wrong) | holds(was.suspected_for)
    doubt = choose(has_findings | is_unconfirmed, 1.0, 0.0)
    return _new_window(was)._replace(is_doubted=doubt, sound_velocity=velocity, must_estimate=doubt)


def _follow(was: _Evidence, step: Scalar, velocity: Scalar, elapsed: Scalar) -> _Evidence:
    """Weigh a sample that follows the last one, and decide which velocity to use for it."""
    slope = step / elapsed
    now = _weigh_window(_extend_window(was, step, velocity, elapsed))
    suspected = choose(holds(now.suspected_for), now, _new_window(now))
    is_unconfirmed = holds(magnitude(step)) & _is_unconfirmed(was, velocity, slope)
    now = choose(is_unconfirmed, suspected._replace(suspected_for=_SUSPICION), now)
    is_doubted = holds(now.is_wrong) | holds(now.suspected_for)
    is_refused = is_doubted & above(magnitude(velocity - slope), 0.5 * magnitude(slope))
    return now._replace(
        slope=slope,
        is_doubted=choose(is_doubted, 1.0, 0.0),
        # An estimate goes on from the last velocity, so it is given a sound one to begin with.
        sound_velocity=choose(is_refused, slope, velocity),
        must_estimate=choose(is_refused, was.is_doubted, 0.0),
    )


def _is_unconfirmed(was: _Evidence, velocity: Scalar, slope: Scalar) -> Condition:
    """Whether the velocity leaps while the slope does not, or far exceeds the slope."""
    change = magnitude(velocity - was.velocity)
    has_slope_stayed = below(magnitude(slope - was.velocity), 0.25 * change)
    steepest = maximum(magnitude(slope), magnitude(was.slope))
    is_excessive = above(magnitude(velocity), _SUDDEN + _STABLE_RATIOS[1] * steepest)
    return (_has_leapt(was, velocity) & has_slope_stayed) | is_excessive


def _has_leapt(was: _Evidence, velocity: Scalar) -> Condition:
    return above(magnitude(velocity - was.velocity), maximum(magnitude(was.velocity), _SUDDEN))


def _new_window(was: _Evidence) -> _Evidence:
    return was._replace(moved=0.0, integral=0.0, age=0.0, travel_to_compare=0.0, comparisons=0.0)


def _extend_window(was: _Evidence, step: Scalar, velocity: Scalar, elapsed: Scalar) -> _Evidence:
    has_moved = holds(magnitude(step))
    dither = was.dither * (_DITHER_MEMORY / (_DITHER_MEMORY + elapsed))
    reversal = minimum(magnitude(step), magnitude(was.step))
    return was._replace(
        velocity=velocity,
        step=choose(has_moved, step, was.step),
        rest=choose(has_moved, 0.0, was.rest + elapsed),
        dither=choose(below(step * was.step, 0.0), maximum(dither, reversal), dither),
        moved=was.moved + step,
        integral=was.integral + 0.5 * (velocity + was.velocity) * elapsed,
        age=was.age + elapsed,
        suspected_for=was.suspected_for - elapsed,
        since_found=was.since_found + elapsed,
    )


def _weigh_window(was: _Evidence) -> _Evidence:
    """Compare once the joint has moved far enough, and begin anew if that takes too long."""
    noise = maximum(2.0 * was.dither, _LEAST_TRAVEL)
    is_due = above(magnitude(was.moved), maximum(was.travel_to_compare, noise))
    is_stale = above(was.age, _LONGEST_WINDOW) | above(was.rest, _LONGEST_REST)
    ratio = was.integral / choose(is_due, was.moved, 1.0)
    agrees = between(ratio, _AGREEING_RATIOS)
    compared = choose(agrees, _after_agreement(was), _after_disagreement(was, ratio))
    return choose(is_due, compared, choose(is_stale, _new_window(was), was))


def _after_agreement(was: _Evidence) -> _Evidence:
    agreed = was.agreed + magnitude(was.moved)
    is_wrong = choose(above(agreed, _TRAVEL_TO_RECOVER), 0.0, was.is_wrong)
    return _new_window(was)._replace(suspected_for=0.0, agreed=agreed, is_wrong=is_wrong)


def _after_disagreement(was: _Evidence, ratio: Scalar) -> _Evidence:
    """A ratio that changes proves nothing. One that stays is suspected, and then found wrong."""
    is_second_or_later = above(was.comparisons, 0.5)
    is_third_or_later = above(was.comparisons, 1.5)
    allowed_drift = _RATIO_DRIFT * magnitude(1.0 - was.last_ratio)
    has_drifted = is_second_or_later & above(magnitude(ratio - was.last_ratio), allowed_drift)
    is_suspect = is_second_or_later & _is_unstable(ratio) & above(magnitude(ratio), 0.7)
    pending = was._replace(
        suspected_for=choose(is_suspect, _SUSPICION, was.suspected_for),
        comparisons=was.comparisons + 1.0,
        last_ratio=ratio,
        travel_to_compare=choose(is_third_or_later, 1.1, 3.0) * magnitude(was.moved),
    )
    found = _new_window(was)._replace(is_wrong=1.0, wrong_ratio=ratio, since_found=0.0, agreed=0.0)
    steady = choose(is_third_or_later & _is_proof(was, ratio), found, pending)
    return choose(has_drifted, _new_window(was), steady)


def _is_proof(was: _Evidence, ratio: Scalar) -> Condition:
    """Whether a ratio that has stayed the same shows a wrong sign or unit."""
    is_unstable = _is_unstable(ratio)
    is_moving = above(magnitude(was.velocity), _LEAST_SPEED)  # Less may be a sensor's bias.
    # The others do less harm, and a dead band or a burst of messages looks like them for a while.
    has_lasted = above(was.age, 0.2) & above(magnitude(was.moved), 0.05)
    is_implausible = ~is_unstable & ~between(ratio, _PLAUSIBLE_RATIOS)
    return (is_unstable & is_moving) | (is_implausible & has_lasted)


def _is_unstable(ratio: Scalar) -> Condition:
    return below(ratio, _STABLE_RATIOS[0]) | above(ratio, _STABLE_RATIOS[1])
