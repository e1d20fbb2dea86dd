"""The one way from a method of `Robot` to its kernel.

A method calls `call(kernel's name, other names..., vectors...)`. Each name is checked when it is
first seen, and selects a function for the remaining arguments. From then on, native code follows
the names, reads the vectors, runs the kernel and builds the result.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from robodyn_ros.codegen.compiled import Kernels
from robodyn_ros.dynamics.mobility import JACOBIAN_ROWS
from robodyn_ros.dynamics.wrenches import wrench_transform
from robodyn_ros.errors import SingularMassError
from robodyn_ros.kernels.forms import CallForm, Placement
from robodyn_ros.kernels.kernel import Backend
from robodyn_ros.kernels.switch import switch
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
    """How a kernel is called.

    Attributes:
        names: What each argument before the vectors is, as a key of `_CHECKS`.
        has_wrenches: Whether the last argument holds six-vectors by link name.
        parts: The type of tuple that the result is split into, if any.
        needs_mass: Whether a robot without mass is refused.
    """

    names: tuple[str, ...] = ()
    has_wrenches: bool = False
    parts: type[tuple[Any, ...]] | None = None
    needs_mass: bool = False


# Any other kernel takes vectors and gives an array.
_ROUTES = {
    'loaded_inverse_dynamics': _Route(has_wrenches=True),
    'loaded_forward_dynamics': _Route(has_wrenches=True),
    'velocity_jump': _Route(has_wrenches=True),
    'hybrid': _Route(('prescribed',), parts=tuple),
    'derivatives': _Route(parts=tuple),
    'forward_derivatives': _Route(parts=tuple),
    'energy': _Route(parts=Energy),
    'pose': _Route(('link',)),
    'jacobian': _Route(('link', 'frame')),
    'jacobian_rate': _Route(('link', 'frame')),
    'link_velocity': _Route(('link', 'frame')),
    'link_acceleration': _Route(('link', 'frame')),
    'manipulability': _Route(('link', 'motion')),
    'mobility': _Route(('link',)),
    'support': _Route(('joint',), has_wrenches=True),
    'center_of_mass': _Route(needs_mass=True),
    'center_of_mass_jacobian': _Route(needs_mass=True),
    'momentum': _Route(needs_mass=True),
}
# Each refuses a wrong name, and turns a right one into what selects the kernel.
_CHECKS: dict[str, Callable[[Model, Any], Any]] = {
    'link': lambda model, link: one_of('link', link, model.links),
    'joint': lambda model, joint: model.joints[one_of('joint', joint, model.joints)].child,
    'frame': lambda _, frame: one_of('frame', frame, ('world', 'local')),
    'motion': lambda _, motion: one_of('motion', motion, JACOBIAN_ROWS),
    'prescribed': v_indices,
}


def kernel_caller(model: Model, kernels: Kernels, backend: Backend) -> Callable[..., Any]:
    """Make the function `call` for one robot.

    Args:
        model: The robot's model.
        kernels: That model's kernels.
        backend: What they run on.
    """
    return switch(_Router(model, kernels, backend).follow, backend)


class _Router(NamedTuple):
    model: Model
    kernels: Kernels
    backend: Backend

    def follow(self, kernel: str, *names: Any) -> Callable[..., Any]:
        """Return the function of the arguments that come after these names."""
        route = _ROUTES.get(kernel, _Route())
        pairs = zip(route.names, names, strict=False)
        checked = [_CHECKS[kind](self.model, name) for kind, name in pairs]
        if len(names) < len(route.names):
            return switch(partial(self.follow, kernel, *names), self.backend)
        if route.needs_mass and self.model.mass == 0.0:
            raise SingularMassError('the robot has no mass, so it has no centre of mass')
        is_of_link = not {'link', 'joint'}.isdisjoint(route.names)
        bound = (self.kernels.of_link if is_of_link else self.kernels.bound)(kernel, *checked)
        placements = None
        if route.has_wrenches:  # Only the wrenches beyond a joint load it.
            loaded = self.model.links_from(*checked) if is_of_link else self.model.links
            placements = _wrench_placements(self.model, loaded)
        return bound.fastest_call(CallForm(placements, route.parts, 'link'))


def _wrench_placements(model: Model, loaded: Collection[str]) -> dict[str, Placement]:
    """Move each link's wrench to its body. Those off the `loaded` links are only checked."""
    return {
        link: Placement(6 * body, wrench_transform(pose) * (1.0 if link in loaded else 0.0))
        for link, (body, pose) in model.frames.items()
    }
