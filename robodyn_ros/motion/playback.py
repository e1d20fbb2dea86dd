"""What is sent to a controller to play a trajectory: checked, slowed, and led up to."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError
from robodyn_ros.logs import Log
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units, require_single_axes, slow_speeds

STEP = 0.02
"""Seconds between the points that are generated."""
_RAMP = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6])
_RAMP_PEAK_SPEED = 1.875
_SHORTEST_APPROACH, _PAUSE, _BRAKING = 2.0, 0.5, 0.5
_MISMATCH = 0.2  # In rad/s, between a velocity and the change in position.


class Trajectory(NamedTuple):
    """One row a point and one column a joint."""

    time: Array
    position: Array
    velocity: Array
    acceleration: Array


def ramp(time: Array, duration: float) -> Array:
    """From zero to one with the least jerk, and its two derivatives."""
    share = np.clip(time / duration, 0.0, 1.0)
    return np.array([_RAMP.deriv(order)(share) / duration**order for order in range(3)])


def difference(robot: Robot, target: Array, pose: Array) -> Array:
    """The short way round, for a joint without limits."""
    endless = [joint.kind == 'continuous' for joint in robot.model.coordinate_joints()]
    way: Array = target - pose - 2 * np.pi * np.round((target - pose) / (2 * np.pi)) * endless
    return way


def at_speed(robot: Robot, log: Log, speed: float) -> Trajectory:
    """The log's motion, `speed` times as fast. Refused unless it is safe to send."""
    require_single_axes(robot)
    time, velocity = (log.time - log.time[0]) / speed, log.velocity * speed
    acceleration = np.gradient(velocity, time, axis=0)
    trajectory = Trajectory(time, log.position, velocity, acceleration)
    slopes = np.diff(log.position, axis=0) / np.diff(log.time)[:, None]
    mismatch = np.abs(slopes - (log.velocity[1:] + log.velocity[:-1]) / 2)
    unit, slow = joint_units(robot), slow_speeds(robot)
    for i, joint in enumerate(robot.model.coordinate_joints()):
        q, v, a = (values[:, i] for values in trajectory[1:])
        at_ends = np.isin(np.arange(len(time)), (0, len(time) - 1))
        faults = {
            'is outside its limits': (q < joint.limits.lower) | (q > joint.limits.upper),
            'jumps: its position does not follow its velocity': mismatch[:, i]
            > _MISMATCH * unit[i],
            'is not at rest': at_ends & (np.abs(log.velocity[:, i]) > slow[i]),
            f'exceeds its velocity limit at speed {speed:g}': np.abs(v) > joint.limits.velocity,
            f'exceeds its acceleration limit at speed {speed:g}': np.abs(a)
            > joint.limits.acceleration,
        }
        for fault, rows in faults.items():
            if rows.any():
                when = log.time[rows.argmax()]
                raise ArgumentError(f'{log.name}: at {when:g} s, {joint.name} {fault}')
    return trajectory


def approached(robot: Robot, trajectory: Trajectory, pose: Array, speed: float) -> Trajectory:
    """From `pose` to its start in a straight line, at no more than `speed` rad/s, and then on."""
    joints = robot.model.coordinate_joints()
    way = difference(robot, trajectory.position[0], pose)
    position = trajectory.position + (pose + way - trajectory.position[0])
    top = np.minimum(speed * joint_units(robot), [joint.limits.velocity / 2 for joint in joints])
    duration = max(_SHORTEST_APPROACH, _RAMP_PEAK_SPEED * float(np.max(np.abs(way) / top)))
    time = np.linspace(0.0, duration, int(min(duration / STEP, 500)) + 1)[1:]
    q, v, a = ramp(time, duration)[:, :, None] * way
    return Trajectory(
        np.concatenate([time, duration + _PAUSE + trajectory.time]),
        np.vstack([pose + q, position]),
        np.vstack([v, trajectory.velocity]),
        np.vstack([a, trajectory.acceleration]),
    )


def braking(robot: Robot, pose: Array, velocity: Array) -> Trajectory:
    """One point, at which a moving robot comes to rest. Some controllers refuse no points."""
    limits = np.array([(j.limits.lower, j.limits.upper) for j in robot.model.coordinate_joints()])
    end = np.clip(pose + velocity * _BRAKING / 2, *limits.T)[None]
    return Trajectory(np.array([_BRAKING]), end, np.zeros_like(end), np.zeros_like(end))
