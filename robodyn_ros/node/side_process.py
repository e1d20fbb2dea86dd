"""Run functions in a process of its own, where they cannot keep the GIL from the loop.

A ProcessPoolExecutor does not serve: a process with DDS threads must not fork, and spawning starts
a resource tracker that outlives the node.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from robodyn_ros.errors import RobodynError

_Result = TypeVar('_Result')
_NICENESS = 10
_ENTRY = f'import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])'


class SideProcess:
    """It starts on first use, anew if it has died, and ends with its parent, however that ends."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def call(self, function: Callable[..., _Result], *arguments: object) -> _Result:
        """For one thread at a time, and for what can be pickled.

        Raises:
            RobodynError: The function or the process failed.
        """
        with self._lock:
            if self._is_closed:
                raise RobodynError('the node is shutting down')
            if self._process is None or self._process.poll() is not None:
                self._child, self._process = _start()
        result: _Result
        try:
            self._child.send((function, arguments))
            result, failure = self._child.recv()
        except (OSError, EOFError):
            failure = f'the process that computes this ended, with status {self._process.wait()}'
        if failure:
            raise RobodynError(failure)
        return result

    def close(self) -> None:
        """End the process at once, whatever it is computing."""
        with self._lock:
            self._is_closed = True
        if self._process:
            self._process.kill()
            self._process.wait()


def _start() -> tuple[Connection, 'subprocess.Popen[bytes]']:
    ours, theirs = Pipe()
    # It inherits the mask: a signal to the whole group is for the parent to answer.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        # The node has given any warning about kernels already.
        return ours, subprocess.Popen(
            [sys.executable, '-W', 'ignore', '-c', _ENTRY, str(theirs.fileno()), *sys.path],
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            env=os.environ | {'OMP_NUM_THREADS': '1'},
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        theirs.close()


def serve(descriptor: str) -> None:
    """The child. Jobs run in a thread, so that the parent's end is noticed during a long one."""
    os.nice(_NICENESS)
    parent = Connection(int(descriptor))
    with contextlib.suppress(OSError, EOFError):
        while True:
            threading.Thread(target=_answer, args=(parent, *parent.recv()), daemon=True).start()


def _answer(parent: Connection, function: Callable[..., Any], arguments: Any) -> None:
    try:
        reply = (function(*arguments), '')
    except Exception as error:
        if not isinstance(error, RobodynError):
            traceback.print_exc()
        reply = (None, str(error) or type(error).__name__)
    with contextlib.suppress(OSError):  # The parent has left.
        parent.send(reply)
