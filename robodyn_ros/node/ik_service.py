"""Answer ~/inverse_kinematics. The search runs in a side process, and never holds up the loop."""

import math
from typing import Any

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.ik_query import IkQuery, solve_query
from robodyn_ros.control.queries import Snapshot, vector_or_zeros
from robodyn_ros.errors import ArgumentError
from robodyn_ros.model.poses import pose, rotation_from_quaternion
from robodyn_ros.node.messages import flat, joint_state_message
from robodyn_ros.node.side_process import SideProcess
from robodyn_ros.robot.inverse_kinematics import TOLERANCE


def inverse_kinematics(process: SideProcess, now: Snapshot, request: Any, reply: Any) -> None:
    """Fill in the reply to an InverseKinematics request.

    Args:
        process: Where the search runs.
        now: The robot, with its payloads and its measured state.
        request: As InverseKinematics.srv describes it.
        reply: Is filled in. Without a solution, its `message` says why.

    Raises:
        RobodynError: The request is malformed, or has no state while none is measured.
    """
    reply.position_error = reply.orientation_error = math.nan
    start = now.resolve(joint_state_message(request.state))
    posture = vector_or_zeros('posture', request.posture, len(start.q))
    options = {
        'axes': list(request.axes) or None,
        'tool': _matrix('tool', request.tool),
        'posture': posture if len(request.posture) else None,
        'within_effort': request.within_effort,
        'tolerance': request.tolerance or TOLERANCE,
    }
    target = _matrix('target', request.target)
    query = IkQuery(target, request.link, request.solutions or 1, request.nearby_only, options)
    found, cause = process.call(solve_query, start, query)
    reply.success = found[0].success
    reply.message = cause
    reply.position = flat(np.array([solution.q for solution in found]))
    reply.position_error = max(solution.position_error for solution in found)
    reply.orientation_error = max(solution.orientation_error for solution in found)


def _matrix(name: str, message: Any) -> Array:
    point = message.position
    turn = message.orientation
    quaternion = (turn.x, turn.y, turn.z, turn.w)
    if not abs(math.hypot(*quaternion) - 1.0) <= 0.02:
        raise ArgumentError(f'{name}: the length of the quaternion is not 1')
    return pose(rotation_from_quaternion(quaternion), (point.x, point.y, point.z))
