"""A robot together with the settings that it is run with, checked against each other."""

import math
from operator import sub
from typing import TypeAlias

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.codegen.gravity import bind_tilt_torque
from robodyn_ros.control.arm_model import ArmModel
from robodyn_ros.control.settings import RULES, Settings
from robodyn_ros.dynamics.control_law import TermWeights
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.kernels.kernel import like

Vector: TypeAlias = list[float]
"""One number for each joint. On the few joints of an arm, a list is quicker than an array."""

# A trajectory may run right at a URDF's speed limit, and overshoot it a little.
_SPEED_MARGIN = 1.2
_LEAST_SCALE = 1e-9
# How hard a reference brakes at most, in rad/s² or m/s².
_DECELERATION = 10.0
_STATIC_TERMS = frozenset({'gravity', 'spring'})


class Arm:
    """What the control classes compute with. Immutable, so any thread may read it.

    Vectors follow `names`, in rad or m, N·m or N. A pose `q` has all the joints of `robot`.

    Attributes:
        decelerations: How hard a reference may brake, in rad/s² or m/s².
        command_scale: What ~/commands holds for each N·m or N.
        holding_terms: Those of the feedforward's terms that act on an arm at rest.
        tracking_law: The kernel that gives the feedforward and the PD term.
        rest: A zero for each joint in use.
        memory_size: The length of the gears' memory in the tracking law.
        tool: The link that grasps, is weighed and complies.
        imu_axes: The rotation from the frame of `imu_link` to the world, by rows.
        tilt_torque: With an IMU and gravity in `terms`, the kernel of `bind_tilt_torque`.
        wrench_link: The link of ~/external_wrench.

    Raises:
        ArgumentError: A list of the settings has the wrong length, or a link is unknown.
    """

    def __init__(self, model: ArmModel, settings: Settings) -> None:
        self.model = model
        self.settings = settings
        self.source = settings.source
        self.names = model.names
        self.joints = model.joints
        self.robot = model.robot

        self.kp = self._per_joint('commands.kp')
        self.kd = self._per_joint('commands.kd')
        self.float_damping = self._per_joint('collision.damping')
        self.compliant_speeds = self._per_joint('compliance.max_speeds')
        self.posture = self._per_joint('compliance.posture')
        self.start_tolerance = self._per_joint('trajectory.start_tolerance')
        self.approach_speed = self._per_joint('trajectory.approach_speed')
        self.max_tracking_error = self._per_joint('commands.max_tracking_error')
        self.torque_rate_limits = self._per_joint('commands.torque_rate_limit')
        efforts = zip(self._per_joint('commands.effort_limits'), self.joints, strict=True)
        self.effort_limits = [given or joint.limits.effort for given, joint in efforts]
        speeds = zip(self._per_joint('commands.max_speeds'), self.joints, strict=True)
        self.max_speeds = [
            given or _SPEED_MARGIN * joint.limits.velocity for given, joint in speeds
        ]
        # Half of a joint's limit, because a path that is being slowed has accelerations of its own.
        self.decelerations = [min(_DECELERATION, 0.5 * j.limits.acceleration) for j in self.joints]

        self.command_scale = [1.0] * len(self.names)
        if settings.commands_scale:
            self.command_scale = self._per_joint('commands.scale')
        if min(map(abs, self.command_scale)) < _LEAST_SCALE:
            raise ArgumentError('commands.scale must not be zero: that joint would get no torque')

        self.holding_terms = _STATIC_TERMS.intersection(settings.terms)
        self.feedforward = model.terms(settings.terms, settings.friction_scale)
        self.term_weights = TermWeights.of(settings.terms, settings.friction_scale)
        self.tracking_law = model.tracking_law(self.term_weights)
        self._holding = model.terms(self.holding_terms)
        self._measured = model.terms(settings.measured_terms)
        self._inertia = model.terms(['inertia'])
        self._continuous = [i for i, joint in enumerate(self.joints) if joint.kind == 'continuous']
        self._rest = [0.0] * self.robot.nv
        self.rest = [0.0] * len(self.names)
        self.memory_size = self.robot.model.tree.memory_size
        self.tool = settings.tool or self.joints[-1].child
        self.wrench_link = settings.collision_wrench_link or self.tool
        for link in (self.tool, self.wrench_link):
            model.reduced.jacobian(self.rest, link, 'local')
        self.robot.pose(self._rest, self.tool)  # The loop must find its kernel built.
        self.imu_axes: list[Vector] = np.eye(3).tolist()
        self.tilt_torque = None
        if settings.imu_link:
            self.imu_axes = model.fixed_axes(settings.imu_link).tolist()
            if 'gravity' in settings.terms:
                self.tilt_torque = bind_tilt_torque(self.robot.model, like(self.robot.backend))

    def _per_joint(self, name: str) -> Vector:
        values = list(self.settings.value(name))
        count = len(self.names)
        if not values and not RULES[name].default:  # Empty by default, which means zeros.
            values = [0.0]
        if len(values) not in (1, count):
            raise ArgumentError(
                f'{name} has {len(values)} values, but needs one, or one for each of the {count} '
                f'joints ({listing(self.names)})'
            )
        return values if len(values) == count else values * count

    def mass_matrix(self, q: Vector) -> Array:
        """Of the joints in use, by columns of inverse dynamics: its kernel is already built."""
        count = len(self.names)
        return self._inertia.torque(q, self._rest, np.eye(count, len(q)))[:, :count]

    def holding_torque(self, q: Vector) -> Vector:
        """What keeps the arm still at `q`: gravity and springs, as far as `terms` has them."""
        return self.used(self._holding.torque(q, self._rest, self._rest))

    def predicted_effort(self, q: Vector, v: Vector) -> Vector:
        """What the driver should report, in its own units, while the arm does not accelerate."""
        torque = self.used(self._measured.torque(q, self.padded(v), self._rest))
        return [j.scale * tau + j.offset for j, tau in zip(self.joints, torque, strict=True)]

    def used(self, values: Array) -> Vector:
        """The part of a vector over all joints that belongs to those in use."""
        part: Vector = values.tolist()[: len(self.names)]
        return part

    def padded(self, rates: Vector) -> Vector:
        """Velocities or accelerations for all joints, with those not in use at rest."""
        return rates + self._rest[len(rates) :]

    def difference(self, target: Vector, position: Vector) -> Vector:
        """target - position for the joints in use, the short way round on continuous ones."""
        difference = list(map(sub, target, position))
        for index in self._continuous:
            difference[index] = math.remainder(difference[index], math.tau)
        return difference

    def continued(self, q: Vector, last: Vector) -> Vector:
        """`q` with each continuous joint within half a turn of `last`, unless that is empty."""
        if not (last and self._continuous):
            return q
        moved = self.difference(q, last)
        return [last[i] + moved[i] if i in self._continuous else x for i, x in enumerate(q)]

    def unwrap(self, positions: Array) -> Array:
        """Make continuous joints take the short way from each row of `positions` to the next."""
        unwrapped = positions.copy()
        unwrapped[:, self._continuous] = np.unwrap(positions[:, self._continuous], axis=0)
        return unwrapped

    def excess(self, values: Vector, limits: Vector) -> str | None:
        """Describe the first joint whose value is beyond ± its limit, if there is one."""
        for name, value, limit in zip(self.names, values, limits, strict=False):
            if abs(value) > limit:
                return f'{abs(value):.4g} on {name!r}, where {limit:.4g} is allowed'
        return None

    def scale_warning(self) -> str | None:
        """For a driver that reports effort in another unit, and so may well take commands in it."""
        scales = [joint.scale for joint in self.joints]
        if self.settings.commands_scale or set(scales) == {1.0}:
            return None
        values = ', '.join(str(float(f'{scale:.6g}')) for scale in scales)
        return (
            'CHECK THE UNIT OF THE COMMANDS: they are sent in N·m, but the calibration says that '
            'the driver reports effort in another unit or sign. If it takes commands as it '
            f'reports effort, set commands.scale to [{values}]. If it takes N·m, set it to 1.0'
        )

    def why_not_commandable(self) -> str | None:
        """What the user must set before commands can be enabled, if anything."""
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
