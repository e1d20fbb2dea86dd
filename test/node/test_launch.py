"""The launch files under the real `ros2 launch`, and the routes on real ros2_control."""

import importlib.util
import os
import shutil
import signal
import time

import numpy as np
import pytest
import yaml
from ament_index_python.packages import get_packages_with_prefixes
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Inertia
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from robodyn_interfaces.srv import SetPayload, TrajectoryEffort
from robodyn_ros import Robot
from support.bench import Bench, joint_state, trajectory
from support.data import CHECKOUT
from support.logs import run_json
from support.robots import ARM
from support.ros import Process, until, write_parameters

pytestmark = [
    pytest.mark.extra,
    pytest.mark.skipif(not importlib.util.find_spec('launch_ros'), reason='launch_ros is absent'),
]
needs_ros2_control = pytest.mark.skipif(
    not {'controller_manager', 'joint_trajectory_controller'} <= set(get_packages_with_prefixes()),
    reason='ros2_control is absent',
)

DEMO = Robot.from_urdf(CHECKOUT / 'config' / 'demo_arm.urdf', backend='python')
POSE = np.array([0.0, 0.9, 0.0, 1.2, 0.0, 0.7, 0.0])
REST = np.zeros(7)


@pytest.fixture
def launch(installed, tmp_path):
    benches = []

    def start(file, *arguments, namespace='/'):
        bench = Bench(namespace)
        benches.append(bench)
        command = [shutil.which('ros2'), 'launch', 'robodyn_ros', file, *arguments]
        bench.process = Process(command, tmp_path / 'launch.log', installed[1])
        return bench

    yield start
    for bench in benches:
        bench.process.stop()
        bench.close()
        assert 'Traceback' not in bench.process.log


def latest_state(bench):
    states = []
    bench.node.create_subscription(
        JointState, 'joint_states', states.append, qos_profile_sensor_data
    )
    until(lambda: states, 'joint states')

    def latest(field):
        state = states[-1]
        return np.array([getattr(state, field)[state.name.index(n)] for n in DEMO.joint_names])

    return latest


def send_to_controller(bench, goal):
    # The controller subscribes best effort, and loses what comes before it knows the publisher.
    bench.publisher(type(goal), 'arm_controller/joint_trajectory')
    bench.status('loop')
    bench.status('loop')
    bench.send('arm_controller/joint_trajectory', goal)


def reaches(bench, read, expected, tolerance=1e-6):
    until(
        lambda: np.allclose(read(), expected, 0, tolerance),
        lambda: f'{expected}, but {read()}\n{bench.process.log}',
    )


@pytest.mark.parametrize('suffix', ['.urdf', '.urdf.xacro'])
def test_a_real_robot_with_every_argument(launch, tmp_path, suffix):
    path, arguments = tmp_path / f'my arm{suffix}', []
    text = ARM.replace('<link', '<!-- note: a colon, $(not) a substitution -->\n<link', 1)
    if suffix.endswith('xacro'):
        text, arguments = ARM.replace('"2.0"', '"$(arg mass)"'), ['xacro_args:=mass:=2.0']
    path.write_text(text)
    parameters = write_parameters(tmp_path / 'p.yaml', {'gravity': [0, 0, -4.905], 'rate': 50})
    arguments += [f'urdf:={path}', f'params_file:={parameters}', 'use_sim_time:=false']
    arguments += ['namespace:=left', 'joint_states_topic:=fast_states']
    (tmp_path / 'c.yaml').write_text('joints: {elbow: {position_offset: 0.1}}')
    arguments.append(f'calibration:={tmp_path}/c.yaml')
    bench = launch('robodyn.launch.py', *arguments, namespace='/left')
    bench.stream('fast_states', lambda: joint_state([0.3, 0.3]))
    bench.feedforward_reaches(Robot.from_urdf(ARM, backend='python').gravity_torque([0.3, 0.4]) / 2)


def test_the_defaults_file_with_the_topic_and_simulated_time(launch):
    defaults = CHECKOUT / 'config' / 'robodyn.yaml'
    bench = launch('robodyn.launch.py', f'params_file:={defaults}', 'use_sim_time:=true')
    bench.process.says('waiting for a robot description')
    until(lambda: bench.node.count_subscribers('/clock'), 'a subscriber on /clock')
    assert 'ignoring' not in bench.process.log


def test_the_demo_arm_follows_a_trajectory(launch):
    bench = launch('demo.launch.py')
    latest = latest_state(bench)
    bench.status('commands', containing='active')
    bench.follow((1.0, POSE + 0.3, REST, REST), names=DEMO.joint_names)
    reaches(bench, lambda: latest('position'), POSE + 0.3, 1e-3)


