"""What `Robot` promises about its arguments, its results and itself."""

import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.codegen.compiled import kernel_for
from support.robots import ARM, ARM_PARTS, assert_close, joint, link, random_state, urdf

Q, V, A = np.array([[1.0, -2.0], [3.0, 1.0], [0.0, 2.0]])


@pytest.fixture
def robot(backend):
    return Robot.from_urdf(ARM, backend=backend)


@pytest.mark.parametrize(
    'q',
    [
        [1.0, -2.0],
        (1, -2),
        Q.astype(np.float32),
        Q.astype(np.int8),
        Q.astype('>f8'),
        Q.astype(object),
        np.array([-2.0, 9.0, 1.0])[::-2],
        np.frombuffer(b'\0' + Q.tobytes(), offset=1),
        np.ma.array(Q),
    ],
)
def test_any_vector_of_numbers_is_converted(robot, q):
    assert_close(robot.inverse_dynamics(q, V, A), robot.inverse_dynamics(Q, V, A), 1e-15)


@pytest.mark.parametrize(
    'v',
    [None, 1.0, 'ab', ['1', '2'], [1.0], np.ones(3), np.ones((2, 1)), np.ones((1, 1, 2)), {},
     [1j, 0], [[1.0, 2.0], [3.0]], [np.nan, 0.0], [None, 0.0], [10**400, 0], [[0, 0], [0, np.inf]]],
)  # fmt: skip
def test_anything_else_is_refused_by_name(robot, v):
    with pytest.raises(RobodynError, match=r'^v\b'):
        robot.inverse_dynamics(Q, v, A)


@pytest.mark.parametrize(
    ('call', 'cause'),
    [
        (lambda robot: robot.inverse_dynamics(Q, V * 1e200, A), 'overflows'),
        (lambda robot: robot.inverse_dynamics([Q] * 2, [V] * 3, A), 'q has 2, v has 3'),
        (lambda robot: robot.inverse_dynamics(Q, V, A, {'hand': np.ones(6)}), "link 'hand'"),
        (lambda robot: robot.inverse_dynamics(Q, V, A, {'fore': np.ones(3)}), 'wrenches'),
        (lambda robot: robot.forward_dynamics(Q, V, A, [np.ones(6)]), 'wrenches'),
        (lambda robot: robot.mass_matrix([np.nan, 0.0]), r'q\[0\] is nan'),
        (lambda robot: robot.pose(Q, 'for'), "did you mean 'fore'"),
        (lambda robot: robot.jacobian(Q, 'fore', 'body'), 'world, local'),
        (lambda robot: robot.with_payload('fore', -1), 'negative'),
        (lambda robot: robot.with_payload('fore', 1, inertia=np.diag([1, 1, 5])), 'triangle'),
        (lambda robot: robot.with_payload('fore', 1, inertia=np.tri(3)), 'symmetric'),
        (lambda robot: robot.with_joints(['elbow', 'elbow']), 'more than once'),
        (lambda robot: robot.with_joints(['knee']), "'knee'"),
        (lambda robot: Robot.from_urdf(ARM, gravity=9.81), 'gravity'),
        (lambda robot: Robot.from_urdf(ARM, base=2 * np.eye(4)), 'base'),
        (lambda robot: Robot.from_urdf(ARM, backend='gpu'), "'gpu'"),
        (lambda robot: Robot.from_urdf(None), 'path or XML'),
    ],
)
def test_errors_name_their_cause(robot, call, cause):
    with pytest.raises(RobodynError, match=cause):
        call(robot)


@pytest.mark.parametrize('rows', [0, 1, 5, 2051])
def test_a_batch_equals_its_rows(robot, rows):
    q, v, a = random_state(robot, rows=(rows,))
    q = np.asfortranarray(q)
    for call in (
        robot.inverse_dynamics,
        robot.forward_dynamics,
        lambda q, v, a: robot.inverse_dynamics(q, V, a, {'fore': np.ones(6)}),
        lambda q, v, a: robot.mass_matrix(q),
        lambda q, v, a: robot.gravity_torque(q),
        lambda q, v, a: robot.coriolis_matrix(q, v),
        lambda q, v, a: np.transpose(robot.energy(q, v)),
        lambda q, v, a: robot.pose(q, 'fore'),
        lambda q, v, a: robot.jacobian(q, 'fore'),
    ):
        batch = call(q, v, a)
        assert batch.shape == (rows, *call(Q, V, A).shape)
        for row in range(rows)[::-205]:
            assert_close(batch[row], call(q[row], v[row], a[row]), 1e-13)


