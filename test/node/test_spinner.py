"""Callbacks and polls take turns, on a real rclpy executor."""

import time
from types import SimpleNamespace

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

from robodyn_ros.node import controller_link
from robodyn_ros.node.spinner import Spinner
from support.ros import PATIENCE, until


@pytest.fixture
def node():
    context = rclpy.Context()
    rclpy.init(context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = rclpy.create_node('spun', context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    yield node
    executor.shutdown()
    node.destroy_node()
    context.shutdown()


def spin(node, errors):
    return Spinner(node.executor, SimpleNamespace(error=errors.append))


def test_polls_and_a_flood_of_callbacks_neither_overlap_nor_starve(node):
    errors, steps = [], []

    def work(name):
        steps.append(name)
        time.sleep(0.002)
        steps.append(name)

    node.create_timer(1e-4, lambda: work('callback'))
    with spin(node, errors) as spinner:
        while min(steps.count('poll'), steps.count('callback')) < 40:
            spinner.between_callbacks(lambda: work('poll'))
            time.sleep(0.001)
    assert steps[::2] == steps[1::2]
    assert not errors


def test_a_failure_is_logged_and_the_rest_goes_on(node):
    errors, done = [], []
    with spin(node, errors) as spinner:
        node.executor.create_task(lambda: 1 / 0)
        until(lambda: errors, 'the error')
        spinner.between_callbacks(lambda: {}['missing'])
        node.executor.create_task(done.append, 'callback')
        until(lambda: done, 'the next callback')
        spinner.between_callbacks(lambda: done.append('poll'))
    assert done == ['callback', 'poll']
    assert [error.splitlines()[-1].split(':')[0] for error in errors] == [
        'ZeroDivisionError',
        'KeyError',
    ]


def test_it_ends_after_the_running_callback_and_leaves_the_executor_usable(node):
    errors, steps = [], []

    def slow():
        steps.append('began')
        time.sleep(0.1)
        steps.append('ended')

    for _ in range(50):  # It must also end while it waits, or has yet to.
        with spin(node, errors):
            pass
    with spin(node, errors):
        node.executor.create_task(slow)
        until(lambda: steps, 'the callback')
    assert steps == ['began', 'ended']
    task = node.executor.create_task(lambda: 'spun')
    node.executor.spin_until_future_complete(task, timeout_sec=5.0)
    assert (task.result(), errors) == ('spun', [])


def test_a_poll_between_a_late_reply_and_its_callback_does_not_give_it_up(node, monkeypatch):
    def run_one_task():
        node.executor.wait_for_ready_callbacks(PATIENCE)[0]()

    replies = []
    node.create_service(Trigger, '~/late', lambda _, reply: reply)
    call = controller_link._Call(node.create_client(Trigger, '~/late'), replies.append)
    assert call.client.wait_for_service(PATIENCE)
    call.send(Trigger.Request())
    while not call._future.done():
        run_one_task()
    monkeypatch.setattr(controller_link, '_PATIENCE', 0.0)
    assert not call.poll()
    while not replies:
        run_one_task()
    assert replies == [Trigger.Response()]
