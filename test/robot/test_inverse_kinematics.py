"""Inverse kinematics, with Pinocchio's forward kinematics as the judge."""

import functools
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.codegen import compiled
from robodyn_ros.errors import ArgumentError
from robodyn_ros.kernels import native, twin
from robodyn_ros.model.poses import pose, rotation_from_rpy
from robodyn_ros.robot.chains import Chains
from support.data import example_urdf, shared
from support.oracle import Oracle, pin
from support.robots import ARM, joint, link, random_urdf, urdf

TIPS = {'ur5_robot.urdf': 'ee_link', 'panda.urdf': 'panda_hand'}
HOME = np.array([0.3, -1.0, 1.2, -0.6, 1.1, 0.4])
READY = np.array([0.0, -0.4, 0.0, -2.0, 0.0, 1.8, 0.8, 0.01])


@functools.cache
def example(name):
    text = example_urdf(name).read_text()
    robot = Robot.from_urdf(text, backend='native')
    return robot, Oracle(text, robot.joint_names)


@pytest.fixture
def ur5():
    return example('ur5_robot.urdf')[0]


@pytest.fixture
def panda():
    return example('panda.urdf')[0]


def limits(robot):
    return np.array([(x.limits.lower, x.limits.upper) for x in robot.model.position_joints()]).T


def drawn(robot, count, seed=0):
    lower, upper = np.clip(limits(robot), -2.0 * np.pi, 2.0 * np.pi)
    return np.random.default_rng(seed).uniform(lower, upper, (count, robot.nq))


def errors(found, wanted):
    angle = np.linalg.norm(pin.log3(found[:3, :3].T @ wanted[:3, :3]))
    return np.linalg.norm(found[:3, 3] - wanted[:3, 3]), angle


def assert_solves(robot, oracle, tip, count):
    targets = np.array([oracle.pose(q, tip) for q in drawn(robot, count)])
    found = robot.inverse_kinematics(targets, tip)
    assert found.success.all()
    lower, upper = limits(robot)
    assert ((lower <= found.q) & (found.q <= upper)).all()
    judged = np.array(
        [errors(oracle.pose(q, tip), x) for q, x in zip(found.q, targets, strict=True)]
    )
    assert judged.max() <= 1e-6
    np.testing.assert_allclose(judged.T, found[2:], atol=1e-9)


@pytest.mark.parametrize('name', TIPS)
def test_random_poses_are_solved_within_the_limits(name):
    assert_solves(*example(name), TIPS[name], 500)


@pytest.mark.parametrize(
    ('path', 'tip'),
    [
        ('so-arm100/Simulation/SO101/so101_new_calib.urdf', 'gripper_link'),
        ('kinova/kortex_description/robots/gen3_2f85.urdf', 'gen3_end_effector_link'),
    ],
)
def test_public_arms_with_five_joints_and_with_continuous_ones(path, tip):
    text = shared(f'urdf/corpus/{path}').read_text()
    robot = Robot.from_urdf(text)
    assert_solves(robot, Oracle(text, robot.joint_names), tip, 200)


@pytest.mark.parametrize('seed', range(4))
def test_random_trees_with_mimic_and_sliding_joints_without_a_compiler(seed):
    text = random_urdf(seed, size=9, mimic=True).replace('100"', '2"')
    root = ElementTree.fromstring(text)
    for element in root.findall('joint[mimic]'):
        element.find('limit').attrib.update(lower='-100', upper='100')
    text = ElementTree.tostring(root, encoding='unicode')
    robot = Robot.from_urdf(text, backend='python')
    assert_solves(robot, Oracle(text, robot.joint_names), 'link8', 30)


