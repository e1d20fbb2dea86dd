"""Notice a measured effort that has another sign or unit than the predicted one."""

from collections.abc import Sequence

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import Problem, listing

_MIN_CORRELATION = 0.9  # From here on, two curves count as the same shape.
_OTHER_UNIT = 3.0  # A description's masses are rarely off by this factor.
_ALL_TOO_LARGE = 20.0  # Not even a geared arm's friction is this many times its rigid-body torque.
_LOADED = 0.25  # Of the largest predicted effort. On lighter joints, friction may be the most.
_LEAST_RATIO = 0.02  # Below this, the driver leaves gravity out, and the sign is an offset's.


def effort_problems(joints: Sequence[str], predicted: Array, measured: Array) -> list[Problem]:
    """Warn of efforts that are flipped, far too small or far too large.

    A joint whose two efforts have one shape is judged by their slope. A loaded joint at rest is
    judged by the ratio of their means.

    Args:
        joints: The names of the columns.
        predicted: Filtered, in the driver's unit, shape (samples, joints).
        measured: The same.

    Returns:
        The warnings `compare.sign` and `compare.scale`.
    """
    load, size = (np.sqrt(np.mean(x**2, axis=0)) for x in (predicted, measured))
    is_loaded = load > max(_LOADED * load.max(), 1e-3)
    ratios = np.array([*map(_ratio, predicted.T, measured.T, is_loaded)])
    is_large = is_loaded & (np.abs(ratios) > _OTHER_UNIT)
    if is_loaded.any() and size.max() > _ALL_TOO_LARGE * load.max():
        is_large |= size > _ALL_TOO_LARGE * load.max()
    findings = [
        ('sign', ratios < 0.0, 'has the opposite sign; `identify` finds that'),
        (
            'scale',
            np.abs(ratios) < 1 / _OTHER_UNIT,
            'is far smaller than predicted, as if in amperes; `identify` finds the scale',
        ),
        (
            'scale',
            is_large,
            'is far larger than predicted: is it in mNm, mA or counts, or are the masses too low?',
        ),
    ]
    names = np.array(joints)
    return [
        Problem(f'compare.{code}', 'warning', f'the effort of {listing(names[found])} {words}')
        for code, found, words in findings
        if found.any()
    ]


def _ratio(predicted: Array, measured: Array, is_loaded: bool) -> float:
    """Measured over predicted, or 1 if the two do not show it."""
    x = predicted - predicted.mean()
    y = measured - measured.mean()
    if (x @ y) ** 2 > _MIN_CORRELATION**2 * (x @ x) * (y @ y) and x.std() > 1e-3:
        return float(x @ y / (x @ x))
    if not is_loaded or x.std() > 0.1 * abs(predicted.mean()):
        return 1.0
    ratio = float(measured.mean() / predicted.mean())
    return ratio if abs(ratio) > _LEAST_RATIO else 0.0
