"""Check a joint's reported velocity against the slope of its position."""

import math

from robodyn_ros.trust.bounds import JointBounds

SUDDEN = 0.3
"""A change of velocity between two samples that the position must confirm, in rad/s or m/s."""
# Distances are in rad or m, and times in seconds.
_LEAST_TRAVEL = 2e-5
_FIRST_DITHER = 1e-4
_DITHER_MEMORY = 0.5
_LONGEST_WINDOW = 1.0
_LONGEST_REST = 0.05
_LEAST_SPEED = 0.02
_TRAVEL_TO_RECOVER = 0.02
_SUSPICION = 0.5
# Within this range the ratio of velocity to slope agrees, and outside the next it is a wrong unit.
_AGREEING_RATIOS = (0.5, 2.0)
_PLAUSIBLE_RATIOS = (0.25, 4.0)
# The share of its distance from one by which a ratio may change, and still count as constant.
_RATIO_DRIFT = 0.25
# A velocity with a ratio outside this range makes the PD term unstable.
_STABLE_RATIOS = (-0.3, 6.0)


class SlopeCheck:
    """A wrong sign or unit makes ∫v dt a constant multiple of the distance moved.

    The two are compared when the joint has moved clear of its noise, and again after three and nine
    times that distance. A lagging filter, jittering stamps and noise all give a ratio that changes
    from one comparison to the next. A position that stands still gives no comparison at all.

    Negative damping needs only milliseconds to throw a wrist. So on weaker evidence the velocity
    is already left unused, without a word, until it agrees again or half a second has passed.

    Attributes:
        ratio: The velocity over the slope, for as long as that is known to be wrong; else None.
        since_found: Seconds since it was last found wrong.
        is_doubted: Whether a velocity is passed on only if its own sample's slope confirms it.
    """

    def __init__(self, bounds: JointBounds) -> None:
        self._bounds = bounds
        self.ratio: float | None = None
        self.since_found = 0.0
        self.is_doubted = False
        self._position = self._reported = math.nan
        self._step = self._slope = self._rest = self._agreed = 0.0
        self._suspected_for = 0.0
        self._dither = _FIRST_DITHER
        self._open_window()

    @property
    def cause(self) -> str:
        """Names the joint, and what is likely wrong."""
        assert self.ratio is not None
        guess = 'is its sign wrong?' if self.ratio < _STABLE_RATIOS[0] else 'is its unit wrong?'
        return (
            f'the velocity of {self._bounds.name!r} is {self.ratio:.2g} times the slope of '
            f'its position, so that slope is used: {guess}'
        )

    def _open_window(self) -> None:
        self._moved = self._integral = self._age = 0.0
        self._travel_to_compare = 0.0
        self._last_ratio = math.nan
        self._comparisons = 0

    def take(self, position: float, velocity: float, elapsed: float) -> float:
        """The velocity to use for a sample, or NaN if it must be estimated from positions.

        Args:
            elapsed: The seconds since the last sample, or zero if this one does not follow it.
        """
        step = position - self._position
        if math.pi < abs(step) < math.inf:
            step = self._bounds.step(self._position, position)
        travel = 0.5 * (velocity + self._reported) * elapsed
        self._position = position
        before = self._reported
        self._reported = velocity
        if not (0.0 < elapsed < _LONGEST_WINDOW and math.isfinite(step + travel)):
            self._open_window()
            return math.nan if self.is_doubted else velocity
        self._add(step, travel, elapsed)
        slope = step / elapsed
        if step and self._is_unconfirmed(velocity, before, slope):
            if self._suspected_for <= 0.0:
                self._open_window()
            self._suspected_for = _SUSPICION
        self._slope = slope
        was_doubted = self.is_doubted
        self.is_doubted = self.ratio is not None or self._suspected_for > 0.0
        if not self.is_doubted or abs(velocity - slope) <= 0.5 * abs(slope):
            return velocity
        # An estimate goes on from the last velocity, so it is given a sound one to begin with.
        return math.nan if was_doubted else slope

    def _is_unconfirmed(self, velocity: float, before: float, slope: float) -> bool:
        change = abs(velocity - before)
        has_leapt = change > max(SUDDEN, abs(before)) and abs(slope - before) < 0.25 * change
        steepest = max(abs(slope), abs(self._slope))
        return has_leapt or abs(velocity) > SUDDEN + _STABLE_RATIOS[1] * steepest

    def _add(self, step: float, travel: float, elapsed: float) -> None:
        self._dither *= _DITHER_MEMORY / (_DITHER_MEMORY + elapsed)
        if step * self._step < 0.0:
            self._dither = max(self._dither, min(abs(step), abs(self._step)))
        self._step = step or self._step
        self._rest = 0.0 if step else self._rest + elapsed
        self._moved += step
        self._integral += travel
        self._age += elapsed
        self.since_found += elapsed
        self._suspected_for -= elapsed
        if abs(self._moved) > max(self._travel_to_compare, 2.0 * self._dither, _LEAST_TRAVEL):
            self._compare(self._integral / self._moved)
        elif self._age > _LONGEST_WINDOW or self._rest > _LONGEST_REST:
            self._open_window()

    def _compare(self, ratio: float) -> None:
        if _AGREEING_RATIOS[0] < ratio < _AGREEING_RATIOS[1]:
            self._suspected_for = 0.0
            self._agreed += abs(self._moved)
            if self._agreed > _TRAVEL_TO_RECOVER:
                self.ratio = None
            self._open_window()
        elif abs(ratio - self._last_ratio) > _RATIO_DRIFT * abs(1.0 - self._last_ratio):
            self._open_window()
        elif self._comparisons >= 2 and self._is_wrong(ratio):
            self.ratio = ratio
            self.since_found = self._agreed = 0.0
            self._open_window()
        else:
            if self._comparisons and _is_unstable(ratio) and abs(ratio) > 0.7:
                self._suspected_for = _SUSPICION
            self._comparisons += 1
            self._last_ratio = ratio
            self._travel_to_compare = (3.0 if self._comparisons < 3 else 1.1) * abs(self._moved)

    def _is_wrong(self, ratio: float) -> bool:
        if _is_unstable(ratio):
            return abs(self._reported) > _LEAST_SPEED  # A slower one may be a sensor's bias.
        # These do less harm, and a dead band or a burst of messages looks like them for a while.
        is_plausible = _PLAUSIBLE_RATIOS[0] < ratio < _PLAUSIBLE_RATIOS[1]
        return not is_plausible and self._age > 0.2 and abs(self._moved) > 0.05


def _is_unstable(ratio: float) -> bool:
    return not _STABLE_RATIOS[0] <= ratio <= _STABLE_RATIOS[1]
