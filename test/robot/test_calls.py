"""The fast way from a method to its kernel gives what the general way gives, and keeps nothing."""

import array
import ast
import gc
import inspect
import pickle
import pydoc
import re
import runpy
import sys
import textwrap
import weakref
from types import MappingProxyType

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.codegen.compiled import kernel_for
from robodyn_ros.kernels.kernel import BoundKernel, Kernel
from robodyn_ros.kernels.program import trace
from robodyn_ros.robot.calls import DELEGATING
from support.data import CHECKOUT
from support.robots import ARM, ARM_PARTS, assert_close, joint, link, random_state, urdf

Q, V, A = np.array([[1.0, -2.0], [3.0, 1.0], [0.0, 2.0]])
WRENCH = np.array([1.0, -2.0, 3.0, 4.0, 5.0, -6.0])
# The same bodies as ARM, so the same kernels, with a link that is shifted and turned on one.
TOOLED = urdf(*ARM_PARTS, link('tool'), joint('weld', 'fore', 'tool', 'fixed', rpy=(1, 2, 3)))
CALLS = {
    'constant': lambda robot, q: robot.neutral(),
    'array': lambda robot, q: robot.mass_matrix(q),
    'wrenches': lambda robot, q: robot.inverse_dynamics(q, V, A, {'tool': WRENCH, 'fore': WRENCH}),
    'link': lambda robot, q: robot.jacobian(q, 'tool'),
    'joint': lambda robot, q: robot.joint_wrench(q, V, A, 'weld', {'tool': WRENCH, 'fore': WRENCH}),
    'tuple': lambda robot, q: robot.hybrid_dynamics(q, V, A, V, ['elbow']),
    'floats': lambda robot, q: robot.energy(q, V),
    'scalar': lambda robot, q: robot.manipulability(q, 'tool'),
}


@pytest.fixture
def robot():
    return Robot.from_urdf(TOOLED, backend='native')


def python_calls(call):
    """The names of the Python functions that `call` enters, itself aside."""
    names = []
    gc.collect()
    sys.setprofile(lambda frame, event, _: event == 'call' and names.append(frame.f_code.co_name))
    try:
        call()
    finally:
        sys.setprofile(None)
    return [name for name in names if name != '<lambda>']


@pytest.mark.parametrize('q', [Q, [1.0, -2], (1, -2.0), array.array('d', Q)], ids=repr)
@pytest.mark.parametrize('call', CALLS.values(), ids=CALLS)
def test_a_later_call_runs_no_python(robot, call, q):
    expected = call(Robot.from_urdf(TOOLED, backend='python'), Q)
    for found in (call(robot, q), call(robot, q), call(robot, Q.astype(np.float32))):
        assert type(found) is type(expected)
        assert_close(found, expected, 1e-13)
    assert python_calls(lambda: call(robot, q)) == []


@pytest.mark.parametrize('name', DELEGATING)
def test_a_method_that_native_code_replaces_only_delegates(robot, name):
    (function,) = ast.parse(textwrap.dedent(inspect.getsource(getattr(Robot, name)))).body
    arguments = [repr(name), *(argument.arg for argument in function.args.args[1:])]
    assert list(map(ast.unparse, function.body[1:])) == [
        f'return self._call({", ".join(arguments)})'
    ]
    assert type(vars(Robot)[name]).__name__ == 'Method'


def test_a_replaced_method_looks_and_fails_like_the_written_one(robot):
    assert list(inspect.signature(robot.jacobian).parameters) == ['q', 'link', 'frame']
    assert 'geometric Jacobian' in pydoc.render_doc(robot.jacobian)
    assert 'geometric Jacobian' in pydoc.render_doc(Robot)
    expected = robot.jacobian(Q, 'tool', 'local')
    assert (robot.jacobian(Q, frame='local', link='tool') == expected).all()
    assert (pickle.loads(pickle.dumps(robot.jacobian))(Q, 'tool', 'local') == expected).all()
    with pytest.raises(TypeError, match="missing 1 required positional argument: 'link'"):
        robot.jacobian(Q)
    with pytest.raises(TypeError, match='but 5 were given'):
        robot.jacobian(Q, 'tool', 'local', None)
    with pytest.raises(AttributeError):
        Robot.__new__(Robot).jacobian(Q, 'tool')


