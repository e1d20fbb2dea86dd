"""Move wrenches from the links that callers name to the bodies that algorithms know."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, batch_shape, require_finite, vector_or_rows
from robodyn_ros.errors import ArgumentError
from robodyn_ros.model.model import Model


def body_wrenches(model: Model, wrenches: Mapping[str, ArrayLike]) -> Array:
    """Six values for each body, the root first; rows of them if any wrench has rows."""
    if not isinstance(wrenches, Mapping):
        raise ArgumentError(f'wrenches must be {{link: six-vector}}, not {type(wrenches).__name__}')
    names = {link: f'wrenches[{link!r}]' for link in wrenches}
    arrays = {
        names[link]: vector_or_rows(names[link], value, 6) for link, value in wrenches.items()
    }
    total = np.zeros((*batch_shape(arrays), 6 * (len(model.tree.bodies) + 1)))
    for link, (name, wrench) in zip(wrenches, arrays.items(), strict=True):
        require_finite(name, wrench)
        body, pose = model.frame(link)
        force, moment = wrench[..., :3] @ pose[:3, :3].T, wrench[..., 3:] @ pose[:3, :3].T
        total[..., 6 * body : 6 * body + 3] += force
        total[..., 6 * body + 3 : 6 * body + 6] += moment + np.cross(pose[:3, 3], force)
    return total
