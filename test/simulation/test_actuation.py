"""Actuators, stiff drives and stated accuracy."""

import numpy as np
import pytest

from robodyn_ros import Acceleration, Locked, Motor, Passive, RobodynError, Robot, Servo, Velocity
from support.oracle import Oracle
from support.robots import ARM, ARM_PARTS, assert_close, joint, link, urdf

Q, V = [0.3, -0.5], [1.0, 2.0]


def slider(mass=2.0, damping=0, friction=0, backend='auto'):
    more = f'<limit effort="9"/><dynamics damping="{damping}" friction="{friction}"/>'
    rail = joint('rail', 'base', 'cart', 'prismatic', more=more)
    return Robot.from_urdf(urdf(link('cart', mass), rail), backend=backend)


def arm_with_finger(inertia):
    finger = link('finger', inertia * 1e4, (0.01, 0, 0), (inertia,) * 3)
    knuckle = joint('knuckle', 'fore', 'finger', more='<dynamics damping="0.1" friction="0.02"/>')
    return Robot.from_urdf(urdf(*ARM_PARTS, finger, knuckle))


def codes(result):
    return [problem.code for problem in result.problems]


def test_a_locked_joint_is_a_held_one(backend):
    robot = Robot.from_urdf(ARM, backend=backend)
    result = robot.simulate(Q, V, 0.1, torque=[1, 50], actuators={'elbow': Locked()})
    held = robot.with_joints(['shoulder'], {'elbow': Q[1]}).simulate(Q[:1], V[:1], 0.1, torque=[1])
    assert_close(result.position[:, :1], held.position)
    assert (result.position[:, 1] == Q[1]).all()


@pytest.mark.parametrize(
    'actuator', [Velocity(lambda t: 2 * np.cos(5 * t)), Acceleration(lambda t: -10 * np.sin(5 * t))]
)
def test_a_prescribed_motion_is_followed_with_the_torque_that_it_takes(actuator):
    robot, options = (
        Robot.from_urdf(ARM),
        {'actuators': {'elbow': actuator}, 'energy_balance': True},
    )
    result = robot.simulate(Q, V, 0.4, **options)
    assert_close(result.position[:, 1], Q[1] + 0.4 * np.sin(5 * result.time))
    state = (result.position[-1], result.velocity[-1], result.torque[-1])
    assert_close(Oracle(ARM, robot.joint_names).forward_dynamics(*state)[1], -10 * np.sin(2), 1e-6)
    assert not result.torque[:, 0].any()
    assert np.abs(result.balance.residual).max() < 1e-8 < np.abs(result.balance.work).max()
    ends = [robot.simulate(Q, V, 0.4, h, **options).velocity[-1, 0] for h in (4e-3, 2e-3, 1e-3)]
    assert np.log2((ends[0] - ends[1]) / (ends[1] - ends[2])) == pytest.approx(4, abs=0.3)


def test_a_jump_in_a_prescribed_velocity_is_not_lost():
    jumping = Velocity(lambda t: float(t >= 0.3) + float(t > 0.7))
    result = slider().simulate([0], [5], 1, 0.1, actuators={'rail': jumping})
    assert_close(result.velocity[[0, 2, 4, 10], 0], [0, 0, 1, 2])


@pytest.mark.parametrize('torque', [None, lambda t, q, v: [0, 0]])
def test_gravity_compensation_holds_all_but_passive_joints(torque):
    robot, options = Robot.from_urdf(ARM), {'torque': torque, 'gravity_compensation': True}
    held = robot.simulate(Q, [0, 0], 0.1, **options)
    assert_close(held.position[-1], Q)
    assert_close(held.torque[-1], robot.gravity_torque(Q))
    limp = dict.fromkeys(robot.joint_names, Passive())
    fallen = robot.simulate(Q, V, 0.1, actuators=limp, **options)
    assert_close(fallen.position, robot.simulate(Q, V, 0.1).position)


def test_a_servo_is_a_damped_oscillator_until_it_saturates():
    result = slider().simulate([0], [0], actuators={'rail': Servo(0.1, kp=50, kd=20)})
    assert_close(
        result.position[:, 0], 0.1 - 0.1 * (1 + 5 * result.time) * np.exp(-5 * result.time)
    )
    result = slider().simulate([0], [0], actuators={'rail': Servo(100, kp=50)})
    assert_close(result.velocity[:, 0], 4.5 * result.time)


