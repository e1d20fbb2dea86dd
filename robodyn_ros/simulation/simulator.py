"""Run a fixed-step simulation: keep the wanted steps, and watch the state."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robodyn_ros._util.arrays import Array, Indices
from robodyn_ros.errors import ArgumentError, Problem, StepLimitError
from robodyn_ros.model.joints import Joint
from robodyn_ros.simulation.actuation import Actuation
from robodyn_ros.simulation.results import EnergyBalance, EnergyRows, Schedule, Simulation
from robodyn_ros.simulation.stepping import Stepper
from robodyn_ros.simulation.stiffness import Method, Stiffness

_STEPS_AT_ONCE = 2048
_MOST_VALUES = 500_000_000
# In how many poses of each stretch of steps the stiffness is checked.
_POSES_CHECKED = 8


@dataclass
class Simulator:
    """Runs one simulation, as often as its accuracy takes, within one budget of steps."""

    actuation: Actuation
    stepper: Stepper
    stiffness: Stiffness
    energy: Callable[[Array, Array], Array]
    start: Array
    schedule: Schedule
    steps_left: float

    def run(self, refinement: int = 1) -> Simulation:
        schedule, model = self.schedule, self.actuation.model
        if schedule.rows * (len(self.start) + 4) > _MOST_VALUES:
            raise ArgumentError(f'{schedule.rows} rows are too many to keep: raise `every`')
        nq, watch = model.tree.nq, _LimitWatch(model.position_joints())
        watch.check(np.zeros(1), self.start[None, :nq])
        record = _Record(schedule.rows, nq, model.tree.nv, len(self.start))
        record.add(np.zeros(1, dtype=np.intp), self.start[None])
        done, state = 0, self.start
        rate, joint = self.stiffness.fastest(state[None, :nq], schedule.step)
        method = Method.for_rate(rate, schedule.step, refinement)
        while done < schedule.count:
            planned = self._plan(done, method)
            reached = self.stepper.advance(state, planned.astype(np.float64), method)
            reached = reached[: _finite_rows(reached)]
            if not method.implicit and schedule.count > 1:
                poses = reached[:: 1 + len(reached) // _POSES_CHECKED, :nq]
                found = self.stiffness.fastest(poses, schedule.step)
                if not method.holds(found[0], schedule.step):
                    rate, joint = found
                    method = Method.for_rate(rate, schedule.step, refinement)
                    continue
            numbers = planned[: len(reached)] + 1
            watch.check(schedule.time(numbers), reached[:, :nq])
            wanted = slice(-(done + 1) % schedule.every, None, schedule.every)
            record.add(numbers[wanted], reached[wanted])
            if len(reached):
                done, state = int(numbers[-1]), reached[-1]
            if len(reached) < len(planned):
                break
        if done % schedule.every:
            record.add(np.array([done]), state[None])
        if method != Method(refinement) and schedule.count:
            watch.problems.append(_stiffness_problem(rate, joint, method))
        result = self._result(record, watch.problems)
        return replace(result, substeps=method.divisions)

    def _plan(self, done: int, method: Method) -> Indices:
        """The next stretch of steps, paid for from the budget."""
        needed = (self.schedule.count - done) * method.divisions
        if needed > self.steps_left:
            parts = f' (each step in {method.divisions} parts)' if method.divisions > 1 else ''
            raise StepLimitError(
                f'the simulation needs {needed} steps{parts}, but max_steps leaves '
                f'{self.steps_left:.0f}: shorten the duration'
            )
        count = min(max(_STEPS_AT_ONCE // method.divisions, 1), self.schedule.count - done)
        self.steps_left -= count * method.divisions
        return np.arange(done, done + count)

    def _result(self, record: '_Record', problems: list[Problem]) -> Simulation:
        setup, tree = self.actuation.setup, self.actuation.model.tree
        indices = record.indices[: record.count]
        q, v, rest = (part[: record.count] for part in record.parts)
        time, energy = self.schedule.time(indices), self.energy(q, v)
        # A state can be finite and still so large that its energy is not.
        good = _finite_rows(energy)
        if indices[-1] < self.schedule.count or good < len(time):
            failed = time[good] if good < len(time) else time[-1] + self.schedule.step
            message = (
                f'the state stopped being finite at t = {failed:.6g} s; '
                'try a smaller step, and check the torques'
            )
            problems.append(Problem('sim.diverged', 'error', message))
        time, q, v, rest, energy = (rows[:good] for rows in (time, q, v, rest, energy))
        result = Simulation(time, q, v, energy.view(EnergyRows), problems)
        if setup.energy_balance:
            work, dissipated = rest[:, -2:].T.copy()
            residual = energy[:, 2] - energy[:1, 2] - work + dissipated
            result = replace(result, balance=EnergyBalance(work, dissipated, residual))
        if setup.channels or setup.gravity_compensation:
            efforts = self.stepper.efforts(time, np.hstack([q, v, rest]))
            current = dict(zip(self.actuation.motors, efforts[:, tree.nv :].T.copy(), strict=True))
            result = replace(result, torque=efforts[:, : tree.nv].copy(), current=current)
        return result


def _stiffness_problem(rate: float, joint: str, method: Method) -> Problem:
    how = 'by an implicit method of second order' if method.implicit else 'by RK4'
    return Problem(
        'sim.stiff',
        'info',
        f'the damping, friction, spring or actuator of joint {joint!r} acts within '
        f'{1.0 / rate:.2g} s, so steps were taken in {method.divisions} parts, {how}',
    )


def _finite_rows(rows: Array) -> int:
    """How many rows come before the first that is not finite."""
    finite = np.isfinite(rows)
    return len(rows) if finite.all() else int(np.argmin(finite.all(axis=1)))


class _Record:
    """The steps that are kept, written once, into the arrays that the result will hold."""

    def __init__(self, rows: int, nq: int, nv: int, size: int) -> None:
        self._columns = (slice(nq), slice(nq, nq + nv), slice(nq + nv, size))
        self.parts = [np.empty((rows, width)) for width in (nq, nv, size - nq - nv)]
        self.indices = np.empty(rows, dtype=np.intp)
        self.count = 0

    def add(self, indices: Indices, states: Array) -> None:
        rows = slice(self.count, self.count + len(indices))
        self.indices[rows], self.count = indices, rows.stop
        for part, columns in zip(self.parts, self._columns, strict=True):
            part[rows] = states[:, columns]


class _LimitWatch:
    """Notes the first time that each joint is outside its limits."""

    def __init__(self, joints: Sequence[Joint]) -> None:
        self._joints = joints
        self._lower = np.array([joint.limits.lower for joint in joints])
        self._upper = np.array([joint.limits.upper for joint in joints])
        self.problems: list[Problem] = []

    def check(self, times: Array, positions: Array) -> None:
        outside = (positions < self._lower) | (positions > self._upper)
        if not outside.any():
            return
        leaving = np.flatnonzero(outside.any(axis=0))
        for row, column in sorted(zip(outside.argmax(axis=0)[leaving], leaving, strict=True)):
            joint = self._joints[int(column)]
            message = (
                f'joint {joint.name!r} leaves its limits [{joint.limits.lower:g}, '
                f'{joint.limits.upper:g}] at t = {times[row]:.6g} s; nothing stops it there'
            )
            self.problems.append(Problem('sim.limit', 'warning', message))
            self._lower[column], self._upper[column] = -math.inf, math.inf
