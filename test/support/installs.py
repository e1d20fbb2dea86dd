"""Install this checkout as a user would."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.data import CHECKOUT

CAN_BUILD = not os.environ.get('COLCON') and bool(importlib.util.find_spec('colcon_ros'))
"""Under `colcon test` the package is installed already, and that is the one to test."""


def bare_environment():
    """ROS itself, but nothing of the development set-up that could stand in for an install."""
    environment = os.environ.copy()
    for name in ('PATH', 'PYTHONPATH', 'LD_LIBRARY_PATH', 'AMENT_PREFIX_PATH', 'CMAKE_PREFIX_PATH'):
        paths = environment.get(name, '').split(os.pathsep)
        kept = [path for path in paths if '/staged/' not in path and path != str(CHECKOUT)]
        environment[name] = os.pathsep.join(kept)
    return environment


def output(folder, *command, environment=None):
    """Run a command that must succeed. It gives way to the nodes of other workers' tests."""
    environment = environment or bare_environment()
    result = subprocess.run(
        ['nice', *command], cwd=folder, env=environment, capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def colcon(workspace, verb, *options):
    command = [sys.executable, '-m', 'colcon', verb, '--base-paths', workspace / 'src', CHECKOUT]
    (workspace / 'src').mkdir(exist_ok=True)
    return output(workspace, *command, *options)


def reuse_interfaces(folder, build='build/robodyn_ros/build'):
    """Spare a build its slow part, if the development set-up has compiled the same files already.

    `build` is where setup.py builds within `folder`. The default is that of a colcon workspace.
    """
    source, target = Path(sys.prefix, 'interfaces'), folder / build / 'interfaces'
    if (source / 'fingerprint').exists() and not target.exists():
        links_to_checkout = shutil.ignore_patterns('robodyn_ros')
        shutil.copytree(source / 'staged', target / 'staged', ignore=links_to_checkout)
        shutil.copy(source / 'fingerprint', target)


def sourced(workspace):
    """The environment after sourcing a built workspace."""
    dump = 'import json, os; print(json.dumps(dict(os.environ)))'
    # colcon's setup file cannot run a Python whose path has a space.
    python = workspace / f'python-{os.getpid()}'
    python.symlink_to(sys.executable)
    script = 'COLCON_PYTHON_EXECUTABLE=$2 . install/local_setup.bash && "$0" -c "$1"'
    return json.loads(output(workspace, 'bash', '-c', script, sys.executable, dump, python))
