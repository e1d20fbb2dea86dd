"""Turn what callers pass into float64 arrays and numbers, or refuse it by name."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robodyn_ros.errors import ArgumentError

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

# Larger than any real position, speed or effort, and small enough not to overflow a torque.
LARGEST = 1e9


def why_unusable(value: float) -> str:
    """For a value whose magnitude is not within `LARGEST`."""
    return f'{value:g}, which is ' + ('too large' if abs(value) < float('inf') else 'not finite')


def real_array(name: str, value: ArrayLike) -> Array:
    """Convert to float64, without a copy where possible. Text and complex values are refused."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == 'O' and all(isinstance(x, int | float) for x in array.flat):
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f'{name} is not an array of numbers: {error}') from None
    if array.dtype.kind not in 'fiub':
        raise ArgumentError(f'{name} must hold real numbers, not {value!r:.60}')
    return array.astype(np.float64, copy=False)


def require_finite(name: str, array: Array) -> None:
    finite = np.isfinite(array)
    if not finite.all():
        index = tuple(int(i) for i in np.argwhere(~finite)[0])
        place = f'{name}{list(index)}' if index else name
        raise ArgumentError(f'{place} is {array[index]}: it must be finite')


def finite_array(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return a new finite array of exactly this shape."""
    return finite_view(name, value, shape).copy()


def finite_view(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    """The same without a copy, for an array that is only read during the call."""
    array = real_array(name, value)
    if array.shape != shape:
        wanted = f'have shape {shape}' if shape else 'be one number'
        raise ArgumentError(f'{name} must {wanted}, but has shape {array.shape}')
    require_finite(name, array)
    return array


def finite_number(name: str, value: float) -> float:
    return float(finite_view(name, value, ()))


def vector_or_rows(name: str, value: ArrayLike, size: int) -> Array:
    """Return an array of shape (size,) or (N, size)."""
    array = real_array(name, value)
    if array.ndim not in (1, 2) or array.shape[-1] != size:
        raise ArgumentError(
            f'{name} must have shape ({size},) or (N, {size}), but has shape {array.shape}'
        )
    return array


def batch_shape(arrays: dict[str, Array]) -> tuple[int, ...]:
    """Return () if all are vectors, else (N,). A vector among rows stands for every row."""
    lengths = {name: len(array) for name, array in arrays.items() if array.ndim == 2}
    if len(set(lengths.values())) > 1:
        found = ', '.join(f'{name} has {length}' for name, length in lengths.items())
        raise ArgumentError(f'a batch needs the same number of rows in each array: {found}')
    return tuple(set(lengths.values()))
