"""Where other people's robots and logs are found."""

import importlib.metadata
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = CHECKOUT.parent / 'shared'


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f'../shared/{relative} is absent; it is not part of this project')
    return path


def files_or_skip(paths, reason):
    """Arguments for `parametrize`: one for each file, or a single skipped one."""
    cases = [pytest.param(path, id='/'.join(path.parts[-3:])) for path in sorted(paths)]
    return cases or [pytest.param(None, marks=pytest.mark.skip(reason=reason))]


def example_urdfs():
    try:
        files = importlib.metadata.files('example-robot-data')
    except importlib.metadata.PackageNotFoundError:
        return []
    return [Path(file.locate()) for file in files if file.suffix == '.urdf']


def example_urdf(name):
    for path in example_urdfs():
        if path.name == name:
            return path
    return pytest.skip('example-robot-data is not installed')
