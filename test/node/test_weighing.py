"""~/weigh, ~/payload and ~/imu of the running node."""

import numpy as np
import pytest
from geometry_msgs.msg import Inertia
from sensor_msgs.msg import Imu

from robodyn_interfaces.msg import Collision, Payload
from robodyn_interfaces.srv import InverseDynamics, SetPayload, Weigh
from robodyn_ros import Robot
from support.bench import NAMES
from support.robots import ARM
from support.ros import until

ROBOT = Robot.from_urdf(ARM, backend='python')
Q = [0.3, -0.4]


@pytest.fixture
def tuned(tmp_path):
    path = tmp_path / 'tuned.yaml'
    path.write_text('collision: {shoulder: {bump: 0.2}, elbow: {bump: 0.2}}')
    return {'calibration': str(path)}


def test_a_load_that_reads_as_a_contact_is_weighed_and_applied(start, tuned):
    bench = start(tuned)
    assert 'no complete joint state' in bench.call(Weigh, 'robodyn/weigh').message
    contacts = bench.listen(Collision, 'robodyn/collision')
    estimates = bench.listen(Payload, 'robodyn/payload')
    holding = ROBOT.with_payload('fore', 3.0, (0.1, 0.0, 0.0)).gravity_torque(Q)
    bench.stream_state(Q, effort=holding)
    until(lambda: contacts and contacts[-1].state == Collision.CONTACT, 'a contact')
    until(lambda: estimates and estimates[-1].is_known, lambda: f'an estimate: {estimates[-1:]}')
    assert estimates[-1].header.frame_id == 'fore'
    assert estimates[-1].mass == pytest.approx(3.0, rel=0.05)

    assert 'unknown link' in bench.call(Weigh, 'robodyn/weigh', link='hand', apply=True).message
    assert bench.call(Weigh, 'robodyn/weigh').success
    bench.feedforward_reaches(ROBOT.gravity_torque(Q))
    reply = bench.call(Weigh, 'robodyn/weigh', apply=True)
    assert (reply.success, 'Applied' in reply.message) == (True, True)
    assert abs(reply.payload.mass - 3.0) < reply.payload.mass_deviation < 0.2
    bench.feedforward_reaches(holding, 0.05)
    until(lambda: contacts[-1].state == Collision.CLEAR, 'the end of the contact')


def test_nothing_is_applied_without_a_calibration(start):
    bench = start()
    bench.stream_state(Q, effort=ROBOT.with_payload('fore', 3.0).gravity_torque(Q))
    until(
        lambda: 'no calibration' in bench.call(Weigh, 'robodyn/weigh', apply=True).message,
        'a refusal',
    )
    reply = bench.call(Weigh, 'robodyn/weigh', apply=True)
    assert (reply.success, reply.payload.is_known) == (False, False)
    bench.feedforward_reaches(ROBOT.gravity_torque(Q))


def test_gravity_follows_the_imu_and_stays_when_it_falls_silent(start):
    enabled = {'joints': NAMES, 'terms': ['gravity'], 'commands.enabled': True}
    bench = start(enabled | {'imu_link': 'base'})
    bench.stream_state(Q)
    bench.feedforward_reaches(ROBOT.gravity_torque(Q))
    assert 'waiting for a sample on ~/imu' in bench.enable().message
    assert bench.commands == []

    sample = Imu()
    sample.header.frame_id = 'base'
    sample.linear_acceleration.x = 2.5
    sample.linear_acceleration.z = 9.5
    bench.stream('robodyn/imu', lambda: sample)
    tilted = ROBOT.with_gravity((-2.5, 0.0, -9.5))
    bench.command_reaches(tilted.gravity_torque(Q))
    bench.reaches(bench.energy, 'potential', tilted.energy(Q, [0, 0]).potential, 1e-9)
    reply = bench.call(InverseDynamics, 'robodyn/inverse_dynamics')
    np.testing.assert_allclose(reply.torque, tilted.gravity_torque(Q))
    assert bench.status('imu', 0)[1]['tilt in degrees'] == '14.74'

    sample.linear_acceleration.z = -9.5
    assert 'must point up' in bench.status('imu', 2, 'stale')[0]
    bench.command_reaches(tilted.gravity_torque(Q))


def test_a_payload_comes_with_a_warning_if_the_commands_will_not_bear_it(start):
    bench = start({'terms': ['inertia', 'coriolis']})
    reply = bench.call(SetPayload, 'robodyn/set_payload', link='fore', inertia=Inertia(m=1.0))
    assert (reply.success, 'terms lacks gravity' in reply.message) == (True, True)