def test_a_batch_threads_single_calls_and_a_copy_agree_exactly(ur5, monkeypatch):
    targets = ur5.pose(drawn(ur5, 1500), 'ee_link')
    batch = ur5.inverse_kinematics(targets, 'ee_link', HOME)
    monkeypatch.setattr(native, '_usable_cores', lambda: 3)
    monkeypatch.setattr(native, '_OPERATIONS_PER_THREAD', 1)
    copy = pickle.loads(pickle.dumps(ur5))
    assert (copy.inverse_kinematics(targets, 'ee_link', HOME).q == batch.q).all()
    for row in range(0, 1500, 50):
        for target in (targets[row], targets[row].tolist(), np.asfortranarray(targets[row])):
            found = ur5.inverse_kinematics(target, 'ee_link', HOME)
            assert found.success is True
            assert (found.q == batch.q[row]).all()
    assert ur5.inverse_kinematics(targets[:0], 'ee_link').q.shape == (0, 6)
    assert ur5.inverse_kinematics(targets[0], 'ee_link', drawn(ur5, 3)).success.tolist() == [1] * 3


@pytest.mark.parametrize('name', TIPS)
def test_a_nearby_start_gives_the_nearby_solution(name):
    robot, _ = example(name)
    q = drawn(robot, 1000)
    start = np.clip(q + np.random.default_rng(1).uniform(-0.01, 0.01, q.shape), *limits(robot))
    found = robot.inverse_kinematics(robot.pose(q, TIPS[name]), TIPS[name], start)
    assert found.success.all()
    assert np.abs(found.q - start).max() < 0.2
    assert (robot.inverse_kinematics(robot.pose(q, TIPS[name]), TIPS[name], q).q == q).all()


def test_a_path_through_a_wrist_singularity_has_no_flip(ur5):
    path = HOME + np.linspace(0.0, 1.0, 400)[:, None] * [1.0, 0.3, -0.4, 0.5, -2.0, 5.0]
    q = path[0]
    for target, expected in zip(ur5.pose(path, 'ee_link'), path, strict=True):
        q = ur5.inverse_kinematics(target, 'ee_link', q).q
        np.testing.assert_allclose(q, expected, atol=2e-3)


def test_only_a_restart_turns_a_joint_the_long_way_round(ur5):
    start = np.array([*HOME[:5], 2.0 * np.pi - 0.05])
    beyond = ur5.pose(np.add(start, [0, 0, 0, 0, 0, 0.3]), 'ee_link')
    stuck = ur5.inverse_kinematics(beyond, 'ee_link', start, restarts=0)
    assert not stuck.success
    assert stuck.q[5] == limits(ur5)[1][5]
    assert not ur5.inverse_kinematics(beyond, 'ee_link', start, restarts=False).success
    found = ur5.inverse_kinematics(beyond, 'ee_link', start)
    assert found.success
    assert (ur5.inverse_kinematics(beyond, 'ee_link', start, restarts=True).q == found.q).all()


def test_a_continuous_joint_stays_within_half_a_turn_of_its_start():
    robot = Robot.from_urdf(
        urdf(link('a'), joint('j', 'base', 'a', 'continuous')), backend='python'
    )
    angles = np.linspace(-np.pi, np.pi, 9)[:, None]  # Exactly half a turn is among them.
    for start in (0.0, 40.0):
        found = robot.inverse_kinematics(robot.pose(angles, 'a'), 'a', [start])
        assert found.success.all()
        assert np.abs(found.q - start).max() <= np.pi + 1e-6


def test_joints_that_do_not_move_the_link_stay(panda):
    start = np.add(READY, [0, 0, 0, 0, 9.0, 0, 0, 1.0])  # Even outside their limits.
    found = panda.inverse_kinematics(
        panda.pose(drawn(panda, 50), 'panda_link4'), 'panda_link4', start
    )
    assert found.success.all()
    assert (found.q[:, 4:] == start[4:]).all()
    fixed = panda.inverse_kinematics([[0.0, 0.0, 0.0], [0.0, 3.0, 4.0]], 'panda_link0', start)
    assert fixed.success.tolist() == [True, False]
    assert fixed.position_error.tolist() == [0.0, 5.0]
    assert (fixed.q == start).all()


