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
    """Word a value beyond `LARGEST` for a message, as in `nan, which is not finite`.

    Args:
        value: A number that is NaN, infinite or larger in magnitude than `LARGEST`.

    Returns:
        The value and what is wrong with it.
    """
    return f'{value:g}, which is ' + ('too large' if abs(value) < float('inf') else 'not finite')


def real_array(name: str, value: ArrayLike) -> Array:
    """Convert an argument to float64, without a copy where possible.

    Args:
        name: What errors call the argument.
        value: Real numbers in any shape. NaN and infinity pass.

    Returns:
        An array of the same shape, which may share the caller's memory.

    Raises:
        ArgumentError: It is ragged, or holds text or complex numbers.
    """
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
    """Refuse an array that holds NaN or infinity.

    Args:
        name: What the error calls the array.
        array: Of any shape.

    Raises:
        ArgumentError: An entry is not finite. The message gives the first one's index.
    """
    finite = np.isfinite(array)
    if not finite.all():
        index = tuple(int(i) for i in np.argwhere(~finite)[0])
        place = f'{name}{list(index)}' if index else name
        raise ArgumentError(f'{place} is {array[index]}: it must be finite')


def finite_array(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Check an argument and copy it, for a caller that keeps or changes the array.

    Args:
        name: What errors call the argument.
        value: Real numbers.
        shape: The exact shape that it must have. Nothing is broadcast.

    Returns:
        A new float64 array.

    Raises:
        ArgumentError: It has another shape, or holds anything but finite real numbers.
    """
    return finite_view(name, value, shape).copy()


def finite_view(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Check an argument without copying it, for a caller that only reads it.

    Args:
        name: What errors call the argument.
        value: Real numbers.
        shape: The exact shape that it must have. Nothing is broadcast.

    Returns:
        A float64 array, which may share the caller's memory.

    Raises:
        ArgumentError: It has another shape, or holds anything but finite real numbers.
    """
    array = real_array(name, value)
    if array.shape != shape:
        wanted = f'have shape {shape}' if shape else 'be one number'
        raise ArgumentError(f'{name} must {wanted}, but has shape {array.shape}')
    require_finite(name, array)
    return array


def finite_number(name: str, value: float) -> float:
    """Check that an argument is one finite number.

    Args:
        name: What errors call the argument.
        value: A Python or NumPy scalar.

    Returns:
        It as a Python float.

    Raises:
        ArgumentError: It is text, a sequence, NaN or infinite.
    """
    return float(finite_view(name, value, ()))


def vector_or_rows(name: str, value: ArrayLike, size: int) -> Array:
    """Check an argument that is one vector or a batch of them.

    Args:
        name: What errors call the argument.
        value: Real numbers. NaN and infinity pass.
        size: The length of one vector.

    Returns:
        A float64 array of shape (size,) or (N, size), which may share the caller's memory.

    Raises:
        ArgumentError: It has another shape, or does not hold real numbers.
    """
    array = real_array(name, value)
    if array.ndim not in (1, 2) or array.shape[-1] != size:
        raise ArgumentError(
            f'{name} must have shape ({size},) or (N, {size}), but has shape {array.shape}'
        )
    return array


def batch_shape(arrays: dict[str, Array]) -> tuple[int, ...]:
    """Find the batch size that several arguments share.

    Args:
        arrays: Results of `vector_or_rows`, by name. A vector among batches stands for every row.

    Returns:
        () if all are vectors, or else (N,).

    Raises:
        ArgumentError: Two batches differ in their number of rows.
    """
    lengths = {name: len(array) for name, array in arrays.items() if array.ndim == 2}
    if len(set(lengths.values())) > 1:
        found = ', '.join(f'{name} has {length}' for name, length in lengths.items())
        raise ArgumentError(f'a batch needs the same number of rows in each array: {found}')
    return tuple(set(lengths.values()))
