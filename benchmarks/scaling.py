"""How the first call, later calls and memory grow with the number of joints in one chain.

A chain is the worst case. Each figure comes from a new process with an empty kernel cache.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit

import numpy as np
from report import print_machine, print_table

from robodyn_ros import Robot

WORK = {
    'inverse_dynamics': 3,
    'forward_dynamics': 3,
    'mass_matrix': 1,
    'inverse_dynamics_derivatives': 3,
}


def chain(size: int) -> str:
    parts = ['<robot name="chain"><link name="0"/>']
    for index in range(1, size + 1):
        parts.append(
            f'<link name="{index}"><inertial><origin xyz="0.02 0.01 0.05"/><mass value="1"/>'
            '<inertia ixx="0.02" ixy="0" ixz="0" iyy="0.03" iyz="0" izz="0.04"/></inertial></link>'
            f'<joint name="{index}" type="continuous"><parent link="{index - 1}"/>'
            f'<child link="{index}"/><origin xyz="0.03 0 0.1" rpy="0.3 0 0"/>'
            f'<axis xyz="{("0 0 1", "0 1 0")[index % 2]}"/></joint>'
        )
    return ''.join(parts) + '</robot>'


def measure(work: str, size: int) -> list[object]:
    robot = Robot.from_urdf(chain(size))
    call, arguments = (
        getattr(robot, work),
        np.random.default_rng(0).uniform(-1, 1, (WORK[work], size)),
    )
    arguments = list(arguments)
    began = time.perf_counter()
    call(*arguments)
    first = time.perf_counter() - began
    later = min(timeit.repeat(lambda: call(*arguments), number=20, repeat=10)) / 20
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return [work, size, first, later * 1e6, peak / 1024, robot.backend]


def in_new_process(work: str, size: int) -> list[object]:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, __file__, work, str(size)]
        return json.loads(
            subprocess.check_output(command, env=os.environ | {'ROBODYN_CACHE_DIR': cache})
        )


if __name__ == '__main__':
    if len(sys.argv) == 3:
        print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
    else:
        print_machine()
        print_table(
            ['Call', 'Joints', 'First call, s', 'Later calls, µs', 'Peak MB', 'Backend'],
            (in_new_process(work, size) for work in WORK for size in (7, 70, 250)),
        )
