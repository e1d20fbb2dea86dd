"""Do slow work in a thread, so that the executor stays free for parameters and ~/enable."""

import queue
import threading
from collections.abc import Callable
from typing import Any

from rclpy.task import Future

from robodyn_ros.errors import RobodynError


class Worker:
    """Runs jobs one at a time. Its thread does not keep the process from ending."""

    def __init__(self, node: Any, name: str, most_waiting: int) -> None:
        self._node = node
        self._jobs: queue.Queue[tuple[Callable[[], Any], Any]] = queue.Queue(most_waiting)
        threading.Thread(target=self._work, name=name, daemon=True).start()

    async def run(self, job: Callable[[], Any]) -> Any:
        """Await the job's result in the executor. Raises what the job raises."""
        future = Future(executor=self._node.executor)
        try:
            self._jobs.put_nowait((job, future))
        except queue.Full:
            raise RobodynError(f'busy: {self._jobs.maxsize} requests are already waiting') from None
        result, error = await future
        if error:
            raise error
        return result

    def _work(self) -> None:
        while True:
            self._finish(*self._jobs.get())

    def _finish(self, job: Callable[[], Any], future: Any) -> None:
        try:
            future.set_result((job(), None))
        except Exception as error:
            future.set_result((None, error))
        if executor := self._node.executor:
            executor.wake()