@pytest.mark.parametrize(('inductance', 'tolerance'), [(0.02, 1e-6), (1e-4, 1e-6), (1e-7, 1e-4)])
def test_a_motor_follows_its_linear_equations(inductance, tolerance):
    expm = pytest.importorskip('scipy.linalg').expm
    motor = Motor(
        12, 0.05, 2.0, inductance, gear_ratio=100, rotor_inertia=1e-4, back_emf_constant=0.06
    )
    result = slider().simulate([0], [0], 0.2, actuators={'rail': motor}, energy_balance=True)
    system = [[0, 5 / 3, 0], [-6 / inductance, -2 / inductance, 12 / inductance], [0, 0, 0]]
    speed, current, _ = expm(0.2 * np.array(system)) @ [0, 0, 1]
    assert_close(result.velocity[-1, 0], speed, tolerance)
    assert_close(result.current['rail'][-1], current, tolerance)
    assert_close(result.torque[-1, 0], 5 * current, tolerance)
    assert_close(result.balance.work[-1], 1.5 * speed**2, tolerance)


@pytest.mark.parametrize('inductance', [0, 0.01])
def test_a_motor_saturates(inductance):
    motor = Motor(48, 0.05, 2.0, inductance, gear_ratio=100, voltage_limit=12, current_limit=2)
    result = slider().simulate([0], [0], 4, actuators={'rail': motor})
    assert result.current['rail'].max() == 2
    assert_close(result.velocity[200] - result.velocity[100], [0.1 * 10 / 2])
    assert_close(result.velocity[-1], [12 / 5], 1e-6)


@pytest.mark.parametrize('torque', [[1.0], lambda t, q, v: [1.0]])
@pytest.mark.parametrize(
    ('damping', 'method'), [(2e4, 'RK4'), (1e6, 'implicit'), (1e12, 'implicit')]
)
def test_stiff_damping_settles_where_it_should(damping, method, torque, backend):
    robot = slider(damping=damping, backend=backend)
    result = robot.simulate([0], [1], 0.02, torque=torque, energy_balance=True)
    (problem,) = result.problems
    assert problem.code == 'sim.stiff'
    assert method in problem.message
    assert "'rail'" in problem.message
    assert result.time.tolist() == [1e-3 * index for index in range(21)]
    assert result.velocity[-1, 0] == pytest.approx(1 / damping, rel=1e-6)
    assert result.position[-1, 0] == pytest.approx(2.02 / damping, rel=1e-3)


@pytest.mark.parametrize(('force', 'speed'), [(0.5, 0.01 * np.arctanh(0.5)), (3.0, 2000.0)])
def test_friction_on_a_light_link_sticks_and_slips(force, speed):
    result = slider(1e-6, 1e-3, friction=1).simulate([0], [-1], 0.1, torque=[force])
    assert result.velocity[-1, 0] == pytest.approx(speed, rel=1e-3)


@pytest.mark.parametrize('inertia', [1e-4, 1e-6, 1e-9])
def test_an_arm_with_a_stiff_finger_agrees_with_radau(inertia):
    solve_ivp = pytest.importorskip('scipy.integrate').solve_ivp
    robot, start, tau = arm_with_finger(inertia), [*Q, 0, *V, 0], [1, 0, 0.05]

    def slope(t, x):
        return [*x[3:], *robot.forward_dynamics(x[:3], x[3:], tau)]

    expected = solve_ivp(slope, (0, 0.3), start, 'Radau', rtol=1e-9, atol=1e-11).y[:3, -1]
    result = robot.simulate(start[:3], start[3:], 0.3, torque=tau, energy_balance=True)
    assert_close(result.position[-1], expected, 1e-4)
    assert np.abs(result.balance.residual).max() < 1e-4


