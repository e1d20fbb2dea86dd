"""Trace each algorithm for a tree, and bind it to a model's values."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.codegen.signatures import PLAIN, algorithm_for
from robodyn_ros.dynamics import crba, frames, pivots
from robodyn_ros.dynamics.inverse_kinematics import IkProblem, IkValues
from robodyn_ros.dynamics.manifold import require_rotations
from robodyn_ros.dynamics.mechanism import Mechanism, pack, parameter_count
from robodyn_ros.dynamics.scalars import Scalars
from robodyn_ros.errors import SingularMassError, listing
from robodyn_ros.kernels.kernel import Backend, BoundKernel, Kernel
from robodyn_ros.kernels.program import trace
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree
from robodyn_ros.simulation.actuation import Actuation
from robodyn_ros.simulation.plant import Ratings, Setup
from robodyn_ros.simulation.stiffness import Stiffness

# The kernels that invert the whole mass matrix.
_INVERTING = {
    'forward_dynamics',
    'loaded_forward_dynamics',
    'forward_derivatives',
    'inverse_mass_matrix',
    'velocity_jump',
    'inverse_effective_mass',
}


@functools.lru_cache(maxsize=64)
def kernel_for(tree: Tree, name: str, *variant: Hashable) -> Kernel:
    """Trace one algorithm. Robots of the same geometry share the result.

    The arguments are those of `algorithm_for`. The kernel's parameters are `pack(model)`, followed
    by the algorithm's extra ones.
    """
    algorithm = algorithm_for(tree, name, *variant)
    count = parameter_count(tree)

    def function(parameters: Scalars, *arguments: Scalars) -> Scalars:
        extra = [] if algorithm.extra_parameters is None else [parameters[count:]]
        return algorithm.function(Mechanism.unpack(tree, parameters), *extra, *arguments)

    total = count + (algorithm.extra_parameters or 0)
    return Kernel(trace(function, total, algorithm.inputs, algorithm.shape, algorithm.is_mirrored))


class Kernels(dict[str, Callable[..., Array]]):
    """One model's functions, each traced and compiled when it is first asked for.

    `kernels['mass_matrix'](q)` calls one. The names and arguments are in `signatures.py`. This is
    a dict so that a later look-up costs no Python call.

    Attributes:
        is_native: Whether every kernel that was built so far runs as compiled C.
    """

    def __init__(self, model: Model, backend: Backend) -> None:
        self._model = model
        self._backend = backend
        self._parameters = pack(model)
        self._bound: dict[Hashable, BoundKernel] = {}
        self._stiffness: Stiffness | None = None
        self.is_native = backend != 'python'

    def __missing__(self, name: str) -> Callable[..., Array]:
        return self.setdefault(name, self.bound(name).fastest_call())

    def bound(self, name: str, *variant: Hashable) -> BoundKernel:
        """Return a kernel that has no extra parameters. The arguments are `algorithm_for`'s."""
        key = (name, *variant)
        if key not in self._bound:
            self._bound[key] = self._bind(name, self._parameters, *variant)
        return self._bound[key]

    def of_link(self, name: str, link: str, *option: str) -> BoundKernel:
        """Return a link's kernel, such as 'pose', or 'jacobian' with a frame as its option.

        Raises:
            ArgumentError: The model has no link of this name.
        """
        model = self._model
        limb = frames.limb_of(model.tree, model.frame(link).body)
        parameters = self._parameters
        if name.endswith('joint_wrench'):  # A joint supports only what lies beyond it.
            parameters = pack(model.with_mass_only_in(model.links_from(link)))
        return self._bind(name, parameters + frames.pack_link(model, link), limb, *option)

    def plant(self, ratings: Sequence[Ratings], name: str, setup: Setup) -> BoundKernel:
        """Return one of a simulation's kernels.

        Args:
            ratings: The run-time values of each actuator in `setup`.
            name: 'step' advances the state, and 'response' gives its rates and the torques.
            setup: The kinds of actuators, and how to integrate.
        """
        if setup == PLAIN:
            return self.bound(name)
        return self._bind(name, [*self._parameters, *(x for row in ratings for x in row)], setup)

    def inverse_kinematics(self, problem: IkProblem, values: IkValues) -> BoundKernel:
        """Return the kernel that computes `IkSearch.solve` for a problem, with these values."""
        return self._bind('inverse_kinematics', [*self._parameters, *values.pack()], problem)

    def stiffness(self, actuation: Actuation) -> Stiffness:
        """Return what estimates how short a simulation's steps must be, with these actuators."""
        if actuation.ratings:
            return Stiffness(actuation, self._unchecked_mass_matrix)
        # This one is kept, because a control loop may simulate at every tick.
        self._stiffness = self._stiffness or Stiffness(actuation, self._unchecked_mass_matrix)
        return self._stiffness

    def _unchecked_mass_matrix(self) -> Callable[[Array], Array]:
        return self.bound('mass_matrix').unchecked

    def _bind(self, name: str, parameters: Sequence[float], *variant: Any) -> BoundKernel:
        prescribed = variant[0] if name == 'hybrid' else () if name in _INVERTING else None
        kernel = kernel_for(self._model.tree, name, *variant)
        positions = len(kernel.program.inputs.keys() & {'q', 'q0', 'q1'})
        # Not a method: a cycle through a native call would never be collected.
        explain = functools.partial(_explain, self._model, prescribed, positions)
        bound = BoundKernel(kernel, parameters, self._backend, explain)
        self.is_native &= bound.is_native
        return bound

    def require_mass(self, q: Array, prescribed: Sequence[int] = ()) -> None:
        """Check that every joint that is free to accelerate moves some mass.

        Args:
            q: Joint positions in rad or m, of shape (nq,).
            prescribed: The places in v whose acceleration is given.

        Raises:
            SingularMassError: Some joints move no mass. The message names them.
        """
        _raise_if_singular(self._model, q, prescribed)


def _explain(model: Model, prescribed: Sequence[int] | None, positions: int, *row: Array) -> None:
    """Raise the cause of a result that is not finite: a zero quaternion, or a singular mass.

    The first `positions` arguments in `row` are positions. `prescribed` is None for a kernel that
    does not invert the mass matrix.
    """
    for q in row[:positions]:
        require_rotations(model, q)
    if prescribed is not None:
        _raise_if_singular(model, row[0], prescribed)


def _raise_if_singular(model: Model, q: Array, prescribed: Sequence[int]) -> None:
    mechanism = Mechanism.unpack(model.tree, pack(model))
    matrix = np.array(crba.mass_matrix(mechanism, q.tolist()))
    if not (matrix.size and np.isfinite(matrix).all()):
        return
    free = np.delete(np.arange(model.tree.nv), list(prescribed))
    floors = np.array(pivots.pivot_floors(mechanism))
    joints = model.velocity_joints()
    massless = pivots.massless_coordinates(matrix[np.ix_(free, free)], floors[free])
    names = list(dict.fromkeys(joints[free[index]].name for index in massless))
    if names:
        subject = f'joint {names[0]!r} moves'
        if len(names) > 1:
            subject = f'joints {listing(map(repr, names))}, alone or together, move'
        raise SingularMassError(
            f'the mass matrix is singular: {subject} no mass; '
            'give the links beyond an inertial, or leave the joint out of the joints in use'
        )
