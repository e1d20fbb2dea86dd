"""Choose joints, a motion and gains that suit whatever robot the demo is given."""

from dataclasses import dataclass

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import SingularMassError
from robodyn_ros.model.joints import Joint
from robodyn_ros.robot import Robot

# In seconds from the start of the motion. The push comes at the carry's top speed.
DURATION = 3.0
PUSH_START = 2.0
PUSH_END = 2.2
_SWING = 1.5  # Seconds for one swing out and back.
# In 1/s: the PD term's natural frequency, and the fastest decay that a 1 kHz loop keeps stable.
_FREQUENCY = 40.0
_FASTEST_DECAY = 160.0
_PUSH_PER_KG = 1.25  # In N for each kg that moves.
# The load, in kg. A light robot gets less: at most this share of the mass that it moves.
_LOAD = 1.5
_LOAD_SHARE = 0.1
_LIFT = 0.3  # Of each joint's swing.


@dataclass(frozen=True)
class DemoPlan:
    """The motion, load, push and gains for one robot.

    Attributes:
        robot: With only the joints that the demo moves.
        pose: Where each swing starts and ends, in rad or m, shape (joints,).
        reach: How far each joint swings from there, in rad or m, shape (joints,).
    """

    robot: Robot
    pose: Array
    reach: Array

    @classmethod
    def for_robot(cls, robot: Robot) -> 'DemoPlan':
        """Plan swings within the limits, for the joints of `robot` that have one axis.

        Raises:
            SingularMassError: No such joint moves any mass.
        """
        robot = robot.with_joints([n for n in robot.joint_names if n not in robot.compound_joints])
        robot = robot.with_joints(_joints_that_move_mass(robot))
        pose, reach = np.array([_travel(joint) for joint in robot.model.coordinate_joints()]).T
        return cls(robot, pose, reach)

    def motion(self, times: Array) -> tuple[Array, Array, Array]:
        """Sample q = pose + reach · sin⁴(π t / 1.5 s), which has no step in acceleration.

        Args:
            times: In s, shape (points,). Before zero and after `DURATION` the arm rests at `pose`.

        Returns:
            Positions, velocities and accelerations in SI units, each of shape (points, joints).
        """
        rate = np.pi / _SWING
        phase = rate * np.clip(times, 0.0, DURATION)[:, None]
        s = np.sin(phase)
        c = np.cos(phase)
        return (
            self.pose + self.reach * s**4,
            self.reach * 4 * rate * s**3 * c,
            self.reach * rate**2 * (12 * s**2 * c**2 - 4 * s**4),
        )

    def carry(self, times: Array) -> tuple[Array, Array, Array]:
        """Sample one swing that takes all of `DURATION`, as `motion` samples the fast ones."""
        pace = _SWING / DURATION
        q, v, a = self.motion(pace * np.clip(times, 0.0, DURATION))
        return q, pace * v, pace**2 * a

    @property
    def tool(self) -> str:
        """The link that grasps: that of the last joint that turns, so not a gripper's finger."""
        joints = self.robot.model.coordinate_joints()
        return ([joint for joint in joints if joint.kind != 'prismatic'] or joints)[-1].child

    def load(self) -> tuple[float, Array]:
        """Choose what to pick up: its mass in kg, and its centre in m in the tool's frame."""
        mass = min(_LOAD, float(f'{_LOAD_SHARE * self._moving_mass():.2g}'))
        return mass, self.robot.model.links[self.tool].com

    def pick_pose(self) -> Array:
        """Return a pose near `pose` in which the tool is lower, in rad or m, shape (joints,)."""
        upward = np.sign(self.robot.jacobian(self.pose, self.tool)[2].round(6))
        lowered: Array = self.pose - _LIFT * self.reach * upward
        return lowered

    def tool_positions(self, q: Array) -> Array:
        """Return where the tool is in m, shape (N, 3), at joint positions of shape (N, joints)."""
        return self.robot.pose(q, self.tool)[:, :3, 3]

    def _moving_mass(self) -> float:
        return float(self.robot.model.body_inertias()[1:, 0].sum())

    def peak_torques(self, is_loaded: bool = False) -> Array:
        """Return each joint's largest torque during a swing, in N·m or N, shape (joints,)."""
        robot = self.robot.with_payload(self.tool, *self.load()) if is_loaded else self.robot
        torques = robot.inverse_dynamics(*self.motion(np.linspace(0.0, _SWING, 30)))
        peaks: Array = np.abs(torques).max(axis=0)
        return peaks

    def push(self) -> tuple[str, Array]:
        """Choose a push on a link halfway out, in the direction that loads the joints most.

        Returns:
            The link's name, and the wrench of a force through its centre of mass: force in N,
            then torque in N·m, shape (6,), in the link's frame.
        """
        link = self.robot.model.coordinate_joints()[self.robot.nv // 2].child
        centre = self.robot.model.links[link].com
        wrenches = np.vstack([np.eye(3), np.cross(centre, np.eye(3)).T])
        [q], _, _ = self.carry(np.array([PUSH_START]))
        torques = self.robot.jacobian(q, link, 'local').T @ wrenches
        torques[self.robot.nv // 2] *= 10.0  # Its own joint must feel it, for the link to be named.
        _, _, directions = np.linalg.svd(torques)
        return link, wrenches @ directions[0] * float(f'{_PUSH_PER_KG * self._moving_mass():.2g}')

    def command_parameters(self) -> dict[str, object]:
        """Return the node's `commands.*` parameters, with gains scaled to each joint's inertia."""
        q = self.motion(np.linspace(0.0, _SWING, 30))[0]
        inverse_mass = np.linalg.inv(self.robot.mass_matrix(q))
        inertia = 1.0 / np.abs(np.diagonal(inverse_mass, axis1=1, axis2=2)).max(axis=0)
        kd = 1.4 * _FREQUENCY * inertia
        scale = min(1.0, _FASTEST_DECAY / np.abs(np.linalg.eigvals(inverse_mass * kd)).max())
        # Many URDFs have no effort limits, or placeholders.
        needed = 3.0 * self.peak_torques(is_loaded=True) + 1.0
        return {
            'commands.kp': (scale * _FREQUENCY**2 * inertia).tolist(),
            'commands.kd': (scale * kd).tolist(),
            'commands.effort_limits': needed.tolist(),
            'commands.torque_rate_limit': np.maximum(1000.0, 20.0 * needed).tolist(),
            # Without feedforward the arm strays far, which is the point of the comparison.
            'commands.max_tracking_error': 10.0,
            'commands.max_speeds': 100.0,
        }


def _travel(joint: Joint) -> tuple[float, float]:
    """Where a joint starts, which is away from the often singular zero, and how far it swings."""
    limits = joint.limits
    typical = 0.15 if joint.kind == 'prismatic' else 0.8
    reach = min(typical, (limits.upper - limits.lower) / 3.0, 0.3 * limits.velocity)
    return min(max(typical, limits.lower + 0.5 * reach), limits.upper - 1.5 * reach), reach


def _joints_that_move_mass(robot: Robot) -> list[str]:
    """Leave out those, such as a massless finger, for which no simulation is possible."""
    matrix = robot.mass_matrix([_travel(joint)[0] for joint in robot.model.coordinate_joints()])
    chosen: list[int] = []
    for index in range(robot.nv):
        block = matrix[np.ix_([*chosen, index], [*chosen, index])]
        if np.linalg.eigvalsh(block)[0] > 1e-9 * np.abs(matrix).max():
            chosen.append(index)
    if not chosen:
        raise SingularMassError('no joint of this robot moves any mass')
    return [robot.joint_names[index] for index in chosen]
