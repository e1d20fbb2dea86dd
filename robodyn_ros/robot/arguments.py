"""Check the arguments of `Robot`'s methods, and turn them into what the kernels take."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import (
    Array,
    finite_array,
    real_array,
)
from robodyn_ros.errors import ArgumentError, unknown
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.model.model import Model
from robodyn_ros.model.poses import checked_pose, pose

CalibrationSource = str | os.PathLike[str] | Mapping[str, Any] | None
"""A calibration file's path, its content as a dictionary, or None for no calibration."""
Wrenches = Mapping[str, ArrayLike]
"""By link name: force in N, then moment in N·m, in that link's frame and at its origin."""


def calibrated(model: Model, calibration: CalibrationSource) -> Model:
    """Apply a calibration to a model.

    Args:
        model: As it was read from a description.
        calibration: A path, a dictionary or None.

    Returns:
        The model with the calibration's values, or as it was if there is none.

    Raises:
        CalibrationError: The calibration cannot be read, or belongs to another robot.
    """
    if isinstance(calibration, str | os.PathLike):
        return Calibration.load(calibration).apply(model)
    return model if calibration is None else Calibration.from_mapping(calibration).apply(model)


def tool_pose(tool: ArrayLike | None) -> Array:
    """Check a tool's offset in its link's frame, and return it as a 4x4 pose.

    Args:
        tool: A point of shape (3,) in m, a 4x4 pose, or None for the link's own frame.

    Raises:
        ArgumentError: It is neither a finite point nor a rigid pose.
    """
    array = real_array('tool', np.zeros(3) if tool is None else tool)
    if array.ndim == 1:
        return pose(np.eye(3), finite_array('tool', array, (3,)))
    return checked_pose('tool', array)


def whole_number(name: str, value: int, least: int, most: int) -> int:
    """Return an argument as an int, or raise ArgumentError unless it is one in this range."""
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise ArgumentError(f'{name} must be a whole number from {least} to {most}, not {value!r}')
    return int(value)


def one_of(name: str, value: str, choices: Collection[str]) -> str:
    """Return an argument, or raise ArgumentError unless it is one of these texts."""
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(unknown(name, value, choices))
    return value


def v_indices(model: Model, prescribed: Sequence[str]) -> tuple[int, ...]:
    """Find the entries of v that belong to the joints whose motion is prescribed.

    Args:
        model: The robot's model.
        prescribed: Joint names, in any order.

    Returns:
        The indices in rising order, so that the same joints always select the same kernel.

    Raises:
        ArgumentError: A name is not that of an independent moving joint.
    """
    if isinstance(prescribed, str):
        raise ArgumentError(f'prescribed must be a list of names, not the text {prescribed!r}')
    indices = range(model.tree.nv)
    return tuple(sorted({index for name in prescribed for index in indices[model.span(name).v]}))
