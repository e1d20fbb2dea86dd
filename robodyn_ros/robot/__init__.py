"""`Robot`, and what is computed with one: chosen terms, motor sizing and a simulated arm."""

from robodyn_ros.robot.quantities import Energy
from robodyn_ros.robot.robot import Robot

__all__ = ['Energy', 'Robot']
