"""The services that compute something. Each runs in a worker, on a snapshot of the loop."""

import math
import traceback
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from robodyn_interfaces import srv
from robodyn_ros.control import queries
from robodyn_ros.control.queries import Snapshot, vector_or_zeros
from robodyn_ros.control.trajectory_effort import trajectory_effort
from robodyn_ros.errors import ArgumentError, RobodynError
from robodyn_ros.motion.trajectory import Waypoints
from robodyn_ros.node.ik_service import inverse_kinematics
from robodyn_ros.node.mailboxes import RequestDesk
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


class ComputingServices:
    """They are offered from now until `close`.

    Args:
        snapshot: Raises RobodynError while there is no robot.
    """

    def __init__(self, node: Any, snapshot: Callable[[], Snapshot]) -> None:
        self._logger = node.get_logger()
        self._snapshot = snapshot
        self._process = SideProcess()
        self._ik_process = SideProcess()
        # Simulations queue apart, so that a long one does not hold up a mass matrix.
        quick = Worker(self._logger, 'queries', _MOST_QUERIES)
        slow = Worker(self._logger, 'simulations', _MOST_SIMULATIONS)
        searches = Worker(self._logger, 'inverse kinematics', _MOST_QUERIES)
        search = partial(inverse_kinematics, self._ik_process)
        services: list[tuple[str, Any, Answer, Worker]] = [
            ('~/mass_matrix', srv.MassMatrix, _mass_matrix, quick),
            ('~/inverse_dynamics', srv.InverseDynamics, _inverse_dynamics, quick),
            ('~/forward_dynamics', srv.ForwardDynamics, _forward_dynamics, quick),
            ('~/trajectory_effort', srv.TrajectoryEffort, _trajectory_effort, quick),
            ('~/simulate', srv.Simulate, partial(_simulate, self._process), slow),
            ('~/inverse_kinematics', srv.InverseKinematics, search, searches),
        ]
        handlers = {
            name: (kind, partial(self._take, kind, answer, worker))
            for name, kind, answer, worker in services
        }
        self._desk = RequestDesk(node, handlers)

    def close(self) -> None:
        """Requests that still wait are not answered."""
        self._desk.close()
        self._process.close()
        self._ik_process.close()

    def _take(
        self, kind: Any, answer: Answer, worker: Worker, request: Any, send: Callable[[Any], None]
    ) -> None:
        reply = kind.Response(success=True)

        def refuse(error: Exception) -> None:
            reply.success = False
            reply.message = str(error) or type(error).__name__

        def job() -> None:
            try:
                answer(now, request, reply)
            except Exception as error:
                if not isinstance(error, RobodynError):
                    self._logger.error(f'a service failed:\n{traceback.format_exc()}')
                refuse(error)
            send(reply)

        try:
            now = self._snapshot()
            reply.joint_names = now.arm.names
            worker.submit(job)
        except RobodynError as error:
            refuse(error)
            send(reply)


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
