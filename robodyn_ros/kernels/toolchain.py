"""Compile C with the system's compiler, or take the result from the cache."""

import contextlib
import ctypes
import functools
import os
import platform
import shlex
import shutil
import sys
import sysconfig
import threading
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from robodyn_ros.errors import BackendError, RobodynWarning
from robodyn_ros.kernels import cache
from robodyn_ros.kernels.jobs import Jobs

_Loaded = TypeVar('_Loaded')
_FOR_THIS_CPU = {'x86_64': ['-march=native'], 'aarch64': ['-mcpu=native']}
_LINKING = ['-undefined', 'dynamic_lookup'] if sys.platform == 'darwin' else []
# Asked now, because it imports a module: a fork during another thread's import can hang.
_PYTHON_ABI = sysconfig.get_config_var('SOABI')
_LIBC = ctypes.CDLL(None)

_jobs = Jobs()
_first_warning = threading.Lock()


def warn_once(message: str) -> None:
    """Warn that speed is lost, once a process: one cause tends to bring the others."""
    if not _jobs.is_ending and _first_warning.acquire(blocking=False):
        warnings.warn(message, RobodynWarning, stacklevel=2)


def build(
    sources: Sequence[str],
    flags: Sequence[str],
    load: Callable[[Path], _Loaded],
    find_fault: Callable[[_Loaded], str | None] = lambda _: None,
) -> _Loaded:
    """Load a shared library from the cache, or else compile, check and store it.

    Args:
        sources: The text of each C file.
        flags: For the compiler, besides those for a shared library and for this CPU.
        load: Opens the library. It raises OSError or ImportError if it cannot.
        find_fault: Tries a newly compiled library, and says what is wrong with it, if anything.

    Returns:
        What `load` returned.

    Raises:
        BackendError: There is no compiler, it fails, or its result is wrong or cannot be loaded.
    """
    compiler = _compiler()
    command = [*compiler, '-shared', '-fPIC', '-pipe', *_LINKING, *flags]
    status = os.stat(command[0])
    key = repr((*sources, command, status.st_size, status.st_mtime_ns, _machine()))
    with contextlib.suppress(OSError, ImportError):
        return _load_safely(load, cache.find(key))

    def load_checked(path: Path) -> _Loaded:
        loaded = _load_safely(load, path)
        if fault := find_fault(loaded):
            raise BackendError(f'{shlex.join(compiler)} built a wrong kernel: {fault}')
        return loaded

    try:
        with _jobs.folder() as folder:
            path = _compile(command, sources, folder)
            library = path.read_bytes()
            try:
                with cache.adding(key, library) as copy:
                    return load_checked(copy)
            except (OSError, ImportError) as error:
                cache_error = error
            loaded = load_checked(path)
    except (OSError, ImportError) as error:
        raise BackendError(f'a kernel cannot be built or loaded: {error}') from error
    warn_once(
        f'the kernel cache cannot be used ({cache_error}), so kernels are compiled anew in each '
        'process; set ROBODYN_CACHE_DIR to a writable folder of your own'
    )
    return loaded


def _load_safely(load: Callable[[Path], _Loaded], path: Path) -> _Loaded:
    """Keep the floating-point mode: a library linked for fast math turns on flush-to-zero."""
    mode = ctypes.create_string_buffer(1024)  # More than any platform's fenv_t.
    _LIBC.fegetenv(mode)
    try:
        return load(path)
    finally:
        _LIBC.fesetenv(mode)


def _compiler() -> list[str]:
    chosen = os.environ.get('CC', '').strip()
    try:
        candidates = [shlex.split(chosen)] if chosen else [['cc'], ['gcc'], ['clang']]
    except ValueError:
        candidates = []
    for program, *arguments in candidates:
        if path := shutil.which(program):
            return [os.path.abspath(path), *arguments]
    if chosen:
        raise BackendError(f'the C compiler {chosen!r}, named by CC, was not found')
    raise BackendError('no C compiler was found (`sudo apt install gcc`)')


@functools.cache
def _machine() -> tuple[str, ...]:
    """What, besides source and compiler, decides whether a library runs here."""
    try:
        with open('/proc/cpuinfo', encoding='utf-8', errors='replace') as file:
            lines = file.read().split('\n\n')[0].splitlines()
    except OSError:
        lines = []
    cpu = [line for line in lines if line.startswith(('flags', 'Features', 'model', 'CPU part'))]
    return (platform.machine(), platform.libc_ver()[1], _PYTHON_ABI, *cpu)


def _compile(command: list[str], sources: Sequence[str], folder: Path) -> Path:
    files = [f'kernel{number}.c' for number in range(len(sources))]
    try:
        for file, source in zip(files, sources, strict=True):
            (folder / file).write_text(source, encoding='utf-8')
        # Not every compiler can tune for the CPU that it runs on.
        for tuning in (_FOR_THIS_CPU.get(platform.machine(), []), []):
            status, log = _jobs.run([*command, *tuning, *files, '-o', 'kernel.so', '-lm'], folder)
            if status == 0:
                return folder / 'kernel.so'
    except OSError as error:
        raise BackendError(f'{command[0]} cannot be run: {error}') from error
    cause = next((line for line in log.splitlines() if 'error' in line), log.strip()[:200])
    advice = ' (`sudo apt install python3-dev`)' if 'Python.h' in cause else ''
    raise BackendError(f'{command[0]} failed with status {status}: {cause}{advice}')
