"""Do slow work in a thread, so that the executor stays free for parameters and ~/enable."""

import queue
import threading
import traceback
from collections.abc import Callable
from typing import Any

from robodyn_ros.errors import RobodynError


class Worker:
    """Runs jobs one at a time, in order. Its thread does not keep the process from ending.

    Args:
        logger: An rclpy logger, for a job that raises.
        most_waiting: The length of its queue, or zero for no limit.
    """

    def __init__(self, logger: Any, name: str, most_waiting: int) -> None:
        self._logger = logger
        self._jobs: queue.Queue[Callable[[], None]] = queue.Queue(most_waiting)
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def submit(self, job: Callable[[], None]) -> None:
        """Raises RobodynError if the queue is full."""
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            raise RobodynError(f'busy: {self._jobs.maxsize} requests are already waiting') from None

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get()()
            except Exception:
                self._logger.error(f'a job failed:\n{traceback.format_exc()}')
