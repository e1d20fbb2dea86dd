"""The demo arm on ros2_control's mock hardware. In the examples it stands for a robot's driver."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue


def generate_launch_description() -> LaunchDescription:
    """Start robot_state_publisher, controller_manager and the controllers that are named."""
    return LaunchDescription(
        [
            DeclareLaunchArgument('params_file', description="The controllers' parameters."),
            DeclareLaunchArgument('active', description='Controllers to start, with spaces.'),
            DeclareLaunchArgument('inactive', default_value='', description='Those only to load.'),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    urdf = Path(get_package_share_directory('robodyn_ros'), 'config', 'demo_arm.urdf').read_text()

    def spawner(controllers: str, option: str) -> Node:
        # From ros2_control 6.5.0, controllers no longer inherit the manager's parameter file.
        arguments = [*controllers.split(), option, '--param-file', given['params_file']]
        return Node(package='controller_manager', executable='spawner', arguments=arguments)

    nodes = [
        Node(
            package='robot_state_publisher',
            executable='robot_state_publisher',
            parameters=[{'robot_description': ParameterValue(urdf, value_type=str)}],
        ),
        Node(
            package='controller_manager',
            executable='ros2_control_node',
            parameters=[given['params_file']],
            # Humble's manager listens on its private topic.
            remappings=[('~/robot_description', 'robot_description')],
        ),
        # Mock hardware may take position and effort together only if they start in one switch.
        spawner(f'joint_state_broadcaster {given["active"]}', '--activate-as-group'),
    ]
    if given['inactive']:
        nodes.append(spawner(given['inactive'], '--inactive'))
    return nodes
