"""A function of strips gives on every back end what it gives on NumPy arrays."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.errors import ArgumentError
from robodyn_ros.kernels import c_printer, interpreted
from robodyn_ros.kernels.c_source import c_source
from robodyn_ros.kernels.control_flow import select
from robodyn_ros.kernels.flat import flatten
from robodyn_ros.kernels.kernel import BoundKernel, Kernel
from robodyn_ros.kernels.program import trace
from robodyn_ros.kernels.strips import entry, strip

PARAMETERS = [0.7, -0.2]


def tangle(p, x):
    """Rows from strips of two widths, with scalars between them, in loops of several parts."""
    width = len(x)
    random = np.random.default_rng(width)
    table = strip([p[index % 2] * index for index in range(width)], p[0])
    values = [strip(x, p[0]), table, strip([np.sin(x[0]), 0.0, *x[2:]], p[0])]
    for count in range(600):
        a, b = values[-1], values[random.integers(len(values))]
        values.append((a * 0.5 - b * 0.25, 0.3 - a * b * 0.1, select(table, a, -b))[count % 3])
        if count in (50, 100):
            longer = strip([entry(a, 0), *(entry(-b, index) for index in range(width))], p[0])
            values.append(a * np.cos(entry(longer * longer, width)))
    return [values[-1], values[-1], values[0], table, -values[60], x[1], 0.0]


@pytest.mark.parametrize('width', [2, 3, 7, 8, 13])
def test_strips_of_any_width_equal_arrays(monkeypatch, width, backend):
    if width != 7:
        monkeypatch.setattr(interpreted, 'SHORT_ENOUGH', 0)
    program = trace(tangle, 2, {'x': width}, (7, width))
    kernel = BoundKernel(Kernel(program), PARAMETERS, backend)
    rows = np.random.default_rng(0).uniform(-1, 1, (1030 if width == 7 else 30, width))
    expected = np.broadcast_arrays(*tangle(PARAMETERS, rows[-1].tolist()))
    np.testing.assert_allclose(kernel.fastest_call()(rows[-1]), expected, atol=1e-14)
    np.testing.assert_allclose(kernel(rows)[-1], expected, atol=1e-14)
    with pytest.raises(ArgumentError, match='overflows'):
        kernel(np.full(width, 1e200))


@pytest.mark.parametrize('size', [3, 11, 16])
def test_only_the_last_matrix_is_mirrored(monkeypatch, size, backend):
    monkeypatch.setattr(interpreted, 'SHORT_ENOUGH', 20)

    def products(_, x):
        return [strip(x, x[0]) * (x[row] + 1.0) for row in range(size)] * 2

    program = trace(products, 0, {'x': size}, (2, size, size), is_mirrored=True)
    kernel = BoundKernel(Kernel(program), [], backend)
    rows = np.random.default_rng(0).integers(99, size=(1030, size)).astype(float)
    whole = np.outer(rows[-1] + 1.0, rows[-1])
    expected = [whole, np.triu(whole) + np.triu(whole, 1).T]
    np.testing.assert_array_equal(kernel(rows[-1]), expected)
    np.testing.assert_array_equal(kernel(rows)[-1], expected)


def test_a_trace_does_not_grow_with_the_width_and_equal_entries_stay_a_scalar():
    def function(_, x):
        vectors = strip([Vector(value, x[0], 0.0) for value in x], x[0])
        assert vectors.y is x[0]
        assert vectors.z == 0.0
        assert entry(vectors, 1).x.node == x[1].node
        return [vectors.dot(vectors)]

    assert [trace(function, 0, {'x': width}, (width,)).size for width in (2, 200)] == [4, 4]


@pytest.mark.parametrize(
    'function',
    [lambda x: strip(x, x[0]) + strip(x[1:], x[0]), lambda x: strip(x, x[0]).sin()],
    ids=['widths', 'sine'],
)
def test_what_strips_cannot_do_is_refused(function):
    with pytest.raises(TypeError, match='cannot take strips'):
        trace(lambda _, x: [function(x)], 0, {'x': 3}, (3,))


def test_strips_have_no_flat_form():
    with pytest.raises(ArgumentError, match='strips'):
        flatten(trace(lambda _, x: [strip(x, x[0]) * 2.0], 0, {'x': 3}, (3,)))


def test_a_long_triangular_matrix_takes_its_shortcuts_on_any_thread(monkeypatch):
    def sides(_, x):
        values = strip(x, x[0])
        places = strip([float(place) for place in range(size)], x[0])
        rows = []
        carried = 0.0
        for row in range(size):
            test = places - (row + 0.5)
            carried = carried * 0.5 + select(test, 1.0, 0.0) * x[row]
            upper = ((values * x[row] + 1.0) * values + 2.0) * values
            lower = ((values - x[row]) * values - 3.0) * x[row - 1]
            rows.append(select(test, upper, lower) + carried)
        return rows

    size = 110
    monkeypatch.setattr(c_printer, '_PART_LENGTH', 200)
    monkeypatch.setattr(c_printer, '_MOST_ON_THE_STACK', 0)
    program = trace(sides, 0, {'x': size}, (size, size))
    assert 'return;' in c_source(program)
    kernel = BoundKernel(Kernel(program), [], 'native')
    batches = np.random.default_rng(0).uniform(-1, 1, (4, 50, size))
    with ThreadPoolExecutor(2) as pool:
        for batch, found in zip(batches, pool.map(kernel, batches), strict=True):
            np.testing.assert_allclose(found[-1], sides([], batch[-1].tolist()), atol=1e-13)


@pytest.mark.parametrize('is_mirrored', [False, True])
@pytest.mark.parametrize('blocks', [(6, 6, 3, 7, 7), (1, 17, 5), (9, 2, 13)])
def test_a_block_matrix_skips_its_zeros_and_still_writes_them(monkeypatch, blocks, is_mirrored):
    def limbs(_, x):
        values = strip(x, x[0])
        rows = []
        for limb, length in enumerate(blocks):
            carried = strip([float(limb == owner) for owner in owners], x[0]) * values
            for row in range(len(rows), len(rows) + length):
                carried = carried * values * x[row] - carried * (x[row - 1] + 2.0)
                rows.append(carried + values if row == 1 else carried)
        return rows

    owners = np.repeat(range(len(blocks)), blocks)
    size = len(owners)
    monkeypatch.setattr(c_printer, '_PART_LENGTH', 12)
    program = trace(limbs, 0, {'x': size}, (size, size), is_mirrored=is_mirrored)
    assert 'return;' in c_source(program)
    call = BoundKernel(Kernel(program), [], 'native').fastest_call()
    for x in np.random.default_rng(0).uniform(-1, 1, (4, size)):
        expected = np.array(limbs([], x.tolist()))
        if is_mirrored:
            expected = np.triu(expected) + np.triu(expected, 1).T
        found = call(x)
        np.testing.assert_allclose(found, expected, rtol=1e-12)
        found[:] = 7.0  # A later call may fill this array again.
