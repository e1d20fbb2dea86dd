"""A torque-controlled arm to try the node on."""

import math
from collections.abc import Sequence

import numpy as np

from robodyn_ros._util.arrays import Array, finite_array
from robodyn_ros.errors import RobodynError
from robodyn_ros.robot import Robot

_LONGEST_STEP = 1e-3


class SimulatedArm:
    """An arm that, like a real one, stands on its brakes until a command, then keeps the last.

    Its torque takes one call of `advance` to reach a command. A jump would not show in the sampled
    effort until the step's end, and a collision monitor would take the difference for a knock.

    Args:
        robot: The model that is simulated.
        position: Where it starts, shape (nq,), in rad or m.
        effort_noise: The RMS noise on each measured effort, shape (nv,), in N·m or N. Empty
            means none.

    Attributes:
        robot: The model that is simulated, with its loads.
        position: Shape (nq,), in rad or m.
        velocity: Shape (nv,), in rad/s or m/s.
        effort: The torque that the motors apply, without noise, shape (nv,), in N·m or N.

    Raises:
        ArgumentError: A vector has the wrong length, or is not finite.
        SingularMassError: A joint moves no mass.
    """

    def __init__(
        self, robot: Robot, position: Sequence[float], effort_noise: Sequence[float] = ()
    ) -> None:
        self.robot = robot
        self.position = finite_array('the initial position', position, (robot.nq,))
        self.velocity = np.zeros(robot.nv)
        self.effort = robot.gravity_torque(self.position)
        self._command: Array | None = None  # None while the brakes are on.
        self._noise = finite_array('effort_noise', effort_noise or [0.0] * robot.nv, (robot.nv,))
        self._random = np.random.default_rng(0)
        self._push: tuple[str, Array] | None = None
        # Whatever has to compile does so now, and a singular robot is refused now.
        trial = robot.simulate(self.position, self.velocity, _LONGEST_STEP, _LONGEST_STEP)
        self._is_stiff = any(problem.code == 'sim.stiff' for problem in trial.problems)
        self._memory = None if trial.memory is None else trial.memory[0]
        robot.jacobian(self.position, robot.link_names[0], 'local')

    def measured_effort(self) -> Array:
        """Take a reading of `effort`, with new noise each time: shape (nv,), in N·m or N."""
        return self.effort + self._noise * self._random.standard_normal(self.robot.nv)

    def command(self, torque: Sequence[float]) -> None:
        """Release the brakes, and apply a torque until the next command.

        Args:
            torque: Shape (nv,), in N·m or N.

        Raises:
            ArgumentError: It has the wrong length, or is not finite.
        """
        self._command = finite_array('the command', torque, (self.robot.nv,))

    def push(self, link: str, wrench: Sequence[float]) -> None:
        """Apply an external wrench until the next push. Zeros end it.

        Args:
            link: The link that is pushed.
            wrench: Force in N, then moment in N·m, in the link's frame and at its origin.

        Raises:
            ArgumentError: The link is unknown, or the wrench is not six finite numbers.
        """
        self.robot.model.frame(link)
        self._push = (link, finite_array('the push', wrench, (6,))) if any(wrench) else None

    def hold(self, link: str, mass: float, com: Sequence[float], tensor: Array) -> None:
        """Put a load on a link, in place of its last one. The whole weight acts at once.

        Args:
            link: The link that carries it.
            mass: In kg. Zero lets go.
            com: Its centre of mass, shape (3,), in m in the link's frame.
            tensor: Its inertia about `com`, shape (3, 3), in kg·m² in the link's axes.

        Raises:
            ArgumentError: The link is unknown, or no real body has these values.
        """
        self.robot = self.robot.with_payload(link, mass, com, tensor)

    def advance(self, duration: float) -> None:
        """Let time pass, in equal steps of at most 1 ms. On its brakes, the arm stays still.

        Args:
            duration: In s.

        Raises:
            RobodynError: The simulation diverged. The arm is back on its brakes where it was.
        """
        if self._command is None or duration <= 0.0:
            return
        torque = 0.5 * (self.effort + self._command)
        self.effort = self._command
        if self._push:
            link, wrench = self._push
            torque = torque + self.robot.jacobian(self.position, link, 'local').T @ wrench
        position, self.velocity = self._state_after(duration, torque)
        if not np.isfinite(self.velocity).all():
            self._command = None
            self.velocity = np.zeros(self.robot.nv)
            raise RobodynError('the simulated arm diverged, and is back on its brakes')
        self.position = position

    def _state_after(self, duration: float, torque: Array) -> tuple[Array, Array]:
        """The position and velocity. The velocity is not finite if the simulation diverged."""
        steps = math.ceil(duration / _LONGEST_STEP)
        step = duration / steps
        if self._is_stiff or self._memory is not None:
            start = (self.position, self.velocity)
            run = self.robot.simulate(*start, duration, step, torque, memory=self._memory)
            self._memory = None if run.memory is None else run.memory[-1]
            velocity = np.full(self.robot.nv, np.nan) if run.diverged else run.velocity[-1]
            return run.position[-1], velocity
        # Without the checks of `simulate`, a tick costs a tenth.
        torques = torque[None, None].repeat(steps, axis=1)
        runs = self.robot.rollouts(self.position, self.velocity, torques, step)
        return runs.position[0, -1], runs.velocity[0, -1]
