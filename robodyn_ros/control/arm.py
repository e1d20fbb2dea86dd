"""A robot together with the settings that it is run with, checked against each other."""

import math
from typing import TypeAlias

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.settings import Settings
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.estimation.collision import CollisionMonitor
from robodyn_ros.robot import Robot
from robodyn_ros.robot.terms import Terms

Vector: TypeAlias = list[float]
"""On the few joints of an arm, a list is several times quicker than an array."""

# A trajectory may run right at a URDF's speed limit, and overshoot it a little.
_SPEED_MARGIN = 1.2


class Arm:
    """Immutable. `robot` has the joints in use first, then the others, such as a gripper's."""

    def __init__(self, robot: Robot, settings: Settings) -> None:
        self.settings = settings
        self.names = list(settings.joints or robot.joint_names)
        if not self.names:
            raise ArgumentError('the robot has no moving joint')
        self.unmeasurable = robot.compound_joints
        """Joints with several coordinates, which are held at zero."""
        if unusable := [name for name in self.names if name in self.unmeasurable]:
            kinds = listing(f'{name!r} ({robot.model.joints[name].kind})' for name in unusable)
            raise ArgumentError(
                f'joint_states has one number for a joint, so it cannot carry {kinds}: '
                'list the other joints in `joints`, and these are held at zero'
            )
        taken = (*self.names, *self.unmeasurable)
        self.others = [name for name in robot.joint_names if name not in taken]
        self.robot = robot.with_joints(self.names + self.others)
        self.reduced = self.robot.with_joints(self.names) if self.others else self.robot
        """The joints in use alone."""
        self.joints = self.robot.model.coordinate_joints()[: len(self.names)]

        self.kp = self._per_joint('commands.kp', 0.0)
        self.kd = self._per_joint('commands.kd', 0.0)
        self.float_damping = self._per_joint('collision.damping', 0.0)
        self.start_tolerance = self._per_joint('trajectory.start_tolerance')
        self.approach_speed = self._per_joint('trajectory.approach_speed')
        self.max_tracking_error = self._per_joint('commands.max_tracking_error')
        self.torque_rate_limits = self._per_joint('commands.torque_rate_limit')
        efforts = zip(self._per_joint('commands.effort_limits', 0.0), self.joints, strict=True)
        self.effort_limits = [given or joint.limits.effort for given, joint in efforts]
        speeds = zip(self._per_joint('commands.max_speeds', 0.0), self.joints, strict=True)
        self.max_speeds = [
            given or _SPEED_MARGIN * joint.limits.velocity for given, joint in speeds
        ]

        self.feedforward = Terms(self.robot, settings.terms, settings.friction_scale)
        self._measured = Terms(self.robot, settings.measured_terms)
        self._inertia = Terms(self.robot, ['inertia'])
        self._holding = Terms(self.robot, {'gravity'} & set(settings.terms))
        self._continuous = [i for i, joint in enumerate(self.joints) if joint.kind == 'continuous']
        self._rest = [0.0] * self.robot.nv
        self.wrench_link = settings.collision_wrench_link or self.joints[-1].child
        self.robot.model.frame(self.wrench_link)

    def _per_joint(self, name: str, if_empty: float | None = None) -> Vector:
        values, count = self.settings.value(name), len(self.names)
        if len(values) == count:
            return list(values)
        if len(values) == 1:
            return list(values) * count
        if not values and if_empty is not None:
            return [if_empty] * count
        raise ArgumentError(
            f'{name} has {len(values)} values, but needs one, or one for each of the {count} '
            f'joints ({listing(self.names)})'
        )

    def warm_up(self) -> None:
        """Build the kernels that a tick uses, so that no tick waits for them."""
        self.feedforward.torque(self._rest, self._rest, self._rest)
        self.holding_torque(self._rest)
        self._measured.torque(self._rest, self._rest, self._rest)
        self._inertia.torque(self._rest, self._rest, self._rest)
        self.robot.energy(self._rest, self._rest)
        rest = self._rest[: len(self.names)]
        CollisionMonitor(self.reduced)  # Making one builds the kernels that all of them share.
        self.reduced.jacobian(rest, self.wrench_link, 'local')

    def held_at(self, positions: dict[str, float]) -> Robot:
        """The joints in use alone, with the others held at these positions."""
        held = {name: positions[name] for name in self.others}
        return self.robot.with_joints(self.names, held) if held else self.reduced

    def mass_matrix(self, q: Vector) -> Array:
        """Of the joints in use, by columns of inverse dynamics: its kernel is already built."""
        count = len(self.names)
        return self._inertia.torque(q, self._rest, np.eye(count, len(q)))[:, :count]

    def holding_torque(self, q: Vector) -> Vector:
        """Every fallback: gravity if `terms` has it, and else zero. `q` has all the joints."""
        return self.used(self._holding.torque(q, self._rest, self._rest))

    def predicted_effort(self, q: Vector, v: Vector) -> Vector:
        """What the driver should report while the arm does not accelerate."""
        torque = self.used(self._measured.torque(q, self.padded(v), self._rest))
        return [j.scale * tau + j.offset for j, tau in zip(self.joints, torque, strict=True)]

    def used(self, values: Array) -> Vector:
        """The part of a vector over all joints that belongs to those in use."""
        part: Vector = values.tolist()[: len(self.names)]
        return part

    def padded(self, rates: Vector) -> Vector:
        """A vector over all joints, with the others at rest."""
        return rates + self._rest[len(rates) :]

    def difference(self, target: Vector, position: Vector) -> Vector:
        """target - position for the joints in use, the short way round on continuous ones."""
        difference = [to - at for to, at in zip(target, position, strict=False)]
        for index in self._continuous:
            difference[index] = math.remainder(difference[index], math.tau)
        return difference

    def unwrap(self, positions: Array) -> Array:
        """Make continuous joints take the short way from each row to the next."""
        unwrapped = positions.copy()
        unwrapped[:, self._continuous] = np.unwrap(positions[:, self._continuous], axis=0)
        return unwrapped

    def excess(self, values: Vector, limits: Vector) -> str | None:
        """Describe the first joint whose value is beyond its limit, if there is one."""
        for name, value, limit in zip(self.names, values, limits, strict=False):
            if abs(value) > limit:
                return f'{abs(value):.4g} on {name!r}, where {limit:.4g} is allowed'
        return None

    def why_not_commandable(self) -> str | None:
        unset = [name for name in ('joints', 'terms') if name not in self.settings.given]
        if unset or not self.settings.joints:
            return (
                f'set {" and ".join(unset) or "joints"} explicitly: commands carry no joint '
                'names, and an arm that compensates gravity must not be sent it again'
            )
        limits = zip(self.names, self.effort_limits, strict=True)
        if unlimited := [name for name, limit in limits if math.isinf(limit)]:
            return (
                f'no effort limit for {listing(unlimited)} (zero in a URDF means unset): '
                'set commands.effort_limits'
            )
        return None
