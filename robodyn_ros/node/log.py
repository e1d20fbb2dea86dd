"""A log that says a repeated thing only now and then."""

import math
import re
import time
from typing import Any

from robodyn_ros.errors import Severity

_INTERVAL = 2.0
_MOST_KINDS = 64
_NUMBER = re.compile(r'(?<!\w)-?\d[\d.e+-]*')


class ThrottledLog:
    """Warnings and errors that differ only in their numbers count as repeats."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._said: dict[str, float] = {}

    def __call__(self, severity: Severity, message: str) -> None:
        if severity == 'info' or self._is_due(_NUMBER.sub('', message)):
            self.always(severity, message)

    def always(self, severity: Severity, message: str) -> None:
        """Log it even if it is a repeat."""
        # rclpy ties each line of source to one severity.
        if severity == 'info':
            self._logger.info(message)
        elif severity == 'warning':
            self._logger.warning(message)
        else:
            self._logger.error(message)

    def _is_due(self, kind: str) -> bool:
        now = time.monotonic()
        if now - self._said.get(kind, -math.inf) < _INTERVAL:
            return False
        recent = {old: at for old, at in list(self._said.items()) if now - at < _INTERVAL}
        if len(recent) >= _MOST_KINDS:
            return False
        self._said = recent | {kind: now}
        return True
