"""The services that compute something. Each runs in a worker, on a snapshot of the loop."""

import math
import traceback
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup

from robodyn_interfaces import srv
from robodyn_ros.control import queries
from robodyn_ros.control.queries import Snapshot, vector_or_zeros
from robodyn_ros.control.trajectory_effort import trajectory_effort
from robodyn_ros.errors import ArgumentError, RobodynError
from robodyn_ros.motion.trajectory import Waypoints
from robodyn_ros.node.messages import (
    append_flat,
    flat,
    joint_state_message,
    problem_messages,
    waypoint,
)
from robodyn_ros.node.side_process import SideProcess
from robodyn_ros.node.worker import Worker

Answer = Callable[[Snapshot, Any, Any], None]
"""Fills in the reply to a request, or raises RobodynError."""

_MOST_QUERIES = 64
_MOST_SIMULATIONS = 8


def offer_services(node: Any, snapshot: Callable[[], Snapshot], process: SideProcess) -> None:
    """Create them on an rclpy node. `snapshot` raises RobodynError while there is no robot."""
    # Simulations queue apart, so that a long one does not hold up a mass matrix.
    quick = Worker(node, 'queries', _MOST_QUERIES)
    slow = Worker(node, 'simulations', _MOST_SIMULATIONS)
    group = ReentrantCallbackGroup()
    for name, kind, answer, worker in (
        ('~/mass_matrix', srv.MassMatrix, _mass_matrix, quick),
        ('~/inverse_dynamics', srv.InverseDynamics, _inverse_dynamics, quick),
        ('~/forward_dynamics', srv.ForwardDynamics, _forward_dynamics, quick),
        ('~/trajectory_effort', srv.TrajectoryEffort, _trajectory_effort, quick),
        ('~/simulate', srv.Simulate, partial(_simulate, process), slow),
    ):
        callback = _callback(node, snapshot, answer, worker)
        node.create_service(kind, name, callback, callback_group=group)


def _callback(node: Any, snapshot: Callable[[], Snapshot], answer: Answer, worker: Worker) -> Any:
    async def callback(request: Any, reply: Any) -> Any:
        try:
            now = snapshot()
            reply.success = True
            reply.joint_names = now.arm.names
            await worker.run(lambda: answer(now, request, reply))
        except Exception as error:
            if not isinstance(error, RobodynError):
                node.get_logger().error(f'a service failed:\n{traceback.format_exc()}')
            reply.success = False
            reply.message = str(error) or type(error).__name__
        return reply

    return callback


def _mass_matrix(now: Snapshot, request: Any, reply: Any) -> None:
    at = now.resolve(joint_state_message(request.state))
    reply.matrix = flat(at.robot().mass_matrix(at.q))


def _inverse_dynamics(now: Snapshot, request: Any, reply: Any) -> None:
    at = now.resolve(joint_state_message(request.state))
    a = vector_or_zeros('acceleration', request.acceleration, len(at.v))
    reply.torque = flat(at.robot().inverse_dynamics(at.q, at.v, a))


def _forward_dynamics(now: Snapshot, request: Any, reply: Any) -> None:
    at = now.resolve(joint_state_message(request.state))
    tau = vector_or_zeros('torque', request.torque, len(at.v))
    reply.acceleration = flat(at.robot().forward_dynamics(at.q, at.v, tau))


def _simulate(process: SideProcess, now: Snapshot, request: Any, reply: Any) -> None:
    at = now.resolve(joint_state_message(request.state))
    fields = request.get_fields_and_field_types().keys() - {'state'}
    options = SimpleNamespace(**{name: getattr(request, name) for name in fields})
    result = process.call(queries.simulate, at, options)
    for name in ('time', 'position', 'velocity', 'energy'):
        append_flat(getattr(reply, name), getattr(result, name))
    reply.problems = problem_messages(result.problems)
    reply.substeps = result.substeps
    error = result.error
    reply.position_error = error.position if error else math.nan
    reply.velocity_error = error.velocity if error else math.nan
    if result.balance:
        append_flat(reply.balance, np.column_stack(result.balance))
    for problem in result.problems:
        if problem.severity == 'error':
            reply.success = False
            reply.message = problem.message


def _trajectory_effort(now: Snapshot, request: Any, reply: Any) -> None:
    trajectory = request.trajectory
    try:
        points = [waypoint(point) for point in trajectory.points]
        checked = Waypoints.checked(trajectory.joint_names, points, now.arm.names)
    except ArgumentError as error:
        raise ArgumentError(f'the trajectory is refused: {error}') from None
    efforts, problems = trajectory_effort(now.arm, checked, now.positions)
    for point, effort in zip(trajectory.points, efforts, strict=True):
        point.effort = flat(effort)
    reply.joint_names = trajectory.joint_names
    reply.trajectory = trajectory
    reply.problems = problem_messages(problems)
