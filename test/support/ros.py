"""Run the installed node in a process of its own, and drive it from an rclpy client."""

import itertools
import os
import signal
import subprocess
import threading
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import yaml

PATIENCE = 30.0
"""How long a test waits for what must happen. It bounds a failure; it measures nothing."""

_namespaces = (f'/test{os.getpid()}_{number}' for number in itertools.count())


def until(condition, what, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f'never happened: {what() if callable(what) else what}'
        time.sleep(0.005)
    return result


class Process:
    def __init__(self, command, log_path, environment=None):
        self._log_path = log_path
        with open(log_path, 'w') as log:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log_path.read_text(errors='replace')

    def lines_with(self, *words):
        return [line for line in self.log.splitlines() if all(word in line for word in words)]

    def says(self, *words):
        """Wait for a line of the log that holds all these words."""
        return until(lambda: self.lines_with(*words), lambda: f'{words} in the log:\n{self.log}')

    def children(self):
        lists = Path(f'/proc/{self.popen.pid}/task').glob('*/children')
        return [int(child) for path in lists for child in path.read_text().split()]

    def stop(self, number=signal.SIGINT):
        self.popen.send_signal(number)
        try:
            return self.popen.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(self.popen.pid, signal.SIGKILL)
            raise


class Client:
    """Plays the robot and the user, in a namespace of its own."""

    def __init__(self, namespace=None):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self.namespace = namespace or next(_namespaces)
        self._context = rclpy.Context()
        rclpy.init(context=self._context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        self.node = rclpy.create_node('client', namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._publishers, self._clients = {}, {}
        self._received = defaultdict(list)
        self._streams = {}
        self._streaming = threading.Lock()
        self._is_open = True
        self._threads = [
            threading.Thread(target=work, daemon=True) for work in (self._spin, self._stream)
        ]
        for thread in self._threads:
            thread.start()

    def close(self):
        self._is_open = False
        for thread in self._threads:
            thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def _spin(self):
        while self._is_open:
            self._executor.spin_once(timeout_sec=0.02)

    def _stream(self):
        while self._is_open:
            with self._streaming:
                for publisher, make in self._streams.values():
                    publisher.publish(make())
            time.sleep(0.005)

    def publisher(self, kind, topic, qos=10, wait=True):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, qos)
            if wait:
                until(self._publishers[topic].get_subscription_count, f'a subscriber on {topic}')
        return self._publishers[topic]

    def send(self, topic, message):
        self.publisher(type(message), topic).publish(message)

    def stream(self, topic, make, key=None):
        """Publish `make()` again and again, in place of the last stream with this key."""
        publisher = make and self.publisher(type(make()), topic)
        with self._streaming:
            self._streams.pop(key or topic, None)
            if make:
                self._streams[key or topic] = publisher, make

    def listen(self, kind, topic):
        """The growing list of what arrives on a topic."""
        if topic not in self._received:
            self.node.create_subscription(kind, topic, self._received[topic].append, 2000)
            until(lambda: self.node.count_publishers(topic), f'a publisher on {topic}')
        return self._received[topic]

    def start_call(self, kind, service, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            assert self._clients[service].wait_for_service(PATIENCE), f'no service {service}'
        return self._clients[service].call_async(kind.Request(**fields))

    def call(self, kind, service, **fields):
        future = self.start_call(kind, service, **fields)
        until(future.done, f'a reply from {service}')
        return future.result()

    def set_parameters(self, values, node='robodyn'):
        from rcl_interfaces.srv import SetParametersAtomically
        from rclpy.parameter import Parameter

        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        service = f'{node}/set_parameters_atomically'
        return self.call(SetParametersAtomically, service, parameters=parameters).result


def write_parameters(path, parameters):
    plain = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in parameters.items()}
    path.write_text(yaml.safe_dump({'/**': {'ros__parameters': plain}}))
    return path
