"""A bad compiler or cache loses only speed, and a build leaves nothing behind."""

import os

import pytest

from support.builds import SCRIPT, compiler, finish, start

# It ends once the compiler runs, in a thread that would go on to build one kernel after another.
ENDS_WHILE_BUILDING = """
import atexit, os, threading, time
atexit.register(time.sleep, 0.2)
from robodyn_ros.errors import BackendError
from robodyn_ros.kernels.toolchain import build
def build_for_ever():
    while True:
        try:
            build(['int x;'], [], print)
        except BackendError:
            time.sleep(0.001)
threading.Thread(target=build_for_ever, daemon=True).start()
while not os.path.getsize(os.environ['STARTED']):
    time.sleep(0.001)
"""


def test_processes_that_start_together_share_a_private_cache(tmp_path):
    cache = tmp_path / 'new cache'
    for process in [start(cache) for _ in range(3)]:
        assert finish(process) == ('native', [])
    assert cache.stat().st_mode & 0o777 == 0o700
    written = {path: path.stat().st_mtime_ns for path in cache.iterdir()}
    assert [path.suffix for path in written] == ['.so'] * 3
    assert finish(start(cache)) == ('native', [])
    assert {path: path.stat().st_mtime_ns for path in cache.iterdir()} == written


def test_a_corrupt_cache_is_rebuilt(tmp_path):
    finish(start(tmp_path))
    for path, size in zip(tmp_path.iterdir(), (0, 3000, 9000), strict=True):
        os.truncate(path, size)
    assert finish(start(tmp_path)) == ('native', [])


def test_a_cache_that_cannot_be_made_is_one_warning(tmp_path):
    (tmp_path / 'file').touch()
    backend, (warning,) = finish(start(tmp_path / 'file' / 'cache'))
    assert backend == 'native'
    assert 'ROBODYN_CACHE_DIR' in warning


def test_a_cache_that_others_can_write_to_is_not_used(tmp_path):
    tmp_path.chmod(0o777)
    _, (warning,) = finish(start(tmp_path))
    assert 'other users' in warning
    assert not list(tmp_path.iterdir())


def test_no_compiler_is_one_warning(tmp_path):
    backend, (warning,) = finish(start(tmp_path, PATH=str(tmp_path), CC=''))
    assert backend == 'python'
    assert 'apt install gcc' in warning


@pytest.mark.parametrize(
    'body',
    [
        'exit 1',
        'exit 0',
        'echo rubbish > kernel.so',
        'grep -q Python.h *.c && exec cc "$@"; echo "error: full"; exit 1',
    ],
    ids=['fails', 'writes nothing', 'writes rubbish', 'fails later'],
)
def test_a_broken_compiler_is_one_warning(tmp_path, body):
    backend, warnings = finish(start(tmp_path / 'cache', CC=compiler(tmp_path, body)))
    assert (backend, len(warnings)) == ('python', 1)


def test_asking_for_native_without_a_compiler_is_an_error(tmp_path):
    _, errors = start(tmp_path, 'native', CC='no-such-cc').communicate(timeout=120)
    assert "BackendError: the C compiler 'no-such-cc'" in errors


def test_no_name_from_a_description_reaches_the_compiler(tmp_path):
    spy = compiler(tmp_path, f'cat *.c >> "{tmp_path}/seen"; exec cc "$@"')
    finish(start(tmp_path / 'cache', CC=spy))
    seen = (tmp_path / 'seen').read_text()
    assert 'void kernel(' in seen
    assert not any(name in seen for name in ('secret', 'shoulder', 'elbow'))


def test_a_process_that_ends_while_it_builds_is_silent_and_leaves_nothing(tmp_path):
    scratch, started = tmp_path / 'scratch', tmp_path / 'started'
    scratch.mkdir()
    started.touch()
    busy = compiler(
        tmp_path,
        'for i in $(seq 20000); do : > $i; [ $i != 200 ] || echo $$ >> "$STARTED"; done; sleep 20',
    )
    variables = {'CC': busy, 'TMPDIR': str(scratch), 'STARTED': str(started)}
    process = start(tmp_path / 'cache', script=ENDS_WHILE_BUILDING, **variables)
    assert (*process.communicate(timeout=120), process.returncode) == ('', '', 0)
    assert not list(scratch.iterdir())
    (only_compiler,) = started.read_text().split()
    with pytest.raises(ProcessLookupError):
        os.kill(int(only_compiler), 0)


def test_an_exit_handler_can_still_compile(tmp_path):
    script = f'import atexit; atexit.register(exec, {SCRIPT!r}, {{}}); import robodyn_ros.robot'
    assert finish(start(tmp_path, script=script)) == ('native', [])


def test_a_forked_child_that_ends_leaves_its_parents_build_alone(tmp_path):
    script = f"""
import os, sys, threading, time
thread = threading.Thread(target=exec, args=({SCRIPT!r}, {{}}))
thread.start()
while not os.path.exists(os.environ['STARTED']):
    time.sleep(0.001)
if not (child := os.fork()):
    sys.exit()
os.waitpid(child, 0)
os.mkdir(os.environ['FORKED'])
thread.join()
"""
    waits = ': > "$STARTED"; for i in $(seq 3000); do [ -d "$FORKED" ] || sleep 0.01; done'
    variables = {name: str(tmp_path / name) for name in ('STARTED', 'FORKED')}
    variables['CC'] = compiler(tmp_path, f'{waits}; exec cc "$@"')
    backend, warnings = finish(start(tmp_path / 'cache', script=script, **variables))
    assert backend == 'native'
    assert all('fork' in warning for warning in warnings)  # Python 3.12 warns of the threads.
