"""`Robot`, and what is computed with one: chosen terms, motor sizing and a simulated arm."""

from robodyn_ros.robot.robot import Energy, Robot

__all__ = ['Energy', 'Robot']
