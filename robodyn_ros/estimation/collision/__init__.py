"""Detect collisions by comparing predicted and measured torques, sample by sample."""

from robodyn_ros.estimation.collision.detector import Event
from robodyn_ros.estimation.collision.monitor import CollisionMonitor, State, TareError

__all__ = ['CollisionMonitor', 'Event', 'State', 'TareError']
