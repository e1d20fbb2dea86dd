"""Run a fixed-step simulation: keep the wanted steps, and watch the state."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Protocol

import numpy as np

from robodyn_ros._util.arrays import Array, Indices, finite_number
from robodyn_ros.errors import ArgumentError, Problem, StepLimitError
from robodyn_ros.kernels.kernel import BoundKernel
from robodyn_ros.model.joints import Joint
from robodyn_ros.simulation.actuation import Actuation
from robodyn_ros.simulation.plant import PRESCRIBED, Ratings, Setup, memory_place
from robodyn_ros.simulation.results import EnergyBalance, EnergyRows, Schedule, Simulation
from robodyn_ros.simulation.stepping import Stepper, TorqueFunction, TorqueTable
from robodyn_ros.simulation.stiffness import StepMethod, Stiffness

_STEPS_AT_ONCE = 2048
_MOST_VALUES = 500_000_000
_POSES_CHECKED = 8  # For stiffness, in each stretch of steps.


class PlantKernels(Protocol):
    """What a simulation needs of `codegen.compiled.Kernels`, which documents the arguments."""

    def plant(self, ratings: Sequence[Ratings], name: str, setup: Setup, /) -> BoundKernel:
        """Return the plant's 'step' or 'response' kernel, for these actuators."""

    def bound(self, name: str, /) -> BoundKernel:
        """Return one of the robot's own kernels, such as 'energy'."""

    def stiffness(self, actuation: Actuation, /) -> Stiffness:
        """Return the dampers and springs of the robot with these actuators."""

    def require_mass(self, q: Array, prescribed: Sequence[int], /) -> None:
        """Raise `SingularMassError` if an entry of v that is not prescribed moves no mass at q."""


