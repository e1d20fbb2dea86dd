"""What scripts/test runs, once ROS and the test dependencies are ready.

The node tests mostly wait, so mypy and the numerical tests run beside them. Those two give way,
because a node must be served in time.
"""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from environment import NO_ROS

PYTHON = [sys.executable, '-m']
GIVING_WAY = ['nice', *PYTHON]
QUICK = Path(__file__).resolve().parents[1] / 'test' / 'quick.txt'


def type_check() -> dict[str, list[str]]:
    """Return mypy's command by its name, or nothing if it cannot be right with this NumPy."""
    if os.environ.get('CI') or np.lib.NumpyVersion(np.__version__) >= '2.4.0':
        return {'mypy': [*GIVING_WAY, 'mypy']}
    print('mypy is skipped: the annotations are written against those of NumPy 2.4 and later.')
    return {}


def test_runs(paths: list[str]) -> dict[str, list[str]]:
    """Return the pytest commands for these paths, by their names. No path means every test."""
    pytest = ['pytest', '--dist', 'worksteal', *paths]
    numerical = [*GIVING_WAY, *pytest, '-m', 'not ros', '-n', 'auto', '--maxprocesses', '4']
    if os.environ['ROBODYN_ROS'] == NO_ROS:
        print('The node tests are skipped: they need a sourced ROS 2, or x86-64 Linux.')
        return {'the numerical tests': numerical}
    # Each takes about a third of a core. More would leave a slow machine no reserve.
    workers = min((os.cpu_count() or 1) + 1, 6)
    node = [*PYTHON, *pytest, '-m', 'ros', '-n', str(workers)]
    return {'the numerical tests': numerical, 'the node tests': node}


def run_side_by_side(commands: dict[str, list[str]]) -> list[str]:
    """Run the commands at once, and return the names of those that failed.

    The first one's output is shown as it comes, and that of each other one after it.
    """
    with contextlib.ExitStack() as stack:
        environment = os.environ | {
            'OMP_NUM_THREADS': '1',
            'OPENBLAS_NUM_THREADS': '1',
            'ROBODYN_TEST_FOLDER': stack.enter_context(tempfile.TemporaryDirectory()),
        }
        started = []
        for name, command in commands.items():
            log = stack.enter_context(tempfile.TemporaryFile()) if started else None
            process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
            stack.callback(process.wait)  # After Ctrl-C too, so that no node is left running.
            started.append((name, process, log))
        for _, process, log in started:
            process.wait()
            if log:
                log.seek(0)
                print(log.read().decode(errors='replace'), end='', flush=True)
    return [name for name, process, _ in started if process.returncode]


def main(arguments: list[str]) -> int | str:
    """Return the exit status, or the names of what failed."""
    for lint in (['check', '.'], ['format', '--check', '.']):
        if status := subprocess.call([*PYTHON, 'ruff', *lint]):
            return status
    if arguments not in ([], ['--quick']):
        if run_side_by_side(type_check()):
            return 1
        sys.stdout.flush()
        os.execv(sys.executable, [*PYTHON, 'pytest', *arguments])
    paths = shlex.split(QUICK.read_text(encoding='utf-8'), comments=True) if arguments else []
    failed = run_side_by_side(test_runs(paths) | type_check())
    return f'FAILED: {", ".join(failed)}' if failed else 0


if __name__ == '__main__':
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
