"""Hand-guiding and impedance on a calibrated arm in MuJoCo, whose masses are 10% off."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robodyn_ros import RobodynError
from robodyn_ros.control.complying import start_complying, stop_complying
from robodyn_ros.control.modes.compliant import Guide
from robodyn_ros.control.modes.impedance import Impedance
from support.cell import LIFTED, PICK, Cell, calibrated_robot
from support.pipeline import Rig
from support.robots import joint, link, urdf

LIMITS = np.array([2.9, 2.1, 2.9, 2.3, 2.9, 2.1, 3.0])
_LIMIT = '<limit lower="-2" upper="2" effort="50" velocity="3"/>'
SKEWED = urdf(
    link('upper', 2.0),
    link('fore', 2.0),
    '<link name="tool"/>',
    joint('first', 'base', 'upper', axis=(0, 0.6, 0.8), more=_LIMIT),
    joint('second', 'upper', 'fore', axis=(0, 0.8, 0.6), more=_LIMIT),
    joint('mount', 'fore', 'tool', 'fixed', more=''),
)


def complying(kind, changes=None, **options):
    cell = Cell({'collision.reaction': 'stop'} | (changes or {}), **options)
    mode = kind(cell.pipeline.arm)
    mode.compile()
    start_complying(cell.pipeline, mode, False)
    return cell, mode


def recorded(cell, seconds, each=None):
    """The true positions and velocities."""
    rows = []

    def record(time):
        rows.append([cell.plant.data.qpos.copy(), cell.plant.data.qvel.copy()])
        return each and each(time)

    cell.run(seconds, record)
    return np.swapaxes(rows, 0, 1)


def aim(cell, mode, position, turn=(0, 0, 0)):
    """At a position, with the tool's first orientation turned by a rotation vector."""
    first = Rotation.from_matrix(calibrated_robot().pose(PICK, 'tool')[:3, :3])
    quaternion = (Rotation.from_rotvec(turn) * first).as_quat()
    mode.take_target(cell.pipeline.arm, 'world', list(position), quaternion.tolist())
    return quaternion


@pytest.mark.parametrize('is_smooth', [False, True], ids=['with friction', 'without'])
def test_a_guided_arm_moves_under_10_newtons_and_stays_when_let_go(is_smooth):
    terms = {'terms': ['gravity']} if is_smooth else {}
    cell, mode = complying(Guide, terms)
    if is_smooth:
        cell.plant.model.dof_frictionloss = 0.0
    start = cell.plant.position()
    cell.plant.push((0, 6, 8))
    cell.run(0.5)
    assert np.linalg.norm(cell.plant.position() - start) > 0.05
    cell.plant.push((0, 0, 0))
    cell.run(0.7)
    q, _ = recorded(cell, 10.0)
    assert np.ptp(q, axis=0).max() < 5e-3
    assert cell.pipeline.supervisor.mode is mode


@pytest.mark.parametrize('force', [(0, 0, -30), (-30, 0, 0)])
def test_a_guided_arm_cannot_be_pushed_into_a_stop_or_past_its_speed(force):
    cell, mode = complying(Guide)
    cell.plant.push(force)
    q, v = recorded(cell, 3.0)
    assert 0.12 < (LIMITS - np.abs(q)).min() < 0.16
    assert np.abs(v).max() < 1.25
    cell.plant.push((0, 0, 0))
    assert np.ptp(recorded(cell, 0.5)[0], axis=0).max() < 0.03
    assert cell.pipeline.supervisor.mode is mode


def test_a_joint_that_starts_beyond_its_wall_is_not_thrown_out():
    pose = np.r_[PICK[:3], 2.25, PICK[4:]]
    cell, _ = complying(Guide, q=pose)
    assert np.abs(recorded(cell, 0.5)[0] - pose).max() < 5e-3


@pytest.mark.parametrize('source', ['trajectory', 'acceleration'])
def test_leaving_holds_the_new_pose(source):
    gains = {'commands.kp': 0, 'commands.kd': 0} if source == 'acceleration' else {}
    cell, mode = complying(Guide, gains | {'reference_source': source})
    cell.plant.push((0, 15, 0))
    cell.run(0.5)
    cell.plant.push((0, 0, 0))
    left_at = cell.plant.data.qpos.copy()
    stop_complying(cell.pipeline, 'impedance')
    assert not mode.ending
    stop_complying(cell.pipeline, 'guide')
    cell.run(1.5)
    assert mode.ending == 'it was switched off'
    assert cell.pipeline.supervisor.mode.name == 'hold'
    assert np.abs(left_at - PICK).max() > 0.2
    np.testing.assert_allclose(cell.plant.data.qpos, left_at, atol=0.08)
    assert not cell.monitor.latched


def test_references_are_refused_meanwhile_and_a_stale_state_ends_it():
    cell, mode = complying(Guide)
    with pytest.raises(RobodynError, match='until ~/guide is set to false'):
        cell.start_move(LIFTED, 1.0)
    cell.wait(0.3)
    cell.run(0.1)
    assert mode.ending
    assert cell.pipeline.supervisor.mode.name == 'hold'


