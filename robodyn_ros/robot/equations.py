"""A robot's coordinates and its equations of motion."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, batch_shape, require_finite, vector_or_rows
from robodyn_ros.codegen.compiled import Kernels
from robodyn_ros.dynamics import manifold, regressor
from robodyn_ros.dynamics.coriolis import coriolis_matrix, velocity_brackets
from robodyn_ros.dynamics.wrenches import body_wrenches
from robodyn_ros.errors import ArgumentError, Problem, unknown
from robodyn_ros.kernels.kernel import Backend, available
from robodyn_ros.model.checks import physics_problems
from robodyn_ros.model.drive import DRIVE_TERMS, coefficients_of
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Span

_Self = TypeVar('_Self', bound='Equations')
Wrenches = Mapping[str, ArrayLike]
Matrices = tuple[Array, Array, Array]


class Energy(NamedTuple):
    """In joules: floats, or arrays for a batch."""

    kinetic: Any
    potential: Any
    total: Any


class Equations:
    """The part of `Robot` that the others build on."""

    __slots__ = ('_backend', '_kernels', '_model', '_relatives')

    def __init__(self, model: Model, backend: Backend = 'auto') -> None:
        self._model = model
        self._backend: Backend = available(backend)
        self._kernels = Kernels(model, self._backend)
        self._relatives: dict[tuple[str, ...], Equations] = {}

    def __reduce__(self) -> tuple[Callable[..., Equations], tuple[Model, Backend]]:
        return type(self), (self._model, self._backend)

    def __repr__(self) -> str:
        count = len(self._model.coordinates)
        return f'<Robot {self._model.name!r}: {count} joints, {self.backend} kernels>'

    @property
    def model(self) -> Model:
        """For the package's own layers, to read. Its layout is not a stable interface."""
        return self._model

    @property
    def joint_names(self) -> list[str]:
        """The independent moving joints, in the order of every vector."""
        return list(self._model.coordinates)

    @property
    def joint_spans(self) -> dict[str, Span]:
        """For each of `joint_names`, its slices `q` and `v` of positions and of other vectors."""
        return dict(self._model.spans)

    @property
    def compound_joints(self) -> list[str]:
        """Those of `joint_names` that have more than one coordinate."""
        return [joint.name for joint in self._model.coordinate_joints() if joint.is_compound]

    @property
    def position_names(self) -> list[str]:
        """A name for each entry of q."""
        return [name for joint in self._model.coordinate_joints() for name in joint.position_names]

    @property
    def velocity_names(self) -> list[str]:
        """A name for each entry of v, a and tau."""
        return [name for joint in self._model.coordinate_joints() for name in joint.velocity_names]

    @property
    def link_names(self) -> list[str]:
        return list(self._model.links)

    @property
    def nq(self) -> int:
        return self._model.tree.nq

    @property
    def nv(self) -> int:
        return self._model.tree.nv

    @property
    def backend(self) -> Literal['native', 'python']:
        return 'native' if self._kernels.is_native else 'python'

    @property
    def problems(self) -> list[Problem]:
        """What is doubtful in the description."""
        return [*self._model.file_problems, *physics_problems(self._model)]

    def neutral(self) -> Array:
        """The position that is zero but for the last entry of each quaternion."""
        q = np.zeros(self.nq)
        q[[place.stop - 1 for place in self._model.tree.quaternions]] = 1.0
        return q

    def integrate(self, q: ArrayLike, v: ArrayLike) -> Array:
        """The position after one second at the velocity v: q + v, but for quaternions."""
        batch, (positions, speeds) = self._rows(q=q, v=v)
        manifold.require_rotations(self._model, positions)
        rows = [
            manifold.integrate(self._model.tree, *row)
            for row in zip(positions, speeds, strict=True)
        ]
        return np.array(rows).reshape(*batch, self.nq)

    def inverse_dynamics(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, wrenches: Wrenches | None = None
    ) -> Array:
        """The torques for this motion, with damping, friction, springs and rotor inertia.

        A wrench is what the world applies to a link, in that link's frame and at its origin.
        """
        if wrenches is None:
            return self._kernels['inverse_dynamics'](q, v, a)
        return self._add_wrenches(self.inverse_dynamics(q, v, a), -1.0, q, wrenches)

    def forward_dynamics(
        self, q: ArrayLike, v: ArrayLike, tau: ArrayLike, wrenches: Wrenches | None = None
    ) -> Array:
        """The acceleration under these torques: the inverse of `inverse_dynamics`."""
        if wrenches is not None:
            tau = self._add_wrenches(vector_or_rows('tau', tau, self.nv), 1.0, q, wrenches)
        return self._kernels['forward_dynamics'](q, v, tau)

    def hybrid_dynamics(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, tau: ArrayLike, prescribed: Sequence[str]
    ) -> tuple[Array, Array]:
        """The whole of a and tau, from the `prescribed` joints' a and the other joints' tau."""
        if isinstance(prescribed, str):
            raise ArgumentError(f'prescribed must be a list of names, not the text {prescribed!r}')
        indices = {i for name in prescribed for i in range(self.nv)[self._model.span(name).v]}
        both = self._kernels.hybrid(tuple(sorted(indices)))(q, v, a, tau)
        return both[..., 0, :], both[..., 1, :]

    def predicted_effort(self, q: ArrayLike, v: ArrayLike, a: ArrayLike) -> Array:
        """What the driver's `effort` should read: the calibration's scale · torque + offset."""
        joints = self._model.velocity_joints()
        scaled = self.inverse_dynamics(q, v, a) * np.array([joint.scale for joint in joints])
        effort: Array = scaled + np.array([joint.offset for joint in joints])
        return effort

    def inverse_dynamics_derivatives(self, q: ArrayLike, v: ArrayLike, a: ArrayLike) -> Matrices:
        """The exact derivatives of the torques by q, by v and by a, each nv x nv.

        By q means by d in `integrate(q, d)`.
        """
        stack = self._kernels['derivatives'](q, v, a)
        if stack.ndim > 3:
            stack = stack.swapaxes(0, 1)
        return stack[0], stack[1], stack[2]

    def forward_dynamics_derivatives(self, q: ArrayLike, v: ArrayLike, tau: ArrayLike) -> Matrices:
        """The exact derivatives of the acceleration by q, by v and by tau, each nv x nv."""
        by_q, by_v, mass = self.inverse_dynamics_derivatives(q, v, self.forward_dynamics(q, v, tau))
        by_tau = np.linalg.inv(mass).astype(np.float64, copy=False)
        return -by_tau @ by_q, -by_tau @ by_v, by_tau

    def torque_regressor(self, q: ArrayLike, v: ArrayLike, a: ArrayLike) -> Array:
        """Y, such that Y · `regressor_parameters()` is the inverse dynamics without springs."""
        return self._kernels['regressor'](q, v, a)

    def regressor_parameters(self) -> dict[str, float]:
        """This robot's value for each column of `torque_regressor`, by name and in order."""
        return regressor.parameters(self._model)

    def mass_matrix(self, q: ArrayLike) -> Array:
        """M(q), with rotor inertia, exactly symmetric."""
        return self._kernels['mass_matrix'](q)

    def gravity_torque(self, q: ArrayLike) -> Array:
        """The torques that hold the robot against gravity, without springs."""
        return self._kernels['gravity_torque'](q)

    def coriolis_matrix(self, q: ArrayLike, v: ArrayLike) -> Array:
        """C(q, v) in Christoffel form, so that dM/dt - 2C is skew-symmetric."""
        batch, (q, v) = self._rows(q=q, v=v)
        bare = self._weightless(*coefficients_of(*DRIVE_TERMS))
        rest, tree = np.zeros(self.nv), self._model.tree
        matrices = coriolis_matrix(lambda q, v: bare.inverse_dynamics(q, v, rest), q, v)
        if tree.quaternions:
            matrices += 0.5 * bare.mass_matrix(q) @ velocity_brackets(tree, v)
        return matrices if batch else matrices[0]

    def energy(self, q: ArrayLike, v: ArrayLike) -> Energy:
        """With rotors and springs. Heights count from the world's origin, for every link."""
        values = self._kernels['energy'](q, v)
        return Energy(*(values.tolist() if values.ndim == 1 else values.T.copy()))

    def pose(self, q: ArrayLike, link: str) -> Array:
        """A link's 4x4 pose in the world."""
        self._model.frame(link)
        return self._kernels['pose', link](q)

    def jacobian(self, q: ArrayLike, link: str, frame: str = 'world') -> Array:
        """The 6 x nv Jacobian at a link's origin, in the world's axes or, if 'local', its own."""
        return self._kernels[self._axes(link, frame), link](q)

    def _axes(self, link: str, frame: str) -> str:
        if frame not in ('world', 'local'):
            raise ArgumentError(unknown('frame', frame, ('world', 'local')))
        self._model.frame(link)
        return frame

    def _rows(self, **values: ArrayLike) -> tuple[tuple[int, ...], list[Array]]:
        """The batch's shape, and q or other vectors as equally many finite rows."""
        arrays = {
            name: vector_or_rows(name, value, self.nq if name == 'q' else self.nv)
            for name, value in values.items()
        }
        batch = batch_shape(arrays)
        for name, array in arrays.items():
            require_finite(name, array)
        return batch, [np.broadcast_to(x, (*(batch or [1]), x.shape[-1])) for x in arrays.values()]

    def _weightless(self, *absent: str) -> Equations:
        """This robot without gravity, and without these values of its joints."""
        if absent not in self._relatives:
            model = self._model.with_joint_values(**dict.fromkeys(absent, 0.0))
            self._relatives[absent] = self._with(replace(model, gravity=np.zeros(3)))
        return self._relatives[absent]

    def _with(self: _Self, model: Model) -> _Self:
        return type(self)(model, self._backend)

    def _add_wrenches(self, tau: Array, sign: float, q: ArrayLike, wrenches: Wrenches) -> Array:
        external = self._kernels['wrench_torque'](q, body_wrenches(self._model, wrenches))
        batch_shape({'the motion': tau, 'wrenches': external})
        return tau + sign * external
