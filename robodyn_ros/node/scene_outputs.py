"""Publish the tool's pose and the RViz markers, from a thread of their own."""

import threading
import time
import traceback
from typing import Any

from geometry_msgs.msg import Point, PoseStamped, Vector3
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA

from robodyn_ros._util.optional import require
from robodyn_ros.control.scene import Ball, Scene
from robodyn_ros.dynamics.pose_errors import unit_quaternion
from robodyn_ros.dynamics.spatial import Transform
from robodyn_ros.errors import RobodynError
from robodyn_ros.node import wire
from robodyn_ros.node.log import ThrottledLog
from robodyn_ros.node.loop import Loop
from robodyn_ros.node.mailboxes import Outbox

# In real seconds.
_POSE_PERIOD = 0.02
_MARKER_PERIOD = 0.1
# RViz drops a marker that is not renewed for this long, so a dead node leaves none behind.
_LIFETIME = 1.0
_TEXT_HEIGHT = 0.04  # m


class SceneOutputs:
    """The publishers of ~/tool_pose and ~/markers. Their thread sleeps while nobody subscribes.

    Args:
        node: The rclpy node to publish on.
        loop: Gives the state, between its ticks.
        log: Takes any failure.
    """

    def __init__(self, node: Any, loop: Loop, log: ThrottledLog) -> None:
        self._loop = loop
        self._log = log
        self._poses = Outbox(node, PoseStamped, '~/tool_pose')
        self._markers = None
        try:
            self._markers = _Markers(node)
        except RobodynError as error:  # The arm can do without them.
            log('warning', str(error))
        self._is_watched = threading.Event()
        self._is_open = True
        self._thread = threading.Thread(target=self._run, name='scene', daemon=True)
        self._thread.start()

    def count_subscribers(self) -> None:
        """Wake the thread, or let it sleep. Call it now and then, once the loop has a robot."""
        if self._poses.listeners() or (self._markers and self._markers.is_watched()):
            self._is_watched.set()
        else:
            self._is_watched.clear()

    def close(self) -> None:
        """End the thread. Call it last before the node is destroyed."""
        self._is_open = False
        self._is_watched.set()
        self._thread.join()

    def _run(self) -> None:
        markers_due = 0.0
        while self._is_watched.wait() and self._is_open:
            try:
                scene = self._loop.between_ticks(Scene.of)
                self._publish_pose(scene)
                if self._markers and self._markers.is_watched() and time.monotonic() > markers_due:
                    markers_due = time.monotonic() + _MARKER_PERIOD - 0.5 * _POSE_PERIOD
                    self._markers.publish(scene.balls())
            except Exception:
                self._log('error', f'the arm cannot be shown:\n{traceback.format_exc()}')
            time.sleep(_POSE_PERIOD)

    def _publish_pose(self, scene: Scene) -> None:
        pose = scene.tool_pose()
        if scene.state is None or pose is None:
            return
        w, vector = unit_quaternion(Transform.from_rows(pose.ravel().tolist()).rotation)
        writer = wire.StampedWriter(7, scene.arm.robot.model.root_link)
        self._poses.send(writer.write(scene.state.stamp, [*pose[:3, 3], *vector, w]))


class _Markers:
    """The publisher of ~/markers. Raises RobodynError without visualization_msgs."""

    def __init__(self, node: Any) -> None:
        self._types = require('visualization_msgs.msg', 'the topic ~/markers')
        self._publisher = node.create_publisher(self._types.MarkerArray, '~/markers', 1)
        self._shown: set[tuple[str, int]] = set()

    def is_watched(self) -> bool:
        """Whether anyone subscribes."""
        return bool(self._publisher.get_subscription_count())

    def publish(self, balls: list[Ball]) -> None:
        """Draw each ball with its label, and delete those that have gone."""
        kind = self._types.Marker
        markers: list[Any] = []
        for ball in balls:
            number = sum(marker.ns == ball.kind for marker in markers)
            sphere = self._marker(ball, number, kind.SPHERE)
            sphere.scale = Vector3(x=ball.diameter, y=ball.diameter, z=ball.diameter)
            label = self._marker(ball, number + 1, kind.TEXT_VIEW_FACING)
            label.text = ball.label
            label.color.a = 1.0
            label.scale = Vector3(x=0.4 * _TEXT_HEIGHT, z=_TEXT_HEIGHT)  # x is a space's width.
            label.pose.position.x += 0.5 * ball.diameter + 2.0 * _TEXT_HEIGHT
            markers += [sphere, label]
        shown = {(marker.ns, marker.id) for marker in markers}
        markers += [kind(ns=ns, id=id_, action=kind.DELETE) for ns, id_ in self._shown - shown]
        self._shown = shown
        self._publisher.publish(self._types.MarkerArray(markers=markers))

    def _marker(self, ball: Ball, number: int, shape: int) -> Any:
        # Locked to its link, RViz moves it with TF between two messages, and needs no stamp.
        marker = self._types.Marker(ns=ball.kind, id=number, type=shape, frame_locked=True)
        marker.header.frame_id = ball.link
        marker.lifetime = Duration(seconds=_LIFETIME).to_msg()
        x, y, z = ball.centre.tolist()
        marker.pose.position = Point(x=x, y=y, z=z)
        red, green, blue, opacity = ball.colour
        marker.color = ColorRGBA(r=red, g=green, b=blue, a=opacity)
        return marker