def test_it_is_refused_with_an_unknown_load_or_where_it_would_not_reach_the_arm():
    cell = Cell()
    cell.plant.grasp(1.5)
    cell.run(0.2)
    with pytest.raises(RobodynError, match='would carry it away'):
        start_complying(cell.pipeline, Guide(cell.pipeline.arm), False)
    for changes, cause in [
        ({'commands.enabled': False}, 'commands are disabled'),
        ({'reference_source': 'controller_state'}, 'keep pushing'),
    ]:
        with pytest.raises(RobodynError, match=cause):
            complying(Guide, changes)


@pytest.mark.parametrize('direction', [*np.eye(3), *-np.eye(3)], ids=str)
def test_10_newtons_deflect_500_newtons_a_metre_by_20_millimetres(direction):
    cell, _ = complying(Impedance)
    start = cell.plant.position()
    cell.plant.push(10 * direction)
    cell.run(1.5)
    np.testing.assert_allclose(cell.plant.position() - start, 0.02 * direction, atol=0.002)


def test_gears_with_less_friction_than_the_calibration_do_not_run_away_along_a_free_axis():
    cell, _ = complying(Impedance, {'compliance.stiffness': [500, 0, 500, 30, 30, 0]})
    cell.plant.model.dof_frictionloss *= 0.75
    cell.plant.push((0, 10, 0))
    cell.run(0.2)
    cell.plant.push((0, 0, 0))
    assert np.abs(recorded(cell, 1.5)[1][-300:]).max() < 5e-3


class SmallArm(Rig):
    """Two joints without friction, under impedance at 500 Hz. Commands come `delay` ticks late."""

    def __init__(self, changes, q=(0.3, 1.0), delay=0):
        values = {'robot_description': SKEWED, 'joints': ['first', 'second'], 'tool': 'tool'}
        values |= {'terms': ['gravity'], 'rate': 500, 'commands.enabled': True}
        super().__init__(values | changes)
        self.robot = self.pipeline.arm.robot
        self.q = np.array(q)
        self.v = np.zeros(2)
        self.commands = [self.tick(q)[1]] * delay
        self.mode = Impedance(self.pipeline.arm)
        start_complying(self.pipeline, self.mode, False)

    def run(self, seconds):
        for _ in range(round(500 * seconds)):
            self.commands.append(self.tick(self.q, self.v, seconds=2e-3)[1])
            self.v += 2e-3 * self.robot.forward_dynamics(self.q, self.v, self.commands.pop(0))
            self.q += 2e-3 * self.v


def test_six_dampers_on_two_joints_do_not_ring_after_a_delay():
    arm = SmallArm({'commands.torque_rate_limit': 1e6}, delay=3)
    arm.v += [0.1, -0.1]
    arm.run(1.0)
    assert arm.pipeline.supervisor.mode is arm.mode
    assert np.abs(arm.v).max() < 1e-3


def test_a_wrench_beyond_the_effort_limit_does_not_drive_a_joint_through_its_wall():
    arm = SmallArm({'reference_timeout': 10, 'commands.effort_limits': 20}, q=(0.3, 1.8))
    twist = np.array([0, 0.8, 0.6])
    for moment in np.linspace(0, 150, 150):
        arm.mode.take_wrench(arm.pipeline.arm, 'tool', [0, 0, 0, *moment * twist], arm.now)
        arm.run(0.01)
        assert arm.q[1] < 1.95
    assert arm.pipeline.supervisor.mode is arm.mode


def test_the_gains_suit_a_slow_driver_from_its_second_state_on():
    arm = SmallArm({})
    arm.tick(arm.q, seconds=0.01)
    arm.tick(arm.q, seconds=0.01)
    early = arm.mode.warning(arm.pipeline.arm)
    for _ in range(100):
        arm.tick(arm.q, seconds=0.01)
    assert 'too light' in early
    assert early == arm.mode.warning(arm.pipeline.arm)


def test_each_axis_of_the_target_has_its_stiffness():
    changes = {'compliance.stiffness': [1000, 250, 50, 30, 30, 30]}
    cell, mode = complying(Impedance, changes)
    start = cell.plant.position()
    aim(cell, mode, start, (0, 0, np.pi / 2))
    cell.run(1.5)
    cell.plant.push((20, 20, 0))
    cell.run(1.5)
    np.testing.assert_allclose((cell.plant.position() - start)[:2], [0.08, 0.02], rtol=0.1)


