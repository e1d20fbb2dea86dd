"""The test plays the robot and its controller, over real DDS."""

import signal
import sys
import threading
import time

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.motion import playback
from support.logs import messages, run_error, write_bag, write_csv
from support.robots import ARM
from support.ros import PATIENCE, Client, Process, until

JOINTS = ['shoulder', 'elbow']
POSE = np.array([0.1, -0.2])


def swing(points=51):
    seconds = np.linspace(0.0, 1.0, points)
    table = {'time': seconds}
    for joint in JOINTS:
        table[f'{joint}.position'] = 0.1 * (1 - np.cos(2 * np.pi * seconds))
        table[f'{joint}.velocity'] = 0.2 * np.pi * np.sin(2 * np.pi * seconds)
    return table


@pytest.fixture
def files(tmp_path):
    (tmp_path / 'arm.urdf').write_text(ARM)
    return tmp_path / 'arm.urdf', write_csv(tmp_path / 'swing.csv', swing())


def unpack(message):
    seconds = [p.time_from_start.sec + 1e-9 * p.time_from_start.nanosec for p in message.points]
    rows = [(p.positions, p.velocities, p.accelerations) for p in message.points]
    return np.array(seconds), *np.array(rows).swapaxes(0, 1)


class Controller:
    """Reports its joints in another order, and follows the first trajectory that it gets."""

    def __init__(self, files, log_path):
        from trajectory_msgs.msg import JointTrajectory

        self.client, self.received, self.path = Client(), [], lambda: POSE
        self.follows, self.processes = True, []
        self._files, self._log_path = files, log_path
        self.client.node.create_subscription(JointTrajectory, 'path', self._take, 10)
        self.client.publisher(type(self._state()), 'states', wait=False)
        self.client.stream('states', self._state)

    def _state(self):
        from sensor_msgs.msg import JointState

        return JointState(name=['finger', *JOINTS[::-1]], position=[0.0, *self.path()[::-1]])

    def _take(self, message):
        self.received.append(message)
        if self.follows and len(self.received) == 1:
            (seconds, q, *_), start = unpack(message), time.monotonic()
            self.path = lambda: [np.interp(time.monotonic() - start, seconds, x) for x in q.T]

    def play(self, *words, topic='path', states='states'):
        namespace = self.client.namespace
        command = [sys.executable, '-m', 'robodyn_ros', 'play', *self._files, *words]
        command += ['--topic', f'{namespace}/{topic}', '--joint-states', f'{namespace}/{states}']
        self.processes.append(Process(command, self._log_path))
        return self.processes[-1]


def running(controller):
    yield controller
    for process in controller.processes:
        if process.popen.poll() is None:
            process.stop()
    controller.client.close()


@pytest.fixture
def controller(files, tmp_path):
    yield from running(Controller(files, tmp_path / 'play.log'))


@pytest.mark.ros
def test_it_approaches_slowly_and_plays_at_the_chosen_speed(controller):
    process = controller.play('--speed', 0.5, '--approach-speed', 0.15)
    assert process.popen.wait(PATIENCE) == 0, process.log
    [message] = controller.received
    assert message.joint_names == JOINTS
    seconds, q, v, a = unpack(message)
    assert (np.diff(seconds) > 0).all()
    np.testing.assert_allclose(q[0], POSE, atol=1e-4)
    assert np.abs(v[:-51]).max() == pytest.approx(0.15, rel=0.01)
    assert seconds[-1] - seconds[-51] == pytest.approx(2.0)
    np.testing.assert_allclose(q[-51:, 0], swing()['shoulder.position'], atol=1e-6)
    np.testing.assert_allclose(np.gradient(q, seconds, axis=0), v, atol=0.02)
    np.testing.assert_allclose(np.gradient(v, seconds, axis=0)[-50:], a[-50:], atol=0.02)


@pytest.mark.ros
@pytest.mark.parametrize('cause', [signal.SIGINT, signal.SIGTERM, 'silence'])
def test_the_robot_is_stopped_if_playing_is_cut_short(controller, cause):
    process = controller.play('--speed', 0.02)
    until(lambda: controller.received, lambda: process.log)
    if cause == 'silence':
        controller.client.stream('states', None)
        assert process.popen.wait(PATIENCE) == 1
        process.says('no recent position')
    else:
        assert process.stop(cause) == 130
    until(lambda: len(controller.received) == 2, 'a second trajectory')
    seconds, q, v, _ = unpack(controller.received[1])
    assert seconds.tolist() == [0.5]
    assert not v.any()
    assert np.abs(q - POSE).max() < 0.25


