"""Find a ROS package's folder from its package.xml, in sources that were never built."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from robodyn_ros._util.files import PathLike
from robodyn_ros._util.text import decode
from robodyn_ros.errors import DescriptionError, listing
from robodyn_ros.model.formats.xml_document import parse_document

_DEEPEST = 4
_MOST_FOLDERS = 20_000  # Of one search, which may start in a home folder.
_NOT_SEARCHED = {'COLCON_IGNORE', 'CATKIN_IGNORE', 'AMENT_IGNORE', 'pyvenv.cfg'}


def find_package(name: str, file: Path, package_path: Sequence[PathLike] = ()) -> Path:
    """Find a package around a file, or else in `package_path`, or else in $ROS_PACKAGE_PATH.

    Around a file are, nearest first: its own package, the packages beside that, the rest of its
    Git clone and the clones beside it, and the rest of its workspace's `src`.

    Args:
        name: As in the package's `<name>`. Its folder may have another.
        file: The file that asks for the package.
        package_path: Folders that are packages, or hold them up to four levels down.

    Raises:
        DescriptionError: There is no such package, or two are equally near.
    """
    if isinstance(package_path, str | os.PathLike):
        package_path = [package_path]
    given = [Path(os.path.expanduser(folder)) for folder in package_path]
    given += [Path(x) for x in os.environ.get('ROS_PACKAGE_PATH', '').split(os.pathsep) if x]
    found = next(filter(None, (_search(name, root) for root in _surroundings(file))), [])
    if len(found) != 1:
        found = next(filter(None, (_search(name, root) for root in given)), found)
    if len(found) > 1:
        copies = listing(map(str, found))
        raise DescriptionError(f'package {name!r} is in {copies}: choose one with --package-path')
    if not found:
        searched = f', or in {listing(map(str, given))}' if given else ''
        raise DescriptionError(
            f'package {name!r} is not installed, and is not found around the file{searched}: '
            'get it, and give its folder with --package-path'
        )
    return found[0].absolute()


def _surroundings(file: Path) -> list[Path]:
    """The search stays within the user's sources: a stranger's copy would be another robot."""
    above = list(file.resolve().parents)
    own = next((folder for folder in above if os.path.isfile(folder / 'package.xml')), above[0])
    near = above[above.index(own) :][: _DEEPEST + 1]
    roots = {own, own.parent, *filter(_holds_packages, near[2:3])}
    for clone in [folder for folder in near if os.path.exists(folder / '.git')][:1]:
        roots |= {clone, clone.parent}
    roots.update([folder for folder in near if folder.name == 'src'][:1])
    return [folder for folder in above[:-1] if folder in roots]


def _holds_packages(folder: Path) -> bool:
    with suppress(OSError):
        return any(os.path.isfile(entry / 'package.xml') for entry in folder.iterdir())
    return False


def _search(name: str, root: Path) -> list[Path]:
    """The packages of this name that lie least deep below `root`."""
    found = [x for x in islice(_folders(root), _MOST_FOLDERS) if _package_name(x) == name]
    return [folder for folder in found if len(folder.parts) == len(found[0].parts)]


def _folders(root: Path) -> Iterator[Path]:
    """Breadth first. As for colcon, there are no packages inside a package."""
    pending = [root]
    for folder in pending:
        with suppress(OSError):
            entries = set(os.listdir(folder))
            if folder == root or not entries & _NOT_SEARCHED:
                yield folder
                if 'package.xml' not in entries and len(folder.parts) < len(root.parts) + _DEEPEST:
                    inner = (folder / entry for entry in sorted(entries) if entry[0] != '.')
                    pending += filter(os.path.isdir, inner)


def _package_name(folder: Path) -> str:
    with suppress(OSError, DescriptionError):
        manifest = parse_document(decode((folder / 'package.xml').read_bytes()))
        return next((element.text for element in manifest.find_all('name')), '')
    return ''
