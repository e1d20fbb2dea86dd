"""The robot as the node uses it: its joints split into those in use and the others."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache

from robodyn_ros._util.arrays import Array
from robodyn_ros.codegen.energy import bind_energy_and_power
from robodyn_ros.codegen.tracking import bind_tracking_law
from robodyn_ros.dynamics.control_law import TermWeights
from robodyn_ros.errors import ArgumentError, listing
from robodyn_ros.kernels.kernel import like
from robodyn_ros.model.model import Model
from robodyn_ros.model.topology import follow, walk
from robodyn_ros.model.tree import ROOT
from robodyn_ros.robot import Robot
from robodyn_ros.robot.terms import Terms
from robodyn_ros.trust.slope import SlopeCheck

# An `Arm` needs four selections of terms, and the one that it replaces may need four others.
_REMEMBERED_TERMS = 8


class ArmModel:
    """All that takes time to build. Gains, limits and timeouts change without a new one.

    Args:
        robot: With its calibration, gravity, base and payloads.
        joints: The joints in use, in order. Empty: all.
        covariances: By link name, that of each payload which was weighed.

    Attributes:
        names: The joints in use.
        others: The other joints that are measured, such as a gripper's.
        coupled: Those of `others` whose positions change a torque in use. A second arm's do not.
        unmeasurable: Joints with several coordinates, which are held at zero.
        robot: Its vectors have the joints in use first, then the others.
        reduced: The joints in use alone, with the others held at home.
        joints: The descriptions of the joints in use.
        energy_and_power: The kernel of `bind_energy_and_power`.

    Raises:
        ArgumentError: A joint is unknown or does not fit in a JointState, or there is none.
    """

    def __init__(
        self, robot: Robot, joints: Sequence[str], covariances: Mapping[str, Array] | None = None
    ) -> None:
        self.covariances = covariances or {}
        self.names = list(joints or robot.joint_names)
        if not self.names:
            raise ArgumentError('the robot has no moving joint')
        self.unmeasurable = robot.compound_joints
        if unusable := [name for name in self.names if name in self.unmeasurable]:
            kinds = listing(f'{name!r} ({robot.model.joints[name].kind})' for name in unusable)
            raise ArgumentError(
                f'joint_states has one number for a joint, so it cannot carry {kinds}: '
                'list the other joints in `joints`, and these are held at zero'
            )
        taken = (*self.names, *self.unmeasurable)
        self.others = [name for name in robot.joint_names if name not in taken]
        self.coupled = _coupled(robot.model, self.names, self.others)
        self.robot = robot.with_joints(self.names + self.others)
        self.reduced = self.robot.with_joints(self.names) if self.others else self.robot
        self.joints = self.robot.model.coordinate_joints()[: len(self.names)]
        self._rest = [0.0] * self.robot.nv
        self._terms = lru_cache(_REMEMBERED_TERMS)(self._build_terms)
        backend = like(self.robot.backend)
        self.energy_and_power = bind_energy_and_power(self.robot.model, len(self.names), backend)
        SlopeCheck(self.joints, self.robot.backend)  # Builds the state check's kernel.

    def terms(self, names: Collection[str], friction_scale: float = 1.0) -> Terms:
        """The sum of these terms of the inverse dynamics, with its kernel already built."""
        return self._terms(frozenset(names), friction_scale)

    def _build_terms(self, names: frozenset[str], friction_scale: float) -> Terms:
        terms = Terms(self.robot, names, friction_scale)
        terms.torque(self._rest, self._rest, self._rest)
        return terms

    def tracking_law(self, weights: TermWeights) -> Callable[..., tuple[float, ...]]:
        """The kernel that follows a reference: see `bind_tracking_law`."""
        robot = self.robot
        return bind_tracking_law(robot.model, len(self.names), weights, like(robot.backend))

    def fixed_axes(self, link: str) -> Array:
        """The rotation from a link's frame to the world. Raises ArgumentError if the link moves."""
        model = self.robot.model
        body, pose = model.frame(link)
        if body != ROOT:
            raise ArgumentError(f'imu_link must be fixed to the base, but a joint moves {link!r}')
        return (model.base @ pose)[:3, :3]

    def held_at(self, positions: Mapping[str, float]) -> Robot:
        """The joints in use alone, with the others held at `positions` (by name, rad or m)."""
        held = {name: positions[name] for name in self.others}
        return self.robot.with_joints(self.names, held) if held else self.reduced


def _coupled(model: Model, names: Sequence[str], others: Sequence[str]) -> list[str]:
    """Those of `others` that move a link that one of `names` moves too."""
    root, joints = walk(model.links, model.joints.values())
    movers: dict[str, set[str]] = {root: set()}
    for joint in joints:
        movers[joint.child] = movers[joint.parent] | {follow(joint, model.joints).leader}
    shared = {name for group in movers.values() if not group.isdisjoint(names) for name in group}
    return [name for name in others if name in shared]
