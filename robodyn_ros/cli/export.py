"""Write the calibrated robot as a URDF, as C (.c or .h), or for robodyn_controller (.program).

The URDF gets the calibration's link inertials, damping and friction, and every other byte of it
stays as it is. A .xacro file is expanded first. The C has the whole model, and needs only math.h.
A program has the model, and the terms, gains and guards of the node's parameter file, --params.
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from robodyn_ros._util.files import write_atomically
from robodyn_ros._util.text import decode
from robodyn_ros.cli import CommandResult, arguments, overwrite
from robodyn_ros.cli.output import print_line, print_problems
from robodyn_ros.codegen.c_export import standalone_c
from robodyn_ros.control.configuration import Configuration
from robodyn_ros.control.parameter_file import read_parameters
from robodyn_ros.control.realtime import program_for, program_warnings
from robodyn_ros.control.settings import RULES
from robodyn_ros.errors import ArgumentError, Problem, listing, unknown
from robodyn_ros.model.drive import DRIVE_FIELDS
from robodyn_ros.model.formats.urdf_export import updated_urdf
from robodyn_ros.model.formats.xml_document import root_tag
from robodyn_ros.model.model import EARTH_GRAVITY, Model
from robodyn_ros.model.source import read_description

# Any other name gets a URDF, which these would belie.
_NOT_WRITTEN = ('.cc', '.cpp', '.hpp', '.sdf', '.yaml', '.yml')
# The first two are written. The others matter only with a stiffness, and only to a log's effort.
_NOT_MISSED = ('damping', 'friction', 'rest_position', 'effort_cutoff')
_NOT_IN_URDF = [name for name in (*DRIVE_FIELDS, 'coupling') if name not in _NOT_MISSED]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the robot's arguments, the output, --params and --with-payloads."""
    arguments.add_robot_arguments(parser)
    parser.add_argument('-o', '--output', required=True, metavar='FILE', help='the file to write')
    parser.add_argument('--params', metavar='FILE', help="for a .program: the node's parameters")
    parser.add_argument(
        '--with-payloads', action='store_true', help="add each payload to its link's inertial"
    )


def run(args: argparse.Namespace) -> CommandResult:
    """Write the file, and warn of calibrated values for which a URDF has no place.

    Returns:
        The `output` path, and `problems`.

    Raises:
        ArgumentError: The output's suffix names another format, or a URDF is asked for without
            --calibration or from SDF, or a program without parameters that allow commands.
    """
    arguments.check_output(args.output, [args.urdf, args.calibration, args.params])
    robot = arguments.load_robot(args)
    suffix = Path(args.output).suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise ArgumentError(f'{suffix} is not written: name a .urdf file, or a .c or .h file for C')
    if (suffix == '.program') != (args.params is not None):
        raise ArgumentError('--params goes with an output that ends in .program, which needs it')
    problems = []
    if suffix in ('.c', '.h'):
        source = standalone_c(robot.model, Path(args.output).stem, is_header=suffix == '.h')
        write_atomically(args.output, source.encode('ascii'))
    elif suffix == '.program':
        problems = _write_program(args)
    else:
        problems = _write_urdf(args, robot.model)
    print_problems(problems)
    print_line(f'Wrote {args.output}')
    return CommandResult({'output': args.output, 'problems': problems})


def _write_program(args: argparse.Namespace) -> list[Problem]:
    """Write what the node would send, had it these parameters. The command line overrides them."""
    given = read_parameters(Path(os.path.expanduser(args.params)))
    ignored = [name for name in given if name not in RULES and name != 'use_sim_time']
    values = {name: value for name, value in given.items() if name in RULES}
    values['robot_description'] = read_description(
        Path(args.urdf), dict(args.xacro_arg), args.package_path
    )
    gravity = None if args.gravity is EARTH_GRAVITY else args.gravity
    overrides = {'calibration': args.calibration, 'gravity': gravity, 'base': args.base}
    values |= {name: value for name, value in overrides.items() if value is not None}
    arm = Configuration().with_parameters(values).arm('python')
    assert arm is not None
    write_atomically(args.output, program_for(arm, arm.model.reduced.model).encode())
    warnings = [f'ignoring an {unknown("parameter", name, RULES)}' for name in ignored]
    return [Problem('export.program', 'warning', text) for text in warnings + program_warnings(arm)]


def _write_urdf(args: argparse.Namespace, model: Model) -> list[Problem]:
    source = Path(os.path.expanduser(args.urdf))
    if args.calibration is None:
        raise ArgumentError('there is nothing to change in the URDF: give --calibration')
    is_xacro = source.suffix.lower() == '.xacro'
    if is_xacro:
        original = read_description(source, dict(args.xacro_arg), args.package_path).encode()
    else:
        original = source.read_bytes()
    if root_tag(decode(original)) == 'sdf':
        raise ArgumentError(f'{args.urdf} is SDF, which can be exported only as C: name a .c file')
    if args.with_payloads:
        loaded = {name: model.links[name] + payload for name, payload in model.payloads.items()}
        model = replace(model, links={**model.links, **loaded}, payloads={})
    # A URDF knows one dry friction: that of a gear which slides without a load.
    sliding = {
        name: joint.with_values(friction=joint.friction + joint.presliding + joint.hysteresis)
        for name, joint in model.joints.items()
    }
    new = updated_urdf(original, replace(model, joints=sliding))
    if not (args.force or is_xacro):  # Xacro marks its output as generated.
        overwrite.check_urdf_values(source, Path(args.output).expanduser(), new)
    write_atomically(args.output, new)
    left_out = _left_out(model, arguments.load_robot(args, calibrated=False).model)
    return [Problem('export.left_out', 'warning', message) for message in left_out]


def _left_out(model: Model, plain: Model) -> Iterator[str]:
    pairs = [(joint, plain.joints[name]) for name, joint in model.joints.items()]
    keys = [k for k in _NOT_IN_URDF if any(getattr(a, k) != getattr(b, k) for a, b in pairs)]
    if keys:
        yield f'a URDF has no place for {listing(keys)}: the calibration predicts effort better'
    if model.payloads:
        yield f'the payload on {listing(model.payloads)} is left out; --with-payloads adds it'