def test_stiff_springs_and_servos_stay_bounded():
    robot = slider(1e-6).with_spring('rail', 1e6, rest_position=0.1)
    assert robot.simulate([0], [0], 0.05).position[-1] == pytest.approx([0.1])
    servo = Servo(0.1, kp=1e4, kd=100, effort_limit=np.inf)
    result = slider(1e-6).simulate([0], [0], 0.01, actuators={'rail': servo})
    assert result.position[-1] == pytest.approx([0.1 - 0.1 / np.e], rel=1e-3)


def test_stiffness_that_grows_with_the_pose_is_caught():
    # The slider draws the mass in to the damped axis.
    text = urdf(
        '<link name="hub"/>',
        link('weight', 1.0, (0, 0, 0), (1e-5,) * 3),
        joint('turn', 'base', 'hub', axis=(0, 0, 1), more='<dynamics damping="0.1"/>'),
        joint('slide', 'hub', 'weight', 'prismatic', (0, 0, 0), axis=(1, 0, 0), more=''),
    )
    inward = {'slide': Velocity(lambda t: -5 * np.exp(-10 * t))}
    result = Robot.from_urdf(text).simulate([0, 0.5], [1, 0], 2, actuators=inward)
    assert codes(result) == ['sim.stiff']
    assert abs(result.velocity[-1, 0]) < 1e-6


@pytest.mark.parametrize('options', [{'torque': [1e300, 0]}, {'duration': 500, 'step': 1}])
def test_what_is_not_stiffness_still_diverges(options):
    robot = Robot.from_urdf(ARM, calibration={'joints': {'elbow': {'damping': 0.1}}})
    assert robot.simulate(Q, V, **options).diverged


def test_the_error_estimate_bounds_the_error_closely():
    robot = Robot.from_urdf(ARM)
    exact = robot.simulate(Q, V, 1, 1e-4, every=100)
    result = robot.simulate(Q, V, 1, 1e-2, estimate_error=True)
    assert (result.position == robot.simulate(Q, V, 1, 1e-2).position).all()
    for name, estimate in result.error._asdict().items():
        assert 1 < estimate / np.abs(getattr(result, name) - getattr(exact, name)).max() < 3


@pytest.mark.parametrize(('step', 'tolerance'), [(0.01, 1e-4), (0.01, 1e-9), (0.5, 1e-6)])
def test_a_tolerance_is_met(step, tolerance):
    robot = Robot.from_urdf(ARM)
    result = robot.simulate(Q, V, 1, step, tolerance=tolerance)
    exact = robot.simulate(Q, V, 1, 2e-5, every=round(step / 2e-5))
    assert np.abs(result.velocity - exact.velocity).max() <= max(result.error) <= tolerance
    assert step / result.substeps > 1e-4


@pytest.mark.parametrize(
    ('options', 'cause'), [({}, 'do not help'), ({'max_steps': 99}, 'max_steps')]
)
def test_a_tolerance_that_cannot_be_met_is_reported(options, cause):
    result = Robot.from_urdf(ARM).simulate(Q, V, 0.1, 0.01, tolerance=1e-30, **options)
    assert codes(result) == ['sim.tolerance']
    assert cause in result.problems[0].message


def test_max_steps_counts_the_parts_of_steps():
    with pytest.raises(RobodynError, match='16000 steps'):
        slider(damping=1e6).simulate([0], [0], max_steps=2000)


@pytest.mark.parametrize(
    ('actuators', 'cause'),
    [
        (lambda: {'knee': Locked()}, "unknown joint 'knee'"),
        (lambda: {'rail': Locked}, 'none of'),
        (lambda: [Locked()], 'actuators must be'),
        (lambda: {'rail': Servo(0, kp=-1)}, 'Servo.kp'),
        (lambda: {'rail': Motor(1, 0.1, resistance=0)}, 'Motor.resistance'),
        (lambda: {'rail': Velocity('fast')}, 'Velocity.velocity'),
        (lambda: {'rail': Velocity(lambda t: [1, 2])}, "'rail'.*one number"),
        (lambda: {'rail': Velocity(lambda t: np.nan)}, "'rail'.*finite"),
    ],
)
def test_bad_actuators_are_named(actuators, cause):
    with pytest.raises(RobodynError, match=cause):
        slider(backend='python').simulate([0], [0], actuators=actuators())
