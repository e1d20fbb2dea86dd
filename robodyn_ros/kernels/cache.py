"""Keep compiled libraries on disk: private to their user, written atomically, checked on use."""

import hashlib
import os
import stat
import tempfile
from pathlib import Path

_DIGEST_SIZE = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """Create the folder if need be. Raises OSError if code from it cannot be trusted."""
    home = os.environ.get('XDG_CACHE_HOME') or os.path.expanduser('~/.cache')
    folder = Path(os.environ.get('ROBODYN_CACHE_DIR') or Path(home, 'robodyn_ros')).absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & stat.S_IWOTH:
        raise PermissionError(f'other users can write to {folder}')
    if status.st_mode & stat.S_IWGRP:
        folder.chmod(0o700)
    return folder


def is_intact(path: Path) -> bool:
    """Whether the file is as `store` wrote it. Loading a truncated library would crash."""
    try:
        content = path.read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content[:-_DIGEST_SIZE]).digest() == content[-_DIGEST_SIZE:]


def store(path: Path, library: bytes) -> None:
    """Write a library followed by its digest, which a loader ignores."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, suffix='.part')
    try:
        with open(descriptor, 'wb') as file:
            file.write(library + hashlib.sha256(library).digest())
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
