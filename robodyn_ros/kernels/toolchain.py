"""Compile C with the system's compiler, or take the result from the cache."""

import functools
import hashlib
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

_jobs = Jobs()
_first_warning = threading.Lock()


def warn_once(message: str) -> None:
    """Warn that speed is lost, once a process: one cause tends to bring the others."""
    if not _jobs.is_ending and _first_warning.acquire(blocking=False):
        warnings.warn(message, RobodynWarning, stacklevel=2)


def build(sources: Sequence[str], flags: Sequence[str], load: Callable[[Path], _Loaded]) -> _Loaded:
    """Compile these texts as one shared library and load it. Raises BackendError."""
    command = [*_compiler(), '-shared', '-fPIC', '-pipe', *_LINKING, *flags]
    compiler = os.stat(command[0])
    identity = (*sources, command, compiler.st_size, compiler.st_mtime_ns, _machine())
    name = hashlib.sha256(repr(identity).encode()).hexdigest()[:32] + '.so'
    library = None
    try:
        path = cache.cache_folder() / name
        if not cache.is_intact(path):
            with _jobs.folder() as folder:
                library = _compile(command, sources, folder)
                cache.store(path, library)
        return load(path)
    except (OSError, ImportError) as error:
        cache_error = error
    try:
        with _jobs.folder() as folder:
            path = folder / name
            path.write_bytes(library or _compile(command, sources, folder))
            loaded = load(path)
    except (OSError, ImportError) as error:
        raise BackendError(f'a kernel cannot be built or loaded: {error}') from error
    warn_once(
        f'the kernel cache cannot be used ({cache_error}), so kernels are compiled anew in each '
        'process; set ROBODYN_CACHE_DIR to a writable folder of your own'
    )
    return loaded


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
        with open('/proc/cpuinfo', encoding='ascii', errors='replace') as file:
            lines = file.read().split('\n\n')[0].splitlines()
    except OSError:
        lines = []
    cpu = [line for line in lines if line.startswith(('flags', 'Features', 'model', 'CPU part'))]
    return (platform.machine(), platform.libc_ver()[1], sysconfig.get_config_var('SOABI'), *cpu)


def _compile(command: list[str], sources: Sequence[str], folder: Path) -> bytes:
    files = [f'kernel{number}.c' for number in range(len(sources))]
    try:
        for file, source in zip(files, sources, strict=True):
            (folder / file).write_text(source, encoding='ascii')
        # Not every compiler can tune for the CPU that it runs on.
        for tuning in (_FOR_THIS_CPU.get(platform.machine(), []), []):
            status, log = _jobs.run([*command, *tuning, *files, '-o', 'kernel.so', '-lm'], folder)
            if status == 0:
                return (folder / 'kernel.so').read_bytes()
    except OSError as error:
        raise BackendError(f'{command[0]} cannot be run: {error}') from error
    cause = next((line for line in log.splitlines() if 'error' in line), log.strip()[:200])
    advice = ' (`sudo apt install python3-dev`)' if 'Python.h' in cause else ''
    raise BackendError(f'{command[0]} failed with status {status}: {cause}{advice}')
