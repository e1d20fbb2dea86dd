"""The node at 1 kHz beside an empty rclpy node: CPU, rate, delay, tick gaps and start-up.

A driver in this process sends seven-joint states. The node runs with feedforward, energy and the
observer on, each with a subscriber, unless a row says otherwise. Delays and gaps use the
middleware's own times of arrival on ~/feedforward, which leaves right after the command and
carries its state's stamp.
"""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rclpy
import yaml
from report import print_machine, print_table
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robodyn_interfaces.msg import Collision, Energy
from robodyn_interfaces.srv import Simulate
from robodyn_ros import Robot
from robodyn_ros.node import wire
from robodyn_ros.node.mailboxes import Inbox

SECONDS = float(os.environ.get('BENCHMARK_SECONDS', 5))
STARTS = 9
ROUNDS = 9
HERE = Path(__file__).parent
URDF = HERE.parent / 'config' / 'demo_arm.urdf'
ROBOT = Robot.from_urdf(URDF, backend='python')
POSE = [0.5] * ROBOT.nv
# Off 1 kHz by a little, as a real driver's clock is, so that every phase against the tick occurs.
DRIVER_PERIOD = 1.003e-3
OUTPUTS = ('feedforward', 'energy', 'external_torque', 'collision')
COMMANDS = {'commands.enabled': True}


def paced(seconds: float) -> Iterator[int]:
    """Count at the driver's rate for this long."""
    began = time.monotonic()
    for index in range(round(seconds / DRIVER_PERIOD)):
        time.sleep(max(began + index * DRIVER_PERIOD - time.monotonic(), 0.0))
        yield index


class Driver:
    def __init__(self) -> None:
        node = rclpy.create_node('driver')
        self._states = node.create_publisher(JointState, 'joint_states', 10)
        self._ticks = Inbox.subscribe(node, JointState, 'robodyn/feedforward', 1000)
        self._others = [
            Inbox.subscribe(node, kind, f'robodyn/{topic}', 100)
            for kind, topic in (
                (Float64MultiArray, 'commands'),
                (Energy, 'energy'),
                (JointState, 'external_torque'),
                (Collision, 'collision'),
            )
        ]
        self._writer, self._reader = (
            wire.JointStateWriter(ROBOT.joint_names),
            wire.JointStateReader(),
        )
        self._fields = (POSE, [0.0] * ROBOT.nv, ROBOT.gravity_torque(POSE).tolist())

    def run(self, seconds: float) -> np.ndarray:
        """A row for each tick: the stamp of its state, and its arrival, in nanoseconds."""
        ticks = []
        for index in paced(seconds):
            self._states.publish(self._writer.write(time.time_ns(), *self._fields))
            if index % 20 == 19:
                ticks += [(self._reader.read(data).stamp, at) for data, at in self._ticks.drain()]
                for inbox in self._others:
                    inbox.drain()
        return np.array(ticks, dtype=np.int64).reshape(-1, 2)


@contextlib.contextmanager
def running(*arguments: object, **variables: str) -> Iterator[subprocess.Popen]:
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, env=os.environ | variables, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)


def our_node(folder: Path, **more: object) -> list[object]:
    calibration, parameters = folder / 'calibration.yaml', folder / 'parameters.yaml'
    thresholds = {name: {'bump': 5.0} for name in ROBOT.joint_names}
    calibration.write_text(yaml.safe_dump({'collision': thresholds}))
    values = {'robot_description': URDF.read_text(), 'calibration': str(calibration), 'rate': 1000}
    values |= {'joints': ROBOT.joint_names, 'terms': ['inertia', 'coriolis', 'gravity']}
    values |= {'reference_source': 'trajectory', 'commands.kp': 10.0}
    parameters.write_text(yaml.safe_dump({'/**': {'ros__parameters': values | more}}))
    return ['-m', 'robodyn_ros.node', '--ros-args', '--params-file', parameters]


def cpu_seconds(process: subprocess.Popen) -> float:
    tasks = Path(f'/proc/{process.pid}/task').glob('*/schedstat')
    return sum(int(task.read_text().split()[0]) for task in tasks) * 1e-9


def stolen_seconds() -> float:
    """What a virtual machine's host has withheld from it, which no process inside can make up."""
    return int(Path('/proc/stat').read_text().split()[8]) / os.sysconf('SC_CLK_TCK')


def measure_idle(name: str, node: list[object]) -> list[object]:
    """The CPU of a node that hears /clock at 1 kHz, and no joint state."""
    simulator = rclpy.create_node('simulator')
    clock = simulator.create_publisher(Clock, '/clock', 1)
    times = itertools.count(10**9, 10**6)

    def run(seconds: float) -> None:
        for _ in paced(seconds):
            clock.publish(wire.write_time(next(times)))

    with running(*node) as process:
        run(4.0)
        before, stolen, began = cpu_seconds(process), stolen_seconds(), time.monotonic()
        run(SECONDS)
        cpu = 100 * (cpu_seconds(process) - before) / (time.monotonic() - began)
    simulator.destroy_node()
    return [name, 100 * (stolen_seconds() - stolen) / SECONDS, cpu, '', '', '', '', '']


