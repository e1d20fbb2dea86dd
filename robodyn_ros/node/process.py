"""Run a node as a process that ends cleanly on Ctrl-C, SIGTERM, or the loss of its terminal."""

import faulthandler
import gc
import pkgutil
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

from robodyn_ros.errors import RobodynError
from robodyn_ros.node.arguments import with_uniform_lists

# How long a thread that computes may keep the loop waiting for the GIL. Python's default is 5 ms.
_SWITCH_INTERVAL = 1e-4
# Longer than the node's own poll, which wakes the executor anyway. Each wake-up is costly.
# It must not vary: rclpy would then begin anew at each spin, and a flood could starve ~/enable.
_LONGEST_SPIN = 0.3
# A shutdown that hangs, even with the GIL held, ends after this many seconds and shows where.
_LONGEST_SHUTDOWN = 20.0


def run(name: str, behaviour_class: str) -> int:
    """Return the exit status. The class takes an rclpy node and has a `close` method. It is
    given as 'module:name', so that a missing ROS is one line and no traceback.
    """
    stop_signals: list[int] = []
    # rclpy's own handlers would shut ROS down before the last command could be sent.
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under `nohup`.
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda received, _: stop_signals.append(received))
    try:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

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
        while not stop_signals:
            _spin(executor, node)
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


def _spin(executor: Any, node: Any) -> None:
    try:
        executor.spin_once(timeout_sec=_LONGEST_SPIN)
    except Exception:
        node.get_logger().error(f'a callback failed:\n{traceback.format_exc()}')
