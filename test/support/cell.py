"""A pick-and-place cell: the demo arm in MuJoCo, calibrated from a log, under the node's decisions.

The plant's masses are 10% off the URDF's, and it has dry friction, rotors and noisy sensors.
"""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

import numpy as np

from robodyn_ros import Robot
from robodyn_ros.control.weighing import Weigher, WeighingSnapshot, to_apply
from robodyn_ros.estimation.collision.tuning import tune
from robodyn_ros.estimation.gains import propose_gains
from robodyn_ros.estimation.identification import identify
from robodyn_ros.model.inertia import Inertia
from robodyn_ros.model.poses import pose
from robodyn_ros.robot.terms import TERMS
from support.mujoco_arm import STEP, URDF, MujocoArm, mujoco
from support.pipeline import Rig

PICK = np.array([0.0, 0.7, 0.0, 1.3, 0.0, np.pi - 2.0, 0.0])
"""The tool points straight down here, and in the next two poses."""
LIFTED = PICK + np.array([0.0, -0.1, 0.0, -0.05, 0.0, 0.15, 0.0])
CARRIED = LIFTED + np.array([1.0, 0.1, 0.0, -0.2, 0.0, 0.1, 0.4])
LOAD_CENTRE = (0.02, -0.01, 0.05)
"""In m, in the frame of the link `tool`."""
_EFFORT_NOISE = 0.2 * np.array([1.0, 1.0, 0.6, 0.6, 0.2, 0.2, 0.1])
_TABLE_STIFFNESS = 3e4
_TABLE_DAMPING = 150.0


@functools.cache
def calibration_file():
    """What `identify` and `tune` make of 15 s of free motion. It is computed once in a process."""
    plant = MujocoArm()
    logs = [plant.log(15.0, seed=0)]
    found = identify(plant.robot, logs).calibration
    tuning = tune(Robot(found.apply(plant.robot.model)), logs)
    folder = tempfile.mkdtemp(prefix='robodyn_cell_')
    atexit.register(shutil.rmtree, folder)
    path = Path(folder) / 'tuned.yaml'
    found.updated(tuning.calibration).save(path)
    return str(path)


@functools.cache
def calibrated_robot():
    return Robot.from_urdf(URDF, calibration=calibration_file())


def parameters():
    """Those of a commissioned node that follows trajectories."""
    robot = calibrated_robot()
    gains = propose_gains(robot, 1 / STEP)
    return {
        'robot_description': URDF.read_text(),
        'calibration': calibration_file(),
        'joints': robot.joint_names,
        'tool': 'tool',
        'terms': list(TERMS),
        'rate': 1 / STEP,
        'reference_source': 'trajectory',
        'commands.enabled': True,
        'commands.kp': gains.kp.tolist(),
        'commands.kd': gains.kd.tolist(),
    }


