"""Feed the collision monitor from the live state."""

from collections.abc import Mapping

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.estimation.collision import CollisionMonitor
from robodyn_ros.estimation.collision.replay import HELD_TOLERANCE
from robodyn_ros.estimation.payload import PayloadMargin


class CollisionWatch:
    """A monitor of the joints in use. It takes milliseconds to make, so that is done off the loop.

    Args:
        positions: Where the other joints are held, by name. Those not named are at home.
    """

    def __init__(self, arm: Arm, positions: Mapping[str, float]) -> None:
        home = arm.model.reduced.model.held
        self._held = {name: positions.get(name, home[name]) for name in arm.model.others}
        self._model = arm.model
        self._terms = arm.settings.measured_terms
        self.robot = arm.model.held_at(self._held)
        self.monitor = CollisionMonitor(self.robot, self._terms)
        self._margin = None
        if arm.model.covariances:
            self._margin = PayloadMargin(self.robot, arm.model.covariances, self._terms)
        self.monitor.set_margin(self._margin)
        if arm.settings.imu_link:  # Builds what the IMU's samples need, while the loop goes on.
            self.monitor.set_gravity(self.robot.model.gravity)

    def fits(self, arm: Arm, positions: Mapping[str, float]) -> bool:
        """Whether it still serves this arm, with its other joints at `positions`."""
        return (
            arm.model is self._model
            and arm.settings.measured_terms == self._terms
            and all(abs(positions[n] - self._held[n]) <= HELD_TOLERANCE for n in arm.model.coupled)
        )

    def take_over(self, old: 'CollisionWatch') -> None:
        """Go on from where a watch of the same joints is: its filters, tare and latch."""
        self.monitor = old.monitor
        self.monitor.set_robot(self.robot, self._terms)
        self.monitor.set_margin(self._margin)

    def take(self, state: ArmState) -> None:
        """Pass on a complete sample."""
        stamp = state.stamp * 1e-9 if state.stamp else state.arrival
        position = state.position[: len(state.velocity)]
        self.monitor.update(stamp, position, state.velocity, state.effort)