def test_a_restart_leaves_a_joint_that_only_spins_the_point(panda):
    points = panda.pose(drawn(panda, 500), 'panda_hand')[:, :3, 3]
    found = panda.inverse_kinematics(points, 'panda_hand', READY)
    assert found.success.all()
    np.testing.assert_allclose(found.q[:, 6], READY[6], atol=1e-6)


def spindle():
    """One joint about z, with a range of under a whole turn."""
    more = '<axis xyz="0 0 1"/><limit lower="-2.9" upper="2.9" effort="1" velocity="1"/>'
    text = f'<joint name="j" type="revolute"><parent link="base"/><child link="a"/>{more}</joint>'
    return Robot.from_urdf(urdf(link('a'), text), backend='python')


def test_a_joint_that_only_spins_the_point_reaches_a_posture_over_half_a_turn_away():
    found = spindle().inverse_kinematics([0.0, 0.0, 0.0], 'a', [-2.0], posture=[2.0])
    assert found.success
    assert found.q == pytest.approx([2.0], abs=1e-5)


def test_a_spin_counts_if_only_one_axis_of_the_tilt_does():
    robot = spindle()
    tilt = pose(rotation_from_rpy(0.0, 0.8, 0.0), np.zeros(3))
    angles = np.linspace(-2.8, 2.8, 15)[:, None]
    targets = robot.pose(angles, 'a') @ tilt
    for start in (-2.8, 0.0, 2.8):
        found = robot.inverse_kinematics(targets, 'a', [start], axes=['rx'])
        assert found.success.all()
        np.testing.assert_allclose(found.q, angles, atol=1e-5)


def test_no_solution_is_changed_after_it_was_judged(panda):
    oracle = example('panda.urdf')[1]
    targets = panda.pose(drawn(panda, 100), 'panda_hand')
    options = {'axes': ['x', 'y', 'z', 'rx'], 'posture': drawn(panda, 100, seed=1)}
    found = panda.inverse_kinematics(targets, 'panda_hand', drawn(panda, 100, seed=2), **options)
    assert found.success.all()
    for q, target in zip(found.q, targets, strict=True):
        left = np.linalg.solve(target, oracle.pose(q, 'panda_hand'))
        assert np.linalg.norm(left[:3, 3]) <= 1e-6
        assert abs(pin.log3(left[:3, :3])[0]) <= 2e-6


def test_a_free_spin_does_not_make_one_branch_into_several(ur5):
    target = ur5.pose(HOME, 'tool0')
    axes = ['x', 'y', 'z', 'rx', 'ry']
    found = ur5.inverse_kinematics_solutions(target, 'tool0', HOME, 20, axes=axes)
    branches = ur5.inverse_kinematics_solutions(target, 'tool0', HOME, 20)
    assert len(found) == len(branches) > 1
    for branch in branches:
        assert min(np.abs(x.q - branch.q)[:5].max() for x in found) < 1e-4


@pytest.mark.parametrize(('multiplier', 'reached'), [(2.0, 0.5), (-1.0, 0.8)])
def test_a_mimic_joint_keeps_its_limits_unless_they_leave_no_room(multiplier, reached):
    span = '<limit lower="0" upper="1" effort="1" velocity="1"/>'
    follows = f'{span}<mimic joint="lead" multiplier="{multiplier}"/>'
    parts = [joint('lead', 'base', 'a', more=span), joint('other', 'base', 'b', more=follows)]
    robot = Robot.from_urdf(urdf(link('a'), link('b'), *parts), backend='python')
    found = robot.inverse_kinematics(robot.pose([0.8], 'a'), 'a')
    assert found.q == pytest.approx([reached], abs=1e-6)
    assert found.success == (reached == 0.8)


