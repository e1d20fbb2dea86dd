"""Check the arguments of inverse kinematics, bind a kernel to them, and read its result."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import (
    Array,
    batch_shape,
    finite_array,
    finite_number,
    real_array,
    require_finite,
    vector_or_rows,
)
from robodyn_ros.codegen.compiled import Kernels
from robodyn_ros.dynamics.inverse_kinematics import IkProblem, IkValues
from robodyn_ros.dynamics.kinematics import relative_poses, world_poses
from robodyn_ros.dynamics.mechanism import Mechanism, pack
from robodyn_ros.dynamics.pose_errors import FrameTask, carrying_bodies, frame_residuals
from robodyn_ros.dynamics.spatial import Transform
from robodyn_ros.errors import ArgumentError, unknown
from robodyn_ros.model.model import Model
from robodyn_ros.robot.arguments import tool_pose, whole_number
from robodyn_ros.robot.chains import TURN, Chains

AXES = ('x', 'y', 'z', 'rx', 'ry', 'rz')
TOLERANCE = 1e-6
RESTARTS = 300
MOST_RESTARTS = 100_000
MOST_SOLUTIONS = 1000

Links = str | Sequence[str]
"""One link's name, or several."""
Axes = Sequence[str] | Mapping[str, Sequence[str]] | None
"""Those of `AXES` that count, for every link or by link name. None is all of them."""
Tools = ArrayLike | Mapping[str, ArrayLike] | None
"""A tool's point or 4x4 pose in its link's frame, for every link or by link name."""

_STEPS = 100.0
_FINEST_TOLERANCE = 1e-12
# For the square of a target's departure from a rigid pose. It admits one rounded to five decimals.
_LARGEST_DEFECT = 3e-9
_KEPT_SOLVERS = 64
# Solutions that differ by less in every joint, in rad or m, are the same one.
_DISTINCT = 1e-2


class IkSolution(NamedTuple):
    """The result of inverse kinematics. For a batch, each field has a leading axis of length N.

    Attributes:
        q: The solution, or else the nearest position found: shape (nq,), in rad or m.
        success: Whether both errors are within the tolerance, and any effort limits are kept.
        position_error: The distance left to the target along the axes that count, in m. With
            several links, it is the largest.
        orientation_error: Likewise, the angle left, in rad. It is zero for a point.
    """

    q: Array
    success: Any
    position_error: Any
    orientation_error: Any


class IkOptions(NamedTuple):
    """The options of `Robot.inverse_kinematics` that select a solver, as the caller gave them."""

    axes: Axes
    tool: Tools
    has_posture: bool
    tolerance: float
    restarts: int
    within_effort: bool


