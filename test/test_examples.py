"""The example configurations against what upstream's controllers and drivers do.

These need no ROS. test/node/test_launch.py runs the examples where ros2_control is installed.
"""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import yaml

from support.data import CHECKOUT
from support.robots import ARM

CONFIG = CHECKOUT / 'config'


@pytest.mark.parametrize('path', sorted(CONFIG.glob('route_*.yaml')), ids=lambda path: path.name)
def test_a_trajectory_controller_starts_from_the_measured_pose(path):
    content = yaml.safe_load(path.read_text(encoding='utf-8'))
    trajectory_controllers = [
        content[name]['ros__parameters']
        for name, entry in content['controller_manager']['ros__parameters'].items()
        if isinstance(entry, dict) and entry['type'].endswith('/JointTrajectoryController')
    ]
    assert trajectory_controllers
    for parameters in trajectory_controllers:
        assert parameters['set_last_command_interface_value_as_state_on_activation'] is False


def launched(name, **given):
    """The keyword arguments of each node that a launch file starts."""
    launch = mock.Mock(Node=dict, get_package_share_directory=lambda package: CHECKOUT)
    modules = ['ament_index_python.packages', 'launch', 'launch.actions', 'launch_ros.actions']
    modules.append('launch_ros.parameter_descriptions')
    with mock.patch.dict(sys.modules, dict.fromkeys(modules, launch)):
        file = runpy.run_path(str(CHECKOUT / 'launch' / name))
    file['generate_launch_description']()
    start = launch.OpaqueFunction.call_args.kwargs['function']
    return start(SimpleNamespace(launch_configurations=given))


@pytest.fixture
def mock_robot_nodes():
    given = {'params_file': 'arm.yaml', 'active': 'first second', 'inactive': 'third'}
    return launched('mock_robot.launch.py', **given)


def test_rviz_is_pointed_at_the_root_link_and_at_the_chosen_node(tmp_path):
    (tmp_path / 'arm.urdf').write_text(ARM)
    given = {'urdf': str(tmp_path / 'arm.urdf'), 'fixed_frame': '', 'use_sim_time': ''}
    publisher, rviz = launched('view.launch.py', namespace='left', **given)
    assert publisher['executable'] == 'robot_state_publisher'
    _, path, *frame = rviz['arguments']
    assert frame == ['-f', 'base']
    displays = yaml.safe_load(Path(path).read_text())['Visualization Manager']['Displays']
    topics = [display['Topic']['Value'] for display in displays if 'Topic' in display]
    assert rviz['remappings'] == [(topic, f'/left{topic}') for topic in topics]
    manual = (CHECKOUT / 'docs' / 'node.md').read_text(encoding='utf-8')
    assert all(f'| `{topic.replace("/robodyn", "~")}` |' in manual for topic in topics)


def test_the_manager_gets_the_description_on_humble(mock_robot_nodes):
    (manager,) = (node for node in mock_robot_nodes if node['executable'] == 'ros2_control_node')
    assert ('~/robot_description', 'robot_description') in manager['remappings']


def test_every_spawner_is_given_the_parameter_file(mock_robot_nodes):
    spawners = [node for node in mock_robot_nodes if node['executable'] == 'spawner']
    assert [node['arguments'][-2:] for node in spawners] == [['--param-file', 'arm.yaml']] * 2


def test_the_workflow_covers_every_supported_distribution():
    workflow = yaml.safe_load((CHECKOUT / '.github' / 'workflows' / 'ros.yaml').read_text())
    distributions = workflow['jobs']['test']['strategy']['matrix']['distribution']
    assert distributions == ['humble', 'jazzy', 'kilted', 'lyrical', 'rolling']


@pytest.mark.parametrize(
    ('preset', 'advice'),
    [
        ('franka.yaml', 'Never run beside a position controller'),
        ('kuka_lbr.yaml', 'client_command_mode: torque'),
        ('kuka_lbr.yaml', 'open_loop: false'),
        ('kuka_lbr.yaml', 'namespace:=lbr'),
    ],
)
def test_a_preset_and_the_manual_name_what_its_driver_does_in_silence(preset, advice):
    assert advice in (CONFIG / preset).read_text(encoding='utf-8')
    assert advice in (CHECKOUT / 'docs' / 'ros2-control.md').read_text(encoding='utf-8')


def test_moveit_is_pointed_at_the_head_of_the_chain():
    chain = yaml.safe_load((CONFIG / 'route_chained.yaml').read_text(encoding='utf-8'))
    moveit = yaml.safe_load((CONFIG / 'moveit_controllers.yaml').read_text(encoding='utf-8'))
    manager = moveit['moveit_simple_controller_manager']
    (name,) = manager['controller_names']
    head = chain[name]['ros__parameters']
    node = chain['robodyn']['ros__parameters']
    follower = node['commands']['realtime_controller']
    joints = chain[follower]['ros__parameters']['joints']
    assert manager[name]['joints'] == head['joints'] == node['joints'] == joints
    assert head['command_joints'] == [f'{follower}/{joint}' for joint in joints]
    assert all(head['constraints'][joint]['goal'] > 0 for joint in joints)
