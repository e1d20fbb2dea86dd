"""The dynamics node holding the simulated demo arm, ready for /robodyn/joint_trajectory."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue


def generate_launch_description() -> LaunchDescription:
    """Start the simulated arm and the dynamics node, both with config/demo.yaml."""
    config = Path(get_package_share_directory('robodyn_ros'), 'config')
    description = ParameterValue((config / 'demo_arm.urdf').read_text(), value_type=str)
    return LaunchDescription(
        [
            Node(
                package='robodyn_ros',
                executable=executable,
                parameters=[str(config / 'demo.yaml'), {'robot_description': description}],
                remappings=[('/robodyn/commands', '/simulated_arm/commands')],
                output='screen',
            )
            for executable in ('simulated_arm', 'dynamics_node')
        ]
    )
