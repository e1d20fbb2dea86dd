from dataclasses import replace

import numpy as np
import pytest
import yaml

from robodyn_ros import RobodynError, Robot
from robodyn_ros.estimation.collision import CollisionMonitor, State, TareError
from robodyn_ros.estimation.collision.wrench import WrenchEstimator
from robodyn_ros.model.drive import DRIVE_FIELDS
from robodyn_ros.model.joints import Limits
from support.data import example_urdf
from support.logs import ARM, JOINTS, sway
from support.pipeline import Rig

DRIVES = {
    joint: {'damping': 1.0, 'friction': 0.5, 'friction_speed': 0.1, 'rotor_inertia': 0.1}
    for joint in JOINTS
}
POSE, REST = np.array([0.3, -0.5, 1.0, 0.4]), np.zeros(4)


def tuned(joints=DRIVES, backend='auto', **thresholds):
    model = Robot.from_urdf(ARM, calibration={'joints': joints}).model
    model = model.with_joint_values(thresholds=thresholds or {'bump': (1.0, 0.0, 0.0, 0.0)})
    return Robot(model, backend).with_joints(JOINTS)


def feed(monitor, robot, time, external=0.0, still=False, noise=0.0):
    """Returns the state and the external torque after each sample."""
    q, v, a = (np.tile(x, (len(time), 1)) for x in (POSE, REST, REST)) if still else sway(time)
    scale = [joint.scale for joint in robot.model.coordinate_joints()]
    effort = robot.predicted_effort(q, v, a) - np.multiply(external, scale)
    v = v + np.random.default_rng(0).normal(0.0, noise, v.shape)
    states, torques = [], []
    for sample in zip(time, q, v, effort, strict=True):
        monitor.update(*sample)
        states.append(monitor.state)
        torques.append(monitor.external_torque)
    return np.array(states), np.array(torques)


def pulse(time, start, end, torque):
    return np.outer((time >= start) & (time < end), torque)


def test_it_is_the_textbook_momentum_observer():
    """r = K (p - ∫(τ + Cᵀv - g + r)), integrated finely, then the same second filter."""
    robot, time = tuned().rigid(), np.arange(0.0, 0.8, 1e-4)
    external = pulse(time, 0.4, 0.6, [1.0, -3.0, 2.0, 0.5])
    q, v, a = sway(time)
    momentum = np.einsum('nij,nj->ni', robot.mass_matrix(q), v)
    rate = robot.inverse_dynamics(q, v, a) - external - robot.gravity_torque(q)
    rate += np.einsum('nji,nj->ni', robot.coriolis_matrix(q, v), v)
    integral, smooth, expected = momentum[0].copy(), np.zeros(4), []
    for p, known in zip(momentum, rate, strict=True):
        residual = 100.0 * (p - integral)
        integral += 1e-4 * (known + residual)
        smooth = smooth + 1e-4 * 50.0 * (residual - smooth)
        expected.append(smooth)
    _, torques = feed(CollisionMonitor(robot), robot, time, external)
    np.testing.assert_allclose(torques, expected, atol=0.02)


@pytest.mark.parametrize('kind', [float, str])
def test_lists_and_arrays_give_the_same_torque_as_an_array_or_as_floats(backend, kind):
    robot, time = tuned(backend=backend), np.arange(0.0, 0.1, 0.002)
    q, v, _ = sway(time)
    of_arrays, of_lists = CollisionMonitor(robot), CollisionMonitor(robot)
    reused = [], [], []
    for stamp, *sample in zip(time, q, v, 3.0 * q, strict=True):
        for own, values in zip(reused, sample, strict=True):
            own[:] = map(kind, values.tolist())
        assert of_arrays.update(stamp, *sample) == of_lists.update(stamp, *reused)
        assert of_lists.external_floats() == tuple(of_arrays.external_torque)
    assert all(of_lists.external_floats())


def test_an_event_has_its_time_joints_link_and_peak(backend):
    readings = {joint: DRIVES[joint] | {'scale': -0.1, 'offset': 2.0} for joint in JOINTS}
    robot, time = tuned(readings, backend), np.arange(0.0, 2.0, 0.002)
    monitor = CollisionMonitor(robot)
    states, _ = feed(monitor, robot, time, pulse(time, 1.0, 1.3, [0.2, -6.0, -3.0, 0.0]))
    [event] = monitor.take_events()
    assert (event.link, event.joints) == ('forearm', ('lift', 'elbow'))
    assert (event.start, event.end) == pytest.approx((1.01, 1.355), abs=0.006)
    assert event.peak == pytest.approx(6.0, rel=0.01)
    assert states[[0, 100, 200, 550, 999]].tolist() == [0, 0, 1, 2, 1]
    assert (monitor.latched, monitor.event, monitor.take_events()) == (True, event, [])
    np.testing.assert_allclose(
        monitor.predicted_effort, robot.predicted_effort(*sway(time))[-1], atol=0.15
    )
    monitor.reset()
    assert (monitor.latched, monitor.event) == (False, None)


