"""Stop the joint_trajectory_controller whose reference the node follows."""

from typing import Any

from action_msgs.srv import CancelGoal
from rclpy.duration import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.node.log import ThrottledLog


class ControllerStopLink:
    """Sends what `ControllerStop` asks for, to the controller that ~/controller_state comes from.

    A trajectory on the controller's topic leaves an action goal running, to be reported as a
    success. A cancel does nothing to a trajectory that came by topic. So both are sent.
    """

    def __init__(self, node: Any, log: ThrottledLog) -> None:
        self._node = node
        self._log = log
        self._trajectories: Any = None
        self._cancel: Any = None
        self._reply: Any = None

    def prepare(self, arm: Arm) -> None:
        """Connect if these settings may need it, so that discovery is over before a collision."""
        settings = arm.settings
        if not (settings.source.has_controller and settings.collision_reaction == 'stop'):
            return
        if self._trajectories is None:
            topic = self._node.resolve_topic_name(f'~/{settings.source.topic}')
            controller = topic.rpartition('/')[0]
            if controller == self._node.get_fully_qualified_name():
                self._log(
                    'warning',
                    'a collision cannot stop the trajectory controller, whose name is unknown: '
                    'remap ~/controller_state to its topic',
                )
                return
            action = f'{controller}/follow_joint_trajectory/_action'
            self._cancel = self._node.create_client(CancelGoal, f'{action}/cancel_goal')
            self._trajectories = self._node.create_publisher(
                JointTrajectory, f'{controller}/joint_trajectory', 1
            )

    def send(self, pipeline: Pipeline) -> None:
        """Call from the loop's thread after each cycle."""
        wanted = pipeline.controller_stop.wanted
        if wanted is None or self._trajectories is None:
            return
        pipeline.controller_stop.wanted = None
        names, end = wanted
        point = JointTrajectoryPoint(positions=end.positions, velocities=end.velocities)
        point.time_from_start = Duration(seconds=end.time).to_msg()
        self._trajectories.publish(JointTrajectory(joint_names=list(names), points=[point]))
        if self._reply:
            self._cancel.remove_pending_request(self._reply)
        self._reply = self._cancel.call_async(CancelGoal.Request())  # With no id, it cancels all.
