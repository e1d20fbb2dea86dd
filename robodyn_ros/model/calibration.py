"""The calibration file: values that replace or add to a description's, by link and joint name."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from robodyn_ros._util.files import write_atomically
from robodyn_ros._util.text import decode, parse_number
from robodyn_ros.errors import CalibrationError, unknown
from robodyn_ros.model.drive import DRIVE_FIELDS
from robodyn_ros.model.inertia import Inertia, entries_of_tensor, tensor_from_entries
from robodyn_ros.model.joints import BANDS, GEAR_ALLOWANCES, THRESHOLD_COEFFICIENTS
from robodyn_ros.model.model import Model

FORMAT = 2
"""The newest format. It adds the gear terms and their part in collision detection to format 1."""
_MOST_BYTES = 2_000_000
_INERTIAL_SIZES = {'mass': 1, 'com': 3, 'inertia': 6}
_LOSSES = {'damping', 'friction'}
_DETECTOR_LIMITS = {'wait': 1.0, 'drift': 1.0}

_Section = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Calibration:
    """The sections of a calibration file. docs/calibration.md lists their keys.

    Attributes:
        links: By link name, any of `mass` (kg), `com` (m) and `inertia` (the six entries about the
            centre, in kg·m²), in the link's frame. They replace the description's.
        payloads: The same keys, for a load that the link carries.
        joints: By joint name, any of the fields of `Drive`.
        coupling: By joint name, the ratio at which each other joint also turns its drive.
        collision: By joint name and band, the `THRESHOLD_COEFFICIENTS` and any `GEAR_ALLOWANCES`.
            A joint may also have a `wait` in s, and a `drift` as a share of its friction.
    """

    links: _Section = field(default_factory=dict)
    payloads: _Section = field(default_factory=dict)
    joints: _Section = field(default_factory=dict)
    coupling: _Section = field(default_factory=dict)
    collision: _Section = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Calibration:
        """Read and check a YAML file. A leading ~ in the path is expanded.

        Raises:
            CalibrationError: The file cannot be read, or `from_mapping` refuses what it holds.
        """
        try:
            return cls.from_mapping(_read_yaml(Path(os.path.expanduser(path))))
        except OSError as error:
            raise CalibrationError(f'cannot read calibration {path}: {error.strerror}') from None
        except (ValueError, RecursionError, CalibrationError) as error:
            raise CalibrationError(f'calibration {path}: {error}') from None

    @classmethod
    def from_mapping(cls, content: object) -> Calibration:
        """Check a file's content, as nested dictionaries whose numbers may still be text.

        Raises:
            CalibrationError: The format is unknown, a key is unknown, or a value is not a
                finite number within its bounds. The message says where.
        """
        # The format goes first: a newer file is expected to hold keys that are unknown here.
        version = _number('format', _mapping('the file', content).get('format', FORMAT))
        if version not in range(1, FORMAT + 1):
            advice = ': upgrade robodyn_ros to read it' if version > FORMAT else ''
            raise CalibrationError(f'format {version:g} is not format 1 or {FORMAT}{advice}')
        sections = _mapping('the file', content, ('format', *_READERS))
        tables = {}
        for section, read in _READERS.items():
            entries = _mapping(section, sections.get(section))
            tables[section] = {name: read(f'{section}.{name}', x) for name, x in entries.items()}
        return cls(**tables)

    def to_mapping(self) -> dict[str, Any]:
        """Return what `from_mapping` takes, in the oldest format that can hold it."""
        content: dict[str, Any] = {'format': 2 if self._has_gear_keys() else 1}
        for section, table in vars(self).items():
            if table:
                content[section] = {name: dict(entry) for name, entry in table.items()}
        return content

    def _has_gear_keys(self) -> bool:
        keys = {key for values in self.joints.values() for key in values}
        entries = [entry for bands in self.collision.values() for entry in bands.items()]
        return any(DRIVE_FIELDS[key].of_gear for key in keys & DRIVE_FIELDS.keys()) or any(
            key in _DETECTOR_LIMITS or np.size(value) > len(THRESHOLD_COEFFICIENTS)
            for key, value in entries
        )

    def save(self, path: str | os.PathLike[str], comment: str = '') -> None:
        """Write the whole file or nothing.

        Args:
            path: The YAML file to write or replace.
            comment: Text for the top of the file. Each of its lines becomes a comment.

        Raises:
            CalibrationError: `load` would refuse the content.
            RobodynError: The file cannot be written.
        """
        checked = self.from_mapping(self.to_mapping()).to_mapping()
        text = yaml.dump(checked, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=200)
        lines = (''.join(c if c.isprintable() else ' ' for c in x) for x in comment.splitlines())
        write_atomically(path, ''.join(f'# {line}\n' for line in lines) + text)

    def updated(self, changes: Calibration) -> Calibration:
        """Return this calibration with each value that `changes` holds added or replaced.

        Raises:
            CalibrationError: `from_mapping` refuses the result.
        """
        content = self.to_mapping()
        for section, table in vars(changes).items():
            for name, entry in table.items():
                content.setdefault(section, {}).setdefault(name, {}).update(entry)
        return self.from_mapping(content)

    def apply(self, model: Model) -> Model:
        """Return a copy of the model with these values in place of its own.

        Raises:
            CalibrationError: A link or a moving joint is not the model's, a joint is coupled to
                itself, or a payload is not physical.
        """
        self._require_known_names(model)
        links = dict(model.links)
        joints = dict(model.joints)
        for name, values in self.links.items():
            links[name] = _updated(links[name], values)
        for name, values in self.joints.items():
            joints[name] = joints[name].with_values(**values)
        for name, ratios in self.coupling.items():
            if name in ratios:
                raise CalibrationError(f'calibration: coupling.{name} couples a joint to itself')
            joints[name] = replace(joints[name], coupling=dict(ratios))
        for name, bands in self.collision.items():
            thresholds = {band: tuple(values) for band, values in bands.items() if band in BANDS}
            settings = {key: bands.get(key, 0.0) for key in _DETECTOR_LIMITS}
            joints[name] = replace(joints[name], thresholds=thresholds, **settings)
        payloads = {name: _updated(Inertia(), values) for name, values in self.payloads.items()}
        for name, payload in payloads.items():
            if defect := payload.defect():
                raise CalibrationError(f'calibration: payloads.{name} is not physical: {defect}')
        has_losses = any(_LOSSES & values.keys() for values in self.joints.values())
        return replace(
            model,
            links=links,
            joints=joints,
            payloads={**model.payloads, **payloads},
            is_calibrated=model.is_calibrated or bool(self.links) or has_losses,
        )

    def _require_known_names(self, model: Model) -> None:
        moving = [name for name, joint in model.joints.items() if joint.moves]
        coupled = [name for ratios in self.coupling.values() for name in ratios]
        for kind, names, valid in (
            ('link', (*self.links, *self.payloads), list(model.links)),
            ('moving joint', (*self.joints, *self.coupling, *coupled, *self.collision), moving),
        ):
            for name in names:
                if name not in valid:
                    cause = unknown(kind, name, valid)
                    raise CalibrationError(f'the calibration does not fit this robot: {cause}')


def inertial_entry(inertia: Inertia, digits: int = 17) -> dict[str, Any]:
    """Return an inertia as an entry of `links` or `payloads`, to so many significant digits."""
    numbers = (inertia.mass, *inertia.com, *entries_of_tensor(inertia.tensor))
    rounded = [float(f'{number:.{digits}g}') + 0.0 for number in numbers]
    return {'mass': rounded[0], 'com': rounded[1:4], 'inertia': rounded[4:]}


class _Dumper(yaml.SafeDumper):
    """Writes a list on one line."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        return super().represent_sequence(tag, sequence, flow_style=True)


