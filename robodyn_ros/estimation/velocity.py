"""Estimate a velocity from past positions alone, as the node must when a driver sends none."""

_SMOOTHING = 0.004  # The time constant, in seconds.


def next_velocity(velocity: float, moved: float, elapsed: float) -> float:
    return velocity + (moved - velocity * elapsed) / (elapsed + _SMOOTHING)
