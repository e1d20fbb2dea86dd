"""A torque-controlled arm to try the node on."""

import math
from collections.abc import Sequence

import numpy as np

from robodyn_ros._util.arrays import Array, finite_array
from robodyn_ros.errors import RobodynError
from robodyn_ros.robot import Robot

_LONGEST_STEP = 1e-3


class SimulatedArm:
    """Like a real one, it stands on its brakes until the first command, then keeps the last.

    Its torque takes one step to reach a command. A jump would not show in the sampled effort until
    the step's end, and a collision monitor would take the difference for a knock.
    """

    def __init__(
        self, robot: Robot, position: Sequence[float], effort_noise: Sequence[float] = ()
    ) -> None:
        self.robot = robot
        self.position = finite_array('the initial position', position, (robot.nq,))
        self.velocity = np.zeros(robot.nv)
        self.effort = self._command = robot.gravity_torque(self.position)
        self._noise = finite_array('effort_noise', effort_noise or [0.0] * robot.nv, (robot.nv,))
        self._random = np.random.default_rng(0)
        self._is_braked = True
        self._push: tuple[str, Array] | None = None
        # Whatever has to compile does so now, and a singular robot is refused now.
        trial = robot.simulate(self.position, self.velocity, _LONGEST_STEP, _LONGEST_STEP)
        self._is_stiff = any(problem.code == 'sim.stiff' for problem in trial.problems)
        robot.jacobian(self.position, robot.link_names[0], 'local')

    def measured_effort(self) -> Array:
        return self.effort + self._noise * self._random.standard_normal(self.robot.nv)

    def command(self, torque: Sequence[float]) -> None:
        self._command = finite_array('the command', torque, (self.robot.nv,))
        self._is_braked = False

    def push(self, link: str, wrench: Sequence[float]) -> None:
        """Apply a wrench in a link's frame, until the next push."""
        self.robot.model.frame(link)
        self._push = (link, finite_array('the push', wrench, (6,))) if any(wrench) else None

    def advance(self, duration: float) -> None:
        if self._is_braked or duration <= 0.0:
            return
        torque, self.effort = 0.5 * (self.effort + self._command), self._command
        if self._push:
            link, wrench = self._push
            torque = torque + self.robot.jacobian(self.position, link, 'local').T @ wrench
        position, velocity = self._after(duration, torque)
        if not np.isfinite(velocity).all():
            self._is_braked, self.velocity = True, np.zeros(self.robot.nv)
            raise RobodynError('the simulated arm diverged, and is back on its brakes')
        self.position, self.velocity = position, velocity

    def _after(self, duration: float, torque: Array) -> tuple[Array, Array]:
        steps = math.ceil(duration / _LONGEST_STEP)
        if self._is_stiff:
            run = self.robot.simulate(
                self.position, self.velocity, duration, duration / steps, torque
            )
            return run.position[-1], run.velocity[-1] * (math.nan if run.diverged else 1.0)
        # Without the checks of `simulate`, a tick costs a tenth.
        torques = torque[None, None].repeat(steps, axis=1)
        runs = self.robot.rollouts(self.position, self.velocity, torques, duration / steps)
        return runs.position[0, -1], runs.velocity[0, -1]
