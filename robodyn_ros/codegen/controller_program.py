"""Write the program that robodyn_controller runs: the traced control law, and its guards.

The same text goes into a file and onto a topic. robodyn_controller/core/program.cpp reads it.

    robodyn_program 1
    has_gravity 1
    safe_output_is_zero 0
    joints 2            then for each: "continuous", and the fields of JointGuards
    memory 4            only for a robot with gear terms
    constants 130       then one number a line
    steps 412           then one a line: an operation, and the slots of its operands
    outputs 8           then the slots of the feedforward, the feedback, kp and kd
    law guide           only with a compliant law: then `request` and `memory` with their lengths,
                        and its own constants, steps and outputs, as `CompliantLaw` describes them
    checksum 40311762   the CRC-32 of all that comes before this line

The first slots are the inputs: q, v, q*, v* and a* for every joint, and whether the arm floats.
With a memory, the cycle's length and that memory follow, and the last outputs are its next values.
A payload, gravity, a gain or a link's mass changes only the constants.
"""

import functools
import zlib
from collections.abc import Sequence
from operator import sub
from typing import NamedTuple

from robodyn_ros.codegen.compliant import CompliantLaw
from robodyn_ros.dynamics.control_law import TermWeights, tracking_law
from robodyn_ros.dynamics.mechanism import Mechanism, pack, parameter_count
from robodyn_ros.dynamics.scalars import Scalar, Scalars
from robodyn_ros.errors import ArgumentError
from robodyn_ros.kernels.flat import flatten
from robodyn_ros.kernels.kernel import Kernel
from robodyn_ros.kernels.program import trace
from robodyn_ros.model.model import Model
from robodyn_ros.model.tree import Tree


class LawShape(NamedTuple):
    """The choices that change the law's operations, and not only its numbers.

    Attributes:
        terms: What the feedforward holds, of `robot.terms.TERMS`.
        at_target: Whether the model is evaluated at the target, and not at the measured state.
    """

    terms: frozenset[str]
    at_target: bool


class LawGains(NamedTuple):
    """The law's numbers. Each vector has one for each joint.

    Attributes:
        kp: In N·m/rad or N/m.
        kd: In N·m·s/rad or N·s/m.
        float_damping: Takes the place of `kd` while the arm floats.
        friction_scale: The share of Coulomb friction that is fed forward.
    """

    kp: Scalars
    kd: Scalars
    float_damping: Scalars
    friction_scale: Scalar


class JointGuards(NamedTuple):
    """What the controller enforces on one joint. On a sliding one, read m for rad and N for N·m.

    Attributes:
        is_continuous: Whether errors are taken the short way round.
        lower: The least position of a reference, in rad. It may be infinite, as may `upper`.
        upper: The greatest.
        effort: The largest command, in N·m.
        effort_rate: The largest change of the command, in N·m/s.
        speed: Above this measured speed, in rad/s, the arm brakes. It may be infinite.
        tracking_error: The same for the distance from the reference, in rad.
        start_tolerance: How far from the joint a reference may be when it is taken up, in rad.
        scale: What the hardware is sent for each N·m.
        name: The joint's name.
    """

    is_continuous: bool
    lower: float
    upper: float
    effort: float
    effort_rate: float
    speed: float
    tracking_error: float
    start_tolerance: float
    scale: float
    name: str


