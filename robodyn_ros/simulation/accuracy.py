"""State a simulation's error, or meet a tolerance, by running it again with shorter steps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robodyn_ros._util.arrays import finite_number
from robodyn_ros.errors import ArgumentError, Problem, StepLimitError
from robodyn_ros.simulation.results import ErrorEstimate, Simulation

_FINEST = 1024
# A run that still diverges with steps this much shorter does so for another reason.
_FINEST_DIVERGING = 64


def with_error_estimate(run: Callable[[int], Simulation]) -> Simulation:
    """Run a simulation, and estimate its error from a second run with half the step.

    Halving the step at least halves the error, which is therefore at most twice the difference.

    Args:
        run: Simulates with each step divided into the given number of parts.

    Returns:
        The first run, with its `error` set. That is infinite if either run diverged.
    """
    result = run(1)
    difference = _difference(result, run(2))
    return replace(result, error=ErrorEstimate(2 * difference.position, 2 * difference.velocity))


def within_tolerance(run: Callable[[int], Simulation], tolerance: float) -> Simulation:
    """Halve the step until that changes no kept position or velocity by more than `tolerance`.

    Args:
        run: Simulates with each step divided into the given number of parts.
        tolerance: In rad or m for positions, and in rad/s or m/s for velocities.

    Returns:
        The finest run, whose `error` is the last change. It has a `sim.tolerance` warning if the
        tolerance was not met.

    Raises:
        ArgumentError: The tolerance is not a positive number.
        StepLimitError: Not even the first run fits in `max_steps`.
    """
    if finite_number('tolerance', tolerance) <= 0.0:
        raise ArgumentError(f'tolerance is {tolerance:g}: it must be positive')
    result = run(1)
    refinement = 2
    cause = 'shorter steps do not help'
    while refinement <= (_FINEST_DIVERGING if result.diverged else _FINEST):
        try:
            finer = run(refinement)
        except StepLimitError:
            cause = 'max_steps allows no shorter step'
            break
        error = _difference(result, finer)
        result = replace(finer, error=error)
        if max(error) <= tolerance:
            return result
        refinement *= 2
    reached = f'about {max(result.error):.2g}' if result.error else 'unknown'
    message = f'the error is {reached}, not within the tolerance of {tolerance:g}: {cause}'
    result.problems.append(Problem('sim.tolerance', 'warning', message))
    return result


def _difference(coarse: Simulation, fine: Simulation) -> ErrorEstimate:
    if coarse.diverged or fine.diverged:
        return ErrorEstimate(np.inf, np.inf)
    return ErrorEstimate(
        float(np.abs(coarse.position - fine.position).max(initial=0.0)),
        float(np.abs(coarse.velocity - fine.velocity).max(initial=0.0)),
    )