@dataclass
class Simulator:
    """Runs one simulation, as often as its accuracy takes, within one budget of steps.

    Attributes:
        kernels: Those of `actuation.model`.
        actuation: The robot with its actuators.
        torque: The given torques.
        schedule: The steps to take and to keep.
        start: The plant's first state.
        max_steps: The budget, for all parts of all steps in all runs. None is unlimited.
    """

    kernels: PlantKernels
    actuation: Actuation
    torque: TorqueTable | TorqueFunction
    schedule: Schedule
    start: Array
    max_steps: int | None

    def __post_init__(self) -> None:
        limit = self.max_steps
        self._steps_left = math.inf if limit is None else finite_number('max_steps', limit)
        self._stiffness = self.kernels.stiffness(self.actuation)
        plant = cache(partial(self.kernels.plant, self.actuation.ratings))
        self._stepper = Stepper(self.actuation, plant, self.torque, self.schedule.step)

    def run(self, refinement: int) -> Simulation:
        """Simulate from the start, in stretches of steps.

        A stretch that reaches a pose too stiff for its method is taken again with a stable one.

        Args:
            refinement: Divide each step into this many times more parts than stability needs.

        Returns:
            The kept rows, up to the end or to where the state stopped being finite.

        Raises:
            ArgumentError: There are too many rows to keep.
            StepLimitError: The run does not fit in what is left of the budget.
            SingularMassError: A joint whose motion is not prescribed moves no mass.
        """
        schedule = self.schedule
        nq = self.actuation.model.tree.nq
        state = self.start
        if schedule.rows * (len(state) + 4) > _MOST_VALUES:
            raise ArgumentError(f'{schedule.rows} rows are too many to keep: raise `every`')
        kept = np.empty((schedule.rows, len(state)))
        kept[0] = state
        limits = _LimitWatch(self.actuation.model.position_joints())
        limits.check(np.zeros(1), state[None, :nq])
        rate, joint = self._stiffness.fastest(state[None, :nq], schedule.step)
        method = StepMethod.for_rate(rate, schedule.step, refinement)
        done = 0
        while done < schedule.count:
            planned = self._spend_steps(done, method)
            reached = self._stepper.advance(state, planned, method)
            reached = reached[: _finite_rows(reached)]
            if not method.implicit and schedule.count > 1:
                poses = reached[:: 1 + len(reached) // _POSES_CHECKED, :nq]
                fastest = self._stiffness.fastest(poses, schedule.step)
                if not method.is_stable(fastest[0], schedule.step):
                    rate, joint = fastest
                    method = StepMethod.for_rate(rate, schedule.step, refinement)
                    continue
            limits.check(np.multiply(planned + 1, schedule.step), reached[:, :nq])
            wanted = reached[-(done + 1) % schedule.every :: schedule.every]
            kept[1 + done // schedule.every :][: len(wanted)] = wanted
            done += len(reached)
            state = reached[-1] if len(reached) else state
            if len(reached) < len(planned):
                break
        kept = kept[: replace(schedule, count=done).rows]
        kept[-1] = state
        if method != StepMethod(refinement) and schedule.count:
            limits.problems.append(_stiffness_problem(rate, joint, method))
        return self._result(kept, done, limits.problems, method.divisions)

    def _spend_steps(self, done: int, method: StepMethod) -> Indices:
        """Take the next stretch of steps from the budget, and return their numbers."""
        needed = (self.schedule.count - done) * method.divisions
        if needed > self._steps_left:
            parts = f' (each step in {method.divisions} parts)' if method.divisions > 1 else ''
            raise StepLimitError(
                f'the simulation needs {needed} steps{parts}, but max_steps leaves '
                f'{self._steps_left:.0f}: shorten the duration'
            )
        count = min(max(_STEPS_AT_ONCE // method.divisions, 1), self.schedule.count - done)
        self._steps_left -= count * method.divisions
        return np.arange(done, done + count)

    def _result(self, kept: Array, done: int, problems: list[Problem], substeps: int) -> Simulation:
        setup = self.actuation.setup
        schedule = self.schedule
        tree = self.actuation.model.tree
        q = kept[:, : tree.nq]
        v = kept[:, tree.nq : tree.nq + tree.nv]
        time = np.minimum(np.arange(len(q)) * schedule.every, done) * schedule.step
        energy = self.kernels.bound('energy').unchecked(q, v)
        stored = np.zeros((1, 1))
        if tree.has_gear_terms:
            stored = self.kernels.bound('memory_energy').unchecked(kept[:, memory_place(tree)], q)
            energy[:, 1:] += stored
        # A state can be finite and still so large that its energy is not.
        good = _finite_rows(energy)
        if good == 1:  # If the first step failed, the cause may be a singular mass matrix.
            prescribed = [axis.v_index for axis in setup.channels if axis.mode in PRESCRIBED]
            self.kernels.require_mass(q[0], prescribed)
        if done < schedule.count or good < len(time):
            failed = time[good] if good < len(time) else time[-1] + schedule.step
            message = (
                f'the state stopped being finite at t = {failed:.6g} s; '
                'try a smaller step, and check the torques'
            )
            problems.append(Problem('sim.diverged', 'error', message))
        time, q, v, kept, energy = (rows[:good] for rows in (time, q, v, kept, energy))
        q, v = map(np.ascontiguousarray, (q, v))  # Callers may hand them to C.
        result = Simulation(time, q, v, energy.view(EnergyRows), problems, substeps)
        if tree.has_gear_terms:
            result = replace(result, memory=kept[:, memory_place(tree)])
        if setup.energy_balance:
            work, dissipated = kept[:, -2:].T.copy()
            dissipated -= stored[:good, 0] - stored[0, 0]  # What is stored is not lost.
            residual = energy[:, 2] - energy[:1, 2] - work + dissipated
            result = replace(result, balance=EnergyBalance(work, dissipated, residual))
        if setup.channels or setup.gravity_compensation:
            torque, currents = np.hsplit(self._stepper.efforts(time, kept), [tree.nv])
            by_motor = dict(zip(self.actuation.motors, currents.T.copy(), strict=True))
            result = replace(result, torque=torque.copy(), current=by_motor)
        return result


def _stiffness_problem(rate: float, joint: str, method: StepMethod) -> Problem:
    how = 'by an implicit method of second order' if method.implicit else 'by RK4'
    message = (
        f'the damping, friction, spring or actuator of joint {joint!r} acts within '
        f'{1.0 / rate:.2g} s, so steps were taken in {method.divisions} parts, {how}'
    )
    return Problem('sim.stiff', 'info', message)


def _finite_rows(rows: Array) -> int:
    """How many rows come before the first that is not finite."""
    finite = np.isfinite(rows)
    return len(rows) if finite.all() else int(np.argmin(finite.all(axis=1)))


class _LimitWatch:
    """Notes the first time that each joint is outside its limits."""

    def __init__(self, joints: Sequence[Joint]) -> None:
        self._joints = joints
        self._lower = np.array([joint.limits.lower for joint in joints])
        self._upper = np.array([joint.limits.upper for joint in joints])
        self.problems: list[Problem] = []

    def check(self, times: Array, positions: Array) -> None:
        """Add a warning for each joint that these rows of q show outside for the first time."""
        outside = (positions < self._lower) | (positions > self._upper)
        while outside.any():
            row, column = divmod(int(outside.argmax()), len(self._joints))
            outside[:, column] = False
            joint = self._joints[column]
            message = (
                f'joint {joint.name!r} leaves its limits [{joint.limits.lower:g}, '
                f'{joint.limits.upper:g}] at t = {times[row]:.6g} s; nothing stops it there'
            )
            self.problems.append(Problem('sim.limit', 'warning', message))
            self._lower[column] = -math.inf
            self._upper[column] = math.inf
