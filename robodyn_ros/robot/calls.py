"""The one way from a method of `Robot` to its kernel.

A method hands its name and its arguments to `Robot._call`. Each name among them, such as a link's,
is checked when it is first seen, and selects a function for the other arguments. From then on,
native code follows the names, reads the vectors, runs the kernel and builds the result.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from robodyn_ros.codegen.compiled import Kernels
from robodyn_ros.dynamics.manifold import neutral
from robodyn_ros.dynamics.mobility import JACOBIAN_ROWS
from robodyn_ros.dynamics.wrenches import wrench_transform
from robodyn_ros.errors import SingularMassError
from robodyn_ros.kernels.forms import CallForm, Placement
from robodyn_ros.kernels.kernel import Backend
from robodyn_ros.kernels.switch import Function, by_name, by_presence, copier
from robodyn_ros.model.model import Model
from robodyn_ros.robot.arguments import one_of, v_indices


class Energy(NamedTuple):
    """A robot's energy in J. Each field is a float, or has shape (N,) for a batch.

    Attributes:
        kinetic: Of the links, payloads and rotors.
        potential: Of gravity and springs.
        total: Their sum.
    """

    kinetic: Any
    potential: Any
    total: Any


class _Route(NamedTuple):
    """How a method reaches its kernel. Its arguments are vectors, then names, then any wrenches.

    Attributes:
        vectors: How many arguments come before the names.
        names: What each name is, as a key of `_CHECKS`.
        kernel: The kernel's name in `signatures.py`, if that is not the method's.
        wrenches: Whether it takes six-vectors by link name. If they are optional and given, the
            kernel's name starts with 'loaded_'.
        parts: The type of tuple that the result is split into, if any.
        needs_mass: Whether a robot without mass is refused.
    """

    vectors: int
    names: tuple[str, ...] = ()
    kernel: str = ''
    wrenches: Literal['none', 'optional', 'required'] = 'none'
    parts: type[tuple[Any, ...]] | None = None
    needs_mass: bool = False


_ROUTES = {
    'integrate': _Route(2),
    'difference': _Route(2),
    'inverse_dynamics': _Route(3, wrenches='optional'),
    'forward_dynamics': _Route(3, wrenches='optional'),
    'hybrid_dynamics': _Route(4, ('prescribed',), 'hybrid', parts=tuple),
    'inverse_dynamics_derivatives': _Route(3, kernel='derivatives', parts=tuple),
    'forward_dynamics_derivatives': _Route(3, kernel='forward_derivatives', parts=tuple),
    'torque_regressor': _Route(3, kernel='regressor'),
    'mass_matrix': _Route(1),
    'inverse_mass_matrix': _Route(1),
    'gravity_torque': _Route(1),
    'coriolis_matrix': _Route(2),
    'energy': _Route(2, parts=Energy),
    'pose': _Route(1, ('link',)),
    'jacobian': _Route(1, ('link', 'frame')),
    'jacobian_derivative': _Route(2, ('link', 'frame')),
    'link_velocity': _Route(2, ('link', 'frame')),
    'link_acceleration': _Route(3, ('link', 'frame')),
    'joint_wrench': _Route(3, ('joint',), wrenches='optional'),
    'center_of_mass': _Route(1, needs_mass=True),
    'center_of_mass_jacobian': _Route(1, needs_mass=True),
    'momentum': _Route(2, needs_mass=True),
    'manipulability': _Route(1, ('link', 'motion')),
    'inverse_effective_mass': _Route(2, ('link',)),
    'velocity_jump': _Route(1, wrenches='required'),
}
DELEGATING = ('neutral', *(name for name in _ROUTES if name != 'inverse_effective_mass'))
"""The methods of `Robot` that do nothing but hand their name and arguments to `_call`."""

# Each refuses a wrong name, and turns a right one into what selects the kernel.
_CHECKS: dict[str, Callable[[Model, Any], Any]] = {
    'link': lambda model, link: one_of('link', link, model.links),
    'joint': lambda model, joint: model.joints[one_of('joint', joint, model.joints)].child,
    'frame': lambda _, frame: one_of('frame', frame, ('world', 'local')),
    'motion': lambda _, motion: one_of('motion', motion, JACOBIAN_ROWS),
    'prescribed': v_indices,
}


def kernel_caller(model: Model, kernels: Kernels, backend: Backend) -> Function:
    """Make one robot's `_call`, which takes a method's name and then that method's arguments.

    Args:
        model: The robot's model.
        kernels: That model's kernels.
        backend: What they run on.
    """
    return by_name(0, _Router(model, kernels, backend).follow, backend)


class _Router(NamedTuple):
    model: Model
    kernels: Kernels
    backend: Backend

    def follow(self, method: str, *names: Any) -> Function:
        """Return the function of a method's arguments, without these first names among them."""
        if method == 'neutral':  # It needs no kernel.
            return copier(neutral(self.model.tree), self.backend)
        route = _ROUTES[method]
        pairs = zip(route.names, names, strict=False)
        checked = [_CHECKS[kind](self.model, name) for kind, name in pairs]
        if len(names) < len(route.names):
            return by_name(route.vectors, partial(self.follow, method, *names), self.backend)
        if route.needs_mass and self.model.mass == 0.0:
            raise SingularMassError('the robot has no mass, so it has no centre of mass')
        bind = partial(self._bind, route, route.kernel or method, checked)
        if route.wrenches == 'optional':
            return by_presence(route.vectors, bind, self.backend)
        return bind(route.wrenches == 'required')

    def _bind(self, route: _Route, kernel: str, names: list[Any], has_wrenches: bool) -> Function:
        if has_wrenches and route.wrenches == 'optional':
            kernel = f'loaded_{kernel}'
        is_of_link = not {'link', 'joint'}.isdisjoint(route.names)
        bound = (self.kernels.of_link if is_of_link else self.kernels.bound)(kernel, *names)
        placements = None
        if has_wrenches:  # Only the wrenches beyond a joint load it.
            loaded = self.model.links_from(*names) if is_of_link else self.model.links
            placements = _wrench_placements(self.model, loaded)
        return bound.fastest_call(CallForm(placements, route.parts, 'link', 'six-vector'))


def _wrench_placements(model: Model, loaded: Collection[str]) -> dict[str, Placement]:
    """Move each link's wrench to its body. Those off the `loaded` links are only checked."""
    placements = {}
    for link in model.links:
        body, pose = model.frames[link]
        matrix = wrench_transform(pose) if link in loaded else np.zeros((6, 6))
        placements[link] = Placement(6 * body, matrix)
    return placements
