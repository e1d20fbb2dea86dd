"""Start the two nodes, talk to them as any client would, and record what they publish."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from geometry_msgs.msg import Inertia, InertiaStamped, Vector3, WrenchStamped
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.time import Time
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from robodyn_interfaces.msg import Collision, Mode
from robodyn_interfaces.srv import ExpectContact, MassMatrix, SetPayload, Simulate, Weigh
from robodyn_ros._util.arrays import Array
from robodyn_ros.control.joint_states import JointStateMessage
from robodyn_ros.errors import RobodynError
from robodyn_ros.logs import Log
from robodyn_ros.node.client import ClientNode
from robodyn_ros.node.mailboxes import Inbox
from robodyn_ros.node.messages import trajectory_message
from robodyn_ros.node.wire import JointStateReader

_TIMEOUT = 120.0  # Seconds for any one step. The first includes compiling the kernels.


class DemoClient(ClientNode):
    """Runs nodes in a namespace of its own, and stops them when its `with` block ends.

    Attributes:
        folder: The given folder, which takes the nodes' parameter files and logs.
        states: Every message so far on `joint_states`.
        feedforward: Every message on the dynamics node's `~/feedforward`.
        collisions: Every `Collision` message on its `~/collision`.
        modes: Every `Mode` message on its `~/mode`.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__('demo', (signal.SIGINT, signal.SIGTERM), f'/demo{os.getpid()}')
        node = self.node
        self.states: list[JointStateMessage] = []
        self.feedforward: list[JointStateMessage] = []
        self.collisions: list[Any] = []
        self.modes: list[Any] = []
        self.folder = folder
        self._processes: dict[Path, subprocess.Popen[bytes]] = {}
        self._reader = JointStateReader()
        self._recordings = [
            (Inbox.subscribe(node, JointState, topic, 2000), messages)
            for topic, messages in (
                ('joint_states', self.states),
                ('robodyn/feedforward', self.feedforward),
            )
        ]
        self._collisions = Inbox.subscribe(node, Collision, 'robodyn/collision', 100, raw=False)
        self._modes = Inbox.subscribe(node, Mode, 'robodyn/mode', 10, raw=False)
        self._trajectories = node.create_publisher(JointTrajectory, 'robodyn/joint_trajectory', 1)
        self._pushes = node.create_publisher(WrenchStamped, 'simulated_arm/push', 10)
        self._loads = node.create_publisher(InertiaStamped, 'simulated_arm/load', 10)
        # Made now, because a reply to a client that the server has not yet discovered is lost.
        self._clients = {
            name: node.create_client(kind, f'robodyn/{name}')
            for name, kind in (
                ('set_parameters_atomically', SetParametersAtomically),
                ('mass_matrix', MassMatrix),
                ('simulate', Simulate),
                ('expect_contact', ExpectContact),
                ('weigh', Weigh),
                ('set_payload', SetPayload),
            )
        }

    def start(self, module: str, parameters: Mapping[str, object]) -> None:
        """Run `python -m module` as a node with these ROS parameters, on simulated time."""
        path = self.folder / f'{module}.yaml'
        content = {'/**': {'ros__parameters': {**parameters, 'use_sim_time': True}}}
        path.write_text(yaml.safe_dump(content))
        command = [sys.executable, '-m', module, '--ros-args', '--params-file', str(path)]
        command += ['-r', f'__ns:={self.node.get_namespace()}', '-r', '/clock:=clock']
        command += ['-r', 'robodyn:~/commands:=simulated_arm/commands']
        log_path = path.with_suffix('.log')
        with log_path.open('wb') as log:
            self._processes[log_path] = subprocess.Popen(command, stdout=log, stderr=log)
        self.callback(_stop, self._processes[log_path])

    @property
    def now(self) -> int:
        """The arm's clock, in nanoseconds."""
        return self.states[-1].stamp if self.states else 0

    def log(self, origin: int, first: float, last: float) -> Log:
        """Return the joint states from `first` to `last` seconds after `origin`, which is in ns."""
        chosen = [state for state in self.states if first <= (state.stamp - origin) * 1e-9 <= last]
        fields = map(attrgetter('stamp', 'names', 'position', 'velocity', 'effort'), chosen)
        stamps, names, position, velocity, effort = map(np.array, zip(*fields, strict=True))
        return Log(tuple(names[0].tolist()), (stamps - origin) * 1e-9, position, velocity, effort)

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        """Record what the nodes publish until `condition()` is true.

        Args:
            condition: Asked every 10 ms or so.
            what: What is awaited, for the error message.

        Raises:
            RobodynError: A node has died, or two minutes have passed. It quotes the nodes' logs.
            KeyboardInterrupt: After Ctrl-C or SIGTERM.
        """
        deadline = time.monotonic() + _TIMEOUT
        while not condition():
            self.wait(0.01)
            for inbox, messages in self._recordings:
                messages += [self._reader.read(data) for data, _ in inbox.drain()]
            self.collisions += [message for message, _ in self._collisions.drain()]
            self.modes += [message for message, _ in self._modes.drain()]
            has_died = any(process.poll() is not None for process in self._processes.values())
            if has_died or time.monotonic() > deadline:
                logs = '\n'.join(path.read_text()[-3000:] for path in self._processes)
                raise RobodynError(f'gave up waiting for {what}; the nodes said:\n{logs}')

    def wait_until_time(self, stamp: int) -> None:
        """Wait until the arm's clock reaches `stamp`, in ns."""
        self.wait_until(lambda: self.now >= stamp, 'the simulated arm')

    def wait_for_log(self, words: str) -> None:
        """Wait until a node has logged these words."""
        self.wait_until(
            lambda: any(words in log.read_text() for log in self._processes), repr(words)
        )

    def call(self, service: str, **fields: object) -> Any:
        """Call the dynamics node's `~/service` with these request fields, and return the reply."""
        client = self._clients[service]
        self.wait_until(client.service_is_ready, service)
        future = client.call_async(client.srv_type.Request(**fields))
        self.wait_until(future.done, service)
        return future.result()

    def set_parameters(self, values: Mapping[str, object]) -> None:
        """Set the dynamics node's parameters together, or raise RobodynError with its reason."""
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        reply = self.call('set_parameters_atomically', parameters=parameters)
        if not reply.result.successful:
            raise RobodynError(reply.result.reason)

    def follow(self, names: list[str], start: int, times: Array, *values: Array) -> None:
        """Send a trajectory to the dynamics node.

        Args:
            names: The joints.
            start: When its times count from, in ns on the arm's clock.
            times: In s, shape (points,).
            *values: Positions, velocities and accelerations in SI units, each (points, joints).
        """
        message = trajectory_message(names, times, *values)
        message.header.stamp = Time(nanoseconds=start).to_msg()
        self.wait_until(self._trajectories.get_subscription_count, 'the trajectory topic')
        self._trajectories.publish(message)

    def push_arm(self, link: str, wrench: Array, start: int) -> None:
        """Push the simulated arm, until the next push takes over.

        Args:
            link: The link to push.
            wrench: Force in N, then torque in N·m, shape (6,), in the link's frame.
            start: When it begins, in ns on the arm's clock.
        """
        message = WrenchStamped()
        message.header.stamp = Time(nanoseconds=start).to_msg()
        message.header.frame_id = link
        fx, fy, fz, tx, ty, tz = wrench.tolist()
        message.wrench.force = Vector3(x=fx, y=fy, z=fz)
        message.wrench.torque = Vector3(x=tx, y=ty, z=tz)
        self._pushes.publish(message)

    def load_arm(self, link: str, mass: float, centre: Array, start: int) -> None:
        """Give the simulated arm a point mass, of which the dynamics node is told nothing.

        Args:
            link: The link that carries it.
            mass: In kg.
            centre: Where it is, shape (3,), in m in the link's frame.
            start: When its weight comes, in ns on the arm's clock.
        """
        message = InertiaStamped(inertia=point_mass(mass, centre))
        message.header.stamp = Time(nanoseconds=start).to_msg()
        message.header.frame_id = link
        self._loads.publish(message)


def point_mass(mass: float, centre: Array) -> Any:
    """Return the geometry_msgs/Inertia of `mass` kg at `centre`, which is in m, shape (3,)."""
    x, y, z = centre.tolist()
    return Inertia(m=mass, com=Vector3(x=x, y=y, z=z))


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(10.0)
    except subprocess.TimeoutExpired:
        process.kill()
