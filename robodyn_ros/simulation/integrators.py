"""One step of each integration method, for any state."""

from collections.abc import Callable

from robodyn_ros.dynamics.mechanism import Values
from robodyn_ros.dynamics.scalars import Scalar

Slope = Callable[[float, Values, Scalar], Values]
"""The state's rate of change, from (the fraction of the step that has passed, the state, a lag).

With a lag, stiff terms are taken at the state that this rate reaches in that time.
"""

# For each stage after the first: how far into the step it looks, and its weight.
_STAGES = ((0.5, 1.0 / 3.0), (0.5, 1.0 / 3.0), (1.0, 1.0 / 6.0))


def rk4_step(slope: Slope, state: Values, step: Scalar) -> list[Scalar]:
    """The classical fourth-order Runge-Kutta method."""
    rate = slope(0.0, state, 0.0)
    mean = [x * (1.0 / 6.0) for x in rate]
    for reach, weight in _STAGES:
        rate = slope(reach, _moved(state, rate, reach * step), 0.0)
        mean = _moved(mean, rate, weight)
    return _moved(state, mean, step)


def implicit_step(slope: Slope, state: Values, step: Scalar) -> list[Scalar]:
    """Linearly implicit Euler steps, one whole and two halves, extrapolated to second order."""
    whole, halves = _moved(state, slope(0.5, state, step), step), state
    for middle in (0.25, 0.75):
        halves = _moved(halves, slope(middle, halves, 0.5 * step), 0.5 * step)
    return [2.0 * fine - coarse for fine, coarse in zip(halves, whole, strict=True)]


def _moved(start: Values, rate: Values, time: Scalar) -> list[Scalar]:
    return [x + dx * time for x, dx in zip(start, rate, strict=True)]
