"""Everything that the node has been told about its robot, and the changes that it accepts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from robodyn_ros._util.arrays import Array
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.arm_model import ArmModel
from robodyn_ros.control.settings import RULES, Settings
from robodyn_ros.errors import ArgumentError
from robodyn_ros.kernels.kernel import Backend
from robodyn_ros.model.calibration import Calibration
from robodyn_ros.model.formats.description import read_model
from robodyn_ros.model.model import Model
from robodyn_ros.model.payloads import why_out_of_reach
from robodyn_ros.model.poses import pose, rotation_from_rpy
from robodyn_ros.robot import Robot

PayloadValues = tuple[float, Any, Any]
"""Mass, centre and tensor, as `Robot.with_payload` takes them."""
# The controller blends a calibration in, and does not use the other two.
_FREE_UNDER_CONTROLLER = ('calibration', 'measured_terms', 'reference_source')
_OF_MODEL = ('joints', 'gravity', 'base')


@dataclass(frozen=True)
class Configuration:
    """Immutable, so a change that is refused halfway leaves the old one whole."""

    settings: Settings = field(default_factory=Settings)
    description: str = ''
    calibration: Calibration = field(default_factory=Calibration)
    payloads: Mapping[str, PayloadValues] = field(default_factory=dict)
    model: Model | None = None
    """The description with its calibration."""
    covariances: Mapping[str, Array | None] = field(default_factory=dict)
    """For each of `payloads` that was weighed, the `covariance` of its estimate."""
    measured_gravity: Vector | None = None
    """From the IMU, in m/s² in the world frame. It stands in for the parameter `gravity`."""

    @property
    def geometry(self) -> object:
        """Equal for two configurations that run on the same kernels."""
        return self.model and (self.model.tree, self.settings.joints)

    def with_parameters(self, values: Mapping[str, object]) -> Configuration:
        """Set ROS parameters by name. Raises RobodynError for a bad value or file."""
        changed = replace(self, settings=self.settings.updated(values))
        settings = changed.settings
        if settings.commands_fallback_controller and not settings.commands_controller:
            raise ArgumentError('commands.fallback_controller needs commands.controller too')
        if settings.collision_reaction == 'float' and settings.source.has_controller:
            raise ArgumentError(
                f'collision.reaction cannot be float with reference_source '
                f'{settings.reference_source}: the trajectory controller would keep pushing. '
                'Choose stop'
            )
        if 'calibration' in values:
            path = settings.calibration
            calibration = Calibration.load(path) if path else Calibration()
            # The later word on a link's payload counts.
            payloads = {
                k: load for k, load in self.payloads.items() if k not in calibration.payloads
            }
            changed = replace(changed, calibration=calibration, payloads=payloads)
        if 'calibration' in values or 'robot_description' in values:
            changed = changed.with_description(settings.robot_description or self.description)
        return changed

    def with_description(self, text: str) -> Configuration:
        """The text is never taken for a path, and never run through xacro."""
        if not text:
            return self
        if '<' not in text:
            raise ArgumentError(f'robot_description must be XML text, not a path: {text!r:.80}')
        model = self.calibration.apply(read_model(text))
        payloads = {link: load for link, load in self.payloads.items() if link in model.links}
        return replace(self, description=text, model=model, payloads=payloads)

    def with_payload(
        self, link: str, payload: PayloadValues, covariance: Array | None = None
    ) -> Configuration:
        """Replace the payload of `link`. Raises ArgumentError for one that cannot be."""
        if self.model is None:
            raise ArgumentError('there is no robot description yet')
        if cause := why_out_of_reach(self.model.with_payload(link, *payload), link):
            raise ArgumentError(cause)
        covariances = {**self.covariances, link: covariance}
        return replace(self, payloads={**self.payloads, link: payload}, covariances=covariances)

    def has_same_model(self, other: Configuration) -> bool:
        """Whether one `ArmModel` serves both, because they differ in gains and the like only."""
        return (
            self.model is other.model
            and self.payloads is other.payloads
            and self.measured_gravity == other.measured_gravity
            and all(self.settings.value(name) == other.settings.value(name) for name in _OF_MODEL)
        )

    def arm(self, backend: Backend) -> Arm | None:
        """Build everything anew, on these kernels. None without a description.

        Raises:
            RobodynError: The settings, the payloads and the robot do not fit together.
        """
        if self.model is None:
            return None
        x, y, z, roll, pitch, yaw = self.settings.base
        base = pose(rotation_from_rpy(roll, pitch, yaw), (x, y, z))
        model = self.model.placed(self.measured_gravity or self.settings.gravity, base)
        for link, payload in self.payloads.items():
            model = model.with_payload(link, *payload)
        weighed = {
            k: x for k, x in self.covariances.items() if x is not None and k in self.payloads
        }
        return Arm(ArmModel(Robot(model, backend), self.settings.joints, weighed), self.settings)


def require_changeable(
    old: Configuration, new: Configuration, is_commanding: bool, is_controller_active: bool = False
) -> None:
    """Raise ArgumentError unless all that differs may change now.

    Args:
        is_commanding: Whether the node's own commands are enabled.
        is_controller_active: Whether robodyn_controller runs the arm on the node's model.
    """
    changed = [name for name in RULES if old.settings.value(name) != new.settings.value(name)]
    if old.model is not None and old.description != new.description:
        changed.append('robot_description')
    if old.model is not None and old.calibration != new.calibration:
        changed.append('calibration')
    for name in changed:
        if RULES[name].changes == 'at start':
            raise ArgumentError(f'{name} can only be set at start')
        if RULES[name].changes == 'while disabled' and is_commanding:
            raise ArgumentError(f'{name} can only change while commands are disabled')
        is_fixed = RULES[name].changes == 'while disabled' and name not in _FREE_UNDER_CONTROLLER
        if is_fixed and is_controller_active:
            raise ArgumentError(f'{name} can only change while the controller is inactive')


def require_commandable(arm: Arm, command_in_force: Vector | None) -> None:
    """Raise ArgumentError unless commands can be sent, or go on, with this arm."""
    if cause := arm.why_not_commandable():
        raise ArgumentError(f'commands cannot be enabled: {cause}')
    if command_in_force and (excess := arm.excess(command_in_force, arm.effort_limits)):
        raise ArgumentError(f'these effort limits would make the command jump: it is {excess}')