def test_two_arms_move_at_once(launch):
    bench = launch('two_arms.launch.py')
    poses = {}
    for side in ('left', 'right'):
        until(lambda side=side: bench.listen(JointState, f'/{side}/robodyn/reference'), 'hold')
    bench.node.create_subscription(
        JointState,
        'joint_states',
        lambda state: poses.update(zip(state.name, state.position, strict=True)),
        qos_profile_sensor_data,
    )
    goals = {'left': [1.0, 0.7], 'right': [0.3, 1.4]}
    names = {side: [f'{side}_shoulder', f'{side}_elbow'] for side in goals}
    for side, goal in goals.items():
        move = trajectory((1.5, goal, (0, 0)), names=names[side])
        bench.send(f'/{side}/robodyn/joint_trajectory', move)
    for side, goal in goals.items():
        reaches(bench, lambda side=side: [poses.get(n, 0.0) for n in names[side]], goal, 1e-3)


@needs_ros2_control
def test_route_own_effort(launch):
    from controller_manager_msgs.srv import ListControllers, SwitchController

    bench = launch('route_own_effort.launch.xml')
    latest = latest_state(bench)

    def active():
        reply = bench.call(ListControllers, 'controller_manager/list_controllers')
        return {c.name: c.state == 'active' for c in reply.controller if c.state != 'unconfigured'}

    def switch(on, off):
        fields = {'activate_controllers': on, 'deactivate_controllers': off, 'strictness': 2}
        assert bench.call(SwitchController, 'controller_manager/switch_controller', **fields).ok

    until(lambda: 'hold_controller' in active(), 'the fallback to be loaded')
    bench.ticks_pass()
    assert not np.nan_to_num(latest('effort')).any()
    assert bench.enable().success
    reaches(bench, lambda: latest('effort'), DEMO.gravity_torque(POSE))
    bench.follow((0.5, POSE + 0.01), names=DEMO.joint_names)
    pull = 0.01 * np.array([200, 600, 100, 300, 10, 25, 2])
    reaches(bench, lambda: latest('effort'), DEMO.gravity_torque(POSE) + pull)

    for fault in (lambda: switch([], ['joint_state_broadcaster']), lambda: bench.enable(False)):
        fault()
        until(lambda: active()['hold_controller'], 'the switch to the fallback')
        assert not active()['effort_controller']
        bench.status('commands', containing='disabled')
        stopped = [name for name, is_active in active().items() if not is_active]
        switch(stopped, ['hold_controller'])
        assert bench.enable().success
        reaches(bench, lambda: latest('effort'), DEMO.gravity_torque(POSE))
    signal_node(bench, signal.SIGINT)
    until(lambda: active()['hold_controller'], 'the switch at shutdown')


@needs_ros2_control
def test_route_beside_jtc(launch):
    bench = launch('route_beside_jtc.launch.xml')
    latest = latest_state(bench)
    bench.ticks_pass()
    assert bench.enable().success
    reaches(bench, lambda: latest('effort'), DEMO.gravity_torque(POSE))
    commands = bench.listen(Float64MultiArray, 'effort_controller/commands')
    goal = trajectory((0, POSE, REST, REST), (1.0, POSE + 0.5, REST, REST), names=DEMO.joint_names)
    send_to_controller(bench, goal)
    reaches(bench, lambda: latest('effort'), DEMO.gravity_torque(POSE + 0.5))
    s = np.linspace(0, 1, 2001)[:, None]
    quintic = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6]) * 0.5
    ideal = DEMO.inverse_dynamics(*(POSE * (k == 0) + quintic.deriv(k)(s) for k in range(3)))
    ideal -= [0.4, 0.4, 0.3, 0.3, 0.1, 0.1, 0.05] * quintic.deriv()(s)
    sent = np.array([command.data for command in commands])
    np.testing.assert_allclose(sent.min(axis=0), ideal.min(axis=0), atol=0.1)
    np.testing.assert_allclose(sent.max(axis=0), ideal.max(axis=0), atol=0.1)


@needs_ros2_control
def test_route_ahead_of_jtc(launch):
    bench = launch('route_ahead_of_jtc.launch.xml')
    latest = latest_state(bench)
    bench.ticks_pass()
    goal = trajectory((0, POSE, REST, REST), (1.0, POSE + 0.5, REST, REST), names=DEMO.joint_names)
    reply = bench.call(TrajectoryEffort, 'robodyn/trajectory_effort', trajectory=goal)
    assert (reply.success, reply.problems) == (True, [])
    send_to_controller(bench, reply.trajectory)
    reaches(bench, lambda: latest('position'), POSE + 0.5)
    reaches(bench, lambda: latest('effort'), DEMO.gravity_torque(POSE + 0.5))


def controller_says(bench, *words):
    """Wait for a new status of robodyn_controller that holds these words."""
    reports = bench.listen(DiagnosticStatus, 'dynamics_controller/status')
    start = len(reports)
    until(
        lambda: any(all(word in x.message for word in words) for x in reports[start:]),
        lambda: f'{words}; last: {reports[-1:]}\n{bench.process.log}',
    )


