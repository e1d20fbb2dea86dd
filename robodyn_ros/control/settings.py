"""Every parameter of the node, declared once with its default, its range and its description."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from robodyn_ros.control.sources import SOURCES, ReferenceSource
from robodyn_ros.errors import ArgumentError, unknown
from robodyn_ros.robot.terms import TERMS

Numbers = tuple[float, ...]
Texts = tuple[str, ...]
Changes = Literal['any time', 'while disabled', 'at start']
_GROUPS = ('commands', 'trajectory', 'collision', 'compliance')


@dataclass(frozen=True)
class Rule:
    """What one parameter may be.

    Attributes:
        changes: When it can be set.
        bounds: The least and the greatest that a number may be.
        choices: What a text may be. Empty: anything.
        length: How many items a list must have, if that is fixed.
    """

    kind: Literal['flag', 'text', 'names', 'number', 'numbers']
    default: Any
    description: str
    changes: Changes = 'any time'
    bounds: tuple[float, float] = (0.0, 1e9)
    choices: Sequence[str] = ()
    length: int | None = None

    @property
    def constraint(self) -> str:
        """The range or the choices, in words."""
        if self.kind in ('number', 'numbers'):
            return f'{self.bounds[0]:g} to {self.bounds[1]:g}'
        return ', '.join(self.choices)

    def checked(self, name: str, value: object) -> Any:
        """`value` as a setting holds it. Raises ArgumentError, naming the parameter `name`."""
        if self.kind in ('flag', 'text', 'number'):
            return self._checked_item(name, value)
        listed = value if isinstance(value, list | tuple) else [value]
        items = tuple(self._checked_item(name, item) for item in listed)
        if self.length is not None and len(items) != self.length:
            raise ArgumentError(f'{name} needs {self.length} numbers, but has {len(items)}')
        return items

    def _checked_item(self, name: str, value: object) -> Any:
        if self.kind == 'flag':
            if not isinstance(value, bool):
                raise ArgumentError(f'{name} must be true or false, not {value!r:.60}')
        elif self.kind in ('text', 'names'):
            if not isinstance(value, str):
                raise ArgumentError(f'{name} takes text, not {value!r:.60}')
            if self.choices and value not in self.choices:
                raise ArgumentError(f'{name}: {unknown("value", value, self.choices)}')
        elif isinstance(value, bool) or not isinstance(value, int | float):
            raise ArgumentError(f'{name} takes numbers, not {value!r:.60}')
        elif not (math.isfinite(value) and self.bounds[0] <= value <= self.bounds[1]):
            raise ArgumentError(f'{name} has the value {value:g}, outside {self.constraint}')
        else:
            return float(value)
        return value


def _setting(*rule: Any, **more: Any) -> Any:
    declared = Rule(*rule, **more)
    return field(default=declared.default, metadata={'rule': declared})


@dataclass(frozen=True, slots=True)
class Settings:
    """`commands_kp` is the parameter `commands.kp`."""

    # fmt: off
    robot_description: str = _setting(
        'text', '', 'URDF or SDF text. When empty, it comes from the latched topic of this name.',
        'while disabled')
    joints: Texts = _setting(
        'names', (), 'The joints of every vector in and out, in order. Empty: all.',
        'while disabled')
    rate: float = _setting(
        'number', 500.0, "Ticks a second, on the node's clock.", bounds=(0.1, 10_000.0))
    trigger: str = _setting(
        'text', 'rate', 'Tick at the fixed rate, or on each arriving state for the least delay.',
        choices=('rate', 'state'))
    priority: float = _setting(
        'number', 0.0, "The loop's SCHED_FIFO priority. Zero: ordinary scheduling.",
        'at start', bounds=(0.0, 99.0))
    gravity: Numbers = _setting(
        'numbers', (0.0, 0.0, -9.81), 'In the world frame, m/s².', bounds=(-1e3, 1e3), length=3)
    base: Numbers = _setting(
        'numbers', (0.0,) * 6, "The root link's x, y, z, roll, pitch and yaw in the world.",
        'while disabled', bounds=(-1e9, 1e9), length=6)
    imu_link: str = _setting(
        'text', '', 'The frame of ~/imu, which then gives gravity. Empty: no IMU.', 'at start')
    tool: str = _setting(
        'text', '', "The link that grasps, is weighed and complies. Empty: the last joint's child.",
        'while disabled')
    calibration: str = _setting(
        'text', '', 'The path of a calibration file. Setting it again reads the file again.',
        'while disabled')
    terms: Texts = _setting(
        'names', ('inertia', 'coriolis', 'gravity'),
        'What the feedforward holds. Leave out what the arm compensates by itself.',
        'while disabled', choices=TERMS)
    measured_terms: Texts = _setting(
        'names', TERMS, "What the driver's effort includes.", 'while disabled', choices=TERMS)
    friction_scale: float = _setting(
        'number', 1.0, 'The share of Coulomb friction that is fed forward. Below one is safer.',
        bounds=(0.0, 1.0))
    reference_source: str = _setting(
        'text', 'acceleration', 'Where the desired motion comes from.',
        'while disabled', choices=tuple(SOURCES))
    evaluate_at: str = _setting(
        'text', 'measured', 'The state at which the model is evaluated, if the source has one.',
        choices=('measured', 'reference'))
    state_timeout: float = _setting(
        'number', 0.25, 'Seconds after its arrival at which a state is stale.', bounds=(1e-4, 1e6))
    reference_timeout: float = _setting(
        'number', 0.25, 'The same for a streamed reference.', bounds=(1e-4, 1e6))
    trajectory_start_tolerance: Numbers = _setting(
        'numbers', (0.1,), 'How far from the arm a reference may start, in rad or m.')
    trajectory_approach_speed: Numbers = _setting(
        'numbers', (1.0,), 'A later first point may be farther, by this much a second.')
    commands_enabled: bool = _setting(
        'flag', False, 'Publish on ~/commands. The service ~/enable sets this too.')
    commands_kp: Numbers = _setting(
        'numbers', (), 'Position gains, N·m/rad or N/m. Empty: zeros.')
    commands_kd: Numbers = _setting(
        'numbers', (), 'Velocity gains, N·m·s/rad or N·s/m. Empty: zeros.')
    commands_feedback_timeout: float = _setting(
        'number', 0.02, 'The PD term stops once the state is this many seconds old.',
        bounds=(1e-4, 1e6))
    commands_effort_limits: Numbers = _setting(
        'numbers', (), "The largest command, N·m or N. Empty or zero: the URDF's.")
    commands_torque_rate_limit: Numbers = _setting(
        'numbers', (1000.0,), 'The largest change of a command in a second.', bounds=(1e-3, 1e12))
    commands_max_tracking_error: Numbers = _setting(
        'numbers', (0.5,), 'A larger error, in rad or m, discards the reference.',
        bounds=(1e-6, 1e9))
    commands_max_speeds: Numbers = _setting(
        'numbers', (), "A higher speed discards the reference. Empty or zero: 1.2 × the URDF's.")
    commands_stale_policy: str = _setting(
        'text', 'gravity', 'What is sent on a stale state, and last when commands stop.',
        choices=('gravity', 'zero', 'silent'))
    commands_scale: Numbers = _setting(
        'numbers', (), '~/commands is this times the torque, for amperes or counts. Empty: ones.',
        'while disabled', bounds=(-1e9, 1e9))
    commands_realtime_controller: str = _setting(
        'text', '', 'The robodyn_controller that gets the model, the gains and a heartbeat.',
        'at start')
    commands_controller: str = _setting(
        'text', '', 'The controller that takes ~/commands. Its `joints` must then equal ours.',
        'at start')
    commands_fallback_controller: str = _setting(
        'text', '', 'The controller to switch to on a stale state, and when commands stop.',
        'at start')
    commands_controller_manager: str = _setting(
        'text', 'controller_manager', 'The node that is asked for that switch.', 'at start')
    collision_reaction: str = _setting(
        'text', 'report', 'On a contact: only report it, or stop or float until ~/reset_collision.',
        choices=('report', 'stop', 'float'))
    collision_damping: Numbers = _setting(
        'numbers', (), "While floating. Empty or zero: commands.kd, or else 10/s × the inertia.")
    collision_wrench_link: str = _setting(
        'text', '', 'The link of ~/external_wrench. Empty: the tool.')
    collision_max_kinetic_energy: float = _setting(
        'number', 0.0, 'More joules than this raise a diagnostic. Zero: no limit.')
    compliance_max_speeds: Numbers = _setting(
        'numbers', (1.0,), 'Of the joints, in rad/s or m/s, while guided and under impedance.',
        bounds=(1e-3, 1e3))
    compliance_stiffness: Numbers = _setting(
        'numbers', (500.0,) * 3 + (30.0,) * 3,
        "Along and about the target's x, y and z, N/m and N·m/rad.", bounds=(0.0, 1e6), length=6)
    compliance_damping: Numbers = _setting(
        'numbers', (0.0,) * 6, 'Likewise, N·s/m and N·m·s/rad. Zero: by the inertia.',
        bounds=(0.0, 1e6), length=6)
    compliance_max_error: Numbers = _setting(
        'numbers', (0.1, 0.5), 'Beyond these m and rad on an axis, its spring pulls no harder.',
        bounds=(1e-3, 2.0), length=2)
    compliance_posture: Numbers = _setting(
        'numbers', (), 'Where the joints go, as far as the tool allows. Empty: where they began.',
        bounds=(-1e3, 1e3))

    given: frozenset[str] = frozenset()
    """The parameters that were set, as opposed to left at their defaults."""
    # fmt: on

    def updated(self, values: Mapping[str, object]) -> Settings:
        """Set parameters by name. Raises ArgumentError for a value that breaks its rule."""
        checked = {
            name.replace('.', '_'): RULES[name].checked(name, value)
            for name, value in values.items()
        }
        return replace(self, **checked, given=self.given | set(values))

    @property
    def source(self) -> ReferenceSource:
        """What `reference_source` stands for."""
        return SOURCES[self.reference_source]

    def value(self, name: str) -> Any:
        """The parameter with this ROS name."""
        return getattr(self, name.replace('.', '_'))


def _parameter_name(attribute: str) -> str:
    return attribute.replace('_', '.', 1) if attribute.startswith(_GROUPS) else attribute


RULES: dict[str, Rule] = {
    _parameter_name(setting.name): setting.metadata['rule']
    for setting in fields(Settings)
    if setting.metadata
}
