"""Take ~/joint_trajectory, so that a long one holds up neither a stop nor anything else."""

import time
from functools import partial
from typing import Any

from trajectory_msgs.msg import JointTrajectory

from robodyn_ros.control.course import Course
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.control.trajectory_effort import limit_problems
from robodyn_ros.errors import ArgumentError, RobodynError
from robodyn_ros.motion.trajectory import Waypoints, require_count
from robodyn_ros.node.loop import Loop
from robodyn_ros.node.wire import TrajectoryReader
from robodyn_ros.node.worker import Worker
from robodyn_ros.trust.jumps import PERSISTENCE

_DEPTH = 10


class TrajectoryInput:
    """The executor reads a message's head and carries out a stop. A worker reads the points."""

    def __init__(self, node: Any, loop: Loop, reporter: Reporter) -> None:
        self._loop = loop
        self._reporter = reporter
        self._worker = Worker(node.get_logger(), 'trajectories', _DEPTH)
        node.create_subscription(
            JointTrajectory, '~/joint_trajectory', self._take, _DEPTH, raw=True
        )

    def _take(self, data: bytes) -> None:
        try:
            message = TrajectoryReader(data)
            require_count(message.count)
            if message.count:
                stops = self._loop.between_ticks(lambda pipeline: pipeline.stops)
                self._worker.submit(partial(self._follow, message, stops))
            else:
                self._loop.between_ticks(lambda pipeline: pipeline.take_trajectory(None, None))
        except RobodynError as error:
            self._refuse(error)

    def _follow(self, message: TrajectoryReader, stops: int) -> None:
        def start(pipeline: Pipeline) -> list[int]:
            if pipeline.stops != stops:
                raise ArgumentError('the arm was stopped while it was being read')
            if pipeline.arm.names != arm.names:
                raise ArgumentError('the joints changed while it was being read')
            return pipeline.take_trajectory(course, message.stamp * 1e-9 or None)

        try:
            arm = self._loop.arm
            course = Course(arm, Waypoints.checked(message.names, message.points(), arm.names))
            # Just after a simulator's reset, the pose to start from is not yet taken up.
            if self._loop.between_ticks(lambda pipeline: pipeline.check.is_undecided):
                time.sleep(2.0 * PERSISTENCE)
            limited = self._loop.between_ticks(start)
        except RobodynError as error:
            self._refuse(error)
            return
        for problem in limit_problems(arm, course.points):
            self._reporter.log('warning', f'following a trajectory in which {problem.message}')
        for joint in limited:
            self._reporter.log(
                'warning',
                f'the trajectory passes a position limit of {arm.names[joint]!r}: '
                'the reference stays inside',
            )

    def _refuse(self, error: RobodynError) -> None:
        self._reporter.drop('joint_trajectory', f'the trajectory is refused: {error}')
