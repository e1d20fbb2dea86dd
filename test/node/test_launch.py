"""The launch files under the real `ros2 launch`, and the three routes on real ros2_control."""

import importlib.util
import os
import shutil
import signal

import numpy as np
import pytest
from ament_index_python.packages import get_packages_with_prefixes
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robodyn_interfaces.srv import TrajectoryEffort
from robodyn_ros import Robot
from support.bench import Bench, joint_state, trajectory
from support.data import CHECKOUT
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
    (started,) = bench.process.says('dynamics_node', 'started with pid')
    os.kill(int(started.rpartition('[')[2].rstrip(']')), signal.SIGINT)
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
