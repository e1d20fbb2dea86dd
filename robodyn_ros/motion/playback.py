"""What is sent to a controller to play a trajectory: checked, slowed, and led up to."""

from typing import NamedTuple

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import ArgumentError
from robodyn_ros.logs import Log
from robodyn_ros.robot import Robot
from robodyn_ros.robot.axes import joint_units, require_single_axes, slow_speeds

STEP = 0.02
"""Seconds between the points that are generated."""
MOST_APPROACH_POINTS = 500
"""How many points `approached` adds at most."""
BRAKING = 0.5
"""Seconds that a stop takes."""
_RAMP = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6])
_RAMP_PEAK_SPEED = 1.875
# In seconds.
_SHORTEST_APPROACH = 2.0
_PAUSE = 0.5
_MISMATCH = 0.2  # In rad/s, between a velocity and the change in position.


class Trajectory(NamedTuple):
    """A motion in joint space, as a table of points.

    Attributes:
        time: Increasing seconds from the start, shape (points,).
        position: In rad or m, shape (points, joints).
        velocity: In rad/s or m/s, of the same shape.
        acceleration: In rad/s² or m/s², of the same shape.
    """

    time: Array
    position: Array
    velocity: Array
    acceleration: Array


def ramp(time: Array, duration: float) -> Array:
    """Rise from zero to one with the least jerk: 10 s³ − 15 s⁴ + 6 s⁵, where s = time / duration.

    Args:
        time: Seconds, shape (points,). The ramp is flat before zero and after `duration`.
        duration: The length of the rise, in s.

    Returns:
        The ramp and its first two derivatives by time, shape (3, points).
    """
    share = np.clip(time / duration, 0.0, 1.0)
    return np.array([_RAMP.deriv(order)(share) / duration**order for order in range(3)])


def difference(robot: Robot, target: Array, pose: Array) -> Array:
    """Return `target − pose`, the short way round for each continuous joint.

    Args:
        robot: Its joints have one axis each.
        target: Joint positions in rad or m, shape (joints,).
        pose: Likewise.
    """
    endless = [joint.kind == 'continuous' for joint in robot.model.coordinate_joints()]
    turns = np.where(endless, np.round((target - pose) / (2 * np.pi)), 0.0)
    return target - pose - 2 * np.pi * turns


def at_speed(robot: Robot, log: Log, speed: float) -> Trajectory:
    """Turn a log into a trajectory, and check that it is safe to send.

    Args:
        robot: Its joints are the log's, in the same order.
        log: The motion. Its efforts are not used.
        speed: A factor on the log's own pace: 0.5 takes twice as long.

    Returns:
        A point for each sample, from time zero. Accelerations are differences of the velocities.
        The last velocity is exactly zero.

    Raises:
        ArgumentError: A joint has several axes, jumps, is not at rest at an end, or breaks its
            position, velocity or acceleration limit.
    """
    require_single_axes(robot)
    time = (log.time - log.time[0]) / speed
    velocity = log.velocity * speed
    trajectory = Trajectory(time, log.position, velocity, np.gradient(velocity, time, axis=0))
    slopes = np.diff(log.position, axis=0) / np.diff(log.time)[:, None]
    mismatch = np.abs(slopes - (log.velocity[1:] + log.velocity[:-1]) / 2)
    jumps = mismatch > _MISMATCH * joint_units(robot)
    moving_ends = np.abs(log.velocity) > slow_speeds(robot)
    moving_ends[1:-1] = False
    for i, joint in enumerate(robot.model.coordinate_joints()):
        q, v, a = (values[:, i] for values in trajectory[1:])
        limits = joint.limits
        faults = {
            'is outside its limits': (q < limits.lower) | (q > limits.upper),
            'jumps: its position does not follow its velocity': jumps[:, i],
            'is not at rest': moving_ends[:, i],
            f'exceeds its velocity limit at speed {speed:g}': np.abs(v) > limits.velocity,
            f'exceeds its acceleration limit at speed {speed:g}': np.abs(a) > limits.acceleration,
        }
        for fault, rows in faults.items():
            if rows.any():
                when = log.time[rows.argmax()]
                raise ArgumentError(f'{log.name}: at {when:g} s, {joint.name} {fault}')
    # joint_trajectory_controller rejects a last velocity above 1.2e-7.
    velocity[-1] = 0.0
    return trajectory


def approached(robot: Robot, trajectory: Trajectory, pose: Array, speed: float) -> Trajectory:
    """Put an approach before a trajectory: a straight line in joint space, then a short pause.

    Args:
        robot: Its joints are the trajectory's.
        trajectory: Starts at rest, at time zero.
        pose: Where the robot is, in rad or m, shape (joints,).
        speed: The approach's top speed in rad/s; a sliding joint gets a quarter of it in m/s. No
            joint exceeds half its velocity limit.

    Returns:
        The whole motion. A continuous joint's positions are shifted by whole turns to near `pose`.
    """
    joints = robot.model.coordinate_joints()
    way = difference(robot, trajectory.position[0], pose)
    position = trajectory.position + (pose + way - trajectory.position[0])
    top = np.minimum(speed * joint_units(robot), [joint.limits.velocity / 2 for joint in joints])
    duration = max(_SHORTEST_APPROACH, _RAMP_PEAK_SPEED * float(np.max(np.abs(way) / top)))
    time = np.linspace(0.0, duration, int(min(duration / STEP, MOST_APPROACH_POINTS)) + 1)[1:]
    q, v, a = ramp(time, duration)[:, :, None] * way
    return Trajectory(
        np.concatenate([time, duration + _PAUSE + trajectory.time]),
        np.vstack([pose + q, position]),
        np.vstack([v, trajectory.velocity]),
        np.vstack([a, trajectory.acceleration]),
    )


def braking(robot: Robot, pose: Array, velocity: Array) -> Trajectory:
    """Make a trajectory that stops the robot, at a constant deceleration over half a second.

    An empty trajectory would not do: joint_trajectory_controller rejects it.

    Args:
        robot: Its position limits bound where the motion ends.
        pose: Where the robot is, in rad or m, shape (joints,).
        velocity: In rad/s or m/s, shape (joints,).

    Returns:
        One point, at rest.
    """
    limits = np.array([(j.limits.lower, j.limits.upper) for j in robot.model.coordinate_joints()])
    end = np.clip(pose + velocity * BRAKING / 2, *limits.T)[None]
    return Trajectory(np.array([BRAKING]), end, np.zeros_like(end), np.zeros_like(end))
