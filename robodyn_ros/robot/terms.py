"""A chosen part of the inverse dynamics, for arms that compensate or measure only some of it."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array
from robodyn_ros.codegen.compiled import Kernels
from robodyn_ros.errors import ArgumentError, unknown
from robodyn_ros.kernels.kernel import like
from robodyn_ros.robot import Robot

TERMS = ('inertia', 'coriolis', 'gravity', 'damping', 'friction', 'spring')
"""The parts of the inverse dynamics that can be chosen one by one."""


class Terms:
    """The sum of some of the terms of the inverse dynamics.

        tau = M(q) a + C(q, v) v + g(q) + damping + friction + spring

    Terms are switched off through run-time values, so all of this runs on the robot's one
    inverse-dynamics kernel. Only gear terms need another, and are taken without a history.

    Args:
        robot: The robot whose torque is wanted.
        terms: Any of `TERMS`. Rotor inertia is part of 'inertia'.
        friction_scale: The factor on the 'friction' term.

    Raises:
        ArgumentError: A term is unknown.
    """

    def __init__(self, robot: Robot, terms: Collection[str], friction_scale: float = 1.0) -> None:
        for term in terms:
            if term not in TERMS:
                raise ArgumentError(unknown('term', term, TERMS))
        self._inertia = 'inertia' in terms
        self._coriolis = 'coriolis' in terms
        self._rest = np.zeros(robot.nv)
        backend = like(robot.backend)
        model = robot.model.with_scaled_drives(**{term: 0.0 for term in TERMS if term not in terms})
        losses = model.with_scaled_drives(friction=friction_scale, spring=0.0)
        if 'gravity' not in terms:
            model = replace(model, gravity=np.zeros(3))

        lossless = model.with_scaled_drives(damping=0.0, friction=0.0)
        self._lossless = Robot(lossless, backend).inverse_dynamics
        self._losses: Callable[..., Array] | None = None
        if losses.tree.has_gear_terms:
            # Gravity loads a gear even where it is left out of the sum.
            kernels = Kernels(losses, backend)
            self._losses = lambda q, v, _: kernels['losses'](q, v)
        elif 'damping' in terms or 'friction' in terms:
            self._losses = Robot(losses.with_mass_only_in(()), backend).inverse_dynamics

    def torque(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, loss_velocity: ArrayLike | None = None
    ) -> Array:
        """Compute the sum of the chosen terms.

        Args:
            q: Positions in rad or m, shape (nq,) or (N, nq).
            v: Velocities in rad/s or m/s, shape (nv,) or (N, nv).
            a: Accelerations in rad/s² or m/s², shaped like `v`.
            loss_velocity: The velocities at which damping and friction are taken, if not `v`.

        Returns:
            Torques in N·m or N, shape (nv,) or (N, nv).

        Raises:
            ArgumentError: A vector that is used has the wrong shape, or is not finite.
        """
        rest = self._rest
        torque = self._lossless(q, v if self._coriolis else rest, a if self._inertia else rest)
        if self._losses is None:
            return torque
        return torque + self._losses(q, v if loss_velocity is None else loss_velocity, rest)
