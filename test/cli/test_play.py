"""The test plays the robot and its controller, over real DDS."""

import signal
import sys
import time

import numpy as np
import pytest

from robodyn_ros import Robot
from robodyn_ros.motion import playback
from support.logs import run_error, write_csv
from support.robots import ARM
from support.ros import PATIENCE, Client, Process, until

JOINTS = ['shoulder', 'elbow']
POSE = np.array([0.1, -0.2])


def swing():
    seconds = np.linspace(0.0, 1.0, 51)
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


@pytest.fixture
def controller(files, tmp_path):
    controller = Controller(files, tmp_path / 'play.log')
    yield controller
    for process in controller.processes:
        if process.popen.poll() is None:
            process.stop()
    controller.client.close()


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


def test_a_joint_without_limits_takes_the_short_way():
    robot = Robot.from_urdf(ARM.replace('revolute', 'continuous', 1), backend='python')
    rest = playback.Trajectory(np.arange(2.0), *np.zeros((3, 2, 2)))
    whole = playback.approached(robot, rest, np.array([6.0, 2.9]), 0.2)
    np.testing.assert_allclose(whole.position[-1], [2 * np.pi, 0.0], atol=1e-12)
