"""One step of each integration method, for any state and any scalar type."""

from collections.abc import Callable

from robodyn_ros.dynamics.scalars import Scalar, Scalars

StateDerivative = Callable[[float, Scalars, Scalar], Scalars]
"""dx/dt, from the fraction of the step that has passed, the state x, and a look-ahead in s.

With a look-ahead h, stiff terms are evaluated at x + h dx/dt, as in the implicit Euler method.
"""


def rk4_step(derivative: StateDerivative, state: Scalars, step: Scalar) -> list[Scalar]:
    """Take one step of the classical fourth-order Runge-Kutta method.

        x' = x + step (k1 + 2 k2 + 2 k3 + k4) / 6

    Args:
        derivative: Gives each slope k. It is called without a look-ahead.
        state: x, at the step's start.
        step: In s.

    Returns:
        x', the state at the step's end.
    """
    slope = derivative(0.0, state, 0.0)
    mean = [x * (1 / 6) for x in slope]
    for fraction, weight in ((0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        slope = derivative(fraction, add_scaled(state, slope, fraction * step), 0.0)
        mean = add_scaled(mean, slope, weight)
    return add_scaled(state, mean, step)


def implicit_step(derivative: StateDerivative, state: Scalars, step: Scalar) -> list[Scalar]:
    """Take one step of a second-order method that stays stable for stiff drives.

    It is the linearly implicit Euler method with Richardson extrapolation:

        x' = 2 (x after two half steps) − (x after one whole step)

    Args:
        derivative: Called with each Euler step's length as its look-ahead.
        state: x, at the step's start.
        step: In s.

    Returns:
        x', the state at the step's end.
    """
    whole = add_scaled(state, derivative(0.5, state, step), step)
    half = add_scaled(state, derivative(0.25, state, 0.5 * step), 0.5 * step)
    halves = add_scaled(half, derivative(0.75, half, 0.5 * step), 0.5 * step)
    return [2.0 * fine - coarse for fine, coarse in zip(halves, whole, strict=True)]


def add_scaled(start: Scalars, rate: Scalars, time: Scalar) -> list[Scalar]:
    """Return start + rate · time, entry by entry.

    Args:
        start: Any vector.
        rate: A vector of the same length.
        time: The factor on `rate`.
    """
    return [x + dx * time for x, dx in zip(start, rate, strict=True)]
