"""A fork in the middle of another thread's work hangs neither the child nor the parent."""

import pytest

from support.builds import SCRIPT, finish, start

# A thread builds a kernel, and the process forks when that thread reaches a chosen function.
FORKS = """
import os, signal, subprocess, sys, threading, time
import numpy as np
from robodyn_ros import Robot
from robodyn_ros.kernels import cache, native, toolchain
signal.alarm(60)
def work():
    return Robot.from_urdf(sys.argv[1], backend='native').gravity_torque([1, 2])
reached, original = threading.Event(), {place}
def pause(*arguments, **options):
    if not reached.is_set():
        reached.set()
        time.sleep(0.5)
    return original(*arguments, **options)
native.runtime()
{place} = pause
thread = threading.Thread(target=work)
thread.start()
reached.wait()
reader, writer = os.pipe()
if not (child := os.fork()):
    signal.alarm(30)
    expected = Robot.from_urdf(sys.argv[1], backend='python').gravity_torque([1, 2])
    is_right = np.allclose(work(), expected)
    os.read(reader, 1)  # It lives until the parent's build has ended.
    sys.exit(0 if is_right else 1)
thread.join()
os.write(writer, b'.')
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.parametrize(
    'place',
    [
        'native.c_files',
        'subprocess.Popen._execute_child',
        'subprocess.Popen.communicate',
        'native._load_kernel',
        'os.replace',
    ],
)
def test_both_processes_finish_the_kernel(tmp_path, place):
    assert finish(start(tmp_path, script=FORKS.format(place=place) + SCRIPT)) == ('native', [])
    assert not list(tmp_path.glob('*.part*'))


def test_a_build_imports_nothing(tmp_path):
    """A child would wait for ever for a module that another thread had begun to import."""
    script = """
import sys
from robodyn_ros.kernels.kernel import BoundKernel, Kernel
from robodyn_ros.kernels.program import trace
import numpy as np
before = {*sys.modules, 'robodyn_runtime'}  # That one is loaded without the import lock.
kernel = Kernel(trace(lambda p, x: [x[0].sin() * p[0]], 1, {'x': 1}, (1,)))
BoundKernel(kernel, [2.0], 'native')(np.ones((2000, 1)))
assert set(sys.modules) <= before, set(sys.modules) - before
"""
    assert finish(start(tmp_path, script=script + SCRIPT)) == ('native', [])


def test_a_child_forked_during_a_threaded_batch_can_run_its_own(tmp_path):
    script = """
import os, signal, sys, threading
import numpy as np
from robodyn_ros import Robot
from robodyn_ros.kernels import native
native._OPERATIONS_PER_THREAD, native._usable_cores = 1, lambda: 3
robot, q, done = Robot.from_urdf(sys.argv[1]), np.ones((50_000, 2)), threading.Event()
expected = robot.gravity_torque(q)
def work():
    while not done.is_set():
        robot.gravity_torque(q)
threading.Thread(target=work, daemon=True).start()
for _ in range(5):
    if not (child := os.fork()):
        signal.alarm(30)
        sys.exit(0 if (robot.gravity_torque(q) == expected).all() else 1)
    assert os.waitpid(child, 0)[1] == 0
done.set()
"""
    assert finish(start(tmp_path, script=script + SCRIPT)) == ('native', [])
