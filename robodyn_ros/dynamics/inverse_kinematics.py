"""Inverse kinematics by Levenberg-Marquardt steps within the joint limits, with restarts.

A descent repeats one damped least-squares step until it solves the problem or stalls. `solve`
descends from the given position, then from others, and last refines the best that it has seen.
The loops are part of the trace, so a whole search is one call of one kernel.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from robodyn_ros.dynamics.kinematics import joint_columns, relative_poses, world_poses
from robodyn_ros.dynamics.least_squares import damped_least_squares, dot
from robodyn_ros.dynamics.manifold import normalized, position_rates
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.pose_errors import FrameTask, Residual, frame_residuals, read_target
from robodyn_ros.dynamics.rnea import inverse_dynamics
from robodyn_ros.dynamics.scalars import Scalar, Scalars, clip, magnitude, maximum, minimum, sqrt
from robodyn_ros.dynamics.spatial import Transform
from robodyn_ros.kernels.control_flow import loop, select
from robodyn_ros.kernels.derivatives import rates_of
from robodyn_ros.model.tree import Tree

_TURN = 2.0 * math.pi
_UNKNOWN = 1e300
# Below this cost, a stalled descent from the caller's position is taken up again.
_CLOSE = 1e-4
# The damping is a gain times the cost. It vanishes at a solution, so the last steps are Newton's.
_LEAST_GAIN = 0.01
_LEAST_DAMPING = 1e-14
# The steps aim at this share of an effort limit, so that they cross the limit and end within it.
_EFFORT_AIM = 0.999
# With a posture, this many restarts are compared before the nearest to it is taken.
_COMPARED = 32
# The longest move toward a posture between two descents, in rad or m.
_LONGEST_SLIDE = 0.3


class IkProblem(NamedTuple):
    """All that shapes a solver's kernel.

    Attributes:
        tasks: What is asked of each link.
        speeds: The entries of v that move those links.
        periodic: The entries of q at which a whole turn changes nothing.
        loaded: The entries of v whose torque must stay within its limit.
        has_posture: Whether a posture is preferred.
    """

    tasks: tuple[FrameTask, ...]
    speeds: tuple[int, ...]
    periodic: tuple[int, ...]
    loaded: tuple[int, ...]
    has_posture: bool


class IkValues(NamedTuple):
    """A solver's run-time values. They may change without a new kernel.

    Attributes:
        tolerance: The largest error of a solution, in m and in rad.
        restarts: The most descents after the first.
        steps: The most steps in one descent.
        length: The position error, in m, that weighs as much as a radian.
        tools: For each task in turn, the 12 entries of the tool's pose on its body.
        lower: For each entry of q, its lower limit.
        upper: Likewise, its upper limit.
        spread: For each entry of q, the width of the interval that restarts are drawn from.
        efforts: For each of `IkProblem.loaded`, its limit in N·m or N.
    """

    tolerance: Scalar
    restarts: Scalar
    steps: Scalar
    length: Scalar
    tools: Scalars
    lower: Scalars
    upper: Scalars
    spread: Scalars
    efforts: Scalars

    def pack(self) -> list[Scalar]:
        """Return the values as one flat list."""
        return [*self[:4], *self.tools, *self.lower, *self.upper, *self.spread, *self.efforts]

    @classmethod
    def unpack(cls, tree: Tree, problem: IkProblem, values: Scalars) -> IkValues:
        """Undo `pack`, for the values of this problem or symbols for them."""
        remaining = iter(values[4:])
        sizes = [12 * len(problem.tasks), tree.nq, tree.nq, tree.nq, len(problem.loaded)]
        return cls._make([*values[:4], *(list(islice(remaining, size)) for size in sizes)])

    @staticmethod
    def count_for(tree: Tree, problem: IkProblem) -> int:
        """Return the length of what `pack` gives for this problem."""
        return 4 + 12 * len(problem.tasks) + 3 * tree.nq + len(problem.loaded)


class _Candidate(NamedTuple):
    """A position with its squared errors. Of two, the lower score is better. Below zero solves."""

    score: Scalar
    position_error: Scalar
    orientation_error: Scalar
    q: Scalars


class _Request(NamedTuple):
    """One call's arguments, and the lower end of the interval that restarts are drawn from."""

    targets: list[Scalars]
    posture: Scalars
    window: Scalars


