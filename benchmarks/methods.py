"""The rows of the library's benchmark, and the reason for each method of `Robot` that has none."""

import math
from typing import NamedTuple

STEP = 2e-5


class Timed(NamedTuple):
    """One library's way to do the work of one row.

    Both texts see the library's own names, the state q, v and a, a second position q1, the batch
    Q, V and A, one simulation's torques U with their `times` and its `duration`, and the torques of
    all rollouts, T.

    Attributes:
        statement: What is timed. It leaves the answer in x, in the library's own form.
        reading: An expression that lays x out as our answer is. It is not timed.
    """

    statement: str
    reading: str = 'x'


BATCH = 'inverse_dynamics, a row of a batch'
FORWARD_BATCH = 'forward_dynamics, a row of a batch'
RK4 = 'simulate, a step of RK4'
ROLLOUTS = 'rollouts, a step of one run'


class Workload(NamedTuple):
    """How much work the long statements do, and for how long each row is timed.

    Attributes:
        rows: Of a batch.
        steps: Of a simulation.
        runs: Of the rollouts.
        run_steps: The steps in each of those.
        seconds: After this long, and at least three rounds, a row takes no further round.
    """

    rows: int = 100_000
    steps: int = 5000
    runs: int = 200
    run_steps: int = 50
    seconds: float = math.inf

    @property
    def units(self) -> dict[str, int]:
        """How many rows or steps one statement computes, where that is not one."""
        steps = {RK4: self.steps, ROLLOUTS: self.runs * self.run_steps}
        return {BATCH: self.rows, FORWARD_BATCH: self.rows} | steps


OURS = {
    'inverse_dynamics': Timed('x = robot.inverse_dynamics(q, v, a)'),
    'inverse_dynamics, a wrench': Timed('x = robot.inverse_dynamics(q, v, a, wrenches)'),
    'forward_dynamics': Timed('x = robot.forward_dynamics(q, v, a)'),
    'forward_dynamics, a wrench': Timed('x = robot.forward_dynamics(q, v, a, wrenches)'),
    'hybrid_dynamics': Timed('x = robot.hybrid_dynamics(q, v, a, q1, prescribed)'),
    'gravity_torque': Timed('x = robot.gravity_torque(q)'),
    'mass_matrix': Timed('x = robot.mass_matrix(q)'),
    'inverse_mass_matrix': Timed('x = robot.inverse_mass_matrix(q)'),
    'coriolis_matrix': Timed('x = robot.coriolis_matrix(q, v)'),
    'inverse_dynamics_derivatives': Timed('x = robot.inverse_dynamics_derivatives(q, v, a)'),
    'forward_dynamics_derivatives': Timed('x = robot.forward_dynamics_derivatives(q, v, a)'),
    # Only we have columns for the drives.
    'torque_regressor': Timed(
        'x = robot.torque_regressor(q, v, a)', 'x.reshape(len(v), len(v), -1)[..., :10]'
    ),
    'joint_wrench': Timed('x = robot.joint_wrench(q, v, a, joint)'),
    'velocity_jump': Timed('x = robot.velocity_jump(q, wrenches)'),
    'energy': Timed('x = robot.energy(q, v)', 'x.total'),
    'momentum': Timed('x = robot.momentum(q, v)'),
    'center_of_mass': Timed('x = robot.center_of_mass(q)'),
    'center_of_mass_jacobian': Timed('x = robot.center_of_mass_jacobian(q)'),
    'pose': Timed('x = robot.pose(q, link)'),
    'jacobian': Timed('x = robot.jacobian(q, link)'),
    'jacobian, local': Timed("x = robot.jacobian(q, link, 'local')"),
    'jacobian_derivative': Timed('x = robot.jacobian_derivative(q, v, link)'),
    'link_velocity': Timed('x = robot.link_velocity(q, v, link)'),
    'link_acceleration': Timed('x = robot.link_acceleration(q, v, a, link)'),
    'manipulability': Timed('x = robot.manipulability(q, link)'),
    'integrate': Timed('x = robot.integrate(q, v)'),
    'difference': Timed('x = robot.difference(q, q1)'),
    'neutral': Timed('x = robot.neutral()'),
    BATCH: Timed('x = robot.inverse_dynamics(Q, V, A)'),
    FORWARD_BATCH: Timed('x = robot.forward_dynamics(Q, V, A)'),
    RK4: Timed(
        f'x = robot.simulate(q, v, duration, {STEP}, U, torque_times=times)',
        'x.position[-1]',
    ),
    ROLLOUTS: Timed(f'x = robot.rollouts(q, v, T, {STEP})', 'x.velocity[:, -1]'),
}

_LOADS = 'It reads a description, which is done once, and in Python.'
_REBUILDS = 'It makes another robot, which is no work for a control loop.'
_NO_PEER = 'No peer has it.'
UNTIMED = {
    'from_urdf': _LOADS,
    'from_sdf': _LOADS,
    'from_description': _LOADS,
    'from_dh': _NO_PEER,
    'rigid': _REBUILDS,
    'with_gravity': _REBUILDS,
    'with_payload': _REBUILDS,
    'with_joints': _REBUILDS,
    'with_spring': _REBUILDS,
    'regressor_parameters': 'It lists values that never change, so one call is enough.',
    'predicted_effort': _NO_PEER,
    'effective_mass': _NO_PEER,
    'workspace': _NO_PEER,
    'inverse_kinematics': 'inverse_kinematics.py times it, beside other solvers.',
    'inverse_kinematics_solutions': 'No peer has it for any arm: they have formulas for some.',
}
