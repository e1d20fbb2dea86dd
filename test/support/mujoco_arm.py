"""The demo arm in MuJoCo at 1 kHz, following fast sums of sines under a PD controller."""

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.logs import Log
from support.data import CHECKOUT

mujoco = pytest.importorskip('mujoco')

URDF = CHECKOUT / 'config' / 'demo_arm.urdf'
STEP = 1e-3
_CENTRE = np.array([0.0, 0.6, 0.0, 1.0, 0.0, 0.6, 0.0])
_SIZES = np.array([1.0, 1.0, 0.6, 0.6, 0.2, 0.2, 0.1])


class MujocoArm:
    """Unless `exact`: masses 10% off, friction, rotors and noise, all unknown to the URDF."""

    def __init__(self, exact=False):
        self.robot, self._noise = Robot.from_urdf(URDF), float(not exact)
        self.model = model = mujoco.MjModel.from_xml_string(URDF.read_text())
        model.opt.timestep = STEP
        if not exact:
            errors = 1 + 0.1 * np.random.default_rng(0).choice([-1, 1], model.nbody)
            model.body_mass *= errors
            model.body_inertia *= errors[:, None]
            model.dof_frictionloss, model.dof_armature = 1.5 * _SIZES, 0.2 * _SIZES
            model.dof_damping += _SIZES
            mujoco.mj_setConst(model, mujoco.MjData(model))

    def log(self, seconds, seed, pushes=(), swing=1.0):
        """A push is (start, end, link, point, force), the last two in the link's frame."""
        model, data, rng = self.model, mujoco.MjData(self.model), np.random.default_rng(seed)
        time = np.arange(round(seconds / STEP)) * STEP
        q, v, a = np.zeros((3, len(time), model.nv))
        for size, lowest in ((0.6, 0.4), (0.35, 1.5), (0.15, 3.5)):
            rate = rng.uniform(lowest, 1.5 * lowest, model.nv)
            angle = np.outer(time, rate) + rng.uniform(0, 7, model.nv)
            q += swing * size * np.sin(angle)
            v += swing * size * rate * np.cos(angle)
            a -= swing * size * rate**2 * np.sin(angle)
        q += _CENTRE
        effort = self.robot.inverse_dynamics(q, v, a)
        inertia = np.diag(self.robot.mass_matrix(_CENTRE)).clip(max=_SIZES) + model.dof_armature
        data.qpos, data.qvel = q[0], v[0]
        for row, now in enumerate(time):
            effort[row] += inertia * (400 * (q[row] - data.qpos) + 30 * (v[row] - data.qvel))
            q[row], v[row], data.qfrc_applied = data.qpos, data.qvel, effort[row]
            for start, end, link, point, force in pushes:
                if start <= now < end:
                    body = data.body(link)
                    turn = body.xmat.reshape(3, 3)
                    place = body.xpos + turn @ point
                    mujoco.mj_applyFT(
                        model, data, turn @ force, np.zeros(3), place, body.id, data.qfrc_applied
                    )
            mujoco.mj_step(model, data)
        for values, noise in ((q, 1e-5), (v, 1e-3), (effort, 0.2 * _SIZES)):
            values += self._noise * rng.normal(0.0, noise, values.shape)
        return Log(tuple(self.robot.joint_names), time, q, v, effort)

    def forearm_pushes(self, count):
        """20 N for 0.2 s across the forearm's far end, once a second, from alternate sides."""
        return [
            (i, i + 0.2, 'forearm', (0, 0, 0.17), (20.0 * (-1) ** i, 0, 0))
            for i in range(1, count + 1)
        ]
