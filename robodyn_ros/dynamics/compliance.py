"""What the laws of a compliant arm share: their arguments, soft walls and a speed limit.

Their gains follow the inertia that each joint feels and the period of the loop that runs them, so
they need no tuning. Units are those of a turning joint. On a sliding one, read m for rad and N for
N·m.
"""

from dataclasses import replace
from typing import NamedTuple

from robodyn_ros.dynamics.control_law import TermWeights, loss_torque, model_torque
from robodyn_ros.dynamics.forward import hybrid_dynamics
from robodyn_ros.dynamics.mechanism import Mechanism
from robodyn_ros.dynamics.rnea import inertial_torque
from robodyn_ros.dynamics.scalars import Scalar, Scalars, clip, magnitude, maximum, minimum
from robodyn_ros.dynamics.vectors import Vector
from robodyn_ros.kernels.control_flow import select

DAMPING_PER_CYCLE = 0.2
"""The largest share of a speed that a damper takes in one cycle. More would ring after a delay."""
FREQUENCY_PER_CYCLE = 0.08
"""The same for a spring: its natural frequency in rad/s, times the period."""
UNLIMITED = 1e6
"""Stands in for a limit that a joint does not have."""
# A wall stands this many rad before a joint's limit, or at this share of a short range.
_WALL_DISTANCE = 0.15
_WALL_SHARE = 0.1
# A joint may approach a wall at this many times its distance a second.
_APPROACH_RATE = 8.0
# Noise and soft gears limit a damper too: it reaches the effort limit at this speed, in rad/s.
_SATURATING_SPEED = 2.0
# Friction is compensated from the first of these speeds, in rad/s, and fully from the second.
_FRICTION_ONSET = 0.002
_FRICTION_FULL = 0.008


class ComplianceSettings(NamedTuple):
    """The numbers that stay the same from cycle to cycle.

    Attributes:
        lower: The joints' least positions, in rad. No limit is beyond `UNLIMITED`.
        upper: Their greatest.
        max_speeds: In rad/s.
        effort_limits: In N·m.
        tool: The tool's pose on its body, as the top three rows of a 4x4 matrix.
        stiffness: Along and then about the target's axes, in N/m and N·m/rad.
        damping: Likewise, in N·s/m and N·m·s/rad. Zero stands for one that follows the inertia.
        max_error: The longest stretch of a spring, in m and in rad.
        posture: Where the joints go, as far as the tool leaves them free, in rad.
        has_posture: One number: one if `posture` counts, and zero for the pose at the start.
    """

    lower: Scalars
    upper: Scalars
    max_speeds: Scalars
    effort_limits: Scalars
    tool: Scalars
    stiffness: Scalars
    damping: Scalars
    max_error: Scalars
    posture: Scalars
    has_posture: Scalars


