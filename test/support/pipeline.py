"""The node's decisions without ROS, on a clock that the test moves."""

from dataclasses import replace

import numpy as np

from robodyn_ros.control.arm import Arm
from robodyn_ros.control.configuration import Configuration
from robodyn_ros.control.course import Course
from robodyn_ros.control.joint_states import JointStateMessage
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.control.reporter import Reporter
from robodyn_ros.control.watch import CollisionWatch
from robodyn_ros.motion.trajectory import Waypoint, Waypoints
from support.robots import ARM


class Rig:
    def __init__(self, parameters=None, backend='python'):
        self.log, self.now, self._backend = [], 1000.0, backend
        values = {'robot_description': ARM, 'rate': 1000} | (parameters or {})
        self._configuration = Configuration().with_parameters(values)
        reporter = Reporter(lambda severity, message: self.log.append(message))
        arm = self._configuration.arm(backend)
        self.pipeline = Pipeline(arm, CollisionWatch(arm, {}), reporter)
        self.names = self.pipeline.arm.names
        self.pipeline.advance(self.now)

    def set(self, values):
        self._apply(self._configuration.with_parameters(values))

    def set_payload(self, link, mass, centre=(0, 0, 0)):
        self._apply(self._configuration.with_payload(link, (mass, centre, None)))

    def follow_imu(self):
        """As the node does five times a second."""
        if gravity := self.pipeline.imu.for_new_model():
            self._apply(replace(self._configuration, measured_gravity=gravity))

    def _apply(self, new):
        old, pipeline = self._configuration, self.pipeline
        self._configuration = new
        is_same = new.has_same_model(old)
        arm = Arm(pipeline.arm.model, new.settings) if is_same else new.arm(self._backend)
        positions = pipeline.tracker.positions()
        fits = pipeline.watch.fits(arm, positions)
        pipeline.configure(arm, pipeline.watch if fits else CollisionWatch(arm, positions))

    def wait(self, seconds):
        self.now += seconds
        self.pipeline.advance(self.now)

    def state(self, q, v=(), effort=(), stamp=None):
        stamp = round(self.now * 1e9) if stamp is None else stamp
        message = JointStateMessage(
            stamp, self.names, *(list(map(float, x)) for x in (q, v, effort))
        )
        return self.pipeline.take_state(message, self.now)

    def tick(self, q, v=(0, 0), effort=(), seconds=1e-3):
        """Move on, measure, and return the model's output and the command."""
        self.wait(seconds)
        self.state(q, v, effort)
        return self.pipeline.tick()

    def glide(self, q):
        """Move the arm to just before `q` in steps that it can make, with no tick on the way."""
        path = np.linspace(self.pipeline.tracker.state.position, q, 100, endpoint=False)
        for pose in path:
            self.wait(1e-5)
            self.state(pose)

    def follow(self, *points, start=None, names=None):
        waypoints = [Waypoint(*point) for point in points]
        checked = Waypoints.checked(names or self.names, waypoints, self.names)
        self.pipeline.take_trajectory(Course(self.pipeline.arm, checked), start)

    def reference(self):
        return self.pipeline.supervisor.mode.reference(self.now)
