"""Build robodyn_interfaces/ with CMake, for setup.py and for the development environment.

ament_python cannot generate interfaces, and colcon does not look for a package inside another.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / 'robodyn_interfaces'
PYTHON = f'python{sys.version_info.major}.{sys.version_info.minor}'


def ament_prefixes() -> list[Path]:
    """The sourced prefixes, and this Python's own, which is one if it holds ROS wheels."""
    sourced = os.environ.get('AMENT_PREFIX_PATH', '').split(os.pathsep)
    candidates = dict.fromkeys([*map(Path, filter(None, sourced)), Path(sys.executable).parents[1]])
    return [prefix for prefix in candidates if (prefix / 'share' / 'ament_index').is_dir()]


def holds(prefix: Path, package: str) -> bool:
    return (prefix / 'share' / package / 'package.xml').is_file()


def should_bundle() -> bool:
    """Whether there is a ROS to build for, without a separately built copy of the interfaces."""
    prefixes = ament_prefixes()
    if any(holds(p, 'robodyn_interfaces') and not holds(p, 'robodyn_ros') for p in prefixes):
        return False
    return any(holds(prefix, 'rosidl_default_generators') for prefix in prefixes)


def fingerprint() -> str:
    files = sorted(path for path in SOURCE.rglob('*') if path.is_file())
    content = [(path.name, path.read_bytes()) for path in files]
    distribution = os.environ.get('ROS_DISTRO')
    return hashlib.sha256(repr((content, sys.executable, distribution)).encode()).hexdigest()


def build(folder: Path) -> Path:
    """Return a folder that holds `prefix` (libraries, headers, share) and `python` (the module)."""
    staged, stamp = folder / 'staged', folder / 'fingerprint'
    if stamp.is_file() and stamp.read_text() == fingerprint():
        return staged
    if not shutil.which('cmake'):
        sys.exit('building the ROS interfaces needs CMake: sudo apt install cmake')
    shutil.rmtree(folder, ignore_errors=True)
    prefix, work = staged / 'prefix', folder / 'cmake'
    options = {
        'CMAKE_INSTALL_PREFIX': prefix,
        'CMAKE_BUILD_TYPE': 'None',
        'CMAKE_C_FLAGS': '-O1',
        'CMAKE_CXX_FLAGS': '-O1',
        'BUILD_TESTING': 'OFF',
        'Python3_EXECUTABLE': sys.executable,
        'PYTHON_EXECUTABLE': sys.executable,
    }
    cmake_install(SOURCE, work, options)

    # Distributions differ in where they put Python packages.
    (module,) = prefix.glob('**/*-packages/robodyn_interfaces')
    (staged / 'python').mkdir()
    module.rename(staged / 'python' / module.name)
    shutil.rmtree(module.parents[1])
    stamp.write_text(fingerprint())
    return staged


def cmake_install(source: Path, work: Path, options: dict[str, object]) -> None:
    """Configure, build and install an ament_cmake package, or exit with the end of its log."""
    jobs = os.environ.get('CMAKE_BUILD_PARALLEL_LEVEL') or str(os.cpu_count() or 1)
    for arguments in (
        ['-S', source, '-B', work, *(f'-D{name}={value}' for name, value in options.items())],
        ['--build', work, '--parallel', jobs],
        ['--install', work],
    ):
        _cmake(source.name, arguments)


def _cmake(package: str, arguments: list[str | Path]) -> None:
    prefixes = ament_prefixes()
    # pip's isolated build and colcon both put a sitecustomize on the path that would hide ROS's
    # generators or move their output.
    inherited = [
        path
        for path in os.environ.get('PYTHONPATH', '').split(os.pathsep)
        if path and not Path(path, 'sitecustomize.py').exists()
    ]
    places = (f'lib/{PYTHON}/site-packages', f'local/lib/{PYTHON}/dist-packages')
    modules = [str(prefix / place) for prefix in prefixes for place in places]
    search = [*map(str, prefixes), *filter(None, [os.environ.get('CMAKE_PREFIX_PATH')])]
    environment = os.environ | {
        'AMENT_PREFIX_PATH': os.pathsep.join(map(str, prefixes)),
        'CMAKE_PREFIX_PATH': os.pathsep.join(search),
        'PYTHONPATH': os.pathsep.join(inherited + modules),
    }
    result = subprocess.run(
        ['cmake', *arguments], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if result.returncode:
        log = result.stdout.decode(errors='replace')
        sys.exit(f'{log[-6000:]}\nbuilding {package} failed: see above')


if __name__ == '__main__':
    build(Path(sys.argv[1]))
