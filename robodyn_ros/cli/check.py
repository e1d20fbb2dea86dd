"""Show a URDF's tree, masses and gravity loads, and what is doubtful in it.

The exit status is 1 if the URDF cannot be used, and with --strict also if there is a warning.
"""

import argparse
import math
from collections.abc import Iterator

import numpy as np

from robodyn_ros.cli import CommandResult, arguments
from robodyn_ros.cli.output import one_line, percent_of_limit, print_problems, print_table
from robodyn_ros.errors import CalibrationError, DescriptionError, Problem
from robodyn_ros.model.joints import Joint
from robodyn_ros.model.model import Model
from robodyn_ros.model.plausibility import placeholder_problems
from robodyn_ros.model.topology import walk
from robodyn_ros.model.tree import ROOT
from robodyn_ros.robot import Robot

_POSES = 2000
_DEEPEST_INDENT = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's arguments and --strict."""
    arguments.add_robot_arguments(parser)
    parser.add_argument('--strict', action='store_true', help='fail on warnings too')


def run(args: argparse.Namespace) -> CommandResult:
    """Print the link tree, each joint's peak gravity load, and the problems.

    Returns:
        `problems`, and for a usable robot also `joints`, the whole `mass` in kg, and
        `gravity_load` by joint in N·m or N.
    """
    try:
        robot = arguments.load_robot(args)
    except (DescriptionError, CalibrationError) as error:
        code = 'urdf.invalid' if isinstance(error, DescriptionError) else 'calibration.invalid'
        problems = [Problem(code, 'error', str(error))]
        print_problems(problems)
        return CommandResult({'problems': problems}, failed=True)

    model = robot.model
    loads = _gravity_loads(robot)
    problems = [*robot.problems, *further_problems(robot)]
    masses = model.body_inertias()[:, 0]
    print(
        f'{one_line(model.name) or "robot"}: {len(model.links)} links, {robot.nv} degrees of '
        f'freedom, {masses.sum():.4g} kg, of which {masses.sum() - masses[ROOT]:.4g} kg move\n'
    )
    print_table(('link', 'mass (kg)', 'joint', 'type'), _tree_rows(model))
    if loads:
        print()
        header = ('joint', 'lower', 'upper', 'effort limit', 'peak gravity load', '% of limit')
        print_table(header, (_load_row(model.joints[name], load) for name, load in loads.items()))
    print()
    print('\n'.join(one_line(str(problem)) for problem in problems) or 'no problems found')
    failing = ('error', 'warning') if args.strict else ('error',)
    failed = any(problem.severity in failing for problem in problems)
    data = {'joints': robot.joint_names, 'mass': masses.sum(), 'gravity_load': loads}
    return CommandResult({'problems': problems, **data}, failed)


def further_problems(robot: Robot) -> list[Problem]:
    """Warn of what `Robot.problems` leaves out: placeholders, and joints too weak for gravity."""
    return [*placeholder_problems(robot.model), *_overloads(robot.model, _gravity_loads(robot))]


def _gravity_loads(robot: Robot) -> dict[str, float]:
    """The largest over seeded random poses within the limits. Compound joints stay at zero."""
    joints = [joint for joint in robot.model.coordinate_joints() if not joint.is_compound]
    if not joints:
        return {}
    robot = robot.with_joints([joint.name for joint in joints])
    lower, upper = np.transpose([_sampled_range(joint) for joint in joints])
    poses = np.random.default_rng(0).uniform(lower, upper, (_POSES, robot.nq))
    peaks = np.abs(robot.gravity_torque(poses)).max(axis=0)
    return dict(zip(robot.joint_names, peaks.round(9).tolist(), strict=True))


def _sampled_range(joint: Joint) -> tuple[float, float]:
    """The joint's limits, but at most a turn from its home. An endless slide stays at home."""
    reach = 0.0 if joint.kind == 'prismatic' and math.isinf(joint.limits.upper) else math.tau
    return max(joint.limits.lower, joint.home - reach), min(joint.limits.upper, joint.home + reach)


def _overloads(model: Model, loads: dict[str, float]) -> Iterator[Problem]:
    for name, load in loads.items():
        if load > (limit := model.joints[name].limits.effort):
            message = f'gravity loads joint {name!r} with up to {load:.4g}'
            message += f', above its effort limit of {limit:g}'
            if load > 100 * limit:
                message += ': are the masses in grams, or the lengths in millimetres?'
            yield Problem('check.gravity_load', 'warning', message)


def _tree_rows(model: Model) -> Iterator[tuple[str, float | None, str, str]]:
    root, joints = walk(model.links, model.joints.values())
    yield root, model.links[root].mass or None, '', ''
    depths = {root: 0}
    for joint in joints:
        depths[joint.child] = depths[joint.parent] + 1
        kind = f'mimics {joint.mimic.leader}' if joint.mimic else joint.kind
        indent = '. ' * min(depths[joint.child], _DEEPEST_INDENT)
        yield indent + joint.child, model.links[joint.child].mass or None, joint.name, kind


def _load_row(joint: Joint, load: float) -> tuple[object, ...]:
    limits = (joint.limits.lower, joint.limits.upper, joint.limits.effort)
    share = percent_of_limit(load, joint.limits.effort)
    return joint.name, *(x if math.isfinite(x) else None for x in limits), load, share
