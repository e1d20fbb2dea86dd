"""Every row of the table of operations, through every back end."""

import ctypes
import itertools
import subprocess

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.codegen import c_export
from robodyn_ros.dynamics import scalars
from robodyn_ros.kernels.derivatives import rates_of
from robodyn_ros.kernels.kernel import BoundKernel, Kernel
from robodyn_ros.kernels.operations import OPERATIONS
from robodyn_ros.kernels.pairing import pair_calls
from robodyn_ros.kernels.program import trace
from robodyn_ros.kernels.symbols import subroutine
from support.robots import ARM

MEANINGS = {
    'add': lambda x, y, z: x + y,
    'subtract': lambda x, y, z: x - y,
    'multiply': lambda x, y, z: x * y,
    'divide': lambda x, y, z: x / y,
    'negate': lambda x, y, z: -x,
    'sin': lambda x, y, z: np.sin(x),
    'cos': lambda x, y, z: np.cos(x),
    'tanh': lambda x, y, z: np.tanh(x),
    'sqrt': lambda x, y, z: np.sqrt(x),
    'exp': lambda x, y, z: np.exp(x),
    'log': lambda x, y, z: np.log(x),
    'reciprocal': lambda x, y, z: np.where(abs(x) > abs(y), 1 / x, np.nan),
    'minimum': lambda x, y, z: np.where(y < x, y, x),
    'select': lambda x, y, z: np.where(x > 0, y, z),
}
ORDINARY = np.array(list(itertools.permutations([-1.7, -0.3, 0.6, 2.2], 3)))
EDGES = np.array(list(itertools.product([0.0, -0.5, 0.5, np.inf, -np.inf, np.nan], repeat=3)))
ROWS = np.concatenate([ORDINARY, EDGES])
COUNT = len(OPERATIONS)


def meanings(rows):
    with np.errstate(all='ignore'):
        return np.column_stack([MEANINGS[name](*rows.T) for name in OPERATIONS])


def apply(name, x):
    return x[0].graph.apply(name, *x[: OPERATIONS[name].arity])


def apply_all(x):
    return [apply(name, x) for name in OPERATIONS]


def kernel_of(function, size=COUNT):
    return Kernel(trace(lambda _, x: function(x), 0, {'q': 3}, (size,)))


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-14, equal_nan=True)


@pytest.mark.parametrize('name', OPERATIONS)
def test_python_on_floats_and_in_the_setup(name):
    per_call = BoundKernel(kernel_of(lambda x: [apply(name, x)], 1), [], 'python')
    once = Kernel(trace(lambda p, _: [apply(name, p)], 3, {'x': 1}, (1,)))
    for row, expected in zip(ROWS, meanings(ROWS)[:, list(OPERATIONS).index(name)], strict=True):
        if np.isfinite(expected):
            assert_same(per_call.unchecked(row), [expected])
            assert_same(once.constants(row.tolist()), [expected])
        else:
            assert not np.isfinite(per_call.unchecked(row)).any()


@pytest.mark.parametrize('copies', [1, 5], ids=['one lane', 'all lanes'])
def test_batches(backend, copies):
    rows = np.tile(ROWS, (copies, 1))
    assert_same(BoundKernel(kernel_of(apply_all), [], backend).unchecked(rows), meanings(rows))


def test_paired_calls():
    def twice(x):
        routine = subroutine(apply_all)
        return routine(x) + routine(x[::-1])

    kernel = kernel_of(twice, 2 * COUNT)
    assert len(pair_calls(kernel.program).early.steps) == COUNT
    expected = np.hstack([meanings(ROWS), meanings(ROWS[:, ::-1])])
    assert_same(BoundKernel(kernel, [], 'native').unchecked(ROWS), expected)


def test_exported_c(tmp_path, monkeypatch):
    monkeypatch.setattr(c_export, 'kernel_for', lambda *_: kernel_of(apply_all))
    model = Robot.from_urdf(ARM, backend='python').model
    (tmp_path / 'op.c').write_text(c_export.standalone_c(model, 'op', is_header=False))
    strict = ['-std=c99', '-Wall', '-Wextra', '-Werror', '-pedantic']
    command = ['cc', *strict, '-shared', '-fPIC', 'op.c', '-o', 'op.so', '-lm']
    subprocess.run(command, cwd=tmp_path, check=True)
    function = ctypes.CDLL(str(tmp_path / 'op.so')).op_mass_matrix
    results = np.empty((len(ROWS), COUNT))
    for row, result in zip(ROWS, results, strict=True):
        function(row.ctypes, result.ctypes)
    assert_same(results, meanings(ROWS))


def test_derivatives_equal_central_differences(backend):
    def jacobian(x):
        columns = [rates_of(apply_all(x), [variable], [1.0]) for variable in x]
        return [*itertools.chain(*zip(*columns, strict=True))]

    kernel = kernel_of(jacobian, 3 * COUNT)
    found = BoundKernel(kernel, [], backend).unchecked(ORDINARY).reshape(-1, COUNT, 3)
    changes = [meanings(ORDINARY + step) - meanings(ORDINARY - step) for step in 1e-6 * np.eye(3)]
    expected = np.stack(changes, axis=-1) / 2e-6
    is_defined = np.isfinite(expected)
    assert is_defined.any(axis=0).all()
    np.testing.assert_allclose(found[is_defined], expected[is_defined], atol=1e-8)


@pytest.mark.parametrize(
    ('function', 'at', 'slope'),
    [
        (lambda x: scalars.clip(3.0 * x, 1.0), 0.2, 3.0),
        (lambda x: scalars.clip(3.0 * x, 1.0), -0.5, 0.0),
        (lambda x: scalars.minimum(x, 1.0), 1.0, 1.0),
        (lambda x: scalars.minimum(x, np.inf), 1.0, 1.0),
        (lambda x: scalars.minimum(x, x), 1.0, 1.0),
        (scalars.magnitude, -2.0, -1.0),
        (lambda x: scalars.maximum(scalars.sqrt(x), 1.0), 0.0, 0.0),
    ],
)
def test_the_derivative_of_a_minimum_is_that_of_the_operand_in_use(function, at, slope):
    kernel = kernel_of(lambda x: rates_of([function(x[0])], x[:1], [1.0]), 1)
    assert BoundKernel(kernel, [], 'python')(np.full((30, 3), at)).tolist() == [[slope]] * 30