def test_a_floating_base_ball_joints_and_a_long_rail():
    far = pose(rotation_from_rpy(0.3, 2.0, -1.0), (40.0, -25.0, 3.0))
    floating = Robot.from_urdf(ARM, floating_base=True, backend='python')
    with pytest.raises(ArgumentError, match=r'root_joint.*is zero'):
        floating.inverse_kinematics(far, 'fore', np.zeros(9))
    found = floating.inverse_kinematics(far, 'fore', restarts=0)
    assert found.success
    assert max(errors(floating.pose(found.q, 'fore'), far)) <= 1e-6
    assert np.linalg.norm(found.q[3:7]) == pytest.approx(1.0, abs=1e-12)

    rail = '<limit lower="-60" upper="60" effort="1" velocity="1"/>'
    parts = [joint('rail', 'base', 'a', 'prismatic', more=rail)]
    parts += [joint('hip', 'a', 'b', 'spherical'), joint('ankle', 'b', 'c', 'spherical')]
    robot = Robot.from_urdf(urdf(link('a'), link('b'), link('c'), *parts), backend='python')
    v = np.random.default_rng(0).uniform(-1, 1, (20, 7)) * [60, 3, 3, 3, 3, 3, 3]
    targets = robot.pose(robot.integrate(robot.neutral(), v), 'c')
    found = robot.inverse_kinematics(targets, 'c')
    assert found.success.all()
    np.testing.assert_allclose(robot.pose(found.q, 'c'), targets, atol=1e-6)


def test_targets_are_in_the_world_and_held_joints_count(ur5):
    base = pose(rotation_from_rpy(0.5, -1.0, 2.0), (1.0, 2.0, 3.0))
    robot = Robot.from_urdf(example_urdf('ur5_robot.urdf'), base=base, backend='python')
    robot = robot.with_joints(robot.joint_names[:0:-1], {'shoulder_pan_joint': HOME[0]})
    found = robot.inverse_kinematics(base @ ur5.pose(HOME, 'ee_link'), 'ee_link', HOME[:0:-1] + 0.1)
    np.testing.assert_allclose(found.q, HOME[:0:-1], atol=1e-5)


@pytest.mark.parametrize('distance', [0.9001, 1.0, 3.0, 1000.0, 0.05])
def test_an_unreachable_point_gives_the_nearest_one(backend, distance):
    robot = Robot.from_dh([{'a': 0.5}, {'a': 0.4, 'link': 'tip'}], backend=backend)
    point = distance * np.array([0.6, -0.8, 0.0])
    found = robot.inverse_kinematics(point, 'tip', restarts=10)
    assert found.success is False
    assert found.position_error == pytest.approx(
        max(distance - 0.9, 0.1 - distance), abs=1e-6, rel=1e-6
    )
    reached = robot.pose(found.q, 'tip')[:3, 3]
    assert np.linalg.norm(reached - point) == pytest.approx(found.position_error)
    assert found.orientation_error == 0.0


def test_an_unreachable_pose_reports_its_true_errors():
    robot, oracle = example('panda.urdf')
    targets = robot.pose(drawn(robot, 20), 'panda_hand')
    targets[:, :3, 3] += 2.0
    found = robot.inverse_kinematics(targets, 'panda_hand')
    assert not found.success.any()
    lower, upper = limits(robot)
    assert ((lower <= found.q) & (found.q <= upper)).all()
    judged = [
        errors(oracle.pose(q, 'panda_hand'), x) for q, x in zip(found.q, targets, strict=True)
    ]
    np.testing.assert_allclose(np.transpose(judged), found[2:], atol=1e-7)


@pytest.mark.parametrize('tolerance', [1e-11, 0.5])
def test_the_tolerance(ur5, tolerance):
    targets = ur5.pose(drawn(ur5, 300), 'ee_link')
    found = ur5.inverse_kinematics(targets, 'ee_link', tolerance=tolerance)
    assert found.success.all()
    worst = max(
        max(errors(*pair)) for pair in zip(ur5.pose(found.q, 'ee_link'), targets, strict=True)
    )
    assert 0.1 * tolerance < worst <= tolerance


