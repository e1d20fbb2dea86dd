"""Cartesian impedance: the tool acts as if a spring and a damper tied it to a target."""

from collections.abc import Sequence

from robodyn_ros.dynamics.compliance import DAMPING_PER_CYCLE, FREQUENCY_PER_CYCLE, UNLIMITED, Cycle
from robodyn_ros.dynamics.joints import JOINT_TYPES
from robodyn_ros.dynamics.kinematics import relative_poses, world_poses
from robodyn_ros.dynamics.least_squares import dot, solve_positive
from robodyn_ros.dynamics.pose_errors import FrameTask, frame_residuals, unit_quaternion
from robodyn_ros.dynamics.scalars import Scalar, Scalars, clip, maximum, minimum, sin, sqrt
from robodyn_ros.dynamics.spatial import Transform
from robodyn_ros.dynamics.vectors import Matrix, Vector
from robodyn_ros.kernels.control_flow import select

REQUEST_SIZE = 15
"""One if there is a target, its position and xyzw quaternion in the world, a force and a moment
for the tool to apply, and one if those are in the tool's axes and not the world's."""
_AXES = range(6)
_DAMPING_RATIO = 0.7
_LEAST_DECAY_RATE = 5.0  # In 1/s, so that an axis without stiffness comes to rest too.
# As `DAMPING_PER_CYCLE`, for all the axes that move as one.
_SHARED_DAMPING_PER_CYCLE = 0.3
# A spring bounds what too much compensation can do, so this share may be high. It falls to the
# second as the softest axis goes from these N/m and N·m/rad to nothing.
_FRICTION_SHARE = 0.9
_FREE_FRICTION_SHARE = 0.7
_FIRM_STIFFNESS = (50.0, 3.0)
# The spring's end follows the target at this rate, in 1/s, and at most at these m/s and rad/s.
_FOLLOWING_RATE = 20.0
_TOP_SPEED = 0.5
_TOP_TURN = 1.5
# The natural frequency of the posture's spring in rad/s, and its longest stretch in rad.
_POSTURE_FREQUENCY = 6.0
_POSTURE_STRETCH = 0.5
# Near a singularity the tool's inertia grows without bound. These shares of the mobility are added
# to it, for the dampers and for the null space. No axis counts as heavier than 1000 kg or kg·m².
_DAMPER_REGULARIZATION = 0.02
_NULL_SPACE_REGULARIZATION = 1e-3
_LEAST_MOBILITY = 1e-3


