"""The C++ evaluator computes what `Robot` does, and refuses what it cannot trust."""

import re

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.codegen.controller_program import (
    JointGuards,
    LawGains,
    LawShape,
    controller_program,
    with_checksum,
)
from robodyn_ros.control.realtime import program_for
from robodyn_ros.kernels.operations import OPERATIONS
from robodyn_ros.robot.terms import TERMS, Terms
from support.controller import JOINTS, KD, KP, POSE, SOURCE, Core, Refused, demo_arm, demo_program
from support.data import SHARED, files_or_skip

URDFS = files_or_skip((SHARED / 'urdf').rglob('*.urdf'), '../shared/urdf is absent')
GUARDS = (False, -np.inf, np.inf, 1e6, 1e6, np.inf, 1.0, 0.1, 1.0)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, 1e-9, 1e-9)


@pytest.mark.parametrize('path', URDFS)
def test_the_corpus(bridge, path):
    try:
        robot = Robot.from_urdf(path, backend='python')
    except RobodynError:
        return  # test_shared_urdfs.py says which files may be refused.
    robot = robot.with_joints([x for x in robot.joint_names if x not in robot.compound_joints])
    if not robot.nv:
        return
    q, v, a, gain = np.random.default_rng(0).uniform(-1, 1, (4, robot.nv))
    gains = LawGains(*[gain.tolist()] * 3, friction_scale=1.0)
    guards = [JointGuards(*GUARDS, name) for name in robot.joint_names]
    text = controller_program(robot.model, LawShape(frozenset(TERMS), False), gains, guards, False)
    feedforward, feedback, _, _ = bridge.evaluate(text, (q, v), (q + 0.5, v, a))
    assert_close(feedforward, robot.inverse_dynamics(q, v, a))
    assert_close(feedback, 0.5 * gain)


@pytest.mark.parametrize('evaluate_at', ['measured', 'reference'])
@pytest.mark.parametrize('terms', [*([term] for term in TERMS), list(TERMS), []], ids=str)
def test_terms_are_those_of_the_node(bridge, tmp_path, terms, evaluate_at):
    drive = '{friction: 2, rotor_inertia: 0.3, stiffness: 4, position_offset: 0.1}'
    (tmp_path / 'c.yaml').write_text(f'joints: {{joint2: {drive}}}')
    arm = demo_arm(
        payload=2.0,
        terms=terms,
        evaluate_at=evaluate_at,
        friction_scale=0.7,
        gravity=[1.0, 0.0, -9.0],
        calibration=str(tmp_path / 'c.yaml'),
    )
    q, v, wanted_q, wanted_v, a = np.random.default_rng(1).uniform(-1, 1, (5, 7))
    text = program_for(arm, arm.robot.model)
    feedforward, feedback, kp, kd = bridge.evaluate(text, (q, v), (wanted_q, wanted_v, a))
    at = (q, v) if evaluate_at == 'measured' else (wanted_q, wanted_v)
    assert_close(feedforward, Terms(arm.robot, terms, 0.7).torque(*at, a, wanted_v))
    assert_close(feedback, KP * (wanted_q - q) + KD * (wanted_v - v))
    assert_close([kp, kd], [KP, KD])


@pytest.mark.parametrize('name', OPERATIONS)
@pytest.mark.parametrize('operands', [(0.3, 0.7, 2.0), (1.5, -0.2, 4.0), (-0.3, 0.1, 2.0)])
def test_every_operation_of_the_kernels(bridge, name, operands):
    operation = OPERATIONS[name]
    slots = ' '.join(['6', '7', '8'][: operation.arity])
    text = with_checksum(
        'robodyn_program 1\nhas_gravity 0\nsafe_output_is_zero 0\n'
        'joints 1\ncontinuous 0 -1 1 1 1 1 1 1 1 a\n'
        f'constants 3\n{" ".join(map(str, operands))}\n'
        f'steps 1\n{name} {slots}\noutputs 4\n9 0 0 0\n'
    )
    with np.errstate(invalid='ignore'):
        expected = operation.on_arrays(*np.array(operands[: operation.arity]))
    if np.isnan(expected):
        with pytest.raises(Refused, match='not finite'):
            bridge.evaluate(text, ([0.0],), ([0.0],))
    else:
        assert_close(bridge.evaluate(text, ([0.0],), ([0.0],))[0], expected)


def test_a_payload_gravity_and_gains_change_only_the_constants(program):
    other = demo_program(payload=3.0, gravity=[0.0, 1.0, -3.0], commands__kp=5.0)
    assert other != program
    steps = [text[text.index('\nsteps') : text.index('checksum')] for text in (program, other)]
    assert steps[0] == steps[1]


def test_no_program_is_written_for_settings_that_allow_no_commands():
    with pytest.raises(RobodynError, match='set joints explicitly'):
        demo_program(joints=[])