class _Policy(NamedTuple):
    """How one descent behaves.

    Attributes:
        progress: A step is poor unless it takes the cost below this share of the lowest so far.
        patience: The descent ends once more steps than this were poor. It is no whole number, so
            that rounding cannot decide.
        wraps: 1 if a joint may pass a limit by turning to the other end of its range, or else 0.
        tolerance: Replaces the caller's tolerance, if that is larger.
    """

    progress: Scalar
    patience: Scalar
    wraps: Scalar
    tolerance: Scalar = _UNKNOWN


class _Descent(NamedTuple):
    """The state between two steps. The cost is the sum of the squared residuals."""

    q: Scalars
    best: _Candidate
    last_cost: Scalar = _UNKNOWN
    gain: Scalar = 0.3
    poor_steps: Scalar = 0.0


class _Restarts(NamedTuple):
    """The state between two restarts. A phase, from 0 to 1, is a joint's place in its window."""

    best: _Candidate
    phases: Scalars
    left_to_compare: Scalar


class _Slide(NamedTuple):
    """The state between two moves toward the posture, with the share of the way to try next."""

    best: _Candidate
    share: Scalar


_NEARBY = _Policy(progress=0.8, patience=4.5, wraps=0.0)
_RESTARTED = _Policy(progress=0.7, patience=1.5, wraps=1.0)
_REFINING = _Policy(progress=1.0 - 1e-6, patience=40.5, wraps=0.0)
# Distances to a posture are compared, so the error left in the pose must not show in them.
_PRECISE = _NEARBY._replace(tolerance=1e-10)


