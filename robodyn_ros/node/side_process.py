"""Run functions in a process of its own, where they cannot keep the GIL from the loop."""

import contextlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from robodyn_ros.errors import RobodynError

_Result = TypeVar('_Result')
_NICENESS = 10
_PATIENCE = 1.0
_ENTRY = f'import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])'


class SideProcess:
    """It starts on first use, anew if it has died, and ends with its parent, however that ends."""

    def __init__(self) -> None:
        self._child: _Child | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def call(self, function: Callable[..., _Result], *arguments: object) -> _Result:
        """For one thread at a time, and for what can be pickled.

        Raises RobodynError if the function or the process fails.
        """
        with self._lock:
            if self._is_closed:
                raise RobodynError('the node is shutting down')
            if self._child is None or self._child.process.poll() is not None:
                self._child = _Child()
            child = self._child
        result: _Result
        result, failure = child.exchange(pickle.dumps((function, arguments)))
        if failure:
            raise RobodynError(failure)
        return result

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        if self._child:
            self._child.stop()


class _Child:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._replies = self._socket.makefile('rb')
        # It inherits the mask: a signal to the whole group is for the parent to answer.
        stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, stops)
        try:
            # The node has given any warning about kernels already.
            self.process = subprocess.Popen(
                [sys.executable, '-W', 'ignore', '-c', _ENTRY, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {'OMP_NUM_THREADS': '1'},
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()

    def exchange(self, job: bytes) -> Any:
        try:
            self._socket.sendall(job)
            return pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None, f'the process that computes this ended, with status {self.stop()}'

    def stop(self) -> int:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        try:
            return self.process.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()


def serve(descriptor: str) -> None:
    """The child. Jobs run in a thread, so that the parent's end is noticed during a long one."""
    os.nice(_NICENESS)
    parent = socket.socket(fileno=int(descriptor))
    jobs = parent.makefile('rb')
    with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
        while True:
            threading.Thread(target=_answer, args=(parent, *pickle.load(jobs)), daemon=True).start()


def _answer(parent: socket.socket, function: Callable[..., Any], arguments: Any) -> None:
    try:
        reply = pickle.dumps((function(*arguments), ''))
    except Exception as error:
        if not isinstance(error, RobodynError):
            traceback.print_exc()
        reply = pickle.dumps((None, str(error) or type(error).__name__))
    with contextlib.suppress(OSError):  # The parent has left.
        parent.sendall(reply)
