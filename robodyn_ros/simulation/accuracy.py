"""State a simulation's error, or meet a tolerance, by running it again with shorter steps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robodyn_ros.errors import Problem, StepLimitError
from robodyn_ros.simulation.results import ErrorEstimate, Simulation

Run = Callable[[int], Simulation]
"""The same simulation, with each step taken in this many times more parts."""

_FINEST = 1024
# A run that still diverges with steps this much shorter does so for another reason.
_FINEST_DIVERGING = 64
# With half the step, a method of order one or more leaves at most half of its error.
_ERROR_PER_DIFFERENCE = 2.0


def with_error_estimate(run: Run) -> Simulation:
    result = run(1)
    position, velocity = _difference(result, run(2))
    error = ErrorEstimate(_ERROR_PER_DIFFERENCE * position, _ERROR_PER_DIFFERENCE * velocity)
    return replace(result, error=error)


def within_tolerance(run: Run, tolerance: float) -> Simulation:
    """Halve the step until that changes no kept position or velocity by more than `tolerance`."""
    result, refinement, cause = run(1), 2, 'shorter steps do not help'
    while refinement <= (_FINEST_DIVERGING if result.diverged else _FINEST):
        try:
            finer = run(refinement)
        except StepLimitError:
            cause = 'max_steps allows no shorter step'
            break
        error = _difference(result, finer)
        result, refinement = replace(finer, error=error), 2 * refinement
        if max(error) <= tolerance:
            return result
    reached = f'about {max(result.error):.2g}' if result.error else 'unknown'
    message = f'the error is {reached}, not within the tolerance of {tolerance:g}: {cause}'
    return replace(
        result, problems=[*result.problems, Problem('sim.tolerance', 'warning', message)]
    )


def _difference(coarse: Simulation, fine: Simulation) -> ErrorEstimate:
    if coarse.diverged or fine.diverged:
        return ErrorEstimate(np.inf, np.inf)
    return ErrorEstimate(
        float(np.abs(coarse.position - fine.position).max(initial=0.0)),
        float(np.abs(coarse.velocity - fine.velocity).max(initial=0.0)),
    )