class IkSolver:
    """A kernel that is bound to some links, the kinds of their targets, and the options.

    Args:
        model: The robot's model.
        kernels: That model's kernels.
        sizes: By link name, 3 for a target that is a point, or 16 for a pose.
        options: They are checked here.

    Attributes:
        chains: The joints that move the links.
        periodic: The entries of q at which a whole turn gives the same solution.
        idle: The entries of q that change nothing that counts.

    Raises:
        ArgumentError: A link is unknown, or an option is wrong.
    """

    def __init__(
        self, model: Model, kernels: Kernels, sizes: Mapping[str, int], options: IkOptions
    ) -> None:
        self.chains = chains = Chains(model, list(sizes))
        axes = _by_link('axes', options.axes, list(sizes))
        tools = _by_link('tool', options.tool, list(sizes))
        tasks = [_task(model.frame(link).body, size, axes[link]) for link, size in sizes.items()]
        placements = [model.frame(link).pose @ tool_pose(tools[link]) for link in sizes]
        joints = model.velocity_joints()
        limited = [index for index, joint in enumerate(joints) if joint.limits.effort < math.inf]
        loaded = limited if options.within_effort else []
        # A whole turn winds a spring up, which changes the load.
        has_springs = loaded and any(joint.stiffness for joint in model.joints.values())
        self.periodic = () if has_springs else tuple(chains.periodic)
        turns = np.where(np.isin(range(model.tree.nq), chains.periodic), 1.0, 2.0)
        spread = np.minimum(chains.upper - chains.lower, turns * TURN)
        self.idle = [] if loaded else _idle_places(model, chains, tasks, placements)
        spread[self.idle] = 0.0
        problem = IkProblem(
            tasks=tuple(tasks),
            speeds=tuple(chains.speeds),
            periodic=self.periodic,
            loaded=tuple(loaded),
            has_posture=options.has_posture,
        )
        values = IkValues(
            tolerance=_checked_tolerance(options.tolerance),
            restarts=float(whole_number('restarts', options.restarts, 0, MOST_RESTARTS)),
            steps=_STEPS,
            length=_typical_length(model, tasks, placements),
            tools=[x for placement in placements for x in placement[:3].ravel().tolist()],
            lower=chains.lower.tolist(),
            upper=chains.upper.tolist(),
            spread=spread.tolist(),
            efforts=[joints[index].limits.effort for index in loaded],
        )
        self._call = kernels.inverse_kinematics(problem, values).fastest_call()

    def solve(self, target: Array, q: ArrayLike | None, *posture: ArrayLike) -> IkSolution:
        """Run the search.

        Args:
            target: Each link's point or pose, flat and end to end. Rows of that make a batch.
            q: Where to start, shape (nq,) or (N, nq). None is `chains.home`.
            *posture: Shaped like q, if the options have one.

        Raises:
            ArgumentError: An array has the wrong shape or is not finite, or a pose is not rigid.
        """
        result = self._call(self.chains.home if q is None else q, target, *posture)
        if result.ndim == 1:
            solved, distance, chord, defect = result[-4:].tolist()
            if defect > _LARGEST_DEFECT:
                raise _not_rigid('target')
            angle = 2.0 * math.asin(0.5 * chord) if chord < 2.0 else math.pi
            return IkSolution(result[:-4], solved > 0.0, distance, angle)
        solved, distance, chord, defect = result[:, -4:].T
        if (defect > _LARGEST_DEFECT).any():
            row = np.argmax(defect > _LARGEST_DEFECT)
            raise _not_rigid('target' if target.ndim == 1 else f'target[{row}]')
        angle = 2.0 * np.arcsin(np.minimum(0.5 * chord, 1.0))
        return IkSolution(result[:, :-4].copy(), solved > 0.0, distance.copy(), angle)


