"""Run the node at 1 kHz under abuse, and fail if a command or the process goes wrong.

Drivers are killed and restarted, their states are spoiled or held up, the node is stopped, bad
messages and trajectories arrive, payloads change and are weighed, the arm is made compliant, and
services are flooded. With --remote (as root) the node runs on another host, which is a network
namespace that this script makes, and the link to it is cut and restored.
"""

import argparse
import contextlib
import math
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import Inertia, PoseStamped
from node import COMMANDS, POSE, ROBOT, our_node
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robodyn_interfaces.srv import MassMatrix, SetPayload, Simulate, Weigh
from robodyn_ros.node import wire
from robodyn_ros.node.mailboxes import Inbox
from robodyn_ros.node.messages import trajectory_message

LIMITS = [joint.limits.effort for joint in ROBOT.model.coordinate_joints()]
BAD = [math.nan, math.inf, -1e308, 1e8]
FAULTS = ('degrees', 'zeros', 'sign', 'unit', 'stall')
# A command at a spoiled state would be tens of N·m from the holding torque. In N·m.
CALM = 5.0
HOSTS = {'arm': '10.213.0.1', 'node': '10.213.0.2'}


def drive(seconds: float, fault: str | None) -> None:
    """Publish a swaying arm, with one bad message in 500, or with a fault in every other second."""
    publisher = rclpy.create_node('driver').create_publisher(JointState, 'joint_states', 10)
    writer, began = wire.JointStateWriter(ROBOT.joint_names), time.monotonic()
    effort = ROBOT.gravity_torque(POSE).tolist()
    backlog = []
    for index in range(round(seconds * 1000)):
        time.sleep(max(began + index * 1e-3 - time.monotonic(), 0.0))
        now = time.time()
        fields = [[0.5 + 0.03 * math.sin(now)] * 7, [0.03 * math.cos(now)] * 7, list(effort)]
        stamp = round(now * 1e9)
        active = fault if index // 1000 % 2 else None
        factors = {'degrees': (math.degrees(1), 1), 'sign': (1, -1), 'unit': (1, math.degrees(1))}
        for field, factor in zip(fields, factors.get(active, ()), strict=False):
            field[:] = [factor * value for value in field]
        if not fault and random.random() < 0.002:
            field = random.choice(fields)
            field[random.randrange(7)] = random.choice(BAD)
            del field[random.choice([0, 3, 7, 7, 7]) :]
            stamp = random.choice([stamp, stamp, 0, 1, 2 * 10**18])
        backlog.append(writer.write(stamp, *fields))
        if active == 'zeros' and index % 20 == 0:
            backlog.append(writer.write(stamp + 1, [0.0] * 7, [], []))
        if active != 'stall':
            for message in backlog[:5]:
                publisher.publish(message)
            del backlog[:5]