class Cycle:
    """All that a compliant law is given in one cycle. Vectors are for the joints in use.

    Args:
        mechanism: The robot, with the joints in use first. Any others stand still.
        weights: Which terms of the model the arm must be sent.
        settings: The law's numbers.
        tool_body: The index of the body that the tool is part of.
        state: q of all joints, and v of those in use.
        timing: The seconds since the last cycle, and the usual seconds between two states.
        memory: What the last cycle gave for that. All zeros in the first.

    Attributes:
        inverse_mass: M⁻¹ by rows.
        inertias: What each joint feels while the others are free, 1 / (M⁻¹)ᵢᵢ, in kg·m².
        next_memory: What `keep` has been given so far.
    """

    def __init__(
        self,
        mechanism: Mechanism,
        weights: TermWeights,
        settings: ComplianceSettings,
        tool_body: int,
        state: tuple[Scalars, Scalars],
        timing: Scalars,
        memory: Scalars,
    ) -> None:
        self.mechanism = mechanism
        self.weights = weights
        self.settings = settings
        self.tool_body = tool_body
        self.q, self.v = state
        self.step, self.period = timing
        self.joints = range(len(self.v))
        self._rest = [0.0] * mechanism.tree.nv
        self._memory = iter(memory)
        self._has_begun = next(self._memory)
        self.next_memory: list[Scalar] = [1.0]
        self.inverse_mass = self._inverse_mass()
        self.inertias = [1.0 / self.inverse_mass[i][i] for i in self.joints]

    def recall(self, first: Scalars) -> list[Scalar]:
        """Return what the matching `keep` got in the last cycle, or `first` in the first cycle."""
        return [select(self._has_begun, next(self._memory), value) for value in first]

    def keep(self, values: Scalars) -> None:
        """Store values for the next cycle, in the order in which they were recalled."""
        self.next_memory += values

    def holding_torque(self) -> list[Scalar]:
        """Compute gravity and springs, as far as the arm must be sent them."""
        torque = model_torque(self.mechanism, self.weights, self.q, self._rest, self._rest)
        return torque[: len(self.v)]

    def inertial_torque(self, a: Scalars) -> list[Scalar]:
        """Compute M(q) a."""
        return inertial_torque(self.mechanism, self.q, self._padded(a))[: len(a)]

    def friction_torque(self, share: float) -> list[Scalar]:
        """Compute a share of what the drives lose at the measured speed, and nothing at rest.

        With a share under one, the arm still loses energy, whatever its motion is.
        """
        losses = loss_torque(self.mechanism, self.weights, self.q, self._padded(self.v))
        span = _FRICTION_FULL - _FRICTION_ONSET
        onsets = (minimum(maximum(magnitude(v) - _FRICTION_ONSET, 0.0), span) for v in self.v)
        return [share / span * onset * loss for onset, loss in zip(onsets, losses, strict=False)]

    def limiting_torque(self) -> list[Scalar]:
        """Compute what keeps each joint under its speed limit, and behind its two walls.

        The speed that is allowed toward a wall falls with the distance, and is negative beyond it.
        A PI term acts on any speed above that, so a steady push gains no ground.
        """
        settings = self.settings
        torques = []
        for i in self.joints:
            span = settings.upper[i] - settings.lower[i]
            distance = minimum(_WALL_SHARE * span, _WALL_DISTANCE)
            down = self._resistance(i, -self.q[i], -self.v[i], -settings.lower[i] - distance)
            up = self._resistance(i, self.q[i], self.v[i], settings.upper[i] - distance)
            torques.append(down - up)
        return torques

    def _resistance(self, joint: int, q: Scalar, v: Scalar, wall: Scalar) -> Scalar:
        """The torque against one direction, in which q, v and the wall's position count."""
        last_wall, integral = self.recall([q, 0.0])
        # A joint that starts beyond the wall is not thrown out: the wall follows it back.
        wall = maximum(wall, minimum(last_wall, q))
        excess = v - clip(_APPROACH_RATE * (wall - q), self.settings.max_speeds[joint])
        limit = self.settings.effort_limits[joint]
        inertia = self.inertias[joint]
        damping = minimum(inertia * DAMPING_PER_CYCLE / self.period, limit / _SATURATING_SPEED)
        # This rate damps the joint critically.
        integral += 0.25 * damping * damping / inertia * excess * self.step
        integral = minimum(maximum(integral, 0.0), limit)
        self.keep([wall, integral])
        return maximum(integral + damping * excess, 0.0)

    def _inverse_mass(self) -> list[list[Scalar]]:
        """Each row is the acceleration that a unit torque gives a weightless arm at rest."""
        free = self.mechanism.with_scaled_drives(damping=0.0, friction=0.0, spring=0.0)
        free = replace(free, gravity=Vector())
        held = dict.fromkeys(range(len(self.v), len(self._rest)), 0.0)
        units = ([float(i == j) for j in range(len(self._rest))] for i in self.joints)
        return [
            hybrid_dynamics(free, self.q, self._rest, unit, held)[0][: len(self.v)]
            for unit in units
        ]

    def _padded(self, rates: Scalars) -> list[Scalar]:
        return [*rates, *self._rest[len(rates) :]]