class IkSolvers(dict[Any, IkSolver]):
    """One robot's recent solvers.

    The fastest way to one is the key (link, a target's shape, tolerance, restarts, within_effort).

    Args:
        model: The robot's model.
        kernels: That model's kernels.
    """

    def __init__(self, model: Model, kernels: Kernels) -> None:
        self._model = model
        self._kernels = kernels

    def __missing__(self, key: tuple[Any, ...]) -> IkSolver:
        link, shape, *numbers = key
        return self._add(key, {link: math.prod(shape)}, IkOptions(None, None, False, *numbers))

    def solve(
        self, target: Any, link: Links, q: ArrayLike | None, posture: Any, options: IkOptions
    ) -> IkSolution:
        """Compute `Robot.inverse_kinematics`, for any arguments."""
        solver, flat = self._prepare(target, link, options)
        if posture is None:
            return solver.solve(flat, q)
        posture = vector_or_rows('posture', posture, self._model.tree.nq)
        require_finite('posture', posture)
        return solver.solve(flat, posture if q is None else q, posture)

    def distinct_solutions(
        self, target: Any, link: Links, q: Any, posture: Any, options: IkOptions, count: int
    ) -> list[IkSolution]:
        """Compute `Robot.inverse_kinematics_solutions`."""
        count = whole_number('count', count, 1, MOST_SOLUTIONS)
        solver, flat = self._prepare(target, link, options)
        if flat.ndim > 1:
            raise ArgumentError('several solutions take one target, not a batch')
        chains = solver.chains
        shape = chains.home.shape
        postures = [] if posture is None else [finite_array('posture', posture, shape)]
        start = finite_array('q', [*postures, chains.home][0] if q is None else q, shape)
        starts = np.vstack([start, chains.sample(start, max(300, 10 * count), seed=0)])
        starts[:, solver.idle] = start[solver.idle]
        found = solver.solve(flat, starts, *postures)

        reference = postures[0] if postures else start
        is_periodic = np.isin(range(len(start)), solver.periodic)
        turned = found.q - _whole_turns(found.q - reference, is_periodic)
        rows = np.where((chains.lower <= turned) & (turned <= chains.upper), turned, found.q)
        kept: list[int] = []
        for row in np.argsort(np.linalg.norm(rows - reference, axis=1), kind='stable'):
            gaps = rows[kept] - rows[row]
            gaps -= _whole_turns(gaps, is_periodic)
            gaps[:, solver.idle] = 0.0
            if found.success[row] and (np.abs(gaps).max(axis=1, initial=0.0) > _DISTINCT).all():
                kept.append(row)
            if len(kept) == count:
                break
        errors = np.column_stack([found.position_error, found.orientation_error]).tolist()
        return [IkSolution(rows[row].copy(), True, *errors[row]) for row in kept]

    def _add(self, key: Any, sizes: dict[str, int], options: IkOptions) -> IkSolver:
        if len(self) > _KEPT_SOLVERS:  # A caller may pass another tool each time.
            self.clear()
        return self.setdefault(key, IkSolver(self._model, self._kernels, sizes, options))

    def _prepare(self, target: Any, link: Links, options: IkOptions) -> tuple[IkSolver, Array]:
        """The solver for these arguments, and the target as it takes it."""
        targets = _flat_targets(target, link)
        sizes = {name: array.shape[-1] for name, array in targets.items()}
        key = _frozen((sizes, options))
        solver = self.get(key) or self._add(key, sizes, options)
        if len(targets) == 1:
            return solver, targets.popitem()[1]
        batch = batch_shape({f'the target of {name!r}': x for name, x in targets.items()})
        parts = [np.broadcast_to(x, (*batch, x.shape[-1])) for x in targets.values()]
        return solver, np.concatenate(parts, axis=-1)


def _whole_turns(gaps: Array, is_periodic: ArrayLike) -> Array:
    return np.where(is_periodic, TURN * np.round(gaps / TURN), 0.0)


def _flat_targets(target: Any, link: Links) -> dict[str, Array]:
    """By link name, its target of shape (3,) or (16,), with a leading N for a batch."""
    if isinstance(link, str):
        return {link: _flat_target('target', target)}
    if not isinstance(link, list | tuple) or not all(isinstance(name, str) for name in link):
        raise ArgumentError(f'link must be a name or a list of names, not {link!r:.60}')
    if not link or len(set(link)) < len(link):
        raise ArgumentError('link must name at least one link, and each only once')
    is_listed = isinstance(target, list | tuple) or np.ndim(target) > 0
    if not is_listed or len(target) != len(link):
        raise ArgumentError(f'target must be a list with a target for each of {len(link)} links')
    return {name: _flat_target(f'target[{i}]', target[i]) for i, name in enumerate(link)}


def _flat_target(name: str, target: ArrayLike) -> Array:
    array = real_array(name, target)
    is_pose = array.ndim in (2, 3) and array.shape[-2:] == (4, 4)
    if not is_pose and (array.ndim not in (1, 2) or array.shape[-1] != 3):
        raise ArgumentError(
            f'{name} must be a pose of shape (4, 4) or a point of shape (3,), with a leading N '
            f'for a batch, but has shape {array.shape}'
        )
    require_finite(name, array)
    return array.reshape(*array.shape[:-2], 16) if is_pose else array