class Abuser:
    def __init__(
        self, stack: contextlib.ExitStack, process: subprocess.Popen, link: str | None
    ) -> None:
        self.node = node = rclpy.create_node('abuser')
        self.counts: Counter[str] = Counter()
        self._link = link
        self._process = process
        self._calm_around: np.ndarray | None = None
        self._commands = Inbox.subscribe(node, Float64MultiArray, 'robodyn/commands', 2000)
        self._trajectories = node.create_publisher(JointTrajectory, 'robodyn/joint_trajectory', 1)
        self._targets = node.create_publisher(PoseStamped, 'robodyn/target_pose', 1)
        services = {'mass_matrix': MassMatrix, 'simulate': Simulate, 'set_payload': SetPayload}
        services |= {'set_parameters': SetParameters, 'weigh': Weigh}
        services |= {'guide': SetBool, 'impedance': SetBool}
        self._clients = {
            n: node.create_client(kind, f'robodyn/{n}') for n, kind in services.items()
        }
        self._driver: subprocess.Popen | None = None
        stack.callback(self._kill_driver)

    def watch(self, seconds: float) -> int:
        """Check the commands of this long, and return how many came."""
        before, end = self.counts['commands'], time.monotonic() + seconds
        while time.monotonic() < end:
            rclpy.spin_once(self.node, timeout_sec=0.05)
            for data, _ in self._commands.drain():
                command = wire.read_array(data)
                if len(command) != len(LIMITS) or not (np.abs(command) <= LIMITS).all():
                    raise SystemExit(f'a bad command: {command}')
                calm = self._calm_around
                if calm is not None and np.abs(command - calm).max() > CALM:
                    raise SystemExit(f'a spoiled state reached a command: {command}')
                self.counts['commands'] += 1
        return self.counts['commands'] - before

    def _kill_driver(self) -> None:
        if self._driver:
            self._driver.kill()
            self._driver.wait()

    def restart_driver(self, *options: str) -> None:
        self._kill_driver()
        self.watch(random.uniform(0.0, 1.0))
        self._driver = subprocess.Popen([sys.executable, __file__, '--drive', '600', *options])

    def spoil_states(self) -> None:
        """With no payload and no stiffness, the command must stay near the holding torque."""
        self._call('set_payload', link='tool', inertia=Inertia())
        self._set_gains(kp=0.0, kd=10.0)
        self.restart_driver('--fault', random.choice(FAULTS))
        self.await_health()
        self._calm_around = ROBOT.gravity_torque(POSE)
        self.watch(4.0)
        self._process.send_signal(signal.SIGSTOP)
        try:
            self.watch(random.choice([0.1, 1.0, 3.0]))
        finally:
            self._process.send_signal(signal.SIGCONT)
        self.watch(2.0)
        self._calm_around = None
        self._set_gains(kp=500.0, kd=0.0)
        self.restart_driver()

    def _set_gains(self, **gains: float) -> None:
        parameters = [Parameter(f'commands.{name}', value=x) for name, x in gains.items()]
        self._call('set_parameters', parameters=[p.to_parameter_msg() for p in parameters])

    def _call(self, service: str, **fields: object) -> object:
        client = self._clients[service]
        return client.call_async(client.srv_type.Request(**fields))

    def change_payload(self) -> None:
        mass = random.choice([0.0, 1.0, 500.0, -1.0, *BAD])
        self._call('set_payload', link='tool', inertia=Inertia(m=mass))

    def comply(self) -> None:
        """Guide, or follow targets of which some are bad, and weigh meanwhile."""
        mode = random.choice(['guide', 'impedance'])
        started = self._call(mode, data=True)
        for _ in range(20):
            target = PoseStamped()
            target.pose.position.x = random.choice([0.3, 0.6, 50.0, *BAD])
            self._targets.publish(target)
            self._call('weigh')
            self.watch(0.1)
        self.counts['compliant modes begun'] += int(started.done() and started.result().success)
        self._call(mode, data=False)

    def flood_services(self) -> None:
        for _ in range(100):
            self._call('mass_matrix')
            self._call('simulate', duration=random.choice([0.1, 5.0, 1e9, math.nan]))
            self.watch(0.002)

    def send_trajectory(self) -> None:
        point = JointTrajectoryPoint(positions=[random.choice([0.45, 0.6, 3.0, *BAD])] * 7)
        point.time_from_start.sec = 1
        self._trajectories.publish(JointTrajectory(joint_names=ROBOT.joint_names, points=[point]))

    def stop_a_long_trajectory(self) -> None:
        times = 1.0 + 1e-3 * np.arange(3000)
        values = np.zeros((3, len(times), ROBOT.nv))
        values[0] = 0.5 + (times[:, None] - 1.0) * random.choice([0.05, 2.0, 9.0])
        values[1] = np.gradient(values[0], times, axis=0)
        self._trajectories.publish(trajectory_message(ROBOT.joint_names, times, *values))
        self.watch(random.uniform(0.0, 1.2))
        self._trajectories.publish(JointTrajectory())

    def cut_link(self) -> None:
        for state in ('down', 'up'):
            subprocess.run(['ip', 'link', 'set', self._link, state], check=True)
            self.watch(random.choice([1.0, 5.0, 25.0]) * (state == 'down'))

    def await_health(self) -> None:
        """A mass matrix at the measured state shows that states reach the node again."""
        for _ in range(60):
            future = self._call('mass_matrix')
            if self.watch(1.0) and future.done() and future.result().success:
                return
        raise SystemExit('the node did not recover within a minute')


