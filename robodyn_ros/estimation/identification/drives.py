"""The drives' share of the regressor, for couplings and friction speeds that no kernel has yet."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.friction import DriveState, drive_torque, unit_drive
from robodyn_ros.estimation.identification.samples import Samples
from robodyn_ros.model.drive import DRIVE_FIELDS, REGRESSOR_FIELDS, TORQUE_FIELDS, Drive
from robodyn_ros.model.model import Model


def unit_torque(drive: Drive, name: str, speed: Any, acceleration: Any = 0.0) -> Array:
    """Compute a drive's torque for one unit of the coefficient `name`, entry by entry."""
    return np.asarray(drive_torque(unit_drive(drive, name), DriveState(speed, acceleration)))


def own_columns(joint: int) -> slice:
    """Return where the drive of this coordinate lies in the last axis of `Drives.columns`."""
    return slice(len(REGRESSOR_FIELDS) * joint, len(REGRESSOR_FIELDS) * (joint + 1))


@dataclass(frozen=True, eq=False)
class Drives:
    """What the torques of the joints' drives depend on, other than linearly.

    Attributes:
        ratios: Row i gives the speed of drive i from the speeds of the joints, shape (nv, nv).
        values: For each of `TORQUE_FIELDS`, an array with an entry for each drive.
    """

    ratios: Array
    values: Mapping[str, Any]

    @classmethod
    def of(cls, model: Model) -> Drives:
        """Read the drives of the joints in use from `model`."""
        rows = {body.joint: body.index - 1 for body in model.tree.bodies}
        ratios = model.tree.drive_ratios[[rows[name] for name in model.coordinates]]
        joints = model.coordinate_joints()
        values = {name: np.array([getattr(x, name) for x in joints]) for name in TORQUE_FIELDS}
        return cls(ratios, values)

    def with_values(self, **values: Array) -> Drives:
        """Return a copy with other values of some fields, each of shape (nv,)."""
        return replace(self, values={**self.values, **values})

    def columns(
        self, velocity: Array, acceleration: Array, samples: Samples | None = None
    ) -> Array:
        """Compute the joint torques for one unit of each of `REGRESSOR_FIELDS` of each drive.

        Args:
            velocity: In rad/s or m/s, shape (N, nv).
            acceleration: In rad/s² or m/s², shape (N, nv).
            samples: The samples that this motion is of, if any. Friction, which reverses in an
                instant, is then filtered as their effort was.

        Returns:
            Shape (N, nv, nv · number of fields), drive after drive in the last axis.
        """
        drive = Drive(**self.values)

        def column(name: str, joint_speeds: Array, drive_accelerations: Any = 0.0) -> Array:
            return unit_torque(drive, name, joint_speeds @ self.ratios.T, drive_accelerations)

        taken = []
        for name in REGRESSOR_FIELDS:
            if samples is not None and DRIVE_FIELDS[name].term == 'friction':
                taken.append(samples.filtered(partial(column, name)))
            else:
                taken.append(column(name, velocity, acceleration @ self.ratios.T))
        torques: Array = np.stack(taken, axis=-1)[:, None] * self.ratios.T[:, :, None]
        return torques.reshape(*velocity.shape, -1)

    def columns_at(self, samples: Samples) -> Array:
        """Compute `columns` for the motion of these samples."""
        return self.columns(samples.velocity, samples.acceleration, samples)

    def other_couplings(self, model: Model) -> Iterator[Drives]:
        """Propose couplings of two neighbouring joints, in the ways that arms are built.

        A motor that sits before the previous joint turns with the sum or the difference of both:
        a geared wrist, or a parallelogram. In a differential, both motors do.

        Args:
            model: Tells which turning joints are neighbours.

        Yields:
            These drives with one more pair coupled.
        """
        coupled = self.ratios != np.eye(len(self.ratios))
        taken = coupled.any(axis=0) | coupled.any(axis=1)
        index = {name: i for i, name in enumerate(model.coordinates)}
        for body in (body for body in model.tree.bodies if body.parent):
            before = model.tree.bodies[body.parent - 1]
            if 'prismatic' in (body.kind, before.kind) or {body.joint, before.joint} - set(index):
                continue
            outer = index[body.joint]
            inner = index[before.joint]
            for ratio, back in ((1.0, 0.0), (-1.0, 0.0), (1.0, -1.0)):
                if not (taken[outer] or (back and taken[inner])):
                    ratios = self.ratios.copy()
                    ratios[outer, inner] = ratio
                    ratios[inner, outer] = back
                    yield replace(self, ratios=ratios)
