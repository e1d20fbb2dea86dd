"""A reference brakes, stays inside the joint limits, and does not push once it stands still."""

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.control.trajectory_effort import trajectory_effort
from robodyn_ros.motion.trajectory import Spline, Waypoint, Waypoints
from support.pipeline import Rig
from support.robots import ARM, assert_close

ROBOT = Robot.from_urdf(ARM, backend='python')
Q, REST = np.array([[0.3, -0.8], [0.0, 0.0]])
ENABLED = {'joints': ['shoulder', 'elbow'], 'terms': ['inertia', 'coriolis', 'gravity']}
ENABLED |= {'commands.enabled': True, 'state_timeout': 1e3, 'reference_source': 'trajectory'}
STEP = 1e-3


def samples(rig, seconds):
    """Positions, velocities and accelerations."""
    rows = []
    for _ in range(round(seconds / STEP)):
        rig.wait(STEP)
        reference = rig.reference()
        rows.append([reference.position, reference.velocity, reference.acceleration])
    return np.swapaxes(rows, 0, 1)


def assert_consistent(q, v, a):
    assert_close(np.gradient(q, STEP, axis=0)[1:-1], v[1:-1], 1e-2)
    assert_close(v[0] + STEP * np.cumsum(a, axis=0), v, 2e-2)


@pytest.mark.parametrize(
    'limits', [{}, {'commands.effort_limits': [9, 3]}, {'commands.torque_rate_limit': 5}]
)
def test_a_stop_brakes_along_the_path_within_the_limits(limits):
    rig, speed = Rig(ENABLED | limits), np.array([1.9, -0.6])
    rig.tick(Q - [3, 0])
    rig.follow((0, Q - [3, 0], speed), (2.9, Q - [3, 0] + 2.9 * speed, speed))
    start = samples(rig, 0.2)[0, -1]
    rig.pipeline.take_trajectory(None, None)
    first = samples(rig, 0.1)
    rig.pipeline.take_trajectory(None, None)  # A second stop changes nothing.
    q, v, a = np.concatenate([first, samples(rig, 2.5)], axis=1)
    assert_consistent(q, v, a)
    assert_close(v[0], speed, 1e-3)
    assert not v[-1].any()
    assert_close((q - start) @ [0.6, 1.9], np.zeros(len(q)))
    assert (np.diff(q[:, 0]) >= 0).all()
    assert np.abs(a).max() <= 10 + 1e-9
    torque = a @ ROBOT.mass_matrix(Q - [3, 0])
    assert (np.abs(torque + ROBOT.gravity_torque(q[0])) <= rig.pipeline.arm.effort_limits).all()
    assert np.abs(np.diff(torque, axis=0)).max() <= STEP * rig.pipeline.arm.torque_rate_limits[0]
    assert limits or q[-1, 0] - start[0] < 0.28


@pytest.mark.parametrize('side', [1, -1])
@pytest.mark.parametrize('beyond', [0.001, 0.2, 1.0])
def test_the_reference_comes_to_rest_at_a_limit_and_rejoins_the_path(side, beyond):
    rig, start = Rig(ENABLED), np.array([2.0 * side, 0.0])
    rig.tick(start)
    far = [(3 + beyond) * side, 1.0]
    rig.follow((0, start, REST, REST), (1.5, far, REST, REST), (3, start, REST, REST))
    q, v, a = samples(rig, 3.1)
    assert np.abs(q[:, 0]).max() == pytest.approx(3, abs=1e-9)
    assert_consistent(q, v, a)
    assert np.abs(a).max() < 15
    assert_close([q[1499, 1], *q[-1]], [1.0, *start])


@pytest.mark.parametrize('clearance', [0.0, 0.01])
def test_a_path_that_starts_at_a_limit_still_brakes_when_it_comes_back(clearance):
    rig, start = Rig(ENABLED), np.array([3 - clearance, 0.0])
    rig.tick(start)
    rig.follow((0, start, REST, REST), (1.5, [2, 0], REST, REST), (3, [3.6, 0], REST, REST))
    q, v, a = samples(rig, 3.1)
    assert_close([q[0], q[-1]], [start, [3, 0]], 1e-6)
    assert_consistent(q, v, a)
    assert np.abs(a).max() < 15