def _not_rigid(name: str) -> ArgumentError:
    return ArgumentError(
        f'{name} is not a rigid pose: it needs a rotation, to five decimals, in its upper left '
        '3x3 block and 0 0 0 1 in its last row'
    )


def _frozen(value: Any) -> Any:
    """A hashable copy of an option. It is taken before the option is checked."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return Mapping, _frozen(list(value.items()))
    if isinstance(value, list | tuple | set):
        return tuple(map(_frozen, value))
    if isinstance(value, np.ndarray | np.generic):
        return _frozen(value.tolist())
    raise ArgumentError(f'an option must be made of names, numbers or arrays, not {value!r:.60}')


def _by_link(name: str, option: Any, links: list[str]) -> dict[str, Any]:
    if not isinstance(option, Mapping):
        return dict.fromkeys(links, option)
    for link in option:
        if link not in links:
            raise ArgumentError(f'{name}: {unknown("link", link, links)}')
    return {link: option.get(link) for link in links}


def _task(body: int, size: int, axes: Any) -> FrameTask:
    valid = AXES if size == 16 else AXES[:3]
    if axes is None:
        axes = valid
    if not isinstance(axes, list | tuple | set) or not axes:
        raise ArgumentError(f'axes must be a list of at least one of {", ".join(valid)}')
    for axis in axes:
        if axis not in valid:
            raise ArgumentError(unknown('axis' if size == 16 else 'axis of a point', axis, valid))
    linear = tuple(index for index in range(3) if AXES[index] in axes)
    angular = tuple(index for index in range(3) if AXES[3 + index] in axes)
    return FrameTask(body, linear, angular, size)


def _checked_tolerance(tolerance: float) -> float:
    tolerance = finite_number('tolerance', tolerance)
    if tolerance < _FINEST_TOLERANCE:
        raise ArgumentError(f'tolerance must be at least {_FINEST_TOLERANCE:g}, not {tolerance:g}')
    # The kernel compares 2 sin(angle / 2), which is a little less than the angle.
    return 2.0 * math.sin(0.5 * tolerance) if tolerance < math.pi else tolerance


def _idle_places(
    model: Model, chains: Chains, tasks: list[FrameTask], tools: list[Array]
) -> list[int]:
    """The entries of q that change nothing that counts, as a wrist that only spins a point."""
    tree = model.tree
    anywhere = chains.home + np.sin(np.arange(1.0, tree.nq + 1.0))
    mechanism = Mechanism.unpack(tree, pack(model))
    poses = world_poses(tree, relative_poses(mechanism, anywhere.tolist()))
    rows = []
    for task, matrix in zip(tasks, tools, strict=True):
        if len(task.angular) == 1:  # Once the tool is tilted, a turn about any axis can count.
            task = task._replace(angular=(0, 1, 2))
        tool = Transform.from_rows(matrix.ravel().tolist())
        linear, angular = frame_residuals(tree, poses, task, tool, poses[task.body] @ tool)
        rows += [residual.row for residual in (*linear, *angular)]
    is_idle = np.abs(rows).max(axis=0) < 1e-9
    single = (body for body in chains.bodies if not body.has_quaternion)
    return [body.position_ratios[0][0] for body in single if is_idle[body.ratios[0][0]]]


def _typical_length(model: Model, tasks: list[FrameTask], tools: list[Array]) -> float:
    """A length, in m, that grows with the longest chain, so that a finger solves as an arm does."""
    reaches = []
    for task, tool in zip(tasks, tools, strict=True):
        bodies = carrying_bodies(model.tree, task.body)[:-1]
        offsets = [tool[:3, 3].tolist(), *(body.placement[3::4] for body in bodies)]
        reaches.append(sum(math.hypot(*offset) for offset in offsets))
    return 0.5 * max(reaches) if max(reaches) > 1e-4 else 1.0