@pytest.mark.ros
def test_a_robot_that_does_not_follow_is_reported(controller):
    controller.follows = False
    process = controller.play('--speed', 1)
    assert process.popen.wait(PATIENCE) == 1
    process.says('did not follow')


@pytest.mark.ros
@pytest.mark.parametrize(
    ('topics', 'cause'),
    [
        ({'topic': 'other'}, 'nothing subscribes'),
        ({'topic': 'a b'}, 'topic name'),
        ({}, 'must be at rest'),
    ],
)
def test_nothing_is_sent_unless_all_is_ready(controller, topics, cause):
    controller.path = lambda: POSE + time.monotonic()
    process = controller.play('--timeout', 0.5 if topics else PATIENCE, **topics)
    assert process.popen.wait(PATIENCE) == 1
    process.says('error', cause)
    assert not controller.received


@pytest.mark.parametrize(
    ('change', 'speed', 'cause'),
    [
        (lambda table: table['elbow.position'].__iadd__(2.9), 1, 'elbow is outside its limits'),
        (lambda table: table['elbow.position'][20:].__iadd__(0.02), 1, '0.38 s, elbow jumps'),
        (lambda table: table.update({k: x[10:] for k, x in table.items()}), 1, 'not at rest'),
        (lambda table: None, 10, 'exceeds its velocity limit'),
    ],
)
def test_an_unsafe_trajectory_is_refused_before_ros_starts(capsys, files, change, speed, cause):
    table = swing()
    change(table)
    write_csv(files[1], table)
    assert cause in run_error(capsys, 'play', *files, '--topic', 'none', '--speed', speed)


class TrajectoryController(Controller):
    """Acts as joint_trajectory_controller does on its topic.

    It subscribes as best effort, rejects a last velocity, replaces its trajectory with each new
    one from the present pose, and lets the trajectory's time run at `scaling` times real time.
    """

    def __init__(self, files, log_path):
        from rclpy.qos import QoSProfile, ReliabilityPolicy
        from trajectory_msgs.msg import JointTrajectory

        self.client, self.received, self.processes = Client(), [], []
        self._files, self._log_path = files, log_path
        self.scaling, self.loses, self.started = 1.0, lambda message: False, []
        self._lock = threading.RLock()
        self._points, self.time, self._tick = (np.zeros(1), POSE[None]), 0.0, time.monotonic()
        qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.client.node.create_subscription(JointTrajectory, 'path', self._take, qos)
        self.client.publisher(type(self._state()), 'states', wait=False)
        self.client.stream('states', self._state)

    @property
    def time_left(self):
        return self._points[0][-1] - self.time

    def path(self):
        with self._lock:
            now = time.monotonic()
            self.time, self._tick = self.time + self.scaling * (now - self._tick), now
            return np.array([np.interp(self.time, self._points[0], x) for x in self._points[1].T])

    def _take(self, message):
        self.received.append(message)
        if self.loses(message) or np.abs(message.points[-1].velocities).max() > 1.2e-7:
            return
        seconds, q, *_ = unpack(message)
        with self._lock:
            self._points, self.time = (np.append(0.0, seconds), np.vstack([self.path(), q])), 0.0
            self.started.append(len(seconds))


@pytest.fixture
def jtc(files, tmp_path):
    yield from running(TrajectoryController(files, tmp_path / 'play.log'))


@pytest.mark.ros
def test_it_ends_only_when_a_slowed_controller_has_finished(jtc):
    jtc.scaling = 0.4
    process = jtc.play('--speed', 1)
    assert process.popen.wait(PATIENCE) == 0, process.log
    assert jtc.time_left < 0.0
    assert len(jtc.started) == 1


@pytest.mark.ros
def test_ctrl_c_still_brakes_a_slowed_controller_after_the_planned_time(jtc):
    jtc.scaling = 0.4
    process = jtc.play('--speed', 1)
    until(lambda: jtc.started and jtc.time_left < 0.8, 'the swing')
    assert process.stop() == 130, process.log
    assert jtc.started[-1] == 1