class IkSearch:
    """The search for one problem, to be run once on the symbols of a trace.

    Args:
        mechanism: The robot's tree and values.
        problem: What is asked.
        values: Its run-time values.
    """

    def __init__(self, mechanism: Mechanism, problem: IkProblem, values: IkValues) -> None:
        self._mechanism = mechanism
        self._tree = tree = mechanism.tree
        self._problem = problem
        self._values = values
        self._steps = loop(self._step)
        self._units = np.eye(tree.nv)[list(problem.speeds)].tolist()
        bodies = [x for x in tree.bodies if x.ratios and x.ratios[0][0] in problem.speeds]
        self._moved = sorted({index for body in bodies for index, _ in body.position_ratios})
        self._sliding = {
            speed
            for body in bodies
            for speed, motion in joint_columns(body)
            if not any(motion.angular)
        }
        # By entry of v, its entry of q. Ball and floating joints have no limits, and are left out.
        self._places = {
            body.ratios[0][0]: body.position_ratios[0][0]
            for body in bodies
            if not body.has_quaternion
        }

    def solve(self, q: Scalars, target: Scalars, posture: Scalars = ()) -> list[Scalar]:
        """Search for a position at which every tool is at its target.

        Args:
            q: Where to start, in rad or m, length nq.
            target: For each task in turn, a point or a 4x4 pose by rows, in the world.
            posture: The position to prefer, like q, or empty if the problem has none.

        Returns:
            The best position found. Then 1 if it is a solution and otherwise 0; the largest
            position error in m; the largest orientation error, as 2 sin(angle / 2); and the
            targets' defect, from `read_target`.
        """
        values = self._values
        start = self._limited(q)
        limits = zip(start, values.spread, values.lower, values.upper, strict=True)
        window = [
            maximum(minimum(x - 0.5 * spread, upper - spread), lower)
            for x, spread, lower, upper in limits
        ]
        remaining = iter(target)
        read = [read_target(list(islice(remaining, x.target_size))) for x in self._problem.tasks]
        request = _Request([pose.rows() for pose, _ in read], list(posture), window)
        best = self._descend(values.steps, start, request, _NEARBY)
        # Next to a singularity or a limit, the nearby solution takes many small steps.
        is_close = minimum(best.score, _CLOSE - best.score)
        best = self._refined(is_close, best, request)

        restarts = select(best.score, values.restarts, 0.0)
        if posture:
            # A search that starts at the posture has no other position to stay near.
            restarts = select(self._distance(q, posture), restarts, values.restarts)
        first = _Restarts(best, [0.5] * len(self._moved), _COMPARED - 0.5 if posture else 0.0)
        best = loop(self._restart)(restarts, first, request).best
        best = self._refined(best.score, best, request)
        if posture:
            slides = select(best.score, 0.0, values.steps)
            # A precise solution replaces this one, whose distance is not comparable.
            rough = best._replace(score=maximum(best.score, -1.0 / _UNKNOWN))
            best = _better(rough, self._descend(slides, best.q, request, _PRECISE))
            best = loop(self._slide)(slides, _Slide(best, 1.0), request).best
        # If the cost overflowed at every step, nothing was found, and the kernel must say so.
        solved = select(-best.score, 1.0, select(best.score - 0.5 * _UNKNOWN, math.nan, 0.0))
        # The position has been judged, so a turn that passes a limit is undone, and not cut short.
        ends = zip(best.q, self._turned(best.q, window), values.lower, values.upper, strict=True)
        found = [select(maximum(lower - x, x - upper), old, x) for old, x, lower, upper in ends]
        errors = [sqrt(best.position_error), sqrt(best.orientation_error)]
        defect = reduce(maximum, (defect for _, defect in read))
        return [*found, solved, *errors, defect]

    def _descend(self, most: Scalar, q: Scalars, request: _Request, policy: _Policy) -> _Candidate:
        unknown = _Candidate(_UNKNOWN, _UNKNOWN, _UNKNOWN, q)
        return self._steps(most, _Descent(q, unknown), (request, policy)).best

    def _refined(self, is_wanted: Scalar, best: _Candidate, request: _Request) -> _Candidate:
        """If `is_wanted` is above zero, descend for as long as that gains anything."""
        most = select(is_wanted, 3.0 * self._values.steps, 0.0)
        return _better(best, self._descend(most, best.q, request, _REFINING))

    def _step(self, state: _Descent, fixed: tuple[_Request, _Policy]) -> tuple[_Descent, Scalar]:
        """Judge a position, and take one Levenberg-Marquardt step from it."""
        request, policy = fixed
        residuals, position_error, orientation_error = self._pose_residuals(state.q, request)
        overloads, load = self._load_residuals(state.q)
        residuals += overloads
        errors = [residual.error for residual in residuals]
        cost = dot(errors, errors)

        error = select(load - 1.0, _UNKNOWN, maximum(position_error, orientation_error))
        # The margin covers the rounding in anyone else's forward kinematics.
        tolerance = 0.99 * minimum(self._values.tolerance, policy.tolerance)
        if_solved = -1.0 / (1.0 + self._distance(state.q, request.posture))
        score = select(tolerance * tolerance - error, if_solved, cost)
        best = _better(state.best, _Candidate(score, position_error, orientation_error, state.q))

        poor_steps = state.poor_steps + select(policy.progress * state.best.score - cost, 0.0, 1.0)
        # A step that raised the cost is kept, as it may leave a local minimum. The next is shorter.
        lowered = maximum(0.5 * state.gain, _LEAST_GAIN)
        gain = select(cost - 1.000001 * state.last_cost, 4.0 * state.gain, lowered)
        # Far from the target, the curvature that the step ignores grows only as the error does.
        damping = gain * minimum(cost, 3.0 * sqrt(cost)) + _LEAST_DAMPING
        change = self._change(state.q, residuals, damping)
        moved = self._moved_by(state.q, change)
        q = self._limited(self._turned(moved, request.window, policy.wraps))
        goes_on = select(score, policy.patience - poor_steps, 0.0)
        return _Descent(q, best, cost, gain, poor_steps), goes_on

    def _restart(self, state: _Restarts, request: _Request) -> tuple[_Restarts, Scalar]:
        """Descend from the next point of a fixed sequence, which fills the window evenly."""
        phases = [x + stride for x, stride in zip(state.phases, _strides(), strict=False)]
        phases = [select(x - 1.0, x - 1.0, x) for x in phases]
        q = list(state.best.q)
        for index, phase in zip(self._moved, phases, strict=True):
            q[index] = request.window[index] + phase * self._values.spread[index]
        found = self._descend(self._values.steps, self._limited(q), request, _RESTARTED)
        best = _better(state.best, found)
        left = state.left_to_compare - 1.0
        return _Restarts(best, phases, left), maximum(best.score, left)

    def _slide(self, state: _Slide, request: _Request) -> tuple[_Slide, Scalar]:
        """Move a solution toward the posture, in the null space of the tasks, and solve again."""
        q = state.best.q
        gap = self._gap(q, request.posture)
        rates = [position_rates(self._tree, q, unit) for unit in self._units]
        pull = [dot(rate, gap) / dot(rate, rate) for rate in rates]
        residuals, _, _ = self._pose_residuals(q, request)
        rows = [[row[speed] for speed in self._problem.speeds] for _, row in residuals]
        motion = [dot(row, pull) for row in rows]
        harmful = damped_least_squares(list(zip(*rows, strict=True)), motion, 1e-12)
        free = [x - y for x, y in zip(pull, harmful, strict=True)]
        length = sqrt(dot(free, free))
        share = minimum(state.share, _LONGEST_SLIDE / (length + 1e-12))
        moved = self._limited(self._moved_by(q, [x * share for x in free]))
        found = self._descend(self._values.steps, moved, request, _PRECISE)
        share = share * select(state.best.score - found.score, 1.2, 0.4)
        return _Slide(_better(state.best, found), share), share * length - 1e-7

    def _pose_residuals(
        self, q: Scalars, request: _Request
    ) -> tuple[list[Residual], Scalar, Scalar]:
        """The weighted residuals, and the largest squared errors of position and of orientation."""
        poses = world_poses(self._tree, relative_poses(self._mechanism, q))
        weight = 1.0 / self._values.length
        residuals = []
        position_errors = []
        orientation_errors = []
        for index, task in enumerate(self._problem.tasks):
            tool = Transform.from_rows(self._values.tools[12 * index : 12 * index + 12])
            target = Transform.from_rows(request.targets[index])
            linear, angular = frame_residuals(self._tree, poses, task, tool, target)
            residuals += [Residual(e * weight, [x * weight for x in row]) for e, row in linear]
            residuals += angular
            position_errors.append(sum((error * error for error, _ in linear), 0.0))
            orientation_errors.append(sum((error * error for error, _ in angular), 0.0))
        return residuals, reduce(maximum, position_errors), reduce(maximum, orientation_errors)

    def _load_residuals(self, q: Scalars) -> tuple[list[Residual], Scalar]:
        """How far each holding torque is past its limit, and the largest share of one in use."""
        if not self._problem.loaded:
            return [], 0.0
        tree = self._tree
        rest = [0.0] * tree.nv
        torques = inverse_dynamics(self._mechanism, q, rest, rest)
        limits = zip(self._problem.loaded, self._values.efforts, strict=True)
        shares = [torques[index] * (1.0 / limit) for index, limit in limits]
        excesses = [share - clip(share, _EFFORT_AIM) for share in shares]
        rows = [[0.0] * tree.nv for _ in shares]
        for speed, unit in zip(self._problem.speeds, self._units, strict=True):
            slopes = rates_of(excesses, q, position_rates(tree, q, unit))
            for row, slope in zip(rows, slopes, strict=True):
                row[speed] = slope
        residuals = [Residual(-excess, row) for excess, row in zip(excesses, rows, strict=True)]
        return residuals, reduce(maximum, map(magnitude, shares))

    def _change(self, q: Scalars, residuals: list[Residual], damping: Scalar) -> list[Scalar]:
        """The damped step of each moving joint. One that presses on a limit rests."""
        values = self._values
        errors = [residual.error for residual in residuals]
        columns = []
        scales = []
        for speed in self._problem.speeds:
            column = [residual.row[speed] for residual in residuals]
            scale = 1.0
            if speed in self._sliding:
                # Sliding is linear, so a far target calls for no more damping.
                scale = values.length * sqrt(1.0 + 100.0 * damping)
            if speed in self._places:
                place = self._places[speed]
                below_upper = values.upper[place] - q[place]
                above_lower = q[place] - values.lower[place]
                room = select(dot(column, errors), below_upper, above_lower)
                scale = select(room - 1e-9, scale, 0.0)
            columns.append([entry * scale for entry in column])
            scales.append(scale)
        scaled = damped_least_squares(columns, errors, damping)
        return [x * scale for x, scale in zip(scaled, scales, strict=True)]

    def _moved_by(self, q: Scalars, change: Scalars) -> list[Scalar]:
        by_speed = dict(zip(self._problem.speeds, change, strict=True))
        v = [by_speed.get(index, 0.0) for index in range(self._tree.nv)]
        return [x + rate for x, rate in zip(q, position_rates(self._tree, q, v), strict=True)]

    def _turned(self, q: Scalars, window: Scalars, wraps: Scalar = 1.0) -> list[Scalar]:
        """The position after a whole turn of each joint that this brings nearer to its window."""
        result = list(q)
        for index in self._problem.periodic:
            offset = q[index] - (window[index] + 0.5 * self._values.spread[index])
            turn = select(offset - math.pi, -_TURN, select(-offset - math.pi, _TURN, 0.0))
            result[index] += turn * wraps
        return result

    def _limited(self, q: Scalars) -> list[Scalar]:
        """The position with its moving joints within their limits, and their quaternions unit."""
        values = self._values
        unit = normalized(self._tree, q)
        result = list(q)
        for index in self._moved:
            result[index] = maximum(minimum(unit[index], values.upper[index]), values.lower[index])
        return result

    def _gap(self, q: Scalars, posture: Scalars) -> list[Scalar]:
        """posture − q at the moving entries, with the nearer of each quaternion's two signs."""
        goal = normalized(self._tree, posture)
        for place in self._tree.quaternions:
            sign = select(dot(goal[place], q[place]), 1.0, -1.0)
            goal[place] = [x * sign for x in goal[place]]
        return [goal[i] - q[i] if i in self._moved else 0.0 for i in range(len(q))]

    def _distance(self, q: Scalars, posture: Scalars) -> Scalar:
        """The squared distance to the posture, or zero without one."""
        gap = self._gap(q, posture) if posture else []
        return minimum(dot(gap, gap), 1e100)  # An overflow must not cost a solution its score.


def _better(old: _Candidate, new: _Candidate) -> _Candidate:
    margin = old.score - new.score
    score, position_error, orientation_error, *q = (
        select(margin, x, y) for x, y in zip([*new[:3], *new.q], [*old[:3], *old.q], strict=True)
    )
    return _Candidate(score, position_error, orientation_error, q)


def _strides() -> Iterator[float]:
    """The fractions of the primes' square roots. No ratio of whole numbers relates any of them."""
    primes = (n for n in count(2) if all(n % factor for factor in range(2, math.isqrt(n) + 1)))
    return (math.sqrt(prime) % 1.0 for prime in primes)
