"""What the demo measured, and its plot."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.optional import require
from robodyn_ros.logs import Log


@dataclass(frozen=True)
class Run:
    start: int
    log: Log
    errors: Array
    external_torque: tuple[Array, Array] | None
    """Times, and a row for each."""

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.errors**2)))


@dataclass(frozen=True)
class Outcome:
    without: Run
    full: Run
    pushed: Run | None = None
    push_span: tuple[float, float] = (0.0, 0.0)
    detection: float | None = None


def save_plot(outcome: Outcome, path: Path) -> None:
    figure = require('matplotlib.figure', 'the plot').Figure((11, 3.3), constrained_layout=True)
    efforts, errors, contact = figure.subplots(1, 3)
    log = outcome.full.log
    efforts.plot(log.time, log.effort, linewidth=0.8)
    efforts.set(title='Joint torques', ylabel='N·m')

    for run, label in ((outcome.without, 'PD and gravity'), (outcome.full, 'PD and feedforward')):
        error = 1e3 * np.sqrt(np.mean(run.errors**2, axis=1))
        errors.plot(run.log.time, error, label=f'{label}: {run.rms * 1e3:.3g} mrad RMS')
    errors.set(title='Tracking error, same gains', ylabel='mrad')
    errors.set_ylim(0.0, 1.3 * errors.get_ylim()[1])
    errors.legend(loc='upper left', frameon=False)

    if outcome.pushed and outcome.pushed.external_torque:
        contact.plot(*outcome.pushed.external_torque, linewidth=0.8)
        contact.axvspan(*outcome.push_span, color='0.9', zorder=0, label='push')
    if outcome.detection is not None:
        label = f'detected after {(outcome.detection - outcome.push_span[0]) * 1e3:.0f} ms'
        contact.axvline(outcome.detection, color='black', linestyle=':', label=label)
    contact.set(title='External torque', ylabel='N·m')
    contact.legend(loc='upper left', frameon=False, handlelength=1.0, fontsize=9)

    for panel in (efforts, errors, contact):
        panel.set_xlabel('time (s)')
        panel.margins(x=0)
        for side in ('top', 'right'):
            panel.spines[side].set_visible(False)
    figure.savefig(path, dpi=100)
