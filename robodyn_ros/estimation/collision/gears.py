"""What the detector knows of the gears: their memory, their drift, and when they cannot be known.

*Drift.* A Kalman filter for each joint explains the observer's residual as

    residual = bias - drift · friction,

where `friction` is all that the model's drives lose. The drift corrects the model. The bias is
never subtracted. It is quick, so it takes up any push before the drift can: only an error that
reverses with the motion, as friction does, is learned.

*Sticking.* A gear at rest holds any torque up to its dry friction, and so does one that has not yet
travelled far since it reversed.

*Jolt.* At an abrupt stop the links ring, and effort and velocity arrive out of step. The jolt is
the quick part of M a, which that error grows with.
"""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.dynamics import friction, hysteresis
from robodyn_ros.dynamics.kinematics import combine
from robodyn_ros.dynamics.mechanism import Mechanism, pack, parameter_count
from robodyn_ros.dynamics.rnea import inertial_torque
from robodyn_ros.dynamics.scalars import Scalar, Scalars, clip, magnitude, maximum, minimum, sin
from robodyn_ros.kernels.jointwise import row_slices
from robodyn_ros.kernels.kernel import BoundKernel, Kernel, like
from robodyn_ros.kernels.program import trace
from robodyn_ros.model.drive import DRIVE_TERMS, Drive
from robodyn_ros.model.joints import THRESHOLD_COEFFICIENTS
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_unit

_STUCK_BELOW = 0.02  # In rad/s.
_USUAL_SPEED = 0.5  # In rad/s. The friction at this speed is the unit of the filter's noise.
_NOISE = 0.1**2 * 0.3  # The model errs by a tenth of that friction, for 0.3 s at a time.
_LARGEST_SURPRISE = 0.5  # A sudden error beyond this is a contact, even if no threshold says so.
_FIRST_VARIANCE = 0.1**2  # Of the drift, when nothing is known.
_DRIFT_TIME = 10.0  # In s: about how long each estimate takes to follow a change.
_BIAS_TIME = 1.5
_LEAST_UNLEARNED = 0.15  # Of the joint's `drift`: the estimate lags behind a gear that warms.


class Allowances(NamedTuple):
    """What widens one joint's thresholds, in N·m or N. Each decays as its error leaves the filters.

    Attributes:
        jolt: |M a low-passed at 100/s, less the same low-passed at 15/s|.
        sticking: The friction that the gears may be holding.
        unlearned: The drift of the friction that the filter may not have found yet.
    """

    jolt: Scalar
    sticking: Scalar
    unlearned: Scalar


class _Drift(NamedTuple):
    """One joint's Kalman filter. The variances of the bias are in units of its usual friction."""

    drift: Scalar = 0.0
    bias: Scalar = 0.0
    drift_variance: Scalar = _FIRST_VARIANCE
    covariance: Scalar = 0.0
    bias_variance: Scalar = 0.0


class _Timing(NamedTuple):
    """The step's weight in s, the filters' shares of the way, and two switches that are 0 or 1."""

    step: Scalar
    fast_share: Scalar
    slow_share: Scalar
    goes_on: Scalar
    learns: Scalar


# The rows of the table. The gears' memory follows them.
_ROWS = (*Allowances._fields, 'torque', 'added', 'fast_inertial', 'slow_inertial', *_Drift._fields)


def needs_watching(model: Model) -> bool:
    """Tell whether the model has gear terms, or thresholds that need what a `GearWatch` gives."""
    joints = model.coordinate_joints()
    lengths = (len(values) for joint in joints for values in joint.thresholds.values())
    has_allowances = max(lengths, default=0) > len(THRESHOLD_COEFFICIENTS)
    return model.tree.has_gear_terms or has_allowances or any(joint.drift for joint in joints)


def held_friction(drive: Drive, load: Scalar) -> Scalar:
    """Compute how far the friction of a gear at rest may be from the model's, in N·m or N.

    Args:
        drive: Its values.
        load: The gravity torque on it, in N·m or N.
    """
    remembered = sum(friction.memory_limits(drive, load))
    # What the model takes the gear to hold may be held the other way.
    return maximum(magnitude(drive.friction) + remembered, 1.5 * remembered)


