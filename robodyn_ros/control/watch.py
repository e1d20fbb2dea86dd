"""Feed the collision monitor from the live state, and decide how the arm reacts."""

import numpy as np

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.joint_states import State
from robodyn_ros.errors import RobodynError
from robodyn_ros.estimation.collision import CollisionMonitor
from robodyn_ros.estimation.collision import State as Contact
from robodyn_ros.robot import Robot

FLOATING = 'the arm floats after a collision, until ~/reset_collision'
# How fast a floating joint without a damping of its own loses its speed, in 1/s.
_FLOAT_DECAY = 10.0
# Other joints that have moved less than this, in rad or m, are not worth a new model.
_HELD_TOLERANCE = 1e-3


class CollisionWatch:
    def __init__(self, arm: Arm) -> None:
        self.monitor = CollisionMonitor(arm.reduced, arm.settings.measured_terms)
        self.peak_kinetic_energy = 0.0
        """Since it was last set to zero."""
        self._arm = arm
        self._held = dict(arm.reduced.model.held)
        self._damping: Vector | None = None

    def configure(self, arm: Arm, positions: dict[str, float]) -> None:
        """For the same joints."""
        self._arm, self._damping = arm, None
        self.hold(arm.held_at(positions))

    def has_moved(self, positions: dict[str, float]) -> bool:
        """Whether a gripper is no longer where the monitor's robot holds it."""
        return any(abs(positions[n] - self._held[n]) > _HELD_TOLERANCE for n in self._arm.others)

    def hold(self, robot: Robot) -> None:
        self._held = dict(robot.model.held)
        self.monitor.set_robot(robot, self._arm.settings.measured_terms)

    def take(self, state: State) -> None:
        stamp = state.stamp * 1e-9 if state.stamp else state.arrival
        position = state.position[: len(state.velocity)]
        self.monitor.update(stamp, position, state.velocity, state.effort)

    @property
    def is_floating(self) -> bool:
        return self._arm.settings.collision_reaction == 'float' and self.monitor.latched

    def damped(self, state: State, torque: Vector) -> Vector:
        """Add the damping that brings a floating arm to rest."""
        if self._damping is None:
            self._damping = self._choose_damping(state)
        return [t - d * v for t, d, v in zip(torque, self._damping, state.velocity, strict=True)]

    def _choose_damping(self, state: State) -> Vector:
        arm = self._arm
        # The inertia that a joint feels while the others are free is the one that stays stable.
        mobility = np.abs(np.diag(np.linalg.pinv(arm.mass_matrix(state.position))))
        derived = np.divide(_FLOAT_DECAY, mobility, out=np.zeros_like(mobility), where=mobility > 0)
        choices = zip(arm.float_damping, arm.kd, derived.tolist(), strict=True)
        return [given or kd or fallback for given, kd, fallback in choices]

    def reset(self) -> None:
        if self.monitor.state is Contact.CONTACT:
            raise RobodynError('the contact goes on')
        self.monitor.reset()
        self._damping = None
