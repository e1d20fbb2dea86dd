"""Time and memory of `robodyn identify` on long logs of a seven-joint arm at 1 kHz.

Beside it run a process that only reads the log, and plain least squares on Pinocchio's regressor.
"""

import os
import subprocess
import sys
import tempfile
import time
from importlib.metadata import files
from pathlib import Path

import numpy as np
from report import print_machine, print_table

from robodyn_ros import Robot
from robodyn_ros.estimation.filters import smooth
from robodyn_ros.logs import read_log

RATE, JOINTS = 1000, 7


def panda() -> str:
    return str(next(f.locate() for f in files('example-robot-data') if f.name == 'panda.urdf'))


def write_log(path: str, minutes: str) -> None:
    """Of an arm with friction and a forgotten tool."""
    robot = Robot.from_urdf(panda()).with_payload('panda_hand', 0.8, (0.02, 0.0, 0.1))
    robot = robot.with_joints(robot.joint_names[:JOINTS])
    random = np.random.default_rng(0)
    omega, phase = random.uniform(0.3, 3.0, (JOINTS, 4)), random.uniform(0, 7, (JOINTS, 4))
    middle = [(j.limits.lower + j.limits.upper) / 2 for j in robot.model.coordinate_joints()]
    header = [f'{j}.{x}' for x in ('position', 'velocity', 'effort') for j in robot.joint_names]
    with open(path, 'w') as file:
        print('time', *header, sep=',', file=file)
        for seconds in np.arange(int(minutes) * 60 * RATE).reshape(-1, 10 * RATE) / RATE:
            angle = seconds[:, None, None] * omega + phase
            q, v, a = (0.3 * (omega**k * np.sin(angle + k * np.pi / 2)).sum(2) for k in range(3))
            effort = robot.inverse_dynamics(q + middle, v, a) + 0.5 * np.tanh(v / 0.01) + 0.3 * v
            noisy = v + random.normal(0, 2e-3, v.shape), effort + random.normal(0, 0.05, v.shape)
            np.savetxt(file, np.column_stack([seconds, q + middle, *noisy]), '%.6f', ',')


def read(path: str) -> None:
    read_log(path, Robot.from_urdf(panda()))


def least_squares(path: str) -> None:
    """With no constraint and no validation."""
    import pinocchio as pin

    model = pin.buildModelFromUrdf(panda())
    data, fingers = model.createData(), (0, model.nv - JOINTS)
    [m] = smooth(read_log(path, Robot.from_urdf(panda())), thin=True)
    rows = []
    for q, v, a in zip(m.position, m.velocity, m.acceleration, strict=True):
        rigid = pin.computeJointTorqueRegressor(
            model, data, *(np.pad(x, fingers) for x in (q, v, a))
        )
        drives = map(np.diag, (a, v, np.tanh(v / 0.01), np.ones(JOINTS)))
        rows.append(np.hstack([rigid[:JOINTS], *drives]))
    np.linalg.lstsq(np.concatenate(rows), m.effort.ravel(), rcond=None)


def measure(*words: str) -> tuple[float, float, float]:
    """A new process's wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f'{words} failed')
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    print_machine()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        log, output = str(Path(folder) / 'log.csv'), str(Path(folder) / 'calibration.yaml')
        os.environ['ROBODYN_CACHE_DIR'] = folder  # The first run compiles, as a user's does.
        for minutes in (1, 10):
            measure(__file__, 'write_log', log, str(minutes))
            numbers = minutes * 60 * RATE * (1 + 3 * JOINTS) * 8 / 2**20
            for name, words in {
                'identify': ('-m', 'robodyn_ros', 'identify', panda(), log, '-o', output),
                'reading alone': (__file__, 'read', log),
                'least squares on Pinocchio': (__file__, 'least_squares', log),
            }.items():
                rows.append(
                    (f'{minutes} min ({numbers:.0f} MB of numbers)', name, *measure(*words))
                )
    print_table(('log', 'task', 'wall (s)', 'CPU (s)', 'peak memory (MB)'), rows)


if __name__ == '__main__':
    tasks = {task.__name__: task for task in (write_log, read, least_squares)}
    tasks[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:] else main()
