"""The simulated arm as a node: joint states out, torques in."""

import math
import threading
import time
from collections import deque
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.msg import ParameterDescriptor
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robodyn_ros.control.settings import RULES, Rule
from robodyn_ros.errors import RobodynError
from robodyn_ros.node import wire
from robodyn_ros.node.log import ThrottledLog
from robodyn_ros.node.mailboxes import Inbox, simulated_clock
from robodyn_ros.node.messages import nanoseconds
from robodyn_ros.node.parameters import plain
from robodyn_ros.robot import Robot
from robodyn_ros.robot.simulated_arm import SimulatedArm

_RULES = {
    'robot_description': Rule('text', '', 'URDF or SDF text.'),
    'joints': RULES['joints'],
    'rate': Rule('number', 1000.0, 'Joint states a second.', bounds=RULES['rate'].bounds),
    'initial_position': Rule('numbers', (), 'Empty: zero, within the limits.', bounds=(-1e9, 1e9)),
    'effort_noise': Rule('numbers', (), 'The RMS noise on each reported effort. Empty: none.'),
}
# Under simulated time the arm runs this long on one command, then waits for the next. If none
# comes within its patience, commands have stopped, and it runs on.
_BLIND_TIME = 1.5e-3
_PATIENCE = 0.2


class ArmNode:
    def __init__(self, node: Any) -> None:
        values = {name: _declare(node, name, rule) for name, rule in _RULES.items()}
        if not values['robot_description']:
            raise RobodynError('set the parameter robot_description to URDF or SDF text')
        robot = Robot.from_description(values['robot_description'])
        robot = robot.with_joints(values['joints'] or robot.joint_names)
        home = [joint.home for joint in robot.model.coordinate_joints()]
        self._arm = SimulatedArm(robot, values['initial_position'] or home, values['effort_noise'])
        self._log = ThrottledLog(node.get_logger())
        self._states = node.create_publisher(JointState, 'joint_states', 10)
        self._commands = Inbox.subscribe(node, Float64MultiArray, '~/commands', 1)
        self._pushes = Inbox.subscribe(node, WrenchStamped, '~/push', 10, raw=False)
        self._waiting_pushes: deque[Any] = deque(maxlen=100)
        self._clock = None
        if simulated_clock(node):
            self._clock = node.create_publisher(Clock, '/clock', 1)
        self._blind_time = math.inf
        self._is_running = True
        self._thread = threading.Thread(target=self._run, args=(values['rate'],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_running = False
        self._thread.join()

    def _run(self, rate: float) -> None:
        arm, writer = self._arm, wire.JointStateWriter(self._arm.robot.joint_names)
        stamp, due = time.time_ns(), time.monotonic()
        while self._is_running:
            try:
                self._take_inputs(stamp)
                arm.advance(1.0 / rate)
            except RobodynError as error:
                self._log('warning', str(error))
            stamp = stamp + round(1e9 / rate) if self._clock else time.time_ns()
            fields = (arm.position.tolist(), arm.velocity.tolist(), arm.measured_effort().tolist())
            self._states.publish(writer.write(stamp, *fields))
            self._blind_time += 1.0 / rate
            if self._clock:
                self._clock.publish(wire.write_time(stamp))
                if _BLIND_TIME < self._blind_time < _BLIND_TIME + 1.5 / rate:
                    self._commands.wait(_PATIENCE)
            due = max(due + 1.0 / rate, time.monotonic() - _PATIENCE * bool(self._clock))
            time.sleep(max(due - time.monotonic(), 0.0))

    def _take_inputs(self, now: int) -> None:
        for data, _ in self._commands.drain():
            self._arm.command(wire.read_array(data))
            self._blind_time = 0.0
        waiting = self._waiting_pushes
        waiting.extend(push for push, _ in self._pushes.drain())
        # A push acts on the link that is its frame, from its stamp until the next push.
        while waiting and nanoseconds(waiting[0].header.stamp) <= now:
            push = waiting.popleft()
            parts = (push.wrench.force, push.wrench.torque)
            self._arm.push(
                push.header.frame_id, [getattr(p, axis) for p in parts for axis in 'xyz']
            )


def _declare(node: Any, name: str, rule: Rule) -> Any:
    descriptor = ParameterDescriptor(
        description=rule.description, dynamic_typing=True, read_only=True
    )
    value = node.declare_parameter(name, None, descriptor).value
    return rule.default if value is None else rule.checked(name, plain(value))
