"""The torque that a reference calls for: the model's part, and the PD term."""

from robodyn_ros.control.arm import Arm, Vector
from robodyn_ros.control.joint_states import State
from robodyn_ros.control.references import Reference


def feedforward(arm: Arm, state: State, reference: Reference | None) -> Vector:
    """With no reference it only holds: zero acceleration would keep a moving arm coasting."""
    if reference is None:
        return arm.holding_torque(state.position)
    q, v = state.position, state.velocity
    # At the measured velocity, damping and friction terms are positive feedback.
    desired = v if reference.velocity is None else reference.velocity
    if arm.settings.evaluate_at == 'reference' and reference.position is not None:
        q, v = reference.position + q[len(v) :], desired
    a = arm.padded(reference.acceleration)
    return arm.used(arm.feedforward.torque(q, arm.padded(v), a, arm.padded(desired)))


def with_feedback(arm: Arm, state: State, target: Reference, torque: Vector) -> Vector:
    """Add kp (q* - q) + kd (v* - v), if the target has positions."""
    if target.position is None or target.velocity is None:
        return torque
    errors = arm.difference(target.position, state.position)
    return [
        tau + kp * error + kd * (desired - measured)
        for tau, kp, error, kd, desired, measured in zip(
            torque, arm.kp, errors, arm.kd, target.velocity, state.velocity, strict=True
        )
    ]
