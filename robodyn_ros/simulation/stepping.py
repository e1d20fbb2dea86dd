"""The two ways to drive a simulation: torques from a table, or from a function."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, finite_array, finite_view, real_array
from robodyn_ros.dynamics.mechanism import Values
from robodyn_ros.errors import ArgumentError
from robodyn_ros.simulation.actuation import Actuation
from robodyn_ros.simulation.plant import Setup, commands_at, take_step
from robodyn_ros.simulation.stiffness import Method

TorqueFunction = Callable[[float, Array, Array], ArrayLike]


class TorqueTable:
    """Torques that are each held until the next, and zero before the first."""

    def __init__(self, torque: ArrayLike | None, times: ArrayLike | None, size: int) -> None:
        if times is None:
            rows = np.zeros(size) if torque is None else finite_array('torque', torque, (size,))
            self._times = np.zeros(1)
        else:
            if torque is None:
                raise ArgumentError('torque_times needs a row of torque for each time')
            count = real_array('torque_times', times).size
            self._times = finite_array('torque_times', times, (count,))
            rows = finite_view('torque', torque, (count, size))
            if (np.diff(self._times) <= 0.0).any():
                raise ArgumentError('torque_times must increase from each to the next')
        self._rows = np.atleast_2d(rows) if len(self._times) else np.zeros((1, size))

    def at(self, times: Array) -> Array:
        places = np.searchsorted(self._times, times, side='right') - 1
        torques: Array = self._rows[places]
        torques[places < 0] = 0.0
        return torques


class PlantKernel(Protocol):
    def iterate(self, starts: Array, *inputs: Array) -> Array: ...
    def unchecked(self, *arguments: ArrayLike) -> Array: ...
    def fastest_call(self) -> Callable[..., Array]: ...


class Stepper:
    """Steps inside a kernel for a table, and in Python for a function.

    A table's change of torque takes effect at the nearest step boundary. A function is asked at
    each stage, and only about finite states.
    """

    def __init__(
        self,
        actuation: Actuation,
        kernel: Callable[[str, Setup], PlantKernel],
        torque: TorqueTable | TorqueFunction,
        step: float,
    ) -> None:
        self._actuation, self._tree = actuation, actuation.model.tree
        self._bind, self._torque, self._step = kernel, torque, step
        self._kernels: dict[tuple[str, Setup], PlantKernel] = {}

    def _kernel(self, name: str, setup: Setup) -> PlantKernel:
        if (name, setup) not in self._kernels:
            self._kernels[name, setup] = self._bind(name, setup)
        return self._kernels[name, setup]

    def advance(self, state: Array, numbers: Array, method: Method) -> Array:
        """The state after each of these steps. It may stop after one that is not finite."""
        setup, parts = replace(self._actuation.setup, implicit=method.implicit), method.divisions
        step = self._step / parts
        starts = (numbers[:, None] + np.arange(parts) / parts).ravel() * self._step
        samples = self._actuation.samples(starts, step, float(numbers[-1] + 1) * self._step)
        if isinstance(self._torque, TorqueTable):
            torques = self._torque.at(((numbers + 0.5) * self._step).repeat(parts))
            inputs = torques[None], np.full((1, len(starts), 1), step), samples[None]
            states: Array = self._kernel('step', setup).iterate(state[None], *inputs)[0]
        else:
            states = self._advance_in_python(setup, state, starts, samples, step)
        return states[parts - 1 :: parts]

    def efforts(self, times: Array, states: Array) -> Array:
        """For each state, the torques that act from then on, followed by the motors' currents."""
        actuation, step = self._actuation, self._step
        if isinstance(self._torque, TorqueTable):
            torques = self._torque.at(times + 0.5 * step)
        else:
            rows = [
                self._ask(time, state) for time, state in zip(times, states.tolist(), strict=True)
            ]
            torques = np.array(rows).reshape(len(times), self._tree.nv)
        # A prescribed velocity's slope is taken over an instant.
        instant = 1e-3 * step
        samples = actuation.samples(times, instant)
        commands: list[Any] = commands_at(actuation.setup, list(samples.T), 0.0, instant)
        inputs = np.column_stack([torques, *commands, np.zeros(len(times))])
        return self._kernel('response', actuation.setup).unchecked(states, inputs)[
            :, states.shape[1] :
        ]

    def _advance_in_python(
        self, setup: Setup, state: Array, starts: Array, samples: Array, step: float
    ) -> Array:
        response, size = self._kernel('response', setup).fastest_call(), len(state)

        def rates(
            start: float, fraction: float, at: Values, commands: Values, lag: float
        ) -> Values:
            if not all(map(math.isfinite, at)):
                return [math.nan] * size
            tau = self._ask(start + fraction * step, at)
            try:
                return list(response(at, [*tau, *commands, lag]).tolist()[:size])
            except ArgumentError:
                return [math.nan] * size

        states, ratings = [state.tolist()], self._actuation.ratings
        for start, row in zip(starts.tolist(), samples.tolist(), strict=True):
            slope = partial(rates, start)
            states.append(take_step(self._tree, setup, ratings, slope, states[-1], row, step))
            if not all(map(math.isfinite, states[-1])):
                break
        return np.array(states[1:])

    def _ask(self, time: float, state: Values) -> list[float]:
        assert callable(self._torque)
        nq, nv = self._tree.nq, self._tree.nv
        answer = self._torque(time, np.array(state[:nq]), np.array(state[nq : nq + nv]))
        tau = real_array('the torque', answer)
        if tau.shape != (nv,):
            raise ArgumentError(f'the torque function must give shape ({nv},), not {tau.shape}')
        return list(tau.tolist())
