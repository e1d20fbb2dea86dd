"""Score collision detection on real logs and on MuJoCo, and time one sample.

It takes about ten minutes.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / 'test'))

from robodyn_ros import Robot
from robodyn_ros.estimation.collision import CollisionMonitor
from robodyn_ros.estimation.collision.tuning import tune
from robodyn_ros.logs import read_log
from support.contacts import added_pushes_found, events_in, labelled_score, tuned
from support.data import SHARED
from support.geared_arm import GearedArm
from support.mujoco_arm import MujocoArm


def real_contacts() -> None:
    folder = SHARED / 'logs' / 'panda_contact'
    robot = Robot.from_urdf(folder / 'robot.urdf')
    fit, test = (
        [read_log(path, robot) for path in sorted(folder.glob(f'{part}/*.csv'))]
        for part in ('tune', 'test')
    )
    delays, false_alarms, covered = labelled_score(tuned(robot, fit, identified=False), test)
    print(
        f'panda_contact: {(~np.isinf(delays)).sum()} of {len(delays)} contacts found, '
        f'{np.isnan(delays).sum()} of them inside an open event; for the others a '
        f'median delay of {1e3 * np.nanmedian(delays):.0f} ms; {false_alarms} false alarms, '
        f'{covered:.1%} of free time covered'
    )


def added_pushes(name: str, size: float) -> None:
    folder = SHARED / 'logs' / name
    robot = Robot.from_urdf(folder / 'robot.urdf')
    fit, test = (read_log(folder / f'{part}.csv', robot) for part in ('fit', 'test'))
    robot = tuned(robot, [fit])
    print(
        f'{name}: {len(events_in(robot, test))} events in free motion; of 1000 pushes at {size:g} '
        f'times the RMS residual, {added_pushes_found(robot, test, size, 1000):.1%} found'
    )


def unlabelled_contacts() -> None:
    folder = SHARED / 'logs' / 'ur10e'
    robot = Robot.from_urdf(folder / 'robot.urdf')
    robot = tuned(robot, [read_log(folder / 'no_torque.csv', robot)])
    for name, count in (('link4', 3), ('static', 4)):
        starts = [
            f'{x.start:.1f}' for x in events_in(robot, read_log(folder / f'{name}.csv', robot))
        ]
        print(f'ur10e, {name}, with {count} contacts: events at {", ".join(starts)} s')


def warming_gears(sticks: bool, minutes: int) -> None:
    """One monitor follows friction from 15% above the calibration to 15% below it."""
    arm = GearedArm(sticks)
    robot = tuned(arm.robot, [arm.log(60.0, seed=0)])
    warmth = np.linspace(1.15, 0.85, minutes * 60_000)
    log = arm.log(60.0 * minutes, seed=1, stops=True, warmth=warmth)
    friction = "MuJoCo's stiction" if sticks else 'hysteresis'
    print(f'{friction}: {len(events_in(robot, log))} alarms in {minutes} minutes of abrupt stops')
    start = time.process_time()
    tune(robot, [log[:300_000]])
    print(f'tune on {len(log[:300_000])} rows: {time.process_time() - start:.1f} s of CPU')


def simulated(minutes: int) -> None:
    arm = MujocoArm()
    robot = tuned(arm.robot, [arm.log(60.0, seed=0)])
    pushes = arm.forearm_pushes(60)
    log = arm.log(61.0, seed=1, pushes=pushes)
    events = events_in(robot, log)
    first = [next((e for e in events if start <= e.start < end), None) for start, end, *_ in pushes]
    delays = np.array(
        [e.declared - push[0] if e else np.inf for e, push in zip(first, pushes, strict=True)]
    )
    right = sum(event is not None and event.link == 'forearm' for event in first)
    print(
        f'MuJoCo, at up to {np.abs(log.velocity).max():.1f} rad/s: of {len(pushes)} pushes, '
        f'{(delays <= 0.03).sum()} found within 30 ms (median {1e3 * np.median(delays):.0f}, '
        f'worst {1e3 * delays.max():.0f}), {right} on the right link'
    )
    alarms = sum(len(events_in(robot, arm.log(60.0, seed=2 + i))) for i in range(minutes))
    print(f'MuJoCo: {alarms} alarms in {minutes} minutes of other free motion')

    monitor = CollisionMonitor(robot)
    samples = list(zip(log.time.tolist(), log.position, log.velocity, log.effort, strict=True))
    start = time.process_time()
    for sample in samples:
        monitor.update(*sample)
    print(f'one sample of seven joints: {1e6 * (time.process_time() - start) / len(log):.0f} µs')


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        '--minutes', type=int, default=10, help='of free motion; 3 times with stops'
    )
    arguments = parser.parse_args()
    if (SHARED / 'logs').is_dir():
        real_contacts()
        unlabelled_contacts()
        added_pushes('ur10', 5.0)
        added_pushes('panda_bag', 8.0)
    else:
        print('../shared/logs is absent, so the real logs are left out')
    simulated(arguments.minutes)
    for sticks in (False, True):
        warming_gears(sticks, 3 * arguments.minutes)
