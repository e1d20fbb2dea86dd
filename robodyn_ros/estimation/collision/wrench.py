"""The wrench on a link that explains an external joint torque."""

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.robot import Robot

# The singular value, of a Jacobian in units of the arm's size, where fading starts.
_WEAKEST = 0.02
_SMALLEST_SIZE = 0.05


class WrenchEstimator:
    """Solves Jᵀw = τ by least squares, exactly wherever the arm can feel all of w.

    Near a singularity the joints barely feel one direction, and noise would pass for a huge force
    along it. That direction alone fades to zero, so |w| stays below |τ| / (0.02 · size).
    """

    def __init__(self, robot: Robot, link: str) -> None:
        robot.jacobian(np.zeros(robot.nq), link, 'local')  # Checks the link, and builds the kernel.
        self._robot, self._link = robot, link
        parents = {joint.child: joint for joint in robot.model.joints.values()}
        reach = 0.0
        while link in parents:
            joint = parents[link]
            link = joint.parent
            if robot.model.frames[link].body:  # What holds the first joint is no part of the arm.
                reach += float(np.linalg.norm(joint.origin[:3, 3]))
        self._units = np.repeat([1 / max(reach / 2, _SMALLEST_SIZE), 1.0], 3)

    def __call__(self, position: Array, external_torque: Array) -> Array:
        """What the world applies to the link, in its frame and at its origin."""
        jacobian = self._robot.jacobian(position, self._link, 'local') * self._units[:, None]
        squares, axes = np.linalg.eigh(jacobian @ jacobian.T)
        along = (jacobian @ external_torque) @ axes / np.maximum(squares, _WEAKEST**2)
        wrench: Array = self._units * (axes @ along)
        return wrench
