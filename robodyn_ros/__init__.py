"""Rigid-body dynamics for ROS 2 robots, compiled for each robot."""

from robodyn_ros.errors import Problem, RobodynError, RobodynWarning
from robodyn_ros.model.inertia import Inertia
from robodyn_ros.robot import Robot
from robodyn_ros.simulation.actuators import Acceleration, Locked, Motor, Passive, Servo, Velocity

__all__ = [
    'Acceleration',
    'Inertia',
    'Locked',
    'Motor',
    'Passive',
    'Problem',
    'RobodynError',
    'RobodynWarning',
    'Robot',
    'Servo',
    'Velocity',
]
