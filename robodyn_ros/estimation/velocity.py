"""Estimate a velocity from past positions alone, as the node must when a driver sends none."""

_TIME_CONSTANT = 0.004


def next_velocity(velocity: float, moved: float, elapsed: float) -> float:
    """Advance a low-passed finite difference of one joint's position by one sample.

        v' = v + (Δq - v Δt) / (Δt + T),  with T = 4 ms

    Args:
        velocity: The previous estimate v, in rad/s or m/s.
        moved: The change of position Δq since then, in rad or m.
        elapsed: The time Δt since then, in s. It may be zero.

    Returns:
        The new estimate v', in rad/s or m/s.
    """
    return velocity + (moved - velocity * elapsed) / (elapsed + _TIME_CONSTANT)
