"""What the demo measured, and its plot."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.optional import require
from robodyn_ros.demo.plan import PUSH_END, PUSH_START
from robodyn_ros.logs import Log


@dataclass(frozen=True)
class TrackingRun:
    """One pass of the demo's motion.

    Attributes:
        start: When the motion began, in ns on the arm's clock.
        log: The joint states, with times in s from `start`.
        errors: Measured minus desired position in rad or m, shape (samples, joints).
        rate: Feedforward messages in a second of real time.
    """

    start: int
    log: Log
    errors: Array
    rate: float

    @property
    def rms(self) -> float:
        """The RMS tracking error over all samples and joints, in rad."""
        return float(np.sqrt(np.mean(self.errors**2)))


@dataclass(frozen=True)
class DemoResults:
    """What the plot shows. Times are in s from the start of a run.

    Attributes:
        gravity_only: The run with PD and gravity compensation.
        feedforward: The run with PD and every feedforward term.
        external: The pushed run's estimated external torque in N·m, as this log's effort.
        detection: When the push was first reported, or None if it was missed.
    """

    gravity_only: TrackingRun
    feedforward: TrackingRun
    external: Log
    detection: float | None


def save_plot(results: DemoResults, path: Path) -> None:
    """Draw the joint torques, the two runs' tracking errors, and the push, side by side.

    Args:
        results: What the demo measured.
        path: The picture to write. Its suffix chooses the format.

    Raises:
        RobodynError: Matplotlib is not installed.
        OSError: The file cannot be written.
    """
    figure = require('matplotlib.figure', 'the plot').Figure((11, 3.3), constrained_layout=True)
    efforts, errors, contact = figure.subplots(1, 3)
    log = results.feedforward.log
    efforts.plot(log.time, log.effort, linewidth=0.8)
    efforts.set(title='Joint torques', ylabel='N·m')

    runs = {'PD and gravity': results.gravity_only, 'PD and feedforward': results.feedforward}
    for label, run in runs.items():
        error = 1e3 * np.sqrt(np.mean(run.errors**2, axis=1))
        errors.plot(run.log.time, error, label=f'{label}: {run.rms * 1e3:.3g} mrad RMS')
    errors.set(title='Tracking error, same gains', ylabel='mrad')
    errors.set_ylim(0.0, 1.3 * errors.get_ylim()[1])
    errors.legend(loc='upper left', frameon=False)

    contact.plot(results.external.time, results.external.effort, linewidth=0.8)
    contact.axvspan(PUSH_START, PUSH_END, color='0.9', zorder=0, label='push')
    if results.detection is not None:
        label = f'detected after {(results.detection - PUSH_START) * 1e3:.0f} ms'
        contact.axvline(results.detection, color='black', linestyle=':', label=label)
    contact.set(title='External torque', ylabel='N·m')
    contact.legend(loc='upper left', frameon=False, handlelength=1.0, fontsize=9)

    for panel in (efforts, errors, contact):
        panel.set_xlabel('time (s)')
        panel.margins(x=0)
        panel.spines[['top', 'right']].set_visible(False)
    figure.savefig(path, dpi=100)
