"""Show a URDF's tree, masses and gravity loads, and what is doubtful in it.

The exit status is 1 if the URDF cannot be used, and with --strict also if there is a warning.
"""

import argparse
import math
from collections.abc import Iterator

import numpy as np

from robodyn_ros.cli import Result, arguments
from robodyn_ros.cli.output import one_line, print_problems, print_table
from robodyn_ros.errors import CalibrationError, DescriptionError, Problem
from robodyn_ros.model.joints import Joint
from robodyn_ros.model.model import Model
from robodyn_ros.model.plausibility import plausibility_problems
from robodyn_ros.model.topology import walk
from robodyn_ros.model.tree import ROOT
from robodyn_ros.robot import Robot

_POSES = 2000
_DEEPEST_INDENT = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_robot_arguments(parser)
    parser.add_argument('--strict', action='store_true', help='fail on warnings too')


def run(args: argparse.Namespace) -> Result:
    try:
        robot = arguments.load_robot(args)
    except (DescriptionError, CalibrationError) as error:
        code = 'urdf.invalid' if isinstance(error, DescriptionError) else 'calibration.invalid'
        problems = [Problem(code, 'error', str(error))]
        print_problems(problems)
        return Result({'problems': problems}, failed=True)

    model, loads = robot.model, _gravity_loads(robot)
    problems = [*robot.problems, *plausibility_problems(model), *_overloads(model, loads)]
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
    return Result(
        {
            'problems': problems,
            'joints': robot.joint_names,
            'mass': masses.sum(),
            'gravity_load': loads,
        },
        failed=any(problem.severity in failing for problem in problems),
    )


def _gravity_loads(robot: Robot) -> dict[str, float]:
    """The largest over seeded random poses within the limits. Compound joints stay at zero."""
    robot = robot.with_joints(
        [j.name for j in robot.model.coordinate_joints() if not j.is_compound]
    )
    if not robot.nv:
        return {}
    limits = [joint.limits for joint in robot.model.coordinate_joints()]
    homes = np.array([joint.home for joint in robot.model.coordinate_joints()])
    lower = np.maximum([limit.lower for limit in limits], homes - math.tau)
    upper = np.minimum([limit.upper for limit in limits], homes + math.tau)
    for i, joint in enumerate(robot.model.coordinate_joints()):
        if joint.kind == 'prismatic' and math.isinf(joint.limits.upper):
            lower[i] = upper[i] = joint.home
    poses = np.random.default_rng(0).uniform(lower, upper, (_POSES, robot.nq))
    peaks = np.abs(robot.gravity_torque(poses)).max(axis=0)
    return dict(zip(robot.joint_names, peaks.round(9).tolist(), strict=True))


def _overloads(model: Model, loads: dict[str, float]) -> Iterator[Problem]:
    for name, load in loads.items():
        if load > (limit := model.joints[name].limits.effort):
            hint = ': are the masses in grams, or the lengths in millimetres?' * (
                load > 100 * limit
            )
            cause = f'gravity loads joint {name!r} with up to {load:.4g}'
            yield Problem(
                'check.gravity_load',
                'warning',
                f'{cause}, above its effort limit of {limit:g}{hint}',
            )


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
    share = round(100 * load / joint.limits.effort) if joint.limits.effort < math.inf else None
    return joint.name, *(x if math.isfinite(x) else None for x in limits), load, share
