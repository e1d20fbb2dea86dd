"""Import the packages that only some features need."""

from importlib import import_module
from typing import Any

from robodyn_ros.errors import RobodynError


def require(module: str, purpose: str) -> Any:
    """Import a module of an optional package, or say how to install the package.

    Args:
        module: Its dotted name, such as `scipy.signal`.
        purpose: What needs it, as the start of the error's sentence: `reading a bag`.

    Returns:
        The module.

    Raises:
        RobodynError: It cannot be imported. The message gives the pip or apt command.
    """
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition('.')[0]
        command = f'pip install {package}'
        if package.endswith('_msgs'):
            command = f'sudo apt install ros-$ROS_DISTRO-{package.replace("_", "-")}'
        raise RobodynError(f'{purpose} needs {package}: `{command}` ({error})') from None
