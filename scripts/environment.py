"""Run a command with ROS and this checkout ready: environment.py PROFILE COMMAND...

The first use makes a private virtual environment under .venv/. It builds on the sourced ROS 2 if
there is one, and else on pinned wheels (ROBODYN_WHEELS picks a file in requirements/). Each step
leaves a stamp when it is done, so an interrupted set-up can be run again.
"""

import contextlib
import fcntl
import hashlib
import importlib.util
import os
import platform
import random
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

import build_interfaces

CHECKOUT = Path(__file__).resolve().parents[1]
REQUIREMENTS = CHECKOUT / 'scripts' / 'requirements'
PROFILES = {
    'demo': ['demo'],
    'test': ['demo', 'test', 'pinocchio'],
    'benchmark': ['demo', 'test', 'pinocchio', 'benchmark'],
}
PROGRAMS = {
    'dynamics_node': 'robodyn_ros.node',
    'robodyn': 'robodyn_ros',
    'simulated_arm': 'robodyn_ros.node.simulated_arm',
}
NO_ROS = 'no-ros'


def choose_ros() -> str:
    """'sourced-<distribution>', the name of a set of wheels, or NO_ROS."""
    if chosen := os.environ.get('ROBODYN_ROS'):  # Set by an outer call of this script.
        return chosen
    if os.environ.get('AMENT_PREFIX_PATH') and importlib.util.find_spec('rclpy'):
        return f'sourced-{os.environ.get("ROS_DISTRO", "ros")}'
    if (platform.system(), platform.machine()) == ('Linux', 'x86_64'):
        return os.environ.get('ROBODYN_WHEELS', 'jazzy')
    return NO_ROS


def uses_wheels(ros: str) -> bool:
    return ros != NO_ROS and not ros.startswith('sourced-')


def require_tools(ros: str) -> None:
    needs = {'python3-venv': importlib.util.find_spec('ensurepip')}
    if ros != NO_ROS:
        needs |= {
            'python3-dev': Path(sysconfig.get_paths()['include'], 'Python.h').exists(),
            'cmake': shutil.which('cmake'),
            'make': shutil.which('make'),
            'g++': shutil.which('c++'),
        }
    if missing := [package for package, found in needs.items() if not found]:
        sys.exit(f'missing {", ".join(missing)}: sudo apt install {" ".join(missing)}')
    if ros.startswith('sourced-'):
        result = subprocess.run([sys.executable, '-c', 'import rclpy.node'], capture_output=True)
        if result.returncode:
            sys.exit(
                f'{result.stderr.decode(errors="replace")}\n{sys.executable} cannot load the '
                'sourced ROS 2: set PYTHON to the one that it was built for (/usr/bin/python3)'
            )
    if uses_wheels(ros) and sys.version_info >= (3, 15):
        sys.exit('the ROS wheels need Python 3.10 to 3.14: set PYTHON to one, or source a ROS 2')
    if uses_wheels(ros) and not (REQUIREMENTS / f'{ros}.txt').is_file():
        sys.exit(f'ROBODYN_WHEELS is {ros!r}, but {REQUIREMENTS} has no {ros}.txt')


def run(*command: str | Path) -> None:
    result = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        close_fds=False,
    )
    if result.returncode:
        log = result.stdout.decode(errors='replace')[-6000:]
        sys.exit(f'{log}\nset-up failed in: {shlex.join(map(str, command))}')


def shared_files() -> list[str]:
    """One by one, because `ros2 launch` does not look into a linked folder."""
    files = [*CHECKOUT.glob('launch/*.launch.*'), *CHECKOUT.glob('config/*.*')]
    return ['package.xml', *sorted(str(path.relative_to(CHECKOUT)) for path in files)]