def resident_megabytes(process: subprocess.Popen) -> float:
    """Of the node and the process that simulates for it."""
    lists = Path(f'/proc/{process.pid}/task').glob('*/children')
    family = [process.pid, *(child for path in lists for child in path.read_text().split())]
    return sum(int(Path(f'/proc/{pid}/statm').read_text().split()[1]) for pid in family) * 4096e-6


def on_host(space: str, peer: str) -> list[str]:
    """What goes before a command that is to run in this network namespace."""
    return ['ip', 'netns', 'exec', space, 'env', f'ROS_STATIC_PEERS={HOSTS[peer]}']


def soak(minutes: float, remote: str | None) -> None:
    rclpy.init(args=[])
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        log = stack.enter_context(open(folder / 'log', 'w'))
        command = [
            sys.executable,
            *map(str, our_node(folder, **COMMANDS, **{'commands.kp': 500.0})),
        ]
        if remote:
            command = [*on_host(remote, peer='arm'), *command]
        process = stack.enter_context(subprocess.Popen(command, stderr=log, start_new_session=True))
        stack.callback(process.terminate)
        abuser = Abuser(stack, process, 'arm' if remote else None)
        events = [abuser.restart_driver, abuser.change_payload, abuser.flood_services]
        events += [abuser.send_trajectory, abuser.stop_a_long_trajectory, abuser.spoil_states]
        events.append(abuser.comply)
        if remote:
            events.append(abuser.cut_link)
        abuser.restart_driver()
        memory, end = [], time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            for event in random.sample(events, len(events)):
                abuser.await_health()
                event()
                abuser.counts[event.__name__] += 1
                abuser.watch(2.0)
            memory.append(resident_megabytes(process))
        abuser.await_health()
        process.terminate()
        if process.wait(10) or 'Traceback' in (folder / 'log').read_text():
            raise SystemExit(f'the node failed:\n{(folder / "log").read_text()[-5000:]}')
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, 0)
            raise SystemExit('the node left a process behind')
    print(dict(abuser.counts))
    parts = np.array_split(memory, min(6, len(memory)))
    print('Resident MB, from start to end:', *(f'{np.median(part):.0f}' for part in parts))


@contextlib.contextmanager
def two_hosts() -> Iterator[dict[str, str]]:
    """Two network namespaces, joined by one link and to nothing else."""
    spaces = {host: f'robodyn-{host}-{os.getpid()}' for host in HOSTS}

    def ip(*words: str) -> None:
        subprocess.run(['ip', *words], check=True)

    with contextlib.ExitStack() as stack:
        for space in spaces.values():
            ip('netns', 'add', space)
            stack.callback(ip, 'netns', 'delete', space)
        cable = ['type', 'veth', 'peer', 'node', 'netns', spaces['node']]
        ip('-n', spaces['arm'], 'link', 'add', 'arm', *cable)
        for host, space in spaces.items():
            ip('-n', space, 'address', 'add', f'{HOSTS[host]}/30', 'dev', host)
            for device in (host, 'lo'):
                ip('-n', space, 'link', 'set', device, 'up')
        yield spaces


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--minutes', type=float, default=30.0)
    parser.add_argument('--remote', action='store_true')
    parser.add_argument('--drive', type=float, help=argparse.SUPPRESS)
    parser.add_argument('--fault', help=argparse.SUPPRESS)
    parser.add_argument('--node-host', help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.drive:
        rclpy.init(args=[])
        drive(options.drive, options.fault)
    elif options.remote:
        with two_hosts() as hosts:
            enter = on_host(hosts['arm'], peer='node')
            again = [__file__, f'--minutes={options.minutes}', f'--node-host={hosts["node"]}']
            sys.exit(subprocess.run([*enter, sys.executable, *again]).returncode)
    else:
        soak(options.minutes, options.node_host)
