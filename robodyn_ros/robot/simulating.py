"""A robot's motion over time."""

import functools
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import finite_array, finite_number, vector_or_rows
from robodyn_ros.codegen.compiled import Kernels
from robodyn_ros.dynamics.manifold import normalized, require_rotations
from robodyn_ros.errors import ArgumentError
from robodyn_ros.robot.equations import Equations
from robodyn_ros.simulation.accuracy import with_error_estimate, within_tolerance
from robodyn_ros.simulation.actuation import Actuation
from robodyn_ros.simulation.actuators import Actuator
from robodyn_ros.simulation.plant import PRESCRIBED
from robodyn_ros.simulation.results import Schedule, Simulation
from robodyn_ros.simulation.rollouts import Rollouts, rollouts
from robodyn_ros.simulation.simulator import Simulator
from robodyn_ros.simulation.stepping import Stepper, TorqueFunction, TorqueTable


class Simulating(Equations):
    __slots__ = ()

    def simulate(
        self,
        q: ArrayLike,
        v: ArrayLike,
        duration: float = 1.0,
        step: float = 1e-3,
        torque: ArrayLike | TorqueFunction | None = None,
        every: int = 1,
        *,
        torque_times: ArrayLike | None = None,
        actuators: Mapping[str, Actuator] | None = None,
        gravity_compensation: bool = False,
        energy_balance: bool = False,
        estimate_error: bool = False,
        tolerance: float | None = None,
        max_steps: int | None = None,
    ) -> Simulation:
        """Integrate without contacts or joint stops by RK4, keeping one step in `every`.

        `torque` is a vector, a function of (t, q, v), or one row for each of `torque_times`.
        `gravity_compensation` adds `gravity_torque` to it. `actuators` drive joints otherwise.
        `energy_balance` and `estimate_error` fill the result's `balance` and `error`.
        Steps are divided where stiff drives or the `tolerance` on positions and velocities call
        for it; `max_steps` caps all parts of all steps, over all runs that an estimate takes.
        """
        q, v = finite_array('q', q, (self.nq,)), finite_array('v', v, (self.nv,))
        require_rotations(self._model, q)
        schedule = Schedule.plan(duration, step, every)
        if not callable(torque):
            source: TorqueTable | TorqueFunction = TorqueTable(torque, torque_times, self.nv)
        elif torque_times is None:
            source = torque
        else:
            raise ArgumentError('torque_times goes with rows of torque, not with a function')
        if tolerance is not None and finite_number('tolerance', tolerance) <= 0.0:
            raise ArgumentError(f'tolerance is {tolerance:g}: it must be positive')

        actuators = {} if actuators is None else actuators
        actuation = Actuation(self._model, actuators, gravity_compensation, energy_balance)
        kernels = Kernels(actuation.model, self._backend) if actuation.motors else self._kernels
        plant = functools.partial(kernels.plant, actuation.ratings)
        simulator = Simulator(
            actuation,
            Stepper(actuation, plant, source, schedule.step),
            kernels.stiffness(actuation),
            kernels.bound('energy').unchecked,
            actuation.start(normalized(self._model.tree, q.tolist()), v.tolist()),
            schedule,
            math.inf if max_steps is None else finite_number('max_steps', max_steps),
        )
        channels = actuation.setup.channels

        def run(refinement: int) -> Simulation:
            result = simulator.run(refinement)
            if len(result.time) == 1:
                kernels.require_mass(q, [c.coordinate for c in channels if c.mode in PRESCRIBED])
            return result

        if tolerance is not None:
            return within_tolerance(run, tolerance)
        return with_error_estimate(run) if estimate_error else run(1)

    def rollouts(
        self, q: ArrayLike, v: ArrayLike, torques: ArrayLike, step: float = 1e-3
    ) -> Rollouts:
        """Simulate torques of shape (runs, steps, nv), from one start or from one for each run.

        Each step is one of RK4, whatever the drives' stiffness.
        """
        q, v = vector_or_rows('q', q, self.nq), vector_or_rows('v', v, self.nv)
        result = rollouts(self._kernels.bound('step').iterate, q, v, torques, step)
        if not np.isfinite(result.velocity[:, :1]).all():
            self.forward_dynamics(q, v, np.zeros(self.nv))  # Raises if the robot is at fault.
        return result
