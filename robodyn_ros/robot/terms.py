"""A chosen part of the inverse dynamics, for arms that compensate or measure only some of it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError, unknown
from robodyn_ros.kernels.kernel import like
from robodyn_ros.model.inertia import Inertia
from robodyn_ros.robot import Robot

TERMS = ('inertia', 'coriolis', 'gravity', 'damping', 'friction', 'spring')


class Terms:
    """The sum of some of `TERMS`. Rotor inertia is part of 'inertia'.

    Terms are switched off through run-time values, so all of this runs on the robot's one
    inverse-dynamics kernel.
    """

    def __init__(self, robot: Robot, terms: Collection[str], friction_scale: float = 1.0) -> None:
        for term in terms:
            if term not in TERMS:
                raise ArgumentError(unknown('term', term, TERMS))
        self._inertia, self._coriolis = 'inertia' in terms, 'coriolis' in terms
        self._rest = np.zeros(robot.nv)
        backend = like(robot.backend)

        model = robot.model.with_joint_values(damping=0.0, friction=0.0)
        if 'spring' not in terms:
            model = model.with_joint_values(stiffness=0.0)
        if 'gravity' not in terms:
            model = replace(model, gravity=np.zeros(3))
        self._lossless = Robot(model, backend).inverse_dynamics

        self._losses = None
        if 'damping' in terms or 'friction' in terms:
            drives = {
                name: replace(
                    joint,
                    damping=joint.damping * ('damping' in terms),
                    friction=joint.friction * friction_scale * ('friction' in terms),
                    stiffness=0.0,
                )
                for name, joint in robot.model.joints.items()
            }
            massless = dict.fromkeys(model.links, Inertia())
            model = replace(model, joints=drives, links=massless, payloads={})
            self._losses = Robot(model, backend).inverse_dynamics

    def torque(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, loss_velocity: ArrayLike | None = None
    ) -> Array:
        """Damping and friction are taken at `loss_velocity`, or else at `v`."""
        rest = self._rest
        torque = self._lossless(q, v if self._coriolis else rest, a if self._inertia else rest)
        if self._losses is None:
            return torque
        return torque + self._losses(q, v if loss_velocity is None else loss_velocity, rest)
