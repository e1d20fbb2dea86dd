"""The report of an identification: one HTML page that needs no other file and runs no script."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.cli import plots
from robodyn_ros.estimation.filters import smooth, without_effort_lag
from robodyn_ros.estimation.identification import Identification
from robodyn_ros.estimation.identification.conversion import calibrated
from robodyn_ros.logs import Log
from robodyn_ros.model.drive import REGRESSOR_FIELDS, fields_of
from robodyn_ros.robot import Robot

_PLOTTED_SECONDS = 60.0
_GROUPS = {
    'mass': ('mass',),
    'centre of mass': ('mx', 'my', 'mz'),
    'inertia': ('ixx', 'ixy', 'ixz', 'iyy', 'iyz', 'izz'),
    **{name.replace('_', ' '): (name,) for name in REGRESSOR_FIELDS},
    'offset': ('offset',),
}
_JOINT_VALUES = (*fields_of('inertia', 'damping', 'friction'), 'offset', 'scale')
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1e21; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem; margin-bottom: .2rem } h2 { font-size: 1.15rem; margin: 2.2rem 0 .3rem }
p { margin: .3rem 0 .8rem } .note { color: #565b63 } img { width: 100%; height: auto }
.verdict { padding: .7rem 1rem; border-left: 4px solid #009e73; background: #e8f6f1 }
.declined { border-color: #d55e00; background: #fdf0e6 }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #dde0e4; text-align: left }
th { border-color: #8a9099; vertical-align: bottom } .number { text-align: right }
"""


def error_table(found: Identification) -> tuple[list[str], list[list[object]]]:
    """The header and the rows: one for each joint, and one for all."""
    columns: dict[str, Array] = {}
    for data, (before, after) in found.errors.items():
        if data == 'validation':
            columns |= {'validation: before': before, 'validation: after': after}
        else:
            columns |= {'before': before, 'after' if data == 'fitted' else f'after, {data}': after}
    table = np.column_stack(list(columns.values()))
    rows = np.vstack([table, np.sqrt(np.mean(table**2, axis=0))]).tolist()
    names = [*(joint.joint for joint in found.coverage), 'all']
    return ['RMS error', *columns], [[name, *row] for name, row in zip(names, rows, strict=True)]


def page(robot: Robot, found: Identification, verdict: str, logs: Sequence[Log], shown: Log) -> str:
    """`robot` is as it was before the fit. `shown` is the log to plot."""
    title = escape(f'Calibration of {robot.model.name}')
    sources = ', '.join(
        f'{log.name} ({log.duration:.4g} s at {1 / log.step:.4g} Hz)' for log in logs
    )
    problems = [*(problem for log in logs for problem in log.problems), *found.problems]
    after = calibrated(robot, found.calibration)
    parts = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>{title}</title><style>{_STYLE}</style></head><body><h1>{title}</h1>',
        _note(f'From {sources}, filtered at {found.cutoff:g} Hz.'),
        f'<p class="verdict{" declined" * bool(found.declined)}">{escape(verdict)}</p>',
        '<ul>' + ''.join(f'<li>{escape(problem.message)}</li>' for problem in problems) + '</ul>',
        '<h2>Errors before and after</h2>',
        _note(
            "In the effort's unit. Left out: each fifth of the data, from a fit to the rest."
            + ' "After" is the fit that was declined.' * bool(found.declined)
        ),
        _table(*error_table(found)),
        f'<h2>Effort in {escape(shown.name)}</h2>',
        _plot(robot, None if found.declined else after, shown, found.cutoff),
        *_excitation(found),
        *_values(robot, after, found),
        '<h2>Models tried</h2>',
        _note(
            'Weighted errors, as a share of those before. The expected error adds the uncertainty '
            'of the fitted values in poses that were never visited. Of the models that are about '
            'as good as the best, the one with the strongest pull toward the URDF is chosen.'
        ),
        _table(
            ('fitted', 'pull', 'left-out error', 'expected error', ''),
            [
                (t.fits, t.pull, t.left_out_error, t.expected_error, '◀ best' * t.chosen)
                for t in found.trials
            ],
        ),
        '</body></html>\n',
    ]
    return '\n'.join(parts)


