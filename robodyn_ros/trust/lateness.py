"""Tell from stamps that messages were held up, whatever the offset of their sender's clock."""

import math

# Less than this, in seconds, is the ordinary jitter of a link, or the drift between two clocks.
_JITTER = 0.02
_LONGEST_PERIOD = 0.05
_DRAINED = 0.0005
_LONGEST_PATIENCE = 2.0


class Lateness:
    """For one sender. Arrival minus stamp is usually constant: a message is late by the rest.

    A backlog drains, so its lateness falls. Lateness that stays is a step of the sender's clock,
    as after a simulator's pause. It is forgiven after as long as it is large, or 2 s at most.
    """

    def __init__(self) -> None:
        self._stamp = -math.inf
        self._usual = self._previous = math.inf
        self._level = 0.0
        self._forgiven_at = 0.0

    def of(self, stamp: float, arrival: float) -> float:
        """The seconds by which a message is late. `stamp` is on the sender's clock, or zero."""
        if not stamp or stamp == self._stamp:
            return 0.0
        if stamp < self._stamp:
            self._usual = self._previous = math.inf
        # A simulator that runs slower than our clock falls behind by a part of each period.
        tolerance = _JITTER + min(abs(stamp - self._stamp), _LONGEST_PERIOD)
        self._stamp = stamp
        offset = arrival - stamp
        if self._level and arrival >= self._forgiven_at:
            self._usual += self._level
            self._level = 0.0
        lateness = offset - self._usual
        is_draining = self._level and lateness > _DRAINED and offset < self._previous
        if lateness <= tolerance and not is_draining:
            # It takes two messages to lower it, so one stamp from the future makes none late.
            self._usual = max(offset, min(self._previous, self._usual))
            self._level = lateness = 0.0
        elif not self._level or lateness < self._level - _JITTER:
            self._level = lateness
            self._forgiven_at = arrival + min(lateness + _JITTER, _LONGEST_PATIENCE)
        self._previous = offset
        return lateness
