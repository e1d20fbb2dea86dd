"""The drives' share of the regressor, for couplings and friction speeds that no kernel has yet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.estimation.identification.samples import Samples
from robodyn_ros.model.model import Model

VALUES = ('rotor_inertia', 'damping', 'friction')


@dataclass(frozen=True, eq=False)
class Drives:
    """What the torques of the coordinates' drives depend on, other than linearly."""

    ratios: Array
    """Row i gives the speed of drive i from the speeds of the joints."""
    friction_speed: Array

    @classmethod
    def of(cls, model: Model) -> Drives:
        ratios = np.zeros((len(model.coordinates),) * 2)
        for body in model.tree.bodies:
            if body.joint in model.coordinates:
                for coordinate, ratio in body.drive_ratios:
                    ratios[model.coordinates.index(body.joint), coordinate] += ratio
        return cls(ratios, np.array([joint.friction_speed for joint in model.coordinate_joints()]))

    def directions(self, velocity: Array) -> Array:
        """The friction of each drive, from -1 to 1."""
        return np.tanh(velocity @ self.ratios.T / self.friction_speed)

    def columns(self, velocity: Array, acceleration: Array, directions: Array) -> Array:
        """By sample and joint, the torque for one unit of each of `VALUES` of each drive."""
        taken = [acceleration @ self.ratios.T, velocity @ self.ratios.T, directions]
        torques: Array = np.stack(taken, axis=-1)[:, None] * self.ratios.T[:, :, None]
        return torques.reshape(*velocity.shape, -1)

    def columns_at(self, samples: Samples) -> Array:
        directions = samples.filtered(self.directions)
        return self.columns(samples.velocity, samples.acceleration, directions)

    def other_couplings(self, model: Model) -> Iterator[Drives]:
        """These drives with one more pair of neighbours coupled, in the ways that arms are built.

        A motor that sits before the previous joint turns with the sum or the difference of both:
        a geared wrist, or a parallelogram. In a differential, both motors do.
        """
        coupled = (self.ratios != np.eye(len(self.ratios))).astype(float)
        taken = coupled.any(axis=0) | coupled.any(axis=1)
        index = {name: i for i, name in enumerate(model.coordinates)}
        for body in (body for body in model.tree.bodies if body.parent):
            before = model.tree.bodies[body.parent - 1]
            if 'prismatic' in (body.kind, before.kind) or {body.joint, before.joint} - set(index):
                continue
            outer, inner = index[body.joint], index[before.joint]
            for ratio, back in ((1.0, 0.0), (-1.0, 0.0), (1.0, -1.0)):
                if not (taken[outer] or (back and taken[inner])):
                    ratios = self.ratios.copy()
                    ratios[outer, inner], ratios[inner, outer] = ratio, back
                    yield replace(self, ratios=ratios)
