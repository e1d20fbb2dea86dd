"""Import the packages that only some features need."""

from importlib import import_module
from typing import Any

from robodyn_ros.errors import RobodynError


def require(module: str, purpose: str) -> Any:
    """Import `module`, or say which package `purpose` needs and how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition('.')[0]
        command = f'pip install {package}'
        if package.endswith('_msgs'):
            command = f'sudo apt install ros-$ROS_DISTRO-{package.replace("_", "-")}'
        raise RobodynError(f'{purpose} needs {package}: `{command}` ({error})') from None