class GearWatch:
    """Corrects the model's torque for the gears' memory and drift, and finds the `Allowances`.

    Args:
        robot: The calibrated model, with the joints in use only.
        terms: Those of `TERMS` that the driver's effort includes.
        earlier: A watch of the same joints to go on from, if any.
    """

    def __init__(self, robot: Robot, terms: frozenset[str], earlier: 'GearWatch | None') -> None:
        bound = _bound_kernel(robot, terms)
        self._advance = bound.fastest_call()
        self._table: Array = np.zeros(bound.program.shape)
        if earlier and earlier._table.shape == self._table.shape:
            self._table = earlier._table
        self._rows = row_slices(_ROWS, robot.nv)
        self._rows['allowances'] = slice(len(Allowances._fields) * robot.nv)

    def row(self, name: str) -> Array:
        """Return a view of one result of the last step.

        Args:
            name: 'drift', as a share of the friction; 'added', the correction of the model's
                torque in N·m or N; or 'allowances', the table of `Allowances`.
        """
        return self._table[self._rows[name]]

    def advance(
        self, timing: Scalars, before: Scalars, after: Scalars, middle: Scalars, *torques: Array
    ) -> Array:
        """Take in the step between two samples, and return the corrected torque over it.

        Args:
            timing: The step's weight in s; the shares of the observer's fast and slow filters; zero
                to forget all, or else one; and zero to learn no drift, or else one.
            before: The table of `JointSample` at the step's start.
            after: The same at its end.
            middle: The position, velocity, acceleration and effort over the step, end to end.
            *torques: The model's torque without a history, and the observer's last output.
        """
        self._table = self._advance(timing, self._table, before, after, middle, *torques)
        return self._table[self._rows['torque']]


# Remembered, so that a monitor which was made in advance leaves `set_robot` no model to bind.
@functools.lru_cache(maxsize=4)
def _bound_kernel(robot: Robot, terms: frozenset[str]) -> BoundKernel:
    model = robot.model
    if unmeasured := set(DRIVE_TERMS) - terms:
        model = model.with_scaled_drives(**dict.fromkeys(unmeasured, 0.0))
    units = [joint_unit(model.joint_of(body)) for body, _ in model.tree.drives]
    limits = [joint.drift for joint in model.coordinate_joints()]
    kernel = _kernel(model.tree, 'inertia' in terms)
    return BoundKernel(kernel, [*pack(model), *limits, *units], like(robot.backend))


@functools.lru_cache(maxsize=8)
def _kernel(tree: Tree, has_inertia: bool) -> Kernel:
    nv = tree.nv
    count = parameter_count(tree)

    def rows(table: Scalars) -> list[Scalars]:
        return [table[start : start + nv] for start in range(0, len(table), nv)]

    def function(parameters: Scalars, shared: Scalars, table: Scalars, *inputs: Scalars) -> Scalars:
        mechanism = Mechanism.unpack(tree, parameters)
        limits = parameters[count : count + nv]
        timing = _Timing(*shared)
        before, after, (q, v, a, _), (torque,), (residual,) = map(rows, inputs)
        memory, mean = _memory(mechanism, timing, table[len(_ROWS) * nv :], before, after)
        added = hysteresis.memory_torque(mechanism, mean, q, v)
        remembering = replace(mechanism.with_scaled_drives(spring=0.0), memory=mean)
        losses = friction.drive_torques(remembering, q, v, [0.0] * nv)
        stuck, usual = _sticking(remembering, parameters[count + nv :], q, before[1], after[1])
        inertial = inertial_torque(mechanism, q, a) if has_inertia else [0.0] * nv
        columns = []
        for j in range(nv):
            was = dict(zip(_ROWS, table[j::nv], strict=False))
            fast = was['fast_inertial'] + timing.fast_share * (inertial[j] - was['fast_inertial'])
            slow = was['slow_inertial'] + timing.slow_share * (fast - was['slow_inertial'])
            earlier = _Drift(*(was[name] for name in _Drift._fields))
            error = (was['sticking'] + was['jolt']) / usual[j]
            now = _learned(earlier, timing, losses[j] / usual[j], residual[j] / usual[j], error)
            now = now._replace(drift=clip(now.drift, limits[j]))
            sliding = maximum(magnitude(losses[j]) - stuck[j], 0.0)
            unknown = maximum(now.drift_variance * (1.0 / _FIRST_VARIANCE), _LEAST_UNLEARNED)
            peaks = Allowances(
                jolt=magnitude(fast - slow),
                sticking=stuck[j] * (1.0 + maximum(now.drift, 0.0)),
                unlearned=limits[j] * sliding * unknown,
            )
            decay = timing.goes_on * (1.0 - timing.slow_share)
            held = [maximum(peak, was[name] * decay) for name, peak in peaks._asdict().items()]
            correction = added[j] + now.drift * losses[j]
            columns.append([*held, torque[j] + correction, correction, fast, slow, *now])
        return [*(value for row in zip(*columns, strict=True) for value in row), *memory]

    size = len(_ROWS) * nv + 2 * len(tree.drives)
    samples = {'before': 3 * nv, 'after': 3 * nv, 'middle': 4 * nv, 'torque': nv, 'residual': nv}
    inputs = {'the step': len(_Timing._fields), 'table': size, **samples}
    return Kernel(trace(function, count + nv + len(tree.drives), inputs, (size,)))


