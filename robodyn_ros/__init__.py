"""Rigid-body dynamics for ROS 2 robots, compiled for each robot."""

from robodyn_ros.errors import Problem, RobodynError, RobodynWarning
from robodyn_ros.model.actuators import Acceleration, Locked, Motor, Passive, Servo, Velocity
from robodyn_ros.model.inertia import Inertia
from robodyn_ros.robot import Robot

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