def test_a_tool_compiles_nothing_new(ur5):
    ur5.inverse_kinematics(np.eye(4), 'ee_link')
    traced = compiled.kernel_for.cache_info().misses
    for z in np.linspace(0.0, 0.3, 70):
        tool = pose(rotation_from_rpy(z, 1.0, 0.0), (0.05, 0.0, z))
        found = ur5.inverse_kinematics(
            ur5.pose(HOME, 'ee_link') @ tool, 'ee_link', HOME + 0.1, tool=tool
        )
        np.testing.assert_allclose(found.q, HOME, atol=1e-5)
    assert compiled.kernel_for.cache_info().misses == traced
    found = ur5.inverse_kinematics([0.3, 0.2, 0.5], 'ee_link', tool=(0.0, 0.1, 0.2))
    reached = ur5.pose(found.q, 'ee_link') @ [0.0, 0.1, 0.2, 1.0]
    np.testing.assert_allclose(reached[:3], [0.3, 0.2, 0.5], atol=1e-6)


def test_five_joints_point_a_tool_that_may_spin(ur5):
    robot = Robot(ur5.model, 'python').with_joints(ur5.joint_names[:5])
    spins = np.array([pose(rotation_from_rpy(x, 0.0, 0.0)) for x in np.linspace(0.1, np.pi, 30)])
    targets = robot.pose(drawn(robot, 30), 'ee_link') @ spins
    found = robot.inverse_kinematics(targets, 'ee_link', axes=['x', 'y', 'z', 'ry', 'rz'])
    assert found.success.all()
    reached = robot.pose(found.q, 'ee_link')
    np.testing.assert_allclose(reached[:, :3, [0, 3]], targets[:, :3, [0, 3]], atol=1e-6)
    assert not robot.inverse_kinematics(targets[5], 'ee_link', restarts=5).success


def test_a_planar_arm_ignores_height_and_tilt():
    robot = Robot.from_dh([{'a': 0.5}, {'a': 0.4}, {'a': 0.1, 'link': 'tip'}], backend='python')
    tip = 'tip'
    target = pose(rotation_from_rpy(0.3, 0.0, 2.0), (0.3, 0.4, 7.0))
    found = robot.inverse_kinematics(target, tip, axes=('x', 'y', 'rz'))
    assert found.success
    expected = pose(rotation_from_rpy(0.0, 0.0, 2.0), (0.3, 0.4, 0.0))
    np.testing.assert_allclose(robot.pose(found.q, tip), expected, atol=2e-6)


def test_a_redundant_arm_comes_as_near_to_a_posture_as_it_can(panda):
    q = READY + np.random.default_rng(0).uniform(-0.6, 0.6, (50, 8)) * np.append(np.ones(7), 0.0)
    targets = panda.pose(q, 'panda_hand')
    found = panda.inverse_kinematics(targets, 'panda_hand', q, posture=READY)
    assert found.success.all()
    np.testing.assert_allclose(panda.pose(found.q, 'panda_hand'), targets, atol=1e-6)
    gaps = (READY - found.q)[:, :7]
    assert (np.linalg.norm(gaps, axis=1) <= np.linalg.norm(READY - q, axis=1) + 1e-6).all()
    null_spaces = np.linalg.svd(panda.jacobian(found.q, 'panda_hand')[:, :, :7])[2][:, -1]
    assert np.abs((null_spaces * gaps).sum(axis=1)).max() < 1e-4


def test_a_joint_limit_never_pushes_a_solution_away_from_the_posture(panda):
    q = drawn(panda, 1000)
    q[:, 3] = limits(panda)[0][3]
    found = panda.inverse_kinematics(panda.pose(q, 'panda_hand'), 'panda_hand', q, posture=READY)
    assert found.success.all()
    before, after = np.linalg.norm([q - READY, found.q - READY], axis=2)
    assert (after <= before + 1e-9).all()


