"""The same work through each library's public API, as statements for `timeit`."""

import importlib.metadata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import dartpy
import dynibo
import mujoco
import numpy as np
import pinocchio
from mujoco import rollout

from robodyn_ros import Robot

FILES = {'UR5': 'ur5_robot.urdf', 'Panda': 'panda.urdf', 'G1': 'g1_29dof_rev_1_0.urdf'}
STEPS, STEP = 5000, 2e-5
GRAVITY = np.array([0.0, 0.0, -9.80665])  # dynibo has no other.


@dataclass
class Peer:
    """Statements see `names`, the state q, v and a, and the batch Q, V and A.

    Each leaves its answer in x. A library with its own joint order has that in names['order'].
    """

    name: str
    names: dict[str, Any]
    statements: dict[str, str] = field(default_factory=dict)


def rigid_urdf(robot: str, folder: Path) -> Path:
    """The robot without what the libraries read differently: meshes, losses and mimic fingers."""
    (file,) = (f for f in importlib.metadata.files('example-robot-data') if f.name == FILES[robot])
    root = ElementTree.parse(file.locate()).getroot()
    for element in list(root):
        if element.tag not in ('link', 'joint'):
            root.remove(element)
        if 'finger' in element.get('name', '') and element.tag == 'joint':
            element.set('type', 'fixed')
        for child in list(element):
            if child.tag in ('visual', 'collision', 'dynamics', 'mimic', 'safety_controller'):
                element.remove(child)
    path = folder / f'{robot}.urdf'
    path.write_text(ElementTree.tostring(root, encoding='unicode'))
    return path


def ours(path: Path) -> Peer:
    return Peer(
        'robodyn_ros',
        {'robot': Robot.from_urdf(path, GRAVITY, backend='native').rigid()},
        {
            'inverse dynamics': 'x = robot.inverse_dynamics(q, v, a)',
            'mass matrix': 'x = robot.mass_matrix(q)',
            'forward dynamics': 'x = robot.forward_dynamics(q, v, a)',
            'derivatives': 'x = robot.inverse_dynamics_derivatives(q, v, a)',
            'batch': 'x = robot.inverse_dynamics(Q, V, A)',
            'RK4': f'x = robot.simulate(q, v, {STEPS * STEP}, {STEP}, A[:{STEPS}], '
            'torque_times=times).position[-1]',
        },
    )


def with_pinocchio(path: Path, threads: int) -> Peer:
    model = pinocchio.buildModelFromUrdf(str(path))
    model.gravity.linear = GRAVITY
    names = {'pin': pinocchio, 'm': model, 'd': model.createData()}
    return Peer(
        'Pinocchio',
        names | {'pool': pinocchio.ModelPool(model, threads)},
        {
            'inverse dynamics': 'x = pin.rnea(m, d, q, v, a)',
            'mass matrix': 'x = pin.crba(m, d, q)',
            'forward dynamics': 'x = pin.aba(m, d, q, v, a)',
            'derivatives': 'x = pin.computeRNEADerivatives(m, d, q, v, a)',
            'batch': f'x = pin.rneaInParallel({threads}, pool, Q.T, V.T, A.T).T',
        },
    )


def with_dynibo(path: Path, moved_links: list[str]) -> Peer:
    robot = dynibo.Robot.from_urdf(str(path))
    return Peer(
        'dynibo',
        {'robot': robot, 'order': np.argsort([robot.link_id(link) for link in moved_links])},
        {
            'inverse dynamics': 'x = robot.inverse_dynamics(q, v, a)',
            'mass matrix': 'x = robot.mass_matrix(q)',
            'forward dynamics': 'x = robot.forward_dynamics(q, v, a)',
        },
    )


def with_mujoco(path: Path) -> Peer:
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    model.opt.integrator, model.opt.timestep = mujoco.mjtIntegrator.mjINT_RK4, STEP
    model.opt.gravity = GRAVITY
    data = mujoco.MjData(model)
    names = {'mj': mujoco, 'm': model, 'd': data, 'rollout': rollout.rollout, 'np': np}
    names |= {'out': np.zeros(model.nv), 'M': np.zeros((model.nv, model.nv))}
    names |= {'qpos': data.qpos, 'qvel': data.qvel, 'qacc': data.qacc, 'tau': data.qfrc_applied}
    place = 'qpos[:] = q; mj.mj_kinematics(m, d); mj.mj_comPos(m, d); '
    return Peer(
        'MuJoCo',
        names,
        {
            'inverse dynamics': place + 'qvel[:] = v; qacc[:] = a; mj.mj_comVel(m, d); '
            'mj.mj_rne(m, d, 1, out); x = out',
            'mass matrix': place + 'mj.mj_crb(m, d); mj.mj_fullM(m, d, M); x = M',
            'forward dynamics': 'qpos[:] = q; qvel[:] = v; tau[:] = a; '
            'mj.mj_forward(m, d); x = qacc',
            'RK4': f'x = rollout(m, d, np.concatenate([[0], q, v]), A[None, :{STEPS}], '
            'control_spec=mj.mjtState.mjSTATE_QFRC_APPLIED.value)[0][0, -1, 1 : 1 + m.nq]',
        },
    )


def with_dart(path: Path, joint_names: list[str]) -> Peer:
    loader = dartpy.utils.DartLoader()
    options = loader.getOptions()
    options.mDefaultRootJointType = dartpy.utils.DartLoaderRootJointType.FIXED
    # DART would give a kilogram to each link without an inertial.
    options.mDefaultInertia = dartpy.dynamics.Inertia(1e-15, np.zeros(3), 1e-15 * np.eye(3))
    loader.setOptions(options)
    skeleton = loader.parseSkeleton(str(path))
    skeleton.setGravity(GRAVITY)
    order = [joint_names.index(skeleton.getDof(i).getName()) for i in range(len(joint_names))]
    # It returns a cached answer for a pose that it has seen, so a call first leaves that pose.
    place = 's.setPosition(0, 9.0); s.setPositions(q); '
    return Peer(
        'DART',
        {'s': skeleton, 'order': order},
        {
            'inverse dynamics': place + 's.setVelocities(v); s.setAccelerations(a); '
            's.computeInverseDynamics(); x = s.getForces()',
            'mass matrix': place + 'x = s.getMassMatrix()',
            'forward dynamics': place + 's.setVelocities(v); s.setForces(a); '
            's.computeForwardDynamics(); x = s.getAccelerations()',
        },
    )
