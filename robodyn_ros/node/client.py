"""A ROS node for a program that does one job in one thread, and can clean up after Ctrl-C."""

import signal
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions


class ClientNode(ExitStack):
    """A context manager that owns a node, in a ROS context of its own.

    A signal is only noted when it comes, and `wait` then raises KeyboardInterrupt. Raised inside
    rclpy, that would become another error, and rclpy's own handlers would shut ROS down before a
    last message could be sent.

    Args:
        name: The node's name.
        signals: Those that count as Ctrl-C. Their handlers are restored on exit.
        namespace: The node's namespace.

    Attributes:
        node: The rclpy node.
    """

    def __init__(self, name: str, signals: Iterable[int], namespace: str = '/') -> None:
        super().__init__()
        self._numbers = list(signals)
        self._signals: list[int] = []
        for number in self._numbers:
            handler = signal.signal(number, lambda received, _: self._signals.append(received))
            self.callback(signal.signal, number, handler)
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        self.callback(context.shutdown)
        self.node = rclpy.create_node(name, namespace=namespace, context=context)
        self.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self.callback(self._executor.shutdown)

    def ignore_signals(self) -> None:
        """From now until the exit, let no Ctrl-C cut a wait short."""
        for number in self._numbers:
            signal.signal(number, signal.SIG_IGN)
        self._signals.clear()

    def wait(self, seconds: float, is_done: Callable[[], object] = lambda: False) -> None:
        """Run the node's callbacks for `seconds` of real time, or until `is_done()` is true.

        Raises:
            KeyboardInterrupt: One of the signals has come since this was last raised.
        """
        deadline = time.monotonic() + seconds
        while not self._signals and time.monotonic() < deadline and not is_done():
            self._executor.spin_once(timeout_sec=0.01)
        if self._signals:
            self._signals.clear()
            raise KeyboardInterrupt
