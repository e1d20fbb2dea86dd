"""What follows from a robot's equations: its centre of mass, link motions, loads and mobility."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, require_finite
from robodyn_ros.dynamics.wrenches import body_wrenches
from robodyn_ros.errors import ArgumentError, SingularMassError, unknown
from robodyn_ros.model.poses import unit_vector
from robodyn_ros.robot.equations import Equations, Wrenches

_ROWS = {'all': slice(6), 'linear': slice(3), 'angular': slice(3, 6)}


class Quantities(Equations):
    __slots__ = ()

    @property
    def mass(self) -> float:
        """Of every link and payload."""
        return sum(x.mass for x in (*self._model.links.values(), *self._model.payloads.values()))

    def center_of_mass(self, q: ArrayLike) -> Array:
        """In the world. Links that are fixed to it count too."""
        return self._kernels[self._needing_mass('center_of_mass')](q)

    def center_of_mass_jacobian(self, q: ArrayLike) -> Array:
        """The 3 x nv map from v to the velocity of the centre of mass."""
        return self._kernels[self._needing_mass('center_of_mass_jacobian')](q)

    def momentum(self, q: ArrayLike, v: ArrayLike) -> Array:
        """Of the links, in the world's axes: linear, then angular about the centre of mass."""
        return self._kernels[self._needing_mass('momentum')](q, v)

    def inverse_mass_matrix(self, q: ArrayLike) -> Array:
        """M(q)⁻¹, exactly symmetric."""
        batch, (positions,) = self._rows(q=q)
        units = np.tile(np.eye(self.nv), (len(positions), 1))
        columns = self._response(positions.repeat(self.nv, axis=0), units)
        inverse = columns.reshape(*batch, self.nv, self.nv)
        return 0.5 * (inverse + inverse.swapaxes(-1, -2))

    def jacobian_derivative(
        self, q: ArrayLike, v: ArrayLike, link: str, frame: str = 'world'
    ) -> Array:
        """The time derivative of `jacobian`."""
        return self._kernels[f'{self._axes(link, frame)}_derivative', link](q, v)

    def link_velocity(self, q: ArrayLike, v: ArrayLike, link: str, frame: str = 'world') -> Array:
        """Of a link's origin, then about it, in the world's axes or, if 'local', its own."""
        batch, (q, v) = self._rows(q=q, v=v)
        return _apply(self.jacobian(q, link, frame), v).reshape(*batch, 6)

    def link_acceleration(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, link: str, frame: str = 'world'
    ) -> Array:
        """The rate of the link's velocity in the world, in the axes of `frame`, without gravity."""
        batch, (q, v, a) = self._rows(q=q, v=v, a=a)
        jacobian = self.jacobian(q, link, frame)
        result = _apply(jacobian, a) + _apply(self.jacobian_derivative(q, v, link, frame), v)
        if frame == 'local':
            velocity = _apply(jacobian, v)
            result[:, :3] += np.cross(velocity[:, 3:], velocity[:, :3])
        require_finite('the acceleration', result)
        return result.reshape(*batch, 6)

    def joint_wrench(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, joint: str, wrenches: Wrenches | None = None
    ) -> Array:
        """What a joint, moving or fixed, applies to its child link, in that link's frame."""
        model = self._model
        if not isinstance(joint, str) or joint not in model.joints:
            raise ArgumentError(unknown('joint', joint, model.joints))
        link = model.joints[joint].child
        applied = body_wrenches(model, {} if wrenches is None else wrenches)
        if wrenches:
            carried = model.links_from(link)
            applied = body_wrenches(model, {x: wrenches[x] for x in wrenches if x in carried})
        return self._kernels['support', link](q, v, a, applied)

    def manipulability(self, q: ArrayLike, link: str, motion: str = 'all') -> Any:
        """The product of the singular values of the Jacobian's rows: 'all', 'linear' or 'angular'.

        That is √det(J Jᵀ), or √det(Jᵀ J) where there are fewer joints than rows.
        """
        if not isinstance(motion, str) or motion not in _ROWS:
            raise ArgumentError(unknown('motion', motion, _ROWS))
        rows = self.jacobian(q, link)[..., _ROWS[motion], :]
        return np.linalg.svd(rows, compute_uv=False).prod(axis=-1) * bool(self.nv)

    def effective_mass(self, q: ArrayLike, link: str, direction: ArrayLike) -> Any:
        """The mass that is felt at a link's origin, along a direction in the world.

        It is infinite where the link cannot move that way.
        """
        torque = unit_vector('direction', direction) @ self.jacobian(q, link)[..., :3, :]
        with np.errstate(divide='ignore', over='ignore'):
            return 1.0 / np.abs((torque * self._response(q, torque)).sum(axis=-1))

    def velocity_jump(self, q: ArrayLike, impulses: Wrenches) -> Array:
        """The change of v from impulses, given like wrenches but in N·s and N·m·s."""
        on_joints = self._kernels['wrench_torque'](q, body_wrenches(self._model, impulses))
        return self._response(q, on_joints)

    def _response(self, q: ArrayLike, tau: Array) -> Array:
        """M⁻¹ tau."""
        return self._weightless('stiffness').forward_dynamics(q, np.zeros(self.nv), tau)

    def _needing_mass(self, kernel: str) -> str:
        if kernel not in self._kernels and self.mass == 0.0:
            raise SingularMassError('the robot has no mass, so it has no centre of mass')
        return kernel


def _apply(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]
