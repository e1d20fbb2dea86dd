"""Build kernels in a process of their own, with a chosen cache and compiler."""

import json
import os
import subprocess
import sys

from robodyn_ros import Robot
from support.robots import ARM, assert_close

SCRIPT = """
import json, sys, warnings
from robodyn_ros import Robot
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter('always')
    for _ in range(2):
        robot = Robot.from_urdf(sys.argv[1], backend=sys.argv[2])
        torque = robot.gravity_torque([1, 2]).tolist()
        robot.mass_matrix([1, 2])
print(json.dumps([robot.backend, torque, [str(warning.message) for warning in caught]]))
"""


def start(cache, backend='auto', script=SCRIPT, **variables):
    return subprocess.Popen(
        [sys.executable, '-c', script, ARM.replace('"fore"', '"*/ secret"'), backend],
        env=os.environ | {'ROBODYN_CACHE_DIR': str(cache)} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """Check the result, and return the backend and the warnings."""
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    backend, torque, warnings = json.loads(output)
    assert_close(torque, Robot.from_urdf(ARM, backend='python').gravity_torque([1, 2]))
    return backend, warnings


def compiler(folder, body):
    path = folder / 'my cc'
    path.write_text(f'#!/bin/sh\n{body}\n')
    path.chmod(0o755)
    return f"'{path}'"
