"""Sample where a link can reach, with its manipulability and the largest payload at each point.

The joints that move the link are drawn evenly from their ranges. The payload is a point mass that
is held at rest within the effort limits. This knows nothing of obstacles or self-collision.
"""

import argparse

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros._util.optional import require
from robodyn_ros.cli import CommandResult, arguments, plots
from robodyn_ros.cli.output import print_line, print_table, write_csv
from robodyn_ros.dynamics.mobility import JACOBIAN_ROWS
from robodyn_ros.robot import Workspace, sizing
from robodyn_ros.robot.chains import Chains

_STATISTICS = ('least', 'median', 'most')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's arguments, the link, the sampling and the outputs."""
    arguments.add_robot_arguments(parser)
    add = parser.add_argument
    add('--link', help='what reaches (default: the tip of the longest chain)')
    add('--tool', nargs=3, type=arguments.number, metavar=('X', 'Y', 'Z'),
        help="the point to follow and to load, in that link's frame")  # fmt: skip
    add('--samples', type=int, default=20_000, metavar='N', help='default: 20000')
    add('--motion', choices=tuple(JACOBIAN_ROWS),
        help='what manipulability covers (default: all, or linear under six joints)')  # fmt: skip
    add('--seed', type=int, default=0, help='another gives other samples')
    add('-o', '--output', metavar='FILE.csv', help='write every sample')
    arguments.add_plot_argument(parser, 'the workspace from above and from the side')
    arguments.add_joints_argument(parser)


def run(args: argparse.Namespace) -> CommandResult:
    """Sample the workspace, print its extent, and write or draw it.

    Returns:
        `link`, `samples` and `motion`, and the `least`, `median` and `most` of `x`, `y`, `z` and
        `reach` in m, of `manipulability`, and of `payload` in kg.

    Raises:
        ArgumentError: An option does not suit the robot, or an output cannot be written.
    """
    inputs = [args.urdf, args.calibration]
    arguments.check_output(args.output, inputs)
    arguments.check_plot(args.plot, inputs)
    arguments.check_apart(args.output, args.plot, '--plot')
    robot = arguments.load_robot(args)
    robot = robot.with_joints(args.joints or robot.joint_names)
    link = args.link or sizing.tip_link(robot, robot.neutral())
    motion = args.motion or ('all' if len(Chains(robot.model, [link]).speeds) > 5 else 'linear')
    found = robot.workspace(link, args.samples, tool=args.tool, motion=motion, seed=args.seed)

    base = robot.model.base[:3, 3]
    columns = dict(zip('xyz', found.position.T, strict=True))
    columns['reach'] = np.linalg.norm(found.position - base, axis=1)
    columns['manipulability'] = found.manipulability
    columns['payload'] = found.payload
    # Without interpolation, which would turn infinite payloads into NaN.
    summary = {name: np.sort(x)[[0, len(x) // 2, -1]].tolist() for name, x in columns.items()}
    print_table(['quantity', *_STATISTICS], ([name, *row] for name, row in summary.items()))
    print('\nin m and kg; the reach is from the root link')
    print_line(f'{args.samples} samples of {link}; manipulability of {motion} motion')
    if args.output:
        header = [*columns, *(f'{name}.position' for name in robot.position_names)]
        write_csv(args.output, header, np.column_stack([*columns.values(), found.q]))
    if args.plot:
        _plot(args.plot, found, base, f'{link}: the median of the samples in each cell')
    named = {name: dict(zip(_STATISTICS, row, strict=True)) for name, row in summary.items()}
    return CommandResult({'link': link, 'samples': args.samples, 'motion': motion, **named})


def _plot(path: str, found: Workspace, base: Array, title: str) -> None:
    figure = require('matplotlib.figure', 'a plot').Figure((11, 9), constrained_layout=True)
    figure.suptitle(plots.literal(title))
    x, y, z = found.position.T
    views = [
        ('From above', 'x (m)', x, 'y (m)', y),
        (
            'From the side',
            'out from the root link (m)',
            np.hypot(x - base[0], y - base[1]),
            'z (m)',
            z,
        ),
    ]
    # A cell is a few pixels even if the link moves in a plane, on a line or not at all.
    cell = max(np.ptp(found.position, axis=0).max(), 1e-3) / min(60.0, 3.0 + len(x) ** 0.35)
    colours = {'manipulability': found.manipulability, 'largest payload (kg)': found.payload}
    for row, (label, values) in zip(figure.subplots(2, 2), colours.items(), strict=True):
        finite = values[np.isfinite(values)]
        # Near the base, the payload grows without bound, and would leave one colour for the rest.
        top = max(np.percentile(finite, 90), 1e-12) if finite.size else 1.0
        for panel, (view, across_label, across, up_label, up) in zip(row, views, strict=True):
            edges, medians = _cell_medians(across, up, np.minimum(values, top), cell)
            mesh = panel.pcolormesh(*edges, medians.T, vmin=0.0, vmax=top, rasterized=True)
            panel.set(title=view, xlabel=across_label, ylabel=up_label)
            panel.set_aspect('equal', adjustable='datalim')
        unbounded = '' if finite.size else ': no effort limit bounds it'
        figure.colorbar(mesh, ax=row, label=label + unbounded, extend='max')
    plots.save(figure, path)


def _cell_medians(
    across: Array, up: Array, values: Array, cell: float
) -> tuple[list[Array], Array]:
    """The edges of a square grid, and the median value in each cell, or NaN if it is empty."""
    places = [((x - x.min()) / cell).astype(np.intp) for x in (across, up)]
    shape = [int(x.max()) + 1 for x in places]
    cells = np.ravel_multi_index(places, shape)
    order = np.lexsort((values, cells))
    filled, first, counts = np.unique(cells[order], return_index=True, return_counts=True)
    medians = np.full(shape, np.nan)
    medians.flat[filled] = values[order][first + counts // 2]
    edges = [x.min() + cell * np.arange(n + 1) for x, n in zip((across, up), shape, strict=True)]
    return edges, medians
