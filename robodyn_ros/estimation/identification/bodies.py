"""The bodies whose inertia is fitted, as pseudo-inertias.

A body's pseudo-inertia is the integral of [x y z 1]ᵀ[x y z 1] over its mass. It is linear in
`Inertia.parameters`, and positive definite exactly when a real body can have those values
(Wensing, Kim and Slotine, 2018).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from robodyn_ros._util.arrays import Array
from robodyn_ros.model.inertia import Inertia, entries_of_tensor, tensor_from_entries
from robodyn_ros.model.model import Model

# Whatever its description says, a body may hide a motor, a cable or a tool.
_UNMODELLED_MASS = 0.05  # As a share of the robot's mass.
_UNMODELLED_SIZE = 0.1  # As a share of its reach.
_THINNEST = 1e-4  # The least second moment of a link, as a share of its greatest.
_SMALLEST = 1e-3  # The size of a point mass, in metres.
_SEED = 1e-5  # The share of the unmodelled mass that a body with no mass starts from.


def pseudo_inertia(parameters: Array) -> Array:
    """Build the pseudo-inertia J = [[tr(I)/2 · 1 - I, m c], [m cᵀ, m]].

    Args:
        parameters: The mass m, the first moment m c and the tensor I about the frame's origin, as
            in `Inertia.parameters`, shape (10,).

    Returns:
        J in the same frame, in SI units, shape (4, 4).
    """
    tensor = tensor_from_entries(parameters[4:])
    matrix = np.empty((4, 4))
    matrix[:3, :3] = np.trace(tensor) / 2 * np.eye(3) - tensor
    matrix[3, :3] = matrix[:3, 3] = parameters[1:4]
    matrix[3, 3] = parameters[0]
    return matrix


def parameters_of(matrix: Array) -> Array:
    """Invert `pseudo_inertia`: from a `matrix` of shape (4, 4) to parameters of shape (10,)."""
    tensor = np.trace(matrix[:3, :3]) * np.eye(3) - matrix[:3, :3]
    return np.concatenate([[matrix[3, 3]], matrix[3, :3], entries_of_tensor(tensor)])


def solid(inertia: Inertia) -> Inertia:
    """Thicken a body until its pseudo-inertia is positive definite.

    Args:
        inertia: It may be a point, a rod, a plate, or not physical at all.

    Returns:
        The nearest body with some extent in every direction, with the same mass, centre and frame.
        One without mass stays empty.
    """
    if inertia.mass <= 0.0:
        return Inertia()
    moments, axes = np.linalg.eigh(inertia.tensor)
    spread = moments.sum() / 2 - moments
    spread = np.maximum(spread, max(_THINNEST * spread.max(), inertia.mass * _SMALLEST**2))
    return Inertia(inertia.mass, inertia.com, axes * (spread.sum() - spread) @ axes.T)


@dataclass(frozen=True, eq=False)
class FittedBody:
    """The links that one joint carries rigidly, or a payload, whose summed inertia is fitted.

    Its own frame is that of the joint's child link.

    Attributes:
        index: The body's number in the model's tree.
        links: Each link's inertia at the start of the fit, in that link's frame.
        poses: Each link's 4x4 pose in the body's frame.
        unmodelled: A ball of the mass that the description may plausibly lack. It lets a body that
            is described as light change by more than its own size.
    """

    index: int
    links: Mapping[str, Inertia]
    poses: Mapping[str, Array]
    unmodelled: Inertia

    @cached_property
    def start(self) -> Array:
        """The links' summed `Inertia.parameters` in the body's frame, shape (10,)."""
        return sum(map(self._placed, self.links), np.zeros(10))

    @property
    def starts_empty(self) -> bool:
        """Whether the description gives it no mass to speak of."""
        return bool(self.start[0] < 2 * _SEED * self.unmodelled.mass)

    @cached_property
    def whitening(self) -> Array:
        """The 4x4 W that makes W J Wᵀ of order one for a plausible change J."""
        centre = Inertia.from_parameters(self.start).com
        extra = Inertia(self.unmodelled.mass, centre, self.unmodelled.tensor)
        return _power(pseudo_inertia(self.start + extra.parameters()), -0.5)

    def split_among_links(self, parameters: Array) -> dict[str, Inertia]:
        """Share the fitted inertia among the links, so that each is physical and they add up to it.

        No log tells apart links that are fixed to each other. So all get the one deformation D
        that turns the body's start into its fit, D J₀ Dᵀ = J, and that moves its mass the least.

        Args:
            parameters: The fitted `Inertia.parameters` in the body's frame, shape (10,).

        Returns:
            Each link's inertia, in that link's frame.
        """
        root = _power(pseudo_inertia(self.start), 0.5)
        inverse = np.linalg.inv(root)
        deformation = root @ _power(inverse @ pseudo_inertia(parameters) @ inverse, 0.5) @ inverse
        inertias = {}
        for link, pose in self.poses.items():
            deformed = deformation @ pseudo_inertia(self._placed(link)) @ deformation.T
            inertia = Inertia.from_parameters(parameters_of(deformed))
            inertias[link] = inertia.moved(np.linalg.inv(pose).astype(np.float64))
        return inertias

    def _placed(self, link: str) -> Array:
        return self.links[link].moved(self.poses[link]).parameters()


def reach(model: Model) -> float:
    """Estimate how far `model` extends from its first joint, in metres: at least 0.1."""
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


def link_bodies(model: Model, mass: float, measured: NDArray[np.bool_]) -> list[FittedBody]:
    """List the bodies to fit when the links are fitted.

    Args:
        model: The description that the fit starts from.
        mass: About what the moving bodies really weigh together, in kg.
        measured: Whether each joint's effort is measured, shape (joints,).

    Returns:
        One for each body that a measured joint moves, parents first.
    """
    # Mass that the description lacks may be in any body, and anywhere along it.
    lacking = max(0.0, 1.0 - model.body_inertias()[1:, 0].sum() / mass)
    size = _UNMODELLED_SIZE * (1.0 + lacking) * reach(model)
    unmodelled = _ball((_UNMODELLED_MASS + lacking) * mass, size)
    massive = {link: solid(inertia) for link, inertia in model.links.items() if inertia.mass > 0.0}
    fitted = []
    for body in model.tree.bodies:
        if any(measured[coordinate] for coordinate, _ in body.ratios):
            own = {link: x for link, x in massive.items() if model.frames[link].body == body.index}
            own = own or {model.joints[body.joint].child: _seed(unmodelled)}
            fitted.append(_fitted_body(model, own, unmodelled))
    return fitted


def payload_body(model: Model, link: str, mass: float) -> FittedBody:
    """Make the body to fit for a payload of which nothing is known.

    Args:
        model: The robot that carries it.
        link: The link that it is fixed to, which a joint must move.
        mass: About what the robot's moving bodies weigh together, in kg.

    Returns:
        A body that starts at next to no mass.
    """
    unmodelled = _ball(4 * _UNMODELLED_MASS * mass, _UNMODELLED_SIZE * reach(model))
    return _fitted_body(model, {link: _seed(unmodelled)}, unmodelled)


def _fitted_body(model: Model, links: Mapping[str, Inertia], unmodelled: Inertia) -> FittedBody:
    body = model.frames[next(iter(links))].body
    child = model.joints[model.tree.bodies[body - 1].joint].child
    to_child = np.linalg.inv(model.frames[child].pose)
    poses = {link: to_child @ model.frames[link].pose for link in links}
    return FittedBody(body, links, poses, unmodelled)


def _ball(mass: float, size: float) -> Inertia:
    return Inertia(mass, np.zeros(3), 2 * mass * size**2 * np.eye(3))


def _seed(unmodelled: Inertia) -> Inertia:
    return Inertia(_SEED * unmodelled.mass, unmodelled.com, _SEED * unmodelled.tensor)


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * values**exponent @ vectors.T)
