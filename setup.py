"""An ament_python package that also installs its ROS interfaces and its ros2_control plugin."""

import os
import runpy
import shlex
import shutil
import sys
from glob import glob
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.develop import develop
from setuptools.command.install import install

PACKAGE = 'robodyn_ros'
# With --symlink-install, colcon runs a link to this file from its build folder.
SOURCE = Path(__file__).resolve().parent
interfaces = runpy.run_path(str(SOURCE / 'scripts' / 'build_interfaces.py'))
controller = runpy.run_path(str(SOURCE / 'scripts' / 'build_controller.py'))
BUNDLES_INTERFACES = interfaces['should_bundle']()
BUILDS_WHEEL = 'bdist_wheel' in sys.argv
PROGRAMS = {
    'dynamics_node': 'robodyn_ros.node.__main__:main',
    'robodyn': 'robodyn_ros.__main__:main',
    'simulated_arm': 'robodyn_ros.node.simulated_arm:main',
}


def install_interfaces(build: str, prefix: str, site_packages: str) -> None:
    """Build the messages and services under `build` and install them, if they are bundled."""
    if BUNDLES_INTERFACES:
        staged = interfaces['build'](Path(build, 'interfaces').absolute())
        shutil.copytree(staged / 'prefix', prefix, dirs_exist_ok=True)
        shutil.copytree(staged / 'python', site_packages, dirs_exist_ok=True)


def install_controller(build: str, prefix: str) -> None:
    """Only in a workspace. A wheel is copied to machines whose ros2_control may be another."""
    if 'COLCON' in os.environ:
        controller['install'](Path(build, 'controller').absolute(), Path(prefix).absolute())


def forward_programs(folder: Path) -> None:
    """Write in `folder`, where `ros2 run` looks, a script for each program in pip's bin/."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in PROGRAMS:
        (folder / name).write_text(f'#!/bin/sh\nexec "$(dirname "$0")/../../bin/{name}" "$@"\n')
        (folder / name).chmod(0o755)


def mend_first_lines(folder: str) -> None:
    """A `#!` line cannot name a Python whose path has a space, so let a shell start it."""
    launcher = f"#!/bin/sh\n'''exec' {shlex.quote(sys.executable)} \"$0\" \"$@\"\n' '''\n"
    for program in (Path(folder, name) for name in PROGRAMS):
        if ' ' in sys.executable and program.is_file():
            code = program.read_text().removeprefix(launcher)
            program.write_text(launcher + code)  # The old first line is now a comment.


class Install(install):
    """The `install` command, which also installs the ROS interfaces."""

    def run(self) -> None:
        """Install the Python package, then the interfaces and the programs' launchers."""
        super().run()
        install_interfaces(self.build_base, self.install_data, self.install_lib)
        install_controller(self.build_base, self.install_data)
        mend_first_lines(self.install_scripts)
        if BUILDS_WHEEL and BUNDLES_INTERFACES:
            forward_programs(Path(self.install_data, 'lib', PACKAGE))


class Develop(develop):
    """The same for `develop`, which `colcon build --symlink-install` runs."""

    def run(self) -> None:
        """Link the Python package, then install the interfaces, unless this uninstalls."""
        super().run()
        if not getattr(self, 'uninstall', False):
            install_interfaces('build', sys.prefix, self.install_dir)
            install_controller('build', sys.prefix)
            mend_first_lines(self.script_dir)


class BinaryWithInterfaces(Distribution):
    """Marks a wheel that holds compiled interfaces as fitting one platform and one Python."""

    def has_ext_modules(self) -> bool:
        """Tell setuptools whether the wheel holds compiled code."""
        return bool(BUNDLES_INTERFACES)


setup(
    name=PACKAGE,
    version='0.1.0',
    description='Robot dynamics for ROS 2, on kernels compiled for each robot',
    maintainer='The robodyn_ros project',
    license='Apache-2.0',
    python_requires='>=3.10',
    packages=find_packages(include=[PACKAGE, f'{PACKAGE}.*']),
    package_data={'': ['py.typed', 'runtime/*.c', '*.h', '*.html', '*.css']},
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{PACKAGE}']),
        (f'share/{PACKAGE}', ['package.xml']),
        (f'share/{PACKAGE}/launch', glob('launch/*.launch.*')),
        (f'share/{PACKAGE}/config', glob('config/*.*')),
    ],
    install_requires=['beautifulsoup4>=4.10', 'numpy>=1.21', 'PyYAML'],
    extras_require={
        'tools': ['Jinja2', 'matplotlib', 'rich', 'rosbags', 'scipy', 'xacro'],
        'test': ['pytest'],
    },
    entry_points={'console_scripts': [f'{name} = {main}' for name, main in PROGRAMS.items()]},
    cmdclass={'install': Install, 'develop': Develop},
    # colcon reads this call's arguments back as literals, which a class is not.
    **({'distclass': BinaryWithInterfaces} if BUILDS_WHEEL else {}),
)
