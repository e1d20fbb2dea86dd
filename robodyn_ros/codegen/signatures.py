"""Each algorithm as a kernel sees it: flat vectors of known lengths in, and one array out."""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from robodyn_ros.dynamics import (
    centroidal,
    crba,
    energy,
    forward,
    frames,
    hysteresis,
    regressor,
    rnea,
)
from robodyn_ros.dynamics.friction import drive_torques
from robodyn_ros.dynamics.inverse_kinematics import IkProblem, IkSearch, IkValues
from robodyn_ros.dynamics.manifold import position_rates
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.scalars import Scalars
from robodyn_ros.kernels.derivatives import jacobian, rates_of
from robodyn_ros.kernels.symbols import subroutine
from robodyn_ros.model.tree import Tree
from robodyn_ros.simulation import plant
from robodyn_ros.simulation.plant import Ratings, Setup

PLAIN = Setup()


class Algorithm(NamedTuple):
    """A function that is ready to be traced.

    Attributes:
        function: Takes a `Mechanism`, then any extra parameters as one vector, then a vector for
            each input. It returns the result's entries by rows.
        inputs: Each input's name and length.
        shape: The result's shape.
        extra_parameters: How many run-time values it takes besides the mechanism's, such as a
            link's placement. None if it has no such argument.
    """

    function: Callable[..., Scalars]
    inputs: Mapping[str, int]
    shape: tuple[int, ...]
    extra_parameters: int | None = None


def _flat(rows: Iterable[Scalars]) -> Scalars:
    return [entry for row in rows for entry in row]


def _tangent_jacobian(tree: Tree, outputs: Scalars, q: Scalars) -> list[list[float]]:
    """The derivatives by q, along the motion that each entry of v stands for."""
    rows = jacobian(outputs, q)
    if not tree.quaternions:
        return rows
    directions = [position_rates(tree, q, unit) for unit in np.eye(tree.nv).tolist()]
    return [[sum(map(operator.mul, row, along), 0.0) for along in directions] for row in rows]


def _torque_derivatives(mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars) -> Scalars:
    tau = rnea.inverse_dynamics(mechanism, q, v, a)
    by_q = _tangent_jacobian(mechanism.tree, tau, q)
    return _flat([*by_q, *jacobian(tau, v), *crba.mass_matrix(mechanism, q)])


def _torque_rate(
    mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars, change: Scalars
) -> Scalars:
    """The derivative of the torques along one change of q (as a velocity), v and a."""
    tree = mechanism.tree
    rates = [*position_rates(tree, q, change[: tree.nv]), *change[tree.nv :]]
    return rates_of(rnea.inverse_dynamics(mechanism, q, v, a), [*q, *v, *a], rates)


def _losses(mechanism: Mechanism, q: Scalars, v: Scalars) -> Scalars:
    """Damping and friction alone."""
    return drive_torques(mechanism.with_scaled_drives(spring=0.0), q, v, [0.0] * mechanism.tree.nv)


def _planned_memory(mechanism: Mechanism, memory: Scalars, v: Scalars, step: Scalars) -> Scalars:
    return hysteresis.planned_memory(mechanism, memory, v, *step)


def _center_of_mass_jacobian(mechanism: Mechanism, q: Scalars) -> Scalars:
    center = centroidal.center_of_mass(mechanism, q)
    return _flat(_tangent_jacobian(mechanism.tree, center, q))


def _hybrid(tree: Tree, prescribed: tuple[int, ...]) -> Algorithm:
    def function(mechanism: Mechanism, q: Scalars, v: Scalars, a: Scalars, tau: Scalars) -> Scalars:
        given = {index: a[index] for index in prescribed}
        accelerations, torques = forward.hybrid_dynamics(mechanism, q, v, tau, given)
        return accelerations + torques

    inputs = {'q': tree.nq} | dict.fromkeys(('v', 'a', 'tau'), tree.nv)
    return Algorithm(function, inputs, (2, tree.nv))


def _inverse_kinematics(tree: Tree, problem: IkProblem) -> Algorithm:
    """Its input `target` holds a point, or a whole 4x4 pose, for each task."""

    def function(mechanism: Mechanism, values: Scalars, *arguments: Scalars) -> Scalars:
        search = IkSearch(mechanism, problem, IkValues.unpack(tree, problem, values))
        return search.solve(*arguments)

    inputs = {'q': tree.nq, 'target': sum(task.target_size for task in problem.tasks)}
    if problem.has_posture:
        inputs['posture'] = tree.nq
    return Algorithm(function, inputs, (tree.nq + 4,), IkValues.count_for(tree, problem))


def _respond(
    setup: Setup, mechanism: Mechanism, ratings: Scalars, state: Scalars, inputs: Scalars
) -> plant.Response:
    """`inputs` are the torques, a command for each channel, and the lag."""
    tau = inputs[: mechanism.tree.nv]
    *commands, lag = inputs[mechanism.tree.nv :]
    return plant.respond(mechanism, setup, _unpack(ratings), state, tau, commands, lag)


def _unpack(ratings: Scalars) -> list[Ratings]:
    size = len(Ratings._fields)
    return [Ratings(*ratings[start : start + size]) for start in range(0, len(ratings), size)]


