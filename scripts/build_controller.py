"""Build robodyn_controller/ with CMake, for setup.py, where ros2_control is found.

colcon does not look for a package inside another, so it goes into robodyn_ros's prefix.
"""

import os
import runpy
import sys
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
SOURCE = SCRIPTS.parent / 'robodyn_controller'
_ros = runpy.run_path(str(SCRIPTS / 'build_interfaces.py'))


def why_skipped() -> str | None:
    """Why the controller is not built, if it is not."""
    if os.environ.get('ROBODYN_BUILD_CONTROLLER') == '0':
        return 'ROBODYN_BUILD_CONTROLLER is 0'
    if not any(_ros['holds'](p, 'controller_interface') for p in _ros['ament_prefixes']()):
        return 'ros2_control (controller_interface) was not found'
    return None


def install(work: Path, prefix: Path) -> None:
    """Build in the folder `work` and install into `prefix`, or say in one line why not."""
    if cause := why_skipped():
        print(f'robodyn_controller was skipped: {cause}', file=sys.stderr)
        return
    options = {
        'CMAKE_INSTALL_PREFIX': prefix,
        'BUILD_TESTING': 'OFF',
        'Python3_EXECUTABLE': sys.executable,
    }
    try:
        _ros['cmake_install'](SOURCE, work, options)
    except SystemExit as failure:
        sys.exit(f'{failure}\nTo build the rest without it, set ROBODYN_BUILD_CONTROLLER=0')


if __name__ == '__main__':
    install(*(Path(argument).absolute() for argument in sys.argv[1:]))
