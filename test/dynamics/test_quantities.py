import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from support.data import example_urdf
from support.oracle import Oracle, pin
from support.robots import (
    ARM,
    ARM_PARTS,
    assert_close,
    joint,
    link,
    random_state,
    random_urdf,
    urdf,
)

AXES = {'world': pin.LOCAL_WORLD_ALIGNED, 'local': pin.LOCAL}
WRENCH = np.array([1.0, -2.0, 3.0, 0.4, 0.5, -0.6])


@pytest.fixture(scope='module')
def twins():
    """A UR5 on a floating base, and Pinocchio's."""
    path = example_urdf('ur5_robot.urdf')
    model = pin.buildModelFromUrdf(str(path), pin.JointModelFreeFlyer())
    robot = Robot.from_urdf(path, floating_base=True, backend='python').rigid()
    return robot, model, model.createData(), *random_state(robot)


def test_whole_body_quantities(twins):
    robot, model, data, q, v, _ = twins
    assert_close(robot.mass, pin.computeTotalMass(model))
    assert_close(robot.inverse_mass_matrix(q), pin.computeMinverse(model, data, q))
    assert_close(robot.center_of_mass(q), pin.centerOfMass(model, data, q))
    assert_close(robot.center_of_mass_jacobian(q), pin.jacobianCenterOfMass(model, data, q))
    assert_close(robot.momentum(q, v), pin.computeCentroidalMomentum(model, data, q, v).vector)


@pytest.mark.parametrize('frame', AXES)
@pytest.mark.parametrize('name', ['tool0', 'forearm_link'])
def test_link_motions(twins, name, frame):
    robot, model, data, q, v, a = twins
    where = (model, data, model.getFrameId(name), AXES[frame])
    pin.forwardKinematics(model, data, q, v, a)
    assert_close(robot.link_velocity(q, v, name, frame), pin.getFrameVelocity(*where).vector)
    expected = pin.getFrameClassicalAcceleration(*where).vector
    assert_close(robot.link_acceleration(q, v, a, name, frame), expected)
    pin.computeJointJacobiansTimeVariation(model, data, q, v)
    expected = pin.getFrameJacobianTimeVariation(*where)
    assert_close(robot.jacobian_derivative(q, v, name, frame), expected)


def test_joint_wrenches(twins):
    robot, model, data, q, v, a = twins
    forces = pin.StdVec_Force()
    forces.extend([pin.Force(WRENCH * (index == 4)) for index in range(model.njoints)])
    pin.rnea(model, data, q, v, a, forces)
    for index, name in enumerate(robot.joint_names, 1):
        wrench = robot.joint_wrench(q, v, a, name, {'forearm_link': WRENCH})
        assert_close(wrench, data.f[index].vector)


def test_a_fixed_joint_carries_the_weight_beyond_it():
    text = urdf(
        *ARM_PARTS, link('tool', 2.0, (0.1, 0, 0)), joint('sensor', 'base', 'tool', 'fixed')
    )
    robot = Robot.from_urdf(text, backend='python').with_payload('tool', 1.0)
    wrench = robot.joint_wrench(*random_state(robot), 'sensor')
    assert_close(wrench, [0, 0, 3 * 9.81, 0, -0.2 * 9.81, 0])


def test_mobility_and_impulses(twins):
    robot, model, data, q, _, _ = twins
    world, local = (
        pin.computeFrameJacobian(model, data, q, model.getFrameId('tool0'), axes)
        for axes in AXES.values()
    )
    inverse, along = pin.computeMinverse(model, data, q), np.array([0.6, 0, 0.8]) @ world[:3]
    for motion, rows in (('all', world), ('linear', world[:3]), ('angular', world[3:])):
        expected = np.sqrt(np.linalg.det(rows @ rows.T))
        assert_close(robot.manipulability(q, 'tool0', motion), expected)
    assert_close(robot.effective_mass(q, 'tool0', [3, 0, 4]), 1 / (along @ inverse @ along))
    assert_close(robot.velocity_jump(q, {'tool0': WRENCH}), inverse @ local.T @ WRENCH)