def controller_program(
    model: Model,
    shape: LawShape,
    gains: LawGains,
    guards: Sequence[JointGuards],
    is_zero_safe: bool,
    compliant: CompliantLaw | None = None,
) -> str:
    """Trace the control law for a model, and print it.

    Args:
        model: The robot. Each joint in use has one coordinate.
        shape: Which terms the feedforward holds, and where they are evaluated.
        gains: In the order of the model's joints.
        guards: In the same order.
        is_zero_safe: Whether the safe output is zero, and not the feedforward at rest.
        compliant: A second law for the same model, which runs when a heartbeat names it.

    Raises:
        ArgumentError: A joint's name has a line break.
    """
    kernel = _traced(model.tree, shape)
    parameters = [*pack(model), *gains.kp, *gains.kd, *gains.float_damping, gains.friction_scale]
    lines = [
        'robodyn_program 1',
        f'has_gravity {"gravity" in shape.terms:d}',
        f'safe_output_is_zero {is_zero_safe:d}',
        *_section('joints', [_joint_line(joint) for joint in guards]),
        *([f'memory {model.tree.memory_size}'] if model.tree.memory_size else []),
        *_routine(kernel, parameters),
    ]
    if compliant:
        lines += [f'law {compliant.name}', f'request {compliant.kernel.program.inputs["request"]}']
        lines += [f'memory {compliant.memory_size}']
        lines += _routine(compliant.kernel, compliant.parameters)
    return with_checksum('\n'.join(lines) + '\n')


def with_checksum(body: str) -> str:
    """Append the last line to all the other lines of a program."""
    return f'{body}checksum {zlib.crc32(body.encode())}\n'


def _routine(kernel: Kernel, parameters: Sequence[float]) -> list[str]:
    literals, steps = _flat_text(kernel)
    return [*_section('constants', [*literals, *kernel.constants(parameters).tolist()]), steps]


@functools.lru_cache(maxsize=8)
def _flat_text(kernel: Kernel) -> tuple[list[float], str]:
    """What no parameter changes: the literals, and the sections of the steps and the outputs."""
    flat = flatten(kernel.program)
    steps = [' '.join([name, *map(str, slots)]) for name, slots in flat.steps]
    return flat.literals, '\n'.join([*_section('steps', steps), *_section('outputs', flat.outputs)])


def _section(keyword: str, rows: Sequence[object]) -> list[str]:
    return [f'{keyword} {len(rows)}', *map(str, rows)]


def _joint_line(joint: JointGuards) -> str:
    if '\n' in joint.name:
        raise ArgumentError(f'the name of joint {joint.name!r} has a line break')
    numbers = ' '.join(str(float(number)) for number in joint[1:-1])
    return f'continuous {joint.is_continuous:d} {numbers} {joint.name}'


@functools.lru_cache(maxsize=4)
def _traced(tree: Tree, shape: LawShape) -> Kernel:
    count = parameter_count(tree)
    nv = tree.nv

    def function(parameters: Scalars, *arguments: Scalars) -> Scalars:
        q, v, wanted_q, wanted_v, wanted_a, (floating,), *history = arguments
        step, *memory = history[0] if history else [0.0]
        kp, kd, damping = (parameters[count + i * nv : count + (i + 1) * nv] for i in range(3))
        # A floating arm has no stiffness, and no Coriolis term, which would keep it coasting.
        driven = 1.0 - floating
        kp = [driven * gain for gain in kp]
        kd = [driven * gain + floating * other for gain, other in zip(kd, damping, strict=True)]
        model_state = (wanted_q, wanted_v) if shape.at_target else (q, [driven * x for x in v])
        feedforward, feedback, next_memory = tracking_law(
            Mechanism.unpack(tree, parameters),
            TermWeights.of(shape.terms, friction_scale=parameters[-1]),
            model_state,
            (wanted_v, wanted_a),
            errors=(list(map(sub, wanted_q, q)), list(map(sub, wanted_v, v))),
            gains=(kp, kd),
            history=(step, wanted_v, memory),
        )
        return [*feedforward, *feedback, *kp, *kd, *next_memory]

    inputs = dict.fromkeys(('q', 'v', 'q*', 'v*', 'a*'), nv) | {'floating': 1}
    if tree.memory_size:
        inputs['history'] = 1 + tree.memory_size
    program = trace(function, count + 3 * nv + 1, inputs, (4 * nv + tree.memory_size,))
    return Kernel(program)