def test_a_joint_that_starts_past_its_limit_gets_no_farther_and_may_come_back():
    rig = Rig(ENABLED)
    rig.tick([3.05, 0])
    rig.follow((1, [3.3, 0], REST), (2, [2.5, 0], REST))
    q = samples(rig, 2.1)[0, :, 0]
    assert (q[0], q.max(), q[-1]) == pytest.approx((3.05, 3.05, 2.5))


@pytest.mark.parametrize(
    'points',
    [
        [(0, Q), (1, Q), (1.1, Q + 0.7)],
        [(0, Q, REST, REST), (0.25, Q + 1, REST, REST)],
        [(0.02, Q + 0.11)] * 1 + [(0.03, Q + 0.2)],
    ],
    ids=['linear', 'between points at rest', 'short'],
)
def test_a_trajectory_that_is_too_fast_is_refused_before_it_starts(points):
    rig = Rig(ENABLED)
    rig.tick(Q)
    with pytest.raises(RobodynError, match=r"faster than commands.max_speeds.*'shoulder'"):
        rig.follow(*points)
    assert rig.pipeline.supervisor.mode.name == 'hold'
    rig.set({'commands.max_speeds': 10})
    rig.follow(*points)


@pytest.mark.parametrize('seed', range(5))
def test_the_extremes_of_a_spline_are_those_of_its_samples(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(0.2, 1, 6))
    spline = Spline(times, random.normal(size=(3, 6, 2)), list(random.integers(1, 4, 6)))
    q, v, _ = np.swapaxes([spline.sample(t) for t in np.linspace(times[0], times[-1], 9000)], 0, 1)
    assert_close(spline.extremes(), [q.min(axis=0), q.max(axis=0), np.abs(v).max(axis=0)], 2e-3)


def test_a_controllers_last_point_pushes_no_longer_than_it_moves():
    rig = Rig(ENABLED | {'reference_source': 'controller_state', 'commands.torque_rate_limit': 1e9})
    rig.tick(Q)
    for q, v, a in [(Q - 0.01, [0.1, 0.1], [-2, -2]), (Q, REST, [-2, -2]), (Q, REST, REST)]:
        rig.pipeline.take_controller_state(rig.names, Waypoint(0, q, v, [-2.0, -2.0]), rig.now)
        assert_close(rig.tick(Q)[1], ROBOT.inverse_dynamics(Q, REST, a))


@pytest.mark.parametrize(
    ('calibrated', 'scale', 'warns'),
    [(1.0, [], False), (1.0, [0.1], True), (0.1, [], True), (0.1, [1.0], False)],
)
def test_efforts_for_a_driver_in_another_unit_come_with_a_warning(
    tmp_path, calibrated, scale, warns
):
    path = tmp_path / 'c.yaml'
    path.write_text(f'joints: {{elbow: {{scale: {calibrated}}}}}')
    arm = Rig(ENABLED | {'calibration': str(path), 'commands.scale': scale}).pipeline.arm
    checked = Waypoints.checked(arm.names, [Waypoint(1, Q, REST, REST)], arm.names)
    _, problems = trajectory_effort(arm, checked, dict(zip(arm.names, Q, strict=True)))
    assert ('trajectory.unscaled' in [problem.code for problem in problems]) == warns


def test_the_last_effort_of_a_trajectory_that_ends_at_rest_only_holds():
    arm = Rig(ENABLED).pipeline.arm
    points = [Waypoint(0, Q, REST, [2.0, 2.0]), Waypoint(1, Q + 0.5, REST, [-2.0, -2.0])]
    checked = Waypoints.checked(arm.names, points, arm.names)
    efforts, _ = trajectory_effort(arm, checked, dict(zip(arm.names, Q, strict=True)))
    assert_close(efforts, [ROBOT.inverse_dynamics(Q, REST, [2, 2]), ROBOT.gravity_torque(Q + 0.5)])
