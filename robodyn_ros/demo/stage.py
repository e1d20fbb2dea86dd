"""Start the two nodes, talk to them as any client would, and record what they publish."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import rclpy
import yaml
from geometry_msgs.msg import Vector3, WrenchStamped
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from robodyn_interfaces.msg import Collision
from robodyn_interfaces.srv import MassMatrix, Simulate
from robodyn_ros._util.arrays import Array
from robodyn_ros.control.joint_states import JointStateMessage
from robodyn_ros.errors import RobodynError
from robodyn_ros.node.mailboxes import Inbox
from robodyn_ros.node.messages import trajectory_message
from robodyn_ros.node.wire import JointStateReader

_PATIENCE = 120.0
_STOPS = (signal.SIGINT, signal.SIGTERM)


class Stage:
    def __init__(self, folder: Path) -> None:
        self.states: list[JointStateMessage] = []
        self.feedforward: list[JointStateMessage] = []
        self.external_torques: list[JointStateMessage] = []
        self.collisions: list[Any] = []
        self._folder = folder
        self._namespace = f'/demo{os.getpid()}'
        self._processes: dict[Path, subprocess.Popen[bytes]] = {}
        # Raised inside rclpy, KeyboardInterrupt would become another error.
        self._stops: list[int] = []
        self._handlers = {
            number: signal.signal(number, lambda received, _: self._stops.append(received))
            for number in _STOPS
        }
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        node = self._node = rclpy.create_node('demo', namespace=self._namespace)
        self._reader = JointStateReader()
        self._recordings = [
            (Inbox.subscribe(node, JointState, topic, 2000), messages)
            for topic, messages in (
                ('joint_states', self.states),
                ('robodyn/feedforward', self.feedforward),
                ('robodyn/external_torque', self.external_torques),
            )
        ]
        self._collisions = Inbox.subscribe(node, Collision, 'robodyn/collision', 100, raw=False)
        self._trajectories = node.create_publisher(JointTrajectory, 'robodyn/joint_trajectory', 1)
        self._pushes = node.create_publisher(WrenchStamped, 'simulated_arm/push', 10)
        # Made now, because a reply to a client that the server has not yet discovered is lost.
        self._clients = {
            name: node.create_client(kind, f'robodyn/{name}')
            for name, kind in (
                ('set_parameters_atomically', SetParametersAtomically),
                ('mass_matrix', MassMatrix),
                ('simulate', Simulate),
            )
        }

    def start(self, module: str, parameters: Mapping[str, object]) -> None:
        path = self._folder / f'{module}.yaml'
        content = {'/**': {'ros__parameters': {**parameters, 'use_sim_time': True}}}
        path.write_text(yaml.safe_dump(content))
        remaps = [
            f'__ns:={self._namespace}',
            '/clock:=clock',
            'robodyn:~/commands:=simulated_arm/commands',
        ]
        command = [sys.executable, '-m', module, '--ros-args', '--params-file', str(path)]
        command += [word for remap in remaps for word in ('-r', remap)]
        with open(path.with_suffix('.log'), 'wb') as log:
            self._processes[Path(log.name)] = subprocess.Popen(command, stdout=log, stderr=log)

    def close(self) -> None:
        for process in reversed(self._processes.values()):
            process.send_signal(signal.SIGINT)
            try:
                process.wait(10.0)
            except subprocess.TimeoutExpired:
                process.kill()
        self._node.destroy_node()
        rclpy.shutdown()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    @property
    def now(self) -> int:
        """The arm's clock, in nanoseconds."""
        return self.states[-1].stamp if self.states else 0

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            rclpy.spin_once(self._node, timeout_sec=0.01)
            for inbox, messages in self._recordings:
                messages += [self._reader.read(data) for data, _ in inbox.drain()]
            self.collisions += [message for message, _ in self._collisions.drain()]
            if self._stops:
                raise KeyboardInterrupt
            has_died = any(process.poll() is not None for process in self._processes.values())
            if has_died or time.monotonic() > deadline:
                logs = '\n'.join(path.read_text()[-3000:] for path in self._processes)
                raise RobodynError(f'gave up waiting for {what}; the nodes said:\n{logs}')

    def wait_until_time(self, stamp: int) -> None:
        self.wait_until(lambda: self.now >= stamp, 'the simulated arm')

    def wait_for_log(self, words: str) -> None:
        self.wait_until(
            lambda: any(words in log.read_text() for log in self._processes), repr(words)
        )

    def call(self, service: str, **fields: object) -> Any:
        client = self._clients[service]
        self.wait_until(client.service_is_ready, service)
        future = client.call_async(client.srv_type.Request(**fields))
        self.wait_until(future.done, service)
        return future.result()

    def set_parameters(self, values: Mapping[str, object]) -> None:
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        reply = self.call('set_parameters_atomically', parameters=parameters)
        if not reply.result.successful:
            raise RobodynError(reply.result.reason)

    def follow(self, names: list[str], start: int, times: Array, *values: Array) -> None:
        message = trajectory_message(names, times, *values)
        message.header.stamp = Time(nanoseconds=start).to_msg()
        self.wait_until(self._trajectories.get_subscription_count, 'the trajectory topic')
        self._trajectories.publish(message)

    def push(self, link: str, wrench: Array, start: int) -> None:
        message, force, torque = WrenchStamped(), wrench[:3], wrench[3:]
        message.header.stamp = Time(nanoseconds=start).to_msg()
        message.header.frame_id = link
        message.wrench.force = Vector3(**dict(zip('xyz', force.tolist(), strict=True)))
        message.wrench.torque = Vector3(**dict(zip('xyz', torque.tolist(), strict=True)))
        self._pushes.publish(message)
