"""Where a link can reach, and how dexterous and how strong the robot is there."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robodyn_ros._util.arrays import Array, finite_array
from robodyn_ros.dynamics.mobility import JACOBIAN_ROWS, singular_value_product
from robodyn_ros.robot.arguments import one_of, tool_pose, whole_number
from robodyn_ros.robot.chains import Chains
from robodyn_ros.robot.sizing import bearable_masses

if TYPE_CHECKING:
    from robodyn_ros.robot import Robot

MOST_SAMPLES = 1_000_000
_ROWS_AT_ONCE = 20_000


class Workspace(NamedTuple):
    """Samples of the space that a link can reach.

    Attributes:
        q: The joint positions, shape (samples, nq), in rad or m.
        position: Where the link or its tool is, shape (samples, 3), in m in the world frame.
        manipulability: As `Robot.manipulability` gives it for that point, shape (samples,).
        payload: The largest point mass that the robot can hold there within its effort limits,
            in place of the link's payload: shape (samples,), in kg. It is infinite if no limit
            bounds it, and zero if the bare robot passes one.
    """

    q: Array
    position: Array
    manipulability: Array
    payload: Array


def sample_workspace(
    robot: Robot,
    link: str,
    samples: int,
    q: ArrayLike | None,
    tool: ArrayLike | None,
    motion: str,
    seed: int,
) -> Workspace:
    """Compute `Robot.workspace`, which describes the arguments."""
    chains = Chains(robot.model, [link])
    samples = whole_number('samples', samples, 1, MOST_SAMPLES)
    counted = JACOBIAN_ROWS[one_of('motion', motion, JACOBIAN_ROWS)]
    point = tool_pose(tool)[:3, 3]
    others = chains.home if q is None else finite_array('q', q, (robot.nq,))
    drawn = chains.sample(others, samples, whole_number('seed', seed, 0, 2**64))
    for joint in robot.model.coordinate_joints():
        if joint.kind == 'floating':  # It would reach everywhere.
            drawn[:, robot.joint_spans[joint.name].q] = others[robot.joint_spans[joint.name].q]

    rest = np.zeros(robot.nv)
    parts = []
    for rows in np.array_split(drawn, math.ceil(samples / _ROWS_AT_ONCE)):
        poses = robot.pose(rows, link)
        offsets = poses[:, :3, :3] @ point
        jacobian = robot.jacobian(rows, link)
        jacobian[:, :3] += np.cross(jacobian[:, 3:], offsets[:, :, None], axis=1)
        dexterity = np.full(
            len(rows), singular_value_product(list(np.moveaxis(jacobian, 0, 2)[counted]))
        )
        masses = bearable_masses(robot, (rows, rest, rest), link, point)
        parts.append((poses[:, :3, 3] + offsets, dexterity, masses.min(axis=1, initial=math.inf)))
    return Workspace(drawn, *map(np.concatenate, zip(*parts, strict=True)))
