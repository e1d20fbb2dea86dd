"""The drives' share of the regressor, for couplings and friction shapes that no kernel has yet."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.friction import DriveState, drive_torque, unit_drive
from robodyn_ros.estimation.identification.samples import Samples
from robodyn_ros.model.drive import DRIVE_FIELDS, REGRESSOR_FIELDS, TORQUE_FIELDS, Drive, in_use
from robodyn_ros.model.model import Model


def unit_torque(drive: Drive, name: str, *state: Any) -> Array:
    """Compute a drive's torque for one unit of `name`, at a `DriveState`'s fields as arrays."""
    return np.asarray(drive_torque(unit_drive(drive, name), DriveState(*state)))


@dataclass(frozen=True, eq=False)
class Drives:
    """What the torques of the joints' drives depend on, other than linearly.

    Attributes:
        ratios: Row i gives the speed of drive i from the speeds of the joints, shape (nv, nv).
        values: For each of the `TORQUE_FIELDS` in use, an array with an entry for each drive.
        load: On each gear at each sample in N·m or N, if not that of the samples' robot.
    """

    ratios: Array
    values: Mapping[str, Any]
    load: Array | None = None

    @classmethod
    def of(cls, model: Model, with_gear_terms: bool = False) -> Drives:
        """Read the drives of the joints in use, with gear terms if `model` has any or if asked."""
        rows = {body.joint: body.index - 1 for body in model.tree.bodies}
        ratios = model.tree.drive_ratios[[rows[name] for name in model.coordinates]]
        joints = model.coordinate_joints()
        names = in_use(TORQUE_FIELDS, with_gear_terms or model.tree.has_gear_terms)
        values = {name: np.array([getattr(x, name) for x in joints]) for name in names}
        return cls(ratios, values)

    @property
    def fields(self) -> list[str]:
        """The coefficients that each drive has a column for."""
        return [name for name in REGRESSOR_FIELDS if name in self.values]

    def coefficients(self) -> Array:
        """Return the values of `fields`, none of them below zero, shape (nv, fields)."""
        table: Array = np.column_stack([self.values[name] for name in self.fields])
        return table.clip(min=0.0)

    def with_values(self, **values: Array) -> Drives:
        """Return a copy with other values of some fields, each of shape (nv,)."""
        return replace(self, values={**self.values, **values})

    def columns(self, velocity: Array, acceleration: Array, load: Any = 0.0) -> Array:
        """Compute the joint torques for one unit of each of `fields`, in states without a history.

        Args:
            velocity: In rad/s or m/s, shape (N, nv).
            acceleration: In rad/s² or m/s², shape (N, nv).
            load: The gravity torque in N·m or N, shape (N, nv).

        Returns:
            Shape (N, nv, nv · number of fields), drive after drive in the last axis.
        """
        state = (velocity @ self.ratios.T, acceleration @ self.ratios.T, load)
        return self._on_joints([unit_torque(Drive(**self.values), x, *state) for x in self.fields])

    def columns_at(self, samples: Samples) -> Array:
        """Compute `columns` for the motion of these samples, with its history."""
        return self._on_joints([self.unit_torques(name, samples) for name in self.fields])

    def own_columns(self, samples: Samples) -> Array:
        """Compute each joint's `columns_at` for its own drive, shape (samples, nv, fields)."""
        return np.stack([self.unit_torques(name, samples) for name in self.fields], axis=-1)

    def unit_torques(self, name: str, samples: Samples) -> Array:
        """Compute each drive's torque for one unit of the coefficient `name`, shape (samples, nv).

        Friction, which reverses in an instant, is filtered as the samples' effort was.
        """
        drive = Drive(**self.values)
        to_drives = self.ratios.T
        motion = (samples.velocity @ to_drives, samples.acceleration @ to_drives)
        if DRIVE_FIELDS[name].of_gear:
            travels = (self.values['presliding_travel'], self.values['hysteresis_travel'])
            memory = [samples.memory(self.ratios, travel) for travel in travels]
            load = samples.gravity_torque() if self.load is None else self.load
            return unit_torque(drive, name, *motion, load, memory)
        if DRIVE_FIELDS[name].term == 'friction':
            drive = replace(drive, damping_exponent=1.0)  # It plays no part, and is slow.
            return samples.filtered(lambda speeds: unit_torque(drive, name, speeds @ to_drives))
        return unit_torque(drive, name, *motion)

    def _on_joints(self, taken: list[Array]) -> Array:
        torques: Array = np.stack(taken, axis=-1)[:, None] * self.ratios.T[:, :, None]
        return torques.reshape(*taken[0].shape, -1)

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
