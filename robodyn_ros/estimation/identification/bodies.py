"""The bodies whose inertia is fitted, as pseudo-inertias.

A body's pseudo-inertia is the integral of [x y z 1]ᵀ[x y z 1] over its mass. It is linear in
`Inertia.parameters`, and positive definite exactly when a real body can have those values
(Wensing, Kim and Slotine, 2018).
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array
from robodyn_ros.model.inertia import Inertia, entries_of_tensor, tensor_from_entries
from robodyn_ros.model.model import Model

# Whatever its description says, a body may hide a lump of this share of the robot's mass and
# reach: a motor, a cable, a tool.
_LUMP_MASS, _LUMP_SIZE = 0.05, 0.1
_THINNEST = 1e-4  # The least second moment of a link, as a share of its greatest.
_SMALLEST = 1e-3  # The size of a point mass, in metres.
_SEED = 1e-5  # The share of a lump that a body with no mass starts from.


def pseudo_inertia(parameters: Array) -> Array:
    tensor = tensor_from_entries(parameters[4:])
    matrix = np.empty((4, 4))
    matrix[:3, :3] = np.trace(tensor) / 2 * np.eye(3) - tensor
    matrix[3, :3] = matrix[:3, 3] = parameters[1:4]
    matrix[3, 3] = parameters[0]
    return matrix


def parameters_of(matrix: Array) -> Array:
    """The inverse of `pseudo_inertia`."""
    tensor = np.trace(matrix[:3, :3]) * np.eye(3) - matrix[:3, :3]
    return np.concatenate([[matrix[3, 3]], matrix[3, :3], entries_of_tensor(tensor)])


def solid(inertia: Inertia) -> Inertia:
    """The nearest body with some thickness in every direction. One without mass stays empty."""
    if inertia.mass <= 0.0:
        return Inertia()
    moments, axes = np.linalg.eigh(inertia.tensor)
    spread = moments.sum() / 2 - moments
    spread = np.maximum(spread, max(_THINNEST * spread.max(), inertia.mass * _SMALLEST**2))
    return Inertia(inertia.mass, inertia.com, axes * (spread.sum() - spread) @ axes.T)


@dataclass(frozen=True, eq=False)
class Part:
    """What is fitted of one body, in the frame of its joint's child link."""

    body: int
    pieces: Mapping[str, Inertia]
    """Where the fit starts, for each link that shares the body, in that link's frame."""
    poses: Mapping[str, Array]
    lump: Inertia

    @property
    def start(self) -> Array:
        total: Array = np.sum([self._placed(link) for link in self.pieces], axis=0)
        return total

    def whitening(self) -> Array:
        """W, such that W·J·Wᵀ is of order one for a plausible change J of the pseudo-inertia."""
        centre = Inertia.from_parameters(self.start).com
        lump = Inertia(self.lump.mass, centre, self.lump.tensor)
        return _power(pseudo_inertia(self.start + lump.parameters()), -0.5)

    def shared_out(self, parameters: Array) -> dict[str, Inertia]:
        """Inertias for the links, each physical, that add up to these parameters.

        No log tells apart links that are fixed to each other. So all get the one deformation that
        turns the body's start into its fit, and that moves its mass the least.
        """
        root = _power(pseudo_inertia(self.start), 0.5)
        inverse = np.linalg.inv(root)
        deformation = root @ _power(inverse @ pseudo_inertia(parameters) @ inverse, 0.5) @ inverse
        return {
            link: Inertia.from_parameters(
                parameters_of(deformation @ pseudo_inertia(self._placed(link)) @ deformation.T)
            ).moved(np.linalg.inv(self.poses[link]).astype(np.float64))
            for link in self.pieces
        }

    def _placed(self, link: str) -> Array:
        return self.pieces[link].moved(self.poses[link]).parameters()


def reach(model: Model) -> float:
    """About how far the robot extends from its first joint, in metres."""
    lengths = [0.0]
    for body in model.tree.bodies:
        offset = float(np.linalg.norm(body.placement[3::4])) if body.parent else 0.0
        lengths.append(lengths[body.parent] + offset)
    ends = [
        lengths[body] + float(np.linalg.norm(model.links[link].moved(pose).com))
        for link, (body, pose) in model.frames.items()
        if body
    ]
    return max([0.1, *ends])


def link_parts(model: Model, mass: float, measured: NDArray[np.bool_]) -> list[Part]:
    """A part for each body of a `measured` joint. `mass` is about what they weigh together."""
    # Mass that the description lacks may be in any body, and anywhere along it.
    lacking = max(0.0, 1.0 - model.body_inertias()[1:, 0].sum() / mass)
    lump = _ball((_LUMP_MASS + lacking) * mass, _LUMP_SIZE * (1.0 + lacking) * reach(model))
    parts = []
    for body in (body for body in model.tree.bodies if any(measured[i] for i, _ in body.ratios)):
        pieces = {
            link: solid(inertia)
            for link, inertia in model.links.items()
            if model.frames[link].body == body.index and inertia.mass > 0.0
        }
        parts.append(_part(model, pieces or {model.joints[body.joint].child: _seed(lump)}, lump))
    return parts


def payload_part(model: Model, link: str, mass: float) -> Part:
    """A payload of which nothing is known, on a robot of about `mass`."""
    lump = _ball(4 * _LUMP_MASS * mass, _LUMP_SIZE * reach(model))
    return _part(model, {link: _seed(lump)}, lump)


def _part(model: Model, pieces: Mapping[str, Inertia], lump: Inertia) -> Part:
    body = model.frames[next(iter(pieces))].body
    child = model.joints[model.tree.bodies[body - 1].joint].child
    to_child = np.linalg.inv(model.frames[child].pose)
    return Part(body, pieces, {link: to_child @ model.frames[link].pose for link in pieces}, lump)


def _ball(mass: float, size: float) -> Inertia:
    return Inertia(mass, np.zeros(3), 2 * mass * size**2 * np.eye(3))


def _seed(lump: Inertia) -> Inertia:
    return Inertia(_SEED * lump.mass, lump.com, _SEED * lump.tensor)


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    result: Array = vectors * values**exponent @ vectors.T
    return result