def _read_yaml(path: Path) -> object:
    # A device or a pipe could keep the node's executor reading for ever.
    if path.stat().st_size > _MOST_BYTES or not path.is_file():
        raise CalibrationError(f'it is not a file of at most {_MOST_BYTES:,} bytes')
    text = decode(path.read_bytes())
    if not text.strip():
        raise CalibrationError('the file is empty')
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        place = f'line {error.problem_mark.line + 1}: ' if error.problem_mark else ''
        raise CalibrationError(f'{place}the YAML is broken: {error.problem}') from None
    except yaml.YAMLError as error:
        raise CalibrationError(' '.join(str(error).split())) from None


class _TextLoader(yaml.BaseLoader):
    """Keeps scalars as text: YAML 1.1 reads a joint named `on` as true, and 1e-3 as a string."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                line = key.start_mark.line + 1
                raise CalibrationError(f'line {line}: {key.value!r} is given twice')
            seen.add(key.value)
        return mapping


def _mapping(place: str, value: object, keys: Collection[str] | None = None) -> Mapping[str, Any]:
    if value is None or (isinstance(value, str) and value in ('', '~', 'null')):
        return {}
    if not isinstance(value, Mapping):
        raise CalibrationError(f'{place} must hold `key: value` entries')
    for key in value:
        if keys is not None and key not in keys:
            raise CalibrationError(f'{place}: {unknown("key", key, keys)}')
    return value


def _number(place: str, value: object) -> float:
    if isinstance(value, list | Mapping):
        raise CalibrationError(f'{place} must be one number')
    number = parse_number(str(value))
    if number is None:
        raise CalibrationError(f'{place} must be a finite number, not {value!r:.60}')
    return number


def _inertial(place: str, entry: object) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in _mapping(place, entry, _INERTIAL_SIZES).items():
        size = _INERTIAL_SIZES[key]
        if size == 1:
            values[key] = _number(f'{place}.{key}', value)
        elif isinstance(value, list | tuple | np.ndarray) and len(value) == size:
            values[key] = [_number(f'{place}.{key}', number) for number in value]
        else:
            raise CalibrationError(f'{place}.{key} must be a list of {size} numbers')
    return values


def _joint_values(place: str, entry: object) -> dict[str, Any]:
    values = {}
    for key, text in _mapping(place, entry, DRIVE_FIELDS).items():
        values[key] = _number(f'{place}.{key}', text)
        bound = DRIVE_FIELDS[key].bound
        if bound in ('not negative', 'positive') and values[key] < 0.0:
            raise CalibrationError(f'{place}.{key} is {text}: it must not be negative')
        if bound in ('not zero', 'positive') and values[key] == 0.0:
            raise CalibrationError(f'{place}.{key} must not be zero')
    return values


def _ratios(place: str, entry: object) -> dict[str, Any]:
    return {name: _number(f'{place}.{name}', x) for name, x in _mapping(place, entry).items()}


def _collision_values(place: str, entry: object) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in _mapping(place, entry, (*BANDS, *_DETECTOR_LIMITS)).items():
        if key in BANDS:
            values[key] = _threshold(f'{place}.{key}', value)
            continue
        values[key] = _number(f'{place}.{key}', value)
        if not 0.0 <= values[key] <= _DETECTOR_LIMITS[key]:
            raise CalibrationError(f'{place}.{key} must be from 0 to {_DETECTOR_LIMITS[key]:g}')
    return values


def _threshold(place: str, value: object) -> list[float]:
    """One number stands for a threshold that never widens."""
    count = len(THRESHOLD_COEFFICIENTS)
    given = value if isinstance(value, list | tuple) else [value] + [0] * (count - 1)
    numbers = [_number(place, number) for number in given]
    has_length = len(numbers) in (count, count + len(GEAR_ALLOWANCES))
    if not has_length or numbers[0] <= 0.0 or min(numbers) < 0.0:
        raise CalibrationError(
            f'{place} must be a number above zero, or [{", ".join(THRESHOLD_COEFFICIENTS)}] with a '
            f'base above zero and nothing negative; {" and ".join(GEAR_ALLOWANCES)} may follow'
        )
    return numbers


_READERS = {
    'links': _inertial,
    'payloads': _inertial,
    'joints': _joint_values,
    'coupling': _ratios,
    'collision': _collision_values,
}


def _updated(inertia: Inertia, values: Mapping[str, Any]) -> Inertia:
    tensor = tensor_from_entries(values['inertia']) if 'inertia' in values else inertia.tensor
    return Inertia(values.get('mass', inertia.mass), values.get('com', inertia.com), tensor)
