"""The simulated arm as a node: joint states out, torques in."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import InertiaStamped, WrenchStamped
from rcl_interfaces.msg import ParameterDescriptor
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robodyn_ros.control.settings import RULES, Rule
from robodyn_ros.errors import RobodynError
from robodyn_ros.model.inertia import TENSOR_ENTRIES, tensor_from_entries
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
# Under simulated time the arm runs this many seconds on one command, then waits for the next. If
# none comes within _COMMAND_WAIT real seconds, commands have stopped, and it runs on.
_LOCKSTEP = 1.5e-3
_COMMAND_WAIT = 0.2


class ArmNode:
    """Simulates an arm in a thread of its own, from the moment it is made.

    It publishes `joint_states`, and takes torques in N·m or N on `~/commands`. A wrench on `~/push`
    and a load on `~/load` act on the link that is their frame, from their stamp on. With
    `use_sim_time` it also publishes `/clock`, and keeps in step with the commands.

    Args:
        node: The rclpy node on which it declares its parameters and topics.

    Raises:
        RobodynError: A parameter is missing or invalid, or the robot cannot be simulated.
    """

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
        self._pushes = _Schedule(node, WrenchStamped, '~/push')
        self._loads = _Schedule(node, InertiaStamped, '~/load')
        is_clock = simulated_clock(node) is not None
        self._clock = node.create_publisher(Clock, '/clock', 1) if is_clock else None
        self._command_age = math.inf
        self._is_running = True
        self._thread = threading.Thread(target=self._run, args=(values['rate'],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop the simulation, and wait for its thread to end."""
        self._is_running = False
        self._thread.join()

    def _run(self, rate: float) -> None:
        arm = self._arm
        writer = wire.JointStateWriter(arm.robot.joint_names)
        stamp = time.time_ns()
        due = time.monotonic()
        # Simulated time makes up for a wait. Real time does not, or states would come in a burst.
        backlog = _COMMAND_WAIT if self._clock else 0.0
        while self._is_running:
            try:
                self._take_inputs(stamp)
                arm.advance(1.0 / rate)
            except RobodynError as error:
                self._log('warning', str(error))
            stamp = stamp + round(1e9 / rate) if self._clock else time.time_ns()
            fields = (arm.position.tolist(), arm.velocity.tolist(), arm.measured_effort().tolist())
            self._states.publish(writer.write(stamp, *fields))
            self._command_age += 1.0 / rate
            if self._clock:
                self._clock.publish(wire.write_time(stamp))
                if _LOCKSTEP < self._command_age < _LOCKSTEP + 1.5 / rate:
                    self._commands.wait(_COMMAND_WAIT)
            due = max(due + 1.0 / rate, time.monotonic() - backlog)
            time.sleep(max(due - time.monotonic(), 0.0))

    def _take_inputs(self, now: int) -> None:
        for data, _ in self._commands.drain():
            self._arm.command(wire.read_array(data))
            self._command_age = 0.0
        for push in self._pushes.take_due(now):
            parts = (push.wrench.force, push.wrench.torque)
            wrench = [getattr(part, axis) for part in parts for axis in 'xyz']
            self._arm.push(push.header.frame_id, wrench)
        for load in self._loads.take_due(now):
            body = load.inertia
            com = [getattr(body.com, axis) for axis in 'xyz']
            tensor = tensor_from_entries([getattr(body, entry) for entry in TENSOR_ENTRIES])
            self._arm.hold(load.header.frame_id, body.m, com, tensor)


class _Schedule:
    """A subscription whose messages wait for the time of their stamps."""

    def __init__(self, node: Any, kind: Any, topic: str) -> None:
        self._inbox = Inbox.subscribe(node, kind, topic, 10, raw=False)
        self._waiting: deque[Any] = deque(maxlen=100)

    def take_due(self, now: int) -> Iterator[Any]:
        """Remove and yield the messages that are due at `now`, in ns, in their order of arrival."""
        self._waiting.extend(message for message, _ in self._inbox.drain())
        while self._waiting and nanoseconds(self._waiting[0].header.stamp) <= now:
            yield self._waiting.popleft()


def _declare(node: Any, name: str, rule: Rule) -> Any:
    descriptor = ParameterDescriptor(
        description=rule.description, dynamic_typing=True, read_only=True
    )
    value = node.declare_parameter(name, None, descriptor).value
    return rule.default if value is None else rule.checked(name, plain(value))