def measure(driver: Driver, name: str, node: list[object], *load: float) -> list[object]:
    """`load` is the step and the `every` of the simulations to request."""
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(running(*node))
        driver.run(4.0)
        if load:
            stack.enter_context(running(__file__, *load))
            driver.run(3.0)
        before, stolen, began = cpu_seconds(process), stolen_seconds(), time.monotonic()
        ticks = driver.run(SECONDS)
        cpu = 100 * (cpu_seconds(process) - before) / (time.monotonic() - began)
        stolen = 100 * (stolen_seconds() - stolen) / SECONDS
    if not ticks[:, 0].any():  # Nothing came, or nothing that answers a state.
        return [name, stolen, cpu, '', '', '', '', '']
    first_answers = np.unique(ticks[:, 0], return_index=True)[1]
    delays, gaps = np.diff(ticks[first_answers]) * 1e-6, np.diff(ticks[:, 1]) * 1e-6
    rate = 1e3 / gaps.mean()
    return [
        name,
        stolen,
        cpu,
        rate,
        *np.percentile(delays, [50, 99]),
        np.percentile(gaps, 99),
        gaps.max(),
    ]


def compare_cpu(driver: Driver, nodes: dict[str, list[object]]) -> None:
    """The first node is the peer. They take turns, because a shared host's speed wanders."""
    rounds = [[measure(driver, *item)[2] for item in nodes.items()] for _ in range(ROUNDS)]
    cpu = np.array(rounds, dtype=float).T
    print_table(
        [f'{ROUNDS} rounds', 'CPU, %', 'Lead over the empty node', 'Least', 'Most'],
        (
            [name, np.median(own), *np.percentile(cpu[0] / own, [50, 0, 100])]
            for name, own in zip(nodes, cpu, strict=True)
        ),
    )


def request_simulations(step: float, every: int) -> None:
    """Keep the node simulating 60 s, one request after another."""
    node = rclpy.create_node('simulation_client')
    client = node.create_client(Simulate, 'robodyn/simulate')
    client.wait_for_service()
    with contextlib.suppress(Exception):
        while rclpy.ok():
            future = client.call_async(Simulate.Request(duration=60.0, step=step, every=every))
            rclpy.spin_until_future_complete(node, future, timeout_sec=30.0)


def start_up(driver: Driver, node: list[object]) -> float:
    """Seconds from the process's start, with an empty cache, to the arrival of its first tick."""
    driver.run(3.0)  # The last node's ticks are still queued, and DDS has yet to forget it.
    began = time.time()
    with tempfile.TemporaryDirectory() as cache, running(*node, ROBODYN_CACHE_DIR=cache):
        while time.time() < began + 10.0:
            if len(ticks := driver.run(0.1)):
                return float(ticks[0, 1] * 1e-9 - began)
    raise SystemExit('the node published nothing')


def main(folder: Path) -> None:
    driver, empty = Driver(), HERE / 'empty_node.py'
    print_machine()
    unheard = [word for topic in OUTPUTS for word in ('-r', f'~/{topic}:=unheard/{topic}')]
    rivals = {
        'empty node': [empty],
        'our traffic, with nothing computed': [HERE / 'bare_loop.py'],
        'ours': our_node(folder),
        'ours, no subscribers': our_node(folder) + unheard,
    }
    compare_cpu(driver, rivals)

    def rows() -> Iterator[list[object]]:
        yield measure(driver, 'empty node that echoes', [empty, '--echo'])
        yield measure(driver, 'ours', our_node(folder))
        yield measure(driver, 'ours, with commands', our_node(folder, **COMMANDS))
        on_state = our_node(folder, **COMMANDS, trigger='state')
        yield measure(driver, 'the same, `trigger: state`', on_state)
        yield measure_idle('ours, idle under a 1 kHz `/clock`', our_node(folder, use_sim_time=True))
        for step, every in ((2e-5, 5000), (1e-3, 100), (1e-3, 1)):
            name = f'ours, simulating {60 / step:,.0f} steps, `every: {every}`'
            yield measure(driver, name, our_node(folder), step, every)

    header = [
        'Node',
        'Stolen, %',
        'CPU, %',
        'Rate, Hz',
        'Delay p50, ms',
        'p99',
        'Tick gap p99, ms',
        'Longest',
    ]
    print_table(header, rows())
    print()
    nodes = {'empty node that echoes': [empty, '--echo'], 'ours': our_node(folder)}
    times = {name: [start_up(driver, node) for _ in range(STARTS)] for name, node in nodes.items()}
    print_table(
        [f'First tick of {STARTS} starts, s', 'Least', 'Median', 'Most'],
        ([name, *np.percentile(seconds, [0, 50, 100])] for name, seconds in times.items()),
    )


if __name__ == '__main__':
    rclpy.init(args=[])
    if len(sys.argv) > 1:
        request_simulations(float(sys.argv[1]), int(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