def test_a_subclass_can_override_a_replaced_method():
    class Doubled(Robot):
        def mass_matrix(self, q):
            return 2.0 * super().mass_matrix(q)

    doubled = Doubled.from_urdf(TOOLED, backend='native')
    assert_close(doubled.mass_matrix(Q), 2.0 * Robot.mass_matrix(doubled, Q))


def test_names_that_are_made_anew_for_each_call_select_their_own_link(robot):
    expected = {name: robot.pose(Q, name) for name in robot.link_names}
    for name in robot.link_names * 50:
        assert (robot.pose(Q, name.upper().lower()) == expected[name]).all()


def test_every_public_method_has_a_benchmark_row_or_a_reason():
    methods = runpy.run_path(CHECKOUT / 'benchmarks/methods.py')
    statements = ' '.join(row.statement for row in methods['OURS'].values())
    timed = set(re.findall(r'robot\.(\w+)\(', statements))
    public = {name for name, _ in inspect.getmembers(Robot, callable) if not name.startswith('_')}
    assert public - timed == methods['UNTIMED'].keys()
    assert all(methods['UNTIMED'].values())


def test_wrenches_of_any_type_agree_with_pinocchio(robot):
    from support.oracle import Oracle

    wrenches = {'tool': WRENCH, 'fore': [0, 0, -10, 0, 0, 1], 'base': tuple(WRENCH)}
    tau = Oracle(TOOLED, robot.joint_names).inverse_dynamics(Q, V, A, wrenches)
    for given in (
        wrenches,
        MappingProxyType(wrenches),
        {np.str_(x): wrenches[x] for x in wrenches},
    ):
        assert_close(robot.inverse_dynamics(q=Q, v=V, a=A, wrenches=given), tau)
        assert_close(robot.forward_dynamics(Q, V, tau, given), A)
    assert_close(robot.inverse_dynamics(Q, V, A, {}), robot.inverse_dynamics(Q, V, A))


@pytest.mark.parametrize(
    ('call', 'cause'),
    [
        (lambda robot: robot.jacobian(Q, ['tool']), 'unknown link'),
        (lambda robot: robot.jacobian(Q, None), 'unknown link None'),
        (lambda robot: robot.jacobian(Q, {}), 'unknown link'),
        (lambda robot: robot.jacobian(Q, 'tool', np.ones(2)), 'unknown frame'),
        (lambda robot: robot.jacobian(array.array('d', [1.0]), 'tool'), r'^q must have shape'),
        (lambda robot: robot.jacobian(bytes(16), 'tool'), r'^q must hold real numbers'),
        (lambda robot: robot.hybrid_dynamics(Q, V, A, V, 'elbow'), 'list of names'),
        (lambda robot: robot.hybrid_dynamics(Q, V, A, V, [['elbow']]), 'unknown joint'),
        (lambda robot: robot.inverse_dynamics(Q, V, A, {1: WRENCH}), 'unknown link 1'),
        (
            lambda robot: robot.inverse_dynamics(Q, V, A, {'base': [np.inf] * 6}),
            r"'base'\]\[0\] is",
        ),
        (lambda robot: robot.joint_wrench(Q, V, A, 'weld', {'fore': [np.nan] * 6}), 'is nan'),
        (lambda robot: robot.inverse_dynamics([Q] * 2, V, A, {'fore': [WRENCH] * 3}), 'has 3'),
        (lambda robot: robot.manipulability([np.nan, 0.0], 'tool'), r'q\[0\] is nan'),
    ],
)
def test_bad_input_is_refused_after_good_calls(robot, call, cause):
    for good in CALLS.values():
        good(robot, Q)
    with pytest.raises(RobodynError, match=cause):
        call(robot)


@pytest.mark.parametrize(
    'hold',
    [lambda x: x, lambda x: x[1], lambda x: x[0][::-1], lambda x: memoryview(x[1])],
    ids=['whole', 'part', 'view', 'buffer'],
)
@pytest.mark.parametrize('name', ['array', 'tuple'])
def test_no_later_call_changes_what_the_caller_holds(robot, name, hold):
    positions = random_state(robot, rows=(6,))[0]
    expected = [np.array(hold(CALLS[name](robot, q))) for q in positions]
    held = [hold(CALLS[name](robot, q)) for q in positions]
    np.testing.assert_array_equal(held, expected)


