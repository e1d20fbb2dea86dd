"""Keep compiled libraries on disk: private to their user, written atomically, checked on use."""

import contextlib
import hashlib
import os
import re
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

MAX_BYTES = 200_000_000
"""The most that the libraries take together. The newest one stays even if it alone is larger."""

_DIGEST_SIZE = hashlib.sha256().digest_size
_ENTRY_NAME = re.compile(r'[0-9a-f]{32}\.so')
_ABANDONED_AFTER = 86_400.0  # s


def find(key: str) -> Path:
    """Return the library that is stored under a key, and mark it as just used.

    Raises:
        OSError: It is missing or damaged, or the folder cannot be trusted.
    """
    path = _path(key)
    if not _is_intact(path):
        raise OSError(f'{path} is damaged')
    with contextlib.suppress(OSError):  # A read-only cache still serves.
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
    return path


@contextlib.contextmanager
def adding(key: str, library: bytes) -> Iterator[Path]:
    """Yield a private copy of a library to try. Store it and prune, unless the block raises.

    Raises:
        OSError: The folder cannot be written to or trusted.
    """
    path = _path(key)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix='robodyn-', suffix='.part.so')
    try:
        with open(descriptor, 'wb') as file:
            file.write(library + hashlib.sha256(library).digest())  # A loader ignores the digest.
        yield Path(name)
        os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)
    _prune(path)


def _path(key: str) -> Path:
    """Create the folder if need be. Raises OSError if code from it cannot be trusted."""
    home = os.environ.get('XDG_CACHE_HOME') or os.path.expanduser('~/.cache')
    folder = Path(os.environ.get('ROBODYN_CACHE_DIR') or Path(home, 'robodyn_ros')).absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & stat.S_IWOTH:
        raise PermissionError(f'other users can write to {folder}')
    if status.st_mode & stat.S_IWGRP:
        folder.chmod(0o700)
    return folder / f'{hashlib.sha256(key.encode()).hexdigest()[:32]}.so'


def _is_intact(path: Path) -> bool:
    """Whether the file is as `adding` wrote it. Loading a truncated library would crash."""
    content = path.read_bytes()
    return hashlib.sha256(content[:-_DIGEST_SIZE]).digest() == content[-_DIGEST_SIZE:]


def _prune(newest: Path) -> None:
    """Delete the least recently used libraries beyond `MAX_BYTES`, and what killed builds left.

    No lock is needed. A loaded library outlives its file, and a missing one is built again.
    """
    entries = []
    for path in newest.parent.iterdir():
        with contextlib.suppress(OSError):  # Another process may be pruning too.
            status = path.lstat()
            if _ENTRY_NAME.fullmatch(path.name) and stat.S_ISREG(status.st_mode):
                entries.append((status.st_atime_ns, status.st_size, path))
            elif path.match('robodyn-*.part.so') and (
                time.time() - status.st_mtime > _ABANDONED_AFTER
            ):
                path.unlink()
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        with contextlib.suppress(OSError):
            # The digest proves that the file is ours.
            if total > MAX_BYTES and path != newest and _is_intact(path):
                path.unlink()
