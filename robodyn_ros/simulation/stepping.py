"""Take many steps: inside a kernel for a table of torques, or in Python for a torque function."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, Indices, finite_array, finite_view, real_array
from robodyn_ros.dynamics.scalars import Scalars
from robodyn_ros.errors import ArgumentError
from robodyn_ros.kernels.kernel import BoundKernel
from robodyn_ros.simulation.actuation import Actuation
from robodyn_ros.simulation.plant import Setup, commands_at, take_step
from robodyn_ros.simulation.stiffness import StepMethod

TorqueFunction = Callable[[float, Array, Array], ArrayLike]
"""From the time in s, q and v, gives the torques: shape (nv,), in N·m or N."""


class TorqueTable(NamedTuple):
    """Torques that are each held until the next, and zero before the first.

    Attributes:
        times: When each row starts, shape (K,), in s and increasing.
        rows: Shape (K, nv), in N·m or N. There is at least one row.
    """

    times: Array
    rows: Array

    def at(self, times: Array) -> Array:
        """Look up the torques that act at some times.

        Args:
            times: Shape (N,), in s.

        Returns:
            Shape (N, nv), in N·m or N.
        """
        indices = np.searchsorted(self.times, times, side='right') - 1
        torques: Array = self.rows.take(indices, axis=0)
        torques[indices < 0] = 0.0
        return torques


def torque_source(
    torque: ArrayLike | TorqueFunction | None, times: ArrayLike | None, nv: int
) -> TorqueTable | TorqueFunction:
    """Check the torque that `Robot.simulate` was given.

    Args:
        torque: None, shape (nv,), shape (K, nv) or a function; in N·m or N.
        times: When each of the K rows starts, in s. None for any other kind of torque.
        nv: The number of torques.

    Returns:
        A function as it is, and anything else as a table.

    Raises:
        ArgumentError: The two do not fit each other, or the times do not increase.
    """
    if times is None:
        if callable(torque):
            return torque
        row = np.zeros(nv) if torque is None else finite_array('torque', torque, (nv,))
        return TorqueTable(np.zeros(1), row[None])
    if callable(torque):
        raise ArgumentError('torque_times goes with rows of torque, not with a function')
    if torque is None:
        raise ArgumentError('torque_times needs a row of torque for each time')
    times = finite_array('torque_times', times, (real_array('torque_times', times).size,))
    rows = finite_view('torque', torque, (len(times), nv))
    if (np.diff(times) <= 0.0).any():
        raise ArgumentError('torque_times must increase from each to the next')
    return TorqueTable(times, rows if len(times) else np.zeros((1, nv)))


@dataclass
class Stepper:
    """Advances the plant's state under the given torques.

    A table's change of torque takes effect at the nearest step boundary. A function is asked at
    each stage of a step, and only about finite states.

    Attributes:
        actuation: The robot with its actuators.
        kernel: Gives the plant's 'step' or 'response' kernel for a setup.
        torque: The table or the function.
        step: The length of a whole step, in s.
    """

    actuation: Actuation
    kernel: Callable[[str, Setup], BoundKernel]
    torque: TorqueTable | TorqueFunction
    step: float

    def advance(self, state: Array, numbers: Indices, method: StepMethod) -> Array:
        """Take consecutive steps.

        Args:
            state: The plant's state before the first of them.
            numbers: The steps' numbers, shape (N,). Step n starts at n · step.
            method: How each is taken.

        Returns:
            The state after each step, as up to N rows. They may end once one is not finite.

        Raises:
            ArgumentError: A torque function or a command's function gives the wrong shape.
        """
        setup = self.actuation.setup._replace(implicit=method.implicit)
        parts = method.divisions
        substep = self.step / parts
        starts = (numbers[:, None] + np.arange(parts) / parts).ravel() * self.step
        samples = self.actuation.samples(starts, substep, float(numbers[-1] + 1) * self.step)
        if isinstance(self.torque, TorqueTable):
            torques = self.torque.at(((numbers + 0.5) * self.step).repeat(parts))
            inputs = (torques[None], np.full((1, len(starts), 1), substep), samples[None])
            states: Array = self.kernel('step', setup).iterate(state[None], *inputs)[0]
        else:
            states = self._advance_in_python(setup, state, starts, samples, substep)
        return states[parts - 1 :: parts]

    def efforts(self, times: Array, states: Array) -> Array:
        """Compute what drives the joints from each of some instants on.

        Args:
            times: Shape (N,), in s.
            states: The plant's state at each, as N rows.

        Returns:
            Shape (N, nv + motors): the torques in N·m or N, then the motors' currents in A.
        """
        setup = self.actuation.setup
        if isinstance(self.torque, TorqueTable):
            torques = self.torque.at(times + 0.5 * self.step)
        else:
            rows = list(map(self._call_torque, times, states.tolist()))
            torques = np.array(rows).reshape(len(times), self.actuation.model.tree.nv)
        instant = 1e-3 * self.step  # A prescribed velocity's slope is taken over this.
        commands = commands_at(setup, list(self.actuation.samples(times, instant).T), 0.0, instant)
        inputs = np.column_stack([torques, *commands, np.zeros(len(times))])
        return self.kernel('response', setup).unchecked(states, inputs)[:, states.shape[1] :]

    def _advance_in_python(
        self, setup: Setup, state: Array, starts: Array, samples: Array, step: float
    ) -> Array:
        response = self.kernel('response', setup).fastest_call()
        size = len(state)

        def rates(start: float, share: float, at: Scalars, commands: Scalars, h: float) -> Scalars:
            if not all(map(math.isfinite, at)):
                return [math.nan] * size
            tau = self._call_torque(start + share * step, at)
            try:
                return list(response(at, [*tau, *commands, h]).tolist()[:size])
            except ArgumentError:  # The torque or the rates are not finite: the run has diverged.
                return [math.nan] * size

        stepped = partial(take_step, self.actuation.model.tree, setup, self.actuation.ratings)
        states = [state.tolist()]
        for start, row in zip(starts.tolist(), samples.tolist(), strict=True):
            states.append(stepped(partial(rates, start), states[-1], row, step))
            if not all(map(math.isfinite, states[-1])):
                break
        return np.array(states[1:])

    def _call_torque(self, time: float, state: Scalars) -> list[float]:
        assert callable(self.torque)
        nq = self.actuation.model.tree.nq
        nv = self.actuation.model.tree.nv
        answer = self.torque(time, np.array(state[:nq]), np.array(state[nq : nq + nv]))
        tau = real_array('the torque', answer)
        if tau.shape != (nv,):
            raise ArgumentError(f'the torque function must give shape ({nv},), not {tau.shape}')
        return list(tau.tolist())
