"""Score the gear terms: on real arms' logs, and as feedforward on a simulated arm."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from report import print_table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / 'test'))

from robodyn_ros import Robot
from robodyn_ros.estimation.filters import smooth
from robodyn_ros.estimation.history import History
from robodyn_ros.estimation.identification import gears, identify
from robodyn_ros.logs import Log, LogOptions, read_log
from support.contacts import events_in, tuned
from support.data import SHARED
from support.geared_arm import GearedArm

# The cutoff for scoring in Hz, and the joints that report an effort if not all do.
LOGS = {
    'ur10': (5.0, None),
    'staubli_tx40': (20.0, None),
    'panda_bag': (5.0, None),
    'tiago': (5.0, [f'arm_{number}_joint' for number in range(1, 5)]),
    'panda_gaz': (5.0, None),
}


def fits(robot: Robot, log: Log) -> Iterator[tuple[Robot, float]]:
    """The robot fitted without gear terms and then with them, each with the fit's CPU seconds."""
    identify(robot, [log])  # Compiles the kernels.
    for search in (lambda problem, *_: problem, gears.with_gear_terms):
        with patch.object(gears, 'with_gear_terms', search):
            start = time.process_time()
            found = identify(robot, [log])
            seconds = time.process_time() - start
        yield Robot(found.calibration.apply(robot.model)), seconds


def real_arm(name: str) -> list[object]:
    cutoff, joints = LOGS[name]
    folder = SHARED / 'logs' / name
    robot = Robot.from_urdf(folder / 'robot.urdf')
    fit, test = (read_log(folder / f'{x}.csv', robot, LogOptions(joints)) for x in ('fit', 'test'))
    (plain, plain_seconds), (geared, seconds) = fits(robot, fit)
    whole = test.with_moving_others()
    [motion] = smooth(whole, cutoff)
    history = History(whole, motion, cutoff)
    errors = (
        history.predicted_effort(whole.robot(x)) - motion.effort for x in (robot, plain, geared)
    )
    scores = [f'{np.sqrt(np.mean(error[:, : len(test.joints)] ** 2)):.4g}' for error in errors]
    alarms = len(events_in(tuned(geared, [fit], identified=False), test))
    return [name, *scores, seconds / plain_seconds, alarms]


def tracking() -> None:
    arm = GearedArm()
    plain, geared = (arm.tracking_error(x, 10.0, 1) for x, _ in fits(arm.robot, arm.log(30.0, 0)))
    print(f'RMS tracking error: {1e3 * plain:.2f} mrad without gear terms, {1e3 * geared:.2f} with')


if __name__ == '__main__':
    present = [name for name in LOGS if (SHARED / 'logs' / name).is_dir()]
    header = ('log', 'RMSE: URDF', 'no gear terms', 'default', 'ratio of CPU time', 'false alarms')
    print_table(header, [real_arm(name) for name in present])
    tracking()