@pytest.mark.ros
def test_a_paused_controller_is_not_left_to_carry_on(jtc):
    process = jtc.play('--speed', 1, '--timeout', 4)
    until(lambda: jtc.started and jtc.time > 0.8, 'the approach')
    jtc.scaling = 0.0
    assert process.popen.wait(PATIENCE) == 1, process.log
    process.says('stood still')
    assert jtc.started[-1] == 1


@pytest.mark.ros
def test_a_lost_trajectory_is_sent_again_and_starts_once(jtc):
    jtc.loses = lambda message: len(jtc.received) <= 2
    process = jtc.play('--speed', 1)
    assert process.popen.wait(PATIENCE) == 0, process.log
    assert len(jtc.started) == 1
    assert jtc.time_left < 0.0


@pytest.mark.ros
@pytest.mark.parametrize('lost', [1, 12])
def test_a_lost_stop_is_sent_again_even_after_a_second_ctrl_c(jtc, files, lost):
    table = {'time': np.linspace(0.0, 20.0, 201)}
    for joint in JOINTS:
        table[f'{joint}.position'] = 1 - np.cos(np.pi * table['time'] / 20)
        table[f'{joint}.velocity'] = np.pi / 20 * np.sin(np.pi * table['time'] / 20)
    write_csv(files[1], table)
    process = jtc.play('--speed', 1)
    until(lambda: jtc.started and jtc.time_left < 16.5, 'the motion')
    before = len(jtc.received)
    jtc.loses = lambda message: len(jtc.received) <= before + lost
    process.popen.send_signal(signal.SIGINT)
    until(lambda: len(jtc.received) > before, 'the first stop')
    pose = jtc.path()
    assert process.stop() == 130, process.log
    assert jtc.started[-1] == 1
    assert (jtc._points[1][-1] > pose - 0.01).all()


@pytest.mark.ros
def test_a_robot_that_ignores_every_stop_is_reported(jtc):
    process = jtc.play('--approach-speed', 0.02)
    until(lambda: jtc.started, 'the trajectory')
    jtc.path = lambda: POSE + 0.2 * time.monotonic()
    assert process.stop() == 1
    process.says('STILL MOVING')


@pytest.mark.ros
def test_a_file_of_positions_ends_exactly_at_rest(jtc, files):
    write_csv(files[1], {name: x for name, x in swing(501).items() if 'velocity' not in name})
    process = jtc.play('--speed', 1)
    assert process.popen.wait(PATIENCE) == 0, process.log
    assert not any(jtc.received[0].points[-1].velocities)


@pytest.mark.ros
@pytest.mark.parametrize('points', [5001, 30_001])
def test_a_long_recording_is_thinned_to_a_small_message(jtc, files, points):
    table = swing(points)
    write_csv(files[1], table)
    process = jtc.play('--speed', 1)
    assert process.popen.wait(PATIENCE) == 0, process.log
    seconds, q, *_ = unpack(jtc.received[-1])
    assert len(seconds) <= 2000
    played = np.interp(table['time'] + seconds[-1] - 1.0, seconds, q[:, 0])
    np.testing.assert_allclose(played, table['shoulder.position'], atol=1e-3)


@pytest.mark.ros
def test_a_noisy_bag_that_ends_in_motion_is_smoothed(jtc, files, tmp_path):
    random = np.random.default_rng(0)
    table = {name: column[:800] for name, column in swing(1001).items()}
    for joint in JOINTS:
        table[f'{joint}.velocity'] += random.normal(0.0, 0.05, 800)
        table[f'{joint}.effort'] = random.normal(0.0, 1.0, 800)
    jtc._files = files[0], write_bag(tmp_path / 'guided', messages(table, joints=JOINTS))
    process = jtc.play('--speed', 1)
    assert process.popen.wait(PATIENCE) == 0, process.log
    process.says('Smoothing over 0.4 s')
    _, q, v, a = unpack(jtc.received[-1])
    np.testing.assert_allclose(q[-1], table['elbow.position'][-1], atol=1e-9)
    assert not v[-1].any()
    assert np.abs(a).max() < 4.0


def test_a_joint_without_limits_takes_the_short_way():
    robot = Robot.from_urdf(ARM.replace('revolute', 'continuous', 1), backend='python')
    rest = playback.Trajectory(np.arange(2.0), *np.zeros((3, 2, 2)))
    whole = playback.approached(robot, rest, np.array([6.0, 2.9]), 0.2)
    np.testing.assert_allclose(whole.position[-1], [2 * np.pi, 0.0], atol=1e-12)
