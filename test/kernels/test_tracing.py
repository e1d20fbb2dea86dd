import math

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.dynamics.scalars import clip, sqrt
from robodyn_ros.kernels import symbols
from robodyn_ros.kernels.kernel import BoundKernel, Kernel
from robodyn_ros.kernels.pairing import pair_calls
from robodyn_ros.kernels.program import trace
from robodyn_ros.kernels.symbols import subroutine
from support.robots import random_state, random_urdf


def bound(function, inputs, outputs, backend, parameters=()):
    program = trace(function, len(parameters), {'x': inputs}, (outputs,))
    return BoundKernel(Kernel(program), parameters, backend)


def test_zeros_ones_repeats_and_dead_code_leave_no_steps():
    def function(parameters, x):
        x[0].sin()
        return [(x[0] * 1.0 + 0.0 * x[1]) * x[1] + (-x[1]) * (-x[0]), x[0] - x[0]]

    assert trace(function, 0, {'x': 2}, (2,)).size == 2


def test_what_depends_on_parameters_alone_is_computed_once(backend):
    def function(p, x):
        return [(p[0] / p[1]).cos() * x[0], p[1], -x[0], 3.0]

    assert trace(function, 2, {'x': 1}, (4,)).size == 2
    result = bound(function, 1, 4, backend, [1.0, 4.0])([2.0])
    assert result.tolist() == [2 * math.cos(0.25), 4.0, -2.0, 3.0]


@pytest.mark.parametrize('rows', [3, 2000])
def test_square_roots_and_clipping(rows, backend):
    kernel = bound(lambda p, x: [sqrt(x[0] * x[0]), clip(x[0], p[0])], 1, 2, backend, [0.5])
    x = np.linspace(-1, 1, rows)
    np.testing.assert_allclose(kernel(x[:, None]), np.column_stack([abs(x), x.clip(-0.5, 0.5)]))
    assert np.isnan(kernel.unchecked([np.nan])).all()


def test_branching_on_a_symbol_is_an_error():
    with pytest.raises(TypeError, match='branch'):
        trace(lambda p, x: [1.0 if x[0] else 2.0], 0, {'x': 1}, (1,))


@pytest.mark.parametrize('seed', range(3))
def test_long_random_programs_equal_their_evaluation_on_floats(seed, backend):
    def function(p, x, wrap=subroutine):
        random = np.random.default_rng(seed)
        inner = wrap(lambda y: [y[0] * p[0] * 0.5 - y[1] * 0.25, np.cos(y[1])])
        values = [*x, *p]
        for _ in range(2500):
            a, b = values[-1], values[random.integers(len(values))]
            choice = random.integers(40)
            if choice < 3:
                values.append((np.sin, np.cos, np.tanh)[choice](a * 0.5 + x[1]))
            elif choice == 3:
                values.append(sum(inner([a + x[0], b])) * 0.5)
            else:
                values.append((a * 0.5 - b * 0.25, 0.3 - a * b * 0.1)[choice % 2])
        return values[::100]

    kernel = bound(function, 3, 26, backend, [0.7])
    rows = np.random.default_rng(seed).uniform(-1, 1, (1030, 3))
    expected = function([0.7], rows[-1], wrap=lambda inner: inner)
    np.testing.assert_allclose(kernel(rows[-1]), expected, atol=1e-14)
    np.testing.assert_allclose(kernel(rows)[-1], expected, atol=1e-14)


@pytest.mark.parametrize('calls', [2, 3, 4, 5])
def test_calls_that_share_their_early_part_give_the_same_results(calls):
    def inner(y, p):
        early = np.sin(y[0] * p[0]) + sqrt(y[0] * y[0] + 1.0) + clip(y[0], 0.3)
        return [y[1], early * y[1] + np.cos(y[1]) * early, early]

    def function(p, x, wrap=subroutine):
        routine, (position, speed), results = wrap(lambda y: inner(y, p)), x, []
        for _ in range(calls):
            results += routine([position, speed])
            position, speed = position + 0.1 * results[-3], speed + 0.1 * results[-2]
        return results

    kernel = bound(function, 2, 3 * calls, 'native', [0.7])
    assert pair_calls(kernel.program).early_inputs == [0]
    for row in np.random.default_rng(calls).uniform(-1, 1, (5, 2)).tolist():
        np.testing.assert_allclose(kernel(row), function([0.7], row, lambda f: f), atol=1e-14)


@pytest.mark.parametrize('seed', range(3))
def test_regrouped_sums_of_products_keep_their_signs(seed):
    def function(_, x):
        random, values = np.random.default_rng(seed), list(x)

        def term(depth):
            first, second = (values[i] for i in random.integers(len(values), size=2))
            if not depth or random.random() < 0.3:
                return first * second if random.random() < 0.8 else first
            return term(depth - 1) + term(depth - 1) * float(random.choice([-1, 1]))

        for _ in range(200):
            values.append(term(3) * 0.1)
        return values[-100:]

    row = np.random.default_rng(seed).uniform(-1, 1, 40).tolist()
    np.testing.assert_allclose(
        bound(function, 40, 100, 'native')(row), function([], row), atol=1e-15
    )


@pytest.mark.parametrize('rows', [1000, 100_000])
def test_native_sine_cosine_and_tanh_are_exact_to_rounding(rows):
    kernel = bound(lambda p, x: [x[0].sin(), x[0].cos(), x[0].tanh()], 1, 3, 'native')
    random = np.random.default_rng(0)
    x = random.choice([-1, 1], rows) * 10 ** random.uniform(-8, 7, rows)
    x[:203] = [0.0, 1e300, -1e18, *(np.arange(-100, 100) * np.pi / 4)]
    expected = np.column_stack([np.sin(x), np.cos(x), np.tanh(x)])
    np.testing.assert_allclose(kernel(x[:, None]), expected, rtol=0, atol=5e-16)
    assert np.isnan(kernel.unchecked([np.nan])).all()


def test_a_kernel_that_would_be_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(symbols, 'MOST_NODES', 500)
    robot = Robot.from_urdf(random_urdf(77), backend='python')
    with pytest.raises(RobodynError, match='too many for a kernel'):
        robot.inverse_dynamics(*random_state(robot))


def test_a_result_that_would_be_too_large_is_refused_before_it_is_traced():
    with pytest.raises(RobodynError, match='4000000 entries'):
        trace(pytest.fail, 0, {'x': 1}, (2001, 2000))
