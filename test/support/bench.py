"""A running dynamics node with a client at its topics. Import it only where ROS is present."""

import threading
import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robodyn_interfaces.msg import Energy
from support.ros import Client, until

NAMES = ['shoulder', 'elbow']
_LONGEST_STEP = 20_000_000


def floats(values):
    return [float(value) for value in values]


def joint_state(q, v=(), effort=(), names=NAMES, stamp=0):
    message = JointState(name=names, position=floats(q), velocity=floats(v), effort=floats(effort))
    message.header.stamp = Time(nanoseconds=stamp).to_msg()
    return message


def array(values):
    return Float64MultiArray(data=floats(values))


def trajectory(*points, names=NAMES):
    """Each point is a time, positions, and optionally velocities and accelerations."""
    message = JointTrajectory(joint_names=names)
    for seconds, *values in points:
        fields = dict(zip(('positions', 'velocities', 'accelerations'), values, strict=False))
        point = JointTrajectoryPoint(**{name: floats(x) for name, x in fields.items()})
        point.time_from_start = Duration(nanoseconds=round(seconds * 1e9)).to_msg()
        message.points.append(point)
    return message


class Bench(Client):
    process = None
    _stamp = _stamped_at = 0

    @property
    def feedforward(self):
        return self.listen(JointState, 'robodyn/feedforward')

    @property
    def energy(self):
        return self.listen(Energy, 'robodyn/energy')

    @property
    def commands(self):
        return self.listen(Float64MultiArray, 'robodyn/commands')

    def torques(self, start=0):
        return np.array([command.data for command in self.commands[start:]])

    def stream_state(self, q, v=(0, 0), effort=(), names=NAMES, key='arm'):
        self.stream('joint_states', lambda: joint_state(q, v, effort, names, self._tick()), key)

    def _tick(self):
        """A driver's clock: a stall of this process must not look like a gap in the samples."""
        now = time.time_ns()
        step, self._stamped_at = now - self._stamped_at, now
        self._stamp = self._stamp + min(step, _LONGEST_STEP) if self._stamp else now
        return self._stamp

    def lockstep(self, names, step, read_state, take_command):
        """Play a simulator. Each call of the result sends a state and the next time, and returns
        whether a command came within that many seconds.
        """
        answered = threading.Event()

        def take(command):
            take_command(command.data)
            answered.set()

        self.node.create_subscription(Float64MultiArray, 'robodyn/commands', take, 10)
        clock = iter(range(10**9, 10**12, round(step * 1e9)))

        def exchange(patience):
            answered.clear()
            now = next(clock)
            self.send('joint_states', joint_state(*read_state(), names=names, stamp=now))
            self.send('clock', Clock(clock=Time(nanoseconds=now).to_msg()))
            return answered.wait(patience)

        return exchange

    def stop_state(self, key='arm'):
        self.stream('joint_states', None, key)

    def stream_acceleration(self, a):
        self.stream('robodyn/desired_acceleration', None if a is None else lambda: array(a))

    def follow(self, *points, **options):
        self.send('robodyn/joint_trajectory', trajectory(*points, **options))

    def enable(self, enabled=True):
        return self.call(SetBool, 'robodyn/enable', data=enabled)

    def reaches(self, messages, field, expected, tolerance):
        start = len(messages)

        def is_reached():
            latest = messages[start:][-1:]
            return latest and np.allclose(getattr(latest[0], field), expected, 0, tolerance)

        until(is_reached, lambda: f'{expected}; last: {messages[-1:]}\n{self.process.log}')

    def feedforward_reaches(self, expected, tolerance=1e-9):
        self.reaches(self.feedforward, 'effort', expected, tolerance)

    def command_reaches(self, expected, tolerance=1e-9):
        self.reaches(self.commands, 'data', expected, tolerance)

    def falls_silent(self, messages, quiet=0.4):
        def is_quiet():
            count = len(messages)
            time.sleep(quiet)
            return len(messages) == count

        until(is_quiet, 'silence')

    def ticks_pass(self, count=30):
        messages = self.feedforward
        wanted = len(messages) + count
        until(lambda: len(messages) >= wanted, lambda: f'{count} ticks\n{self.process.log}')

    def status(self, part, level=None, containing=''):
        """Wait for a new diagnostic status of this node, and return its message and values."""
        reports = self.listen(DiagnosticArray, '/diagnostics')
        start, name = len(reports), f'{self.namespace}/robodyn: {part}'.lstrip('/')

        def found():
            return [
                status
                for report in reports[start:]
                for status in report.status
                if status.name == name and containing in status.message
                if level in (None, status.level[0])
            ]

        status = until(found, lambda: f'{name} at level {level}; last: {reports[-1:]}')[0]
        return status.message, {pair.key: pair.value for pair in status.values}