def test_effective_mass_of_a_slider():
    robot = Robot.from_urdf(urdf(link('cart', 2.0), joint('rail', 'base', 'cart', 'prismatic')))
    masses = [robot.effective_mass([0], 'cart', way) for way in ([0, 1, 0], [1, 1, 0], [1, 0, 0])]
    assert masses == pytest.approx([2, 4, np.inf])


@pytest.mark.parametrize('seed', range(2))
def test_mimic_joints_and_hybrid_dynamics(seed):
    text = random_urdf(seed, mimic=True)
    robot = Robot.from_urdf(text, backend='python')
    oracle, (q, v, a) = Oracle(text, robot.joint_names), random_state(robot, seed)
    behind, ahead = (oracle.jacobian(q + t * v, 'link6', 'world') for t in (-1e-6, 1e-6))
    assert_close(robot.jacobian_derivative(q, v, 'link6'), (ahead - behind) / 2e-6, 1e-7)
    tau, known = oracle.inverse_dynamics(q, v, a), np.arange(robot.nv) % 2 == 0
    found = robot.hybrid_dynamics(q, v, a * known, tau * ~known, robot.joint_names[::2])
    assert_close(found, (a, tau))


@pytest.mark.parametrize('rows', [0, 3])
def test_a_batch_equals_its_rows(rows, backend):
    robot = Robot.from_urdf(ARM, backend=backend)
    states = random_state(robot, rows=(rows,))
    for call in (
        lambda q, v, a: robot.inverse_mass_matrix(q),
        lambda q, v, a: robot.center_of_mass(q),
        lambda q, v, a: robot.center_of_mass_jacobian(q),
        lambda q, v, a: robot.momentum(q, v),
        lambda q, v, a: robot.integrate(q, v),
        lambda q, v, a: robot.link_velocity(q, [1, 2], 'fore'),
        lambda q, v, a: robot.link_acceleration(q, v, a, 'fore', 'local'),
        lambda q, v, a: robot.joint_wrench(q, v, a, 'elbow', {'fore': WRENCH}),
        lambda q, v, a: robot.manipulability(q, 'fore'),
        lambda q, v, a: robot.effective_mass(q, 'fore', [1, 0, 1]),
        lambda q, v, a: robot.velocity_jump(q, {'fore': WRENCH}),
        lambda q, v, a: robot.hybrid_dynamics(q, v, a, v, ['elbow'])[1],
    ):
        batch = call(*states)
        assert batch.shape == (rows, *np.shape(call(*np.ones((3, 2)))))
        for row in range(rows):
            assert_close(batch[row], call(*states[:, row]), 1e-13)


@pytest.mark.parametrize(
    ('call', 'cause'),
    [
        (lambda robot: robot.center_of_mass([0]), 'no mass'),
        (lambda robot: robot.inverse_mass_matrix([0]), "'j' moves no mass"),
        (lambda robot: robot.hybrid_dynamics([0], [0], [0], [0], []), "'j' moves no mass"),
        (lambda robot: robot.hybrid_dynamics([0], [0], [0], [0], ['k']), "unknown joint 'k'"),
        (lambda robot: robot.joint_wrench([0], [0], [0], 'tip'), "unknown joint 'tip'"),
        (lambda robot: robot.effective_mass([0], 'tip', [0, 0, 0]), 'direction'),
        (lambda robot: robot.manipulability([0], 'tip', 'turning'), 'linear, angular'),
        (lambda robot: robot.with_spring('j', -1), 'stiffness'),
    ],
)
def test_errors_name_their_cause(call, cause):
    robot = Robot.from_urdf(urdf('<link name="tip"/>', joint('j', 'base', 'tip')), backend='python')
    with pytest.raises(RobodynError, match=cause):
        call(robot)