class CellPlant:
    """The arm, its load and what touches them. A node in another process can drive it too.

    Attributes:
        table: The height in m below which a table bears the load, or None.
    """

    def __init__(self, q=PICK, seed=0):
        arm = MujocoArm()
        self.model = arm.model
        self.data = mujoco.MjData(self.model)
        self.table = None
        self._random = np.random.default_rng(seed)
        self._pushes = {}
        self._torque = np.zeros(self.model.nv)
        # MuJoCo merges the tool into the flange, to which it is fixed.
        self._flange = self.model.body('flange')
        self._tool = arm.robot.model.joints['tool_mount'].origin
        axes = np.zeros(9)
        mujoco.mju_quat2Mat(axes, self._flange.iquat)
        principal = Inertia(self._flange.mass[0], (0, 0, 0), np.diag(self._flange.inertia))
        self._empty = principal.moved(pose(axes.reshape(3, 3), self._flange.ipos))
        self._load = Inertia()
        self.data.qpos = q
        mujoco.mj_forward(self.model, self.data)
        self._torque[:] = self.data.qfrc_bias

    def state(self):
        """The measured position, velocity and effort."""
        noise = self._random.normal(size=(3, self.model.nv))
        return (
            self.data.qpos + 1e-5 * noise[0],
            self.data.qvel + 1e-3 * noise[1],
            self._torque + _EFFORT_NOISE * noise[2],
        )

    def step(self, torque=None):
        """Go on by a millisecond. Without a torque, the last one stays."""
        if torque is not None:
            self._torque[:] = torque
        self.data.qfrc_applied = self._torque
        for link, (force, point) in self._pushes.items():
            self._apply(link, force, point)
        if self.table is not None and self._load.mass:
            depth = self.table - self.position('flange', self._load.com)[2]
            if depth > 0.0:
                force = _TABLE_STIFFNESS * depth - _TABLE_DAMPING * self._load_velocity()[2]
                self._apply('flange', (0.0, 0.0, max(force, 0.0)), self._load.com)
        mujoco.mj_step(self.model, self.data)

    def position(self, link='tool', point=(0, 0, 0)):
        """Where a point of a link truly is, in m, in the frame of the base."""
        if link == 'tool':
            return self.position('flange', (self._tool @ [*point, 1.0])[:3])
        body = self.data.body(link)
        return body.xpos + body.xmat.reshape(3, 3) @ point

    def push(self, force, link='tool', point=(0, 0, 0)):
        """Push on a point of a link, with a force in N in the frame of the base. Zero lets go."""
        if link == 'tool':
            self.push(force, 'flange', (self._tool @ [*point, 1.0])[:3])
        else:
            self._pushes[link] = (force, point)

    def grasp(self, mass, centre=LOAD_CENTRE, from_table=False):
        """Hold a 10 cm cube. From a table, its weight comes only as the arm lifts it."""
        self._load = Inertia(mass, centre, np.eye(3) * mass * 0.1**2 / 6).moved(self._tool)
        whole = self._empty + self._load
        moments, axes = whole.principal_axes()
        self._flange.mass = whole.mass
        self._flange.ipos = whole.com
        self._flange.inertia = moments
        mujoco.mju_mat2Quat(self._flange.iquat, axes.ravel())
        self.model.body_sameframe[self._flange.id] = 0
        mujoco.mj_setConst(self.model, mujoco.MjData(self.model))
        if from_table:
            height = self.position('flange', self._load.com)[2]
            self.table = height + 9.81 * mass / _TABLE_STIFFNESS

    def release(self):
        self.grasp(0.0)

    def tilt(self, angle):
        """Lean the base by an angle in rad about its y axis. Only gravity turns."""
        self.model.opt.gravity = 9.81 * np.array([np.sin(angle), 0.0, -np.cos(angle)])

    def _load_velocity(self):
        jacobian = np.zeros((3, self.model.nv))
        place = self.position('flange', self._load.com)
        mujoco.mj_jac(self.model, self.data, jacobian, None, place, self._flange.id)
        return jacobian @ self.data.qvel

    def _apply(self, link, force, point):
        place = self.position(link, point)
        body = self.model.body(link).id
        force = np.asarray(force, float)
        mujoco.mj_applyFT(
            self.model, self.data, force, np.zeros(3), place, body, self.data.qfrc_applied
        )


class Cell(Rig):
    """The pipeline and the plant in closed loop at 1 kHz. It starts settled, and holding `q`."""

    def __init__(self, changes=None, q=PICK, seed=0):
        super().__init__(parameters() | (changes or {}), 'auto')
        self.plant = CellPlant(q, seed)
        self.run(0.3)

    @property
    def monitor(self):
        return self.pipeline.watch.monitor

    def run(self, seconds, each=None):
        """Before each step, call `each` with the seconds since this call."""
        for index in range(round(seconds / STEP)):
            if each:
                each(index * STEP)
            _, command = self.tick(*self.plant.state(), seconds=STEP)
            self.plant.step(command)

    def weigh(self, apply=False):
        """As ~/weigh does it."""
        found = Weigher().weigh(WeighingSnapshot.of(self.pipeline), 'tool')
        if apply and not found.reason:
            self._apply(self._configuration.with_payload('tool', *to_apply(found)))
        return found

    def start_move(self, q, seconds):
        """Send a trajectory from the present reference to rest at `q`."""
        self.follow((seconds, list(q), [0.0] * len(q), [0.0] * len(q)))

    def move(self, q, seconds, each=None):
        self.start_move(q, seconds)
        self.run(seconds, each)
