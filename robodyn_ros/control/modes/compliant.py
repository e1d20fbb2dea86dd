"""Let the arm give way: what hand-guiding and impedance share."""

import numpy as np

from robodyn_ros.codegen.compliant import CompliantLaw, compliant_law
from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.joint_states import ArmState
from robodyn_ros.control.modes.mode import Mode, Reference, Torque
from robodyn_ros.control.modes.stop import Stop
from robodyn_ros.dynamics.compliance import UNLIMITED, ComplianceSettings
from robodyn_ros.kernels.forms import FLOATS
from robodyn_ros.kernels.kernel import Backend, BoundKernel
from robodyn_ros.model.model import Model

# The walls' own speed limit stays under this share of the one that ends the mode.
_SPEED_SHARE = 0.5
# The gap between states is averaged over about this many of them.
_GAPS_AVERAGED = 20


def law_for(name: str, arm: Arm, model: Model) -> CompliantLaw:
    """The law of this name with the arm's settings, for a `model` that has the joints in use."""
    settings = arm.settings
    limits = [(joint.limits.lower, joint.limits.upper) for joint in arm.joints]
    lower, upper = np.clip(limits, -UNLIMITED, UNLIMITED).T.tolist()
    body, mount = model.frame(arm.tool)
    numbers = ComplianceSettings(
        lower,
        upper,
        np.minimum(arm.compliant_speeds, _SPEED_SHARE * np.array(arm.max_speeds)).tolist(),
        np.minimum(arm.effort_limits, UNLIMITED).tolist(),
        mount[:3].ravel().tolist(),
        settings.compliance_stiffness,
        settings.compliance_damping,
        settings.compliance_max_error,
        arm.posture,
        [float(bool(settings.compliance_posture))],
    )
    return compliant_law(name, model, arm.term_weights, numbers, body)


class Compliant(Mode):
    """Runs the traced law that has the mode's name. Contact is its purpose, and causes no reaction.

    Tracing takes time, so make it outside the loop. It runs on Python until `compile` is done.

    Attributes:
        request: The law's input of that name.
    """

    is_engaged = True
    expects_contact = True

    def __init__(self, arm: Arm) -> None:
        self.law = self.name
        self.refusal = f'the arm is in mode {self.name}, until ~/{self.name} is set to false'
        self.request: Vector = []
        self._backend: Backend = 'python'
        self._period = 1.0 / arm.settings.rate
        self._gaps = 0
        self._arrival = np.inf
        self._position: Vector = []
        self._bind(arm)

    def _bind(self, arm: Arm) -> None:
        self._bound_to = (arm, self._backend)
        self._law = law_for(self.law, arm, arm.robot.model)
        bound = BoundKernel(self._law.kernel, self._law.parameters, self._bound_to[1])
        self._kernel = bound.fastest_call(FLOATS)

    def compile(self) -> None:
        """Build the law as C, which later ticks then use. Any thread may call it."""
        self._law.kernel.code('auto')
        self._backend = 'auto'

    def observe(self, arm: Arm, state: ArmState, now: float) -> None:
        """Follow the gap between states: a slow driver allows gains no higher than a slow loop."""
        if state.arrival > self._arrival:
            self._gaps = min(self._gaps + 1, _GAPS_AVERAGED)
            self._period += (state.arrival - self._arrival - self._period) / self._gaps
        self._arrival = state.arrival
        # A driver may wrap a continuous joint's angle, which the law must not take for motion.
        self._position = arm.continued(state.position, self._position)

    def torque(self, arm: Arm, state: ArmState, reference: Reference | None, step: float) -> Torque:
        """The holding torque, and the law's feedback."""
        if self._bound_to != (arm, self._backend):
            self._bind(arm)
        memory = self.memory or [0.0] * self._law.memory_size
        position = arm.continued(state.position, self._position)
        timing = [step, max(self._period, 1.0 / arm.settings.rate)]
        result = [*self._kernel(position, state.velocity, timing, self.request, memory)]
        count = len(state.velocity)
        return Torque(result[:count], result[count : 2 * count], result[2 * count :])

    def why_finished(self, arm: Arm, now: float) -> str | None:
        """The law's memory is of a pose and a geometry, and holds for no other."""
        bound = self._bound_to[0]
        if arm is not bound and _geometry(arm) != _geometry(bound):
            return 'the robot or its tool changed'
        return None if self.is_engaged else 'the arm is at a new pose'

    def why_unsafe(self, arm: Arm, state: ArmState, reference: Reference | None) -> str | None:
        """The law's own speed limit has not held."""
        excess = arm.excess(state.velocity, arm.max_speeds)
        return excess and f'the speed is {excess}'

    def successor(self, arm: Arm, state: ArmState, now: float) -> Mode:
        """The arm is stopped, and held at its new pose."""
        return Stop(arm, state, now)


class Guide(Compliant):
    """The arm bears its weight, follows a hand, and stays where it is left."""

    name = 'guide'


def _geometry(arm: Arm) -> tuple[object, ...]:
    return arm.robot.model.tree, arm.tool