@pytest.mark.filterwarnings('ignore::DeprecationWarning')
@pytest.mark.parametrize(
    'spoil',
    [
        lambda x: x.fill(np.nan),
        lambda x: x.setflags(write=False),
        lambda x: setattr(x, 'shape', (1, -1)),
        lambda x: setattr(x, 'dtype', np.int64),
        lambda x: x.__setstate__(np.zeros(1).__reduce__()[2]),
    ],
    ids=['values', 'flags', 'shape', 'dtype', 'state'],
)
def test_no_change_to_a_result_reaches_a_later_one(robot, spoil):
    for call in (lambda: robot.mass_matrix(Q), lambda: CALLS['tuple'](robot, Q)[1]):
        expected = call().copy()
        for _ in range(4):
            found = call()
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            assert (found == expected).all()
            spoil(found)
            del found


def test_each_energy_is_a_tuple_of_its_own(robot):
    speeds = [V * scale for scale in range(6)]
    expected = [(*robot.energy(Q, v),) for v in speeds]
    assert [hash(robot.energy(Q, v)) for v in speeds] == list(map(hash, expected))
    assert [robot.energy(Q, v) for v in speeds] == expected
    assert len(set(expected)) == 6


@pytest.mark.parametrize('size', [1, 3, 4, 7, 9, 300])
def test_no_place_hides_a_number_that_is_not_finite(size):
    # The first argument is ignored, and the second overflows.
    program = trace(
        lambda _, x, y: [1e200 * each for each in y], 0, {'x': size, 'y': size}, (size,)
    )
    call = BoundKernel(Kernel(program), [], 'native').fastest_call()
    ordinary = np.arange(size, dtype=float)
    for place in range(size):
        assert (call(ordinary, ordinary) == 1e200 * ordinary).all()
        with pytest.raises(RobodynError, match=rf'x\[{place}\] is inf'):
            call(np.where(ordinary == place, np.inf, 0.0), ordinary)
        with pytest.raises(RobodynError, match='overflows'):
            call(ordinary, np.where(ordinary == place, 1e200, 0.0))


def test_a_weak_reference_never_sees_a_later_result(robot):
    expected = robot.mass_matrix(Q).copy()
    first = weakref.ref(robot.mass_matrix(Q))
    robot.mass_matrix(V)
    assert first() is None or (first() == expected).all()


def test_a_dropped_robot_leaves_nothing_behind():
    robot = Robot.from_urdf(TOOLED, backend='native')
    for call in CALLS.values():
        call(robot, Q)
    remains = [weakref.ref(robot.model), weakref.ref(robot.jacobian(Q, 'tool'))]
    del robot
    gc.collect()
    assert [x() for x in remains] == [None, None]


def test_the_links_of_one_limb_share_a_kernel():
    robot = Robot.from_urdf(ARM, backend='python')
    robot.pose(Q, 'fore')
    traced = kernel_for.cache_info().misses
    for name in robot.link_names:
        robot.pose(Q, name)
    assert kernel_for.cache_info().misses == traced


@pytest.mark.parametrize(
    'call',
    [
        lambda robot, q, v: robot.jacobian(q, 'a', 'local'),
        lambda robot, q, v: robot.jacobian_derivative(q, v, 'a', 'local'),
        lambda robot, q, v: robot.link_velocity(q, v, 'a', 'local'),
        lambda robot, q, v: robot.link_acceleration(q, v, v, 'a', 'local'),
        lambda robot, q, v: robot.velocity_jump(q, {'a': v}),
    ],
)
def test_a_quaternion_of_zeros_is_refused_where_the_result_does_not_need_it(call):
    text = urdf(link('a'), joint('free', 'base', 'a', 'floating', more=''))
    robot = Robot.from_urdf(text, backend='python')
    assert np.isfinite(call(robot, robot.neutral(), np.ones(6))).all()
    with pytest.raises(RobodynError, match="quaternion of joint 'free'"):
        call(robot, np.zeros(7), np.ones(6))


def test_a_quaternion_of_zeros_is_refused_on_any_limb():
    socket = joint('socket', 'base', 'lamp', 'floating')
    robot = Robot.from_urdf(urdf(*ARM_PARTS, link('lamp'), socket), backend='python')
    zeros = np.zeros(robot.nq)
    for call in (
        lambda: robot.pose(zeros, 'fore'),
        lambda: robot.integrate(zeros, np.ones(robot.nv)),
        lambda: robot.difference(zeros, robot.neutral()),
        lambda: robot.difference(robot.neutral(), zeros),
    ):
        with pytest.raises(RobodynError, match="'socket', is zero"):
            call()
    with pytest.raises(RobodynError, match='overflows'):
        robot.difference(robot.neutral(), 1e200 * robot.neutral())
