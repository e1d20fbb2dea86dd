"""How the control classes say what happened, without knowing who listens."""

from collections import Counter
from collections.abc import Callable

from robodyn_ros.errors import Severity


class Reporter:
    """Passes messages to `log`, and counts bad input for the diagnostics."""

    def __init__(self, log: Callable[[Severity, str], None]) -> None:
        self.log = log
        self.dropped: Counter[str] = Counter()
        """How much bad input each topic has brought."""
        self.last_drop = ''

    def drop(self, topic: str, cause: str) -> None:
        """Say that a message on `topic` was not used, and why."""
        self.dropped[topic] += 1
        self.last_drop = f'{topic}: {cause}'
        self.log('warning', f'dropped on {self.last_drop}')
