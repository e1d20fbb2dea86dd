"""The running node with robodyn_controller's core, joined by a stand-in for the plugin."""

import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Inertia, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Imu
from std_msgs.msg import String
from std_srvs.srv import SetBool

from robodyn_interfaces.srv import SetPayload
from robodyn_ros import Robot
from support.bench import NAMES
from support.controller import DEMO_TEXT, JOINTS, KD, KP, STEP, Bridge, Core, Plant, build, move
from support.robots import ARM
from support.ros import until

ROBOT = Robot.from_urdf(ARM, backend='python')
Q = np.array([0.3, -0.8])
GRAVITY = ROBOT.gravity_torque(Q)
COMMANDING = {'joints': NAMES, 'terms': ['gravity'], 'commands.effort_limits': 99}
LINKED = COMMANDING | {'commands.realtime_controller': 'arm', 'commands.kp': 9, 'commands.kd': 1}
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@pytest.fixture
def bridge(run_folder):
    return Bridge(build(run_folder / 'core', '-O2', 'bridge') / 'libbridge.so')


class Link:
    """The controller's end of the topics."""

    def __init__(self, bench):
        self.bench = bench
        self.programs, self.heartbeats = [], []
        for topic, texts, qos in (
            ('arm/program', self.programs, LATCHED),
            ('arm/heartbeat', self.heartbeats, qos_profile_sensor_data),
        ):
            bench.node.create_subscription(String, topic, lambda x, t=texts: t.append(x.data), qos)
        until(lambda: self.programs and self.heartbeats, lambda: bench.process.log)

    def report(self, **values):
        checksum = self.programs[-1].split()[-1]
        values = {'mode': 'holding', 'chained': 'false', 'program': checksum} | values
        pairs = [KeyValue(key=key.replace('_', ' '), value=text) for key, text in values.items()]
        status = DiagnosticStatus(message=values['mode'], values=pairs)
        self.bench.stream('arm/status', lambda: status)
        self.bench.status('controller', containing=values['mode'])

    def hears(self, request):
        """Wait for this request, and return its session."""
        until(lambda: self.heartbeats[-1].startswith(request), request)
        return self.heartbeats[-1].split()[1]


def test_without_a_controller_the_node_has_no_such_topics(start):
    bench = start(COMMANDING)
    bench.status('model')
    topics = bench.node.get_publisher_names_and_types_by_node('robodyn', bench.namespace)
    assert [name for name, _ in topics if name.endswith(('program', 'heartbeat'))] == []


def test_each_change_of_the_model_reaches_the_controller(start, bridge, tmp_path):
    bench = start(LINKED)
    link = Link(bench)
    link.report(mode='following', chained='true')

    def program_gives(torque, kp=9.0):
        def fits():
            feedforward, _, gains, _ = bridge.evaluate(link.programs[-1], (Q,), (Q,))
            return np.allclose([feedforward, gains], [torque, [kp, kp]], 0, 1e-9)

        until(fits, 'the new program')

    program_gives(GRAVITY)
    assert bench.set_parameters({'gravity': [0.0, 0.0, -4.905], 'commands.kp': 20.0}).successful
    program_gives(GRAVITY / 2, 20.0)
    assert bench.set_parameters({'gravity': [0.0, 0.0, -9.81], 'commands.kp': 9.0}).successful
    (tmp_path / 'c.yaml').write_text('joints: {elbow: {position_offset: 0.1}}')
    assert bench.set_parameters({'calibration': str(tmp_path / 'c.yaml')}).successful
    shifted = Q + np.array([0.0, 0.1])
    program_gives(ROBOT.gravity_torque(shifted))
    tip = list(ROBOT.model.links)[-1]
    assert bench.call(SetPayload, 'robodyn/set_payload', link=tip, inertia=Inertia(m=2.0)).success
    program_gives(ROBOT.with_payload(tip, 2.0).gravity_torque(shifted))

    assert 'controller is inactive' in bench.set_parameters({'terms': ['inertia']}).reason
    link.report(mode='inactive')
    assert bench.set_parameters({'terms': ['inertia']}).successful
    program_gives([0.0, 0.0])
    assert 'do nothing' not in bench.process.log


def test_the_controller_gets_the_imus_gravity_and_no_other(start, bridge):
    bench = start(LINKED | {'imu_link': 'base'})
    bench.status('imu', containing='waiting')
    sample = Imu(linear_acceleration=Vector3(x=2.5, z=9.5))
    bench.stream('robodyn/imu', lambda: sample)
    link = Link(bench)
    tilted = ROBOT.with_gravity((-2.5, 0.0, -9.5)).gravity_torque(Q)
    np.testing.assert_allclose(bridge.evaluate(link.programs[0], (Q,), (Q,))[0], tilted)


def test_a_program_is_sent_until_the_controller_has_it(start):
    link = Link(start(LINKED))
    link.report(program='1')
    until(lambda: len(link.programs) >= 3, 'repeats')
    assert len(set(link.programs)) == 1
    link.report(mode='following')
    link.bench.falls_silent(link.programs)


def test_a_refused_program_is_offered_again_and_a_payload_tells_of_it(start):
    bench = start(LINKED)
    link = Link(bench)

    def set_payload():
        return bench.call(SetPayload, 'robodyn/set_payload', link='fore', inertia=Inertia(m=2.0))

    reply = set_payload()
    assert reply.success
    assert 'controller is silent' in reply.message
    assert 'A restart of the node' in reply.message
    link.report(mode='following', program='1', refusal='the limit is below its command')
    bench.process.says('the controller keeps its old program')
    sent = len(link.programs)
    until(lambda: len(link.programs) >= sent + 2, 'repeats')
    reply = set_payload()
    assert not reply.success
    assert 'the limit is below its command' in reply.message
    link.report()
    assert set_payload().success


