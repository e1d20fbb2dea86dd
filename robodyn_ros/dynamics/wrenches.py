"""Move wrenches from the links that callers name to the bodies that algorithms know."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, batch_shape, require_finite, vector_or_rows
from robodyn_ros.errors import ArgumentError
from robodyn_ros.model.model import Model


def body_wrenches(model: Model, wrenches: Mapping[str, ArrayLike]) -> Array:
    """Sum the wrenches on links into one wrench on each body.

    Args:
        model: The robot.
        wrenches: By link name, force (N) and then moment (N·m), in the link's frame and about its
            origin. Each has shape (6,) or (N, 6).

    Returns:
        Six values for each body, the root first, in that body's frame. There are N rows of them if
        any wrench has rows.

    Raises:
        ArgumentError: A link is unknown, or a wrench has the wrong shape or is not finite.
    """
    if not isinstance(wrenches, Mapping):
        raise ArgumentError(f'wrenches must be {{link: six-vector}}, not {type(wrenches).__name__}')
    named = {f'wrenches[{link!r}]': value for link, value in wrenches.items()}
    arrays = {name: vector_or_rows(name, value, 6) for name, value in named.items()}
    total = np.zeros((*batch_shape(arrays), 6 * (len(model.tree.bodies) + 1)))
    for link, (name, wrench) in zip(wrenches, arrays.items(), strict=True):
        require_finite(name, wrench)
        body, pose = model.frame(link)
        force = wrench[..., :3] @ pose[:3, :3].T
        moment = wrench[..., 3:] @ pose[:3, :3].T + np.cross(pose[:3, 3], force)
        total[..., 6 * body : 6 * body + 6] += np.concatenate([force, moment], axis=-1)
    return total
