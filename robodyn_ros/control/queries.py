"""Answer questions about the robot as it is now: what the node's services compute."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from robodyn_ros._util.arrays import LARGEST, Array, finite_array, why_unusable
from robodyn_ros.control.arm import Arm
from robodyn_ros.control.joint_states import ArmState, JointStateMessage
from robodyn_ros.control.pipeline import Pipeline
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.model.model import Model
from robodyn_ros.robot import Robot
from robodyn_ros.simulation.results import Schedule, Simulation

MOST_STEPS = 5_000_000
MOST_VALUES = 4_000_000


class RobotInState(NamedTuple):
    """What a service computes on. Quick to make, and picklable.

    Attributes:
        held: The positions of the joints that are not in use.
        q, v: Of `joints`, in rad or m and seconds.
    """

    model: Model
    joints: list[str]
    held: dict[str, float]
    q: Array
    v: Array

    def robot(self) -> Robot:
        """Services may wait for a compiler, so they do not share the loop's Python stand-in."""
        return Robot(self.model).with_joints(self.joints, self.held)


@dataclass(frozen=True)
class Snapshot:
    """What a query needs of the pipeline, so that it can run while the loop goes on."""

    arm: Arm
    positions: dict[str, float]
    state: ArmState | str
    """The fresh state, or why there is none."""

    @classmethod
    def of(cls, pipeline: Pipeline) -> 'Snapshot':
        """Take one. It copies a few numbers, so the loop hardly waits."""
        state = pipeline.reported_state() or pipeline.why_no_state()
        return cls(pipeline.arm, pipeline.check.reported.positions(), state)

    def resolve(self, given: JointStateMessage) -> RobotInState:
        """The robot in the `given` state, or in the measured one if that is empty.

        Raises:
            ArgumentError: The state is malformed or lacks a joint, or there is none.
        """
        names = self.arm.names
        if given.names or given.position or given.velocity:
            positions, velocities = self._by_name(given)
        elif isinstance(self.state, str):
            raise ArgumentError(f'the request has no state, and {self.state}')
        else:
            positions = self.positions
            velocities = dict(zip(names, self.state.velocity, strict=True))
        held = {name: positions[name] for name in self.arm.model.others}
        q = np.array([positions[name] for name in names])
        v = np.array([velocities.get(name, 0.0) for name in names])
        return RobotInState(self.arm.robot.model, names, held, q, v)

    def _by_name(self, given: JointStateMessage) -> tuple[dict[str, float], dict[str, float]]:
        given = replace(given, names=given.names or self.arm.names)
        if cause := given.why_malformed():
            raise ArgumentError(f'the state has a {cause}')
        if missing := [name for name in self.arm.names if name not in given.names]:
            raise ArgumentError(f'the state lacks the joints {listing(missing)}')
        positions = dict(self.positions)
        for name, position in zip(given.names, given.position, strict=True):
            if abs(position) <= LARGEST:
                positions[name] = position
            elif name in self.arm.names:
                raise ArgumentError(f'the position of {name!r} is {why_unusable(position)}')
        velocities = zip(given.names, given.velocity, strict=False)
        return positions, {name: v for name, v in velocities if not math.isnan(v)}


def vector_or_zeros(name: str, values: Sequence[float], size: int) -> Array:
    """A request's field `name`, where empty means zeros. Raises ArgumentError if it is bad."""
    if len(values) not in (0, size):
        raise ArgumentError(f'{name} has the wrong length: {len(values)} values for {size} joints')
    return finite_array(name, values, (size,)) if len(values) else np.zeros(size)


def simulate(start: RobotInState, request: Any) -> Simulation:
    """`request` has the fields of Simulate.srv. Raises ArgumentError past the limits above."""
    robot = start.robot()
    plan = Schedule.plan(request.duration, request.step, request.every or 1)
    if plan.count > MOST_STEPS:
        raise ArgumentError(f'{plan.count} steps are past the limit of {MOST_STEPS}')
    time_and_energies = 7 if request.energy_balance else 4
    values = plan.rows * (robot.nq + robot.nv + time_and_energies)
    if values > MOST_VALUES:
        raise ArgumentError(
            f'a reply of {values} values is past the size limit of {MOST_VALUES}: raise `every`'
        )
    return robot.simulate(
        start.q,
        start.v,
        request.duration,
        request.step,
        _torque(request.torques, len(request.torque_times), robot.nv),
        plan.every,
        torque_times=request.torque_times or None,
        gravity_compensation=request.gravity_compensation,
        energy_balance=request.energy_balance,
        estimate_error=request.estimate_error,
        tolerance=request.tolerance or None,
        max_steps=MOST_STEPS,
    )


def _torque(flat: Sequence[float], times: int, size: int) -> Array:
    if not times:
        return vector_or_zeros('torques', flat, size)
    if len(flat) != times * size:
        raise ArgumentError(
            f'torques has the wrong length: {len(flat)} values for {times} torque_times '
            f'and {size} joints'
        )
    return np.reshape(flat, (times, size))