def test_it_reaches_a_target_without_a_jump_on_a_tilted_base():
    cell, mode = complying(Impedance, {'base': [1, 2, 3, 0, 0, 1.0]})
    goal = cell.plant.position() + np.array([-0.1, 0.2, 0.15])
    quaternion = aim(cell, mode, goal, (0.3, -0.4, 0.5))
    _, v = recorded(cell, 2.0)
    np.testing.assert_allclose(cell.plant.position(), goal, atol=3e-3)
    reached = Rotation.from_matrix(calibrated_robot().pose(cell.plant.data.qpos, 'tool')[:3, :3])
    assert (reached * Rotation.from_quat(quaternion).inv()).magnitude() < 0.02
    assert np.abs(v).max() < 1.2
    assert np.abs(np.diff(v, axis=0)).max() < 0.03


def test_out_of_reach_it_stretches_calmly_and_comes_back():
    cell, mode = complying(Impedance)
    start = cell.plant.position()
    aim(cell, mode, (50.0, 0.0, 0.4), (0, -np.pi / 2, 0))
    q, v = recorded(cell, 3.5)
    assert calibrated_robot().manipulability(q[-1], 'tool') < 0.005
    assert np.abs(v).max() < 1.4
    assert np.abs(v[-500:]).max() < 0.02
    aim(cell, mode, start)
    cell.run(3.5)
    np.testing.assert_allclose(cell.plant.position(), start, atol=4e-3)


def test_a_blocked_tool_pushes_with_no_more_than_its_bound():
    cell, mode = complying(Impedance, {'compliance.max_error': [0.04, 0.5]})
    start = cell.plant.position()
    aim(cell, mode, start - (0, 0, 1))
    cell.run(1.5, lambda _: cell.plant.push((0, 0, 1e4 * (start - cell.plant.position())[2])))
    assert 1e4 * (start - cell.plant.position())[2] == pytest.approx(500 * 0.04, rel=0.1)


@pytest.mark.parametrize(('frame', 'rise'), [('world', 0.02), ('tool', -0.02)])
def test_a_wrench_acts_for_as_long_as_it_is_sent(frame, rise):
    cell, mode = complying(Impedance)
    height = cell.plant.position()[2]
    wrench = [0, 0, 10, 0, 0, 0]
    cell.run(1.0, lambda _: mode.take_wrench(cell.pipeline.arm, frame, wrench, cell.now))
    assert cell.plant.position()[2] - height == pytest.approx(rise, abs=2e-3)
    cell.run(1.2)
    assert cell.plant.position()[2] == pytest.approx(height, abs=2e-3)


def test_the_posture_moves_the_elbow_and_not_the_tool():
    posture = PICK + np.array([-0.5, 0, 0.7, 0, -0.5, 0, 0])
    cell, _ = complying(Impedance, {'compliance.posture': posture.tolist()})
    start = cell.plant.position()
    errors = []
    cell.run(2.0, lambda _: errors.append(np.linalg.norm(cell.plant.position() - start)))
    assert cell.plant.data.qpos[2] > 0.3
    assert max(errors) < 0.01
    assert errors[-1] < 3e-3


def test_a_stiffness_that_the_loop_cannot_hold_is_lowered_and_told():
    cell, mode = complying(Impedance, {'compliance.stiffness': [1e6] * 6})
    assert 'too light for this stiffness' in mode.warning(cell.pipeline.arm)
    cell.plant.push((10, 10, 10))
    assert np.abs(recorded(cell, 1.0)[1][-300:]).max() < 0.02


@pytest.mark.parametrize(
    ('frame', 'position', 'quaternion', 'cause'),
    [
        ('map', [0, 0, 0], [0, 0, 0, 1], "its frame is 'map', not 'world'"),
        ('', [0, np.nan, 0], [0, 0, 0, 1], 'not finite'),
        ('', [0, 0, 0], [0, 0, 0, 0], 'the length 0'),
    ],
)
def test_a_bad_target_changes_nothing(frame, position, quaternion, cause):
    cell, mode = complying(Impedance)
    with pytest.raises(RobodynError, match=cause):
        mode.take_target(cell.pipeline.arm, frame, position, quaternion)
    assert not any(mode.request)


@pytest.mark.parametrize('kind', [Guide, Impedance])
def test_a_wrapping_angle_and_a_joint_that_is_not_in_use_do_no_harm(kind):
    joints = joint('wheel', 'base', 'a', 'continuous'), joint('finger', 'a', 'b', 'prismatic')
    values = {'robot_description': urdf(*map(link, 'ab'), *joints)}
    values |= {'joints': ['wheel'], 'terms': ['gravity'], 'commands.effort_limits': 50}
    commands = []
    for wrap in (lambda angle: angle, lambda angle: (angle + np.pi) % (2 * np.pi) - np.pi):
        rig = Rig(values | {'commands.enabled': True})
        rig.names = ['wheel', 'finger']
        rig.tick([3.1, 0.01], [0.5, 0])
        start_complying(rig.pipeline, kind(rig.pipeline.arm), False)
        angles = 3.1 + 5e-4 * np.arange(1, 200)
        commands.append([rig.tick([wrap(angle), 0.01], [0.5, 0])[1] for angle in angles])
        assert rig.pipeline.supervisor.mode.name == kind.name
    np.testing.assert_allclose(*commands, atol=1e-9)