def test_a_sharp_knock_and_a_slow_push_are_both_caught():
    robot = tuned(push=(1.0, 0, 0, 0), knock=(2.0, 0, 0, 0))
    time, monitor = np.arange(0.0, 6.0, 0.001), CollisionMonitor(robot)
    ramp = np.outer(np.clip(time - 2.0, 0.0, None) / 2, [0.0, 1.0, 0.0, 0.0])
    feed(monitor, robot, time, pulse(time, 1.0, 1.005, [8.0, 0.0, 0.0, 0.0]) + ramp)
    [knock] = monitor.take_events()
    assert (knock.start, monitor.event.start) == pytest.approx((1.003, 4.077), abs=0.003)
    monitor.reset()
    assert monitor.latched


def test_a_torque_that_hovers_at_the_threshold_is_one_event():
    robot, time = tuned(), np.arange(0.0, 3.0, 0.002)
    monitor = CollisionMonitor(robot)
    feed(
        monitor,
        robot,
        time,
        pulse(time, 1, 2, [1, 0, 0, 0]) * (1 + 0.2 * np.sin(30 * time))[:, None],
    )
    assert len(monitor.take_events()) == 1


def test_thresholds_widen_at_rest_and_with_speed():
    robot, time = tuned(bump=(1.0, 2.0, 0.0, 5.0)), np.arange(0.0, 1.0, 0.002)
    monitor = CollisionMonitor(robot)
    assert State.CONTACT not in feed(monitor, robot, time, 4.0, still=True)[0]
    np.testing.assert_allclose(monitor.thresholds[1], 6.0)
    for stamp in time + 5.0:
        monitor.update(stamp, POSE, [0.5, 0.5, -1.5, 0.0], REST)
    np.testing.assert_allclose(monitor.thresholds[1], [2.0, 2.0, 4.0, 6.0], atol=0.01)


def test_a_coupled_drive_at_rest_widens_both_of_its_joints():
    calibration = {'joints': {'wrist': {'friction': 1.0}}, 'coupling': {'wrist': {'elbow': 1.0}}}
    model = Robot.from_urdf(ARM, calibration=calibration).model
    monitor = CollisionMonitor(
        Robot(model.with_joint_values(thresholds={'bump': (1, 0, 0, 5)})).with_joints(JOINTS)
    )
    for stamp in (0.0, 0.01):
        monitor.update(stamp, POSE, [1.0, 1.0, 1.0, -1.0], REST)
    np.testing.assert_allclose(monitor.thresholds[1], [1.0, 1.0, 6.0, 6.0], atol=0.01)


@pytest.mark.parametrize('seed', range(4))
def test_uneven_steps_duplicates_gaps_and_restarts_raise_no_event(seed):
    rng, robot = np.random.default_rng(seed), tuned()
    steps = rng.choice(
        [0.0, 1e-6, 0.001, 0.004, -0.002, 0.06], 3000, p=[0.1, 0.1, 0.5, 0.27, 0.02, 0.01]
    )
    steps[[1000, 2000]] = 3.0, -5.0
    monitor = CollisionMonitor(robot)
    states, _ = feed(monitor, robot, 1.7e9 * (seed % 2) + np.cumsum(steps), noise=0.001)
    assert states[[999, 1001, 1999, 2001, -1]].tolist() == [1, 0, 1, 0, 1]
    assert not monitor.latched


def test_an_angle_that_wraps_raises_no_event():
    robot, time = tuned().with_gravity((9.81, 0.0, 0.0)), np.arange(0.0, 3.0, 0.01)
    monitor, (q, v, a) = CollisionMonitor(robot), sway(time)
    wrapped = (q + np.pi) % (2 * np.pi) - np.pi
    for sample in zip(time, wrapped, v, robot.predicted_effort(q, v, a), strict=True):
        monitor.update(*sample)
    assert np.ptp(wrapped[:, 0]) > 6.0
    assert (monitor.state, monitor.latched) == (State.CLEAR, False)


