"""Write files so that a failure never leaves half of one, or harms the one that was there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from robodyn_ros.errors import RobodynError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Let a `with` block write a file that appears whole or not at all.

    Args:
        path: The file to write. `~` and symbolic links are followed, and its permissions stay.

    Yields:
        A temporary path with the same suffix, which replaces `path` if the block succeeds.
        A device or a pipe is yielded itself.

    Raises:
        RobodynError: The file cannot be written. An earlier file is then left as it was.
    """
    given = Path(os.path.expanduser(path))
    if given.is_char_device() or given.is_fifo():  # /dev/stdout must not be replaced.
        yield given
        return
    target = Path(os.path.realpath(given))
    try:
        with TemporaryDirectory(prefix='.', dir=target.parent) as folder:
            temporary = Path(folder, given.name)
            yield temporary
            with temporary.open('rb') as file:
                os.fsync(file.fileno())
            if target.is_file():
                shutil.copymode(target, temporary)
            temporary.replace(target)
    except OSError as error:
        raise RobodynError(f'cannot write {path}: {error.strerror or error}') from None


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Write a file whole or not at all, as `atomic_path` does.

    Args:
        path: The file to write or replace.
        content: Bytes, or text to save as UTF-8.

    Raises:
        RobodynError: The file cannot be written.
    """
    with atomic_path(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
