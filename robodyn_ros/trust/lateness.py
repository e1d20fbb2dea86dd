"""Tell from stamps that messages were held up, whatever the offset of their sender's clock."""

import math

# All in seconds. Less lateness than this is the ordinary jitter of a link.
_JITTER = 0.02
# A backlog has ended once it is no later than this.
_DRAINED = 0.0005
_LONGEST_PATIENCE = 2.0
# A sender whose messages each fall behind by this much, so many times in a row, has a slow clock.
_CREEP = 0.002
_CREEPING_MESSAGES = 3


class Lateness:
    """For one sender. Arrival minus stamp is usually constant: a message is late by the rest.

    A backlog drains, so its lateness falls. Lateness that stays is a step of the sender's clock,
    as after a simulator's pause. It is forgiven after as long as it is large, or 2 s at most.
    """

    def __init__(self) -> None:
        self._stamp = -math.inf
        self._usual = self._previous = math.inf
        self._creeps: list[float] = []
        # The lateness that is waiting to be forgiven, or zero, and when it will be.
        self._standing = 0.0
        self._forgiven_at = 0.0

    def of(self, stamp: float, arrival: float) -> float:
        """The seconds by which a message is late. `stamp` is on the sender's clock, or zero."""
        if not stamp or stamp == self._stamp:
            return 0.0
        if stamp < self._stamp:
            self._usual = self._previous = math.inf
        self._stamp = stamp
        offset = arrival - stamp
        previous = self._previous
        self._previous = offset
        if offset - previous > _CREEP or self._creeps:
            self._allow_for_slow_clock(offset - previous)
        lateness = offset - self._usual
        is_draining = self._standing and lateness > _DRAINED and offset < previous
        if lateness <= _JITTER and not is_draining:
            # It takes two messages to lower it, so one stamp from the future makes none late.
            lowest = previous if previous < self._usual else self._usual
            self._usual = offset if offset > lowest else lowest
        elif abs(lateness - self._standing) > _JITTER:
            self._standing = lateness
            self._forgiven_at = arrival + min(lateness + _JITTER, _LONGEST_PATIENCE)
            return lateness
        elif arrival < self._forgiven_at:
            return lateness
        else:
            self._usual = offset
        self._standing = 0.0
        return 0.0

    def _allow_for_slow_clock(self, creep: float) -> None:
        """As a simulator or a bag has that runs slower than real time."""
        if creep <= _CREEP:
            self._creeps.clear()
            return
        if len(self._creeps) == _CREEPING_MESSAGES:
            self._usual += min(creep, 2.0 * max(self._creeps))
            del self._creeps[0]
        self._creeps.append(creep)
