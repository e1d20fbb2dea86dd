"""The wrench on a link that explains an external joint torque."""

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.robot import Robot

_FADE_BELOW = 0.02  # A singular value of the Jacobian, with lengths in units of the arm's size.
_SMALLEST_SIZE = 0.05  # In metres.


class WrenchEstimator:
    """Solves Jᵀw = τ for the wrench w by least squares, exactly wherever J has full rank.

    Near a singularity the joints barely feel one direction, and noise would pass for a huge force
    along it. That direction alone fades to zero, so |w| stays below |τ| / (0.02 · size), where the
    size is half the length of the chain up to the link.

    Args:
        robot: The model, with the joints in use only.
        link: The link on which the wrench is taken to act.

    Raises:
        ArgumentError: The robot has no such link.
    """

    def __init__(self, robot: Robot, link: str) -> None:
        robot.jacobian(np.zeros(robot.nq), link, 'local')  # Checks the link, and builds the kernel.
        self._robot = robot
        self._link = link
        parents = {joint.child: joint for joint in robot.model.joints.values()}
        reach = 0.0
        while link in parents:
            joint = parents[link]
            link = joint.parent
            if robot.model.frames[link].body:  # What holds the first joint is no part of the arm.
                reach += float(np.linalg.norm(joint.origin[:3, 3]))
        self._units = np.repeat([1 / max(reach / 2, _SMALLEST_SIZE), 1.0], 3)

    def __call__(self, position: Array, external_torque: Array) -> Array:
        """Estimate the wrench that the world applies to the link.

        Args:
            position: Joint positions in rad or m, shape (joints,).
            external_torque: τ in N·m or N, shape (joints,).

        Returns:
            Force in N and then torque in N·m, shape (6,), in the link's frame and at its origin.
        """
        jacobian = self._robot.jacobian(position, self._link, 'local') * self._units[:, None]
        squares, axes = np.linalg.eigh(jacobian @ jacobian.T)
        along = (jacobian @ external_torque) @ axes / np.maximum(squares, _FADE_BELOW**2)
        return np.asarray(self._units * (axes @ along))
