"""What a motion asks of each joint's motor, and how much more it could carry."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import Problem
from robodyn_ros.robot import Robot

States = tuple[Array, Array, Array]
"""Rows of q, v and a."""


@dataclass(frozen=True)
class Demand:
    """Peaks are of magnitudes, so braking counts. A limit that is not set is infinite."""

    peak_torque: float
    rms_torque: float
    effort_limit: float
    peak_speed: float
    rms_speed: float
    velocity_limit: float
    peak_power: float
    rms_power: float


@dataclass(frozen=True)
class Payload:
    """The largest point mass on `link` with which `joint`, the first to fail, keeps its limit."""

    link: str
    mass: float
    joint: str | None


def demands(robot: Robot, v: Array, torque: Array, durations: Array) -> dict[str, Demand]:
    """`durations` holds the time that each row stands for."""

    def peak_and_rms(values: Array) -> tuple[float, float]:
        return float(np.abs(values).max()), math.sqrt(np.average(values**2, weights=durations))

    return {
        joint.name: Demand(
            *peak_and_rms(torque[:, index]),
            joint.limits.effort,
            *peak_and_rms(v[:, index]),
            joint.limits.velocity,
            *peak_and_rms(torque[:, index] * v[:, index]),
        )
        for index, joint in enumerate(robot.model.coordinate_joints())
    }


def overloads(found: dict[str, Demand]) -> Iterator[Problem]:
    for name, demand in found.items():
        for kind, peak, limit in (
            ('effort', demand.peak_torque, demand.effort_limit),
            ('velocity', demand.peak_speed, demand.velocity_limit),
        ):
            if peak > limit:
                message = f'joint {name!r} needs {peak:.4g}, above its {kind} limit of {limit:g}'
                yield Problem(f'torques.{kind}', 'warning', message)


def largest_payload(robot: Robot, states: States, link: str, com: ArrayLike) -> Payload:
    """In place of any payload that the link has. Torques are linear in its mass."""
    bare = robot.with_payload(link, 0.0).inverse_dynamics(*states)
    per_kg = robot.with_payload(link, 1.0, com).inverse_dynamics(*states) - bare
    limits = np.array([joint.limits.effort for joint in robot.model.coordinate_joints()])
    with np.errstate(divide='ignore', invalid='ignore'):
        masses = (limits - np.sign(per_kg) * bare) / np.abs(per_kg)
    masses[np.abs(per_kg) < 1e-9] = math.inf
    masses[np.abs(bare) > limits] = 0.0
    by_joint = masses.min(axis=0)
    mass = float(by_joint.min())
    return Payload(link, mass, robot.joint_names[by_joint.argmin()] if mass < math.inf else None)


def tip_link(robot: Robot, q: Array) -> str:
    """Of the links that the most joints move, the farthest from the last of those joints."""

    def reach(link: str) -> tuple[int, float]:
        columns = robot.jacobian(q, link)
        body = robot.model.last_moved_body(link)
        joint_link = robot.model.joints[body.joint].child if body else link
        distance = np.linalg.norm((robot.pose(q, link) - robot.pose(q, joint_link))[:3, 3])
        return int(columns.any(axis=0).sum()), round(float(distance), 9)

    return max(reversed(robot.link_names), key=reach)
