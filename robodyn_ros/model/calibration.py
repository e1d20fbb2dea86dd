"""The calibration file: values that replace or add to a description's, by link and joint name."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from robodyn_ros._util.files import write_atomically
from robodyn_ros._util.text import decode, parse_number
from robodyn_ros.errors import CalibrationError, unknown
from robodyn_ros.model.drive import DRIVE_FIELDS
from robodyn_ros.model.inertia import Inertia, entries_of_tensor, tensor_from_entries
from robodyn_ros.model.joints import BANDS, THRESHOLD_COEFFICIENTS
from robodyn_ros.model.model import Model

FORMAT = 1
_MOST_BYTES = 2_000_000
_SECTIONS = ('format', 'links', 'payloads', 'joints', 'coupling', 'collision')
_INERTIAL_SIZES = {'mass': 1, 'com': 3, 'inertia': 6}

Table = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Calibration:
    """A file's sections, checked and holding numbers. docs/calibration.md lists their keys."""

    links: Table = field(default_factory=dict)
    payloads: Table = field(default_factory=dict)
    joints: Table = field(default_factory=dict)
    coupling: Table = field(default_factory=dict)
    collision: Table = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Calibration:
        try:
            return cls.from_mapping(_read_yaml(Path(os.path.expanduser(path))))
        except OSError as error:
            raise CalibrationError(f'cannot read calibration {path}: {error.strerror}') from None
        except (ValueError, RecursionError, CalibrationError) as error:
            raise CalibrationError(f'calibration {path}: {error}') from None

    @classmethod
    def from_mapping(cls, content: object) -> Calibration:
        # The format goes first: a newer file is expected to hold keys that are unknown here.
        version = _number('format', _mapping('the file', content).get('format', FORMAT))
        if version != FORMAT:
            advice = ': upgrade robodyn_ros to read it' if version > FORMAT else ''
            raise CalibrationError(f'format {version:g} is not format {FORMAT}{advice}')
        sections = _mapping('the file', content, _SECTIONS)
        readers = {
            'links': _inertial,
            'payloads': _inertial,
            'joints': _joint_values,
            'coupling': _ratios,
            'collision': _thresholds,
        }
        return cls(**{
            section: {
                name: read(f'{section}.{name}', entry)
                for name, entry in _mapping(section, sections.get(section)).items()
            }
            for section, read in readers.items()
        })  # fmt: skip

    def to_mapping(self) -> dict[str, Any]:
        """The inverse of `from_mapping`, without empty sections."""
        sections = {
            section.name: {name: dict(entry) for name, entry in getattr(self, section.name).items()}
            for section in fields(self)
        }
        return {'format': FORMAT} | {name: table for name, table in sections.items() if table}

    def save(self, path: str | os.PathLike[str], comment: str = '') -> None:
        """Write the whole file or nothing, and nothing that `load` would refuse."""
        checked = self.from_mapping(self.to_mapping()).to_mapping()
        text = yaml.dump(checked, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=200)
        lines = (''.join(c if c.isprintable() else ' ' for c in x) for x in comment.splitlines())
        write_atomically(path, ''.join(f'# {line}\n' for line in lines) + text)

    def updated(self, changes: Calibration) -> Calibration:
        """This calibration, with each value that `changes` holds replaced."""
        content = self.to_mapping()
        for section in fields(changes):
            for name, entry in getattr(changes, section.name).items():
                content.setdefault(section.name, {}).setdefault(name, {}).update(entry)
        return self.from_mapping(content)

    def apply(self, model: Model) -> Model:
        self._require_known_names(model)
        links, joints = dict(model.links), dict(model.joints)
        for name, values in self.links.items():
            links[name] = _updated(links[name], values)
        for name, values in self.joints.items():
            joints[name] = joints[name].with_values(**values)
        for name, ratios in self.coupling.items():
            if name in ratios:
                raise CalibrationError(f'calibration: coupling.{name} couples a joint to itself')
            joints[name] = replace(joints[name], coupling=dict(ratios))
        for name, bands in self.collision.items():
            thresholds = {band: tuple(values) for band, values in bands.items()}
            joints[name] = replace(joints[name], thresholds=thresholds)
        payloads = {name: _updated(Inertia(), values) for name, values in self.payloads.items()}
        for name, payload in payloads.items():
            if defect := payload.defect():
                raise CalibrationError(f'calibration: payloads.{name} is not physical: {defect}')
        return replace(model, links=links, joints=joints, payloads={**model.payloads, **payloads})

    def _require_known_names(self, model: Model) -> None:
        moving = [name for name, joint in model.joints.items() if joint.moves]
        coupled = [name for ratios in self.coupling.values() for name in ratios]
        for kind, names, valid in (
            ('link', (*self.links, *self.payloads), list(model.links)),
            ('moving joint', (*self.joints, *self.coupling, *coupled, *self.collision), moving),
        ):
            for name in names:
                if name not in valid:
                    raise CalibrationError(
                        f'the calibration does not fit this robot: {unknown(kind, name, valid)}'
                    )


def inertial_entry(inertia: Inertia, digits: int = 17) -> dict[str, Any]:
    """An entry of `links` or `payloads`, rounded to so many significant digits."""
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
    return {
        name: _number(f'{place}.{name}', ratio) for name, ratio in _mapping(place, entry).items()
    }


def _thresholds(place: str, entry: object) -> dict[str, Any]:
    """One number stands for a threshold that never widens."""
    bands = {}
    count = len(THRESHOLD_COEFFICIENTS)
    for band, value in _mapping(place, entry, BANDS).items():
        given = value if isinstance(value, list | tuple) else [value] + [0] * (count - 1)
        numbers = [_number(f'{place}.{band}', number) for number in given]
        if len(numbers) != count or numbers[0] <= 0.0 or min(numbers) < 0.0:
            raise CalibrationError(
                f'{place}.{band} must be a number above zero, or '
                f'[{", ".join(THRESHOLD_COEFFICIENTS)}] with a base above zero and nothing negative'
            )
        bands[band] = numbers
    return bands


def _updated(inertia: Inertia, values: Mapping[str, Any]) -> Inertia:
    return Inertia(
        values.get('mass', inertia.mass),
        np.array(values.get('com', inertia.com)),
        tensor_from_entries(values['inertia']) if 'inertia' in values else inertia.tensor,
    )
