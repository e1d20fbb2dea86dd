"""Write files so that a failure never leaves half of one, or harms the one that was there."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robodyn_ros.errors import RobodynError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds."""
    given = Path(os.path.expanduser(path))
    if given.is_char_device() or given.is_fifo():  # /dev/stdout must not be replaced.
        yield given
        return
    target = Path(os.path.realpath(given))
    temporary = target.parent / f'.{secrets.token_hex(8)}{given.suffix}'
    try:
        yield temporary
        with temporary.open('rb') as file:
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise RobodynError(f'cannot write {path}: {error.strerror or error}') from None
    finally:
        if temporary.exists():
            temporary.unlink()


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Text is written as UTF-8."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