def impedance_feedback(cycle: Cycle, request: Scalars) -> list[Scalar]:
    """Compute what the arm gets besides its holding torque and its limits, in N·m or N.

        Jᵀ (K e - D J v + w) + (M - Jᵀ Λ J) a0 + 0.9 losses(v)

    The error e, the Jacobian J and the wrench w are in the axes of the spring's end, at the tool.
    Λ = (J M⁻¹ Jᵀ)⁻¹ is the tool's inertia, and a0 the acceleration toward the posture. No torque
    is divided by J, so a singularity only takes a direction away.

    The memory ends with the six stiffnesses in force, which a light tool or a slow loop may lower.

    Args:
        cycle: The arm's state and settings.
        request: As `REQUEST_SIZE` describes.
    """
    settings = cycle.settings
    tree = cycle.mechanism.tree
    poses = world_poses(tree, relative_poses(cycle.mechanism, cycle.q))
    mount = Transform.from_rows(settings.tool)
    tool = poses[cycle.tool_body] @ mount
    end = _spring_end(cycle, tool, request)
    task = FrameTask(cycle.tool_body, (0, 1, 2), (0, 1, 2), 16)
    linear, angular = frame_residuals(tree, poses, task, mount, end)
    residuals = linear + angular
    errors = _in_axes(end.rotation, [residual.error for residual in residuals])
    columns = [_in_axes(end.rotation, [r.row[i] for r in residuals]) for i in cycle.joints]
    jacobian = list(zip(*columns, strict=True))
    yielding = [[dot(row, axis) for row in cycle.inverse_mass] for axis in jacobian]
    mobility = [[dot(axis, other) for other in yielding] for axis in jacobian]

    posture = _posture_acceleration(cycle)
    disturbance = [dot(axis, posture) for axis in jacobian]
    undoing = _times_inertia(mobility, disturbance, _NULL_SPACE_REGULARIZATION)
    wanted = _in_axes(end.rotation, _wrench(cycle, tool, request))
    wrench = []
    for axis in _AXES:
        stiffness, damping = _axis_gains(cycle, mobility, axis)
        spring = stiffness * clip(errors[axis], settings.max_error[axis // 3])
        damper = damping * dot(jacobian[axis], cycle.v)
        wrench.append(spring - damper + wanted[axis] - undoing[axis])
        cycle.keep([stiffness])
    losses = cycle.friction_torque(_friction_share(settings.stiffness))
    parts = zip(columns, cycle.inertial_torque(posture), losses, strict=True)
    return [dot(column, wrench) + inertial + friction for column, inertial, friction in parts]


def _friction_share(stiffness: Scalars) -> Scalar:
    """Along a free axis, nothing would stop gears that have less friction than is compensated."""
    firmness: Scalar = 1.0
    for axis in _AXES:
        firmness = minimum(firmness, stiffness[axis] / _FIRM_STIFFNESS[axis // 3])
    return _FREE_FRICTION_SHARE + firmness * (_FRICTION_SHARE - _FREE_FRICTION_SHARE)


def _axis_gains(cycle: Cycle, mobility: Sequence[Scalars], axis: int) -> tuple[Scalar, Scalar]:
    """The stiffness and the damping, each no higher than the loop can keep stable."""
    least_inertia = 1.0 / (mobility[axis][axis] + _LEAST_MOBILITY)
    unit = [float(other == axis) for other in _AXES]
    inertia = _times_inertia(mobility, unit, _DAMPER_REGULARIZATION)[axis]
    frequency = FREQUENCY_PER_CYCLE / cycle.period
    stiffness = minimum(cycle.settings.stiffness[axis], least_inertia * frequency * frequency)
    derived = 2.0 * _DAMPING_RATIO * sqrt(stiffness * inertia)
    given = cycle.settings.damping[axis]
    damping = select(given, given, maximum(derived, _LEAST_DECAY_RATE * inertia))
    share = minimum(_SHARED_DAMPING_PER_CYCLE / _overlap(mobility, axis), DAMPING_PER_CYCLE)
    return stiffness, minimum(damping, least_inertia * share / cycle.period)


def _overlap(mobility: Sequence[Scalars], axis: int) -> Scalar:
    """About how many axes move as one with this, itself included. Their dampers add up.

    That is several on an arm with few joints, at a singularity, and on a light wrist.
    """
    own = [mobility[other][other] + _LEAST_MOBILITY for other in _AXES]
    row = mobility[axis]
    squares = [row[other] * row[other] / own[other] for other in _AXES if other != axis]
    return 1.0 + sum(squares) / own[axis]


def _times_inertia(mobility: Sequence[Scalars], motion: Scalars, share: float) -> list[Scalar]:
    """Λ · motion, with a share of the mobility's diagonal added to it."""
    added = [share * (mobility[axis][axis] + _LEAST_MOBILITY) for axis in _AXES]
    return solve_positive(mobility, added, motion)


def _spring_end(cycle: Cycle, tool: Transform, request: Scalars) -> Transform:
    """Move the spring's end toward the target, so that a step of the target is no step of force."""
    w, vector = unit_quaternion(tool.rotation)
    present = [*tool.translation, *vector, w]
    start = cycle.recall(present)
    last = cycle.recall(present)
    goal = [select(request[0], new, old) for new, old in zip(request[1:8], start, strict=True)]

    side = select(dot(goal[3:], last[3:]), 1.0, -1.0)  # The short way round.
    turned = _approach(last[3:], [side * x for x in goal[3:]], 0.5 * _TOP_TURN, cycle.step)
    length = sqrt(dot(turned, turned))
    quaternion = [x / length for x in turned]
    rotation = JOINT_TYPES['ball'].transform(quaternion).rotation

    # It stays within reach of the tool, so that it never has far to come back.
    lead = Vector(*_approach(last[:3], goal[:3], _TOP_SPEED, cycle.step)) - tool.translation
    kept = (clip(x, cycle.settings.max_error[0]) for x in rotation.apply_transposed(lead))
    position = tool.translation + rotation.apply(Vector(*kept))
    cycle.keep([*start, *position, *quaternion])
    return Transform(rotation, position)


def _approach(last: Scalars, goal: Scalars, top_speed: float, step: Scalar) -> list[Scalar]:
    """One step of a low-pass filter with a speed limit."""
    gap = [to - at for to, at in zip(goal, last, strict=True)]
    rate = minimum(top_speed / sqrt(dot(gap, gap) + 1e-20), _FOLLOWING_RATE)
    share = minimum(rate * step, 1.0)
    return [at + share * rest for at, rest in zip(last, gap, strict=True)]


def _wrench(cycle: Cycle, tool: Transform, request: Scalars) -> list[Scalar]:
    """The wrench that is asked for, smoothed, in the world's axes."""
    given = request[8:14]
    turned = _in_axes(tool.rotation.transposed(), given)
    share = minimum(_FOLLOWING_RATE * cycle.step, 1.0)
    wrench = [
        last + share * (select(request[14], local, world) - last)
        for last, local, world in zip(cycle.recall([0.0] * 6), turned, given, strict=True)
    ]
    cycle.keep(wrench)
    return wrench


def _posture_acceleration(cycle: Cycle) -> list[Scalar]:
    """That of a critically damped spring in each joint."""
    start = cycle.recall(cycle.q[: len(cycle.v)])
    cycle.keep(start)
    accelerations = []
    for i in cycle.joints:
        goal = select(cycle.settings.has_posture[0], cycle.settings.posture[i], start[i])
        error = goal - cycle.q[i]
        # A joint without limits must not unwind whole turns.
        error = select(UNLIMITED - cycle.settings.upper[i], error, sin(error))
        pull = _POSTURE_FREQUENCY * clip(error, _POSTURE_STRETCH)
        accelerations.append(_POSTURE_FREQUENCY * (pull - 2.0 * cycle.v[i]))
    return accelerations


def _in_axes(rotation: Matrix, values: Scalars) -> list[Scalar]:
    """Take a linear and then an angular vector into the axes of a frame with this rotation."""
    linear = rotation.apply_transposed(Vector(*values[:3]))
    return [*linear, *rotation.apply_transposed(Vector(*values[3:]))]