def test_settings_that_allow_no_commands_give_no_program(start):
    bench = start({'commands.realtime_controller': 'arm'})
    bench.status('controller', 2, 'set joints and terms explicitly')


def test_commands_wait_for_a_controller_that_will_take_them(start):
    bench = start(LINKED)
    link = Link(bench)
    bench.stream_state(Q)
    assert 'has no program yet' in bench.enable().message
    for values, cause in [
        ({'program': '1', 'refusal': 'its joints differ'}, 'its joints differ'),
        ({'mode': 'inactive'}, 'is inactive'),
        ({'chained': 'true'}, 'is chained'),
    ]:
        link.report(**values)
        bench.status('commands', containing=cause)
        assert link.heartbeats[-1].startswith('idle')
        assert not bench.commands
    link.report()
    bench.command_reaches(GRAVITY)
    link.hears('command')


def test_a_stop_by_the_controller_disables_commands_until_a_new_session(start):
    bench = start(LINKED | {'commands.enabled': True})
    link = Link(bench)
    bench.stream_state(Q)
    link.report()
    session = link.hears('command')
    link.report(stopped_session=session)
    bench.process.says('commands are disabled until')
    link.hears('idle')
    bench.falls_silent(bench.commands)
    assert bench.enable().success
    assert link.hears('command') != session
    bench.command_reaches(GRAVITY)


def test_a_collision_reaction_reaches_the_controller(start, tmp_path):
    (tmp_path / 'c.yaml').write_text('collision: {shoulder: {bump: 2}, elbow: {bump: 2}}')
    bench = start(LINKED | {'collision.reaction': 'float', 'calibration': str(tmp_path / 'c.yaml')})
    link = Link(bench)
    bench.stream_state(Q, effort=GRAVITY)
    bench.status('collision', 0)
    link.hears('idle')
    bench.stream_state(Q, effort=GRAVITY + 20)
    link.hears('float')


def test_the_scale_applies_to_commands_alone_and_after_the_guards(start):
    limits = np.array([abs(GRAVITY[0]) / 2, 99.0])
    bench = start(COMMANDING | {'commands.scale': [0.1, -200.0], 'commands.effort_limits': limits})
    bench.stream_state(Q)
    bench.feedforward_reaches(GRAVITY)
    assert bench.enable().message == 'enabled'
    bench.command_reaches(GRAVITY * [0.05, -200.0])
    assert 'while commands are disabled' in bench.set_parameters({'commands.scale': 1.0}).reason


@pytest.mark.parametrize('scale', [None, 1.0])
def test_a_calibration_in_amperes_gets_a_warning_until_a_scale_is_set(start, tmp_path, scale):
    (tmp_path / 'c.yaml').write_text('joints: {shoulder: {scale: 0.1}, elbow: {scale: -0.25}}')
    bench = start(COMMANDING | {'calibration': str(tmp_path / 'c.yaml'), 'commands.scale': scale})
    bench.stream_state(Q)
    bench.ticks_pass()
    advice = 'set commands.scale to [0.1, -0.25]'
    assert (advice in bench.enable().message) == (scale is None)
    bench.command_reaches(GRAVITY)
    assert len(bench.process.lines_with('WARN', advice)) == (1 if scale is None else 0)


def test_the_arm_stops_when_the_node_is_killed_at_full_speed(start, bridge):
    """Against MuJoCo, in lockstep under simulated time, so that load plays no part."""
    plant = Plant()
    parameters = {'robot_description': DEMO_TEXT, 'joints': JOINTS, 'use_sim_time': True}
    parameters |= {'terms': ['inertia', 'coriolis', 'gravity', 'damping'], 'rate': 1 / STEP}
    parameters |= {'reference_source': 'trajectory', 'commands.enabled': True}
    parameters |= {'commands.realtime_controller': 'arm', 'commands.kp': KP, 'commands.kd': KD}
    bench = start(parameters, '-r', '/clock:=clock')
    link, core = Link(bench), Core(bridge, JOINTS)
    core.offer_program(link.programs[-1])
    core.start(False, plant.state)
    link.report()
    exchange = bench.lockstep(JOINTS, STEP, lambda: plant.state, core.offer_command)
    until(lambda: exchange(0.2), 'a first command')
    bench.follow(*((t, *move(t)) for t in np.arange(0, 1.01, 0.05)), names=JOINTS)
    bench.status('commands', 0, 'active')
    bench.status('commands')
    link.hears('command')
    for _ in range(500):
        core.offer_heartbeat(link.heartbeats[-1])
        core.update(plant.state)
        plant.step(core.command.effort)
        assert exchange(30)
    assert core.status.mode == 'commanded'
    bench.process.stop(signal.SIGKILL)
    at_death, speed = plant.state
    assert np.abs(speed).max() > 1.49
    path = []
    for _ in range(2000):
        core.update(plant.state)
        plant.step(core.command.effort)
        path.append(plant.state[0])
    assert np.abs(path - at_death).max() < 0.15
    assert core.status.text.startswith('holding: no command came')


def test_a_chained_controller_is_sent_the_compliant_law_until_it_takes_the_arm_over(start):
    bench = start(LINKED)
    link = Link(bench)
    bench.stream_state(Q)
    link.report(mode='following', chained='true')
    assert bench.call(SetBool, 'robodyn/guide', data=True).success
    link.hears('law guide')
    until(lambda: '\nlaw guide\n' in link.programs[-1], 'the law')
    link.report(chained='true', stopped_session=link.heartbeats[-1].split()[2])
    link.hears('idle')
    assert 'took the arm over' in bench.status('commands')[1]['last mode ended']
