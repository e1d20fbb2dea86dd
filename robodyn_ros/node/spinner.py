"""Spin an executor in a thread, and let another thread work between its callbacks.

That takes the place of a timer. For each timer event rclpy builds its whole wait set anew, which
holds the GIL for longer than a tick and costs six times what the node's chores do.
"""

import threading
import traceback
from collections.abc import Callable
from typing import Any


class Spinner:
    """Spins for the length of a `with` block. What a callback raises is logged.

    Args:
        executor: A single-threaded one, which nothing else spins meanwhile.
        logger: An rclpy logger.
    """

    def __init__(self, executor: Any, logger: Any) -> None:
        self._executor = executor
        self._logger = logger
        self._turn = threading.Lock()
        self._is_running = True
        self._thread = threading.Thread(target=self._run, name='executor', daemon=True)

    def __enter__(self) -> 'Spinner':
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Wait for the callback that runs, if one does."""
        self._is_running = False
        self._executor.create_task(lambda: None)  # Ends its wait.
        self._thread.join()

    def between_callbacks(self, action: Callable[[], None]) -> None:
        """Run `action` in the caller's thread, as if it were one more callback."""
        try:
            with self._turn:
                action()
        except Exception:
            self._log_failure()

    def _run(self) -> None:
        while self._is_running:
            try:
                task, _, _ = self._executor.wait_for_ready_callbacks()
                with self._turn:
                    task()
                task.result()  # Raises what the callback did.
            except Exception:
                self._log_failure()

    def _log_failure(self) -> None:
        self._logger.error(f'a callback failed:\n{traceback.format_exc()}')
