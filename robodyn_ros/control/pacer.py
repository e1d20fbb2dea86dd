"""When the loop ticks."""

import math

# A simulator's clock lands right on the deadlines, up to rounding.
_ROUNDING = 1e-6


class Pacer:
    """Deadlines lie on a fixed grid, so the rate does not drift. Those that are missed are
    skipped: a burst of ticks would only repeat one torque.
    """

    def __init__(self) -> None:
        self.deadline = -math.inf
        self.ticks = 0
        self.overruns = 0

    def is_due(self, now: float, rate: float) -> bool:
        """Whether to tick at `now`, in seconds, for `rate` ticks a second. A yes is counted."""
        periods_late = (now - self.deadline + _ROUNDING) * rate
        if 0.0 <= periods_late < 1.0:
            self.deadline += 1.0 / rate
        elif -1.5 < periods_late < 0.0:
            return False
        elif 0.0 <= periods_late < max(rate, 2.0):
            missed = int(periods_late)
            self.overruns += missed
            self.deadline += (missed + 1) / rate
        else:  # The start, a jump of the clock, or a new rate.
            self.deadline = now + 1.0 / rate
        self.ticks += 1
        return True

    def excuse(self, now: float, rate: float) -> None:
        """Count the deadlines before the last as held: the loop slept, with nothing to tick for."""
        periods_late = (now - self.deadline + _ROUNDING) * rate
        if 0.0 < periods_late < math.inf:
            self.ticks += int(periods_late)
            self.deadline += int(periods_late) / rate

    def on_event(self, now: float, rate: float, has_happened: bool) -> bool:
        """Tick on events instead, while keeping the next deadline one period away."""
        self.deadline = now + 1.0 / rate
        if has_happened:
            self.ticks += 1
        return has_happened