@pytest.mark.parametrize('rate', [5.0, 30.0])
def test_a_slow_driver_is_followed(rate):
    robot = tuned()
    states, torques = feed(CollisionMonitor(robot), robot, np.arange(50) / rate, 0.5, still=True)
    assert states[-1] == State.CLEAR
    np.testing.assert_allclose(torques[-1], 0.5)


def test_it_is_never_clear_without_grounds():
    robot, time = tuned(), np.arange(0.0, 0.5, 0.01)
    monitor = CollisionMonitor(robot)
    assert (monitor.state, monitor.reason) == (State.UNKNOWN, 'no joint state has arrived')
    spoilers = {
        'no effort for pan, lift': lambda: monitor.update(0.5, POSE, REST, []),
        'no effort for elbow': lambda: monitor.update(0.5, POSE, REST, [0, 0, np.nan, 0]),
        'no velocity for pan': lambda: monitor.update(0.5, POSE, [1e300, 0, 0, 0], REST),
        'no stamp': lambda: monitor.update(np.nan, POSE, REST, REST),
        'stale': lambda: monitor.interrupt('stale'),
        'do not advance': lambda: [monitor.update(0.49, POSE, REST, REST) for _ in range(100)],
    }
    for reason, spoil in spoilers.items():
        assert (feed(monitor, robot, time)[0][-1], monitor.reason) == (State.CLEAR, '')
        spoil()
        assert monitor.state == State.UNKNOWN
        assert reason in monitor.reason
    monitor.set_robot(Robot(robot.model.with_joint_values(thresholds={})))
    states, torques = feed(monitor, robot, time, 3.0)
    assert set(states) == {State.UNKNOWN}
    assert 'no collision thresholds' in monitor.reason
    np.testing.assert_allclose(torques[-1], 3.0, atol=0.05)
    with pytest.raises(RobodynError, match='position has 1 values'):
        monitor.update(1.0, [0.0], REST, REST)


@pytest.mark.parametrize(
    'name', ['friction', 'damping', 'rotor_inertia', 'stiffness', 'position_offset']
)
def test_a_calibration_that_changes_only_a_drive_clears_the_tare(name):
    robot, time = tuned(backend='python'), np.arange(0.0, 1.0, 0.01)
    monitor = CollisionMonitor(robot)
    feed(monitor, robot, time, 0.6, still=True)
    monitor.tare()
    robot = tuned({joint: drive | {name: 0.2} for joint, drive in DRIVES.items()}, 'python')
    monitor.set_robot(robot)
    assert monitor.state is State.UNKNOWN
    np.testing.assert_allclose(feed(monitor, robot, time + 1, 0.6, still=True)[1][-1], 0.6)


def test_tare_zeroes_at_rest_only_and_a_payload_clears_it():
    robot, time = tuned(), np.arange(0.0, 1.0, 0.01)
    monitor = CollisionMonitor(robot)
    for cause, motion in (('moves', {}), ('contact', {'still': True, 'external': 3.0})):
        feed(monitor, robot, time, **motion)
        with pytest.raises(TareError, match=cause):
            monitor.tare()
    feed(monitor, robot, time, 0.6, still=True)
    np.testing.assert_allclose(monitor.tare(), 0.6)
    np.testing.assert_allclose(monitor.predicted_effort, robot.gravity_torque(POSE) - 0.6)
    monitor.set_robot(robot.with_joints(JOINTS, {'grip': 0.01}))
    np.testing.assert_allclose(feed(monitor, robot, time + 1, 0.6, still=True)[1], 0.0, atol=1e-9)
    monitor.set_robot(loaded := robot.with_payload('hand', 1.0))
    torques = feed(monitor, loaded, np.arange(2.0, 3.0, 0.01), 0.6, still=True)[1]
    np.testing.assert_allclose(torques[60:], 0.6)


def test_swapping_the_robot_in_motion_raises_no_event():
    robot, time = tuned(), np.arange(0.0, 0.5, 0.002)
    monitor = CollisionMonitor(robot)
    feed(monitor, robot, time)
    swaps = [
        (tuned(backend='python'), State.CLEAR),
        (robot.with_joints(JOINTS, {'grip': 0.1}), State.CLEAR),
        (robot.with_payload('hand', 5.0), State.CLEAR),
    ]
    for count, (other, first_state) in enumerate(swaps, 1):
        monitor.set_robot(other)
        states, _ = feed(monitor, other, time + count / 2)
        assert (states[0], states[-1], monitor.latched) == (first_state, State.CLEAR, False)


