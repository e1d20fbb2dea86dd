"""Run compilers so that no process and no file is left, even if a thread builds at exit.

Python freezes a daemon thread wherever it is. So at exit the compilers are killed, new ones are
refused, and each thread gets the time to clean up after itself.
"""

import atexit
import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from robodyn_ros.errors import BackendError

_TIMEOUT = 120.0
_PATIENCE_AT_EXIT = 2.0


class Jobs:
    """The builds that this process has under way. A forked child starts with none.

    Attributes:
        is_ending: Whether the process has begun to exit.
    """

    def __init__(self) -> None:
        self._forget()
        # A fork waits while a compiler is being started. The child would inherit the writing ends
        # of its pipes, and the build would wait for as long as that child lives.
        os.register_at_fork(
            before=lambda: self._changed.acquire(),
            after_in_parent=lambda: self._changed.release(),
            after_in_child=self._forget,
        )
        atexit.register(self._end)

    def _forget(self) -> None:
        self._changed = threading.Condition()
        self._folders: set[Path] = set()
        self._compilers: set[subprocess.Popen[str]] = set()
        self.is_ending = False

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """Yield a scratch folder and remove it. An exiting process waits up to 2 s for the block.

        Raises:
            BackendError: The process is ending.
        """
        with self._changed:
            self._refuse_at_exit()
            # TemporaryDirectory would remove it at exit, under a compiler that still writes.
            folder = Path(tempfile.mkdtemp(prefix='robodyn-'))
            self._folders.add(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with self._changed:
                self._folders.discard(folder)
                self._changed.notify_all()

    def run(self, command: list[str], folder: Path) -> tuple[int, str]:
        """Run a compiler in a scratch folder, and return its exit status and all that it printed.

        Raises:
            BackendError: It took more than 120 s, or the process is ending.
            OSError: It cannot be started.
        """
        with self._changed:
            self._refuse_at_exit()
            # A session of its own lets the compiler be stopped together with its children.
            process = subprocess.Popen(
                command,
                cwd=folder,
                env={**os.environ, 'TMPDIR': str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors='replace',
                start_new_session=True,
            )
            self._compilers.add(process)
        with process:
            try:
                log, _ = process.communicate(timeout=_TIMEOUT)
            except subprocess.TimeoutExpired:
                raise BackendError(f'{command[0]} did not finish in {_TIMEOUT:g} s') from None
            finally:
                with self._changed:
                    _kill(process)
                    self._compilers.discard(process)
        return process.returncode, log

    def _refuse_at_exit(self) -> None:
        # The main thread runs the other exit handlers, and is not frozen.
        if self.is_ending and threading.current_thread() is not threading.main_thread():
            raise BackendError('the process is ending')

    def _end(self) -> None:
        with self._changed:
            self.is_ending = True
            for process in self._compilers:
                _kill(process)
            self._changed.wait_for(lambda: not self._folders, _PATIENCE_AT_EXIT)


def _kill(process: subprocess.Popen[str]) -> None:
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
