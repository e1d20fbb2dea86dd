"""A wrong kernel is never used or stored, and a right one is never refused."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.codegen.compiled import kernel_for
from robodyn_ros.dynamics.scalars import clip, minimum, reciprocal, sqrt
from robodyn_ros.kernels import twin
from robodyn_ros.kernels.kernel import BoundKernel, Kernel
from robodyn_ros.kernels.program import trace
from support.builds import SCRIPT, compiler, finish, start
from support.robots import random_urdf

# Fast math that the preprocessor cannot see, as with a compiler that has no macro for it.
HIDDEN_FAST_MATH = 'cc -ffast-math -U__FAST_MATH__ -U__FINITE_MATH_ONLY__ -w'
KEEPS_SUBNORMALS = 'assert sys.float_info.min / 4 > 0.0, "flush-to-zero is on"'
EVERY_WAY = """
import numpy as np
def results(robot):
    q = np.random.default_rng(0).uniform(-3, 3, (2000, 2))
    yield robot.gravity_torque(q)
    yield robot.gravity_torque(q[0])
    yield robot._kernels.bound('step').iterate(np.ones((2, 4)), np.full((2, 3, 3), 0.01))
with warnings.catch_warnings(record=True) as later:
    warnings.simplefilter('always')
    for pair in zip(results(robot), results(Robot.from_urdf(sys.argv[1], backend='python'))):
        np.testing.assert_allclose(*pair, atol=1e-12)
caught += later
"""
BUILD, REPORT = SCRIPT.rsplit('print(', 1)


def rewriting(folder, edit, only_with='.'):
    """A compiler that changes the source first."""
    return compiler(folder, f"grep -q '{only_with}' *.c && sed -i '{edit}' *.c; exec cc \"$@\"")


@pytest.mark.parametrize(
    ('cc', 'cause', 'stored'),
    [
        ('cc -ffast-math', '-ffast-math', 0),
        ('cc -ffinite-math-only', '-ffinite-math-only', 0),
        (HIDDEN_FAST_MATH, 'where Python gives', 1),
        ('cc -fsingle-precision-constant', 'where Python gives', 1),
    ],
)
def test_flags_that_change_results_are_one_warning(tmp_path, cc, cause, stored):
    backend, (warning,) = finish(start(tmp_path, script=SCRIPT + KEEPS_SUBNORMALS, CC=cc))
    assert backend == 'python'
    assert cause in warning
    assert len(list(tmp_path.iterdir())) == stored  # Only the runtime, which is sound.


def test_asking_for_native_from_such_a_compiler_is_an_error(tmp_path):
    _, errors = start(tmp_path, 'native', CC=HIDDEN_FAST_MATH).communicate(timeout=120)
    assert 'BackendError' in errors
    assert '-w built a wrong kernel' in errors


def test_a_library_that_turns_on_flush_to_zero_leaves_the_process_as_it_was(tmp_path):
    links = 'for f in *.c; do cc -c "$f" -fPIC $(printf "%s\\n" "$@" | grep -e ^-I); done'
    cc = compiler(tmp_path, f'{links}; exec cc -shared -ffast-math *.o -o kernel.so -lm')
    for _ in ('cold', 'warm'):
        process = start(tmp_path / 'cache', script=SCRIPT + KEEPS_SUBNORMALS, CC=cc)
        assert finish(process) == ('native', [])


@pytest.mark.parametrize(
    ('edit', 'only_with', 'cause'),
    [
        ('s/-1 \\/ 6\\./-1 \\/ 6.001/', 'define ROWS LANES', 'a row at a time'),
        ('s/-1 \\/ 6\\./-1 \\/ 6.001/', 'void early', 'where Python gives'),
        ('s/memcpy(x, y, size/memcpy(x, y, 0/', '.', 'repeated steps'),
        (
            's/PyArray_BYTES(array), size, values/PyArray_BYTES(array), 4, values/',
            '.',
            'single calls',
        ),
        ('s/return !(carries >> 63)/return 1/', '.', 'which numbers are finite'),
    ],
    ids=['lanes', 'paired', 'repeated', 'single', 'finite'],
)
def test_a_fault_in_any_one_way_in_is_found(tmp_path, edit, only_with, cause):
    cc = rewriting(tmp_path, edit, only_with)
    script = f'{BUILD}{EVERY_WAY}print({REPORT}'
    _, (warning,) = finish(start(tmp_path / 'cache', script=script, CC=cc))
    assert cause in warning


def test_a_warm_cache_checks_nothing(tmp_path):
    finish(start(tmp_path))
    script = f'from robodyn_ros.kernels import twin; twin._Twin = None\n{SCRIPT}'
    assert finish(start(tmp_path, script=script)) == ('native', [])


def rounding_error(x):
    return (x[0] + x[1]) * x[2] - (x[0] * x[2] + x[1] * x[2])


def chaos(x):
    value = x[0].sin() * x[0].sin()
    for _ in range(200):
        value = 4.0 * value * (1.0 - value)
    return value


@pytest.mark.parametrize(
    'function',
    [
        rounding_error,
        lambda x: reciprocal(rounding_error(x), 0.0).tanh(),
        lambda x: sqrt(rounding_error(x)),
        lambda x: clip(rounding_error(x) * 1e30, 1.0),
        lambda x: minimum(chaos(x), 0.05),
        lambda x: (x[0] * x[1] * 1e18 + x[2]).sin(),
        lambda x: x[0] * 1e200 * (x[1] * 1e200) - x[2] * 1e300,
        lambda x: x[0] * 1e-160 * (x[1] * 1e-160) + x[2] * 1e-320,
        lambda x: np.inf,
    ],
)
def test_singular_and_ill_conditioned_programs_are_accepted(function):
    program = trace(lambda _, x: [function(x), x[0]], 0, {'x': 3}, (2,))
    assert BoundKernel(Kernel(program), [], 'native').is_native


@pytest.mark.parametrize('name', ['forward_dynamics', 'step'])
@pytest.mark.parametrize(('size', 'floating_base'), [(7, False), (7, True), (100, True)])
def test_robots_have_stable_trials_with_tight_tolerances(name, size, floating_base):
    text = random_urdf(1, size, mimic=size < 10, losses=True)
    tree = Robot.from_urdf(text, backend='python', floating_base=floating_base).model.tree
    with np.errstate(all='ignore'):
        found = twin._Twin(kernel_for(tree, name).program)
    shares = found.tolerances.max(axis=1) / np.abs(found.outputs).max(axis=1)
    assert shares[found.is_stable].min() < 1e-4