def test_a_robot_is_immutable_and_its_results_are_new(robot):
    gravity = np.array([0.0, 0.0, -9.81])
    robot = robot.with_gravity(gravity)
    first = robot.gravity_torque(Q)
    expected = first.copy()
    first[:] = gravity[:] = 0
    robot.joint_names.clear()
    robot.with_payload('fore', 5.0)
    with pytest.raises(AttributeError):
        robot.nq = 3
    assert robot.joint_names == ['shoulder', 'elbow']
    assert_close(robot.rigid().gravity_torque(Q), expected)


def test_a_robot_is_picklable(robot):
    robot = robot.with_payload('fore', 2.0)
    expected = robot.inverse_dynamics(Q, V, A)
    copy = pickle.loads(pickle.dumps(robot))
    assert copy.backend == robot.backend
    assert (copy.inverse_dynamics(Q, V, A) == expected).all()


def test_threads_share_a_robot_from_its_first_call(backend):
    robot = Robot.from_urdf(ARM.replace('0.4 ', '0.41 '), backend=backend)
    states = np.swapaxes(random_state(robot, rows=(400,)), 0, 1)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda state: robot.forward_dynamics(*state), states))
    assert (np.array(results) == [robot.forward_dynamics(*state) for state in states]).all()


def test_a_payload_replaces_the_last_and_needs_no_new_kernel(robot):
    box = link('box', 2.0, (0.1, 0.2, 0.3))
    welded = urdf(*ARM_PARTS, box, joint('weld', 'fore', 'box', 'fixed', xyz=(0, 0, 0)))
    expected = Robot.from_urdf(welded, backend='python').inverse_dynamics(Q, V, A)
    bare = robot.inverse_dynamics(Q, V, A)
    traced = kernel_for.cache_info().misses
    loaded = robot.with_payload('fore', 9)
    loaded = loaded.with_payload('fore', 2, (0.1, 0.2, 0.3), np.diag([0.02, 0.03, 0.04]))
    assert_close(loaded.inverse_dynamics(Q, V, A), expected)
    assert_close(loaded.with_payload('fore', 0).inverse_dynamics(Q, V, A), bare)
    assert kernel_for.cache_info().misses == traced


def test_joints_can_be_reordered_and_held(robot):
    swapped = robot.with_joints(['elbow', 'shoulder'])
    expected = robot.inverse_dynamics(Q, V, A)
    assert_close(swapped.inverse_dynamics(Q[::-1], V[::-1], A[::-1]), expected[::-1])
    held = robot.with_joints(['shoulder'], {'elbow': -2.0})
    tau = robot.inverse_dynamics(Q, [3, 0], [5, 0])[:1]
    assert_close(held.forward_dynamics([1], [3], tau), [5])


def test_a_robot_without_joints_has_empty_vectors(backend):
    robot = Robot.from_urdf(
        urdf(link('top'), joint('leg', 'base', 'top', 'fixed')), backend=backend
    )
    assert robot.forward_dynamics([], [], []).shape == (0,)
    assert robot.mass_matrix([]).shape == robot.coriolis_matrix([], []).shape == (0, 0)
    assert robot.simulate([], [], 0.01).energy.potential == pytest.approx([9.81 * 0.05] * 11)


def test_the_library_imports_neither_ros_nor_the_offline_tools():
    script = 'import sys, robodyn_ros; print(*sys.modules)'
    modules = subprocess.check_output([sys.executable, '-c', script], text=True).split()
    assert 'robodyn_ros.robot' in modules
    assert not {'rclpy', 'scipy', 'matplotlib', 'xacro'} & set(modules)


@pytest.mark.parametrize('name', [name for name in dir(Robot) if not name.startswith('_')])
def test_every_member_documents_each_of_its_arguments(name):
    member = getattr(Robot, name)
    assert member.__doc__
    if callable(member):
        arguments = set(inspect.signature(member).parameters) - {'self'}
        assert {x for x in arguments if f'    {x}: ' not in member.__doc__} == set()
