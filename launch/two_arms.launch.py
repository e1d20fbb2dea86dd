"""Two simulated arms in one description, each with a dynamics node in its own namespace."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue


def generate_launch_description() -> LaunchDescription:
    """Start /left/robodyn and /right/robodyn, and a simulated arm for each."""
    config = Path(get_package_share_directory('robodyn_ros'), 'config')
    description = ParameterValue((config / 'two_arms.urdf').read_text(), value_type=str)
    return LaunchDescription(
        [
            Node(
                package='robodyn_ros',
                executable=executable,
                namespace=side,
                parameters=[str(config / 'two_arms.yaml'), {'robot_description': description}],
                remappings=[
                    ('joint_states', '/joint_states'),
                    ('robodyn/commands', 'simulated_arm/commands'),
                ],
                output='screen',
            )
            for side in ('left', 'right')
            for executable in ('simulated_arm', 'dynamics_node')
        ]
    )