@pytest.mark.parametrize(
    ('pattern', 'replacement', 'cause'),
    [
        ('robodyn_program 1', 'robodyn_program 2', 'another version'),
        ('robodyn_program 1', '<robot>', "'robodyn_program' is expected"),
        ('joints 7', 'joints 0', 'no joint'),
        ('joints 7', 'joints 4000000000', 'joints is over'),
        ('joint7', 'other', 'joints differ'),
        (r'(.*joint1\n)(.*joint2\n)', r'\2\1', 'joints differ'),
        ('-2.9 2.9', '2.9 -2.9', 'reversed'),
        (' 180.0 ', ' inf ', 'effort limit'),
        (' 180.0 ', ' 0 ', 'effort limit'),
        (' 1000.0 ', ' nan ', 'rate limit'),
        (' 0.5 0.1 ', ' nan 0.1 ', 'speed and error'),
        ('1.0 joint1', '0.0 joint1', 'scale'),
        (r'(constants \d+\n).*', r'\1nan', 'constant is not finite'),
        (r'(constants \d+\n).*', r'\g<1>1,5', 'a number is expected'),
        (r'\nadd \d+', r'\nadd 99999', 'before it is written'),
        (r'\nadd', r'\nsystem', 'operation is unknown'),
        ('outputs 28', 'outputs 27', 'outputs do not fit'),
        (r'outputs 28\n\d+', r'outputs 28\n99999', 'before it is written'),
    ],
)
def test_a_bad_program_is_refused_whole(started, program, pattern, replacement, cause):
    core = started()
    before = core.command.effort
    heavier = demo_program(payload=3.0)
    body = re.sub(pattern, replacement, heavier[: heavier.index('checksum')], count=1)
    with pytest.raises(Refused, match=cause):
        core.offer_program(with_checksum(body))
    for _ in range(300):
        core.update((POSE,))
    assert_close(core.command.effort, before)


def test_a_damaged_text_is_refused(bridge, program):
    core = Core(bridge, JOINTS)
    for text, cause in [
        ('', 'ends early'),
        (program[: len(program) // 2], 'ends early'),
        (program.replace('180.0', '190.0'), 'checksum is wrong'),
        (program + 'more\n', 'follows the checksum'),
        (program + ' ' * 2**24, 'too long'),
    ]:
        with pytest.raises(Refused, match=cause):
            core.offer_program(text)
    with pytest.raises(Refused, match='there is no program'):
        core.start(True, (POSE,))


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        ({'commands__scale': 0.1}, 'scale cannot change'),
        ({'terms': ['inertia']}, 'gravity cannot join or leave'),
        ({'commands__effort_limits': 1.0}, "limit of 'joint2' is below its command"),
    ],
)
def test_what_would_drop_the_arm_is_taken_only_while_inactive(started, change, cause):
    core = started()
    with pytest.raises(Refused, match=cause):
        core.offer_program(demo_program(**change))
    core.stop()
    core.offer_program(demo_program(**change), now=1.0)


@pytest.mark.parametrize('change', [{'commands__scale': 10.0}, {'terms': ['inertia']}], ids=str)
def test_a_restart_does_not_lift_the_locks(started, change):
    core = started()
    before = core.command.effort
    core.stop(now=5.0)
    with pytest.raises(Refused, match='while the controller is active'):
        core.offer_program(demo_program(**change), now=5.02)
    core.start(True, (POSE,), now=5.05)
    core.update((POSE,))
    assert_close(core.command.effort, before)


def root_program(shift):
    """One joint, with a feedforward of sqrt(q + shift), a kp of 100 and a kd of 2."""
    return with_checksum(
        'robodyn_program 1\nhas_gravity 0\nsafe_output_is_zero 0\n'
        'joints 1\ncontinuous 0 -9 9 50 1e6 9 1 1 1 a\n'
        f'constants 4\n{shift} 0 100 2\nsteps 2\nadd 0 6\nsqrt 10\noutputs 4\n11 7 8 9\n'
    )


def test_a_program_that_is_not_finite_at_the_pose_is_refused(bridge):
    core = Core(bridge, ['a'])
    core.offer_program(root_program(5))
    core.start(False, ([-1.0],))
    with pytest.raises(Refused, match="at the arm's pose"):
        core.offer_program(root_program(0.5))
    core.update(([-1.0],))
    assert_close(core.command.effort, 2.0)


def test_where_the_torque_is_not_finite_the_last_gains_hold_the_arm(bridge):
    core = Core(bridge, ['a'])
    core.offer_program(root_program(0))
    core.start(False, ([0.0],))
    for _ in range(100):
        assert core.update(([-0.01], -0.1))
    assert core.status.text == "fault: the program's torque was not finite"
    assert core.command.effort == pytest.approx(1.2, abs=0.1)


def test_the_core_includes_no_ros_header():
    sources = ''.join(path.read_text() for path in (SOURCE / 'core').glob('*pp'))
    included = set(re.findall(r'#include (\S+)', sources))
    assert [name for name in included if not re.fullmatch(r'<\w+>|"core/\w+\.hpp"', name)] == []