def test_a_posture_picks_the_branch_only_if_no_start_is_given(ur5):
    q = drawn(ur5, 20)
    targets = ur5.pose(q, 'ee_link')
    np.testing.assert_allclose(
        ur5.inverse_kinematics(targets, 'ee_link', q, posture=HOME).q, q, atol=1e-5
    )
    found = ur5.inverse_kinematics(targets, 'ee_link', posture=HOME)
    nearest = [ur5.inverse_kinematics_solutions(x, 'ee_link', HOME)[0].q for x in targets]
    assert (np.abs(found.q - nearest).max(axis=1) < 1e-4).mean() >= 0.9


def test_two_hands_that_share_a_waist():
    robot = Robot.from_urdf(example_urdf('talos_reduced.urdf'))
    hands = ['arm_left_7_link', 'arm_right_7_link']
    q = drawn(robot, 50)
    targets = [robot.pose(q, hands[0]), robot.pose(q, hands[1])[:, :3, 3]]
    found = robot.inverse_kinematics(targets, hands)
    assert found.success.all()
    np.testing.assert_allclose(robot.pose(found.q, hands[0]), targets[0], atol=1e-6)
    np.testing.assert_allclose(robot.pose(found.q, hands[1])[:, :3, 3], targets[1], atol=1e-6)
    apart = robot.inverse_kinematics([targets[0][0], [0, -5, 0]], hands, tool={hands[1]: [0, 0, 0]})
    assert not apart.success
    assert apart.position_error > 3.0


def test_the_eight_solutions_of_a_ur5(ur5):
    q = np.array([0.3, -1.2, 1.6, -0.6, 1.1, 0.4])
    target = ur5.pose(q, 'ee_link')
    found = ur5.inverse_kinematics_solutions(target, 'ee_link', q, count=20)
    rows = np.array([solution.q for solution in found])
    assert len(np.unique(np.round(np.cos(rows), 3), axis=0)) == len(rows) == 8
    np.testing.assert_allclose(ur5.pose(rows, 'ee_link'), [target] * 8, atol=1e-6)
    np.testing.assert_allclose(rows[0], q, atol=1e-5)
    assert np.abs(rows - q).max() <= 2.0 * np.pi
    assert (np.diff(np.linalg.norm(rows - q, axis=1)) >= 0.0).all()
    assert len(ur5.inverse_kinematics_solutions(target, 'ee_link', count=3)) == 3
    assert ur5.inverse_kinematics_solutions([9.0, 0.0, 0.0], 'ee_link') == []


def test_only_solutions_that_hold_the_payload():
    robot, oracle = example('panda.urdf')
    loaded = robot.with_payload('panda_hand', 9.0, (0.0, 0.0, 0.1))
    efforts = np.array([x.limits.effort for x in robot.model.velocity_joints()])

    def holds(rows):
        torques = []
        for q in rows:
            weight = oracle.pose(q, 'panda_hand')[:3, :3].T @ [0.0, 0.0, -9.0 * 9.81]
            wrench = {'panda_hand': [*weight, *np.cross([0.0, 0.0, 0.1], weight)]}
            torques.append(oracle.inverse_dynamics(q, 0.0 * q, 0.0 * q, wrench))
        return (np.abs(torques) <= efforts).all(axis=1)

    q = drawn(robot, 400)
    targets = robot.pose(q, 'panda_hand')
    plain = loaded.inverse_kinematics(targets, 'panda_hand')
    found = loaded.inverse_kinematics(targets, 'panda_hand', within_effort=True, restarts=100)
    assert holds(found.q[found.success]).all()
    np.testing.assert_allclose(
        robot.pose(found.q, 'panda_hand')[found.success], targets[found.success], atol=1e-6
    )
    assert found.success[holds(q) | holds(plain.q)].all()
    assert holds(plain.q).sum() + 40 < found.success.sum()
    heavy = robot.with_payload('panda_hand', 60.0)
    assert not heavy.inverse_kinematics(
        robot.pose(READY, 'panda_hand'), 'panda_hand', within_effort=True
    ).success


