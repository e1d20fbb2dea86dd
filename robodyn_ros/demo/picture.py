"""What the demo measured, and its plot."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
class PickRun:
    """The pick of an unknown load. Times are in s from the grasp.

    Attributes:
        time: Shape (samples,).
        sag: How far the tool is from where it should be, in m, shape (samples,).
        weighing: When the load was weighed and applied.
        mass: What it was found to weigh in kg, or None if the node could not tell.
    """

    time: Array
    sag: Array
    weighing: float
    mass: float | None


@dataclass(frozen=True)
class HitRun:
    """The carry that a hit ends. Times are in s from the start of the motion.

    Attributes:
        time: Shape (samples,).
        speed: The tool's measured speed in m/s, shape (samples,).
        planned_speed: What it would have been without the hit.
        detection: When the hit was first reported, or None if it was missed.
    """

    time: Array
    speed: Array
    planned_speed: Array
    detection: float | None


@dataclass(frozen=True)
class DemoResults:
    """What the plot shows.

    Attributes:
        gravity_only: The run with PD and gravity compensation.
        feedforward: The run with PD and every feedforward term.
        pick: The grasp, the lift and the weighing.
        hit: The carry.
    """

    gravity_only: TrackingRun
    feedforward: TrackingRun
    pick: PickRun
    hit: HitRun


def save_plot(results: DemoResults, path: Path) -> None:
    """Draw the joint torques, the two runs' tracking errors, the pick and the hit.

    Args:
        results: What the demo measured.
        path: The picture to write. Its suffix chooses the format.

    Raises:
        RobodynError: Matplotlib is not installed.
        OSError: The file cannot be written.
    """
    figure = require('matplotlib.figure', 'the plot').Figure((11, 5.2), constrained_layout=True)
    (efforts, errors), (pick, hit) = figure.subplots(2, 2)
    log = results.feedforward.log
    efforts.plot(log.time, log.effort, linewidth=0.8)
    efforts.set(title='Joint torques', ylabel='N·m')

    runs = {'PD and gravity': results.gravity_only, 'PD and feedforward': results.feedforward}
    for label, run in runs.items():
        error = 1e3 * np.sqrt(np.mean(run.errors**2, axis=1))
        errors.plot(run.log.time, error, label=f'{label}: {run.rms * 1e3:.3g} mrad RMS')
    errors.set(title='Tracking error, same gains', ylabel='mrad')

    _draw_pick(pick, results.pick)
    _draw_hit(hit, results.hit)
    for panel in (errors, pick, hit):
        panel.set_ylim(0.0, 1.55 * panel.get_ylim()[1])
        panel.legend(loc='upper left', framealpha=0.9, edgecolor='none', fontsize=9)
    for panel in (efforts, errors, pick, hit):
        panel.set_xlabel('time (s)')
        panel.margins(x=0)
        panel.spines[['top', 'right']].set_visible(False)
    figure.savefig(path, dpi=100)


def _draw_pick(panel: Any, run: PickRun) -> None:
    panel.plot(run.time, 1e3 * run.sag)
    panel.axvspan(0.0, run.weighing, color='0.9', zorder=0, label='grasp and lift')
    label = 'not weighed' if run.mass is None else f'weighed as {run.mass:.3f} kg, and applied'
    panel.axvline(run.weighing, color='black', linestyle=':', label=label)
    panel.set(title="The pick of an unknown load: the tool's sag", ylabel='mm')


def _draw_hit(panel: Any, run: HitRun) -> None:
    panel.plot(run.time, run.planned_speed, color='0.6', linestyle='--', label='planned')
    panel.plot(run.time, run.speed, label='measured')
    panel.axvspan(PUSH_START, PUSH_END, color='0.9', zorder=0)
    if run.detection is not None:
        label = f'hit detected after {(run.detection - PUSH_START) * 1e3:.0f} ms'
        panel.axvline(run.detection, color='black', linestyle=':', label=label)
    panel.set(title="A hit during the carry: the tool's speed", ylabel='m/s')
