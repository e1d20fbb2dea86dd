"""Gravity from an IMU: its samples, and a tilting arm in closed loop against MuJoCo."""

import math

import numpy as np
import pytest

from robodyn_ros import RobodynError, Robot
from robodyn_ros.control.health import Health, Level
from robodyn_ros.control.imu import ImuMessage
from robodyn_ros.control.pacer import Pacer
from robodyn_ros.estimation.collision import State
from support.cell import LIFTED, Cell
from support.pipeline import Rig
from support.robots import ARM_PARTS, assert_close, joint, urdf

# The sensor is mounted upside down, and turned by a quarter about the vertical.
MOUNT = joint('mount', 'base', 'imu', 'fixed', rpy=(math.pi, 0, math.pi / 2), more='')
TEXT = urdf(*ARM_PARTS, '<link name="imu"/>', MOUNT)
ROBOT = Robot.from_urdf(TEXT, backend='python')
SETTINGS = {'robot_description': TEXT, 'joints': ['shoulder', 'elbow'], 'imu_link': 'imu'}
SETTINGS |= {'terms': ['gravity'], 'commands.enabled': True}
Q = np.array([0.3, -0.4])
READING = (1.0, 2.0, -9.5)
TILTED = ROBOT.with_gravity((-2.0, -1.0, -9.5))


def send(rig, acceleration, stamp=0, variance=0.0):
    rig.pipeline.take_imu(ImuMessage(stamp, acceleration, variance), rig.now)


def status(rig):
    return Health().report(rig.pipeline, Pacer(), '')[-1]


def test_nothing_starts_before_the_first_sample_and_the_last_one_stays():
    rig = Rig(SETTINGS)
    assert rig.tick(Q, effort=(0, 0))[1] is None
    assert 'waiting for a sample on ~/imu' in rig.pipeline.watch.monitor.reason
    assert status(rig).level is Level.WARN
    send(rig, READING)
    assert rig.tick(Q)[1] is None
    rig.follow_imu()
    output, command = rig.tick(Q)
    assert_close(output.feedforward, TILTED.gravity_torque(Q))
    assert_close(command, TILTED.gravity_torque(Q))
    assert status(rig).level is Level.OK

    assert rig.pipeline.imu.for_new_model() is None
    assert_close(rig.pipeline.arm.holding_torque(Q), TILTED.gravity_torque(Q))
    assert_close(rig.pipeline.watch.robot.model.gravity, TILTED.model.gravity)
    commands = [rig.tick(Q, seconds=0.1)[1] for _ in range(5)]
    assert_close(commands, [TILTED.gravity_torque(Q)] * 5)
    assert (status(rig).level, 'stale' in status(rig).message) == (Level.ERROR, True)


def test_the_sensor_turns_with_the_parameter_base():
    rig = Rig(SETTINGS | {'base': [0.0, 0.0, 0.0, 0.2, 0.1, 2.0]})
    send(rig, READING)
    assert_close(rig.tick(Q)[0].feedforward, TILTED.gravity_torque(Q))


def test_an_arm_that_compensates_gravity_is_sent_none():
    rig = Rig(SETTINGS | {'terms': ['inertia']})
    send(rig, READING)
    assert rig.tick(Q)[0].feedforward == [0.0, 0.0]


@pytest.mark.parametrize(
    ('sample', 'cause'),
    [
        (((0.0, math.nan, -9.8),), 'not finite'),
        (((0.0, 0.0, -1e300),), 'far from the 9.81'),
        (((0.0, 0.0, -1.0),), 'must be in m/s²'),
        (((0.0, 0.0, 0.0),), 'include gravity'),
        (((0.0, 0.0, 9.8),), 'must point up'),
        (((0.0, 0.0, -9.8), 0, -1.0), 'no linear acceleration'),
        (((0.0, 0.0, -9.8), 5), 'does not advance'),
    ],
)
def test_a_bad_sample_changes_nothing(sample, cause):
    rig = Rig(SETTINGS)
    send(rig, READING, stamp=5)
    rig.follow_imu()
    rig.wait(0.1)
    send(rig, *sample)
    assert cause in rig.pipeline.reporter.last_drop
    assert_close(rig.tick(Q)[0].feedforward, TILTED.gravity_torque(Q))
    rig.wait(0.2)
    assert cause in status(rig).message