def _memory(
    mechanism: Mechanism,
    timing: _Timing,
    memory: Scalars,
    before: list[Scalars],
    after: list[Scalars],
) -> tuple[Scalars, Scalars]:
    """The memory at the step's end, and its mean over the step."""
    pairs = zip(hysteresis.settled_memory(mechanism, before[1]), memory, strict=True)
    start = [settled + timing.goes_on * (kept - settled) for settled, kept in pairs]
    # The sine is the step itself, but for a whole turn where an angle wraps.
    travel = [sin(last - first) for first, last in zip(before[0], after[0], strict=True)]
    end = hysteresis.moved_memory(mechanism, start, travel)
    return end, [0.5 * (first + last) for first, last in zip(start, end, strict=True)]


def _sticking(
    mechanism: Mechanism, units: Scalars, q: Scalars, before: Scalars, after: Scalars
) -> tuple[Scalars, Scalars]:
    """For each joint: the friction that its gears may be holding, and their usual friction."""
    tree = mechanism.tree
    stuck = [0.0] * tree.nv
    usual = [1e-6] * tree.nv
    states = friction.drive_states(mechanism, q, after, after)
    for (body, ratios), state, unit in zip(tree.drives, states, units, strict=True):
        drive = mechanism.drives[body.index]
        # The product is negative for a reversal within the step.
        square = maximum(combine(ratios, before) * state.speed, 0.0) / (
            _STUCK_BELOW * unit * _STUCK_BELOW * unit
        )
        travelled = state.memory[1] * state.speed / (magnitude(state.speed) + 1e-9)
        unknown = maximum(1.0 / (1.0 + square * square), minimum(1.0 - travelled, 1.0))
        held = held_friction(drive, state.load)
        for coordinate, ratio in ratios:
            stuck[coordinate] += abs(ratio) * held * unknown
            usual[coordinate] += abs(ratio) * (
                held + magnitude(drive.damping) * _USUAL_SPEED * unit
            )
    return stuck, usual


def _learned(was: _Drift, timing: _Timing, loss: Scalar, residual: Scalar, error: Scalar) -> _Drift:
    """One step of the Kalman filter. The torques are in units of the joint's usual friction.

    The residual already allows for the drift so far. `error` is how far it may be off for other
    reasons.
    """
    was = _Drift(*(x + timing.goes_on * (kept - x) for x, kept in zip(_Drift(), was, strict=True)))
    drift_variance = minimum(
        was.drift_variance + timing.step * (_NOISE / _DRIFT_TIME**2), _FIRST_VARIANCE
    )
    bias_variance = minimum(was.bias_variance + timing.step * (_NOISE / _BIAS_TIME**2), 1.0)
    with_drift = was.covariance - drift_variance * loss
    with_bias = bias_variance - was.covariance * loss
    surprise = residual - was.bias
    error += 10.0 * maximum(magnitude(surprise) - _LARGEST_SURPRISE, 0.0)
    noise = (_NOISE + error * error) / timing.step
    gain = timing.goes_on * timing.learns / (with_bias - with_drift * loss + noise)
    return _Drift(
        drift=was.drift + gain * with_drift * surprise,
        bias=was.bias + gain * with_bias * surprise,
        drift_variance=drift_variance - gain * with_drift * with_drift,
        covariance=was.covariance - gain * with_drift * with_bias,
        bias_variance=bias_variance - gain * with_bias * with_bias,
    )