@pytest.mark.parametrize('options', [{}, {'posture': READY}, {'within_effort': True}], ids=str)
def test_the_twin_check_judges_the_solver(panda, monkeypatch, options):
    programs = []
    monkeypatch.setattr(compiled, 'BoundKernel', lambda kernel, *_: programs.append(kernel.program))
    with pytest.raises(AttributeError):
        Robot(panda.model, 'python').inverse_kinematics(np.eye(4), 'panda_hand', **options)
    with np.errstate(all='ignore'):
        assert twin._Twin(programs[0]).is_stable.sum() >= 2


def changed(row, column, value):
    target = np.eye(4)
    target[row, column] = value
    return target


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        ({'target': np.eye(4)[:3]}, r'target must be a pose of shape \(4, 4\) or a point'),
        ({'target': 1.0}, r'has shape \(\)'),
        ({'target': None}, 'target must hold real numbers'),
        ({'target': np.array(['a', 'b', 'c'])}, 'target must hold real numbers'),
        ({'target': changed(0, 3, np.nan)}, r'target\[0, 3\] is nan'),
        ({'target': changed(0, 0, 1.001)}, 'target is not a rigid pose'),
        ({'target': changed(2, 2, -1.0)}, 'target is not a rigid pose'),
        ({'target': changed(3, 0, 0.4)}, 'target is not a rigid pose'),
        ({'target': np.zeros((4, 4))}, 'target is not a rigid pose'),
        ({'target': [np.eye(4), 2.0 * np.eye(4)]}, r'target\[1\] is not a rigid pose'),
        ({'target': [1e200, 0.0, 0.0]}, 'too large'),
        ({'link': 'for'}, "did you mean 'fore'"),
        ({'link': None}, 'link must be a name'),
        ({'link': ['fore', 'fore']}, 'each only once'),
        ({'link': ['fore', 'upper']}, 'a target for each of 2 links'),
        ({'q': [0.0]}, r'q must have shape \(2,\)'),
        ({'q': [0.0, np.inf]}, r'q\[1\] is inf'),
        ({'target': np.zeros((2, 3)), 'q': np.zeros((3, 2))}, 'the same number of rows'),
        ({'posture': [0.0], 'q': [0.0, 0.0]}, 'posture must have shape'),
        ({'posture': [0.0]}, 'posture must have shape'),
        ({'axes': 'xyz'}, 'axes must be a list'),
        ({'axes': ['yaw']}, "unknown axis 'yaw'"),
        ({'axes': ['rz'], 'target': [0, 0, 0]}, "unknown axis of a point 'rz'"),
        ({'axes': {'upper': ['x']}}, "axes: unknown link 'upper'"),
        ({'tool': np.ones((4, 4))}, 'tool is not a rigid pose'),
        ({'tool': object()}, 'an option must be made of'),
        ({'tolerance': 0.0}, 'tolerance must be at least'),
        ({'tolerance': np.nan}, 'tolerance is nan'),
        ({'tolerance': [1e-3]}, 'tolerance must be one number'),
        ({'restarts': -1}, 'restarts must be a whole number'),
        ({'restarts': 10**9}, 'restarts must be a whole number'),
    ],
    ids=lambda x: x if isinstance(x, str) else '',
)
def test_bad_arguments_name_their_cause(backend, arguments, cause):
    robot = Robot.from_urdf(ARM, backend=backend)
    with pytest.raises(ArgumentError, match=cause):
        robot.inverse_kinematics(**{'target': np.eye(4), 'link': 'fore'} | arguments)


def test_a_pose_in_single_precision_or_with_five_decimals_is_taken(ur5):
    targets = ur5.pose(HOME + 0.1 * drawn(ur5, 100) / 7.0, 'ee_link')
    assert ur5.inverse_kinematics(targets.round(5), 'ee_link').success.all()
    assert ur5.inverse_kinematics(targets[0].astype(np.float32), 'ee_link').success


def test_the_default_start_is_within_the_limits(panda):
    home = Chains(panda.model, ['panda_hand']).home
    np.testing.assert_allclose(home, [*limits(panda).mean(axis=0)[:7], 0.0])