def test_reloading_a_calibration_that_only_adds_an_effort_cutoff_is_no_collision(tmp_path):
    thresholds = {'collision': {joint: {'bump': 1.0} for joint in JOINTS}}
    cutoffs = {'joints': {joint: {'effort_cutoff': 10.0} for joint in JOINTS}}
    effort = tuned().gravity_torque(POSE)
    rig = Rig({'robot_description': ARM, 'joints': list(JOINTS)})
    for index, content in enumerate((thresholds, thresholds | cutoffs, thresholds)):
        path = tmp_path / f'{index}.yaml'
        path.write_text(yaml.safe_dump(content))
        rig.set({'calibration': str(path)})
        for _ in range(40):
            rig.tick(POSE, REST, effort, 0.01)
        monitor = rig.pipeline.watch.monitor
        assert (monitor.state, monitor.latched) == (State.CLEAR, False)


def with_joint(robot, name, **values):
    joints = {**robot.model.joints, name: replace(robot.model.joints[name], **values)}
    return Robot(replace(robot.model, joints=joints), 'python')


@pytest.mark.parametrize(
    ('joint', 'values', 'restarts'),
    [
        *(('lift', {name: 0.25}, True) for name in DRIVE_FIELDS),
        ('grip', {'position_offset': 0.05}, True),
        ('pan', {'origin': np.diag([1.0, -1.0, -1.0, 1.0])}, True),
        ('wrist', {'coupling': {'elbow': 1.0}}, True),
        ('lift', {'thresholds': {'bump': (2.0, 0.0, 0.0, 0.0)}}, False),
        ('lift', {'limits': Limits(effort=5.0)}, False),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else None,
)
def test_whatever_changes_the_predicted_effort_restarts_the_observer(joint, values, restarts):
    robot, time = tuned(backend='python'), np.arange(0.0, 0.5, 0.01)
    monitor = CollisionMonitor(robot)
    feed(monitor, robot, time, 0.6, still=True)
    monitor.tare()
    robot = with_joint(robot, joint, **values)
    monitor.set_robot(robot)
    assert monitor.state is (State.UNKNOWN if restarts else State.CLEAR)
    states, torques = feed(monitor, robot, time + 0.5, 0.6, still=True)
    assert (states[-1], monitor.latched) == (State.CLEAR, False)
    np.testing.assert_allclose(torques[-1], 0.6 if restarts else 0.0, atol=1e-9)


def test_a_driver_that_leaves_out_gravity_and_friction():
    robot, time = tuned(), np.arange(0.0, 1.0, 0.002)
    driver = Robot(robot.model.with_joint_values(friction=0.0)).with_gravity((0, 0, 0))
    monitor = CollisionMonitor(robot, ['inertia', 'coriolis', 'damping', 'spring'])
    assert np.abs(feed(monitor, driver, time)[1]).max() < 0.01


def test_the_drivers_low_pass_is_matched():
    from scipy.signal import lsim

    robot, time = tuned(), np.arange(0.0, 2.0, 0.002)
    q, v, a = sway(time)
    lag = ([2 * np.pi * 10], [1.0, 2 * np.pi * 10])
    effort = np.transpose([lsim(lag, x, time)[1] for x in robot.predicted_effort(q, v, a).T])
    declared = Robot(robot.model.with_joint_values(effort_cutoff=10.0))
    monitors = (
        CollisionMonitor(robot),
        CollisionMonitor(robot, effort_cutoff=10.0),
        CollisionMonitor(declared),
    )
    peaks = np.zeros(3)
    for row in range(100, len(time)):
        for index, monitor in enumerate(monitors):
            monitor.update(time[row], q[row], v[row], effort[row])
            peaks[index] = max(
                peaks[index], np.abs(monitor.external_torque).max() * monitor.is_ready
            )
    assert peaks[1] == peaks[2] < peaks[0] / 50


def test_the_wrench_is_exact_away_from_a_singularity_and_bounded_at_it():
    robot = Robot.from_urdf(example_urdf('ur5_robot.urdf'))
    estimate, wrench = WrenchEstimator(robot, 'tool0'), np.array([10.0, -20.0, 5.0, 1.0, 0.5, -2.0])
    q = np.array([0.3, -1.0, 1.4, -0.8, 1.2, 0.2])
    np.testing.assert_allclose(estimate(q, robot.jacobian(q, 'tool0', 'local').T @ wrench), wrench)
    noise = np.random.default_rng(0).normal(0.0, 0.1, 6)
    for angle in (0.1, 1e-2, 1e-4, 1e-8, 0.0):
        q[[2, 4]] = angle
        torque = robot.jacobian(q, 'tool0', 'local').T @ wrench + noise
        assert np.linalg.norm(estimate(q, torque)) < 2 * np.linalg.norm(wrench)