def _response(tree: Tree, setup: Setup = PLAIN) -> Algorithm:
    def function(*arguments: Any) -> Scalars:
        return _flat(_respond(setup, *arguments))

    size = setup.state_size(tree)
    channels = len(setup.channels)
    motors = len([channel for channel in setup.channels if channel.mode.endswith('motor')])
    inputs = {'state': size, 'input': tree.nv + channels + 1}
    return Algorithm(function, inputs, (size + tree.nv + motors,), len(Ratings._fields) * channels)


def _step(tree: Tree, setup: Setup = PLAIN) -> Algorithm:
    """Its input is the torques, the step's length, and three samples of each channel's command."""
    size = setup.state_size(tree)
    channels = len(setup.channels)

    def function(
        mechanism: Mechanism, ratings: Scalars, state: Scalars, inputs: Scalars
    ) -> Scalars:
        if not tree.nv:
            return state
        tau = inputs[: tree.nv]
        step, *samples = inputs[tree.nv :]
        routine = subroutine(
            lambda x: _respond(setup, mechanism, ratings, x[:size], x[size:]).rates
        )

        def rates(_: float, at: Scalars, commands: Scalars, lag: float) -> Scalars:
            return routine([*at, *tau, *commands, lag])

        return plant.take_step(tree, setup, _unpack(ratings), rates, state, samples, step)

    inputs = {'state': size, 'input': tree.nv + 1 + 3 * channels}
    return Algorithm(function, inputs, (size,), len(Ratings._fields) * channels)


def _fixed(tree: Tree) -> dict[str, Algorithm]:
    nv = tree.nv
    q = {'q': tree.nq}
    state = q | {'v': nv}
    motion = state | {'a': nv}
    columns = len(regressor.column_names(tree)) * len(tree.bodies)
    wrenches = {'wrenches': 6 * (len(tree.bodies) + 1)}
    memory = {'memory': tree.memory_size}
    remembered = (tree.memory_size,)
    link = frames.link_parameter_count(tree)
    jacobian_rate = frames.jacobian_derivative
    return {
        'world': Algorithm(partial(frames.jacobian, local=False), q, (6, nv), link),
        'local': Algorithm(partial(frames.jacobian, local=True), q, (6, nv), link),
        'world_rate': Algorithm(partial(jacobian_rate, local=False), state, (6, nv), link),
        'local_rate': Algorithm(partial(jacobian_rate, local=True), state, (6, nv), link),
        'inverse_dynamics': Algorithm(rnea.inverse_dynamics, motion, (nv,)),
        'forward_dynamics': Algorithm(forward.forward_dynamics, state | {'tau': nv}, (nv,)),
        'derivatives': Algorithm(_torque_derivatives, motion, (3, nv, nv)),
        'derivatives_column': Algorithm(_torque_rate, motion | {'change': 3 * nv}, (nv,)),
        'mass_matrix_column': Algorithm(rnea.inertial_torque, q | {'a': nv}, (nv,)),
        'regressor': Algorithm(regressor.regressor, motion, (nv, columns)),
        'gravity_torque': Algorithm(rnea.gravity_torque, q, (nv,)),
        'wrench_torque': Algorithm(rnea.wrench_torque, q | wrenches, (nv,)),
        'mass_matrix': Algorithm(lambda *given: _flat(crba.mass_matrix(*given)), q, (nv, nv)),
        'energy': Algorithm(energy.energy, state, (3,)),
        'losses': Algorithm(_losses, state, (nv,)),
        'settled_memory': Algorithm(hysteresis.settled_memory, {'v': nv}, remembered),
        'moved_memory': Algorithm(hysteresis.moved_memory, memory | {'travel': nv}, remembered),
        'planned_memory': Algorithm(_planned_memory, memory | {'v': nv, 'step': 1}, remembered),
        'memory_torque': Algorithm(hysteresis.memory_torque, memory | state, (nv,)),
        'memory_energy': Algorithm(hysteresis.memory_energy, memory | q, (1,)),
        'center_of_mass': Algorithm(centroidal.center_of_mass, q, (3,)),
        'center_of_mass_jacobian': Algorithm(_center_of_mass_jacobian, q, (3, nv)),
        'momentum': Algorithm(centroidal.momentum, state, (6,)),
        'pose': Algorithm(frames.pose, q, (4, 4), link),
        'support': Algorithm(frames.supporting_wrench, motion | wrenches, (6,), link),
    }


def algorithm_for(tree: Tree, name: str, *variant: Hashable) -> Algorithm:
    """Look up an algorithm, with its sizes for one tree.

    Args:
        tree: The robot's geometry.
        name: One of the builders below, or a key of the table above.
        *variant: What else shapes the trace. For 'hybrid', the places in v whose acceleration is
            given. For 'step' and 'response', optionally the simulation's `Setup`. For
            'inverse_kinematics', an `IkProblem`.
    """
    builders: dict[str, Any] = {
        'hybrid': _hybrid,
        'inverse_kinematics': _inverse_kinematics,
        'response': _response,
        'step': _step,
    }
    return builders[name](tree, *variant) if name in builders else _fixed(tree)[name]
