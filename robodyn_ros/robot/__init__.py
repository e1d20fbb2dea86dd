"""`Robot`, and what is computed with one: inverse kinematics, sizing and a simulated arm."""

from robodyn_ros.robot.calls import Energy
from robodyn_ros.robot.inverse_kinematics import IkSolution
from robodyn_ros.robot.robot import Robot
from robodyn_ros.robot.workspace import Workspace

__all__ = ['Energy', 'IkSolution', 'Robot', 'Workspace']