def test_a_restarted_driver_is_followed_again():
    rig = Rig(SETTINGS)
    send(rig, (0.0, 0.0, -9.81), stamp=10**12)
    rig.wait(1.0)
    send(rig, READING, stamp=1)
    assert_close(rig.tick(Q)[0].feedforward, TILTED.gravity_torque(Q))


@pytest.mark.parametrize(('link', 'cause'), [('fore', 'fixed to the base'), ('x', 'unknown link')])
def test_a_link_that_cannot_carry_it_is_refused(link, cause):
    with pytest.raises(RobodynError, match=cause):
        Rig(SETTINGS | {'imu_link': link})


class TiltingCell(Cell):
    """Its base leans by 15° within `seconds`, from 0.4 s on. A noisy IMU reports that at 200 Hz.

    Without an `imu_link`, it `streams` the parameter `gravity` at 20 Hz, or else tells nothing.
    """

    def __init__(self, changes, streams=False, seconds=2.0, noise=0.02):
        self._seconds = seconds
        self._noise = noise
        self._streams = streams
        self._steps = 0
        self._random = np.random.default_rng(0)
        super().__init__(changes | {'collision.reaction': 'stop'})

    def tick(self, *state, seconds):
        share = np.clip((self._steps * seconds - 0.4025) / self._seconds, 0.0, 1.0)
        self.plant.tilt(math.radians(15.0) * math.sin(0.5 * math.pi * share) ** 2)
        gravity = self.plant.model.opt.gravity
        if not self.pipeline.arm.settings.imu_link:
            if self._streams and self._steps % 50 == 0:
                self.set({'gravity': gravity.tolist()})
        elif self._steps % 5 == 0:
            send(self, self._random.normal(-gravity, self._noise).tolist())
            if self._steps % 200 == 0:
                self.follow_imu()
        self._steps += 1
        return super().tick(*state, seconds=seconds)


def test_without_an_imu_a_tilt_is_a_contact():
    cell = TiltingCell({})
    cell.run(1.5)
    assert cell.pipeline.reaction.kind == 'stop'


@pytest.mark.parametrize('imu_link', ['base', ''])
def test_a_tilt_is_no_contact_and_a_hit_during_it_is_found(imu_link):
    cell = TiltingCell({'imu_link': imu_link}, streams=True)
    states = set()
    cell.run(1.1, lambda _: states.add(cell.monitor.state))
    assert states == {State.CLEAR}
    cell.plant.push((-15.0, 0.0, 0.0))
    cell.run(0.06)
    assert cell.pipeline.reaction.kind == 'stop'


def test_a_sudden_lurch_is_no_contact():
    cell = TiltingCell({'imu_link': 'base'}, seconds=1e-3)
    cell.move(LIFTED, 0.8)
    assert (cell.monitor.state, cell.pipeline.reaction.kind) == (State.CLEAR, '')


class ShakenCell(Cell):
    """Its IMU rattles by what `shake` gives for each millisecond, in m/s²."""

    def __init__(self, shake):
        self._shake = shake
        super().__init__({'imu_link': 'base'})

    def tick(self, *state, seconds):
        step = round(self.now / seconds)
        if step % 5 == 0:
            send(self, (0.5 * self._shake(step), 0.0, 9.81 + self._shake(step)))
        return super().tick(*state, seconds=seconds)


@pytest.mark.parametrize(
    'shake',
    [lambda step: math.sin(0.377 * step), lambda step: {0: 1.0, 5: -1.0}.get(step % 100, 0.0)],
    ids=['hum', 'jolts'],
)
def test_a_vibrating_imu_hides_no_push(shake):
    cell = ShakenCell(shake)
    cell.run(0.3)
    assert (cell.monitor.state, cell.monitor.latched) == (State.CLEAR, False)
    cell.plant.push((0.0, 0.0, -8.0))
    cell.run(0.06)
    assert cell.monitor.state is State.CONTACT


def test_a_load_is_weighed_and_carried_while_the_base_tilts():
    cell = TiltingCell({'imu_link': 'base'})
    cell.plant.grasp(1.5)
    cell.set_payload('tool', 1.5, (0.02, -0.01, 0.05))
    cell.move(LIFTED, 2.0)
    cell.run(0.5)
    assert (cell.monitor.state, cell.monitor.latched) == (State.CLEAR, False)
    assert math.degrees(cell.pipeline.imu.tilt()) == pytest.approx(15.0, abs=0.3)
    assert cell.weigh().mass == pytest.approx(1.5, rel=0.02)
