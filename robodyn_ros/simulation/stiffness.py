"""Tell when drives act faster than a step can follow, and choose a method that stays stable."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.friction import equivalent_damping
from robodyn_ros.model.tree import Ratios
from robodyn_ros.simulation.actuation import Actuation
from robodyn_ros.simulation.plant import PRESCRIBED

# RK4 damps a decay of rate r while step · r < 2.785. A divided step aims well below that,
# because the rate changes with the pose.
_STABLE, _AIM = 2.5, 1.5
_MOST_DIVISIONS, _IMPLICIT_DIVISIONS = 32, 16
# Slower drives act on the time scale of the motion itself. A step that is too long for them is
# too long for the motion, which dividing it would only hide.
_STIFF_FROM = 100.0


class Method(NamedTuple):
    """Take each step in `divisions` parts, by RK4 or implicitly."""

    divisions: int = 1
    implicit: bool = False

    @classmethod
    def for_rate(cls, rate: float, step: float, refinement: int) -> 'Method':
        if cls().holds(rate, step):
            return cls(refinement)
        if step * rate <= _AIM * _MOST_DIVISIONS:
            return cls(math.ceil(step * rate / _AIM) * refinement)
        divisions = _IMPLICIT_DIVISIONS * refinement
        return cls(divisions, step * rate > _AIM * divisions)

    def holds(self, rate: float, step: float) -> bool:
        return self.implicit or rate < _STIFF_FROM or step * rate <= _STABLE * self.divisions


class Stiffness:
    """The dampers and springs in a robot's joints and actuators, with friction as it is at rest."""

    def __init__(
        self, actuation: Actuation, bind_mass_matrix: Callable[[], Callable[[Array], Array]]
    ) -> None:
        model = actuation.model
        dampers, springs = matrices = np.zeros((2, model.tree.nv, model.tree.nv))
        for body in model.tree.bodies:
            joint = model.joint_of(body)
            for drive in body.drives:
                _add(dampers, drive, equivalent_damping(joint, 0.0))
            for pair in body.ratios:
                _add(springs, (pair,), joint.stiffness)

        free = np.ones(model.tree.nv, dtype=bool)
        self._windings = (0.0, '')
        joints = model.velocity_joints()
        for (mode, _, index), rating in zip(
            actuation.setup.channels, actuation.ratings, strict=True
        ):
            free[index] = mode not in PRESCRIBED
            braking = rating.torque_constant * rating.back_emf_constant
            if rating.inductance:
                springs[index, index] += braking / rating.inductance
                decay = rating.resistance / rating.inductance
                self._windings = max(self._windings, (decay, joints[index].name))
            else:
                dampers[index, index] += rating.kd + braking / rating.resistance
                springs[index, index] += rating.kp
        self._free = np.flatnonzero(free)
        self._names = [joints[index].name for index in self._free]
        # A spring's eigenvalues are the squares of its rates.
        powers = zip(map(self._of_free, matrices), (1.0, 0.5), strict=True)
        self._matrices = [(matrix, power) for matrix, power in powers if matrix.any()]
        self._mass_matrix = bind_mass_matrix() if self._matrices else None

    def fastest(self, positions: Array, step: float) -> tuple[float, str]:
        """The highest rate of decay or oscillation (1/s) in these poses, and its joint.

        Where that is no trouble for `step`, an upper bound stands in for it.
        """
        found = [self._windings]
        if self._mass_matrix and len(positions):
            masses = self._of_free(self._mass_matrix(positions))
            # A singular mass matrix makes the run itself fail, which then finds the cause.
            with np.errstate(all='ignore'), suppress(np.linalg.LinAlgError):
                for matrix, power in self._matrices:
                    rates = np.linalg.solve(masses, matrix[None])
                    shares = rates.diagonal(axis1=1, axis2=2).max(axis=0)
                    rate = float(np.abs(shares).sum()) ** power
                    if not Method().holds(rate, step):
                        rate = max(float(np.linalg.eigvals(rates).real.max()), 0.0) ** power
                    found.append((rate, self._names[int(shares.argmax())]))
        return max(found)

    def _of_free(self, matrices: Array) -> Array:
        return matrices[..., self._free[:, None], self._free]


def _add(matrix: Array, ratios: Ratios, value: float) -> None:
    for row, row_ratio in ratios:
        for column, column_ratio in ratios:
            matrix[row, column] += value * row_ratio * column_ratio
