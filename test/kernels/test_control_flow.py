"""Loops and conditions within a kernel, through both back ends and the twin check."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pytest

from robodyn_ros.dynamics.scalars import magnitude
from robodyn_ros.errors import BackendError
from robodyn_ros.kernels import native
from robodyn_ros.kernels.conditions import above, below, between, choose, holds
from robodyn_ros.kernels.control_flow import loop
from robodyn_ros.kernels.kernel import BoundKernel, Kernel
from robodyn_ros.kernels.program import trace


class Root(NamedTuple):
    guess: float
    steps: float


def square_root(parameters, x):
    """x holds the number, and the most steps."""

    def heron(state, number):
        guess = 0.5 * (state.guess + number / state.guess)
        return Root(guess, state.steps + 1.0), magnitude(guess - state.guess) - parameters[0]

    return loop(heron)(x[1], Root(1.0, 0.0), x[0])


def bound(function, backend, parameters=(1e-9,)):
    return BoundKernel(Kernel(trace(function, 1, {'x': 2}, (2,))), parameters, backend)


def test_a_loop_ends_when_its_step_says_so(backend):
    kernel = bound(square_root, backend)
    assert kernel([1.0, 50.0]).tolist() == [1.0, 1.0]
    assert kernel.fastest_call()([2.0, 50.0]).tolist() == pytest.approx([math.sqrt(2.0), 5.0])


@pytest.mark.parametrize(
    ('most', 'steps'), [(-1.0, 0), (0.0, 0), (0.1, 1), (2.0, 2), (2.5, 3), (math.nan, 0)]
)
def test_a_loop_takes_no_more_steps_than_it_may(backend, most, steps):
    assert bound(square_root, backend).unchecked([1e6, most])[1] == steps


def test_a_condition_that_is_nan_ends_the_loop(backend):
    assert bound(square_root, backend).unchecked([math.nan, math.inf])[1] == 1.0


def test_each_row_of_a_batch_takes_its_own_steps(backend):
    kernel = bound(square_root, backend)
    rows = np.column_stack([np.geomspace(1.0, 1e6, 2000), np.full(2000, 50.0)])
    found = kernel(rows)
    np.testing.assert_allclose(found[:, 0] ** 2, rows[:, 0])
    assert found[::97].tolist() == [kernel(row).tolist() for row in rows[::97]]


def test_loops_nest_and_share_one_copy_of_their_step(backend):
    def powers(_, x):
        add = loop(lambda total, term: (total + term, 1.0))
        power = loop(lambda value, base: (add(base, 0.0, value), 1.0))(x[1], 1.0, x[0])
        return [power, add(x[1], 0.0, x[0])]

    kernel = bound(powers, backend)
    assert kernel([3.0, 4.0]).tolist() == [81.0, 12.0]
    assert len(kernel.program.subroutines) == 2


def test_a_loop_that_was_compiled_wrongly_is_refused(monkeypatch):
    right = native.c_source
    monkeypatch.setattr(native, 'c_source', lambda x: right(x).replace('while (', 'if ('))
    with pytest.raises(BackendError, match='where Python gives'):
        bound(
            lambda _, x: [loop(lambda y, k: (y * k, 1.0))(x[1] * x[1] + 1.5, 1.0, x[0]), 0.0],
            'native',
        )


@pytest.mark.parametrize('backend', ['python', 'native'])
def test_conditions_decide_as_python_does(backend):
    def traced(_, x):
        a, b, c = x
        condition = (above(a, b) & ~below(b, c)) | (between(c, (0.0, 2.0)) & holds(a))
        return choose(condition, Root(a, 1.0), Root(b, 0.0))

    kernel = BoundKernel(Kernel(trace(traced, 0, {'x': 3}, (2,))), [], backend)
    for a, b, c in itertools.product([-1.0, 0.0, 1.0, 2.0], repeat=3):
        condition = (a > b and not b < c) or (0 < c < 2 and a > 0)
        assert kernel([a, b, c]).tolist() == ([a, 1] if condition else [b, 0])
    with pytest.raises(TypeError, match='choose'):
        bool(holds(1.0))
