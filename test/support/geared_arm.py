"""The demo arm in MuJoCo, with friction that sticks, remembers, drifts and grows with load."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.codegen.tracking import bind_tracking_law
from robodyn_ros.dynamics.control_law import TermWeights
from robodyn_ros.logs import Log
from robodyn_ros.robot.terms import TERMS
from support.data import CHECKOUT

mujoco = pytest.importorskip('mujoco')

URDF = CHECKOUT / 'config' / 'demo_arm.urdf'
STEP = 1e-3
CENTRE = np.array([0.0, 0.6, 0.0, 1.0, 0.0, 0.6, 0.0])
SIZES = np.array([1.0, 1.0, 0.6, 0.6, 0.2, 0.2, 0.1])
_TRAVELS = np.array([[3e-4], [4e-3]])  # Not the defaults of a calibration.
_EVERY = 4  # The log has 250 Hz.


def motion(seconds, seed, stops=False):
    """q, v and a at each step. With `stops`, the arm halts within 50 ms every 4 s, and rests."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds / STEP)) * STEP
    pace = np.clip(time % 4.0 / 0.5, 0.0, 1.0) if stops else np.clip(time / 0.5, 0.0, 1.0)
    pace = np.sin(np.pi / 2 * pace) ** 2
    if stops:
        pace *= np.clip((3.0 - time % 4.0) / 0.05, 0.0, 1.0)
    clock, q = np.cumsum(pace) * STEP, CENTRE
    for size, lowest in ((0.6, 0.4), (0.3, 1.2), (0.05, 3.0)):
        rate = rng.uniform(lowest, 1.5 * lowest, 7)
        q = q + size * np.sin(np.outer(clock, rate) + rng.uniform(0, 7, 7))
    v = np.gradient(q, STEP, axis=0)
    return q, v, np.gradient(v, STEP, axis=0)


class GearedArm:
    """Its masses are 10% off the URDF's. With `sticks`, its dry friction is MuJoCo's own."""

    def __init__(self, sticks=False):
        self.robot, self._sticks = Robot.from_urdf(URDF), sticks
        self.model = model = mujoco.MjModel.from_xml_string(URDF.read_text())
        errors = 1 + 0.1 * np.random.default_rng(0).choice([-1, 1], model.nbody)
        model.opt.timestep, model.dof_armature, model.dof_damping = STEP, 0.8 * SIZES, 0.0
        model.body_mass *= errors
        model.body_inertia *= errors[:, None]
        mujoco.mj_setConst(model, mujoco.MjData(model))
        self.inertia = np.diag(self.robot.mass_matrix(CENTRE)).clip(max=SIZES) + model.dof_armature

    def run(self, q, torque, warmth=1.0, pushes=0.0):
        """Start at rest at q[0], and apply torque(row, q, v). Returns q, v and that at each step.

        `warmth` is the factor on all friction, and `pushes` are joint torques, each by step.
        """
        model, data = self.model, mujoco.MjData(self.model)
        warmth, pushes = np.broadcast_to(warmth, len(q)), np.broadcast_to(pushes, q.shape)
        data.qpos, memory, rows = q[0], np.zeros((2, 7)), np.empty((len(q), 3, 7))
        for row, factor in enumerate(warmth):
            position, v = data.qpos, data.qvel
            rows[row] = position, v, torque(row, position, v)
            lost = 4.0 * SIZES * v * (v * v + 1e-4) ** -0.125
            if self._sticks:
                model.dof_frictionloss = 5.0 * factor * SIZES
            else:
                memory = np.minimum(np.maximum(memory + v * STEP / _TRAVELS, -1.0), 1.0)
                loaded = 0.025 * np.abs(data.qfrc_bias)
                lost += (1.5 * SIZES + loaded) * (memory[0] + memory[1])
                lost += 2.0 * SIZES * np.tanh(v / 0.02)
            data.qfrc_applied = rows[row, 2] - factor * lost + pushes[row]
            mujoco.mj_step(model, data)
        return rows.swapaxes(0, 1)

    def log(self, seconds, seed, stops=False, warmth=1.0, pushes=0.0):
        """Under a stiff PID controller. The effort is noisy, and is reported 4 ms late."""
        q, v, a = motion(seconds, seed, stops)
        feedforward, integral = self.robot.inverse_dynamics(q, v, a), np.zeros(7)

        def torque(row, position, velocity):
            integral[:] += STEP * (error := q[row] - position)
            wanted = 2500 * error + 80 * (v[row] - velocity) + 1e4 * integral
            return feedforward[row] + self.inertia * wanted

        position, velocity, effort = self.run(q, torque, warmth, pushes)[:, ::_EVERY]
        rng = np.random.default_rng(seed)
        position = position + rng.normal(0.0, 1e-5, position.shape)
        velocity = velocity + rng.normal(0.0, 1e-3, position.shape)
        effort = np.vstack([effort[:1], effort[:-1]]) + rng.normal(0.0, 0.2 * SIZES, effort.shape)
        time = np.arange(len(effort)) * _EVERY * STEP
        return Log(tuple(self.robot.joint_names), time, position, velocity, effort)

    def tracking_error(self, robot, seconds, seed):
        """The RMS error in rad under soft PD gains, with the node's feedforward from `robot`."""
        q, v, a = motion(seconds, seed)
        law = bind_tracking_law(robot.model, robot.nv, TermWeights.of(TERMS, 1.0), 'auto')
        gains = np.r_[400 * self.inertia, 30 * self.inertia]
        memory = np.zeros(robot.model.tree.memory_size)

        def torque(row, position, velocity):
            history = np.concatenate([[STEP], v[row], memory])
            error = q[row] - position
            result = law(position, velocity, v[row], a[row], error, velocity, gains, history)
            memory[:] = result[2 * robot.nv :]
            return np.add(result[: robot.nv], result[robot.nv : 2 * robot.nv])

        return float(np.sqrt(np.mean((self.run(q, torque)[0] - q) ** 2)))
