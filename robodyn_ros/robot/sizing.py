"""Motor sizing: what a motion asks of each joint, and how much more the robot could carry."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import Problem

if TYPE_CHECKING:
    from robodyn_ros.robot import Robot


@dataclass(frozen=True)
class Demand:
    """What a motion asks of one joint. Peaks are of magnitudes, so braking counts.

    Attributes:
        peak_torque: In N·m, or N for a prismatic joint.
        rms_torque: The root mean square over time, which decides a motor's heating.
        effort_limit: The description's limit on torque, or infinity if it sets none.
        peak_speed: In rad/s, or m/s for a prismatic joint.
        rms_speed: The root mean square over time.
        velocity_limit: The description's limit on speed, or infinity if it sets none.
        peak_power: Torque times speed, in W.
        rms_power: The root mean square over time.
    """

    peak_torque: float
    rms_torque: float
    effort_limit: float
    peak_speed: float
    rms_speed: float
    velocity_limit: float
    peak_power: float
    rms_power: float


@dataclass(frozen=True)
class PayloadCapacity:
    """The largest point mass that a link can carry through a motion.

    Attributes:
        link: The link that carries it.
        mass: In kg. Infinite if no effort limit bounds it; zero if the bare robot exceeds one.
        joint: The first joint to reach its effort limit, or None if the mass is infinite.
    """

    link: str
    mass: float
    joint: str | None


def demands(robot: Robot, v: Array, torque: Array, durations: Array) -> dict[str, Demand]:
    """Sum up a motion for each joint.

    Args:
        robot: A robot whose joints have one coordinate each.
        v: Velocities, shape (N, nv), in rad/s or m/s.
        torque: Torques, shape (N, nv), in N·m or N.
        durations: The time that each row stands for, shape (N,), in s.

    Returns:
        Each joint's demand, by name.
    """

    def peak_and_rms(values: Array) -> tuple[float, float]:
        return float(np.abs(values).max()), math.sqrt(np.average(values**2, weights=durations))

    return {
        joint.name: Demand(
            *peak_and_rms(effort),
            joint.limits.effort,
            *peak_and_rms(speed),
            joint.limits.velocity,
            *peak_and_rms(effort * speed),
        )
        for joint, effort, speed in zip(robot.model.coordinate_joints(), torque.T, v.T, strict=True)
    }


def overloads(by_joint: dict[str, Demand]) -> Iterator[Problem]:
    """Warn of each peak that is above its limit.

    Args:
        by_joint: The result of `demands`.

    Yields:
        A `torques.effort` or `torques.velocity` warning that names the joint.
    """
    for name, demand in by_joint.items():
        for kind, peak, limit in (
            ('effort', demand.peak_torque, demand.effort_limit),
            ('velocity', demand.peak_speed, demand.velocity_limit),
        ):
            if peak > limit:
                message = f'joint {name!r} needs {peak:.4g}, above its {kind} limit of {limit:g}'
                yield Problem(f'torques.{kind}', 'warning', message)


def bearable_masses(
    robot: Robot, states: tuple[Array, Array, Array], link: str, com: ArrayLike
) -> Array:
    """Find the point mass at which each joint reaches its effort limit, in each state.

    Torques are linear in the mass m, so it is the largest with |bare + m · per_kg| ≤ limit.

    Args:
        robot: Any robot.
        states: q, v and a, as `Robot.inverse_dynamics` takes them for a batch.
        link: The link that carries the mass, in place of any payload that it has.
        com: Where the mass is, shape (3,), in m in the link's frame.

    Returns:
        Shape (N, nv), in kg: infinite where no limit bounds it, zero where one is already passed.

    Raises:
        ArgumentError: The link is unknown.
    """
    bare = robot.with_payload(link, 0.0).inverse_dynamics(*states)
    per_kg = robot.with_payload(link, 1.0, com).inverse_dynamics(*states) - bare
    limits = np.array([joint.limits.effort for joint in robot.model.velocity_joints()])
    with np.errstate(divide='ignore', invalid='ignore'):
        masses: Array = (limits - np.sign(per_kg) * bare) / np.abs(per_kg)
    masses[np.abs(per_kg) < 1e-9] = math.inf
    masses[np.abs(bare) > limits] = 0.0
    return masses


def largest_payload(
    robot: Robot, states: tuple[Array, Array, Array], link: str, com: ArrayLike
) -> PayloadCapacity:
    """Find the largest point mass that keeps every joint within its effort limit.

    Args:
        robot: A robot whose joints have one coordinate each.
        states: The motion's q, v and a, each of shape (N, nv), in SI units.
        link: The link that carries the mass, in place of any payload that it has.
        com: Where the mass is, shape (3,), in m in the link's frame.

    Returns:
        The mass, and the joint that limits it.

    Raises:
        ArgumentError: The link is unknown.
    """
    masses = bearable_masses(robot, states, link, com)
    mass = float(masses.min())
    weakest = robot.joint_names[masses.min(axis=0).argmin()]
    return PayloadCapacity(link, mass, weakest if mass < math.inf else None)


def tip_link(robot: Robot, q: Array) -> str:
    """Guess which link holds the tool.

    Args:
        robot: Any robot.
        q: The position at which distances are measured, shape (nq,), in rad or m.

    Returns:
        Of the links that the most joints move, the farthest from the last of those joints.
    """

    def reach(link: str) -> tuple[int, float]:
        moving_joints = np.count_nonzero(robot.jacobian(q, link).any(axis=0))
        body = robot.model.last_moved_body(link)
        joint_link = robot.model.joints[body.joint].child if body else link
        distance = np.linalg.norm((robot.pose(q, link) - robot.pose(q, joint_link))[:3, 3])
        return int(moving_joints), round(float(distance), 9)

    return max(reversed(robot.link_names), key=reach)
