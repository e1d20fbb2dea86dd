"""Expand a xacro file, whether or not its packages are built and sourced."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from robodyn_ros._util.files import PathLike
from robodyn_ros._util.optional import require
from robodyn_ros.errors import DescriptionError, listing
from robodyn_ros.model.formats.packages import find_package
from robodyn_ros.model.formats.xml_document import parse_document

_LOCK = threading.Lock()  # xacro keeps the state of an expansion in its modules.


class Expansion(NamedTuple):
    """What xacro made of a file.

    Attributes:
        text: The XML.
        included: Every other file that it read: included xacro, and loaded YAML.
    """

    text: str
    included: list[Path]


def expand_xacro(
    path: Path, arguments: Mapping[str, str], package_path: Sequence[PathLike] = ()
) -> Expansion:
    """Run xacro on a file. Xacro can run code, so the file must be trusted.

    `$(find NAME)` is looked up in the ament index, and else as `find_package` does.

    Args:
        path: The xacro file.
        arguments: Values for its `$(arg ...)`, by name.
        package_path: Further folders that hold packages.

    Raises:
        DescriptionError: xacro is not installed, or fails. A missing package, argument or file is
            named, with what to pass.
    """
    values = {name: str(value) for name, value in arguments.items()}  # xacro adds the defaults.
    try:
        xacro = require('xacro', 'without ros-$ROS_DISTRO-xacro, it')
        with _LOCK, _finding_packages(lambda name: find_package(name, path, package_path)):
            values = _defaults_of_the_root(path) | values
            xacro.all_includes.clear()
            text = xacro.process_file(str(path), mappings=values).toxml()
            return Expansion(text, [Path(name) for name in xacro.all_includes])
    except Exception as error:  # Expressions in the file can raise anything.
        unset = {name: value for name, value in values.items() if name not in arguments}
        cause = _explanation(error, values, unset)
        raise DescriptionError(f'xacro cannot expand {path}: {cause}') from error


@contextmanager
def _finding_packages(fallback: Callable[[str], Path]) -> Iterator[None]:
    """xacro has no hook for `$(find)`, so its own function is replaced meanwhile."""
    substitutions: Any = require('xacro.substitution_args', 'it')
    from_ament_index = substitutions._eval_find

    @cache
    def find(name: str) -> str:
        with suppress(ImportError, KeyError, OSError, ValueError):  # No ROS, or no such package.
            return str(from_ament_index(name))
        return str(fallback(name))

    substitutions._eval_find = substitutions._eval_dict['find'] = find
    try:
        yield
    finally:
        substitutions._eval_find = substitutions._eval_dict['find'] = from_ament_index


def _defaults_of_the_root(path: Path) -> dict[str, str]:
    """xacro expands `<robot name="$(arg name)">` before it has seen that argument's default."""
    root = parse_document(path.read_text(errors='replace'))
    used = re.findall(r'\$\(arg +([^\s)]+)', ' '.join(root.attributes.values()))
    defaults = {x.get('name'): x.get('default', '$') for x in root.find_all('xacro:arg')}
    return {name: defaults[name] for name in used if '$' not in defaults.get(name, '$')}


def _explanation(error: BaseException, values: dict[str, str], unset: dict[str, str]) -> str:
    """Say what to pass. `values` are all arguments, and `unset` those left at their defaults."""
    cause = error
    while inner := getattr(cause, 'exc', None) or cause.__context__:
        if isinstance(cause, DescriptionError) or not isinstance(inner, BaseException):
            break
        cause = inner
        if type(cause).__name__ == 'ArgException':
            return f'its argument {cause} has no default: give --xacro-arg {cause}=VALUE'
    if isinstance(cause, DescriptionError):
        return str(cause)
    if isinstance(cause, FileNotFoundError) and cause.filename:
        return _missing_file(Path(os.path.abspath(cause.filename)), values)
    others = f'; --xacro-arg NAME=VALUE sets its arguments: {listing(unset, 40)}' if unset else ''
    return f'{error}{others}'


def _missing_file(file: Path, values: dict[str, str]) -> str:
    """Vendors choose a model by an argument that names a folder, such as config/$(arg ur_type)."""
    missing = next(part for part in [*reversed(file.parents), file] if not part.exists())
    there = sorted(x.name for x in missing.parent.iterdir() if x.is_dir() == (missing != file))
    for name, value in sorted(values.items(), key=lambda item: -len(item[1])):
        if (value or name) in missing.name:
            before, _, after = missing.name.partition(value) if value else ('', '', missing.name)
            pattern = re.compile(f'{re.escape(before)}(.+){re.escape(after)}')
            if choices := [found[1] for found in map(pattern.fullmatch, there) if found]:
                advice = f'give --xacro-arg {name}=VALUE, with one of {listing(choices, 30)}'
                return f'there is no {missing}, as {name} is {value!r}: {advice}'
    return f'there is no {missing}'
