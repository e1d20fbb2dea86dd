"""Tell when drives act faster than a step can follow, and choose a method that stays stable."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics.friction import (
    drive_matrix,
    drive_states,
    equivalent_damping,
    memory_stiffness,
)
from robodyn_ros.dynamics.mechanism import Mechanism, pack
from robodyn_ros.model.model import Model
from robodyn_ros.simulation.actuation import Actuation
from robodyn_ros.simulation.plant import PRESCRIBED

# RK4 damps a decay of rate r while step · r < 2.785. A divided step aims well below that,
# because the rate changes with the pose.
_STABLE = 2.5
_AIM = 1.5
_MOST_DIVISIONS = 32
_IMPLICIT_DIVISIONS = 16
# Slower drives act on the time scale of the motion itself. A step that is too long for them is
# too long for the motion, which dividing it would only hide.
_STIFF_FROM = 100.0
_POSES_FOR_LOAD = 16


class StepMethod(NamedTuple):
    """How each step is taken.

    Attributes:
        divisions: In how many equal parts.
        implicit: Whether by the implicit method, in place of RK4.
    """

    divisions: int = 1
    implicit: bool = False

    @classmethod
    def for_rate(cls, rate: float, step: float, refinement: int) -> 'StepMethod':
        """Choose a stable method: RK4 in up to 32 parts, or else the implicit one in 16.

        Args:
            rate: The fastest decay or oscillation, in 1/s.
            step: In s.
            refinement: A factor on the number of parts, for more accuracy.

        Returns:
            The method. It is RK4 again once the refinement makes its parts short enough.
        """
        if cls().is_stable(rate, step):
            return cls(refinement)
        if step * rate <= _AIM * _MOST_DIVISIONS:
            return cls(math.ceil(step * rate / _AIM) * refinement)
        divisions = _IMPLICIT_DIVISIONS * refinement
        return cls(divisions, implicit=step * rate > _AIM * divisions)

    def is_stable(self, rate: float, step: float) -> bool:
        """Tell whether this method can follow a decay or an oscillation.

        Args:
            rate: In 1/s. One below 100/s never counts as stiff.
            step: The whole step, in s.

        Returns:
            True if it is implicit, or if rate · step is at most 2.5 for each part.
        """
        return self.implicit or rate < _STIFF_FROM or step * rate <= _STABLE * self.divisions


class Stiffness:
    """The damping matrix D and the stiffness matrix K of a robot's joints and actuators.

    The eigenvalues of M⁻¹ D are rates of decay, and those of M⁻¹ K are squared frequencies.
    Friction counts with its slope at rest, and a gear's memory as a spring. Joints whose motion is
    prescribed are left out.

    Args:
        actuation: The robot with its actuators.
        bind_mass_matrix: Builds the function M(q). It is not called if D and K are zero.
    """

    def __init__(
        self, actuation: Actuation, bind_mass_matrix: Callable[[], Callable[[Array], Array]]
    ) -> None:
        model = actuation.model
        slopes = [equivalent_damping(model.joint_of(body), 0.0) for body in model.tree.bodies]
        springs = np.zeros((model.tree.nv, model.tree.nv))
        dampers = np.reshape(drive_matrix(model.tree, slopes), springs.shape)
        for body in model.tree.bodies:
            for index, ratio in body.ratios:
                springs[index, index] += model.joint_of(body).stiffness * ratio * ratio
        if model.tree.has_gear_terms:
            springs += drive_matrix(model.tree, _gear_stiffnesses(model))

        is_free = np.ones(model.tree.nv, dtype=bool)
        names = [joint.name for joint in model.velocity_joints()]
        self._winding_rates = [(0.0, '')]
        for channel, rating in zip(actuation.setup.channels, actuation.ratings, strict=True):
            index = channel.v_index
            is_free[index] = channel.mode not in PRESCRIBED
            braking = rating.torque_constant * rating.back_emf_constant
            if rating.inductance:
                springs[index, index] += braking / rating.inductance
                self._winding_rates.append((rating.resistance / rating.inductance, names[index]))
            else:
                dampers[index, index] += rating.kd + braking / rating.resistance
                springs[index, index] += rating.kp
        free = np.flatnonzero(is_free)
        self._names = [names[index] for index in free]
        self._free_block = (..., free[:, None], free)
        # Each matrix, with the power that turns its eigenvalues into rates.
        matrices = ((dampers[self._free_block], 1.0), (springs[self._free_block], 0.5))
        self._matrices = [(matrix, power) for matrix, power in matrices if matrix.any()]
        self._mass_matrix = bind_mass_matrix() if self._matrices else None

    def fastest(self, positions: Array, step: float) -> tuple[float, str]:
        """Find the fastest decay or oscillation in some poses.

        Args:
            positions: Shape (N, nq), in rad or m.
            step: In s. Where a cheap upper bound on the rate is no trouble for this step, the
                bound stands in for the rate.

        Returns:
            The rate in 1/s, and the name of the joint that has the largest share in it.
        """
        found = list(self._winding_rates)
        if self._mass_matrix and len(positions):
            masses = self._mass_matrix(positions)[self._free_block]
            # A singular mass matrix makes the run itself fail, which then finds the cause.
            with np.errstate(all='ignore'), suppress(np.linalg.LinAlgError):
                for matrix, power in self._matrices:
                    rates = np.linalg.solve(masses, matrix[None])
                    shares = rates.diagonal(axis1=1, axis2=2).max(axis=0)
                    rate = float(np.abs(shares).sum()) ** power
                    if not StepMethod().is_stable(rate, step):
                        rate = max(float(np.linalg.eigvals(rates).real.max()), 0.0) ** power
                    found.append((rate, self._names[int(shares.argmax())]))
        return max(found)


def _gear_stiffnesses(model: Model) -> list[float]:
    """For each body, its gear's stiffness under the greatest load among many poses."""
    tree = model.tree
    poses = np.random.default_rng(0).uniform(-np.pi, np.pi, (_POSES_FOR_LOAD, tree.nq))
    mechanism = Mechanism.unpack(tree, pack(model))
    rest = [0.0] * tree.nv
    stiffnesses = [0.0] * len(tree.bodies)
    for q in poses.tolist():
        for (body, _), state in zip(
            tree.drives, drive_states(mechanism, q, rest, rest), strict=True
        ):
            stiffness = memory_stiffness(mechanism.drives[body.index], state.load)
            stiffnesses[body.index - 1] = max(stiffnesses[body.index - 1], stiffness)
    return stiffnesses
