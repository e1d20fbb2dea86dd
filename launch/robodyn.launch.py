"""The dynamics node, for a real robot.

`ros2 launch robodyn_ros robodyn.launch.py --show-args` lists the arguments. All are optional.
"""

import shlex
from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from robodyn_ros.errors import ArgumentError
from robodyn_ros.model.source import read_description

ARGUMENTS = {
    'urdf': 'A URDF, SDF or .xacro file. Empty: take the description from its topic.',
    'xacro_args': "The xacro file's arguments, as 'name:=value name:=value'.",
    'params_file': 'A parameter file, such as a copy of config/robodyn.yaml.',
    'calibration': 'A calibration file, as `robodyn identify` or `robodyn tune` writes it.',
    'namespace': "The node's namespace.",
    'use_sim_time': "'true' to run on /clock.",
}
REMAPPINGS = {
    'robot_description_topic': 'robot_description',
    'joint_states_topic': 'joint_states',
    'desired_acceleration_topic': '~/desired_acceleration',
    'joint_trajectory_topic': '~/joint_trajectory',
    'controller_state_topic': '~/controller_state',
    'feedforward_topic': '~/feedforward',
    'commands_topic': '~/commands',
}


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start the node once their values are known."""
    remapping_help = {name: f'Remap {topic} to this.' for name, topic in REMAPPINGS.items()}
    arguments = [
        DeclareLaunchArgument(name, default_value='', description=text)
        for name, text in (ARGUMENTS | remapping_help).items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_dynamics_node)])


def _dynamics_node(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    node = Node(
        package='robodyn_ros',
        executable='dynamics_node',
        namespace=given['namespace'] or None,
        parameters=_parameters(given),
        remappings=[(topic, given[name]) for name, topic in REMAPPINGS.items() if given[name]],
        output='screen',
    )
    return [node]


def _parameters(given: dict[str, str]) -> list[object]:
    """The parameter file first, so that the other arguments override it."""
    parameters: list[object] = []
    if params_file := given['params_file']:
        # launch_ros would only warn, and start the node on its defaults.
        if not Path(params_file).is_file():
            raise ArgumentError(f'params_file {params_file!r} is not a file')
        parameters.append(params_file)
    if given['urdf']:
        text = read_description(Path(given['urdf']), _xacro_arguments(given['xacro_args']))
        # Without the type, a description with ': ' in a comment is parsed as YAML.
        parameters.append({'robot_description': ParameterValue(text, value_type=str)})
    if given['calibration']:
        parameters.append({'calibration': ParameterValue(given['calibration'], value_type=str)})
    if given['use_sim_time']:
        parameters.append({'use_sim_time': given['use_sim_time'].lower() in ('true', '1')})
    return parameters


def _xacro_arguments(text: str) -> dict[str, str]:
    words = shlex.split(text)
    if not all(':=' in word for word in words):
        raise ArgumentError(f"xacro_args must be 'name:=value' words, not {text!r}")
    return dict(word.split(':=', 1) for word in words)
