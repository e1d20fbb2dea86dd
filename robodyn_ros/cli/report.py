"""The report of an identification: one HTML page that needs no other file and runs no script."""

import math
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.optional import require
from robodyn_ros.cli import plots
from robodyn_ros.cli.output import rms
from robodyn_ros.estimation.filters import smooth, without_effort_lag
from robodyn_ros.estimation.history import History
from robodyn_ros.estimation.identification import Identification
from robodyn_ros.estimation.identification.conversion import calibrated
from robodyn_ros.logs import Log
from robodyn_ros.model.drive import REGRESSOR_FIELDS, fields_of, in_use
from robodyn_ros.robot import Robot

_PLOTTED_SECONDS = 60.0
# The columns of the table of what the logs showed, each with the values that it sums up.
_GROUPS = {
    'mass': ('mass',),
    'centre of mass': ('mx', 'my', 'mz'),
    'inertia': ('ixx', 'ixy', 'ixz', 'iyy', 'iyz', 'izz'),
    **{name.replace('_', ' '): (name,) for name in in_use(REGRESSOR_FIELDS, False)},
    'offset': ('offset',),
}
_DRIVE_FIELDS = fields_of('inertia', 'damping', 'friction')


def error_table(found: Identification) -> tuple[list[str], list[list[object]]]:
    """Tabulate the RMS errors before and after the fit, in the unit of the logs' effort.

    Returns:
        The header, and the rows: one for each joint, then one for all.
    """
    columns: dict[str, Array] = {}
    for data, (before, after) in found.errors.items():
        if data == 'validation':
            columns |= {'validation: before': before, 'validation: after': after}
        else:
            columns |= {'before': before, 'after' if data == 'fitted' else f'after, {data}': after}
    table = np.column_stack(list(columns.values()))
    rows = np.vstack([table, rms(table)]).tolist()
    names = [*(joint.joint for joint in found.coverage), 'all']
    return ['RMS error', *columns], [[name, *row] for name, row in zip(names, rows, strict=True)]


def page(
    robot: Robot,
    found: Identification,
    verdict: str,
    logs: Sequence[Log],
    shown: Log,
    name: str = 'report.html',
    **more: object,
) -> str:
    """Render the template report.html, or one that extends it.

    Names and other text of the user's are escaped.

    Args:
        robot: As it was before the fit.
        found: What the fit found.
        verdict: A sentence on whether the fit was accepted.
        logs: The logs that were fitted.
        shown: The log whose effort is plotted.
        name: Of the template, in this folder.
        **more: The further values that it needs.

    Returns:
        The page's HTML.

    Raises:
        RobodynError: Jinja2 or Matplotlib is not installed.
    """

    def seen(joint: str) -> list[float]:
        return [max(found.seen.get(f'{joint}.{k}', 0.0) for k in keys) for keys in _GROUPS.values()]

    jinja2 = require('jinja2', 'the report')
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    template = environment.get_template(name, globals=more)
    after = calibrated(robot, found.calibration)
    error_header, error_rows = error_table(found)
    fields = [*in_use(_DRIVE_FIELDS, after.model.tree.has_gear_terms), 'offset', 'scale']
    drives = [
        [name, *(getattr(after.model.joints[name], key) for key in fields)]
        for name in found.calibration.joints
    ]
    html: str = template.render(
        before=robot.model, after=after.model, found=found, verdict=verdict, logs=logs, shown=shown,
        problems=[*(problem for log in logs for problem in log.problems), *found.problems],
        picture=_plot(robot, None if found.declined else after, shown, found.cutoff),
        error_header=error_header, error_rows=error_rows, groups=_GROUPS, seen=seen,
        drives=drives, drive_fields=fields, distance=math.dist,
    )  # fmt: skip
    return html


def _plot(before: Robot, after: Robot | None, log: Log, cutoff: float) -> str:
    """Plot the longest stretch without gaps, or its middle minute, as a PNG in base 64."""
    log = max(log.segments(), key=lambda segment: segment.duration)
    middle = (log.time[0] + log.time[-1]) / 2
    first, last = np.searchsorted(log.time, middle + np.array([-0.5, 0.5]) * _PLOTTED_SECONDS)
    whole = log[first:last].with_moving_others()
    motion = max(smooth(whole, cutoff, thin=True), key=len)  # A faster part has finer gaps.
    motion = without_effort_lag(motion, whole.robot(before))
    history = History(whole, motion, cutoff)
    curves = [('measured', motion.effort, {'color': '#b4b8be', 'linewidth': 3.0})]
    for label, robot, colour in (('before', before, plots.ORANGE), ('after', after, plots.BLUE)):
        if robot is not None:
            curves.append((label, history.predicted_effort(whole.robot(robot)), {'color': colour}))
    figure, axes = plots.panels(log.joints)
    time = motion.time - plots.time_origin(axes, motion.time[0])
    for index, panel in enumerate(axes):
        for label, effort, style in curves:
            plots.draw(panel, time, effort[:, index], label=label, **style)
        # An uncalibrated torque may dwarf an effort in amperes.
        if after is not None:
            measured = motion.effort[:, index]
            margin = 1.5 * np.ptp(measured) + 1e-9
            view = np.clip(panel.get_ylim(), measured.min() - margin, measured.max() + margin)
            panel.set_ylim(*view)
    plots.add_legend(axes[0])
    return b64encode(plots.render(figure, 'png')).decode()