class Environment:
    def __init__(self, ros: str) -> None:
        self.ros = ros
        self.folder = CHECKOUT / '.venv' / f'{ros}-{build_interfaces.PYTHON}'
        self.python = self.folder / 'bin' / 'python'
        self.staged = self.folder / 'interfaces' / 'staged'
        self._before_install = self.folder / 'installing'

    def prepare(self, profile: str) -> None:
        self.folder.parent.mkdir(exist_ok=True)
        with open(f'{self.folder}.lock', 'w') as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # A pip that outlives this process keeps the next one waiting.
            os.set_inheritable(lock.fileno(), True)
            # pip takes a package that it half wrote for a whole one, so that takes a new start.
            before = self._before_install
            if before.exists() and before.read_text() != self._packages():
                shutil.rmtree(self.folder / 'stamps', ignore_errors=True)
            # A virtual environment does not survive a move, or the loss of its interpreter.
            origin = f'{self.folder} {Path(sys.executable).resolve()}'
            self._step('a private environment in .venv/', origin, self._create)
            for name in [self.ros] * uses_wheels(self.ros) + self._requirements(profile):
                self._install(REQUIREMENTS / f'{name}.txt')
            self._activate()
            if self.ros != NO_ROS:
                self._step('the interfaces', build_interfaces.fingerprint(), self._build_interfaces)
                self._step("the node's bytecode", '', self._import_node)
            self._step('this checkout', repr((PROGRAMS, shared_files())), self._link_checkout)

    def _requirements(self, profile: str) -> list[str]:
        # Pinocchio's wheels need NumPy 2, and a sourced ROS 2 must keep the one it was built for.
        is_sourced = self.ros.startswith('sourced-')
        return [name for name in PROFILES[profile] if not (is_sourced and name == 'pinocchio')]

    def _step(self, what: str, state: str, action: Callable[[], None]) -> None:
        stamp = self.folder / 'stamps' / re.sub(r'\W+', '-', what)
        digest = hashlib.sha256(state.encode()).hexdigest()
        if stamp.is_file() and stamp.read_text() == digest:
            return
        require_tools(self.ros)
        print(f'robodyn_ros: setting up {what}', file=sys.stderr, flush=True)
        stamp.unlink(missing_ok=True)
        action()
        stamp.parent.mkdir(exist_ok=True)
        stamp.write_text(digest)

    def _create(self) -> None:
        options = ['--system-site-packages'] * self.ros.startswith('sourced-')
        run(Path(sys.executable).resolve(), '-m', 'venv', '--clear', *options, self.folder)
        # The pip that comes with Python 3.10 searches without end among our requirements.
        run(self.python, '-m', 'pip', 'install', '--no-compile', 'pip>=23.2')

    def _install(self, requirements: Path) -> None:
        def install() -> None:
            self._before_install.write_text(self._packages())
            run(self.python, '-m', 'pip', 'install', '--no-compile', '-r', requirements)
            self._forget_build_machine()
            self._before_install.unlink()

        self._step(f'the packages in {requirements.name}', requirements.read_text(), install)

    def _packages(self) -> str:
        return repr(sorted(path.name for path in self.folder.glob('lib/*/site-packages/*')))

    def _forget_build_machine(self) -> None:
        """The wheels' CMake exports name include folders that CMake would fail to find."""
        for export in self.folder.glob('share/*/cmake/*Export.cmake'):
            text = export.read_text()
            if '/opt/python' in text:
                export.write_text(re.sub(r'/opt/python[^;"]*;?', '', text))

    def _build_interfaces(self) -> None:
        run(self.python, build_interfaces.__file__, self.staged.parent)
        self._link_checkout()

    def _import_node(self) -> None:
        """So that its first start is as quick as the rest. A failure shows when it is run."""
        command = [self.python, '-c', 'import robodyn_ros.node.dynamics_node']
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)

    def _link_checkout(self) -> None:
        """Make the checkout look installed, so that edits take effect at once."""
        prefix = self.staged / 'prefix'
        links = {f'share/robodyn_ros/{name}': name for name in shared_files()}
        links['share/ament_index/resource_index/packages/robodyn_ros'] = 'resource/robodyn_ros'
        shutil.rmtree(prefix / 'share' / 'robodyn_ros', ignore_errors=True)
        for link, target in links.items():
            (prefix / link).parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                (prefix / link).symlink_to(CHECKOUT / target)
        for name, module in PROGRAMS.items():
            program = prefix / 'lib' / 'robodyn_ros' / name
            program.parent.mkdir(parents=True, exist_ok=True)
            program.write_text(
                f'#!/bin/sh\nexec {shlex.quote(str(self.python))} -m {module} "$@"\n'
            )
            program.chmod(0o755)

    def _activate(self) -> None:
        prefix = self.staged / 'prefix'
        prefixes = [prefix] + [self.folder] * uses_wheels(self.ros)
        for variable, paths in {
            'PATH': [self.folder / 'bin', prefix / 'lib' / 'robodyn_ros'],
            'PYTHONPATH': [CHECKOUT, self.staged / 'python'],
            'LD_LIBRARY_PATH': [prefix / 'lib'],
            'AMENT_PREFIX_PATH': prefixes,
            'CMAKE_PREFIX_PATH': prefixes,
        }.items():
            entries = [*map(str, paths), *os.environ.get(variable, '').split(os.pathsep)]
            os.environ[variable] = os.pathsep.join(dict.fromkeys(filter(None, entries)))
        os.environ |= {'VIRTUAL_ENV': str(self.folder), 'ROBODYN_ROS': self.ros}
        # Packages are installed uncompiled, which is quick only if Python keeps what it compiles.
        os.environ.pop('PYTHONDONTWRITEBYTECODE', None)


def keep_ros_on_this_machine(profile: str) -> None:
    """Torques from a test must never reach a robot. A domain that with-env is given stays."""
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    os.environ.pop('ROS_STATIC_PEERS', None)
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    if profile == 'demo' or not os.environ.get('ROS_DOMAIN_ID'):
        # For with-env the same in every terminal of one checkout, so that its nodes can meet.
        seed = None if profile == 'demo' else str(CHECKOUT)
        os.environ['ROS_DOMAIN_ID'] = str(random.Random(seed).randrange(215, 233))


def main() -> None:
    profile, *command = sys.argv[1:]
    if not command:
        sys.exit('usage: scripts/with-env COMMAND...')
    ros = choose_ros()
    if profile == 'demo' and ros == NO_ROS:
        sys.exit('the demo needs ROS 2, and its wheels are for x86-64 Linux only: source a ROS 2')
    keep_ros_on_this_machine(profile)
    try:
        Environment(ros).prepare(profile)
    except KeyboardInterrupt:
        sys.exit('set-up was interrupted: run the same command again to go on')
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f'cannot run {command[0]}: {error.strerror}')


if __name__ == '__main__':
    main()
