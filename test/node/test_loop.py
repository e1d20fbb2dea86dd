"""What a change costs the loop, watched from inside the node's process."""

import threading

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from robodyn_ros import Robot
from robodyn_ros.estimation.collision import CollisionMonitor
from robodyn_ros.node.dynamics_node import DynamicsNode
from support.robots import ARM_PARTS, joint, link, urdf

GRIPPED = urdf(*ARM_PARTS, link('finger'), joint('grip', 'fore', 'finger', 'prismatic'))


@pytest.fixture
def change(monkeypatch):
    """Set a parameter. Returns what was built for it, and whether under the loop's lock."""
    context = rclpy.Context()
    rclpy.init(context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
    given = {'robot_description': GRIPPED, 'joints': ['shoulder', 'elbow'], 'terms': ['gravity']}
    overrides = [Parameter(name, value=value) for name, value in given.items()]
    node = rclpy.create_node('inside', context=context, parameter_overrides=overrides)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    monkeypatch.setattr(executor, 'create_task', lambda *_: None)
    monkeypatch.setattr('warnings.showwarning', None)  # So that the node's own is undone.
    running = DynamicsNode(node)
    running._loop.stop()  # Whoever holds the lock is then the change itself.
    built = []

    def watch(kind):
        original = kind.__init__

        def init(*arguments, **options):
            if threading.current_thread() is threading.main_thread():  # Not the compiler's.
                built.append((kind, running._loop._lock.locked()))
            original(*arguments, **options)

        monkeypatch.setattr(kind, '__init__', init)

    watch(Robot)
    watch(CollisionMonitor)

    def set_parameter(name, value):
        built.clear()
        assert node.set_parameters([Parameter(name, value=value)])[0].successful
        return set(built)

    yield set_parameter
    running.close()
    node.destroy_node()
    context.shutdown()


def test_a_change_builds_only_what_depends_on_it_and_nothing_under_the_lock(change):
    for name, value in [('commands.kp', 5), ('rate', 9), ('commands.enabled', False)]:
        assert change(name, value) == set()
    assert change('terms', ['inertia', 'friction']) == {(Robot, False)}
    assert change('friction_scale', 0.5) == {(Robot, False)}
    for name, value in [
        ('measured_terms', ['inertia', 'gravity']),
        ('gravity', [0.0, 0.0, -1.0]),
        ('joints', ['elbow']),
    ]:
        assert change(name, value) == {(Robot, False), (CollisionMonitor, False)}
