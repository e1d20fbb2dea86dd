"""RViz, showing a robot with its dynamics node's tool pose, wrench and markers."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from robodyn_ros.model.formats.description import read_model
from robodyn_ros.model.source import read_description

ARGUMENTS = {
    'urdf': 'A URDF or .xacro file, for robot_state_publisher. Empty: yours is running.',
    'fixed_frame': "RViz's fixed frame. Empty: the root link of `urdf`, or else 'world'.",
    'namespace': "The dynamics node's namespace.",
    'use_sim_time': "'true' to run on /clock.",
}


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start the nodes once their values are known."""
    arguments = [
        DeclareLaunchArgument(name, default_value='', description=text)
        for name, text in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    clock = {'use_sim_time': given['use_sim_time'].lower() in ('true', '1')}
    root = 'world'
    nodes = []
    if given['urdf']:
        text = read_description(Path(given['urdf']))
        root = read_model(text).root_link
        description = {'robot_description': ParameterValue(text, value_type=str)}
        name = 'robot_state_publisher'
        nodes.append(Node(package=name, executable=name, parameters=[clock, description]))
    config = Path(get_package_share_directory('robodyn_ros'), 'config', 'robodyn.rviz')
    # A remapping, and no namespace: two arms in one description share its topic and its TF.
    node = f'{given["namespace"].rstrip("/")}/robodyn'.lstrip('/')
    topics = ('markers', 'tool_pose', 'external_wrench')
    rviz = Node(
        package='rviz2',
        executable='rviz2',
        arguments=['-d', str(config), '-f', given['fixed_frame'] or root],
        parameters=[clock],
        remappings=[(f'/robodyn/{topic}', f'/{node}/{topic}') for topic in topics],
    )
    return [*nodes, rviz]
