"""The rows of methods.py in each library, by the fastest way that its public Python API has.

Whatever a user could prepare once is prepared here, and not timed: a link's number, a container of
wrenches, an array for the answer. A library whose joints are in another order has that order in
`order`, and the way back to ours in `back`.
"""

import importlib.metadata
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import dartpy
import dynibo
import mujoco
import numpy as np
import pinocchio
from methods import BATCH, FORWARD_BATCH, OURS, RK4, ROLLOUTS, STEP, Timed
from mujoco import rollout

from robodyn_ros import Robot
from robodyn_ros.model.tree import ROOT

FILES = {'UR5': 'ur5_robot.urdf', 'Panda': 'panda.urdf', 'G1': 'g1_29dof_rev_1_0.urdf'}
GRAVITY = np.array([0.0, 0.0, -9.80665])  # dynibo has no other.
WRENCH = np.array([1.0, -2.0, 3.0, 0.4, 0.5, -0.6])


@dataclass
class Peer:
    """One library, loaded with one robot.

    Attributes:
        name: The library's.
        names: What its statements see.
        rows: By a key of `OURS`, its way to do that work.
    """

    name: str
    names: dict[str, Any]
    rows: dict[str, Timed]


class Task:
    """A robot, and the names that the rows need.

    Attributes:
        path: Its URDF file.
        robot: As we load it.
        link: The link at the end of its longest limb, whose motion is asked for, and on which
            `WRENCH` acts.
        tip_joint: The joint that moves that link.
        joint: The joint before that one, whose wrench is asked for.
        prescribed: The joints whose acceleration is given, in hybrid dynamics.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.robot = Robot.from_urdf(path, GRAVITY, backend='native').rigid()
        tree = self.robot.model.tree
        tip = tree.by_depth[-1]
        self.link = self.robot.model.joints[tip.joint].child
        self.tip_joint = tip.joint
        self.joint = tree.bodies[tip.parent - 1].joint
        self.prescribed = self.robot.joint_names[:2]


def rigid_urdf(robot: str, folder: Path) -> Path:
    """Write a robot without what the libraries read differently.

    That is meshes, losses, mimic fingers, and the mass that is fixed to the world.
    """
    (file,) = (f for f in importlib.metadata.files('example-robot-data') if f.name == FILES[robot])
    frames = Robot.from_urdf(file.locate(), backend='python').model.frames
    root = ElementTree.parse(file.locate()).getroot()
    for element in list(root):
        unwanted = ['visual', 'collision', 'dynamics', 'mimic', 'safety_controller']
        if element.tag not in ('link', 'joint'):
            root.remove(element)
        if element.tag == 'joint' and 'finger' in element.get('name'):
            element.set('type', 'fixed')
        if element.tag == 'link' and frames[element.get('name')].body == ROOT:
            unwanted.append('inertial')
        element[:] = [child for child in element if child.tag not in unwanted]
    path = folder / f'{robot}.urdf'
    path.write_text(ElementTree.tostring(root, encoding='unicode'))
    return path


def ours(task: Task) -> Peer:
    # Not `vars(task)`: Python looks names up more slowly in a copy of that than in a plain dict.
    names = {'robot': task.robot, 'link': task.link, 'joint': task.joint}
    names |= {'prescribed': task.prescribed, 'wrenches': {task.link: WRENCH}}
    return Peer('robodyn_ros', names, OURS)


def with_pinocchio(task: Task, threads: int) -> Peer:
    model = pinocchio.buildModelFromUrdf(str(task.path))
    model.gravity.linear = GRAVITY
    data = model.createData()
    tip = model.getJointId(task.tip_joint)
    forces = pinocchio.StdVec_Force()
    forces.extend([pinocchio.Force(WRENCH * float(i == tip)) for i in range(model.njoints)])
    names = {'pin': pinocchio, 'm': model, 'd': data, 'pool': pinocchio.ModelPool(model, threads)}
    names |= {
        'tip': tip,
        'link': model.getFrameId(task.link),
        'world': pinocchio.LOCAL_WORLD_ALIGNED,
    }
    # The last two refer to values inside `data`.
    names |= {'forces': forces, 'pose': data.oMi[tip], 'load': data.f[model.getJointId(task.joint)]}
    jacobian = 'pin.computeJointJacobian(m, d, q, tip)'
    rows = {
        'inverse_dynamics': Timed('x = pin.rnea(m, d, q, v, a)'),
        'inverse_dynamics, a wrench': Timed('x = pin.rnea(m, d, q, v, a, forces)'),
        'forward_dynamics': Timed('x = pin.aba(m, d, q, v, a)'),
        'forward_dynamics, a wrench': Timed('x = pin.aba(m, d, q, v, a, forces)'),
        'gravity_torque': Timed('x = pin.computeGeneralizedGravity(m, d, q)'),
        'mass_matrix': Timed('x = pin.crba(m, d, q)'),
        'inverse_mass_matrix': Timed('x = pin.computeMinverse(m, d, q)'),
        'coriolis_matrix': Timed('x = pin.computeCoriolisMatrix(m, d, q, v)'),
        'inverse_dynamics_derivatives': Timed('x = pin.computeRNEADerivatives(m, d, q, v, a)'),
        'forward_dynamics_derivatives': Timed('x = pin.computeABADerivatives(m, d, q, v, a)'),
        'torque_regressor': Timed(
            'x = pin.computeJointTorqueRegressor(m, d, q, v, a)',
            'x.reshape(m.nv, m.nv, 10)[..., [0, 1, 2, 3, 4, 5, 7, 6, 8, 9]]',
        ),
        'joint_wrench': Timed('pin.rnea(m, d, q, v, a); x = load', 'x.vector'),
        'energy': Timed('x = pin.computeMechanicalEnergy(m, d, q, v)'),
        'momentum': Timed('x = pin.computeCentroidalMomentum(m, d, q, v)', 'x.vector'),
        'center_of_mass': Timed('x = pin.centerOfMass(m, d, q, False)'),
        'center_of_mass_jacobian': Timed('x = pin.jacobianCenterOfMass(m, d, q, False)'),
        'pose': Timed('pin.forwardKinematics(m, d, q); x = pose', 'x.homogeneous'),
        'jacobian': Timed('x = pin.computeFrameJacobian(m, d, q, link, world)'),
        'jacobian, local': Timed(f'x = {jacobian}'),
        'jacobian_derivative': Timed('x = pin.frameJacobianTimeVariation(m, d, q, v, link, world)'),
        'link_velocity': Timed(
            'pin.forwardKinematics(m, d, q, v); x = pin.getVelocity(m, d, tip, world)', 'x.vector'
        ),
        'link_acceleration': Timed(
            'pin.forwardKinematics(m, d, q, v, a); '
            'x = pin.getClassicalAcceleration(m, d, tip, world)',
            'x.vector',
        ),
        'manipulability': Timed(f'J = {jacobian}; x = np.linalg.det(J @ J.T) ** 0.5'),
        'integrate': Timed('x = pin.integrate(m, q, v)'),
        'difference': Timed('x = pin.difference(m, q, q1)'),
        'neutral': Timed('x = pin.neutral(m)'),
        BATCH: Timed(f'x = pin.rneaInParallel({threads}, pool, Q.T, V.T, A.T)', 'x.T'),
        FORWARD_BATCH: Timed(f'x = pin.abaInParallel({threads}, pool, Q.T, V.T, A.T)', 'x.T'),
    }
    return Peer('Pinocchio', names, rows)


def with_dynibo(task: Task) -> Peer:
    robot = dynibo.Robot.from_urdf(str(task.path))
    back = np.argsort(
        np.argsort([robot.link_id(x.child) for x in task.robot.model.coordinate_joints()])
    )
    link = robot.link_id(task.link)
    size = len(back)
    names = {'robot': robot, 'order': np.argsort(back), 'back': back, 'link': link}
    names |= {'out': np.zeros(size), 'M': np.zeros(size * size), 'J': np.zeros(6 * size)}
    names |= {'loads': robot.load_buffer(), 'pin': pinocchio, 'wrench': WRENCH}
    jacobian = 'np.roll(x.reshape(-1, 6)[back].T, 3, axis=0)'
    twist = '[*x.linear, *x.angular]'
    rows = {
        'inverse_dynamics': Timed('x = robot.inverse_dynamics(q, v, a, None, out)', 'x[back]'),
        'inverse_dynamics, a wrench': Timed(
            'x = robot.inverse_dynamics(q, v, a, loads, out)', 'x[back]'
        ),
        'forward_dynamics': Timed('x = robot.forward_dynamics(q, v, a, None, out)', 'x[back]'),
        'forward_dynamics, a wrench': Timed(
            'x = robot.forward_dynamics(q, v, a, loads, out)', 'x[back]'
        ),
        'gravity_torque': Timed('x = robot.gravity(q, None, out)', 'x[back]'),
        'mass_matrix': Timed('x = robot.mass_matrix(q, M)', 'x.reshape(len(q), -1)[back][:, back]'),
        'pose': Timed(
            'x = robot.forward_kinematics(q, link)',
            'pin.XYZQUATToSE3([*x.translation, *x.rotation_xyzw]).homogeneous',
        ),
        'jacobian': Timed('x = robot.jacobian(q, link, J)', jacobian),
        'jacobian_derivative': Timed('x = robot.jacobian_derivative(q, v, link, J)', jacobian),
        'link_velocity': Timed('x = robot.forward_velocity_kinematics(q, v, link)', twist),
        'link_acceleration': Timed(
            'x = robot.forward_acceleration_kinematics(q, v, a, link)', twist
        ),
    }
    names['loads'].set(link, -WRENCH[3:], -WRENCH[:3])  # Its loads are what the link exerts.
    return Peer('dynibo', names, rows)


def with_mujoco(task: Task, threads: int) -> Peer:
    model = mujoco.MjModel.from_xml_path(str(task.path))
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    model.opt.timestep = STEP
    model.opt.gravity = GRAVITY
    data = mujoco.MjData(model)
    link = data.body(task.link)
    jacobian = np.zeros((6, model.nv))
    names = {'mj': mujoco, 'm': model, 'd': data, 'link': link.id, 'body': link}
    names |= {'out': np.zeros(model.nv), 'M': np.zeros((model.nv,) * 2), 'unit': np.eye(model.nv)}
    names |= {'J': jacobian, 'linear': jacobian[:3], 'angular': jacobian[3:], 'origin': link.xpos}
    names |= {'qpos': data.qpos, 'qvel': data.qvel, 'qacc': data.qacc, 'tau': data.qfrc_applied}
    names |= {'center': data.subtree_com[0], 'energy': data.energy, 'twist': np.zeros(6)}
    names |= {'rollout': rollout.rollout, 'pool': rollout.Rollout(nthread=threads)}
    names |= {'ds': [mujoco.MjData(model) for _ in range(threads)]}
    names |= {'spec': mujoco.mjtState.mjSTATE_QFRC_APPLIED.value}
    names |= {'xbody': mujoco.mjtObj.mjOBJ_XBODY.value}
    place = 'qpos[:] = q; mj.mj_kinematics(m, d); mj.mj_comPos(m, d); '
    move = place + 'qvel[:] = v; mj.mj_comVel(m, d); '
    start = 'np.concatenate([[0], q, v])'
    rows = {
        'inverse_dynamics': Timed(move + 'qacc[:] = a; mj.mj_rne(m, d, 1, out); x = out'),
        'forward_dynamics': Timed(
            'qpos[:] = q; qvel[:] = v; tau[:] = a; mj.mj_forward(m, d); x = qacc'
        ),
        'mass_matrix': Timed(place + 'mj.mj_crb(m, d); mj.mj_fullM(m, d, M); x = M'),
        'inverse_mass_matrix': Timed(
            place + 'mj.mj_crb(m, d); mj.mj_factorM(m, d); mj.mj_solveM(m, d, M, unit); x = M'
        ),
        'energy': Timed(
            place + 'qvel[:] = v; mj.mj_crb(m, d); mj.mj_energyPos(m, d); mj.mj_energyVel(m, d); '
            'x = energy',
            'x.sum()',
        ),
        'momentum': Timed(
            move + 'mj.mj_subtreeVel(m, d); x = d',
            '[*x.subtree_linvel[0] * m.body_subtreemass[0], *x.subtree_angmom[0]]',
        ),
        'center_of_mass': Timed(place + 'x = center'),
        'center_of_mass_jacobian': Timed(
            place + 'mj.mj_jacSubtreeCom(m, d, linear, 0); x = linear'
        ),
        'pose': Timed(
            'qpos[:] = q; mj.mj_kinematics(m, d); x = body',
            'np.vstack([np.c_[x.xmat.reshape(3, 3), x.xpos], [0, 0, 0, 1]])',
        ),
        'jacobian': Timed(place + 'mj.mj_jacBody(m, d, linear, angular, link); x = J'),
        'jacobian_derivative': Timed(
            move + 'mj.mj_jacDot(m, d, linear, angular, origin, link); x = J'
        ),
        'link_velocity': Timed(
            move + 'mj.mj_objectVelocity(m, d, xbody, link, twist, 0); x = twist', 'np.roll(x, 3)'
        ),
        'integrate': Timed('out[:] = q; mj.mj_integratePos(m, out, v, 1.0); x = out'),
        'difference': Timed('mj.mj_differentiatePos(m, out, 1.0, q, q1); x = out'),
        RK4: Timed(
            f'x = rollout(m, d, {start}, U[None], control_spec=spec)',
            'x[0][0, -1, 1 : 1 + m.nq]',
        ),
        ROLLOUTS: Timed(
            f'x = pool.rollout(m, ds, {start}, T, control_spec=spec)', 'x[0][:, -1, 1 + m.nq :]'
        ),
    }
    return Peer('MuJoCo', names, rows)


def _dart_skeleton(path: Path) -> Any:
    loader = dartpy.utils.DartLoader()
    options = loader.getOptions()
    options.mDefaultRootJointType = dartpy.utils.DartLoaderRootJointType.FIXED
    # DART would give a kilogram to each link without an inertial.
    options.mDefaultInertia = dartpy.dynamics.Inertia(1e-15, np.zeros(3), 1e-15 * np.eye(3))
    loader.setOptions(options)
    skeleton = loader.parseSkeleton(str(path))
    skeleton.setGravity(GRAVITY)
    return skeleton


def with_dart(task: Task) -> Peer:
    skeleton, loaded, hybrid = (_dart_skeleton(task.path) for _ in range(3))
    loaded.getBodyNode(task.link).setExtForce(WRENCH[:3], np.zeros(3), True, True)
    loaded.getBodyNode(task.link).addExtTorque(WRENCH[3:], True)
    for name in task.prescribed:
        hybrid.getJoint(name).setActuatorType(dartpy.dynamics.ActuatorType.ACCELERATION)
    order = [task.robot.joint_names.index(dof.getName()) for dof in skeleton.getDofs()]
    names = {'s': skeleton, 'loaded': loaded, 'hybrid': hybrid, 'wrench': np.roll(WRENCH, 3)}
    names |= {'order': order, 'back': np.argsort(order), 'link': skeleton.getBodyNode(task.link)}
    names |= {'carried': skeleton.getJoint(task.joint).getChildBodyNode()}
    names |= {'given': np.isin(order, range(len(task.prescribed)))}

    def place(name: str = 's') -> str:
        # It returns a cached answer for a pose that it has seen, so a call first leaves that pose.
        return f'{name}.setPosition(0, 9.0); {name}.setPositions(q); '

    def move(name: str = 's') -> str:
        return place(name) + f'{name}.setVelocities(v); '

    accelerate = move() + 's.setAccelerations(a); '
    matrix = 'x[back][:, back]'
    jacobian = 'np.roll(x[:, back], 3, axis=0)'
    rows = {
        'inverse_dynamics': Timed(
            accelerate + 's.computeInverseDynamics(); x = s.getForces()', 'x[back]'
        ),
        'inverse_dynamics, a wrench': Timed(
            move('loaded') + 'loaded.setAccelerations(a); loaded.computeInverseDynamics(True); '
            'x = loaded.getForces()',
            'x[back]',
        ),
        'forward_dynamics': Timed(
            move() + 's.setForces(a); s.computeForwardDynamics(); x = s.getAccelerations()',
            'x[back]',
        ),
        'forward_dynamics, a wrench': Timed(
            move('loaded') + 'loaded.setForces(a); loaded.computeForwardDynamics(); '
            'x = loaded.getAccelerations()',
            'x[back]',
        ),
        'hybrid_dynamics': Timed(
            move('hybrid') + 'hybrid.setCommands(np.where(given, a, q1)); '
            'hybrid.computeForwardDynamics(); x = hybrid.getAccelerations(), hybrid.getForces()',
            'np.array(x)[:, back]',
        ),
        'gravity_torque': Timed(place() + 'x = s.getGravityForces()', 'x[back]'),
        'mass_matrix': Timed(place() + 'x = s.getMassMatrix()', matrix),
        'inverse_mass_matrix': Timed(place() + 'x = s.getInvMassMatrix()', matrix),
        'joint_wrench': Timed(
            accelerate + 's.computeInverseDynamics(); x = carried.getBodyForce()', 'np.roll(x, 3)'
        ),
        'velocity_jump': Timed(
            place() + 's.updateBiasImpulse(link, wrench); s.updateVelocityChange(); '
            'x = s.getVelocityChanges()',
            'x[back]',
        ),
        'energy': Timed(move() + 'x = s.computeKineticEnergy() + s.computePotentialEnergy()'),
        'center_of_mass': Timed(place() + 'x = s.getCOM()'),
        'center_of_mass_jacobian': Timed(place() + 'x = s.getCOMLinearJacobian()', 'x[:, back]'),
        'pose': Timed(place() + 'x = link.getWorldTransform()', 'x.matrix()'),
        'jacobian': Timed(place() + 'x = s.getWorldJacobian(link)', jacobian),
        'jacobian, local': Timed(place() + 'x = s.getJacobian(link)', jacobian),
        'jacobian_derivative': Timed(move() + 'x = s.getJacobianClassicDeriv(link)', jacobian),
        'link_velocity': Timed(
            move() + 'x = link.getLinearVelocity(), link.getAngularVelocity()', 'np.ravel(x)'
        ),
        'link_acceleration': Timed(
            accelerate + 'x = link.getLinearAcceleration(), link.getAngularAcceleration()',
            'np.ravel(x)',
        ),
        'difference': Timed('x = s.getPositionDifferences(q1, q)', 'x[back]'),
    }
    return Peer('DART', names, rows)
