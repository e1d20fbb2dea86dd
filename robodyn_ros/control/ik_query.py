"""What the node's inverse kinematics service computes. It is picklable, and needs no ROS."""

from typing import Any, NamedTuple

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.queries import RobotInState
from robodyn_ros.errors import ArgumentError
from robodyn_ros.motion.cartesian import why_unsolved
from robodyn_ros.robot import IkSolution
from robodyn_ros.robot.inverse_kinematics import RESTARTS


class IkQuery(NamedTuple):
    """One request.

    Attributes:
        target: A 4x4 pose in the world.
        link: The link that must reach it.
        solutions: The most distinct solutions to find.
        nearby_only: Whether restarts are off.
        options: The other keyword arguments of `Robot.inverse_kinematics`.
    """

    target: Array
    link: str
    solutions: int
    nearby_only: bool
    options: dict[str, Any]


def solve_query(start: RobotInState, query: IkQuery) -> tuple[list[IkSolution], str]:
    """Search from a state.

    Returns:
        The solutions and an empty text, or else the nearest miss and why it is no solution.

    Raises:
        ArgumentError: The link is unknown, or an option is wrong.
    """
    robot = start.robot()
    arguments = (query.target, query.link, start.q)
    if query.solutions > 1:
        if query.nearby_only:
            raise ArgumentError('nearby_only gives one solution: leave `solutions` at 1')
        if several := robot.inverse_kinematics_solutions(
            *arguments, query.solutions, **query.options
        ):
            return several, ''
    restarts = 0 if query.nearby_only else RESTARTS
    found = robot.inverse_kinematics(*arguments, restarts=restarts, **query.options)
    if found.success:
        return [found], ''
    cause = why_unsolved(robot, *arguments, **query.options) or 'none is next to the state'
    return [found], f'the target has no solution: {cause}'
