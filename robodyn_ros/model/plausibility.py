"""Find values that are physical but unlikely: placeholders, and slips of grams or millimetres.

These are guesses from a robot's proportions, so the values are used as written.
"""

import math
from collections.abc import Iterator

import numpy as np

from robodyn_ros.errors import Problem, listing
from robodyn_ros.model.inertia import Inertia
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import ROOT

_LONGEST_LINK = 15.0  # m
_SMALLEST_SIZE = 0.3  # m; stands in where the joints' origins say little, as in a single pendulum.
_DENSEST = 1e5  # kg/m³ of a ball with this tensor: four times any metal.
_HEAVIER_THAN_THE_REST = 100.0
_TOO_HEAVY_FOR_ITS_SIZE = 2e4  # kg/m³ of a cube as long as the robot
_LIGHT = 0.01  # Of the moving mass: a token value that gives a frame some mass harms nothing.
_Findings = Iterator[tuple[str, str]]  # Each is the end of a code, and a message.


def unit_problems(model: Model) -> list[Problem]:
    """Warn of grams, millimetres and kg·mm². Only the inertias of moving links are judged."""
    return [problem for problem in _problems(model) if problem.code != 'check.placeholder']


def placeholder_problems(model: Model) -> list[Problem]:
    """Warn of inertials of moving links that look made up, or copied from link to link."""
    return [problem for problem in _problems(model) if problem.code == 'check.placeholder']


def _problems(model: Model) -> list[Problem]:
    return [Problem(f'check.{code}', 'warning', message) for code, message in _findings(model)]


def _findings(model: Model) -> _Findings:
    links = {
        name: inertia
        for name, inertia in model.links.items()
        if inertia.mass > 0.0 and model.frames[name].body != ROOT
    }
    lengths = {n: float(np.linalg.norm(joint.origin[:3, 3])) for n, joint in model.joints.items()}
    size = max(sum(x for x in lengths.values() if x <= _LONGEST_LINK), _SMALLEST_SIZE)
    if far := [f'{name!r} ({x:.4g} m)' for name, x in lengths.items() if x > _LONGEST_LINK]:
        message = f'joints lie very far from their parents, as if in millimetres: {listing(far)}'
        yield 'millimetres', message
    if placeholders := _placeholders(links):
        message = 'inertials look like placeholders, with round and equal moments'
        yield 'placeholder', f'{message}: {listing(map(repr, placeholders))}'
    yield from _copies(model, {n: link for n, link in links.items() if n not in placeholders})
    yield from _grams(links, size)
    for name, link in links.items():
        if (distance := np.linalg.norm(link.com)) > max(2 * size, 3.0):
            message = f'the centre of mass of link {name!r} is {distance:.4g} m from its origin'
            yield 'millimetres', f'{message}: are these millimetres?'
        if name not in placeholders and _gyration(link) > max(size, 1.0):
            cause = f'the tensor of link {name!r} spreads its mass over {_gyration(link):.3g} m'
            question = 'is it in grams or millimetres (kg·mm², g·mm²) instead of kg·m²?'
            yield 'tensor', f'{cause}, more than the whole robot: {question}'


def _gyration(link: Inertia) -> float:
    """The root mean square distance of its mass from its centre."""
    return math.sqrt(max(float(np.trace(link.tensor)), 0.0) / 2 / link.mass)


def _placeholders(links: dict[str, Inertia]) -> list[str]:
    total = sum(link.mass for link in links.values())
    names = []
    for name, link in links.items():
        moment = float(link.tensor[0, 0])
        is_round = moment > 0.0 and math.isclose(moment, 10.0 ** round(math.log10(moment)))
        matters = link.mass > _LIGHT * total or moment >= 0.01
        if is_round and matters and np.allclose(np.diag(link.tensor), moment, atol=0.0):
            names.append(name)
    return names


def _copies(model: Model, links: dict[str, Inertia]) -> _Findings:
    """Fingers and legs repeat side by side, but not one after the other."""
    total = sum(link.mass for link in links.values())
    groups: dict[bytes, list[str]] = {}
    for name, link in links.items():
        if not link.com.any() and link.mass > _LIGHT * total:
            groups.setdefault(link.parameters().tobytes(), []).append(name)
    for names in groups.values():
        in_series = any(j.parent in names and j.child in names for j in model.joints.values())
        if len(names) >= 3 and in_series:
            message = 'links share one inertial, centred on their origin'
            yield 'placeholder', f'{message}: {listing(map(repr, names))}; is it a placeholder?'


def _grams(links: dict[str, Inertia], size: float) -> _Findings:
    total = sum(link.mass for link in links.values())
    suspects = []
    for name, link in links.items():
        rest = total - link.mass
        radius = _gyration(link) * math.sqrt(5 / 3)
        is_dense = radius > 0.0 and link.mass > _DENSEST * 4 / 3 * math.pi * radius**3
        is_outsized = rest > 0.0 and link.mass > _HEAVIER_THAN_THE_REST * rest / (len(links) - 1)
        if link.mass >= 20.0 and (is_dense or (is_outsized and link.mass > 10 * rest)):
            suspects.append(f'{name!r} ({link.mass:g} kg)')
    if suspects:
        message = 'links are too heavy for their tensors or their neighbours, as if in grams'
        yield 'grams', f'{message}: {listing(suspects)}'
    elif total > min(_TOO_HEAVY_FOR_ITS_SIZE * size**3, 2500.0 * size):
        yield (
            'grams',
            f'{total:.5g} kg is heavy for a robot of about {size:.2g} m: are these grams?',
        )
