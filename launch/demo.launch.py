"""The dynamics node holding the simulated demo arm, ready for /robodyn/joint_trajectory."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue


def generate_launch_description() -> LaunchDescription:
    """Start the simulated arm and the dynamics node with config/demo.yaml, and RViz if asked."""
    share = Path(get_package_share_directory('robodyn_ros'))
    urdf = share / 'config' / 'demo_arm.urdf'
    description = {'robot_description': ParameterValue(urdf.read_text(), value_type=str)}
    calibration = ParameterValue(LaunchConfiguration('calibration'), value_type=str)
    nodes = [
        Node(
            package='robodyn_ros',
            executable=executable,
            parameters=[str(share / 'config' / 'demo.yaml'), description, own],
            remappings=[('/robodyn/commands', '/simulated_arm/commands')],
            output='screen',
        )
        for executable, own in (
            ('simulated_arm', {}),
            ('dynamics_node', {'calibration': calibration}),
        )
    ]
    arguments = [
        DeclareLaunchArgument('calibration', default_value='', description='A calibration file.'),
        DeclareLaunchArgument('rviz', default_value='false', description='Start RViz too.'),
    ]
    view = IncludeLaunchDescription(
        str(share / 'launch' / 'view.launch.py'),
        launch_arguments={'urdf': str(urdf), 'use_sim_time': 'true'}.items(),
        condition=IfCondition(LaunchConfiguration('rviz')),
    )
    return LaunchDescription([*arguments, *nodes, view])
