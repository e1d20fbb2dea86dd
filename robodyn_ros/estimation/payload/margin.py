"""How far a weighed payload may put the model's torque off, for the collision thresholds.

A vertical lift cannot show how high the centre of mass lies, yet the first sideways move loads the
wrist by it. With the covariance Σ of the payload's parameters, each joint's margin is

    2 √(Y Σ Yᵀ),

so it is wide only in those poses and motions that the weighing has not seen.
"""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array
from robodyn_ros.estimation.payload.readings import ReadingTaker
from robodyn_ros.robot import Robot
from robodyn_ros.robot.terms import TERMS

_DEVIATIONS = 2.0


class PayloadMargin:
    """What `CollisionMonitor.set_margin` takes, for a robot that carries weighed payloads.

    Args:
        robot: The calibrated model, with the joints in use only.
        covariances: By link name, the `covariance` of its `PayloadEstimate`.
        measured_terms: Those of `TERMS` that the driver's effort includes.

    Raises:
        ArgumentError: A link is unknown.
    """

    def __init__(
        self,
        robot: Robot,
        covariances: Mapping[str, Array],
        measured_terms: Collection[str] = TERMS,
    ) -> None:
        self._gravity = robot.model.gravity
        self._rest = np.zeros(robot.nv)
        self._loads = [
            (ReadingTaker(robot, link, measured_terms).columns, _DEVIATIONS**2 * covariance)
            for link, covariance in covariances.items()
        ]

    def __call__(self, q: ArrayLike, v: ArrayLike, a: ArrayLike) -> Array:
        """Compute the margins in N·m or N, shape (joints,), for one state in SI units."""
        squares = self._rest
        for columns_at, covariance in self._loads:
            columns = columns_at(q, v, a, self._gravity)
            squares = squares + (covariance @ columns * columns).sum(axis=0)
        return np.sqrt(np.abs(squares))
