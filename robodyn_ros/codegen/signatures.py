"""Each algorithm as a kernel sees it: flat vectors of known lengths in, and one array out."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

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
from robodyn_ros.dynamics.coriolis import coriolis_rows
from robodyn_ros.dynamics.difference import difference
from robodyn_ros.dynamics.friction import drive_torques
from robodyn_ros.dynamics.inverse_kinematics import IkProblem, IkSearch, IkValues
from robodyn_ros.dynamics.linearization import (
    forward_dynamics_derivatives,
    inverse_dynamics_derivatives,
)
from robodyn_ros.dynamics.manifold import integrate, spoiled_by_zero_quaternions
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.mobility import inverse_effective_mass, manipulability
from robodyn_ros.dynamics.scalars import Scalars
from robodyn_ros.dynamics.wrenches import (
    loaded_forward_dynamics,
    loaded_inverse_dynamics,
    velocity_jump,
)
from robodyn_ros.kernels.symbols import subroutine
from robodyn_ros.model.tree import Tree
from robodyn_ros.simulation import plant
from robodyn_ros.simulation.plant import Ratings, Setup

PLAIN = Setup()
# About how many operations the mass matrix takes: in a straight line, for each pair of a body and
# one that carries it; and in loops, for each body.
_PAIR_COST = 20
_BODY_COST = 200


class Algorithm(NamedTuple):
    """A function that is ready to be traced.

    Attributes:
        function: Takes a `Mechanism`, then any extra parameters as one vector, then a vector for
            each input. It returns the result's entries by rows, or a strip for each row.
        inputs: Each input's name and length.
        shape: The result's shape.
        extra_parameters: How many run-time values it takes besides the mechanism's, such as a
            link's placement. None if it has no such argument.
        is_mirrored: Whether it gives only the upper triangle of its last matrix.
    """

    function: Callable[..., Scalars]
    inputs: Mapping[str, int]
    shape: tuple[int, ...]
    extra_parameters: int | None = None
    is_mirrored: bool = False


def _flat(rows: Iterable[Scalars]) -> Scalars:
    return [entry for row in rows for entry in row]


def _mass_matrix(tree: Tree) -> Algorithm:
    """Only this matrix is cheap enough that, for a small tree, a straight line beats loops."""
    inputs = {'q': tree.nq}
    shape = (tree.nv, tree.nv)
    if _PAIR_COST * sum(tree.depths) + tree.nv**2 <= _BODY_COST * len(tree.bodies):
        return Algorithm(lambda *given: _flat(crba.mass_matrix(*given)), inputs, shape)
    return Algorithm(crba.mass_rows, inputs, shape, is_mirrored=True)


def _losses(mechanism: Mechanism, q: Scalars, v: Scalars) -> Scalars:
    """Damping and friction alone."""
    return drive_torques(mechanism.with_scaled_drives(spring=0.0), q, v, [0.0] * mechanism.tree.nv)


def _planned_memory(mechanism: Mechanism, memory: Scalars, v: Scalars, step: Scalars) -> Scalars:
    return hysteresis.planned_memory(mechanism, memory, v, *step)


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
    driven = state | {'tau': nv}
    columns = len(regressor.column_names(tree)) * len(tree.bodies)
    wrenches = {'wrenches': 6 * (len(tree.bodies) + 1)}
    memory = {'memory': tree.memory_size}
    slopes = (3, nv, nv)
    remembered = (tree.memory_size,)
    return {
        'inverse_dynamics': Algorithm(rnea.inverse_dynamics, motion, (nv,)),
        'forward_dynamics': Algorithm(forward.forward_dynamics, driven, (nv,)),
        'derivatives': Algorithm(inverse_dynamics_derivatives, motion, slopes, is_mirrored=True),
        'forward_derivatives': Algorithm(
            forward_dynamics_derivatives, driven, slopes, is_mirrored=True
        ),
        'coriolis_matrix': Algorithm(coriolis_rows, state, (nv, nv)),
        'inverse_mass_matrix': Algorithm(forward.inverse_mass_rows, q, (nv, nv), is_mirrored=True),
        'regressor': Algorithm(regressor.regressor, motion, (nv, columns)),
        'gravity_torque': Algorithm(rnea.gravity_torque, q, (nv,)),
        'loaded_inverse_dynamics': Algorithm(loaded_inverse_dynamics, motion | wrenches, (nv,)),
        'loaded_forward_dynamics': Algorithm(loaded_forward_dynamics, driven | wrenches, (nv,)),
        'velocity_jump': Algorithm(velocity_jump, q | {'impulses': wrenches['wrenches']}, (nv,)),
        'mass_matrix': _mass_matrix(tree),
        'energy': Algorithm(energy.energy, state, (3,)),
        'losses': Algorithm(_losses, state, (nv,)),
        'settled_memory': Algorithm(hysteresis.settled_memory, {'v': nv}, remembered),
        'moved_memory': Algorithm(hysteresis.moved_memory, memory | {'travel': nv}, remembered),
        'planned_memory': Algorithm(_planned_memory, memory | {'v': nv, 'step': 1}, remembered),
        'memory_torque': Algorithm(hysteresis.memory_torque, memory | state, (nv,)),
        'memory_energy': Algorithm(hysteresis.memory_energy, memory | q, (1,)),
        'center_of_mass': Algorithm(centroidal.center_of_mass, q, (3,)),
        'center_of_mass_jacobian': Algorithm(centroidal.center_of_mass_jacobian, q, (3, nv)),
        'momentum': Algorithm(centroidal.momentum, state, (6,)),
        'integrate': Algorithm(integrate, state, (tree.nq,)),
        'difference': Algorithm(difference, {'q0': tree.nq, 'q1': tree.nq}, (nv,)),
    }


def _of_link(tree: Tree, name: str, limb: frozenset[int], option: str = '') -> Algorithm:
    """Its extra parameters are `pack_link`'s. `option` is a frame, or a kind of motion."""
    q = {'q': tree.nq}
    state = q | {'v': tree.nv}
    motion = state | {'a': tree.nv}
    wrenches = {'wrenches': 6 * (len(tree.bodies) + 1)}
    unloaded = [0.0] * wrenches['wrenches']
    local = option == 'local'
    matrix = (6, tree.nv)
    algorithm = {
        'pose': Algorithm(frames.pose, q, (4, 4)),
        'jacobian': Algorithm(partial(frames.jacobian, local=local), q, matrix),
        'jacobian_derivative': Algorithm(
            partial(frames.jacobian_derivative, local=local), state, matrix
        ),
        'link_velocity': Algorithm(partial(frames.velocity, local=local), state, (6,)),
        'link_acceleration': Algorithm(partial(frames.acceleration, local=local), motion, (6,)),
        'joint_wrench': Algorithm(
            partial(frames.supporting_wrench, wrenches=unloaded), motion, (6,)
        ),
        'loaded_joint_wrench': Algorithm(frames.supporting_wrench, motion | wrenches, (6,)),
        'manipulability': Algorithm(partial(manipulability, motion=option), q, ()),
        'inverse_effective_mass': Algorithm(inverse_effective_mass, q | {'direction': 3}, ()),
    }[name]

    def function(mechanism: Mechanism, link: Scalars, position: Scalars, *rest: Scalars) -> Scalars:
        result = algorithm.function(mechanism, frames.on_limb(link, limb), position, *rest)
        return spoiled_by_zero_quaternions(tree, position, result)

    return Algorithm(function, algorithm.inputs, algorithm.shape, frames.link_parameter_count(tree))


def algorithm_for(tree: Tree, name: str, *variant: Any) -> Algorithm:
    """Look up an algorithm, with its sizes for one tree.

    Args:
        tree: The robot's geometry.
        name: One of the builders below, or a key of the tables above.
        *variant: What else shapes the trace. For 'hybrid', the places in v whose acceleration is
            given. For 'step' and 'response', optionally the simulation's `Setup`. For
            'inverse_kinematics', an `IkProblem`. For a link's kernel, its `limb_of`, and then any
            frame or kind of motion.
    """
    builders: dict[str, Callable[..., Algorithm]] = {
        'hybrid': _hybrid,
        'inverse_kinematics': _inverse_kinematics,
        'response': _response,
        'step': _step,
    }
    if name in builders:
        return builders[name](tree, *variant)
    return _of_link(tree, name, *variant) if variant else _fixed(tree)[name]
