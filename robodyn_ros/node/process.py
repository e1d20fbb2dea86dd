"""Run a node as a process that ends cleanly on Ctrl-C, SIGTERM, or the loss of its terminal."""

import faulthandler
import gc
import pkgutil
import queue
import signal
import sys
import tempfile
from pathlib import Path

from robodyn_ros.errors import RobodynError
from robodyn_ros.node.arguments import with_uniform_lists

# How long a thread that computes may keep the loop waiting for the GIL. Python's default is 5 ms.
_SWITCH_INTERVAL = 1e-4
# In real seconds, so that polls go on while a simulation is paused.
_POLL_PERIOD = 0.2
# A shutdown that hangs, even with the GIL held, ends after this many seconds and shows where.
_LONGEST_SHUTDOWN = 20.0


def run(name: str, behaviour_class: str) -> int:
    """Return the exit status. The class takes an rclpy node and has a `close` method. If it has
    a `poll` method, that is called five times a second, between two of the node's callbacks. The
    class is given as 'module:name', so that a missing ROS is one line and no traceback.
    """
    stop_signals: queue.SimpleQueue[int] = queue.SimpleQueue()  # Safe in a signal handler.
    # rclpy's own handlers would shut ROS down before the last command could be sent.
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under `nohup`.
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda received, _: stop_signals.put(received))
    try:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        from robodyn_ros.node.spinner import Spinner

        behaviour = pkgutil.resolve_name(behaviour_class)
    except ImportError as error:
        print(
            f'{name} needs ROS 2 and the built robodyn_interfaces ({error}): '
            'source ROS 2, run `colcon build`, and source the workspace',
            file=sys.stderr,
        )
        return 1

    try:
        with tempfile.TemporaryDirectory(prefix='robodyn-') as scratch:
            arguments = with_uniform_lists(sys.argv, Path(scratch))
            rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node(name)
    except Exception as error:  # rclpy has many types for a bad argument or parameter file.
        print(f'{name} cannot start: {error}', file=sys.stderr)
        return 2
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    # A collection that walked every imported module would cost the loop tens of ticks.
    gc.freeze()
    try:
        running = behaviour(node)
        with Spinner(executor, node.get_logger()) as spinner:
            while not _has_come(stop_signals, within=_POLL_PERIOD):
                if hasattr(running, 'poll'):
                    spinner.between_callbacks(running.poll)
        faulthandler.dump_traceback_later(_LONGEST_SHUTDOWN, exit=True)
        running.close()
    except RobodynError as error:
        node.get_logger().fatal(f'cannot start: {error}')
        return 2
    finally:
        executor.remove_node(node)
        # After an event of the middleware, the executor still holds every handle of the node. DDS
        # would then outlive `rclpy.shutdown`, and be torn down under its own threads at exit.
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
    return 0


def _has_come(signals: queue.SimpleQueue[int], within: float) -> bool:
    try:
        signals.get(timeout=within)
    except queue.Empty:
        return False
    return True