def _excitation(found: Identification) -> list[str]:
    rows = []
    for joint in (coverage.joint for coverage in found.coverage):
        shares = [
            [found.seen.get(f'{joint}.{key}', 0.0) for key in keys] for keys in _GROUPS.values()
        ]
        rows.append([joint, *(_Share(max(group)) for group in shares)])
    return [
        '<h2>What was poorly excited</h2>',
        _note('The motion of each joint, in radians (or metres) and seconds.'),
        _table(
            ('joint', 'range', 'top speed', 'RMS acceleration', 'shortcomings'),
            [
                (c.joint, c.range, c.speed, c.acceleration, ', '.join(c.lacks) or 'none')
                for c in found.coverage
            ],
        ),
        '<br>',
        _note(
            'How much of the uncertainty in each value the logs removed, for the best seen of a '
            "centre's or a tensor's entries. Pale values lean on the URDF. Many masses act only "
            'together with others, and no motion shows them alone.'
        ),
        _table(('joint and its body', *_GROUPS), rows),
    ]


def _values(before: Robot, after: Robot, found: Identification) -> list[str]:
    changes, parts = found.calibration, []
    if changes.joints:
        rows = [
            (name, *(getattr(after.model.joints[name], key) for key in _JOINT_VALUES))
            for name in changes.joints
        ]
        header = ('joint', *(key.replace('_', ' ') for key in _JOINT_VALUES))
        parts += ['<h2>Drives</h2>', _table(header, rows)]
    if changes.links:
        pairs = {
            name: (before.model.links[name], after.model.links[name]) for name in changes.links
        }
        rows = [
            (name, old.mass, new.mass, round(1e3 * float(np.linalg.norm(new.com - old.com)), 1))
            for name, (old, new) in pairs.items()
        ]
        header = ('link', 'mass before (kg)', 'mass after (kg)', 'centre moved (mm)')
        parts += ['<h2>Links</h2>', _table(header, rows)]
    if after.model.payloads:
        rows = [
            (name, load.mass, *load.com, 'fitted' if name in changes.payloads else 'declared')
            for name, load in after.model.payloads.items()
        ]
        header = ('link', 'mass (kg)', 'x (m)', 'y (m)', 'z (m)', '')
        parts += ['<h2>Payloads</h2>', _table(header, rows)]
    return parts


def _plot(before: Robot, after: Robot | None, log: Log, cutoff: float) -> str:
    """The longest stretch, or its middle minute."""
    log = max(log.segments(), key=lambda segment: segment.duration)
    middle = (log.time[0] + log.time[-1]) / 2
    first, last = np.searchsorted(log.time, middle + np.array([-0.5, 0.5]) * _PLOTTED_SECONDS)
    whole = log[first:last].with_moving_others()
    motion = max(smooth(whole, cutoff, thin=True), key=len)  # A faster part has finer gaps.
    motion = without_effort_lag(motion, whole.robot(before))
    state = motion.position, motion.velocity, motion.acceleration
    curves = [('measured', motion.effort, {'color': '#b4b8be', 'linewidth': 3.0})]
    for label, robot, colour in (('before', before, plots.ORANGE), ('after', after, plots.BLUE)):
        if robot is not None:
            curves.append((label, whole.robot(robot).predicted_effort(*state), {'color': colour}))
    figure, axes = plots.panels(log.joints)
    time = motion.time - plots.time_origin(axes, motion.time[0])
    for index, panel in enumerate(axes):
        for label, effort, style in curves:
            plots.draw(panel, time, effort[:, index], label=label, **style)
        # An uncalibrated torque may dwarf an effort in amperes.
        low, high = np.percentile(motion.effort[:, index], (0, 100))
        reach, limits = 1.5 * (high - low) + 1e-9, panel.get_ylim()
        if after is not None:
            panel.set_ylim(max(limits[0], low - reach), min(limits[1], high + reach))
    plots.add_legend(axes[0])
    picture = b64encode(plots.render(figure, 'png')).decode()
    return f'<img alt="Measured and predicted effort" src="data:image/png;base64,{picture}">'


class _Share(float):
    """Shown as a percentage, on a shade of blue."""


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    rows = list(rows)
    kinds = [' class="number"' * isinstance(value, float) for value in rows[0]]

    def data(value: object, kind: str) -> str:
        if isinstance(value, _Share):
            return (
                f'<td{kind} style="background: rgba(0, 114, 178, {value / 2:.2f})">{value:.0%}</td>'
            )
        return f'<td{kind}>{escape(f"{value:.4g}" if kind else str(value))}</td>'

    head = ''.join(
        f'<th{kind}>{escape(name)}</th>' for name, kind in zip(header, kinds, strict=True)
    )
    body = ''.join(f'<tr>{"".join(map(data, row, kinds))}</tr>' for row in rows)
    return f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'