def send_goal(bench, *points):
    from control_msgs.action import FollowJointTrajectory

    action = 'arm_controller/follow_joint_trajectory'
    client = ActionClient(bench.node, FollowJointTrajectory, action)
    until(client.server_is_ready, 'the action server')
    goal = FollowJointTrajectory.Goal(trajectory=trajectory(*points, names=DEMO.joint_names))
    time.sleep(1.0)  # A reply to a client that is not yet discovered would be lost.
    handle = result_of(client.send_goal_async(goal))
    assert handle.accepted
    return handle


def result_of(future):
    until(future.done, 'a reply')
    return future.result()


def signal_node(bench, number):
    (started,) = bench.process.says('dynamics_node', 'started with pid')
    os.kill(int(started.rpartition('[')[2].rstrip(']')), number)


def chain_with(tmp_path, controller, node):
    """The launch argument for the example's parameters, with some changed."""
    content = yaml.safe_load((CHECKOUT / 'config' / 'route_chained.yaml').read_text())
    content['dynamics_controller']['ros__parameters'] |= controller
    content['robodyn']['ros__parameters'] |= node
    (tmp_path / 'chain.yaml').write_text(yaml.dump(content))
    return f'params_file:={tmp_path}/chain.yaml'


@needs_ros2_control
def test_route_chained(launch):
    bench = launch('route_chained.launch.xml')
    latest = latest_state(bench)
    controller_says(bench, 'following')
    reaches(bench, lambda: latest('effort'), DEMO.gravity_torque(POSE))
    # As MoveIt's plans do, this one ends at full deceleration.
    goal = send_goal(bench, (1.5, POSE + 0.3, REST, REST - 2.0))
    assert result_of(goal.get_result_async()).result.error_code == 0
    reaches(bench, lambda: latest('effort'), DEMO.gravity_torque(POSE + 0.3))

    tip = list(DEMO.model.links)[-1]
    assert bench.call(SetPayload, 'robodyn/set_payload', link=tip, inertia=Inertia(m=2.0)).success
    loaded = DEMO.with_payload(tip, 2.0)
    reaches(bench, lambda: latest('effort'), loaded.gravity_torque(POSE + 0.3))

    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    bench.publisher(String, 'dynamics_controller/program', latched).publish(String(data='junk 1'))
    controller_says(bench, 'following', 'the latest program is refused')
    signal_node(bench, signal.SIGKILL)
    controller_says(bench, 'following', 'the node is silent')
    goal = send_goal(bench, (20.0, POSE, REST, REST))
    until(lambda: latest('position')[0] < 0.299, 'the move to begin')
    result_of(goal.cancel_goal_async())
    reaches(bench, lambda: latest('effort') - loaded.gravity_torque(latest('position')), REST)
    assert latest('position')[0] > 0.1


@needs_ros2_control
def test_the_controller_starts_from_an_exported_program(launch, tmp_path, capsys):
    config = CHECKOUT / 'config'
    options = ['--params', config / 'route_chained.yaml', '-o', tmp_path / 'arm.program']
    run_json(capsys, 'export', config / 'demo_arm.urdf', *options)
    parameters = chain_with(tmp_path, {'program': str(tmp_path / 'arm.program')}, {})
    bench = launch('mock_robot.launch.py', parameters, 'active:=dynamics_controller arm_controller')
    latest = latest_state(bench)
    controller_says(bench, 'following')
    goal = send_goal(bench, (1.0, POSE + 0.3, REST, REST))
    assert result_of(goal.get_result_async()).result.error_code == 0
    reaches(bench, lambda: latest('effort'), DEMO.gravity_torque(POSE + 0.3))


@needs_ros2_control
def test_the_controller_unchained_outlives_a_hung_node(launch, tmp_path):
    from controller_manager_msgs.srv import SwitchController

    controller = {'command_interfaces': ['effort'], 'command_timeout': 2.0}
    node = {'reference_source': 'trajectory', 'commands.scale': 0.1, 'rate': 100}
    node |= {'state_timeout': 2.0, 'commands.feedback_timeout': 1.0}  # For a busy test machine.
    bench = launch('route_chained.launch.xml', chain_with(tmp_path, controller, node))
    latest = latest_state(bench)
    controller_says(bench, 'following')
    switch = {'deactivate_controllers': ['arm_controller'], 'strictness': 2}
    assert bench.call(SwitchController, 'controller_manager/switch_controller', **switch).ok
    assert bench.enable().success
    controller_says(bench, 'commanded')
    bench.follow((0.5, POSE + 0.01), names=DEMO.joint_names)
    pull = 0.01 * np.array([600, 600, 200, 300, 20, 25, 2])
    reaches(bench, lambda: latest('effort'), 0.1 * (DEMO.gravity_torque(POSE) + pull))

    signal_node(bench, signal.SIGSTOP)
    try:
        controller_says(bench, 'holding', 'command_timeout')
        reaches(bench, lambda: latest('effort'), 0.1 * DEMO.gravity_torque(POSE))
    finally:
        signal_node(bench, signal.SIGCONT)
    bench.status('commands', containing='disabled')
    assert bench.enable().success
    controller_says(bench, 'commanded')
