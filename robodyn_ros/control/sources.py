"""The values of the parameter `reference_source`, and what follows from each."""

from typing import NamedTuple


class ReferenceSource(NamedTuple):
    """Where the desired motion comes from.

    Attributes:
        topic: The node's private topic that carries it.
        has_positions: Whether the gains have anything to pull toward.
        holds: Whether the node holds the arm's pose while no reference is given.
        has_controller: Whether another controller drives the arm, so that it cannot give way.
    """

    topic: str
    has_positions: bool = True
    holds: bool = False
    has_controller: bool = False


ACCELERATION = ReferenceSource('desired_acceleration', has_positions=False)
TRAJECTORY = ReferenceSource('joint_trajectory', holds=True)
CONTROLLER_STATE = ReferenceSource('controller_state', has_controller=True)
SOURCES = {
    'acceleration': ACCELERATION,
    'trajectory': TRAJECTORY,
    'controller_state': CONTROLLER_STATE,
}
