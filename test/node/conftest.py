import fcntl
import os
from pathlib import Path

import pytest

from support.installs import CAN_BUILD, colcon, reuse_interfaces, sourced
from support.robots import ARM
from support.ros import Process, write_parameters


@pytest.fixture(scope='session')
def installed(run_folder):
    """The installed package's prefix, and the environment to run it in."""
    if not CAN_BUILD:
        from ament_index_python.packages import get_package_prefix

        return Path(get_package_prefix('robodyn_ros')), dict(os.environ)
    workspace = run_folder / 'workspace'
    workspace.mkdir(exist_ok=True)
    with open(run_folder / 'workspace.lock', 'w') as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # The first worker builds for all.
        if not (workspace / 'built').exists():
            reuse_interfaces(workspace)
            colcon(workspace, 'build')
            (workspace / 'built').touch()
    return workspace / 'install' / 'robodyn_ros', sourced(workspace)


@pytest.fixture
def spawn(installed, tmp_path):
    """Start an installed program. What is still running at the end must stop cleanly."""
    prefix, environment = installed
    processes = []

    def start(program, namespace, parameters, *arguments, **variables):
        number = len(processes)
        path = write_parameters(tmp_path / f'{number}.yaml', parameters)
        command = [prefix / 'lib' / 'robodyn_ros' / program, '--ros-args', *arguments]
        command += ['-r', f'__ns:={namespace}', *['--params-file', path] * bool(parameters)]
        processes.append(Process(command, tmp_path / f'{number}.log', environment | variables))
        return processes[-1]

    yield start
    statuses = [(p.stop(), p.log) for p in processes if p.popen.returncode is None]
    for status, log in statuses:
        assert status == 0, log
        assert 'Traceback' not in log


@pytest.fixture
def start(spawn):
    """Start the dynamics node, with the two-joint arm unless told otherwise."""
    from support.bench import Bench

    benches = []

    def start_node(parameters=None, *arguments, **variables):
        bench = Bench()
        benches.append(bench)
        # Timeouts that a busy test machine does not trip by itself.
        defaults = {'robot_description': ARM, 'rate': 100, 'state_timeout': 0.6}
        defaults |= {'reference_timeout': 0.6, 'commands.feedback_timeout': 0.3}
        parameters = {k: v for k, v in (defaults | (parameters or {})).items() if v is not None}
        bench.process = spawn('dynamics_node', bench.namespace, parameters, *arguments, **variables)
        return bench

    yield start_node
    for bench in benches:
        bench.close()
